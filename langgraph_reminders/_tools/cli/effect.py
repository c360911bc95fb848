"""The `effect` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from langgraph_reminders._tools.cli.common import as_user_errors, console, errors, plain, spare_inputs


def effect(
    events: Annotated[list[Path], typer.Argument(metavar="EVENTS...", help="JSON Lines, as EventLog writes them.")],
    outcomes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="CSV or JSON Lines: a thread_id, and success or a number.")
    ] = None,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the outcome.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page, with a plot.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Say whether each reminder is followed, and whether it helps.

    It compares the threads that got a reminder with those from which a rollout withheld it.
    """
    from langgraph_reminders._tools import effect as _experiment

    with as_user_errors():
        spare_inputs(html, *events, outcomes)
        report = _experiment.effect(events, outcomes, column=column)
        if html:
            report.save(html)
            errors.print(plain(f"Wrote the report to {html}"), soft_wrap=True)
    if as_json:
        typer.echo(json.dumps(report.as_dict(), indent=2))
    else:
        console.print(report)
    if report.skipped or not report.rows:
        raise typer.Exit(1)
