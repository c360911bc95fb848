"""One implementation for sync and async.

Code that calls users' functions is written once, as a generator. When such a function returns an
awaitable, the generator yields it and is sent its result. A driver decides how to wait.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache
from inspect import isawaitable
from threading import Lock, Thread
from types import CoroutineType
from typing import Any, TypeGuard, TypeVar

T = TypeVar("T")
Steps = Generator[Any, Any, T]
"""It yields what has to be awaited and, under a streaming driver, each `Output`."""

_starting = Lock()


@dataclass
class Output:
    """An item for whoever iterates over the steps."""

    item: Any


class Skipped(Exception):
    """A condition has no answer in a dry run, so its reminder neither fires nor fails."""


def is_pending(result: object) -> TypeGuard[Awaitable[Any]]:
    # Most results are one of these, and `isawaitable` is slow to say no.
    return not (result is None or result is True or result is False) and isawaitable(result)


def settled(result: T | Awaitable[T]) -> Steps[T]:
    """Return what a sync or async function came to."""
    return (yield result) if is_pending(result) else result  # type: ignore[return-value]


def start(steps: Steps[T]) -> T | Coroutine[Any, Any, T]:
    """Return the result, or a coroutine for it if something has to be awaited."""
    try:
        pending = next(steps)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    return _finish(steps, pending)


async def _finish(steps: Steps[T], pending: Awaitable[Any]) -> T:
    try:
        while True:
            try:
                result = await pending
            except BaseException as error:  # A cancellation too, so that the steps unwind in their own context.
                pending = steps.throw(error)
            else:
                pending = steps.send(result)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


async def run_async(steps: Steps[T]) -> T:
    """Run to the end on the current event loop."""
    result: Any = start(steps)
    return await result if isinstance(result, CoroutineType) else result  # type: ignore[no-any-return]


def run_sync(steps: Steps[T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Run to the end in this thread. What has to be awaited runs on `loop`, or on one that all sync runs share."""
    outputs = iterate_sync(steps, loop)
    while True:
        try:
            next(outputs)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]


def iterate_sync(steps: Steps[T], loop: asyncio.AbstractEventLoop | None = None) -> Generator[Any, None, T]:
    """Do as `run_sync`, and yield the item of each `Output`."""
    try:
        pending = next(steps)
        while True:
            if isinstance(pending, Output):
                yield pending.item
                pending = next(steps)
                continue
            try:
                result = _wait(pending, loop)
            except BaseException as error:
                pending = steps.throw(error)
            else:
                pending = steps.send(result)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


async def iterate_async(steps: Steps[object]) -> AsyncIterator[Any]:
    """Do as `run_async`, and yield the item of each `Output`."""
    with suppress(StopIteration):
        pending = next(steps)
        while True:
            if isinstance(pending, Output):
                yield pending.item
                pending = next(steps)
                continue
            try:
                result = await pending
            except BaseException as error:
                pending = steps.throw(error)
            else:
                pending = steps.send(result)


def next_item(items: Iterator[T] | AsyncIterator[T]) -> Steps[T | None]:
    """Return the next item of a sync or async iterator, or `None` at its end."""
    if isinstance(items, AsyncIterator):
        return (yield anext(items, None))  # type: ignore[no-any-return]
    return next(items, None)


def _wait(pending: Awaitable[T], loop: asyncio.AbstractEventLoop | None) -> T:
    async def awaited() -> T:
        return await pending

    running = running_loop()
    if loop is None or loop is running:
        with _starting:
            loop = _shared_loop(os.getpid())
    if loop is running:  # An async function has run a graph with `invoke`, so this loop is busy waiting for it.
        return in_thread(lambda: asyncio.run(awaited())).result()
    return asyncio.run_coroutine_threadsafe(awaited(), loop).result()


@cache
def _shared_loop(process: int) -> asyncio.AbstractEventLoop:
    """An async HTTP client belongs to the loop that first used it, so that loop must outlive the call."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="langgraph-reminders", daemon=True).start()
    return loop


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Start a call that may hang. It can't be cancelled, but a daemon thread can be left without delaying the exit."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def call() -> None:
        try:
            result.set_result(function())
        except BaseException as error:
            result.set_exception(error)

    Thread(target=copy_context().run, args=[call], daemon=True).start()
    return result


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
