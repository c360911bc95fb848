"""Comparing two groups, by intervals that hold however often they are looked at. `docs/effect.md` has the method."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, inf, isfinite, log, sqrt
from typing import Literal, NamedTuple

import numpy as np

Finding = Literal["helps", "harms", "can't tell yet"]
Weighted = Sequence[tuple[float, float]]
"""A value and a weight for each unit."""

FEWEST = 5
MOST_GROWTH = 200

_ALPHA = 0.05
_EXPECTED_EFFECT = 0.5
"""In standard deviations. Any value is valid, and this one finds effects of about its size soonest."""
_FOUR_IN_FIVE = 0.8416  # The normal distribution's 80th percentile.
_ROUNDING = 1e-12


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

    def grown(self, factor: float) -> "_Group":
        return self._replace(size=self.size * factor)


def compare(treated: Weighted, control: Weighted, threads: int, *, is_share: bool) -> Comparison:
    """Compare the means of two groups, which came from this many threads."""
    a = _Group.of(treated) if treated else None
    b = _Group.of(control) if control else None
    if not (a and b):
        return Comparison(treated=a.mean if a else None, control=b.mean if b else None, is_share=is_share)

    low, high = _interval(a, b, is_share)
    values = [value for value, _ in (*treated, *control)]
    if not is_share and (min(values) >= 0 or max(values) <= 0):
        low, high = _allowing_for_skew(low, high, a, b)
    verdict: Finding = "can't tell yet"
    if low > _ROUNDING:
        verdict = "helps"
    elif high < -_ROUNDING:
        verdict = "harms"
    return Comparison(
        treated=a.mean,
        control=b.mean,
        difference=a.mean - b.mean,
        interval=(low, high) if isfinite(low) else None,
        verdict=verdict,
        more_threads=_more_threads(a, b, threads, is_share) if verdict == "can't tell yet" else None,
        is_share=is_share,
    )


def is_lopsided(draws: Sequence[tuple[bool, float]]) -> bool:
    """Say whether fair draws, each at its share, would give so uneven a split less than once in 1,000 times."""
    excess = abs(sum(treated - share for treated, share in draws)) - 0.5
    return excess > 3.29 * sqrt(sum(share * (1 - share) for _, share in draws))


def _interval(a: _Group, b: _Group, is_share: bool) -> tuple[float, float]:
    """Return the interval for the difference. It is endless while the groups are too small to say anything."""
    if min(a.size, b.size) < FEWEST:
        return -inf, inf
    return _newcombe(a, b) if is_share else _student(a, b)


def _critical(a: _Group, b: _Group, freedom: float = inf) -> float:
    """Return how many standard errors an interval must reach, where one planned look would need 1.96.

    This is the mixture sequential probability ratio test, solved for its statistic. Averaged over a normal
    distribution of effects, the likelihood ratio has at most a chance of alpha of ever reaching 1 / alpha.
    """
    information = a.size * b.size / (a.size + b.size)
    shrinkage = 1 / (1 + information * _EXPECTED_EFFECT**2)
    if freedom == inf:
        return sqrt(-log(_ALPHA**2 * shrinkage) / (1 - shrinkage))
    # Where the variance is an estimate, the ratio is that of two of Student's densities.
    bound = (_ALPHA**2 * shrinkage) ** (1 / (freedom + 1))
    return sqrt(freedom * (1 - bound) / (bound - shrinkage)) if bound > shrinkage else inf


def _newcombe(a: _Group, b: _Group) -> tuple[float, float]:
    """Join the groups' Wilson intervals."""
    critical = _critical(a, b)
    a_low, a_high = _wilson(a, critical)
    b_low, b_high = _wilson(b, critical)
    difference = a.mean - b.mean
    return difference - hypot(a.mean - a_low, b_high - b.mean), difference + hypot(a_high - a.mean, b.mean - b_low)


def _wilson(group: _Group, critical: float) -> tuple[float, float]:
    k = critical**2 / group.size
    centre = group.mean + k / 2
    margin = sqrt(k * group.variance + k**2 / 4)
    return (centre - margin) / (1 + k), (centre + margin) / (1 + k)


def _student(a: _Group, b: _Group) -> tuple[float, float]:
    """Take the wider of Welch's interval and the pooled one: a small group often misses the rare large values."""
    freedom = a.size + b.size - 2
    pooled = (a.size * a.variance + b.size * b.variance) / freedom
    critical = _critical(a, b, freedom)
    if critical == inf:
        return -inf, inf
    margin = critical * sqrt(pooled / a.size + pooled / b.size)
    if error := sum(group.variance / (group.size - 1) for group in (a, b)):
        freedom = 1 / sum((group.variance / (group.size - 1) / error) ** 2 / (group.size - 1) for group in (a, b))
        margin = max(margin, _critical(a, b, freedom) * sqrt(error))
    return a.mean - b.mean - margin, a.mean - b.mean + margin


def _allowing_for_skew(low: float, high: float, a: _Group, b: _Group) -> tuple[float, float]:
    """Amounts such as costs vary in proportion to their mean, so a sample that is too low also looks too certain.

    Stretch the end that is farther from zero, much as a logarithmic scale would. The nearer end decides the verdict.
    """
    if a.mean == b.mean:
        return low, high
    margin = (high - low) / 2
    stretch = margin**2 / max(abs(a.mean), abs(b.mean))
    return (low, high + stretch) if a.mean > b.mean else (low - stretch, high)


def _more_threads(a: _Group, b: _Group, threads: int, is_share: bool) -> int:
    """Return about how many more threads would find the present difference four times in five."""

    def is_enough(more: int) -> bool:
        later = a.grown(1 + more / threads), b.grown(1 + more / threads)
        low, high = _interval(*later, is_share)
        margin = (high - low) / 2
        return abs(a.mean - b.mean) > margin * (1 + _FOUR_IN_FIVE / _critical(*later))

    more = bisect_left(range(MOST_GROWTH * threads), True, lo=1, key=is_enough)
    return int(float(f"{more:.2g}"))
