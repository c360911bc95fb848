"""What both classifiers share: items in, ranked matches out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Generic, TypeVar

from langgraph_reminders import Match
from langgraph_reminders.matching._arguments import Threshold

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")

_AUTO_RELATIVE_THRESHOLD = 0.7


class Catalogue(Generic[T]):
    """Items, and the rule that turns their scores into matches."""

    def __init__(self, items: Iterable[T], relative_threshold: float) -> None:
        self.items = tuple(items)
        self._relative_threshold = relative_threshold

    def best(self, scores: NDArray[np.float64], top_n: int, threshold: Threshold) -> list[Match[T]]:
        """Return the items that score above zero and pass both thresholds, best first."""
        if threshold == "auto":
            floor = (self._relative_threshold or _AUTO_RELATIVE_THRESHOLD) * scores.max(initial=0)
        else:
            floor = max(threshold, self._relative_threshold * scores.max(initial=0))
        (kept,) = (scores >= floor if floor > 0 else scores > 0).nonzero()
        # A stable sort leaves ties in input order.
        ranked = kept[(-scores[kept]).argsort(kind="stable")[:top_n]]
        return [Match(self.items[index], float(scores[index])) for index in ranked.tolist()]
