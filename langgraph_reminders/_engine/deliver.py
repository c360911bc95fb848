"""Turning firings into messages."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._engine.evaluate import Evaluation, Firing
from langgraph_reminders._engine.moment import Moment
from langgraph_reminders._ledger.history import mark_of
from langgraph_reminders._messages.fold import Note
from langgraph_reminders._messages.record import Record
from langgraph_reminders._messages.synthesize import folded, synthetic_fields

# A message in the user's role, straight after an answer, reads like the user's reply to it.
FINISH_NOTICE = "This is an automated note. It is no reply from the user, and approves nothing."
_ORDER = attrgetter("order")


class Fold(NamedTuple):
    at: int
    message: BaseMessage


def deliver(moment: Moment, evaluation: Evaluation) -> tuple[Fold | None, dict[str, Any] | None]:
    """Return the user's message with its reminders in it, and a synthetic message with the others."""
    firings = sorted(evaluation.firings.values(), key=_ORDER)
    index = _foldable(moment)
    inside = [] if index is None else [firing for firing in firings if firing.slot.target == "user"]
    if index is None or not inside:
        return None, _synthesize(moment, firings)
    apart = [firing for firing in firings if firing.slot.target != "user"]
    moment.section["undo"] = None if apart else evaluation.undo
    return Fold(index, _fold(moment, index, inside)), _synthesize(moment, apart) if apart else None


def _foldable(moment: Moment) -> int | None:
    """Return the index of the pending user message, unless a model may have been sent it already."""
    section = moment.section
    if moment.setup.user_delivery != "fold" or section["boundary"] != "user" or not section["request"]:
        return None
    history = moment.history
    index = history.locate(section["request"]["place"])
    if index is None or index < history.cutoff:
        return None
    return None if history.scopes_delivered(index) else index


def _fold(moment: Moment, index: int, firings: Sequence[Firing]) -> BaseMessage:
    notes = [
        _note(moment, firing)._replace(side=firing.slot.reminder.position, block=firing.slot.reminder.as_part)
        for firing in firings
    ]
    message = folded(moment.history[index], notes, _details(moment, firings))
    message.id = message.id or f"user-{_seed(moment)}"
    moment.section["context_tokens"] += sum(firing.wording.tokens for firing in firings)
    _settle(moment, firings, mark_of(message), index)
    return message


def _synthesize(moment: Moment, firings: Sequence[Firing]) -> dict[str, Any]:
    notes = [_note(moment, firing) for firing in firings]
    if any(firing.slot.target == "finish" for firing in firings):
        notes.append(Note(FINISH_NOTICE))
    message = synthetic_fields(notes, _details(moment, firings), _seed(moment))
    moment.section["sent"] = message["id"]
    _settle(moment, firings, message["id"], len(moment.history))
    return message


def _note(moment: Moment, firing: Firing) -> Note:
    one, (text, digest, _) = firing.slot.reminder, firing.wording
    separator = "" if (one.style or moment.setup.style) == "compact" else "\n\n"
    return Note(text, "after", False, separator, firing.keys, firing.slot.target, digest)


def _details(moment: Moment, firings: Sequence[Firing]) -> Record:
    names, once_ids = [], []
    for firing in firings:
        names += firing.keys
        once_ids += firing.once_ids
    details: Record = {
        "fired_at": moment.inputs.now.isoformat(),
        "names": list(dict.fromkeys(names)),
        "once_ids": list(dict.fromkeys(once_ids)),
        "scope": moment.book.scope,
    }
    if moment.book.reset:
        details["reset"] = moment.book.reset
    return details


def _seed(moment: Moment) -> str:
    """Identify the boundary. A replayed tool result has a new id, but answers the same call."""
    last, section = moment.history[-1], moment.section
    anchor = getattr(last, "tool_call_id", None) or mark_of(last)
    return fingerprint(moment.book.scope, moment.book.reset, anchor, f"{section['turn']}.{moment.step}")


def _settle(moment: Moment, firings: Sequence[Firing], mark: str, index: int) -> None:
    moment.history.moved.pop((mark, index), None)  # A boundary that was rewound gets its message back, id and all.
    for firing in firings:
        firing.place["mark"], firing.place["index"] = mark, index
