"""The `suggest` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from langgraph_reminders._tools.cli.common import UserError, as_user_errors, console, errors, plain
from langgraph_reminders._tools.cli.replay import print_skipped
from langgraph_reminders._tools.replay.progress import progress


def suggest(
    logs: Annotated[Path, typer.Argument(metavar="LOGS", help='A folder or a file of runs, each with its "success".')],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the rules to this new file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rules and their figures as JSON.")] = False,
) -> None:
    """Suggest rules from successful and failed runs.

    It prints a TOML file to review, and what its rules held in runs they were not learned from. No model is called.
    """
    from langgraph_reminders._tools import suggest as _suggest

    with as_user_errors():
        if out and out.exists():
            raise UserError(f"{out} exists, and may have your edits. Name another file, or remove it.")
        with progress("Reading", "runs") as advance:
            found = _suggest.suggest(logs, on_progress=advance, on_skip=print_skipped)
        if out and found.rules:
            out.write_text(found.toml, encoding="utf-8")
            errors.print(plain(f"Wrote the rules to {out}"), soft_wrap=True)
    if as_json:
        typer.echo(json.dumps(found.as_dict(), indent=2))
    elif out:
        console.print(found)
    else:
        typer.echo(found.toml.encode(), nl=False)  # TOML is UTF-8, whatever the encoding of a pipe.
        errors.print(found)
    if found.skipped or not found.unseen.failed + found.unseen.successful:
        raise typer.Exit(1)
