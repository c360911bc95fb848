"""The `replay` command."""

import json
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from langgraph_reminders import Reminder, Reminders
from langgraph_reminders._catalogue.config import load_reminders
from langgraph_reminders._tools.cli.common import (
    UserError,
    as_user_errors,
    console,
    errors,
    load_model,
    plain,
    spare_inputs,
)
from langgraph_reminders._tools.logs.runs import holds_many
from langgraph_reminders._tools.replay import Replay, ReplayReport, replay_many, terminal, timeline
from langgraph_reminders._tools.replay.progress import progress
from langgraph_reminders._tools.replay.replay import NEVER_CALLED
from langgraph_reminders._tools.replay.replay import replay as replay_one

_MAX_LISTED = 40


def _json_object(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise typer.BadParameter("""it takes a JSON object, such as '{"role": "manager"}'.""")


def replay(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A TOML file of reminders, or a folder of them.")],
    transcript: Annotated[
        Path,
        typer.Argument(
            metavar="TRANSCRIPT",
            help="One conversation as JSON or JSON Lines; or many, as a folder or a file with one on each line.",
        ),
    ],
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the timeline, or a report that links to each.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:NAME", help="The model for judge() to ask. Each call costs money.")
    ] = None,
    context_window: Annotated[
        int | None, typer.Option(metavar="TOKENS", min=1, help="The model's window, for reminders that need it.")
    ] = None,
    context: Annotated[
        dict[str, Any] | None,
        typer.Option(metavar="JSON", parser=_json_object, help="The context of every run, for reminders that read it."),
    ] = None,
) -> None:
    """Run reminders over one recorded conversation, or many.

    It shows what would have fired where, with counts and tokens for each reminder.
    No model is called without --model.
    """
    with as_user_errors():
        spare_inputs(html, path, transcript)
        reminders = _built(load_reminders(path), path, context_window)
        options: dict[str, Any] = {"context": context, "model": load_model(model) if model else None}
        is_many = holds_many(transcript)
        # With a model, the replay draws a bar of its own, which counts the calls.
        with nullcontext() if model else progress("Replaying", "runs" if is_many else "messages") as advance:
            result: Replay | ReplayReport
            if is_many:
                result = replay_many(
                    reminders, transcript, html=html, on_progress=advance, on_skip=print_skipped, **options
                )
            else:
                result = replay_one(reminders, transcript, on_progress=advance, **options)
        if html and isinstance(result, Replay):
            timeline(result).save(html)

    if as_json:
        typer.echo(json.dumps(result.as_dict(), indent=2))
    else:
        if isinstance(result, Replay):
            _print_events(result)
        console.print(result)
    if html:
        written = "timeline" if isinstance(result, Replay) else "report"
        errors.print(plain(f"Wrote the {written} to {html}"), soft_wrap=True)
    is_incomplete = isinstance(result, ReplayReport) and (result.skipped or not result.runs)
    if is_incomplete or any(total.errors for total in result.totals.values()):
        raise typer.Exit(1)


def _built(declared: list[Reminder], path: Path, context_window: int | None) -> Reminders:
    if not declared:
        raise UserError(f"{path} has no reminders to replay.")
    for reminder in declared:
        if "context_window" in reminder.needs and context_window is None:
            raise UserError(f"Reminder {reminder.label!r} needs the size of the context window. Pass --context-window.")
    return Reminders(declared, model=NEVER_CALLED, context_window=context_window)


def print_skipped(problem: object) -> None:
    errors.print(plain("Skipped:", "bold red"), plain(problem), soft_wrap=True)


def _print_events(result: Replay) -> None:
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
