"""One implementation for sync and async.

Code that calls users' functions is written once, as a generator. When such a function returns an
awaitable, the generator yields it and is sent its result. A driver decides how to wait.
"""

import asyncio
from collections.abc import Awaitable, Coroutine, Generator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from inspect import isawaitable, iscoroutine
from typing import Any, TypeVar

T = TypeVar("T")
Steps = Generator[Awaitable[Any], Any, T]


def settled(result: T | Awaitable[T]) -> Steps[T]:
    """Return what a sync or async function came to."""
    return (yield result) if isawaitable(result) else result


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
    return await result if iscoroutine(result) else result  # type: ignore[no-any-return]


def run_sync(steps: Steps[T]) -> T:
    """Run to the end, blocking. An event loop is only made if something has to be awaited."""
    result: Any = start(steps)
    if not iscoroutine(result):
        return result  # type: ignore[no-any-return]
    if not _loop_is_running():
        return asyncio.run(result)  # type: ignore[no-any-return]
    # A notebook's loop can't be re-entered, so borrow a thread.
    context = copy_context()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: context.run(asyncio.run, result)).result()  # type: ignore[no-any-return]


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
