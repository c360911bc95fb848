"""From firings to a row for each reminder: who is compared with whom."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from operator import attrgetter
from os import PathLike
from statistics import fmean
from typing import Annotated, Any

from pydantic import PlainValidator

from langgraph_reminders._support.arguments import Words, WrongTypeError, checked
from langgraph_reminders._tools.effect.events import Draw, Events, Firing
from langgraph_reminders._tools.effect.outcomes import Outcomes, read_outcomes
from langgraph_reminders._tools.effect.report import EffectReport, EffectRow
from langgraph_reminders._tools.effect.statistics import Comparison, compare, is_lopsided
from langgraph_reminders._tools.replay.text import counted

WHOLE_SET = "(whole set)"
_DrawOf = Callable[[Firing], Draw | None]
_SOME_EVENTS = "a file, or a list of events or files"


def _events(events: object) -> object:
    if not isinstance(events, PathLike | Iterable):
        raise WrongTypeError(_SOME_EVENTS)
    if isinstance(events, Mapping):
        raise ValueError(_SOME_EVENTS)
    return events


def _outcomes(outcomes: object) -> object:
    if not (isinstance(outcomes, str | PathLike) or hasattr(outcomes, "items")):
        raise ValueError("a file or a mapping")
    return outcomes


@checked
def effect(
    events: Annotated[str | PathLike[str] | Iterable[Any], PlainValidator(_events)],
    outcomes: Annotated[Outcomes, PlainValidator(_outcomes)] | None = None,
    *,
    column: Words | None = None,
) -> EffectReport:
    """Compare the threads that got each reminder with those from which a rollout withheld it.

    Args:
        events: `ReminderEvent`s, their dicts, or a JSON or JSON Lines file of them, or several such files.
        outcomes: Success or a number for each thread id, as a mapping or in a CSV or JSON Lines file. Higher is better.
        column: The file's column of outcomes, if it has several.

    Raises:
        OSError, ValueError: A file can't be opened, or isn't what it should be. The message gives the line.
    """
    results = None if outcomes is None else read_outcomes(outcomes, column)
    log = Events([events] if isinstance(events, str | PathLike) else events)
    threads = {firing.thread for firings in log.firings.values() for firing in firings.values()}
    if results is not None:  # A spreadsheet's row of totals must not make successes look like amounts.
        results = {thread: value for thread, value in results.items() if thread in threads}
    rows = {}
    sets = defaultdict(list)
    for name, firings in sorted(log.firings.items()):
        rows[name] = _row(log, [name], list(firings.values()), _own_draw, results)
        for firing in firings.values():
            if firing.set_draw:
                sets[firing.scope].append(firing)
    for scope, members in sets.items():
        names = {firing.name for firing in members}
        rows[f"{WHOLE_SET} {scope or ''}".strip()] = _row(log, names, members, attrgetter("set_draw"), results)

    warnings = [f"{name}: {warning}" for name, row in rows.items() for warning in row.warnings]
    if rules := [name for name, firings in sorted(log.firings.items()) if all(map(_holds_all, firings.values()))]:
        warnings.append(
            f"No control group for {', '.join(rules)}: no rollout let a held call run. Reminders(rollout=) leaves "
            "rules that deny or ask in force for everyone. To measure them, pass rollout_enforced=True."
        )
    if log.skipped:
        warnings.append(f"Skipped {counted(len(log.skipped), 'line')}. The first: {log.skipped[0]}")
    if log.threadless:
        warnings.append(f"Left out {counted(log.threadless, 'firing')} with no thread id. Give each run a thread_id.")
    if threads and results == {}:
        warnings.append(f"No thread has an outcome. The events have ids such as {min(threads)!r}.")
    return EffectReport(rows=rows, threads=len(threads), skipped=len(log.skipped), warnings=warnings)


def _holds_all(firing: Firing) -> bool:
    """An enforced rule is outside its set's rollout, so its events look as if there were none."""
    return firing.is_hold and firing.draw.share == 1 and firing.set_draw is None


def _own_draw(firing: Firing) -> Draw | None:
    """A reminder with a rollout of its own is compared only among the threads that got the rest of the set."""
    own = firing.draw
    whole = firing.set_draw
    if not (whole and whole.share) or (own.share or 0) >= whole.share:
        return own
    return Draw(own.treated, (own.share or 0) / whole.share, own.unit) if whole.treated else None


def _row(
    log: Events, names: Collection[str], firings: list[Firing], draw_of: _DrawOf, outcomes: Mapping[str, float] | None
) -> EffectRow:
    groups = _Groups(firings, draw_of)
    lack_set = (one.set_draw and not (one.set_draw.treated or one.draw.treated) for one in groups.firings)
    if draw_of is _own_draw and len(log.in_a_set) > 1 and any(lack_set):
        groups.warnings.append("Its control threads lacked the whole set, so a difference may be another reminder's.")
    treated = sum(groups.draws[unit].treated for unit in groups.units.values())
    control = len(groups.units) - treated

    # A reminder may end its own condition, and then comes up again only where it was withheld. So the groups are
    # alike only the first time that it comes up. With one group there is nothing to keep alike, and all firings count.
    measured = groups.firings
    judged = {firing.name for firing in measured if firing.key in log.followed}
    expecting = [firing for firing in measured if firing.name in judged]
    if treated and control:
        measured = groups.first_of_each_unit(measured)
        expecting = groups.first_of_each_unit(expecting)
    followed = _means((one.thread, verdict[1]) for one in expecting if (verdict := log.followed.get(one.key)))
    threads = {firing.thread for firing in measured}
    results = {thread: outcomes[thread] for thread in threads if thread in outcomes} if outcomes else {}

    return EffectRow(
        treated=treated,
        control=control,
        users=len({unit for unit in groups.units.values() if groups.draws[unit].unit}),
        followed=groups.compare(followed, is_share=True),
        outcome=groups.compare(results, is_share=set((outcomes or {}).values()) <= {0, 1}),
        no_outcome=None if outcomes is None else len(threads) - len(results),
        tokens=sum(log.tokens[name] for name in names),
        extra_calls=len(set().union(*(log.extra_calls[name] for name in names))),
        warnings=groups.warnings,
    )


class _Groups:
    """The threads in which a reminder came up. A unit, which is a thread or a user, stays in its first group."""

    def __init__(self, firings: list[Firing], draw_of: _DrawOf) -> None:
        self.draws: dict[str, Draw] = {}
        self.units: dict[str, str] = {}
        self.firings: list[Firing] = []
        self.warnings: list[str] = []
        # Threads from before or after a rollout differ in their date too, so they are no part of the comparison.
        draws = set(filter(None, map(draw_of, firings)))
        undrawn = (0, 1) if any(map(_is_random, draws)) else (0,) if any(draw.treated for draw in draws) else ()
        moved = set()
        outside = set()
        for firing in sorted(firings, key=attrgetter("at")):
            if not (draw := draw_of(firing)):
                continue
            unit = self.units.get(firing.thread) or draw.unit or firing.thread
            first = self.draws.setdefault(unit, draw)
            if first.share in undrawn:
                outside.add(firing.thread)
                continue
            self.units[firing.thread] = unit
            if first.treated == draw.treated:
                self.firings.append(firing)
            else:
                moved.add(firing.thread)

        if outside:
            self.warnings.append(
                f"Left out {counted(len(outside), 'thread')} that began while nothing was drawn by lot."
            )
        if moved:
            self.warnings.append(f"{counted(len(moved), 'thread')} changed group, which makes an effect look smaller.")
        drawn = [(draw.treated, draw.share or 0) for draw in self.draws.values() if _is_random(draw)]
        if is_lopsided(drawn):
            found, expected = (fmean(column) for column in zip(*drawn, strict=True))
            self.warnings.append(
                f"The split is far from the rollout's share: {found:.0%} were treated, not {expected:.0%}. "
                "Events may be missing, or the groups may differ already, so don't trust this row."
            )

    def first_of_each_unit(self, firings: list[Firing]) -> list[Firing]:
        firsts: dict[str, Firing] = {}
        for firing in firings:
            firsts.setdefault(self.units[firing.thread], firing)
        return list(firsts.values())

    def compare(self, values: Mapping[str, float], *, is_share: bool) -> Comparison:
        by_unit = _means((unit, values[thread]) for thread, unit in self.units.items() if thread in values)
        treated: list[tuple[float, float]] = []
        control: list[tuple[float, float]] = []
        for unit, value in by_unit.items():
            # Weighed by its chance of the other group, each period of a growing rollout counts alike in both.
            draw = self.draws[unit]
            weight = abs(draw.treated - (draw.share or 0)) if _is_random(draw) else 0.5
            (treated if draw.treated else control).append((value, weight))
        return compare(treated, control, len(self.units), is_share=is_share)


def _means(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    counts: dict[str, int] = defaultdict(int)
    for key, value in pairs:
        sums[key] += value
        counts[key] += 1
    return {key: total / counts[key] for key, total in sums.items()}


def _is_random(draw: Draw) -> bool:
    return 0 < (draw.share or 0) < 1
