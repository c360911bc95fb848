"""What people see: messages without reminders."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast

from langchain_core.messages import BaseMessage

from langgraph_reminders import _migration
from langgraph_reminders._runtime.transcript.aside import without_aside
from langgraph_reminders._runtime.transcript.fold import unfold
from langgraph_reminders._runtime.transcript.record import FOLD_KEY, is_synthetic_reminder, metadata_of, read, record_of

T = TypeVar("T")


def strip_reminders(message: T) -> T:
    """Return a copy of a message, or of its dict form, exactly as the user sent it.

    Only what the metadata lists is removed, so tags that the user typed stay.
    """
    metadata = dict(metadata_of(message))
    changes: dict[str, Any] = {}
    if FOLD_KEY in metadata:
        record = record_of({FOLD_KEY: metadata.pop(FOLD_KEY)})
        content = read(message, "content")
        changes["additional_kwargs"] = metadata
        if record and isinstance(content, str | list):
            changes["content"] = unfold(content, record)[0]
    if isinstance(message, BaseMessage):
        return message.model_copy(update=changes)
    return cast(T, {**message, **changes}) if isinstance(message, Mapping) else message


def visible_messages(messages: Iterable[T]) -> list[T]:
    """Return what people should see of stored messages, or of their dicts: nothing that was added for the model."""
    shown = (message for message in _migration.without_taken_back(messages) if not is_synthetic_reminder(message))
    return [without_aside(strip_reminders(message)) for message in shown]
