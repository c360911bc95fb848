"""A report on effects as two tables, for a terminal and for a page."""

from collections.abc import Iterator
from html import escape
from itertools import compress
from math import floor, log10
from typing import TYPE_CHECKING

from langgraph_reminders._tools.effect.statistics import Comparison
from langgraph_reminders._tools.replay import page
from langgraph_reminders._tools.replay.text import counted, printable

if TYPE_CHECKING:
    from rich.console import JustifyMethod, RenderableType

    from langgraph_reminders._tools.effect.report import EffectReport

_COMPARED = ["Reminder", "Treated", "Control", "Difference", "95% interval", "Verdict"]
_COUNTED = ["Reminder", "Treated threads", "Control threads", "Users", "No outcome", "Tokens", "Extra calls"]
_COLOURS = {"helps": "#22a55b", "harms": "#f0433a"}


def summary(report: "EffectReport") -> str:
    return f"{counted(report.threads, 'thread')} in which a reminder came up"


def terminal(report: "EffectReport") -> "RenderableType":
    from rich import box
    from rich.console import Group
    from rich.table import Table
    from rich.text import Text

    parts: list[RenderableType] = [Text(summary(report), "bold")]
    for header, *rows in [_COMPARED, *(cells for cells, _ in _comparisons(report))], _counts(report):
        table = Table(box=box.SIMPLE_HEAD, border_style="dim", show_edge=False, collapse_padding=True)
        for title in header:
            heading = title if title in _COMPARED else title.replace(" ", "\n")  # Names keep their room in 80 columns.
            side: JustifyMethod = "left" if title in ("Reminder", "Verdict") else "right"
            table.add_column(heading, justify=side, overflow="fold", no_wrap=title in _COMPARED[4:])
        for row in rows:
            table.add_row(*(Text(cell, _COLOURS.get(cell, "")) for cell in row))
        parts += [Text(), table] if rows else []
    return Group(*parts, Text(), *(Text(note, "dim") for note in _notes(report)))


def html(report: "EffectReport") -> str:
    lines = list(_comparisons(report))
    reach = {True: 1e-9, False: 1e-9}  # Shares have one scale, and other numbers another.
    for _, found in lines:
        if found and found.interval:
            reach[found.is_share] = max(reach[found.is_share], *map(abs, found.interval))
    plotted = [
        [*map(escape, cells), _plot(found, reach[found.is_share])]
        if found
        else [f"<b>{escape(cell)}</b>" for cell in (*cells, "")]
        for cells, found in lines
    ]
    header, *counts = (list(map(escape, line)) for line in _counts(report))
    tables = [
        page.table([*_COMPARED, "Worse | better"], map(page.line, plotted), "lgr-rates lgr-effects"),
        page.table(header, map(page.line, counts), "lgr-rates"),
    ]
    return "".join(tables if report.rows else ()) + "".join(f"<p>{escape(note)}</p>" for note in _notes(report))


def _comparisons(report: "EffectReport") -> Iterator[tuple[list[str], Comparison | None]]:
    """Yield a line for each reminder, and under it one for each measure that it has."""
    for name, row in report.rows.items():
        lack = "no treated group" if row.control else "no control group"
        yield [printable(name), "", "", "", "", row.verdict or lack], None
        for measure, found in ("followed", row.followed), ("outcome", row.outcome):
            if (found.treated, found.control) != (None, None):
                style = _style(found)
                means = ["" if mean is None else format(mean, style) for mean in (found.treated, found.control)]
                difference = "" if found.difference is None else f"{found.difference:+z{style}}"
                interval = " to ".join(f"{end:+{style}}" for end in found.interval or ())
                yield [f"\u00a0\u00a0{measure}", *means, difference, interval, found.verdict or ""], found


def _style(found: Comparison) -> str:
    size = round(max(map(abs, found.interval or [found.treated or found.control or 0])), 9) or 1
    return ".1%" if found.is_share else f",.{max(1 - floor(log10(size)), 0)}f"


def _counts(report: "EffectReport") -> list[list[str]]:
    """Return a header and a line for each reminder, without the columns that would be empty."""
    lines = [_COUNTED]
    for name, row in report.rows.items():
        numbers = row.treated, row.control, row.users or None, row.no_outcome, row.tokens, row.extra_calls
        lines.append([printable(name), *("" if number is None else f"{number:,}" for number in numbers)])
    filled = [any(column[1:]) for column in zip(*lines, strict=True)]
    return [list(compress(line, filled)) for line in lines]


def _notes(report: "EffectReport") -> Iterator[str]:
    for name, row in report.rows.items():
        if row.more_threads:
            yield printable(f"{name}: it would take about {row.more_threads:,} more threads to tell.")
        elif row.verdict and not (row.followed.verdict or row.outcome.verdict):
            yield printable(f"{name}: nothing is measured in both groups. Give it expect=, or pass outcomes.")
    if any(row.users and row.verdict for row in report.rows.values()):
        yield "Each user is compared by the first thread in which the reminder came up."
    yield from (f"Warning: {printable(warning)}" for warning in report.warnings)


def _plot(found: Comparison, reach: float) -> str:
    if found.interval is None or found.difference is None:
        return ""
    low, high, middle = (f"{120 + 114 * value / reach:.1f}" for value in (*found.interval, found.difference))
    colour = _COLOURS.get(found.verdict or "", "#888")
    return (
        f'<svg width="240" height="20" role="img" aria-label="{escape(found.verdict or "")}" display="block">'
        f'<path d="M120 0V20" stroke="#888"/><path d="M{low} 10H{high}" stroke="{colour}" stroke-width="3"/>'
        f'<circle cx="{middle}" cy="10" r="4.5" fill="{colour}"/></svg>'
    )
