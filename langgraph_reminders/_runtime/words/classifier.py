"""The contract between a matcher and the reminders that use one."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar, runtime_checkable

T = TypeVar("T")


@dataclass(frozen=True)
class Match(Generic[T]):
    """An item that fits a query, and how well."""

    item: T
    score: float


@runtime_checkable
class Classifier(Protocol[T]):
    """Anything that ranks items against a query. `match` may be sync or async."""

    def match(self, query: str, *, top_n: int, threshold: float) -> list[Match[T]] | Awaitable[list[Match[T]]]:
        """Return at most `top_n` matches that score at least `threshold`, best first."""
        ...
