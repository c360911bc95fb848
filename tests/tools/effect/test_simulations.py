"""However often a team looks, at most about one experiment in twenty should ever show an interval that misses."""

import numpy as np
import pytest

from langgraph_reminders import effect
from tests.tools.effect import simulations
from tests.tools.effect.generated import successes, trial
from tests.tools.effect.simulations import cost, ever_missed, found_by, misses, rows_from_events, score, success


@pytest.mark.parametrize("share", [0.5, 0.1])
@pytest.mark.parametrize(
    "measure",
    [success(0.5), success(0.05), success(0.1, 0.15), score(), cost(1), cost(1, 2)],
    ids=["success", "rare success", "more success", "score", "cost", "doubled cost"],
)
def test_twenty_looks_rarely_miss_the_truth(measure, share):
    assert ever_missed(measure, 300, share, runs=100) <= 0.06


@pytest.mark.parametrize(
    "design", [simulations.by_thread, simulations.by_user, simulations.ends_its_own_condition, simulations.growing]
)
@pytest.mark.parametrize("lift", [0, 0.2])
def test_the_groups_that_events_give_are_alike(design, lift):
    rows = list(rows_from_events(design, lift, runs=40))
    for measure in "followed", "outcome":
        found = [getattr(row, measure) for row in rows]
        assert np.mean([each.difference for each in found]) == pytest.approx(lift, abs=0.07)
        assert sum(misses(each, lift) for each in found) <= 2


@pytest.mark.parametrize("measure", [success(0.5, 0.25), score(0.5), cost(1, 0.4)], ids=["success", "score", "cost"])
def test_a_real_effect_is_found(measure):
    assert found_by(measure, 400, runs=50, count=4) >= 0.9


def test_the_threads_that_it_asks_for_find_the_effect_about_four_times_in_five():
    more = effect(*trial(successes(35, 50), successes(25, 50))).rows["r"].more_threads
    assert 0.72 <= found_by(success(0.5, 0.2), 100 + more, runs=400, count=1) <= 0.88
