"""One gap between model calls, once its messages have been read and observed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage

from langgraph_reminders._compat import deepagents, langchain
from langgraph_reminders._compat.providers import has_open_server_call
from langgraph_reminders._runtime.engine.events import Assignment, Reason, ReminderEvent, Verdict
from langgraph_reminders._runtime.engine.roster import Roster
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.ledger.news import News
from langgraph_reminders._runtime.ledger.observe import Sighting, observe
from langgraph_reminders._runtime.transcript.ahead import carried_by
from langgraph_reminders._runtime.transcript.fold import live_record
from langgraph_reminders._runtime.transcript.history import History, pieces_in
from langgraph_reminders._runtime.transcript.record import read, strings
from langgraph_reminders._runtime.words.context import Lifetime, Target
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._runtime.words.tables import StoredTables

WITHHELD = " (withheld)"


def read_history(
    setup: Setup, ledger: Ledger, state: Any, messages: Sequence[Any], *, is_reviewed: bool = False
) -> History:
    cutoff = deepagents.summary_cutoff(read(state, deepagents.SUMMARY_KEY))
    cutoff = cutoff and max(cutoff + ledger.section.cutoff_shift, 0)
    edits = read(state, langchain.EDITS_KEY)
    return History(
        messages,
        cutoff=min(cutoff, len(messages)),
        edits=edits if isinstance(edits, dict) else {} if is_reviewed else None,
        is_user_turn=setup.is_user_turn,
        classify=setup.classify_outcome,
    )


@dataclass
class Boundary:
    """What the parts of the engine share while they handle it.

    Attributes:
        roster: The reminders, with those that the sources gave once they have been asked.
        lost_rules: The sources that have failed to give the rules that they enforce.
        groups: For each reminder under a rollout, the thread's groups, as its events give them.
        withheld: The reminders whose control group the thread is in.
        observed: The reminders whose observers have run here.
        failed: Those that have raised here.
        held: The results of the calls that are held here, with which `history` then ends.
        lifetimes: The `ttl` of each shared latch that was asked about.
        verdicts: Under `explain`, why each reminder fires or doesn't.
    """

    setup: Setup
    run: RunInputs
    ledger: Ledger
    history: History
    roster: Roster
    news: News = field(default_factory=News)
    lost_rules: list[Reminder] = field(default_factory=list)
    groups: dict[Reminder, dict[str, Assignment]] = field(default_factory=dict)
    withheld: set[Reminder] = field(default_factory=set)
    observed: set[Reminder] = field(default_factory=set)
    failed: set[Reminder] = field(default_factory=set)
    tables: StoredTables = field(default_factory=lambda: StoredTables({}))
    held: Sequence[ToolMessage] = ()
    lifetimes: dict[str, Lifetime] = field(default_factory=dict)
    events: list[ReminderEvent] = field(default_factory=list)
    verdicts: dict[Reminder, Verdict] | None = None
    names_at: dict[int, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, setup: Setup, run: RunInputs, ledger: Ledger) -> "Boundary":
        history = read_history(setup, ledger, run.state, run.messages, is_reviewed=langchain.EDITS_KEY in run.channels)
        boundary = cls(setup, run, ledger, history, setup.roster)
        boundary.observe()
        return boundary

    def observe(self) -> None:
        run = self.run
        sighting = Sighting(run.now.timestamp(), run.thread_id, run.setting("locale"), run.redactors_follow)
        self.news = observe(self.ledger, self.history, sighting)

    @property
    def step(self) -> int:
        return self.ledger.section.turn_steps + 1

    @property
    def last_said(self) -> AIMessage | None:
        return next((message for _, message in self.history.backwards() if isinstance(message, AIMessage)), None)

    @property
    def takes_only_results(self) -> bool:
        """Return whether the provider would refuse a message of ours here."""
        return self.ledger.section.boundary != "user" and bool((said := self.last_said) and has_open_server_call(said))

    @property
    def call_target(self) -> Target:
        """Return the target of the coming model call, for what belongs to no reminder's own."""
        return "user" if self.ledger.section.boundary == "user" else "steer"

    @property
    def fold_index(self) -> int | None:
        """Return where the pending user message is, unless a model may have been sent it already."""
        section, history = self.ledger.section, self.history
        if self.setup.user_delivery != "fold" or section.boundary != "user" or not section.request:
            return None
        index = history.locate(section.request["place"])
        return None if index is None or index < history.cutoff or history.scopes_delivered(index) else index

    def would_hide_the_user(self, target: Target) -> bool:
        """Return whether a guard would take a message of ours, stored now, for what the user has just said."""
        is_guarded = self.run.in_agent and self.ledger.section.boundary == "user"
        return is_guarded and (target != "user" or self.fold_index is None)

    def key_of(self, reminder: Reminder) -> str:
        """Return what a reminder is counted under. Outside its rollout it has counts of its own, and spends nothing."""
        return reminder.key + WITHHELD if reminder in self.withheld else reminder.key

    def report(self, **details: Any) -> None:
        place: Any = {"turn": self.ledger.section.turn, "step": self.step} | details
        self.events.append(
            ReminderEvent(at=self.run.now, scope=self.setup.scope, thread_id=self.run.thread_id, **place)
        )

    def explain(self, reminder: Reminder, reason: Reason, detail: str, text: str | None = None) -> None:
        """Keep a verdict, under `explain`. A reminder fires if any of its evaluations does."""
        if self.verdicts is not None and not (reminder in self.verdicts and self.verdicts[reminder].fires):
            verdict = Verdict(name=reminder.key, label=reminder.label, reason=reason, detail=detail, text=text)
            self.verdicts[reminder] = verdict

    def in_context(self, key: str) -> bool:
        """Return whether the model will be sent a reminder's last delivery."""
        entry = self.ledger.section.entries.get(key)
        index = self.history.locate(entry["place"]) if entry else None
        if index is None or index < self.history.cutoff:
            return False
        # The message can outlive the copy: a client that resends or edits it erases the fold.
        if index not in self.names_at:  # Standing reminders mostly share one message, and reading it is slow.
            records = filter(None, map(live_record, carried_by(self.history[index]) or [self.history[index]]))
            self.names_at[index] = [name for record in records for name in strings(record.get("names"))]
        return key.endswith(WITHHELD) or key in self.names_at[index]

    def deliveries(self, key: str) -> Iterator[tuple[int, int, str]]:
        """Yield a reminder's texts that the model will be sent, newest first, each after its message and its piece."""
        history, entry = self.history, self.ledger.section.entries.get(key)
        if entry is None or history.cutoff == len(history):
            return
        last = history.locate(entry["place"])
        for index, message in history.backwards(None if last is None else last + 1, history.cutoff):
            if message.additional_kwargs:
                for number, (text, part) in reversed(list(enumerate(pieces_in(message, self.ledger.scope)))):
                    if key in strings(part.get("names")):
                        yield index, number, text
