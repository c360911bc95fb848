"""Reading the stored messages without walking all of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from langgraph_reminders._ledger.schema import GONE, Place
from langgraph_reminders._messages.fold import text_of, unfold
from langgraph_reminders._messages.outcomes import read_outcome, with_state
from langgraph_reminders._messages.record import as_message, record_of
from langgraph_reminders._vocabulary.fingerprint import fingerprint
from langgraph_reminders._vocabulary.outcome import ToolOutcome, ToolState

_HARNESS_KEYS = ("lc_source", "deepagents_notification", "read_file_media_result")
_BY_CONTENT = "#"


def mark_of(message: BaseMessage) -> str:
    """Return what identifies a message: its id, or a digest where the channel gave it none."""
    return message.id or _content_mark(message)


def has_mark(message: BaseMessage, mark: str) -> bool:
    # A message that had no id may have been given one since.
    return message.id == mark or (mark.startswith(_BY_CONTENT) and _content_mark(message) == mark)


def _content_mark(message: BaseMessage) -> str:
    return _BY_CONTENT + fingerprint(message.type, own_text(message), getattr(message, "tool_call_id", ""))


def own_text(message: BaseMessage) -> str:
    """Return a message's text without the reminders that were folded into it."""
    record = record_of(message.additional_kwargs)
    return text_of(unfold(message.content, record)[0] if record else message.content)


@dataclass(frozen=True)
class Batch:
    """An assistant message, and the messages up to the next one."""

    outcomes: list[ToolOutcome]
    complete: bool
    last_result: int
    end: int


@dataclass
class History:
    """A thread's stored messages, and how this application reads them.

    Attributes:
        entries: The value of the messages key.
        cutoff: How many of them a summariser hides from the model while leaving them in state.
        edits: The calls that a reviewer replaced, by call id.
        is_user_turn: The application's test, which never raises.
        classify: The application's verdict on an outcome, which never raises.
    """

    entries: Sequence[Any]
    cutoff: int = 0
    edits: Mapping[str, Any] = field(default_factory=dict)
    is_user_turn: Callable[[BaseMessage], object] | None = None
    classify: Callable[[ToolOutcome], object] | None = None

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> BaseMessage:
        return as_message(self.entries[index])

    def backwards(self, start: int | None = None, stop: int = 0) -> Iterator[tuple[int, BaseMessage]]:
        """Yield `(index, message)` from just before `start`, down to `stop`."""
        for index in range((len(self) if start is None else start) - 1, stop - 1, -1):
            yield index, self[index]

    def place(self, index: int) -> Place:
        return Place(mark=mark_of(self[index]), index=index)

    def locate(self, place: Place | None) -> int | None:
        """Return a message's index. The hint is corrected in place, so each move costs one search."""
        if place is None or place["index"] <= GONE:
            return None
        mark, index = place["mark"], place["index"]
        if index >= len(self.entries) or not has_mark(self[index], mark):
            index = place["index"] = next((i for i, one in self.backwards() if has_mark(one, mark)), GONE)
        return None if index == GONE else index

    def is_user(self, message: BaseMessage) -> bool:
        """Return whether a message is the user's, going by the message alone."""
        if not isinstance(message, HumanMessage):
            return False
        metadata = message.additional_kwargs
        if metadata and any(key in metadata for key in _HARNESS_KEYS):
            return False
        return self.is_user_turn is None or bool(self.is_user_turn(message))

    def starts_turn(self, index: int) -> bool:
        """A human message in the midst of a batch's results came from a tool, and starts no turn."""
        if not self.is_user(self[index]):
            return False
        following = (self[i] for i in range(index + 1, len(self)))
        return not isinstance(next((one for one in following if one.type != "human"), None), ToolMessage)

    def batch(self, index: int, message: AIMessage) -> Batch:
        results: dict[str | None, ToolMessage] = {}
        end, last_result, size = index + 1, index, len(self.entries)
        while end < size and not isinstance(later := self[end], AIMessage):
            if isinstance(later, ToolMessage):
                results[later.tool_call_id], last_result = later, end
            end += 1
        calls: list[Mapping[str, Any]] = [*message.tool_calls, *message.invalid_tool_calls]
        outcomes = [self._outcome(call, results[call["id"]]) for call in calls if call.get("id") in results]
        return Batch(outcomes, all(call["id"] in results for call in message.tool_calls), last_result, end)

    def outcomes(self, start: int | None = None, stop: int = 0) -> Iterator[ToolOutcome]:
        """Yield the outcomes of the calls made in a range of messages, newest first."""
        for index, message in self.backwards(start, stop):
            if isinstance(message, AIMessage) and (message.tool_calls or message.invalid_tool_calls):
                yield from reversed(self.batch(index, message).outcomes)

    def _outcome(self, call: Mapping[str, Any], result: ToolMessage) -> ToolOutcome:
        outcome = read_outcome(call, result, self.edits.get(result.tool_call_id))
        verdict: Any = self.classify(outcome) if self.classify else None
        if isinstance(verdict, ToolOutcome):
            return verdict
        return with_state(outcome, verdict) if verdict in get_args(ToolState) else outcome
