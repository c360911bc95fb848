"""Bringing the ledger up to date with the messages that came since the last boundary."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._runtime.ledger import counts, cursor
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.ledger.locale import read_locale
from langgraph_reminders._runtime.ledger.news import ModelCall, Moment, News
from langgraph_reminders._runtime.ledger.schema import Notice, Request
from langgraph_reminders._runtime.transcript.ahead import carried_by
from langgraph_reminders._runtime.transcript.fold import live_record, own_text
from langgraph_reminders._runtime.transcript.history import History, pieces_in
from langgraph_reminders._runtime.transcript.record import Record, is_synthetic_reminder, parts_of, strings
from langgraph_reminders._runtime.transcript.tokens import size_of
from langgraph_reminders._runtime.words.fingerprint import storable_text
from langgraph_reminders._runtime.words.reminder import MAX_NAME

_EXCERPT = 500


class Sighting(NamedTuple):
    """When and where the new messages are seen."""

    now: float
    thread_id: str | None
    locale: object
    unredacted: bool
    """A redactor has yet to see the user's new messages, so none of their text may be kept."""


def observe(ledger: Ledger, history: History, sighting: Sighting) -> News:
    """Count the new messages into `ledger`."""
    section, damaged = ledger.section, ledger.section.damaged
    if damaged:
        seen = cursor.resume(section, history).start if section.trail else section.seen
        recounted = Ledger({"version": 1, "reset": ledger.reset}, ledger.scope)
        observe(recounted, replace(history, entries=history.entries[:seen], moved={}), sighting)
        ledger.repair(recounted)
    elif section.seq == 0 and not section.trail:
        ledger.begin(history)
    return _Observer(ledger, history, sighting, News(repaired=damaged, turn_before=section.turn)).run()


@dataclass
class _Observer:
    ledger: Ledger
    history: History
    sighting: Sighting
    news: News
    notices: list[Notice] = field(default_factory=list)

    def run(self) -> News:
        history, news, section = self.history, self.news, self.ledger.section
        index, removed, news.rewound = cursor.resume(section, history)
        news.start, news.removed = index, removed or history.cutoff > section.cutoff
        if news.removed:
            self.notices.append("compacted")
            self._measure_context(index)
        if self.sighting.thread_id is not None and section.thread_id not in (None, self.sighting.thread_id):
            self.notices.append("forked")
        if news.rewound:
            self._rewind(index)
        while index < len(history) and not news.requests:
            index = self._observe(index)
        if removed:  # Usage that was reported before the cut no longer describes the context.
            self._measure_context(index)
            news.missed = bool(section.cleared) and not any(
                history.place(call.at)["mark"] == section.checked for call in news.calls
            )
        self._advance(index)
        if section.boundary and history.entries and not news.requests:
            news.pending = not section.handled or self._reopen_if_replaced()
        return news

    def _measure_context(self, end: int) -> None:
        self.ledger.section.context_tokens = sum(size_of(self.history[at]) for at in range(self.history.cutoff, end))

    def _advance(self, seen: int) -> None:
        """Record that the first `seen` messages have been observed. The rest wait for their results."""
        ledger, history, section = self.ledger, self.history, self.ledger.section
        ledger.calls_are_waiting = seen < len(history)
        section.seen, section.cutoff = seen, history.cutoff
        section.thread_id = self.sighting.thread_id or section.thread_id
        section.head, section.trail = cursor.bookmarks(history, seen)
        if self.notices and ledger.calls_are_waiting and section.boundary:  # They are news to the boundary after those.
            counts.open_boundary(section, section.boundary)
        section.notices = sorted({*section.notices, *self.notices})

    def _excerpt(self, index: int) -> str:
        is_hidden = self.sighting.unredacted and not self.history.has_answer(index)
        return "" if is_hidden else storable_text(own_text(self.history[index])[:_EXCERPT])

    def _request(self) -> int | None:
        request = self.ledger.section.request
        return self.history.locate(request["place"]) if request else None

    def _rewind(self, start: int) -> None:
        """The newest messages were removed. Their boundaries stay counted, unless the whole reply is gone."""
        ledger, history, section, index = self.ledger, self.history, self.ledger.section, self._request()
        if index is not None and not history.has_answer(index):
            section.handled = ledger.scope in history.scopes_delivered(index)
            section.boundary, section.turn_steps = "user", 0
            return
        if index is None and start > 0 and not history.has_answer(start):  # The pending message was withdrawn.
            ledger.take_back()
        section.handled = True

    def _reopen_if_replaced(self) -> bool:
        """A client that retries or edits sends the pending message again, which erases our fold."""
        section, history = self.ledger.section, self.history
        if section.boundary != "user" or not section.request or (index := self._request()) is None:
            return False
        if section.undo:
            is_replaced = (live_record(history[index]) or {}).get("scope") != self.ledger.scope
        else:
            is_edited = self._excerpt(index) != section.request["excerpt"]
            is_replaced = is_edited and self.ledger.scope not in history.scopes_delivered(index)
        if is_replaced:
            self._reread_excerpts()
            self.ledger.take_back()
        return is_replaced

    def _observe(self, index: int) -> int:
        """Observe the message at `index`, with all that belongs to it, and return the next index."""
        history, message, section = self.history, self.history[index], self.ledger.section
        if not isinstance(message, AIMessage):
            self.news.unchecked |= message.type == "tool" and section.held_in_a_row > 0
            self._message(index, may_start_turn=True)
            return index + 1

        if section.turn_steps == 0:
            self._reread_request()
        for carried in carried_by(message):
            self._carried(index, carried)
        batch = history.batch(index, message)
        after = range(batch.last_result + 1, batch.end)
        if batch.unanswered and batch.end == len(history) and not any(history.is_user(history[i]) for i in after):
            self.news.requests = batch.unanswered
            return index
        if section.handled and not section.checked:
            self.news.unchecked |= any(outcome.executed for outcome in batch.outcomes)
        self._message(index, may_start_turn=False)
        section.standing = []
        if counts.count_model_call(section, message, batch.outcomes):
            self.notices.append("model_changed")
        self.news.calls.append(ModelCall(index, batch.outcomes, section.turn, section.turn_steps, section.total_steps))
        self.news.outcomes += batch.outcomes
        self.news.batch = batch.outcomes
        for later in range(index + 1, batch.end):
            self._message(later, may_start_turn=later in after)
        return batch.end

    def _message(self, index: int, *, may_start_turn: bool) -> None:
        message, section = self.history[index], self.ledger.section
        section.messages += not is_synthetic_reminder(message)
        section.unconverted |= message is not self.history.entries[index]
        section.context_tokens += size_of(message)
        record = live_record(message) if message.additional_kwargs else None
        if record and message.id in section.sent.split():  # It was written with this ledger.
            return
        if may_start_turn and self.history.is_user(message):
            self._user_turn(index, message, record)
        if record is not None and not self._was_reset(index, record):
            self._take_up(index, record)

    def _user_turn(self, index: int, message: BaseMessage, record: Record | None) -> None:
        ledger, history, section = self.ledger, self.history, self.ledger.section
        if section.undo and (earlier := self._request()) is not None and not live_record(history[earlier]):
            ledger.take_back()  # The earlier message was edited, and now will never be answered as it was.
        counts.count_turn(section, Request(place=history.place(index), excerpt=self._excerpt(index)))

        # Messages carry no time, so an older one has a time only if a reminder was folded into it.
        following = next((i for i in range(index + 1, len(history)) if history.is_user(history[i])), None)
        # Messages that came together count as one arrival.
        if following is None or any(isinstance(history[i], AIMessage) for i in range(index, following)):
            at = _time_of(record) or (None if following else self.sighting.now)
            section.previous_request_at, section.request_at = section.request_at, at
            section.handled_at = at if following else section.handled_at
        given = [None if following else self.sighting.locale, message.additional_kwargs.get("locale")]
        for locale in map(read_locale, filter(None, given)):
            section.language = locale.language or section.language
            section.time_zone = locale.time_zone or section.time_zone

    def _reread_request(self) -> None:
        """Until it is answered, the user's message can change after we saw it: by redaction, or another scope."""
        if (index := self._request()) is not None:
            self._reread_excerpts()
            if (record := live_record(self.history[index])) and not self._was_reset(index, record):
                self.ledger.latch(strings(record.get("once_ids")))

    def _reread_excerpts(self) -> None:
        section = self.ledger.section
        for request in filter(None, [section.request, section.first_request]):
            is_open = request is section.request or section.turn == 1 or not request["excerpt"]
            if is_open and (index := self.history.locate(request["place"])) is not None:
                request["excerpt"] = self._excerpt(index)

    def _carried(self, index: int, carried: BaseMessage) -> None:
        """Count what was added to a request inside the model's node, and spend what its boundary worked out for it."""
        ledger, section, record = self.ledger, self.ledger.section, live_record(carried)
        if not record or carried.id in section.sent.split() or self._was_reset(index, record):
            return
        section.context_tokens += size_of(carried)
        self._take_up(index, record)
        for text, part in pieces_in(carried, ledger.scope):
            ledger.expect_message(carried)
            for entry in (entry for entry in section.standing if entry["key"] in strings(part.get("names"))):
                ledger.spend(entry["key"], entry.get("once_ids", ()), entry.get("memory"))
                self.news.restored.append((entry, text.strip("\n"), Moment.of(section)))

    def _take_up(self, index: int, record: Record) -> None:
        """Count a delivery that this ledger doesn't know of: a host's, or one whose ledger was dropped."""
        ledger = self.ledger
        ledger.latch(strings(record.get("once_ids")))
        if record.get("scope") != ledger.scope:
            return
        at = _time_of(record) or self.sighting.now
        ledger.mark_handled(at)
        self.news.batch = []
        for part in parts_of(record):
            for name in strings(part.get("names")):
                ledger.count_delivery(name[:MAX_NAME], str(part.get("digest"))[:12], self.history.place(index), at)

    def _was_reset(self, index: int, record: Record) -> bool:
        if str(record.get("reset", "")) >= self.ledger.reset:
            return False
        # A host's message names no reset. It is taken to be older only if it was answered when we first saw it.
        return "scope" in record or (self.ledger.section.seq == 0 and self.history.has_answer(index))


def _time_of(record: Record | None) -> float | None:
    with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
        if record and 0 < (at := datetime.fromisoformat(record["fired_at"]).timestamp()) < 2e11:
            return at
    return None
