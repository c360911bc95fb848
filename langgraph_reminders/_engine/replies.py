"""Replies, newest first. Recent ones are counted in the ledger; the history is read only when it must be."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from langchain_core.messages import AIMessage

from langgraph_reminders._engine.lazy import lazy
from langgraph_reminders._ledger.history import History
from langgraph_reminders._ledger.schema import ReplyTally, Section
from langgraph_reminders._messages.fold import text_of
from langgraph_reminders._vocabulary.context import Reply
from langgraph_reminders._vocabulary.outcome import ToolOutcome, ToolState


class Replies:
    def __init__(self, history: History, section: Section) -> None:
        self.history = history
        self._tallies = section["replies"][::-1]
        self._unread = self._scan()
        self._spans: list[range] = []

    def __iter__(self) -> Iterator[Reply]:
        for age in count():
            tally = self._tallies[age] if age < len(self._tallies) else None
            if tally is None and not self.span(age):
                return
            yield _Reply(self, age, tally)

    def span(self, age: int) -> range:
        """Return the indexes of a reply's messages: none, if they are gone."""
        while len(self._spans) <= age and (span := next(self._unread, None)):
            self._spans.append(span)
        return self._spans[age] if age < len(self._spans) else range(0)

    def _scan(self) -> Iterator[range]:
        end, answered = len(self.history), False
        for index, message in self.history.backwards():
            answered = answered or isinstance(message, AIMessage)
            if message.type == "human" and self.history.starts_turn(index):
                if answered:
                    yield range(index + 1, end)
                end, answered = index, False
        if answered:
            yield range(end)


class _Reply(Reply):
    def __init__(self, replies: Replies, age: int, tally: ReplyTally | None) -> None:
        self._replies, self._age, self._tally = replies, age, tally
        self._cache: dict[str, object] = {}

    @lazy
    def length(self) -> int:
        return self._tally["length"] if self._tally else sum(len(text_of(one.content)) for one in self.messages)

    @lazy
    def calls(self) -> Mapping[str, Mapping[ToolState, int]]:
        if self._tally:
            return self._tally["calls"]
        calls: dict[str, Counter[ToolState]] = {}
        for outcome in self.outcomes():
            calls.setdefault(outcome.name, Counter())[outcome.state] += 1
        return calls

    @lazy
    def messages(self) -> Sequence[AIMessage]:
        spanned = map(self._replies.history.__getitem__, self._replies.span(self._age))
        return [message for message in spanned if isinstance(message, AIMessage)]

    @lazy
    def text(self) -> str:
        return "\n".join(filter(None, (text_of(message.content) for message in self.messages)))

    def outcomes(self) -> Iterator[ToolOutcome]:
        span = self._replies.span(self._age)
        return self._replies.history.outcomes(span.stop, span.start)

    def __repr__(self) -> str:
        return f"<Reply of {self.length} characters, calling {list(self.calls)}>"
