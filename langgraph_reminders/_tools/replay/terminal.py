"""Timelines in a terminal. Every text goes in as a `Text`, which rich never reads as markup."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import groupby
from operator import attrgetter

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from langgraph_reminders._tools.replay.rows import Mark, Row
from langgraph_reminders._tools.replay.text import counted, printable
from langgraph_reminders._tools.replay.totals import Total, tabulated

COLOURS = {"user": "cyan", "tool-output": "yellow", "steer": "magenta", "finish": "green", "tool-call": "bright_red"}
_MAX_LINES = 12
_MAX_CHARACTERS = 600


def timeline(rows: Sequence[Row], counts: Collection[Total], notes: Iterable[str]) -> RenderableType:
    return Group(conversation(rows), Text(), totals(counts, notes))


def conversation(rows: Iterable[Row]) -> RenderableType:
    """Return a table for each turn, so that the headings are never far away."""
    return Group(*(_turn(turn, group) for turn, group in groupby(rows, attrgetter("turn"))))


def _turn(turn: int, rows: Iterable[Row]) -> Table:
    grid = Table(box=box.ROUNDED, border_style="dim", expand=True)
    heading = f"Turn {turn}" if turn else ""
    grid.add_column(heading, style="dim", width=max(len(heading), len("system")), no_wrap=True)
    grid.add_column("What the user sees", ratio=3, overflow="fold")
    grid.add_column("What the model sees", ratio=4, overflow="fold")
    for row in rows:
        own = list(_own(row))
        before = [_Marked(mark) for mark in row.marks if mark.before]
        after = [_Marked(mark) for mark in row.marks if not mark.before]
        grid.add_row(row.speaker, Group(*_own(row.as_shown())), Group(*before, *own, *after))
    return grid


def _own(row: Row) -> Iterator[Text]:
    status = Text(f"{row.status}: " if row.status else "", "red")
    if row.text or status:
        yield Text.assemble(status, _clipped(row.text, "bold" if row.speaker == "user" else ""))
    for call in row.calls:
        yield _clipped(f"> {call}", "italic")


def _clipped(text: str, style: str) -> Text:
    kept = "\n".join(text[:_MAX_CHARACTERS].split("\n")[:_MAX_LINES])
    left = len(text.rstrip()) - len(kept)
    return Text.assemble((kept.rstrip(), style), (f" [{counted(left, 'more character')}]" if left > 0 else "", "dim"))


@dataclass
class _Marked:
    """A reminder, with a bar down its side so that it stands out without colour too."""

    mark: Mark

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        mark = self.mark
        colour = COLOURS[self.mark.target]
        text = _clipped(mark.text, colour)
        if mark.names:
            size = f", {mark.details}\n"
            text = Text.assemble((f"{mark.target} reminder", f"bold {colour}"), (size, "dim"), text)
        for line in text.wrap(console, max(options.max_width - 2, 1), overflow="fold"):
            line.rstrip()
            yield Text.assemble(("| " if options.ascii_only else "▌ ", colour), line)


def totals(counts: Collection[Total], notes: Iterable[str] = ()) -> RenderableType:
    header, *body, sums = tabulated(counts)
    grid = Table(box=box.SIMPLE, border_style="dim", show_edge=False, show_footer=True)
    for index, (title, total) in enumerate(zip(header, sums, strict=True)):
        grid.add_column(title, total, justify="left" if index < 2 else "right", overflow="fold")
    for label, targets, *numbers in body:
        coloured = Text(", ").join(Text(target, COLOURS.get(target, "")) for target in targets.split(", "))
        grid.add_row(Text(label), coloured, *numbers)
    return Group(grid, *(Text(f"Note: {printable(note)}", "dim") for note in notes))


def as_text(renderable: RenderableType) -> str:
    buffer = StringIO()
    Console(file=buffer, color_system=None, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
