"""The `replay` command."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from langgraph_reminders import Reminder, Reminders, errors_in_text
from langgraph_reminders._catalogue.config import load_reminders
from langgraph_reminders._tools import replay as _inspection
from langgraph_reminders._tools.cli.common import UserError, as_user_errors, console, errors, plain, spare_inputs
from langgraph_reminders._tools.logs.runs import holds_many
from langgraph_reminders._tools.replay import Replay, ReplayReport, terminal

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
    text_errors: Annotated[
        bool, typer.Option("--errors-in-text", help="Count tool results that read like errors as errors.")
    ] = False,
    context_window: Annotated[
        int | None, typer.Option(metavar="TOKENS", min=1, help="The model's window, for reminders that need it.")
    ] = None,
    context: Annotated[
        dict[str, Any] | None,
        typer.Option(metavar="JSON", parser=_json_object, help="The context of every run, for reminders that read it."),
    ] = None,
) -> None:
    """Run reminders over one recorded conversation, or many.

    It shows what would have fired where, with counts and tokens for each reminder. No model is called.
    """
    with as_user_errors():
        spare_inputs(html, path, transcript)
        declared = load_reminders(path)
        reminders = _built(declared, path, context_window, text_errors=text_errors)
        result = (_replay_many if holds_many(transcript) else _replay_one)(reminders, transcript, html, context)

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


def _built(declared: list[Reminder], path: Path, context_window: int | None, *, text_errors: bool) -> Reminders:
    if not declared:
        raise UserError(f"{path} has no reminders to replay.")
    for reminder in declared:
        if "context_window" in reminder.needs and context_window is None:
            raise UserError(f"Reminder {reminder.label!r} needs the size of the context window. Pass --context-window.")
    # A file that turns it on may have patterns of its own, which the flag mustn't take away.
    classify = errors_in_text() if text_errors and not any(each.classify_outcome for each in declared) else None
    # A replay calls no helper model, so a reminder that insists on having one can make do with a name.
    return Reminders(declared, model="replay:unused", context_window=context_window, classify_outcome=classify)


def _replay_one(reminders: Reminders, transcript: Path, html: Path | None, context: object) -> Replay | ReplayReport:
    with progress("Replaying", "messages") as advance:
        result = _inspection.replay(reminders, transcript, context=context, on_progress=advance)
    if html:
        _inspection.timeline(result).save(html)
    return result


def _replay_many(reminders: Reminders, source: Path, html: Path | None, context: object) -> Replay | ReplayReport:
    with progress("Replaying", "runs") as advance:
        return _inspection.replay_many(
            reminders, source, html=html, context=context, on_progress=advance, on_skip=print_skipped
        )


@contextmanager
def progress(doing: str, unit: str) -> Iterator[Callable[[int, int | None], None] | None]:
    if not errors.is_terminal:
        yield None
        return
    columns = (doing, BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn())
    with Progress(*columns, console=errors, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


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
