"""What people see of a stream, and when: a chunk waits while the message in it may yet be hidden."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast, overload

from langgraph_reminders._runtime.transcript.chunks import HIDDEN, ChunkFilter, Hidden, id_of
from langgraph_reminders._runtime.transcript.held import call_ids, has_calls, is_from_model, is_held
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.transcript.stream import MAY_WITHDRAW_KEY

T = TypeVar("T")


@overload
def visible_stream(stream: AsyncIterable[T] | Awaitable[AsyncIterable[T]]) -> AsyncIterator[T]: ...
@overload
def visible_stream(stream: Iterable[T]) -> Iterator[T]: ...
def visible_stream(stream: Any) -> Iterator[T] | AsyncIterator[T]:
    """Filter reminders, their events, held calls, withdrawn answers and the ledger out of a stream, sync or async.

    It takes the chunks of any `stream_mode` and the events of any `version`, with or without subgraphs, from a graph
    or the server's SDK, and keeps their shape. A chunk that holds nothing else is left out. Where a reminder can hold
    calls, a chunk with a call waits until the stream shows whether it was held. Where one can withdraw answers, all
    that the model says waits until it has passed.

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
    except Exception:
        yield from gate.flush(failed=True)
        raise
    yield from gate.flush(failed=False)


async def _filter_async(stream: Any) -> AsyncIterator[Any]:
    gate, failure = _Gate(), None
    try:
        async for chunk in stream if isinstance(stream, AsyncIterable) else await stream:
            for shown in gate.feed(chunk):
                yield shown
    except Exception as error:
        failure = error
    for shown in gate.flush(failed=failure is not None):
        yield shown
    if failure:
        raise failure


@dataclass
class _Waiting:
    """A message of the model's that has no verdict yet."""

    task: object
    """The run of a node that wrote it. A verdict covers all of that, as tokens don't always have their message's id."""
    with_words: bool
    calls: set[object] = field(default_factory=set)


class _Gate:
    """Keeps back the chunks of a message that may be hidden, until it is checked or a call of it is answered."""

    def __init__(self) -> None:
        self._may_hold = self._may_withdraw = self._has_failed = False
        self._metadata: Mapping[str, Any] = {}
        """The server's `messages` mode sends a message's metadata in the chunk before it."""
        self._waiting: dict[str, _Waiting] = {}
        self._queue: list[tuple[set[str], Any]] = []
        self._known: set[str] = set()
        self._decided: set[str] = set()
        self._hidden = Hidden()
        self._ids: dict[str, str] = {}

    def feed(self, chunk: Any) -> list[Any]:
        seen = ChunkFilter(self._hidden, self._ids)
        shown = seen.visible(chunk)
        self._has_failed = "error" in (read(chunk, "event"), read(chunk, "type"))  # The server's SDK doesn't raise.
        verdicts = self._verdicts(seen)
        released = self._release(verdicts)
        self._keep_back(seen)
        ids = set(map(id_of, seen.messages))
        self._known |= ids
        if waits_for := ids & self._waiting.keys():
            self._queue.append((waits_for, chunk))
        elif any(verdicts.values()):  # The chunk may hold both a message and the verdict on it.
            released += self._visible([chunk])
        elif shown is not HIDDEN:
            released.append(shown)
        return released

    def flush(self, *, failed: bool) -> list[Any]:
        """The call that made a run fail is still worth seeing. An answer that it left unchecked is not."""
        failed |= self._has_failed
        return self._release({id: failed and waiting.with_words for id, waiting in self._waiting.items()})

    def _verdicts(self, seen: ChunkFilter) -> dict[str, bool]:
        """Return whether to hide each waiting message that a chunk decides."""
        self._decided |= seen.checked
        verdicts = {id: seen.sends_back or id in seen.withdrawn for id in self._waiting.keys() & self._decided}
        for result in seen.messages:
            if id_of(result) not in self._known and (call := read(result, "tool_call_id")) is not None:
                owners = [id for id, waiting in self._waiting.items() if (call or None) in waiting.calls]
                verdicts |= dict.fromkeys(owners[:1], is_held(result))
        tasks = {self._waiting[id].task: is_hidden for id, is_hidden in verdicts.items()}
        return {id: tasks[one.task] for id, one in self._waiting.items() if one.task in tasks}

    def _keep_back(self, seen: ChunkFilter) -> None:
        metadata, self._metadata = seen.metadata or self._metadata, {} if seen.messages else seen.metadata
        self._may_hold |= seen.may_hold
        self._may_withdraw |= seen.may_withdraw
        for message in seen.messages:
            if (id := id_of(message)) in self._decided or not is_from_model(message):
                continue
            # A model's own metadata is exact, so another agent's tokens flow. Otherwise all that we have is the ledger.
            with_words = metadata.get(MAY_WITHDRAW_KEY) is True if "ls_model_type" in metadata else self._may_withdraw
            with_words &= id not in self._known
            if id in self._waiting or with_words or (self._may_hold and has_calls(message)):
                waiting = _Waiting(metadata.get("langgraph_checkpoint_ns", id), with_words)
                self._waiting.setdefault(id, waiting).calls.update(call_ids(message))

    def _release(self, verdicts: Mapping[str, bool]) -> list[Any]:
        if not verdicts:
            return []
        for id, is_hidden in verdicts.items():
            waiting = self._waiting.pop(id)
            self._decided.add(id)
            if is_hidden:
                (self._hidden.wholly if waiting.with_words else self._hidden.but_for_tokens).add(id)
        ready = [chunk for ids, chunk in self._queue if ids.isdisjoint(self._waiting)]
        self._queue = [(ids, chunk) for ids, chunk in self._queue if not ids.isdisjoint(self._waiting)]
        return self._visible(ready)

    def _visible(self, chunks: Iterable[Any]) -> list[Any]:
        shown = (ChunkFilter(self._hidden, self._ids).visible(chunk) for chunk in chunks)
        return [chunk for chunk in shown if chunk is not HIDDEN]
