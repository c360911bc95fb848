"""Turning firings into messages, and counting them."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, ToolMessage

from langgraph_reminders._runtime.engine import expectations
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.evaluate import Evaluation, Firing
from langgraph_reminders._runtime.engine.framing import frame
from langgraph_reminders._runtime.engine.holds import call_digest
from langgraph_reminders._runtime.transcript.fold import Note
from langgraph_reminders._runtime.transcript.record import HIDDEN_PREFIX, Record
from langgraph_reminders._runtime.transcript.synthesize import folded, for_the_user, synthetic
from langgraph_reminders._runtime.words.reminder import is_counted


def deliver(boundary: Boundary, evaluation: Evaluation, opening: Sequence[Note] = ()) -> list[BaseMessage]:
    """Return at most two messages: one to fold into the user's, and one that follows the history."""
    to_fold: list[Firing] = []
    to_append: list[Firing] = []
    # What a node has stored stays as it is, and so does a message that some model has answered.
    may_fold = boundary.kind == "user" and not boundary.ledger.section.boundary.handled
    for firing in evaluation.in_order():
        (to_fold if may_fold and firing.first.ctx.target == "user" else to_append).append(firing)

    messages: list[BaseMessage] = []
    if to_fold:
        notes = [_note(boundary, firing, folded=True) for firing in to_fold]
        messages.append(for_the_user(notes, _details(boundary, to_fold), f"{boundary.seed}.user"))
        _count(boundary, to_fold, messages[-1])
    if to_append or opening:
        notes = [*opening, *(_note(boundary, firing) for firing in to_append)]
        seed = boundary.seed + (".again" if boundary.ledger.section.boundary.handled else "")
        messages.append(synthetic(notes, _details(boundary, to_append), seed))
        _count(boundary, to_append, messages[-1])
    _count(boundary, list(evaluation.withheld.values()), None)
    return messages


def send_back(
    boundary: Boundary, firings: Sequence[Firing], notes: Sequence[Note] = (), host: ToolMessage | None = None
) -> BaseMessage:
    """Return the message that tells the model why its attempt did not stand, or `host` with that in it."""
    openings, closing = frame(boundary, [[offer.ctx for offer in firing.offers] for firing in firings])
    framed = list(notes)
    for opening, firing in zip(openings, firings, strict=True):
        framed += [Note(opening), _note(boundary, firing)]
    framed = [note for note in (*framed, Note(closing)) if note.text]
    details = _details(boundary, firings)
    return folded(host, framed, details) if host else synthetic(framed, details, boundary.seed)


def settle(boundary: Boundary, evaluation: Evaluation, message: BaseMessage | None = None) -> None:
    """Count the firings about an attempt, which `message` has told the model of."""
    _count(boundary, evaluation.in_order(), message)
    _count(boundary, list(evaluation.withheld.values()), None)


def _count(boundary: Boundary, firings: Sequence[Firing], message: BaseMessage | None) -> None:
    ledger = boundary.ledger
    for firing in firings:
        for ctx in {offer.ctx.key: offer.ctx for offer in firing.offers}.values():
            # What was sent is read from the request. Only a limit needs a count, and a text that was not sent.
            if ctx.is_withheld or is_counted(ctx.reminder):
                ledger.count_firing(ctx.key, ctx.target, firing.first.digest, boundary.run.now.timestamp())
            expectations.note_message(boundary, ctx.name, str(message.id) if message else "")
    if message and HIDDEN_PREFIX + boundary.step_seed not in ledger.section.cursor.sent:
        ledger.note_sent(HIDDEN_PREFIX + boundary.step_seed)


def _note(boundary: Boundary, firing: Firing, *, folded: bool = False) -> Note:
    offer = firing.first
    reminder = firing.first.ctx.reminder
    separator = "" if (reminder.style or boundary.setup.style) == "compact" else "\n\n"
    note = Note(offer.rendered, separator=separator, names=firing.keys, target=offer.ctx.target, digest=offer.digest)
    return note._replace(side=reminder.position, block=reminder.as_part) if folded else note


def _details(boundary: Boundary, firings: Sequence[Firing]) -> Record:
    ledger = boundary.ledger
    asked = [offer.ctx for firing in firings for offer in firing.offers]
    details: Record = {
        "fired_at": boundary.run.now.isoformat(),
        "names": list(dict.fromkeys(ctx.key for ctx in asked)),
        "once_ids": list(dict.fromkeys(id for ctx in asked for id in ctx._draft.latches)),
        "scope": ledger.scope,
    }
    if held := [call_digest(ctx.key, ctx.tool_request) for ctx in asked if ctx.tool_request]:
        details["held"] = held
    if ledger.reset:
        details["reset"] = ledger.reset
    return details
