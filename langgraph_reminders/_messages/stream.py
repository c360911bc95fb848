"""What people see of a stream."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast, overload

from langchain_core.messages import BaseMessage

from langgraph_reminders._messages.held import call_ids, call_in, has_calls, is_held, without_calls, without_holds
from langgraph_reminders._messages.record import FOLD_KEY, is_synthetic_reminder, metadata_of, read, strings
from langgraph_reminders._messages.strip import strip_reminders

T = TypeVar("T")

STREAM_EVENT_KEY = "reminder_event"
MAY_HOLD_KEY = "reminders_may_hold"
"""In a model's stream metadata: its calls may yet be held."""
PRIVATE_PREFIX = "_reminders_"
_HELPER_TAG = "reminder-helper"
_LEDGER_KEYS = {"version", "latches", "scopes"}
_EVENT_KEYS = {"kind", "name", "target", "turn", "step", "at"}
_HIDDEN: Any = object()


@overload
def visible_stream(stream: AsyncIterable[T] | Awaitable[AsyncIterable[T]]) -> AsyncIterator[T]: ...
@overload
def visible_stream(stream: Iterable[T]) -> Iterator[T]: ...
def visible_stream(stream: Any) -> Iterator[T] | AsyncIterator[T]:
    """Filter reminders, their events, held calls and the ledger out of a stream, sync or async.

    It takes the chunks of any `stream_mode` and the events of any `version`, with or without subgraphs, from a graph
    or the server's SDK, and keeps their shape. A chunk that holds nothing else is left out. Where a reminder can hold
    calls, a chunk with a call waits until the stream shows whether it was held.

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
    gate = _Gate()
    try:
        for chunk in stream:
            yield from gate.feed(chunk)
    except Exception:  # The call that made the run fail is still worth seeing.
        yield from gate.flush()
        raise
    yield from gate.flush()


async def _filter_async(stream: Any) -> AsyncIterator[Any]:
    gate, failure = _Gate(), None
    try:
        async for chunk in stream if isinstance(stream, AsyncIterable) else await stream:
            for shown in gate.feed(chunk):
                yield shown
    except Exception as error:
        failure = error
    for shown in gate.flush():
        yield shown
    if failure:
        raise failure


class _Gate:
    """Keeps back the chunks of a message whose calls may be held, until it is checked or a call is answered."""

    def __init__(self) -> None:
        self._may_hold = False
        self._waiting: dict[str, set[object]] = {}
        """The ids of each such message's calls."""
        self._queue: list[tuple[set[str], Any]] = []
        self._known: set[str] = set()
        self._decided: set[str] = set()
        self._held: set[str] = set()
        self._ids: dict[str, str] = {}

    def feed(self, chunk: Any) -> list[Any]:
        seen = _Filter(self._held, self._ids)
        shown = seen.visible(chunk)
        self._may_hold |= seen.may_hold
        ids = set(map(_id_of, seen.messages))
        for result in seen.messages:
            if _id_of(result) not in self._known and (call := read(result, "tool_call_id")) is not None:
                owners = [id for id, calls in self._waiting.items() if (call or None) in calls][:1]
                self._decided.update(owners)
                self._held.update(owners if is_held(result) else ())
        self._known |= ids
        self._decided |= seen.checked
        released = self._release(self._waiting.keys() & self._decided)
        for last in seen.messages[-1:]:
            if self._may_hold and has_calls(last) and _id_of(last) not in self._decided:
                self._waiting.setdefault(_id_of(last), set()).update(call_ids(last))
        if waits_for := ids & self._waiting.keys():
            self._queue.append((waits_for, chunk))
        elif shown is not _HIDDEN:
            released.append(shown)
        return released

    def flush(self) -> list[Any]:
        return self._release(set(self._waiting))

    def _release(self, decided: set[str]) -> list[Any]:
        if not decided:
            return []
        self._waiting = {id: calls for id, calls in self._waiting.items() if id not in decided}
        ready = [chunk for ids, chunk in self._queue if ids.isdisjoint(self._waiting)]
        self._queue = [(ids, chunk) for ids, chunk in self._queue if not ids.isdisjoint(self._waiting)]
        return [shown for chunk in ready if (shown := _Filter(self._held, self._ids).visible(chunk)) is not _HIDDEN]


def _id_of(message: Any) -> str:
    return str(read(message, "id"))


class _Filter:
    """Takes what is ours out of a chunk, with the calls of the `held` messages, and notes what the gate needs."""

    def __init__(self, held: Collection[str | None], ids: dict[str, str]) -> None:
        self._held = held
        self._ids = ids
        """The id of the message that each model run writes, which v3 gives only at the message's start."""
        self.messages: list[Any] = []
        self.may_hold = False
        self.checked: set[str] = set()

    def visible(self, value: Any) -> Any:
        """Return `value` without anything of ours, at any depth, or `_HIDDEN` if nothing is left."""
        if isinstance(value, BaseMessage) or (isinstance(value, dict) and "additional_kwargs" in value):
            return self._message(value)
        if isinstance(value, dict):
            return self._dict(value)
        if isinstance(value, list | tuple):
            return self._sequence(value)
        if is_dataclass(value) and type(value).__module__.startswith("langgraph."):  # Overwrite, Command
            shown = {field.name: self.visible(getattr(value, field.name)) for field in fields(value) if field.init}
            return replace(cast(Any, value), **{key: None if item is _HIDDEN else item for key, item in shown.items()})
        if any(map(_is_ledger, getattr(value, "__dict__", {}).values())):
            # A dataclass or pydantic state can't lose a field, so its ledger is emptied instead.
            state, shown = copy(value), {key: self.visible(item) for key, item in vars(value).items()}
            vars(state).update({key: {} if item is _HIDDEN else item for key, item in shown.items()})
            return state
        return value

    def _message(self, message: Any) -> Any:
        self.messages.append(message)
        if is_synthetic_reminder(message) or is_held(message):
            return _HIDDEN
        if _id_of(message) in self._held:
            return without_calls(message) or _HIDDEN
        return strip_reminders(message) if FOLD_KEY in metadata_of(message) else message

    def _is_held_block(self, event: dict[str, Any], run: str) -> bool:
        """Note a v3 event as a piece of its message, and return whether it is a piece of a held call."""
        id = self._ids.setdefault(run, event.get("id") or run)
        delta = event.get("delta")
        call = call_in(event.get("content") or read(delta, "fields", delta))
        self.messages.append({"id": id, "tool_calls": [call] if call else []})
        return bool(call) and id in self._held

    def _dict(self, value: dict[Any, Any]) -> Any:
        self.may_hold |= value.get(MAY_HOLD_KEY) is True
        if _is_ledger(value):
            for section in value["scopes"].values() if isinstance(value["scopes"], dict) else ():
                self.may_hold |= bool(read(section, "graph"))
                self.checked.update(strings([read(section, "checked")]))
            return _HIDDEN
        if _is_event(value) or ("event" in value and _HELPER_TAG in strings(value.get("tags"))):
            return _HIDDEN
        shown = {key: self.visible(item) for key, item in value.items() if not str(key).startswith(PRIVATE_PREFIX)}
        if shown.get("data") is _HIDDEN or shown.get("params") is _HIDDEN:  # An envelope around a hidden payload.
            return _HIDDEN
        return {key: item for key, item in shown.items() if item is not _HIDDEN}

    def _sequence(self, value: list[Any] | tuple[Any, ...]) -> Any:
        shown = [self.visible(item) for item in value]
        # A tuple is an envelope, and so is the [message, metadata] pair that it becomes in JSON.
        is_pair = len(value) == 2 and isinstance(value[1], dict) and "langgraph_node" in value[1]
        if is_pair and isinstance(value[0], dict) and "event" in value[0]:
            return _HIDDEN if self._is_held_block(value[0], str(value[1].get("run_id"))) else value
        if not (is_pair or isinstance(value, tuple)):
            beside_results = (item if is_held(item) else visible for item, visible in zip(value, shown, strict=True))
            return without_holds(item for item in beside_results if item is not _HIDDEN)
        if any(item is _HIDDEN for item in shown):
            return _HIDDEN
        return shown if isinstance(value, list) else value._make(shown) if hasattr(value, "_make") else tuple(shown)


def _is_event(value: dict[Any, Any]) -> bool:
    event = value.get(STREAM_EVENT_KEY)
    return len(value) == 1 and isinstance(event, dict) and event.keys() >= _EVENT_KEYS


def _is_ledger(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= _LEDGER_KEYS
