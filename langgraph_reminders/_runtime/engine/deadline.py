"""The time that one evaluation may wait."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._timer: asyncio.Timeout | None = None

    def extend(self, seconds: float) -> None:
        self._seconds = self._seconds and self._seconds + seconds
        if self._timer and (when := self._timer.when()):
            self._timer.reschedule(when + seconds)

    async def wait_for(self, pending: Awaitable[T]) -> T:
        timer = self._timer = asyncio.timeout(self._seconds)
        try:
            async with timer:
                return await pending
        except TimeoutError as error:
            raise self._too_late() if timer.expired() else error from None
        finally:
            self._timer = None

    def result(self, started: Future[T]) -> T:
        if wait([started], self._seconds).not_done:
            raise self._too_late()
        return started.result()

    def _too_late(self) -> TimeoutError:
        return TimeoutError(f"It did not finish in {self._seconds:g} s. Reminders(timeout=) sets that limit.")
