"""Experiments with a known truth. `python -m tests.tools.effect.simulations` prints the figures in docs/effect.md."""

from math import exp, sqrt
from random import Random

import numpy as np

from langgraph_reminders import effect
from langgraph_reminders._tools.effect.statistics import compare
from tests.tools.effect.generated import firing

LOOKS = 20


def success(rate, lift=0.0):
    """Return the true difference, and a function that draws each thread's outcome from whether it is treated."""
    return lift, lambda rng, treated: rng.random(len(treated)) < rate + lift * treated


def score(lift=0.0):
    return lift, lambda rng, treated: rng.normal(lift * treated)


def cost(sigma, factor=1.0):
    """Costs are log-normal and negated, and the reminder multiplies them."""
    truth = (1 - factor) * exp(sigma**2 / 2)
    return truth, lambda rng, treated: -rng.lognormal(0, sigma, len(treated)) * factor**treated


def looks(rng, draw, threads, share, count=LOOKS):
    """Yield what a team would see at evenly spaced looks at one experiment."""
    treated = rng.random(threads) < share
    values = draw(rng, treated)
    units = np.column_stack([values, np.ones(threads)])
    for seen in range(threads // count, threads + 1, threads // count):
        groups = (units[:seen][treated[:seen] == group].tolist() for group in (True, False))
        yield compare(*groups, seen, is_share=values.dtype == bool)


def misses(found, truth):
    return found.interval is not None and not found.interval[0] <= truth <= found.interval[1]


def ever_missed(measure, threads, share, runs):
    """Return the share of experiments in which any look missed the truth. With no effect, that is a false verdict."""
    truth, draw = measure
    rng = np.random.default_rng(1)
    return np.mean([any(misses(found, truth) for found in looks(rng, draw, threads, share)) for _ in range(runs)])


def found_by(measure, threads, runs, count):
    rng = np.random.default_rng(2)
    experiments = (looks(rng, measure[1], threads, 0.5, count) for _ in range(runs))
    return np.mean([any(found.verdict == "helps" for found in seen) for seen in experiments])


def found_by_one_planned_test(rate, lift, threads, runs):
    """An ordinary z-test at 5%, for comparison."""
    rng = np.random.default_rng(2)
    size = threads // 2
    treated = rng.binomial(size, rate + lift, runs) / size
    control = rng.binomial(size, rate, runs) / size
    error = np.sqrt(treated * (1 - treated) + control * (1 - control)) / sqrt(size)
    return np.mean(treated - control > 1.96 * error)


# Each design yields a firing's thread, its group, its chance of success, and its other fields.


def by_thread(rng, lift):
    """Hard threads fire more often, and follow less."""
    for thread in map(str, range(80)):
        treated = rng.random() < 0.5
        ease = rng.uniform(0.05, 0.75)
        for step in range(1 + int(5 * (0.75 - ease))):
            yield thread, treated, ease + lift * treated, {"step": step}


def by_user(rng, lift):
    """A user's threads are much alike, so counting each as a unit would miss far too often."""
    for user in map(str, range(40)):
        treated = rng.random() < 0.5
        ease = rng.choice([0.05, 0.75])
        for number in range(rng.randint(1, 8)):
            yield f"{user}.{number}", treated, ease + lift * treated, {"user": user}


def ends_its_own_condition(rng, lift):
    """First visits are the hardest. The reminder comes up at later ones only for the users who never got it."""
    for user in map(str, range(200)):
        treated = rng.random() < 0.5
        for visit in range(1 if treated else 3):
            ease = 0.95 if visit else 0.3
            yield f"{user}.{visit}", treated, ease + lift * treated, {"user": user, "minute": visit}


def growing(rng, lift):
    """The share was raised just as the agent got better."""
    for share, ease in (0.2, 0.2), (0.8, 0.7):
        for number in range(80):
            treated = rng.random() < share
            yield f"{share}.{number}", treated, ease + lift * treated, {"share": share}


def rows_from_events(design, lift, runs):
    """Yield the row of each experiment. Resumes repeat some of its events."""
    rng = Random(2)
    for _ in range(runs):
        events = []
        outcomes = {}
        for thread, treated, chance, fields in design(rng, lift):
            events += firing(thread, treated, rng.random() < chance, **fields) * rng.choice([1, 1, 1, 2])
            outcomes[thread] = rng.random() < chance
        yield effect(events, outcomes).rows["r"]


def main(runs=1000):
    measures = {
        "success, no effect": success(0.5),
        "rare success, no effect": success(0.03),
        "cost, no effect": cost(1),
        "cost, doubled": cost(1, 2),
        "very skewed cost, doubled": cost(2, 2),
    }
    for name, measure in measures.items():
        rates = (f"{ever_missed(measure, 1000, share, runs):.1%}" for share in (0.5, 0.1))
        print(f"Ever missed, at rollouts of 50% and 10%: {name}:", *rates, flush=True)
    rows = rows_from_events(ends_its_own_condition, 0, runs)
    print("False verdicts where it ends its own condition:", sum(row.verdict != "can't tell yet" for row in rows))
    for threads in 400, 800, 1600:
        planned = found_by_one_planned_test(0.5, 0.1, threads, runs)
        ours = found_by(success(0.5, 0.1), threads, runs, LOOKS)
        print(f"50% to 60% found in {threads} threads: planned {planned:.0%}, ours {ours:.0%}", flush=True)


if __name__ == "__main__":
    main()
