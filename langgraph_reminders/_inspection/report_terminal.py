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
        totals.add_column(title, justify="right" if index else "left", overflow="fold", max_width=10 if index else None)
    for row in body:
        totals.add_row(*map(Text, row))

    examples = Table(box=box.SIMPLE_HEAD, border_style="dim", show_edge=False)
    for title in ("Reminder", "Runs to open (firings)"):
        examples.add_column(title, overflow="fold")
    for usage in report.totals.values():
        if runs := [f"{example.id} ({example.fired:,})" for example in usage.examples]:
            examples.add_row(Text(printable(usage.label)), Text(printable(", ".join(runs))))

    notes = [Text(f"Note: {printable(note)}", "dim") for note in report.notes]
    tables = [part for table in (totals, examples) if table.row_count for part in (table, Text())]
    return Group(Text(report.summary, "bold"), Text(), *tables, *notes)
