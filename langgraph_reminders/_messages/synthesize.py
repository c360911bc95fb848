"""Making messages that carry reminders."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._messages.fold import Note, fold, join, live_record
from langgraph_reminders._messages.record import (
    FOLD_KEY,
    HIDDEN_PREFIX,
    SOURCE,
    VERSION,
    Record,
    parts_of,
)
from langgraph_reminders._messages.render import wrap_reminder

M = TypeVar("M", bound=BaseMessage)
Result = TypeVar("Result", str, ToolMessage)


def synthetic_fields(notes: Sequence[Note], details: Record, seed: str) -> dict[str, Any]:
    """Return a synthetic message as a dict, the form that LangGraph stores but doesn't stream."""
    content, parts = join(notes)
    return {
        "role": "user",
        "content": content,
        "id": HIDDEN_PREFIX + seed,
        "additional_kwargs": {"lc_source": SOURCE, "lc_data": {"version": VERSION, **details, "parts": parts}},
    }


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
    if not all(isinstance(id, str) for id in ids):
        raise TypeError(f"once_ids must be strings, not {ids!r}.")
    if fired_at is not None and not isinstance(fired_at, datetime):
        raise TypeError(f"fired_at must be a datetime, not {fired_at!r}.")
    at = (fired_at or datetime.now(UTC)).isoformat()
    details: Record = {"fired_at": at, "names": [], "once_ids": ids}
    fields = synthetic_fields([Note(wrap_reminder(text))], details, fingerprint(text, at, ids))
    del fields["role"]
    return HumanMessage(**fields)


def append_reminder(result: Result, text: str) -> Result:
    """Return a copy of a tool's result with a reminder at its end.

    The view trusts the tag in a `ToolMessage`, which is marked. A string can't be marked, so a tool
    that returns one must be listed in `Reminders(trusted_tools=)`.
    """
    tag = wrap_reminder(text)
    if isinstance(result, str):
        return f"{result}\n\n{tag}" if result else tag
    if not isinstance(result, ToolMessage):
        raise TypeError(f"append_reminder takes a ToolMessage or a string, not {type(result).__name__}.")
    return folded(result, [Note(tag)], {})
