"""One gap between steps, once its messages have been read and observed."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage

from langgraph_reminders._compat import langchain
from langgraph_reminders._compat.providers import has_open_server_call
from langgraph_reminders._runtime.engine.events import Assignment, Reason, ReminderEvent, Verdict
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.ledger.observe import Sighting, observe
from langgraph_reminders._runtime.transcript.history import History, mark_of
from langgraph_reminders._runtime.transcript.in_context import InContext
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.details import Lifetime
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._runtime.words.tables import Rows
from langgraph_reminders._support.fingerprint import fingerprint

WITHHELD = " (withheld)"


class Boundary:
    """What the parts of the engine share while they handle it.

    Attributes:
        history: The stored messages. While an attempt is judged, it follows them.
        context: What the model will be sent.
        attempt: The attempts that have been judged so far.
        roster: The reminders, with those that the sources gave once they have been asked.
        failing_sources: The sources that could not give their rules.
        groups: For each reminder under a rollout, the thread's groups, as its events give them.
        withheld: The reminders whose control group the thread is in.
        lifetimes: The `ttl` of each shared latch that was asked about.
        verdicts: Under `explain`, why each reminder fires or doesn't.
    """

    def __init__(self, setup: Setup, run: RunInputs, ledger: Ledger) -> None:
        self.setup = setup
        self.run = run
        self.ledger = ledger
        self.history = self._stored = _history(setup, run)
        self.attempt = 0
        self.roster = setup.roster
        self.failing_sources: list[Reminder] = []
        self.groups: dict[Reminder, dict[str, Assignment]] = {}
        self.withheld: set[Reminder] = set()
        self.tables: dict[str, Rows] = {}
        self.scratch: dict[Any, Any] = {}
        self.lifetimes: dict[str, Lifetime] = {}
        self.events: list[ReminderEvent] = []
        self.verdicts: dict[Reminder, Verdict] | None = None
        self._observe()

    def _observe(self) -> None:
        run = self.run
        section = self.ledger.section
        model_follows = run.request is not None
        sighting = Sighting(run.now.timestamp(), run.thread_id, run.setting("locale"), run.state, model_follows)
        self.news = observe(self.ledger, self.history, sighting)
        self.context = InContext(run.request or run.messages, self.history, self.ledger.scope, section.cursor.shed)
        self.context.retracted = section.cursor.retracted
        self.kind = section.boundary.kind
        if self.is_pending and self.kind == "tools" and not self.news.steps:
            # The model was called here before, and that reply is gone.
            self.news.batch = next((self.history.batch(*reply).outcomes for reply in self.history.replies()), [])
        if model_follows:
            if self.context.left_out > section.cursor.left_out:
                section.boundary.notices = sorted({*section.boundary.notices, "compacted"})
            section.cursor.left_out = self.context.left_out
        if "compacted" in section.boundary.notices:
            for key in (key for key in section.entries if key.endswith(WITHHELD)):
                section.entries[key]["digest"] = ""  # The text that it would have sent would be gone by now.
        if self.ledger.was_damaged:
            error = ValueError("The stored ledger was damaged. Its latches are kept, and the rest was counted again.")
            self.report(kind="error", name="ledger", target=self.call_target, error=error)

    def judge(self, attempt: AIMessage, *, is_answer: bool) -> None:
        """Move on to what the model has just written."""
        self.history = replace(self._stored, entries=[*self._stored.entries, attempt])
        self.kind = "answer" if is_answer else self.ledger.section.boundary.kind
        self.attempt += 1
        self.scratch = {}

    @property
    def is_pending(self) -> bool:
        """Return whether the history ends on a boundary that no node has handled."""
        pending = self.ledger.section.boundary
        return bool(pending.kind and self.history) and not pending.handled and not self.news.requests

    @property
    def step(self) -> int:
        return self.ledger.section.counts.turn_steps + 1

    @property
    def window(self) -> int | None:
        return self.setup.context_window or self.run.window

    @property
    def can_hold(self) -> bool:
        return bool(self.roster.at["tool-call"] or self.failing_sources)

    @property
    def enforces(self) -> bool:
        return self.roster.enforces or bool(self.failing_sources)

    @property
    def last_said(self) -> AIMessage | None:
        return next((reply for _, reply in self.history.replies()), None)

    @property
    def takes_only_results(self) -> bool:
        """Return whether the provider would refuse a message of ours here."""
        return self.kind != "user" and bool((said := self.last_said) and has_open_server_call(said))

    @property
    def call_target(self) -> Target:
        """Return the target of the coming model call, for what belongs to no reminder's own."""
        return "user" if self.ledger.section.boundary.kind == "user" else "steer"

    @property
    def step_seed(self) -> str:
        """Identify the step. A replayed tool result has a new id, but answers the same call."""
        ledger = self.ledger
        last = self._stored[-1] if self._stored else None
        anchor = last and (getattr(last, "tool_call_id", None) or mark_of(last))
        return fingerprint(ledger.scope, ledger.reset, anchor, f"{ledger.section.counts.turn}.{self.step}")

    @property
    def seed(self) -> str:
        """Identify the attempt, for the ids of the messages that follow it."""
        return f"{self.step_seed}.{self.attempt}" if self.attempt else self.step_seed

    def key_of(self, reminder: Reminder) -> str:
        """Return what a reminder is counted under. Outside its rollout it has counts of its own, and spends nothing."""
        return reminder.key + WITHHELD if reminder in self.withheld else reminder.key

    def report(self, **details: Any) -> None:
        place: Any = {"turn": self.ledger.section.counts.turn, "step": self.step, "attempt": self.attempt} | details
        self.events.append(
            ReminderEvent(at=self.run.now, scope=self.setup.scope, thread_id=self.run.thread_id, **place)
        )

    def explain(self, reminder: Reminder, reason: Reason, detail: str, text: str | None = None) -> None:
        """Keep a verdict, under `explain`. A reminder fires if any of its evaluations does."""
        if self.verdicts is not None and not (reminder in self.verdicts and self.verdicts[reminder].fires):
            verdict = Verdict(name=reminder.key, label=reminder.label, reason=reason, detail=detail, text=text)
            self.verdicts[reminder] = verdict


def _history(setup: Setup, run: RunInputs) -> History:
    edits = read(run.state, langchain.EDITS_KEY)
    if not isinstance(edits, dict):
        edits = {} if langchain.EDITS_KEY in run.channels else None
    return History(run.messages, edits=edits, is_user_turn=setup.is_user_turn, classify=setup.classify_outcome)
