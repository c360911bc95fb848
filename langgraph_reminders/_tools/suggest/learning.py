"""Choosing a few rules from the evidence, and judging them on runs that they were not chosen from."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from math import exp, lgamma
from operator import or_
from typing import NamedTuple

from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._tools.suggest.calls import FieldPath, Kind, Link
from langgraph_reminders._tools.suggest.evidence import MIN_RUNS, Evidence, Probe

FOLDS = 10
MAX_RULES = 10
MAX_VALUES = 3
MAX_BROKEN = 0.1
"""Of the successful runs that call a tool, the share that may break a rule about it."""
MIN_KEEPING = 3
"""The successful runs that must call each tool of a rule. For the tool that proves it, they are of different tasks."""
COST = 5
"""How many failed runs a rule must hold to make up for one successful run."""
FALSE_ALARMS = 0.02
"""The chance of finding any rule in runs whose verdicts have nothing to do with their calls."""


class Condition(NamedTuple):
    link: Link
    path: FieldPath | None
    values: tuple[str, ...]


class Rule(NamedTuple):
    condition: Condition
    held: dict[str, int]
    """For each of its tools, the runs with a call that breaks it."""

    @property
    def runs(self) -> int:
        return union(self.held.values())


class Judged(NamedTuple):
    rule: Rule
    unseen: int
    """The runs that it held in each fold, when it was learned from the other folds."""
    calling: int
    """The runs that call a tool which it was about there."""


def union(runs: Iterable[int]) -> int:
    return reduce(or_, runs, 0)


def learn(evidence: Evidence) -> tuple[list[Judged], int]:
    """Return the rules that stand up on unseen tasks, and the runs that any rule that was learned held there."""
    trials = [(fold, rule) for fold in _folds(evidence) for rule in _Learner(evidence, fold).rules()]
    judged = []
    for rule in _Learner(evidence).rules():
        twins = [(fold, twin) for fold, twin in trials if twin.condition.link == rule.condition.link]
        calling = union(evidence.calling[tool] for _, twin in twins for tool in twin.held)
        unseen = union(fold & twin.runs for fold, twin in twins)
        if (unseen & evidence.failed).bit_count() > (unseen & evidence.successful).bit_count():
            judged.append(Judged(rule, unseen, calling))
    return judged, union(fold & rule.runs for fold, rule in trials)


def _folds(evidence: Evidence) -> list[int]:
    """Deal the tasks out, so that no task has runs in two folds."""
    tasks = sorted({run.task for run in evidence.runs}, key=fingerprint)
    fold_of = {task: number % FOLDS for number, task in enumerate(tasks)}
    dealt = [0] * FOLDS
    for number, run in enumerate(evidence.runs):
        dealt[fold_of[run.task]] |= 1 << number
    return list(filter(None, dealt))


class _Learner:
    """Learns from all runs but `unseen`."""

    def __init__(self, evidence: Evidence, unseen: int = 0) -> None:
        self._evidence = evidence
        self._successful = evidence.successful & ~unseen
        self._failed = evidence.failed & ~unseen
        # Where most runs fail, any rule at all holds more failed runs than successful ones.
        self._cost = COST * max(1, self._failed.bit_count() / max(1, self._successful.bit_count()))

    def rules(self) -> list[Rule]:
        """Take the rule that holds the most failed runs among those that are left, until none is worth having."""
        candidates, tests = self._candidates()
        rules: list[Rule] = []
        left = self._successful | self._failed
        while len(rules) < MAX_RULES:
            useful = (
                Rule(condition, {tool: runs for tool, runs in held.items() if self._gain(runs & left) > 1})
                for condition, held in candidates.items()
            )
            ranked = sorted((rule for rule in useful if rule.held), key=lambda rule: self._rank(rule, left))
            if not (best := next((rule for rule in ranked if self._is_proven(rule, left, tests)), None)):
                break
            rules.append(best)
            left &= ~best.runs
        return rules

    def _gain(self, held: int) -> float:
        return (held & self._failed).bit_count() - self._cost * (held & self._successful).bit_count()

    def _candidates(self) -> tuple[dict[Condition, dict[str, int]], int]:
        """Return what each condition holds where successful runs keep to it, and how many could have been chosen."""
        evidence = self._evidence
        seen = self._successful | self._failed
        candidates: defaultdict[Condition, dict[str, int]] = defaultdict(dict)
        tests = set()
        keyed = self._keyed()
        for (tool, link, path), found in evidence.found.items():
            calling = evidence.calling[tool] & seen
            successful = (calling & self._successful).bit_count()
            if successful < MIN_KEEPING or (tool, link.kind) in keyed:
                continue
            usual = (
                values for values, runs in found.items() if (runs & self._successful).bit_count() * 20 >= successful
            )
            allowed = frozenset[str]().union(*usual)
            held = evidence.calling[tool] & ~union(runs for values, runs in found.items() if values <= allowed)
            if len(allowed) > MAX_VALUES or (calling & ~held).bit_count() < (1 - MAX_BROKEN) * successful:
                continue
            tests.add(hash((tool, (held & seen).to_bytes(len(evidence.runs) // 8 + 1))))
            if (held & self._successful).bit_count() <= MAX_BROKEN * successful and self._gain(held) > 0:
                candidates[Condition(link, path, tuple(sorted(allowed)))][tool] = held
        return candidates, len(tests)

    def _keyed(self) -> set[tuple[str, Kind]]:
        """Return the latest results that a tool shouldn't go by, as it mostly shares an argument with their source."""
        known = {probe: union(found.values()) for probe, found in self._evidence.found.items() if probe.path is None}
        return {
            (tool, latest)
            for (tool, link, _), runs in known.items()
            if (latest := Kind(link.kind.source, ())) != link.kind
            and 2 * runs.bit_count() > known.get(Probe(tool, Link(latest, ()), None), 0).bit_count()
        }

    def _rank(self, rule: Rule, left: int) -> tuple[float, bool, str]:
        """A test of a value, or one that ignores the call's arguments, must do a tenth better to be preferred."""
        link, path, _ = rule.condition
        weight = 0.9 ** ((path is not None) + (not link.argument))
        return -weight * self._gain(rule.runs & left), link.argument != link.kind.key, repr(rule.condition)

    def _is_proven(self, rule: Rule, left: int, tests: int) -> bool:
        """Say whether a rule holds failed runs of several tasks, and for one of its tools, more than chance would."""
        calling = self._evidence.calling
        return (
            self._gain(rule.runs & left) >= MIN_RUNS
            and any(
                self._chance(held & left, calling[tool] & left) * tests <= FALSE_ALARMS
                and self._tasks(calling[tool] & self._successful) >= MIN_KEEPING
                for tool, held in rule.held.items()
            )
            and self._tasks(rule.runs & left & self._failed) > 1
        )

    def _tasks(self, runs: int) -> int:
        return len({run.task for run in self._evidence.runs_in(runs)})

    def _chance(self, held: int, calling: int) -> float:
        """Fisher's exact test: how often as many runs, drawn from those that call the tool, have so few successes."""
        drawn = held.bit_count()
        good = (calling & self._successful).bit_count()
        bad = (calling & self._failed).bit_count()
        counts = range(max(0, drawn - bad), (held & self._successful).bit_count() + 1)
        return sum(exp(_ways(good, n) + _ways(bad, drawn - n) - _ways(good + bad, drawn)) for n in counts)


def _ways(total: int, chosen: int) -> float:
    """Return the logarithm of the binomial coefficient."""
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
