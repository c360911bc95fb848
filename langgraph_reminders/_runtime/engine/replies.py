"""Replies, newest first. Recent ones are counted in the ledger; the history is read only when it must be."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import Any, TypeVar, cast

from langchain_core.messages import AIMessage

from langgraph_reminders._compat.providers import is_paused
from langgraph_reminders._runtime.ledger.schema import ReplyTally
from langgraph_reminders._runtime.transcript.aside import is_reply
from langgraph_reminders._runtime.transcript.fold import text_of
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.words.details import Reply
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolState

T = TypeVar("T")


def computed(compute: Callable[[Any], T]) -> T:
    """A `property`, typed as its value, so that it can implement a plain attribute of a base class."""
    return cast(T, property(compute))


class Replies:
    def __init__(self, history: History, tallies: Sequence[ReplyTally], *, corrected: bool) -> None:
        """If `corrected`, the latest reply ends in an answer that is being judged, and lacks the answers before it."""
        self.history = history
        self._tallies = tallies
        self.corrected = corrected
        self._unread = history.backwards()
        self._read: list[list[tuple[int, AIMessage]]] = [[]]

    def __iter__(self) -> Iterator[Reply]:
        for age in count():
            tally = self._tallies[-1 - age] if age < len(self._tallies) else None
            if not (tally or next(self.calls(age), None)):
                return
            yield _Reply(self, age, tally)

    def calls(self, age: int) -> Iterator[tuple[int, AIMessage]]:
        """Yield a reply's messages and their indexes, newest first, reading no further back than is asked."""
        read = self._read
        for position in count():
            while (len(read) <= age or (len(read) == age + 1 and len(read[age]) <= position)) and self._read_on():
                pass
            if len(read) <= age or len(read[age]) <= position:
                return
            yield read[age][position]

    def _read_on(self) -> bool:
        for index, message in self._unread:
            if is_reply(message):
                self._read[-1].append((index, message))
                return True
            if self._read[-1] and self.history.starts_turn(index):
                self._read.append([])
                return True
        return False


class _Reply(Reply):
    def __init__(self, replies: Replies, age: int, tally: ReplyTally | None) -> None:
        self._replies = replies
        self._age = age
        self._tally = tally
        self._is_corrected = replies.corrected and age == 0

    @computed
    def length(self) -> int:
        if self._tally and not self._is_corrected:
            return self._tally["length"]
        return sum(len(text_of(message.content)) for message in self.messages)

    @computed
    def calls(self) -> Mapping[str, Mapping[ToolState, int]]:
        if self._tally:
            return {name: dict(states) for name, states in self._tally["calls"].items()}
        calls: dict[str, Counter[ToolState]] = {}
        for outcome in self.outcomes():
            calls.setdefault(outcome.name, Counter())[outcome.state] += 1
        return calls

    @computed
    def messages(self) -> Sequence[AIMessage]:
        newest_first = [message for _, message in self._replies.calls(self._age)]
        if self._is_corrected:
            newest_first[1:] = takewhile(lambda message: message.tool_calls or is_paused(message), newest_first[1:])
        return newest_first[::-1]

    @computed
    def text(self) -> str:
        return "\n".join(filter(None, (text_of(message.content) for message in self.messages)))

    def outcomes(self) -> Iterator[ToolOutcome]:
        return self._replies.history.outcomes(self._replies.calls(self._age))

    def __repr__(self) -> str:
        return f"<Reply of {self.length} characters, calling {list(self.calls)}>"
