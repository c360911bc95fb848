"""One implementation for sync and async.

Code that calls users' functions is written once, as a generator. When such a function returns an
awaitable, the generator yields it and is sent its result. A driver decides how to wait.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Generator
from concurrent.futures import Future
from contextlib import closing
from contextvars import copy_context
from inspect import isawaitable
from threading import Thread
from types import CoroutineType
from typing import Any, TypeGuard, TypeVar

T = TypeVar("T")
Steps = Generator[Awaitable[Any], Any, T]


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
            except Exception as error:
                pending = steps.throw(error)
            else:
                pending = steps.send(result)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


async def run_async(steps: Steps[T]) -> T:
    """Run to the end on the current event loop."""
    result: Any = start(steps)
    return await result if isinstance(result, CoroutineType) else result  # type: ignore[no-any-return]


def run_sync(steps: Steps[T]) -> T:
    """Run to the end, blocking. An event loop is only made if something has to be awaited."""
    result: Any = start(steps)
    if not isinstance(result, CoroutineType):
        return result  # type: ignore[no-any-return]
    if not loop_is_running():
        return _run_on_new_loop(result)  # type: ignore[no-any-return]
    # A notebook's loop can't be re-entered, so borrow a thread.
    return in_thread(lambda: _run_on_new_loop(result)).result()  # type: ignore[no-any-return]


def _run_on_new_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Unlike `asyncio.run`, this doesn't wait for a thread that a timed-out function has left behind."""
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(coroutine)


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


def loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
