"""Bringing the ledger up to date with the messages that came since the last boundary."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._runtime.ledger import counts, cursor, user
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.ledger.schema import Notice
from langgraph_reminders._runtime.transcript.aside import aside_of, is_reply
from langgraph_reminders._runtime.transcript.fold import live_record
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.record import Record, is_synthetic_reminder, parts_of, strings
from langgraph_reminders._runtime.transcript.tokens import size_of
from langgraph_reminders._runtime.words.details import BoundaryKind
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest
from langgraph_reminders._runtime.words.reminder import MAX_NAME


class Sighting(NamedTuple):
    """When and where the new messages are seen."""

    now: float
    thread_id: str | None
    locale: object
    state: Any
    model_follows: bool
    """The model is about to be called, so a call that has no result by now will never get one."""


class SeenStep(NamedTuple):
    """A reply: its index, what came of its calls, and its number in its turn and in the thread."""

    at: int
    outcomes: list[ToolOutcome]
    turn: int
    step: int
    number: int
    unanswered: list[ToolRequest] = []  # noqa: RUF012 (it is never changed)


@dataclass
class News:
    """What observation found.

    Attributes:
        start: The index of the first new message.
        steps: The new replies, but for one whose calls are under way.
        requests: The calls that are under way. They are left for later, so that a batch is counted whole.
        batch: The outcomes that the model has yet to see.
        deleted: Messages that had been seen are gone, and no summary stands for them.
        rewound: The newest of them are among those.
        missed: Calls may have run that will never be observed.
    """

    start: int = 0
    turn_before: int = 0
    steps: list[SeenStep] = field(default_factory=list)
    requests: list[ToolRequest] = field(default_factory=list)
    batch: list[ToolOutcome] = field(default_factory=list)
    deleted: bool = False
    rewound: bool = False
    missed: bool = False

    @property
    def outcomes(self) -> list[ToolOutcome]:
        return [outcome for step in self.steps for outcome in step.outcomes]


def observe(ledger: Ledger, history: History, sighting: Sighting) -> News:
    """Count the new messages into `ledger`."""
    return _Observer(ledger, history, sighting).run()


class _Observer:
    def __init__(self, ledger: Ledger, history: History, sighting: Sighting) -> None:
        self.ledger = ledger
        self.section = ledger.section
        self.history = history
        self.sighting = sighting
        self.news = News(turn_before=self.section.counts.turn)
        self.notices: list[Notice] = []

    def run(self) -> News:
        section = self.section
        history = self.history
        news = self.news
        resumption = cursor.resume(section, history)
        self._meet_changes(resumption)

        index = news.start = resumption.start
        while index < len(history) and not news.requests:
            index = self._observe(index)

        if resumption.removed:
            # Usage that was reported before the cut no longer describes the context.
            section.counts.context_tokens = sum(size_of(history[at]) for at in range(index))
        if not news.requests:
            if news.rewound or section.cursor.awaited:
                self._rejoin_turn()
            news.missed |= section.cursor.awaited == "calls"  # That reply was removed before we saw its results.
            section.cursor.awaited = ""
        if self.sighting.thread_id is not None:
            if section.cursor.thread_id not in (None, self.sighting.thread_id):
                self.notices.append("forked")
            section.cursor.thread_id = self.sighting.thread_id
        section.boundary.notices = sorted({*section.boundary.notices, *self.notices})
        cursor.advance(section.cursor, history, index)
        return news

    # What others did to the messages that had been seen

    def _meet_changes(self, resumption: cursor.Resumption) -> None:
        section = self.section
        news = self.news
        news.rewound = resumption.rewound
        news.missed = resumption.inserted
        has_new_summary = cursor.note_summaries(section, self.history, self.sighting.state)
        if resumption.removed and has_new_summary:
            self.notices.append("compacted")
        news.deleted = resumption.removed and not has_new_summary

        before = self._request_excerpt()
        user.reread_requests(section.user, self.history, deleted=news.deleted, has_summary=bool(section.cursor.summary))
        is_edited = self._request_excerpt() != before

        self._give_back_erased()
        if news.rewound:
            self._rewind(resumption.start)
        # A client that retries or edits sends the pending message again, which erases what the nodes folded into it.
        pending = section.boundary
        if pending.handled == "stored" or (pending.handled and is_edited):
            request = self._request()
            if pending.kind == "user" and request is not None and not self._was_delivered_after(request):
                pending.handled = ""

    def _give_back_erased(self) -> None:
        """A delivery stands if the model has answered since, or its text is still in the history."""
        undos = self.section.undo
        while undos:
            index = self.history.locate(undos[-1]["place"])
            if index is None and not self.news.rewound:
                undos.clear()  # They went with the start of the thread, after they had done their work.
            elif index is None or not self._was_delivered_after(index):
                self.ledger.give_back()
            else:
                return

    def _was_delivered_after(self, index: int) -> bool:
        return self.history.has_answer(index + 1) or self.ledger.scope in self.history.scopes_delivered(index)

    def _rewind(self, start: int) -> None:
        """The newest messages were removed. Their steps stay counted, unless the whole reply is gone."""
        history = self.history
        pending = self.section.boundary
        request = self._request()
        since = 0  # Where the boundary that is now pending began.
        if request is not None and not history.has_answer(request):
            since = request
            pending.kind = "user"
            self.section.counts.turn_steps = 0
        elif last := next(history.replies(start), None):
            since, reply = last
            pending.kind = "tools" if reply.tool_calls else "answer"
        pending.handled = "stored" if self.ledger.scope in history.scopes_delivered(since) else ""

    def _rejoin_turn(self) -> None:
        """A reply is gone. If this agent took over in mid-turn, so may be all it was told about the user's message."""
        pending = self.section.boundary
        request = self._request()
        if not self.ledger.scope or request is None or pending.handled_turn < self.section.counts.turn:
            return
        has_aside = any(aside_of(message, self.ledger.scope) for _, message in self.history.backwards(stop=request))
        if not has_aside and self.ledger.scope not in self.history.scopes_delivered(request):
            pending.handled_turn = self.section.counts.turn - 1

    def _request_excerpt(self) -> str | None:
        request = self.section.user.request
        return request["excerpt"] if request else None

    def _request(self) -> int | None:
        request = self.section.user.request
        return self.history.locate(request["place"]) if request else None

    # The new messages

    def _observe(self, index: int) -> int:
        """Observe the message at `index`, with all that belongs to it, and return the next index."""
        history = self.history
        message = history[index]
        if not is_reply(message):
            self._message(index, may_start_turn=True)
            return index + 1

        batch = history.batch(index, message)
        after = range(batch.last_result + 1, batch.end)
        has_moved_on = batch.end < len(history) or any(history.is_user(history[later]) for later in after)
        if batch.unanswered and not (has_moved_on or self.sighting.model_follows):
            self.news.requests = batch.unanswered
            return index
        self._reply(index, message, batch.outcomes, batch.unanswered)
        for later in range(index + 1, batch.end):
            self._message(later, may_start_turn=later in after)
        return batch.end

    def _reply(self, index: int, reply: AIMessage, outcomes: list[ToolOutcome], unanswered: list[ToolRequest]) -> None:
        section = self.section
        counted = section.counts
        if counted.turn_steps == 0 and (request := self._request()) is not None:
            # Another scope may have folded its reminders into the user's message since we saw it.
            record = live_record(self.history[request])
            if record and not self._was_reset(request, record):
                self.ledger.latch(strings(record.get("once_ids")))
        aside = aside_of(reply)
        for message in aside:
            counted.context_tokens += size_of(message)
            self._take_up(index, message)
        if not section.cursor.awaited:  # Otherwise the step that made this reply has counted its tokens.
            for attempt in filter(is_reply, [*aside, reply]):
                counts.count_usage(counted, attempt)
        section.cursor.awaited = ""
        self._message(index, may_start_turn=False)

        model_before = counted.model
        if section.boundary.kind == "answer":
            counted.continued += 1
        counts.count_step(counted, reply, outcomes)
        cursor.note_reply(section.cursor, reply)
        self._open("tools" if reply.tool_calls or outcomes else "answer")
        section.boundary.notices = ["model_changed"] if model_before not in (None, counted.model) else []
        self.news.steps.append(SeenStep(index, outcomes, counted.turn, counted.turn_steps, counted.steps, unanswered))
        self.news.batch = outcomes

    def _message(self, index: int, *, may_start_turn: bool) -> None:
        message = self.history[index]
        counted = self.section.counts
        if not is_synthetic_reminder(message):
            counted.messages += 1
        counted.context_tokens += size_of(message)
        if may_start_turn and self.history.is_user(message):
            self._user_turn(index, message)
        if message.additional_kwargs and self._take_up(index, message):
            self.section.boundary.handled = "stored"
            self.news.batch = []

    def _open(self, kind: BoundaryKind) -> None:
        pending = self.section.boundary
        if pending.handled:
            pending.notices = []
        pending.kind = kind
        pending.handled = ""

    def _user_turn(self, index: int, message: BaseMessage) -> None:
        history = self.history
        section = self.section
        self._open("user")
        section.boundary.deferred = [item for item in section.boundary.deferred if item["target"] != "user"]
        section.counts.turn += 1
        section.counts.turn_steps = 0
        user.note_request(section.user, history, index)

        # A client with no checkpointer sends the whole thread, so this may not be the user's newest message.
        following = next((at for at in range(index + 1, len(history)) if history.is_user(history[at])), None)
        came_together = following is not None and not any(is_reply(history[at]) for at in range(index, following))
        if not came_together:
            # Messages carry no time, so an older one has a time only if a reminder came with it.
            at = self._time_of_request(index) or (None if following else self.sighting.now)
            section.user.previous_request_at = section.user.request_at
            section.user.request_at = at
            if following:
                section.boundary.handled_at = at
        user.note_locale(section.user, None if following else self.sighting.locale)
        user.note_locale(section.user, message.additional_kwargs.get("locale"))

    def _time_of_request(self, index: int) -> float | None:
        """Return when a reminder fired for a message. It is folded in, or follows it, or opens the reply's aside."""
        if at := _time_of(live_record(self.history[index])):
            return at
        if index + 1 == len(self.history):
            return None
        following = self.history[index + 1]
        aside = aside_of(following)
        return _time_of(live_record(aside[0] if aside else following))

    def _take_up(self, index: int, message: BaseMessage) -> bool:
        """Count a delivery that this ledger doesn't know of: a host's, or one whose ledger was dropped.

        Return whether there was one, and it was this scope's.
        """
        ledger = self.ledger
        record = live_record(message)
        is_known = str(message.id).partition(".")[0] in self.section.cursor.sent.split()
        if record is None or is_known or self._was_reset(index, record):
            return False
        ledger.latch(strings(record.get("once_ids")))
        if record.get("scope") != ledger.scope:
            return False
        pending = self.section.boundary
        pending.handled_turn = self.section.counts.turn
        pending.handled_at = _time_of(record) or self.sighting.now
        for part in parts_of(record):
            for name in strings(part.get("names")):
                target: Any = part.get("target")
                ledger.count_firing(name[:MAX_NAME], target, str(part.get("digest"))[:12], pending.handled_at)
        return True

    def _was_reset(self, index: int, record: Record) -> bool:
        if str(record.get("reset", "")) >= self.ledger.reset:
            return False
        # A host's message names no reset. It is taken to be older only if it was answered when we first saw it.
        return "scope" in record or (self.ledger.is_new and self.history.has_answer(index))


def _time_of(record: Record | None) -> float | None:
    with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
        if record and 0 < (at := datetime.fromisoformat(record["fired_at"]).timestamp()) < 2e11:
            return at
    return None
