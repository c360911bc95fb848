"""What people see: messages and streams without reminders."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast, overload

from langchain_core.messages import BaseMessage

from langgraph_reminders._messages.fold import unfold
from langgraph_reminders._messages.record import FOLD_KEY, is_synthetic_reminder, metadata_of, record_of, strings

T = TypeVar("T")

STREAM_EVENT_KEY = "reminder_event"
ANSWER_KEY = "_reminders_answer"
_HELPER_TAG = "reminder-helper"
_LEDGER_KEYS = {"version", "latches", "scopes"}
_EVENT_KEYS = {"kind", "name", "target", "turn", "step", "at"}
_HIDDEN: Any = object()


def strip_reminders(message: T) -> T:
    """Return a copy of a message, or of its dict form, exactly as the user sent it.

    Only what the metadata lists is removed, so tags that the user typed stay.
    """
    metadata = dict(metadata_of(message))
    changes: dict[str, Any] = {}
    if FOLD_KEY in metadata:
        record = record_of({FOLD_KEY: metadata.pop(FOLD_KEY)})
        content = message.get("content") if isinstance(message, Mapping) else getattr(message, "content", None)
        changes["additional_kwargs"] = metadata
        if record and isinstance(content, str | list):
            changes["content"] = unfold(content, record)[0]
    if isinstance(message, BaseMessage):
        return message.model_copy(update=changes)
    return cast(T, {**message, **changes}) if isinstance(message, Mapping) else message


def visible_messages(messages: Iterable[T]) -> list[T]:
    """Drop the synthetic messages and strip the rest. Takes message objects or their dict forms."""
    return [strip_reminders(message) for message in messages if not is_synthetic_reminder(message)]


@overload
def visible_stream(stream: AsyncIterable[T]) -> AsyncIterator[T]: ...
@overload
def visible_stream(stream: Iterable[T]) -> Iterator[T]: ...
def visible_stream(stream: Iterable[T] | AsyncIterable[T]) -> Iterator[T] | AsyncIterator[T]:
    """Filter reminders, their events and the ledger out of a stream, sync or async.

    It takes the chunks of any `stream_mode`, with or without subgraphs, from a graph or the server's
    SDK, and keeps their shape. A chunk that holds nothing else is left out.

    Example:
        >>> for chunk in visible_stream(graph.stream(inputs, stream_mode="updates")):  # doctest: +SKIP
        ...     print(chunk)
    """
    if isinstance(stream, AsyncIterable):
        return (shown async for chunk in stream if (shown := _visible(chunk)) is not _HIDDEN)
    if isinstance(stream, Mapping | str):
        raise TypeError("visible_stream takes a stream, not one chunk. For one, pass [chunk].")
    return (shown for chunk in stream if (shown := _visible(chunk)) is not _HIDDEN)


def _visible(value: Any) -> Any:
    """Return `value` without anything of ours, at any depth, or `_HIDDEN` if nothing is left."""
    if isinstance(value, BaseMessage | dict) and (metadata := metadata_of(value)):
        if is_synthetic_reminder(value):
            return _HIDDEN
        return strip_reminders(value) if FOLD_KEY in metadata else value
    if isinstance(value, dict):
        return _visible_dict(value)
    if isinstance(value, list | tuple):
        return _visible_sequence(value)
    if is_dataclass(value) and type(value).__module__.startswith("langgraph."):  # Overwrite, Command
        shown = {field.name: _visible(getattr(value, field.name)) for field in fields(value) if field.init}
        return replace(cast(Any, value), **{key: None if item is _HIDDEN else item for key, item in shown.items()})
    if _holds_ledger(value):
        return _visible_object(value)
    return value


def _visible_dict(value: dict[Any, Any]) -> Any:
    is_helper_event = "event" in value and _HELPER_TAG in strings(value.get("tags"))  # From `astream_events`.
    if _is_ledger(value) or _is_event(value) or is_helper_event:
        return _HIDDEN
    shown = {key: _visible(item) for key, item in value.items() if key != ANSWER_KEY}
    if shown.get("data") is _HIDDEN:  # An envelope around a hidden payload.
        return _HIDDEN
    return {key: item for key, item in shown.items() if item is not _HIDDEN}


def _visible_sequence(value: list[Any] | tuple[Any, ...]) -> Any:
    shown = [_visible(item) for item in value]
    kept = [item for item in shown if item is not _HIDDEN]
    # A tuple is an envelope, and so is the [message, metadata] pair that it becomes in JSON.
    is_pair = len(value) == 2 and isinstance(value[1], dict) and "langgraph_node" in value[1]
    if len(kept) < len(shown) and (is_pair or isinstance(value, tuple)):
        return _HIDDEN
    if isinstance(value, list):
        return kept
    return value._make(kept) if hasattr(value, "_make") else tuple(kept)


def _is_event(value: dict[Any, Any]) -> bool:
    event = value.get(STREAM_EVENT_KEY)
    return len(value) == 1 and isinstance(event, dict) and event.keys() >= _EVENT_KEYS


def _is_ledger(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= _LEDGER_KEYS


def _holds_ledger(value: object) -> bool:
    return any(map(_is_ledger, getattr(value, "__dict__", {}).values()))


def _visible_object(state: Any) -> Any:
    """Filter a dataclass or pydantic state, which can't lose a field: its ledger is emptied instead."""
    shown = copy(state)
    vars(shown).update({key: {} if _is_ledger(item) else _visible(item) for key, item in vars(state).items()})
    return shown
