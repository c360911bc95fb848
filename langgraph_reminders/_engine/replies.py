"""Replies, newest first. Recent ones are counted in the ledger; the history is read only when it must be."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._core.context import Reply
from langgraph_reminders._core.outcome import ToolOutcome, ToolState
from langgraph_reminders._engine.lazy import lazy
from langgraph_reminders._ledger.history import History
from langgraph_reminders._ledger.schema import ReplyTally, Section
from langgraph_reminders._messages.fold import text_of


class Replies:
    def __init__(self, history: History, section: Section) -> None:
        self.history = history
        self._tallies = section["replies"]
        self._unread: Iterator[tuple[int, BaseMessage]] | None = None
        self._read: list[list[tuple[int, AIMessage]]] = [[]]

    def __iter__(self) -> Iterator[Reply]:
        for age in count():
            if (reply := self.reply(age)) is None:
                return
            yield reply

    def reply(self, age: int) -> Reply | None:
        tally = self._tallies[-1 - age] if age < len(self._tallies) else None
        return _Reply(self, age, tally) if tally or next(self.calls(age), None) else None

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
        self._unread = self._unread or self.history.backwards()
        for index, message in self._unread:
            if isinstance(message, AIMessage):
                self._read[-1].append((index, message))
                return True
            if self._read[-1] and self.history.starts_turn(index):
                self._read.append([])
                return True
        return False


class _Reply(Reply):
    def __init__(self, replies: Replies, age: int, tally: ReplyTally | None) -> None:
        self._replies, self._age = replies, age
        self._cache: dict[str, object] = {**tally} if tally else {}  # A tally has the length and the calls.

    @lazy
    def length(self) -> int:
        return sum(len(text_of(one.content)) for one in self.messages)

    @lazy
    def calls(self) -> Mapping[str, Mapping[ToolState, int]]:
        calls: dict[str, Counter[ToolState]] = {}
        for outcome in self.outcomes():
            calls.setdefault(outcome.name, Counter())[outcome.state] += 1
        return calls

    @lazy
    def messages(self) -> Sequence[AIMessage]:
        return [message for _, message in self._replies.calls(self._age)][::-1]

    @lazy
    def text(self) -> str:
        return "\n".join(filter(None, (text_of(message.content) for message in self.messages)))

    def outcomes(self) -> Iterator[ToolOutcome]:
        return self._replies.history.outcomes(self._replies.calls(self._age))

    def __repr__(self) -> str:
        return f"<Reply of {self.length} characters, calling {list(self.calls)}>"
