"""Making messages that carry reminders."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from langgraph_reminders._runtime.transcript.fold import Note, fold, live_record, unfold
from langgraph_reminders._runtime.transcript.record import (
    FOLD_KEY,
    HIDDEN_PREFIX,
    SOURCE,
    VERSION,
    Record,
    parts_of,
    record_of,
    strings,
)
from langgraph_reminders._runtime.transcript.render import wrap_reminder
from langgraph_reminders._runtime.words.reminder import Position
from langgraph_reminders._support.arguments import checked, source
from langgraph_reminders._support.fingerprint import fingerprint

M = TypeVar("M", bound=BaseMessage)
Result = TypeVar("Result", str, ToolMessage)


def synthetic(notes: Sequence[Note], details: Record, seed: str) -> HumanMessage:
    """Return a message of nothing but the notes, with an id that follows from `seed`."""
    content, layout = fold("", notes, sealed=False)  # Nobody is shown this message, so nobody edits it.
    metadata = {"lc_source": SOURCE, "lc_data": {"version": VERSION, **details, **layout}}
    return HumanMessage(content, id=HIDDEN_PREFIX + seed, additional_kwargs=metadata)


def for_the_user(notes: Sequence[Note], details: Record, seed: str) -> HumanMessage:
    """Return a synthetic message whose notes the view folds into the user's message, which stays as it is stored."""
    message = synthetic([note._replace(side="after", block=False) for note in notes], {**details, "folds": True}, seed)
    for part, note in zip(message.additional_kwargs["lc_data"]["parts"], notes, strict=True):
        if (note.side, note.block, note.separator) != ("after", False, "\n\n"):
            part["layout"] = [note.side, note.block, note.separator]
    return message


def folded_in(host: M, ours: BaseMessage) -> M:
    """Return a copy of the user's message with the notes of a message from `for_the_user` in it."""
    record = record_of(ours.additional_kwargs) or {}
    notes = []
    for number, (text, part) in enumerate(unfold(ours.content, record)[1]):
        layout = part.get("layout")
        side, block, separator = layout if isinstance(layout, list) and len(layout) == 3 else ("after", False, "\n\n")
        text = text.removeprefix(str(separator)) if number else text
        position: Position = "before" if side == "before" else "after"
        labels = strings(part.get("names")), str(part.get("target")), str(part.get("digest"))
        notes.append(Note(text, position, bool(block), str(separator), *labels))
    details: Any = {key: value for key, value in record.items() if key not in ("parts", "folds")}
    return folded(host, notes, details | {"carries": [str(ours.id)]})


def folded(message: M, notes: Sequence[Note], details: Record) -> M:
    """Return a copy of `message` with the notes in it, outside any that it already has."""
    content, layout = fold(message.content, notes)
    earlier = live_record(message) or {}
    record = {
        **earlier,
        "version": VERSION,
        **details,
        **layout,
        "parts": parts_of(earlier) + layout["parts"],
    }
    metadata = {**message.additional_kwargs, FOLD_KEY: record}
    return message.model_copy(update={"content": content, "additional_kwargs": metadata})


@checked
def synthesize_reminder_message(
    text: str, fired_at: datetime | None = None, once_ids: Iterable[str] = ()
) -> HumanMessage:
    """Return a hidden reminder message, for hosts that inject their own.

    Args:
        text: What to tell the model. It is escaped and put in a tag.
        fired_at: When; by default, now. The same arguments give the same message id.
        once_ids: `once` ids, which latch when the nodes first see the message.
    """
    ids = [once_ids] if isinstance(once_ids, str) else list(once_ids)
    for id in ids:
        if not isinstance(id, str):
            raise TypeError(f"synthesize_reminder_message(): once_ids must be strings, not {source(id):.80}.")
    at = (fired_at or datetime.now(UTC)).isoformat()
    details: Record = {"fired_at": at, "names": [], "once_ids": ids}
    return synthetic([Note(wrap_reminder(text))], details, fingerprint(text, at, ids))


def append_reminder(result: Result, text: str) -> Result:
    """Return a copy of a tool's result with a reminder at its end.

    The view trusts the tag in a `ToolMessage`, which is marked. A string can't be marked, so a tool
    that returns one must be listed in `Reminders(trusted_tools=)`.
    """
    if not isinstance(result, ToolMessage | str):
        raise TypeError(f"append_reminder(): result must be a ToolMessage or a string, not {source(result):.80}.")
    tag = wrap_reminder(text)
    if isinstance(result, str):
        return f"{result}\n\n{tag}" if result else tag
    return folded(result, [Note(tag)], {})
