"""Reading the stored messages without walking all of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from typing_extensions import TypedDict

from langgraph_reminders._compat.deepagents import is_from_harness
from langgraph_reminders._runtime.transcript.aside import is_reply
from langgraph_reminders._runtime.transcript.fold import live_record, own_text
from langgraph_reminders._runtime.transcript.held import is_held
from langgraph_reminders._runtime.transcript.outcomes import classified, read_outcome
from langgraph_reminders._runtime.transcript.record import as_message, is_human
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier, ToolOutcome, ToolRequest
from langgraph_reminders._support.fingerprint import fingerprint, storable_text

GONE = -1
_BY_CONTENT = "#"


class Place(TypedDict):
    """Where a message is. The index is only a hint, or `GONE`."""

    mark: str
    index: int


def mark_of(message: BaseMessage) -> str:
    """Return what identifies a message: its id, or a digest where the channel gave it none."""
    return storable_text(str(message.id)) if message.id else _content_mark(message)


def has_mark(message: BaseMessage, mark: str) -> bool:
    # A message that had no id may have been given one since.
    return (bool(message.id) and mark_of(message) == mark) or (is_content_mark(mark) and _content_mark(message) == mark)


def is_content_mark(mark: str) -> bool:
    return mark.startswith(_BY_CONTENT)


def _content_mark(message: BaseMessage) -> str:
    return _BY_CONTENT + fingerprint(message.type, own_text(message), getattr(message, "tool_call_id", ""))


class Batch(NamedTuple):
    """An assistant message, and the messages up to the next one. A held call has an answer, and no outcome."""

    outcomes: list[ToolOutcome]
    unanswered: list[ToolRequest]
    last_result: int
    end: int


@dataclass
class History:
    """A thread's stored messages, and how this application reads them.

    Attributes:
        entries: The value of the messages key.
        edits: The calls that a reviewer replaced, by call id, in an agent that has a reviewer.
        is_user_turn: The application's test, which never raises.
        classify: The application's verdict on an outcome, which never raises.
        moved: Where `locate` found each message that had left its place, by its mark and old index.
    """

    entries: Sequence[Any]
    edits: Mapping[str, Any] | None = None
    is_user_turn: Callable[[BaseMessage], object] | None = None
    classify: OutcomeClassifier | None = None
    moved: dict[tuple[str, int], int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> BaseMessage:
        entry = self.entries[index]
        return entry if isinstance(entry, BaseMessage) else as_message(entry)

    def backwards(self, start: int | None = None, stop: int = 0) -> Iterator[tuple[int, BaseMessage]]:
        """Yield `(index, message)` from just before `start`, down to `stop`."""
        for index in range((len(self) if start is None else start) - 1, stop - 1, -1):
            yield index, self[index]

    def place(self, index: int) -> Place:
        return Place(mark=mark_of(self[index]), index=index)

    def locate(self, place: Place | None) -> int | None:
        """Return a message's index, or `None` if it is gone."""
        if place is None or place["index"] <= GONE:
            return None
        mark = place["mark"]
        index = place["index"]
        if index < len(self.entries) and has_mark(self[index], mark):
            return index
        if (mark, index) not in self.moved:
            self.moved[mark, index] = next((at for at, message in self.backwards() if has_mark(message, mark)), GONE)
        return None if self.moved[mark, index] == GONE else self.moved[mark, index]

    def scopes_delivered(self, start: int) -> list[object]:
        """Return the scopes that have put reminders into the messages from `start` on."""
        records = (live_record(self[index]) for index in range(start, len(self)))
        return [record["scope"] for record in records if record and "scope" in record]

    def has_answer(self, start: int) -> bool:
        """Return whether the model has written any of the messages from `start` on."""
        return any(is_reply(self[index]) for index in range(start, len(self)))

    def replies(self, start: int | None = None) -> Iterator[tuple[int, AIMessage]]:
        """Yield the model's messages from just before `start`, newest first, each after its index."""
        return ((index, message) for index, message in self.backwards(start) if is_reply(message))

    def is_user(self, message: BaseMessage) -> bool:
        """Return whether a message is the user's, going by the message alone."""
        if not is_human(message) or is_from_harness(message):
            return False
        return self.is_user_turn is None or bool(self.is_user_turn(message))

    def starts_turn(self, index: int) -> bool:
        """A human message in the midst of a batch's results came from a tool, and starts no turn."""
        if not self.is_user(self[index]):
            return False
        following = (self[i] for i in range(index + 1, len(self)))
        return not isinstance(next((later for later in following if not is_human(later)), None), ToolMessage)

    def batch(self, index: int, message: AIMessage) -> Batch:
        results: dict[str, list[ToolMessage]] = {}  # Some providers give parallel calls one id.
        end = index + 1
        last_result = index
        size = len(self.entries)
        while end < size:
            if isinstance(later := self[end], ToolMessage):
                results.setdefault(later.tool_call_id, []).append(later)
                last_result = end
            elif isinstance(later, AIMessage):
                break
            end += 1
        outcomes = []
        calls: list[Mapping[str, Any]] = [*message.tool_calls, *message.invalid_tool_calls]
        for call in calls:
            if (found := results.get(call.get("id") or "")) and not is_held(result := found.pop(0)):
                outcome = read_outcome(
                    call, result, (self.edits or {}).get(result.tool_call_id), is_reviewed=self.edits is not None
                )
                outcomes.append(classified(outcome, self.classify))
        unanswered = [
            ToolRequest(name=call["name"], input=call["args"], call_id=call["id"] or "")
            for call in message.tool_calls
            if (call["id"] or "") not in results
        ]
        return Batch(outcomes, unanswered, last_result, end)

    def open_batch(self) -> tuple[int, AIMessage, list[ToolRequest]] | None:
        """Return the last assistant message, with its index and the calls that have no result, if it has any."""
        for index, message in self.replies():
            return (index, message, calls) if (calls := self.batch(index, message).unanswered) else None
        return None

    def outcomes(self, messages: Iterable[tuple[int, BaseMessage]]) -> Iterator[ToolOutcome]:
        """Yield the outcomes of the calls among `messages`. Both go newest first."""
        for index, message in messages:
            if isinstance(message, AIMessage) and (message.tool_calls or message.invalid_tool_calls):
                yield from reversed(self.batch(index, message).outcomes)
