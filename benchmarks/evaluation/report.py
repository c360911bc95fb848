"""The results, as JSON and as tables."""

import platform
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.evaluation import cache
from benchmarks.evaluation.behaviour import Arm, Trial, arms_of
from benchmarks.evaluation.models import ModelSpec
from benchmarks.evaluation.scenarios import SCENARIOS
from benchmarks.evaluation.scoring import sign_test

Cells = dict[str, dict[Arm, list[Trial]]]


@dataclass
class Results:
    model: ModelSpec
    calls: dict[str, list[cache.Call]] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    complete: bool = False

    @property
    def cache_conclusion(self) -> tuple[str, str] | None:
        return cache.conclusion(self.calls) if len(self.calls) == len(cache.ARMS) else None

    def as_json(self) -> dict[str, Any]:
        return {
            # The URL is left out: it may hold a password, and results get shared.
            "model": {key: value for key, value in asdict(self.model).items() if key != "base_url"},
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in ("langgraph-reminders", "langgraph")},
            "complete": self.complete,
            "cache": {
                "conclusion": self.cache_conclusion and self.cache_conclusion[0],
                "calls": {arm: list(map(asdict, calls)) for arm, calls in self.calls.items()},
            },
            "trials": list(map(asdict, self.trials)),
        }

    def show(self, console: Console) -> None:
        if self.calls:
            console.print(_cache_table(self.calls))
        if self.cache_conclusion:
            console.print("Cache check: {}. {}".format(*self.cache_conclusion))
        if cells := paired(self.trials):
            console.print(_behaviour_table(cells))
            console.print("Passes/cases. (n): echoes, which count as failures.")
            console.print("+ or -: better or worse than both no reminder and the placebo (sign test, p < 0.05).")


def paired(trials: list[Trial]) -> Cells:
    """Group by scenario and arm, leaving out a case that was stopped before all its arms had run."""
    by_case = defaultdict(list)
    for trial in trials:
        by_case[trial.scenario, trial.case].append(trial)
    cells: Cells = {}
    for (scenario, index), group in by_case.items():
        if len(group) == len(arms_of(SCENARIOS[scenario](index))):
            for trial in group:
                cells.setdefault(scenario, {}).setdefault(trial.arm, []).append(trial)
    return cells


def cell(column: dict[Arm, list[Trial]], arm: Arm) -> str:
    if arm not in column:
        return ""
    verdicts = [trial.verdict for trial in column[arm]]
    echoes = f" ({verdicts.count('echo')})" if "echo" in verdicts else ""
    signs = {_sign(column[arm], column[control]) for control in (Arm("none"), Arm("placebo", arm.position))}
    return f"{verdicts.count('pass')}/{len(verdicts)}{echoes}{signs.pop() if len(signs) == 1 else ''}"


def _sign(trials: list[Trial], controls: list[Trial]) -> str:
    gains = [(one.verdict == "pass") - (other.verdict == "pass") for one, other in zip(trials, controls, strict=True)]
    if sign_test(gains.count(1), gains.count(-1)) >= 0.05:
        return ""
    return " +" if sum(gains) > 0 else " -"


def _behaviour_table(cells: Cells) -> Table:
    table = Table("Arm", *cells, box=box.MARKDOWN)
    for arm in max(cells.values(), key=len):
        table.add_row(str(arm), *(cell(column, arm) for column in cells.values()))
    return table


def _cache_table(results: dict[str, list[cache.Call]]) -> Table:
    table = Table("Arm", "Whole prompt reused", "At the restart", "Cached share", box=box.MARKDOWN)
    for arm, calls in results.items():
        hits = cache.hits(calls)
        restart = [call.process for call in calls].index(calls[-1].process)
        total = sum(call.input_tokens for call in calls[1:])
        share = f"{sum(call.cache_read for call in calls[1:]) / total:.0%}" if total else "not reported"
        table.add_row(arm, f"{sum(hits)}/{len(hits)}", "yes" if hits[restart - 1] else "no", share)
    return table
