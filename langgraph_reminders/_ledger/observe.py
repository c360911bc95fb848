"""Bringing a section up to date with the messages that came since the last boundary."""

from contextlib import suppress
from datetime import datetime
from typing import cast

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.utils import count_tokens_approximately

from langgraph_reminders._core.context import Boundary
from langgraph_reminders._core.outcome import ToolOutcome, ToolState
from langgraph_reminders._core.reminder import MAX_NAME
from langgraph_reminders._core.tallies import MAX_TOOL_NAME, MAX_TOOLS, tallied
from langgraph_reminders._ledger import cursor
from langgraph_reminders._ledger.book import Book
from langgraph_reminders._ledger.history import History, excerpt_of, mark_of
from langgraph_reminders._ledger.locale import remember_locale
from langgraph_reminders._ledger.schema import Notice, Place, Request, plain
from langgraph_reminders._messages.fold import live_record, text_of
from langgraph_reminders._messages.record import SOURCE, Record, parts_of, strings
from langgraph_reminders._messages.render import estimate_tokens

_REPLIES = 8
_TOKENS_PER_MESSAGE = 4


class Observation:
    """One pass over the new messages, which updates `book` in place.

    Attributes:
        outcomes: Every new tool outcome, oldest first.
        batch: Those of the batch that the model has yet to see.
        waiting: Whether the history ends in calls that still lack results. These are left for later,
            so a batch is always counted whole, and once.
        rewound: Whether the newest messages that had been seen were removed.
    """

    def __init__(self, book: Book, history: History, now: float, thread_id: str | None, locale: object) -> None:
        self.outcomes: list[ToolOutcome] = []
        self.batch: list[ToolOutcome] = []
        self.waiting = self.rewound = False
        self._book, self._section, self._history = book, book.section, history
        self._now, self._run_locale = now, locale
        self._rebuilding = book.section["seq"] == 0
        self._notices: list[Notice] = []
        self._run(thread_id)

    def _run(self, thread_id: str | None) -> None:
        section, history = self._section, self._history
        head = cursor.head_of(history)
        start, removed, self.rewound = cursor.resume(section, history, head)
        if removed or history.cutoff > section["cutoff"]:
            self._notices.append("compacted")
            section["context_tokens"] = sum(_size(history[i]) for i in range(history.cutoff, start))
        if thread_id is not None and section["thread_id"] not in (None, thread_id):
            self._notices.append("forked")
        if self.rewound:
            self._rewind()

        index, size = start, len(history.entries)
        while index < size and not self.waiting:
            index = self._observe(index)
        if removed:  # Usage that was reported before the cut no longer describes the context.
            section["context_tokens"] = sum(_size(history[i]) for i in range(history.cutoff, index))

        cursor.advance(section, history, head, index)
        section["cutoff"], section["thread_id"] = history.cutoff, thread_id or section["thread_id"]
        if self._notices:
            section["notices"] = sorted({*section["notices"], *self._notices})

    def _rewind(self) -> None:
        """The newest messages were removed. Their boundaries stay counted, unless the whole reply is gone."""
        section, history, request = self._section, self._history, self._section["request"]
        section["handled"] = True
        index = history.locate(request["place"]) if request else None
        if index is not None and not any(isinstance(history[i], AIMessage) for i in range(index, len(history))):
            section["boundary"], section["turn_steps"] = "user", 0
            section["handled"] = self._book.scope in history.scopes_delivered(index)

    def _observe(self, index: int) -> int:
        """Observe the message at `index`, with all that belongs to it, and return the next index."""
        history = self._history
        message = history[index]
        if not isinstance(message, AIMessage):
            self._other(index, message, may_start_turn=True)
            return index + 1

        self._section["unconverted"] |= message is not history.entries[index]
        batch = history.batch(index, message)
        after = range(batch.last_result + 1, batch.end)
        if not batch.complete and batch.end == len(history) and not any(history.is_user(history[i]) for i in after):
            self.waiting = True
            return index
        self._model_call(message, batch.outcomes)
        for later in range(index + 1, batch.end):
            self._other(later, history[later], may_start_turn=later in after)
        return batch.end

    def _open(self, boundary: Boundary) -> None:
        section = self._section
        if section["handled"]:
            section["notices"] = []
        section["boundary"], section["handled"], section["undo"] = boundary, False, None

    def _model_call(self, message: AIMessage, outcomes: list[ToolOutcome]) -> None:
        section = self._section
        if section["turn_steps"] == 0:
            self._reread_request()
        cursor.remember_call(section, message)
        section["continued"] += section["boundary"] == "answer"
        section["messages"] += 1
        section["turn_steps"] += 1
        calls_tools = bool(message.tool_calls or outcomes)
        section["batches" if calls_tools else "answers"] += 1
        self._open("tools" if calls_tools else "answer")
        self._count_usage(message)
        self._count_reply(message, outcomes)
        self.outcomes += outcomes
        self.batch = outcomes

        model = message.response_metadata.get("model_name") or message.response_metadata.get("model")
        if isinstance(model, str) and model:
            if section["model"] not in (None, model[:MAX_NAME]):
                self._notices.append("model_changed")
            section["model"] = model[:MAX_NAME]

    def _count_usage(self, message: AIMessage) -> None:
        section, usage = self._section, message.usage_metadata
        if not usage or usage["total_tokens"] <= 0:
            section["context_tokens"] += _size(message)
            return
        section["context_tokens"] = int(usage["total_tokens"])  # Nothing validates usage that was assigned later.
        section["usage"] = total = section["usage"].copy()
        for kind in ("input_tokens", "output_tokens", "total_tokens"):
            total[kind] += max(int(usage[kind]), 0)

    def _count_reply(self, message: AIMessage, outcomes: list[ToolOutcome]) -> None:
        section = self._section
        turn, replies = section["turn"], section["replies"]
        if replies and replies[-1]["turn"] == turn:
            earlier, length, calls = replies[:-1], replies[-1]["length"], replies[-1]["calls"].copy()
        else:
            earlier, length, calls = replies[1 - _REPLIES :], 0, {}
        section["replies"] = [
            *earlier,
            {"turn": turn, "length": length + len(text_of(message.content)), "calls": calls},
        ]
        step = section["batches"] + section["answers"]
        for outcome in outcomes:
            if outcome.state == "output-error" and not outcome.executed:
                continue  # A call that was cancelled says nothing about the tool.
            section["tallies"] = tallied(section["tallies"], outcome.name, outcome.input, outcome.state, turn, step)
            name = outcome.name[:MAX_TOOL_NAME]
            if name in calls or len(calls) < MAX_TOOLS:
                states = calls.get(name, {})
                calls[name] = {**states, cast(ToolState, plain(outcome.state)): states.get(outcome.state, 0) + 1}

    def _other(self, index: int, message: BaseMessage, *, may_start_turn: bool) -> None:
        section, metadata = self._section, message.additional_kwargs
        is_synthetic = metadata.get("lc_source") == SOURCE
        section["unconverted"] |= message is not self._history.entries[index]
        section["messages"] += not is_synthetic
        section["context_tokens"] += _size(message)
        if is_synthetic and message.id == section["sent"]:  # It was written with this ledger, which knows it all.
            return
        record = live_record(message) if metadata else None
        if may_start_turn and self._history.is_user(message):
            self._user_turn(index, message, record)
        if record is not None:
            self._take_up(index, message, record)

    def _user_turn(self, index: int, message: BaseMessage, record: Record | None) -> None:
        section, history = self._section, self._history
        self._open("user")
        section["turn"] += 1
        section["turn_steps"] = 0
        request = Request(place=history.place(index), excerpt=excerpt_of(message))
        section["previous_request"] = section["request"]["place"] if section["request"] else None
        section["request"] = request
        section["first_request"] = section["first_request"] or request

        # Messages carry no time, so an older one has a time only if a reminder was folded into it.
        following = next((i for i in range(index + 1, len(history)) if history.is_user(history[i])), None)
        is_latest = following is None
        at = _time_of(record) or (self._now if is_latest else None)
        # Messages that came together count as one arrival.
        if following is None or any(isinstance(history[i], AIMessage) for i in range(index, following)):
            section["previous_request_at"], section["request_at"] = section["request_at"], at
            section["handled_at"] = section["handled_at"] if is_latest else at
        if is_latest:
            remember_locale(section, self._run_locale)
        remember_locale(section, message.additional_kwargs.get("locale"))

    def _reread_request(self) -> None:
        """Until it is answered, the user's message can change after we saw it: by redaction, or another scope."""
        section, request = self._section, self._section["request"]
        if request is None or (index := self._history.locate(request["place"])) is None:
            return
        message = self._history[index]
        excerpt = excerpt_of(message)
        section["request"] = {**request, "excerpt": excerpt}
        if section["first_request"] and section["turn"] == 1:
            section["first_request"] = {**section["first_request"], "excerpt": excerpt}
        if (record := live_record(message)) and not self._was_reset(index, record):
            self._book.latch(strings(record.get("once_ids")))

    def _take_up(self, index: int, message: BaseMessage, record: Record) -> None:
        """Count a delivery that this ledger doesn't know of: a host's, or one whose ledger was dropped."""
        book, section = self._book, self._section
        if self._was_reset(index, record):
            return
        book.latch(strings(record.get("once_ids")))
        if record.get("scope") != book.scope or message.id == section["sent"]:
            return
        at = _time_of(record) or self._now
        book.mark_handled(at)
        self.batch = []
        for part in parts_of(record):
            for name in strings(part.get("names")):
                place = Place(mark=mark_of(message), index=index)
                book.count_delivery(name[:MAX_NAME], str(part.get("digest"))[:12], place, at)

    def _was_reset(self, index: int, record: Record) -> bool:
        if str(record.get("reset", "")) >= self._book.reset:
            return False
        # A host's message names no reset. It is taken to be older only if it was answered when we first saw it.
        history = self._history
        answered = (isinstance(history[i], AIMessage) for i in range(index, len(history)))
        return "scope" in record or (self._rebuilding and any(answered))


def _time_of(record: Record | None) -> float | None:
    with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
        if record and 0 < (at := datetime.fromisoformat(record["fired_at"]).timestamp()) < 2e11:
            return at
    return None


def _size(message: BaseMessage) -> int:
    """Estimate tokens. Plain text, which is most messages, takes a shortcut."""
    if not isinstance(message.content, str):
        return count_tokens_approximately([message])
    size = estimate_tokens(message.content) + _TOKENS_PER_MESSAGE
    return (
        size + estimate_tokens(repr(message.tool_calls)) if type(message) is AIMessage and message.tool_calls else size
    )
