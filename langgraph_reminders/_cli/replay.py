"""The `replay` command."""

import json
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from langgraph_reminders import Reminder, Reminders, _inspection
from langgraph_reminders._cli.common import UserError, console, errors, plain
from langgraph_reminders._config import load_reminders
from langgraph_reminders._inspection import Replay, terminal

_MAX_LISTED = 40


def replay(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A TOML file of reminders, or a folder of them.")],
    transcript: Annotated[
        Path,
        typer.Argument(
            metavar="TRANSCRIPT", help="JSON or JSON Lines: LangChain or OpenAI messages, or a thread's state."
        ),
    ],
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the timeline to this page.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the totals and every event as JSON.")] = False,
    context_window: Annotated[
        int | None, typer.Option(metavar="TOKENS", min=1, help="The model's window, for reminders that need it.")
    ] = None,
) -> None:
    """Run reminders over a recorded conversation.

    It shows what would have fired where, with counts and tokens for each reminder. No model is called.
    """
    broken: list[ValueError] = []
    try:
        if html and html.exists() and any(html.samefile(given) for given in (path, transcript)):
            raise UserError(f"--html would overwrite {html}, which is an input. Name another file.")
        declared = load_reminders(path, on_error=broken.append)
        for problem in broken:
            errors.print(plain("Skipped:", "bold red"), plain(problem), soft_wrap=True)
        result = _with_progress(_built(declared, path, context_window), transcript)
        if html:
            _inspection.timeline(result).save(html)
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}." if error.filename else str(error)) from None
    except ValueError as error:
        raise UserError(str(error)) from None

    if as_json:
        typer.echo(json.dumps(result.as_dict(), indent=2))
    else:
        _print(result)
    if html:
        errors.print(plain(f"Wrote the timeline to {html}"), soft_wrap=True)
    if broken or any(total.errors for total in result.totals.values()):
        raise typer.Exit(1)


def _built(declared: list[Reminder], path: Path, context_window: int | None) -> Reminders:
    if not declared:
        raise UserError(f"{path} has no reminders to replay.")
    for one in declared:
        if "context_window" in one.needs and context_window is None:
            raise UserError(f"Reminder {one.label!r} needs the size of the context window. Pass --context-window.")
    # A replay calls no helper model, so a reminder that insists on having one can make do with a name.
    return Reminders(declared, model="replay:unused", context_window=context_window)


def _with_progress(reminders: Reminders, transcript: Path) -> Replay:
    columns = ("Replaying", BarColumn(), MofNCompleteColumn(), "messages", TimeRemainingColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task("", total=None)
        return _inspection.replay(
            reminders, transcript, on_progress=lambda done, total: progress.update(task, completed=done, total=total)
        )


def _print(result: Replay) -> None:
    events = Table("Message", "Turn", "Step", "Reminder", "Target", "Text", box=None)
    for after, event in result.events[:_MAX_LISTED]:
        text = " ".join((event.text or repr(event.error))[:500].split())
        said = plain(text) if event.kind == "fired" else plain(f"{event.kind}: {text}", "red")
        said.truncate(max(console.width - 60, 20), overflow="ellipsis")
        place = map(str, (after + 1, event.turn, event.step))
        events.add_row(
            *place, plain(result.totals[event.name].label), Text(event.target, terminal.COLOURS[event.target]), said
        )
    console.print(events if result.events else "Nothing would have fired.")
    if (left := len(result.events) - _MAX_LISTED) > 0:
        console.print(f" and {left:,} more: --json and --html have them all", style="dim")
    console.print()
    console.print(result)
