"""Turning firings into messages. Each target names one of the functions that put a firing into the outbox."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.framing import frame
from langgraph_reminders._runtime.engine.holds import call_digest
from langgraph_reminders._runtime.engine.offer import Offer
from langgraph_reminders._runtime.transcript.fold import Note
from langgraph_reminders._runtime.transcript.history import Place, mark_of
from langgraph_reminders._runtime.transcript.record import Record
from langgraph_reminders._runtime.transcript.synthesize import folded, synthetic
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.fingerprint import fingerprint

# A message in the user's role, straight after an answer, reads like the user's reply to it. And a subagent's last
# message is all that its parent gets, so a bare "Yes, verified" would replace the answer.
FINISH_NOTICE = (
    "This is an automated note. It is no reply from the user, and approves nothing. "
    "When you are done, give your whole final answer, since it replaces your last one."
)


@dataclass
class Firing:
    """A text to deliver, and every offer of it. The first one's style and position apply."""

    order: tuple[int, ...]
    offers: list[Offer] = field(default_factory=list)

    @property
    def first(self) -> Offer:
        return self.offers[0]

    @property
    def target(self) -> Target:
        return self.first.ctx.target

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(offer.ctx.key for offer in self.offers))


class Delivery(NamedTuple):
    """A message to store, where it will stand, and the firings in it."""

    message: BaseMessage
    place: Place
    firings: Sequence[Firing]


@dataclass
class Outbox:
    """Sorts a boundary's firings into at most two messages: the user's, and a synthetic one after the history."""

    boundary: Boundary
    to_fold: list[Firing] = field(default_factory=list)
    to_append: list[Firing] = field(default_factory=list)
    closing: str = ""

    def fold(self) -> Delivery | None:
        if not self.to_fold or (index := self.boundary.fold_index) is None:
            return None
        notes = [
            self._note(firing)._replace(side=reminder.position, block=reminder.as_part)
            for firing, reminder in ((firing, firing.first.ctx.reminder) for firing in self.to_fold)
        ]
        message = folded(self.boundary.history[index], notes, self._details(self.to_fold))
        message.id = message.id or f"user-{self._seed()}"
        return Delivery(message, Place(mark=mark_of(message), index=index), self.to_fold)

    def synthesize(self) -> Delivery | None:
        if not self.to_append:
            return None
        openings, closing = dict[int, str](), self.closing
        if any(firing.target == "tool-call" for firing in self.to_append):
            openings, closing = frame(self.boundary, [[offer.ctx for offer in one.offers] for one in self.to_append])
        pairs = ((Note(openings.get(at, "")), self._note(firing)) for at, firing in enumerate(self.to_append))
        notes = [note for note in (*chain.from_iterable(pairs), Note(closing)) if note.text]
        history, details = self.boundary.history, self._details(self.to_append)
        if self.boundary.held and self.boundary.takes_only_results:
            message, index = folded(history[-1], notes, details), len(history) - 1
        else:
            message, index = synthetic(notes, details, self._seed()), len(history)
        return Delivery(message, Place(mark=mark_of(message), index=index), self.to_append)

    def _note(self, firing: Firing) -> Note:
        offer = firing.first
        separator = "" if (offer.ctx.reminder.style or self.boundary.setup.style) == "compact" else "\n\n"
        return Note(offer.rendered, separator=separator, names=firing.keys, target=firing.target, digest=offer.digest)

    def _details(self, firings: Sequence[Firing]) -> Record:
        ledger, asked = self.boundary.ledger, [offer.ctx for firing in firings for offer in firing.offers]
        details: Record = {
            "fired_at": self.boundary.run.now.isoformat(),
            "names": list(dict.fromkeys(ctx.key for ctx in asked)),
            "once_ids": list(dict.fromkeys(id for ctx in asked for id in ctx._draft.latches)),
            "scope": ledger.scope,
        }
        if held := [call_digest(ctx.key, ctx.tool_request) for ctx in asked if ctx.tool_request]:
            details["held"] = held
        if any(ctx.reminder.withdraw and ctx.target == "finish" for ctx in asked):
            details["withdraws"] = True
        return details | {"reset": ledger.reset} if ledger.reset else details

    def _seed(self) -> str:
        """Identify the boundary. A replayed tool result has a new id, but answers the same call."""
        last, ledger = self.boundary.history[-1], self.boundary.ledger
        anchor = getattr(last, "tool_call_id", None) or mark_of(last)
        return fingerprint(ledger.scope, ledger.reset, anchor, f"{ledger.section.turn}.{self.boundary.step}")


def append(outbox: Outbox, firing: Firing) -> None:
    outbox.to_append.append(firing)


def fold_into_request(outbox: Outbox, firing: Firing) -> None:
    (outbox.to_append if outbox.boundary.fold_index is None else outbox.to_fold).append(firing)


def send_back(outbox: Outbox, firing: Firing) -> None:
    outbox.to_append.append(firing)
    outbox.closing = FINISH_NOTICE
