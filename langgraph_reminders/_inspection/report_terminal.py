"""A report on many runs in a terminal."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from langgraph_reminders._inspection.report import ReplayReport
from langgraph_reminders._inspection.text import printable


def rendered(report: ReplayReport) -> RenderableType:
    header, *body = report._table()
    totals = Table(box=box.SIMPLE_HEAD, border_style="dim", show_edge=False)
    for index, title in enumerate(header):
        # Headings take two lines, so that the names keep their room in 80 columns.
        totals.add_column(title.replace(" ", "\n", 1), justify="right" if index else "left", overflow="fold")
    for row in body:
        totals.add_row(*map(Text, row))

    examples = Table(box=box.SIMPLE_HEAD, border_style="dim", show_edge=False)
    for title in ("Reminder", "Fired", "Runs to open"):
        examples.add_column(title, justify="right" if title == "Fired" else "left", overflow="fold")
    for usage in report.totals.values():
        for index, run in enumerate(usage.examples):
            place = "" if run.place == run.id else f"  {printable(run.place)}"
            label = Text("" if index else printable(usage.label))
            examples.add_row(label, f"{run.fired:,}", Text.assemble(printable(run.id), (place, "dim")))

    notes = [Text(f"Note: {printable(note)}", "dim") for note in report.notes]
    tables = [part for table in (totals, examples) if table.row_count for part in (table, Text())]
    return Group(Text(report.summary, "bold"), Text(), *tables, *notes)
