"""Comparing two groups. `docs/effect.md` states the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, hypot, sqrt
from typing import Literal, NamedTuple

import numpy as np

Finding = Literal["helps", "harms", "can't tell yet"]
Weighted = Sequence[tuple[float, float]]
"""A value and a weight for each unit."""

FEWEST = 5
_Z = 1.959964
_POWER = (_Z + 0.841621) / _Z  # A difference of this many half-intervals is found four times in five.


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One measure in the two groups. What can't be worked out is `None`."""

    treated: float | None
    control: float | None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    verdict: Finding | None = None
    more_threads: int | None = None
    is_share: bool


class _Group(NamedTuple):
    mean: float
    variance: float
    size: float

    @classmethod
    def of(cls, units: Weighted) -> "_Group":
        values, weights = np.array(units).T
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights)
        # Unequal weights make a group count for less, and for less again if its heavy units vary most.
        size = weights.sum() ** 2 / (weights**2).sum()
        if (heavy := np.average((values - mean) ** 2, weights=weights**2)) > variance > 1e-18:
            size *= variance / heavy
        return cls(float(mean), float(variance), round(float(size), 6))


def compare(treated: Weighted, control: Weighted, threads: int, *, is_share: bool) -> Comparison:
    """Compare the means of two groups, which came from this many threads."""
    a, b = (_Group.of(units) if units else None for units in (treated, control))
    if not (a and b):
        return Comparison(treated=a.mean if a else None, control=b.mean if b else None, is_share=is_share)

    difference, smaller = a.mean - b.mean, min(a.size, b.size)
    interval = _newcombe(a, b) if is_share else _student(a, b) if smaller >= 2 else None
    low, high = interval or (0, 0)
    is_clear = smaller >= FEWEST and not low - 1e-12 <= 0 <= high + 1e-12
    margin = (high - low) / 2
    growth = (_POWER * margin / max(abs(difference), margin / 10)) ** 2 if margin else 0
    more = ceil(threads * (max(growth, FEWEST / smaller) - 1))
    return Comparison(
        treated=a.mean,
        control=b.mean,
        difference=difference,
        interval=interval,
        verdict=("helps" if difference > 0 else "harms") if is_clear else "can't tell yet",
        more_threads=None if is_clear or more <= 0 else int(float(f"{more:.2g}")),
        is_share=is_share,
    )


def is_lopsided(draws: Sequence[tuple[bool, float]]) -> bool:
    """Say whether fair draws, each at its share, would give so uneven a split less than once in 1,000 times."""
    excess = abs(sum(treated - share for treated, share in draws)) - 0.5
    return excess > 3.29 * sqrt(sum(share * (1 - share) for _, share in draws))


def _newcombe(a: _Group, b: _Group) -> tuple[float, float]:
    """Join the groups' Wilson intervals. Values between 0 and 1 vary less than yes and no, so they count for more."""
    most = sum(group.size * group.mean * (1 - group.mean) for group in (a, b))
    pooled = sum(group.size * group.variance for group in (a, b)) / most if most > 0 else 1
    (a_low, a_high), (b_low, b_high) = _wilson(a, pooled), _wilson(b, pooled)
    difference = a.mean - b.mean
    return difference - hypot(a.mean - a_low, b_high - b.mean), difference + hypot(a_high - a.mean, b.mean - b_low)


def _wilson(group: _Group, least_spread: float) -> tuple[float, float]:
    most = max(group.mean * (1 - group.mean), 0)
    spread = max(group.variance / most if most else 1, least_spread)
    # A spread that had to be estimated calls for Student's t, but never for more doubt than yes and no would leave.
    estimated = spread * _t(group.size - 1) ** 2 / (group.size - 1) if group.size >= 2 else _Z**2
    k = min(estimated, _Z**2 / group.size)
    centre, margin = group.mean + k / 2, sqrt(k * most + k**2 / 4)
    return (centre - margin) / (1 + k), (centre + margin) / (1 + k)


def _student(a: _Group, b: _Group) -> tuple[float, float]:
    """Take the wider of Welch's interval and the pooled one: a small group often misses the rare large values."""
    freedom = a.size + b.size - 2
    pooled = (a.size * a.variance + b.size * b.variance) / freedom
    margin = _t(freedom) * sqrt(pooled / a.size + pooled / b.size)
    if error := sum(group.variance / (group.size - 1) for group in (a, b)):
        freedom = 1 / sum((group.variance / (group.size - 1) / error) ** 2 / (group.size - 1) for group in (a, b))
        margin = max(margin, _t(freedom) * sqrt(error))
    return a.mean - b.mean - margin, a.mean - b.mean + margin


def _t(freedom: float) -> float:
    """Return the 97.5th percentile of Student's t, by Fisher's series. It is within 1% from two degrees of freedom."""
    return sum(term / freedom**power for power, term in enumerate((_Z, 2.372271, 2.822499, 2.555850, 1.589534)))
