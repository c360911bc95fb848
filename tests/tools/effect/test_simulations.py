"""Experiments with a known truth, drawn many times. A 95% interval should miss it about one time in twenty."""

from random import Random

import pytest

from langgraph_reminders import effect
from langgraph_reminders._tools.effect.statistics import compare
from tests.tools.effect.generated import firing

# Each draws a unit's value, given the true effect on its group.
MEASURES = {
    "success": lambda rng, lift: rng.random() < 0.5 + lift,
    "rare success": lambda rng, lift: rng.random() < 0.1 + lift,
    "share of several firings": lambda rng, lift: sum(rng.random() < 0.7 + lift for _ in range(4)) / 4,
    "score": lambda rng, lift: rng.gauss(3 + lift, 1),
    "skewed amount": lambda rng, lift: rng.lognormvariate(0, 1) + lift,
}


NUMBERS = ("score", "skewed amount")


def misses(interval, truth):
    return not interval[0] <= truth <= interval[1]


@pytest.mark.parametrize("lift", [0, 0.15])
@pytest.mark.parametrize("sizes", [(100, 100), (20, 180), (15, 15)], ids=str)
@pytest.mark.parametrize("measure", MEASURES)
def test_an_interval_misses_the_truth_about_one_time_in_twenty(measure, sizes, lift):
    rng, value, missed = Random(1), MEASURES[measure], 0
    for _ in range(600):
        groups = ([(value(rng, given), 1) for _ in range(size)] for size, given in zip(sizes, (lift, 0), strict=True))
        missed += misses(compare(*groups, sum(sizes), is_share=measure not in NUMBERS).interval, lift)
    assert (0.03 if sizes == (100, 100) else 0.005) <= missed / 600 <= 0.075


def by_thread(rng, lift):
    """Hard threads fire more often, and follow less."""
    for thread in map(str, range(80)):
        treated, ease = rng.random() < 0.5, rng.uniform(0.05, 0.75)
        for step in range(1 + int(5 * (0.75 - ease))):
            yield thread, treated, ease + lift * treated, {"step": step}


def by_user(rng, lift):
    """A user's threads are much alike, so counting each as a unit would miss far too often."""
    for user in map(str, range(40)):
        treated, ease = rng.random() < 0.5, rng.choice([0.05, 0.75])
        for number in range(rng.randint(1, 8)):
            yield f"{user}.{number}", treated, ease + lift * treated, {"user": user}


def growing(rng, lift):
    """The share was raised just as the agent got better."""
    for share, ease in (0.2, 0.2), (0.8, 0.7):
        for number in range(80):
            treated = rng.random() < share
            yield f"{share}.{number}", treated, ease + lift * treated, {"share": share}


@pytest.mark.parametrize("lift", [0, 0.2])
@pytest.mark.parametrize("design", [by_thread, by_user, growing])
def test_so_it_does_from_events_that_resumes_repeated(design, lift):
    rng, missed, runs = Random(2), {"followed": 0, "outcome": 0}, 300
    for _ in range(runs):
        events, outcomes = [], {}
        for thread, treated, chance, fields in design(rng, lift):
            events += firing(thread, treated, rng.random() < chance, **fields) * rng.choice([1, 1, 1, 2])
            outcomes[thread] = rng.random() < chance
        row = effect(events, outcomes).rows["r"]
        for measure in missed:
            missed[measure] += misses(getattr(row, measure).interval, lift)
    assert all(0.01 <= count / runs <= 0.08 for count in missed.values()), missed


def test_the_threads_that_it_asks_for_find_the_effect_about_four_times_in_five():
    rng, small = Random(3), ([(n < count, 1) for n in range(50)] for count in (30, 25))
    size = 50 + compare(*small, 100, is_share=True).more_threads // 2
    groups = lambda: ([(rng.random() < chance, 1) for _ in range(size)] for chance in (0.6, 0.5))  # noqa: E731
    verdicts = [compare(*groups(), 2 * size, is_share=True).verdict for _ in range(400)]
    assert 0.72 <= verdicts.count("helps") / 400 <= 0.88
