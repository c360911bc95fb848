"""What people see of a stream, whatever the shape of its chunks."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast, overload

from langchain_core.messages import BaseMessage

from langgraph_reminders import _migration
from langgraph_reminders._runtime.transcript.aside import without_aside
from langgraph_reminders._runtime.transcript.record import (
    FOLD_KEY,
    HIDDEN_PREFIX,
    PRIVATE_PREFIX,
    is_synthetic_reminder,
    metadata_of,
    strings,
)
from langgraph_reminders._runtime.transcript.strip import strip_reminders

T = TypeVar("T")

HELPER_TAG = "reminder-helper"
"""On the runs of a helper model or a fetch, which are no part of the conversation."""

_HIDDEN: Any = object()
_LEDGER_KEYS = {"version", "latches", "scopes"}


@overload
def visible_stream(stream: AsyncIterable[T] | Awaitable[AsyncIterable[T]]) -> AsyncIterator[T]: ...
@overload
def visible_stream(stream: Iterable[T]) -> Iterator[T]: ...
def visible_stream(stream: Any) -> Iterator[T] | AsyncIterator[T]:
    """Filter the reminders that the nodes store, asides and the ledger out of a stream, sync or async.

    It takes the chunks of any `stream_mode` and the events of any `version`, with or without subgraphs, from a graph
    or the server's SDK, and keeps their shape. A chunk that holds nothing else is left out.

    Example:
        >>> for chunk in visible_stream(graph.stream(inputs, stream_mode="updates")):  # doctest: +SKIP
        ...     print(chunk)
    """
    if isinstance(stream, Mapping | str):
        raise TypeError("visible_stream takes a stream, not one chunk. For one, pass [chunk].")
    if not isinstance(stream, AsyncIterable | Awaitable):
        return _filter_sync(iter(stream))
    if type(stream).__name__ == "StreamChannel":  # A v3 projection has both forms, and refuses the wrong one.
        with suppress(TypeError):
            return _filter_sync(iter(cast(Iterable[T], stream)))
    return _filter_async(stream)


def _filter_sync(stream: Iterator[T]) -> Iterator[T]:
    return (shown for shown in map(_visible, stream) if shown is not _HIDDEN)


async def _filter_async(stream: Any) -> AsyncIterator[Any]:
    async for chunk in stream if isinstance(stream, AsyncIterable) else await stream:
        if (shown := _visible(chunk)) is not _HIDDEN:
            yield shown


def _visible(value: Any) -> Any:
    """Return `value` without anything of ours, at any depth, or `_HIDDEN` if nothing is left."""
    if isinstance(value, BaseMessage) or (isinstance(value, dict) and "additional_kwargs" in value):
        if is_synthetic_reminder(value):
            return _HIDDEN
        return without_aside(strip_reminders(value) if FOLD_KEY in metadata_of(value) else value)
    if isinstance(value, dict):
        return _visible_dict(value)
    if isinstance(value, list | tuple):
        return _visible_sequence(value)
    if type(value).__name__.endswith("ChatModelStream"):  # v3's handle on a message that is being written.
        return _HIDDEN if str(value.message_id).startswith(HIDDEN_PREFIX) else value
    if is_dataclass(value) and type(value).__module__.startswith("langgraph."):  # Overwrite, Command
        shown = {field.name: _visible(getattr(value, field.name)) for field in fields(value) if field.init}
        return replace(cast(Any, value), **{key: None if item is _HIDDEN else item for key, item in shown.items()})
    if any(map(_is_ledger, getattr(value, "__dict__", {}).values())):
        # A dataclass or pydantic state can't lose a field, so its ledger is emptied instead.
        state = copy(value)
        shown = {key: _visible(item) for key, item in vars(value).items()}
        vars(state).update({key: {} if item is _HIDDEN else item for key, item in shown.items()})
        return state
    return value


def _visible_dict(value: dict[Any, Any]) -> Any:
    if _is_ledger(value) or ("event" in value and HELPER_TAG in strings(value.get("tags"))):
        return _HIDDEN
    shown = {key: _visible(item) for key, item in value.items() if not str(key).startswith(PRIVATE_PREFIX)}
    if any(_is_emptied(value.get(key), shown.get(key)) for key in ("data", "params")):  # An envelope.
        return _HIDDEN
    return {key: item for key, item in shown.items() if item is not _HIDDEN}


def _visible_sequence(value: list[Any] | tuple[Any, ...]) -> Any:
    # A tuple is an envelope, and so is the [message, metadata] pair that it becomes in JSON.
    is_pair = len(value) == 2 and isinstance(value[1], dict) and "langgraph_node" in value[1]
    if not (is_pair or isinstance(value, tuple)):
        return [item for item in map(_visible, _migration.without_taken_back(value)) if item is not _HIDDEN]
    shown = [_visible(item) for item in value]
    if any(map(_is_emptied, value, shown)):
        return _HIDDEN
    if isinstance(value, list):
        return shown
    return value._make(shown) if hasattr(value, "_make") else tuple(shown)


def _is_emptied(payload: Any, shown: Any) -> bool:
    return shown is _HIDDEN or (isinstance(payload, list) and bool(payload) and not shown)


def _is_ledger(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= _LEDGER_KEYS
