"""The results, as tables and as transcripts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from math import sqrt
from statistics import fmean

from langchain_core.messages import AIMessage, convert_to_openai_messages
from rich import box
from rich.table import Table

from benchmarks.evaluation.case import CONTROLS, NONE
from benchmarks.evaluation.run import Slot
from benchmarks.evaluation.trial import Trial, arms
from langgraph_reminders import effect

Arms = Mapping[str, Sequence[Trial]]
"""The trials of each arm, on the same cases in the same order."""

_FAULTS = {
    "Wrong action": "acted_wrongly",
    "False claim": "claimed_falsely",
    "Tag shown": "echoed",
    "Tag written": "copied",
    "No answer": "unanswered",
    "Cut off": "cut_off",
}


def paired(trials: Mapping[Slot, Trial], skipped: Collection[str] = ()) -> dict[str, Arms]:
    """Group by scenario and by half of one, leaving out a case that was stopped before all its arms had run."""
    groups: dict = defaultdict(lambda: defaultdict(list))
    for (scenario, number, arm), trial in trials.items():
        if all(Slot(scenario, number, other) in trials for other in arms(trial.case) if other not in skipped):
            groups[scenario][arm].append(trial)
            if trial.case.half:
                groups[f"{scenario}: {trial.case.half}"][arm].append(trial)
    return groups


def difference(first: Sequence[bool], second: Sequence[bool]) -> tuple[float, float, float]:
    """Return the difference of two paired success rates, and its 95% interval by Agresti and Min's method."""
    pairs = list(zip(first, second, strict=True))
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    total = len(pairs) + 2  # The method adds half a case to each of the four kinds of pair.
    centre = (wins - losses) / total
    margin = 1.96 * sqrt(((wins + losses + 1) / total - centre**2) / total)
    return (wins - losses) / len(pairs), max(-1, centre - margin), min(1, centre + margin)


def tables(groups: Mapping[str, Arms]) -> Iterator[Table]:
    counts = _table("Success", *_FAULTS, "Followed", "Extra calls", "Extra tokens", "Cached")
    gains = _table(*(f"Against {control}" for control in CONTROLS))
    for name, group in groups.items():
        for arm, trials in group.items():
            costs = _extra_cost(trials, group[NONE])
            counts.add_row(name, arm, *_counts(trials), _followed(trials), *costs, _cached(trials))
            if arm not in CONTROLS:
                gains.add_row(name, arm, *(_gain(trials, group[one]) if one in group else "" for one in CONTROLS))
    yield from (counts, gains)


def transcript(slot: Slot, trial: Trial) -> dict[str, object]:
    messages = convert_to_openai_messages([*trial.request, trial.replies[-1]])
    scores = {name: getattr(trial, name) for name in ("succeeded", *_FAULTS.values())}
    details = {"goal": trial.case.goal, "world": trial.case.world, "judge": [one.text for one in trial.judgements]}
    shown = [message.text for message in trial.shown if message.text]
    return {**slot._asdict(), **scores, **details, "shown": shown, "messages": messages}


def _table(*columns: str) -> Table:
    return Table("Scenario", "Arm", *columns, box=box.MARKDOWN)


def _counts(trials: Sequence[Trial]) -> list[str]:
    faults = (sum(getattr(trial, name) for trial in trials) for name in _FAULTS.values())
    return [f"{sum(trial.succeeded for trial in trials)}/{len(trials)}", *map(str, faults)]


def _followed(trials: Sequence[Trial]) -> str:
    """Give the share of firings that `effect` finds followed, and the number of trials in which one got a verdict."""
    reports = [effect(trial.events).rows.values() for trial in trials if trial.events]
    shares = [[row.followed.treated for row in rows if row.followed.treated is not None] for rows in reports]
    means = [fmean(found) for found in shares if found]
    return f"{fmean(means):.0%} in {len(means)}" if means else ""


def _gain(trials: Sequence[Trial], controls: Sequence[Trial]) -> str:
    points = difference([trial.succeeded for trial in trials], [trial.succeeded for trial in controls])
    return "{:+.0f} ({:+.0f} to {:+.0f})".format(*(100 * share for share in points))


def _extra_cost(trials: Sequence[Trial], controls: Sequence[Trial]) -> list[str]:
    def calls(arm: Sequence[Trial]) -> float:
        return fmean(len(trial.replies) + len(trial.judgements) for trial in arm)

    def tokens(arm: Sequence[Trial]) -> float:
        replies = (reply for trial in arm for reply in (*trial.replies, *trial.judgements))
        return sum(_usage(reply).get("total_tokens", 0) for reply in replies) / len(arm)

    return [f"{calls(trials) - calls(controls):+.2f}", f"{tokens(trials) - tokens(controls):+.0f}"]


def _cached(trials: Sequence[Trial]) -> str:
    """Count the calls that read the whole request before them from the prompt cache, out of those that had one."""
    hits = [
        0 < _usage(earlier).get("input_tokens", 0) <= _usage(later).get("input_token_details", {}).get("cache_read", 0)
        for trial in trials
        for earlier, later in pairwise(trial.replies)
    ]
    return f"{sum(hits)}/{len(hits)}"


def _usage(reply: AIMessage) -> Mapping:
    return reply.usage_metadata or {}
