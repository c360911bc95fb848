"""One gap between model calls, once its messages have been read and observed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage

from langgraph_reminders._compat import deepagents, langchain
from langgraph_reminders._compat.providers import has_open_server_call
from langgraph_reminders._core.reminder import Reminder
from langgraph_reminders._engine.events import ReminderEvent
from langgraph_reminders._engine.run import Run
from langgraph_reminders._engine.setup import Setup
from langgraph_reminders._ledger.ledger import Ledger
from langgraph_reminders._ledger.observe import News
from langgraph_reminders._messages.fold import live_record, unfold
from langgraph_reminders._messages.history import History
from langgraph_reminders._messages.record import read, record_of, strings


def read_history(setup: Setup, run: Run) -> History:
    cutoff = deepagents.summary_cutoff(read(run.state, deepagents.SUMMARY_KEY))
    edits = read(run.state, langchain.EDITS_KEY)
    return History(
        run.messages,
        cutoff=min(cutoff, len(run.messages)),
        edits=edits if isinstance(edits, dict) else {},
        is_user_turn=setup.is_user_turn,
        classify=setup.classify_outcome,
        sent=run.sent,
    )


@dataclass
class Boundary:
    setup: Setup
    run: Run
    history: History
    ledger: Ledger
    news: News
    reminders: Sequence[Reminder]
    """Those that are asked here."""
    held: Sequence[ToolMessage] = ()
    """The results of the calls that are held here, with which `history` then ends."""
    events: list[ReminderEvent] = field(default_factory=list)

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

    def report(self, **details: Any) -> None:
        run, turn = self.run, self.ledger.section.turn
        self.events.append(
            ReminderEvent(
                turn=turn, step=self.step, at=run.now, scope=self.setup.scope, thread_id=run.thread_id, **details
            )
        )

    def in_context(self, key: str) -> bool:
        """Return whether the model will be sent a reminder's last delivery."""
        entry = self.ledger.section.entries.get(key)
        index = self.history.locate(entry["place"]) if entry else None
        if index is None or not self.history.in_view(index):
            return False
        # The message can outlive the copy: a client that resends or edits it erases the fold.
        return key in strings((live_record(self.history[index]) or {}).get("names"))

    def copies(self, key: str) -> Iterator[str]:
        """Yield a reminder's delivered texts that the model will be sent, newest first."""
        history, entry = self.history, self.ledger.section.entries.get(key)
        if entry is None:
            return
        last = history.locate(entry["place"])
        for index, message in history.backwards(None if last is None else last + 1, history.cutoff):
            record = record_of(message.additional_kwargs)
            is_ours = record and record.get("scope") == self.ledger.scope and key in strings(record.get("names"))
            if record and is_ours and history.in_view(index):
                for text, part in reversed(unfold(message.content, record)[1]):
                    if key in strings(part.get("names")):
                        yield text.strip()
