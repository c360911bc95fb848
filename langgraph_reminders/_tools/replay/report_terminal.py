"""A report on many runs in a terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from langgraph_reminders._tools.replay.sheet import Sheet
from langgraph_reminders._tools.replay.text import printable


def rendered(sheet: Sheet) -> RenderableType:
    tables = [_figures(header, rows) for header, *rows in sheet.grids()]
    examples = Table(box=box.SIMPLE_HEAD, border_style="dim", show_edge=False)
    for title in ("Reminder", "Fired", "Runs to open"):
        examples.add_column(title, justify="right" if title == "Fired" else "left", overflow="fold")
    for label, runs in sheet.examples:
        for index, run in enumerate(runs):
            place = "" if run.place == run.id else f"  {printable(run.place)}"
            name = Text.assemble(printable(run.id), (place, "dim"))
            examples.add_row(Text("" if index else printable(label)), f"{run.fired:,}", name)

    notes = [Text(f"Note: {printable(note)}", "dim") for note in sheet.notes]
    spaced = [part for table in (*tables, examples) if table.row_count for part in (table, Text())]
    return Group(Text(sheet.summary, "bold"), Text(), *spaced, *notes)


def _figures(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, border_style="dim", show_edge=False)
    for index, title in enumerate(header):
        # Headings take two lines, so that the names keep their room in 80 columns.
        table.add_column(title.replace(" ", "\n", 1), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
