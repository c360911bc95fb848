"""What both classifiers share: items in, ranked matches out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Generic, TypeVar

from langgraph_reminders import Match
from langgraph_reminders.matching._skill import name_and_description

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")


class Catalogue(Generic[T]):
    """Items, the text of each, and the rule that turns their scores into matches."""

    def __init__(self, items: Iterable[T], relative_threshold: float) -> None:
        if isinstance(items, str | bytes | Mapping | os.PathLike) or not isinstance(items, Iterable):
            raise TypeError(
                f"items must be a list of skills or strings, not one {type(items).__name__}. "
                "Put a single item in a list, and read a folder with load_skills(folder)."
            )
        check_fraction("relative_threshold", relative_threshold)
        self.items = tuple(items)
        self.texts = [item if isinstance(item, str) else ": ".join(name_and_description(item)) for item in self.items]
        self._relative_threshold = relative_threshold

    def best(self, scores: NDArray[np.float64], top_n: int, threshold: float) -> list[Match[T]]:
        """Return the items that score above zero and pass both thresholds, best first."""
        floor = max(threshold, self._relative_threshold * scores.max(initial=0))
        (kept,) = (scores >= floor if floor > 0 else scores > 0).nonzero()
        # A stable sort leaves ties in input order.
        ranked = kept[(-scores[kept]).argsort(kind="stable")[:top_n]]
        return [Match(self.items[index], float(scores[index])) for index in ranked.tolist()]


def check_request(query: str, top_n: int, threshold: float) -> None:
    """Reject arguments of `match` that could only give a wrong or an empty answer."""
    if not isinstance(query, str):
        raise TypeError(f"query must be a string, not {type(query).__name__}. For a message, pass its .text.")
    if isinstance(top_n, bool) or not isinstance(top_n, int):
        raise TypeError(f"top_n must be a whole number, such as 5, not {top_n!r}.")
    if top_n < 1:
        raise ValueError(f"top_n must be 1 or more, not {top_n}.")
    check_fraction("threshold", threshold)


def check_fraction(name: str, value: float) -> None:
    """Reject an argument that is not a number from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a number from 0 to 1, not {value!r}.")
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {value!r}.")
