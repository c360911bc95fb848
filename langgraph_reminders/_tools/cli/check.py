"""The `check` command."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from langgraph_reminders._tools.cli import rule_listing
from langgraph_reminders._tools.cli.common import console, errors, plain
from langgraph_reminders._tools.replay.text import counted

if TYPE_CHECKING:
    from langgraph_reminders._catalogue.config.loading import Loaded

_LIMITS = ("cooldown", "max_fires", "max_fires_per_turn", "skip_unchanged", "priority")
_ARGUMENTS = {"model", "context_window"}


def check(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH...", help="TOML files and folders; later ones override.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the reminders and the problems as JSON.")] = False,
    root: Annotated[
        str | None, typer.Option("--rules", metavar="ROOT", help="List this project's rule files; needs no PATH.")
    ] = None,
    touched: Annotated[
        list[str] | None, typer.Option("--path", metavar="FILE", help="Say which rule files apply to this file.")
    ] = None,
) -> None:
    """Validate reminder files, and list the reminders and the project's rules that they add up to.

    It reports every problem, and exits with 1 if there is any. Python files in the folders are run.
    """
    from langgraph_reminders._catalogue.config.loading import Layers, check_together
    from langgraph_reminders.prebuilt import rule_files

    if not paths and root is None:
        raise typer.BadParameter("Give a PATH of reminders, or --rules ROOT.")
    layers = Layers()
    extra = []
    problems: list[dict[str, str | None]] = []

    def report(cause: object, file: object = None, entry: str | None = None) -> None:
        problems.append({"file": None if file is None else str(file), "entry": entry, "cause": str(cause)})

    # What a Python file prints must not end up in the JSON.
    with warnings_to(lambda record: report(record.getMessage())), redirect_stdout(sys.stderr):
        for error in layers.read(paths or ()):
            for problem in error.problems:
                report(problem.cause, problem.path, problem.entry)
        try:
            extra = [] if root is None else [rule_files(root)]
        except (OSError, ValueError) as error:
            report(error)
    try:
        check_together(layers.reminders)
    except ValueError as clash:
        report(clash)
    if paths and not layers.files and not problems:
        report(f"There is no .toml or .py file in {', '.join(paths)}. Subfolders are not searched.")
    rules = rule_listing.described([*layers.reminders, *extra], touched or [])
    if touched and not rules and not problems:
        report("--path needs rule files. Add --rules ROOT, or a rule_files reminder.")

    listed = [_described(item) for item in layers.loaded]
    disabled = [loaded.reminder.key for loaded in layers.disabled]
    settings: dict[str, object] = {}
    if layers.errors_in_text is not True:
        settings["errors_in_text"] = layers.errors_in_text
    if disabled:
        settings["disabled"] = disabled
    if as_json:
        found = {"ok": not problems, **settings, "reminders": listed, **rules, "problems": problems}
        typer.echo(json.dumps(found, indent=2))
    else:
        for key, value in settings.items():
            console.print(plain(f"{key} = {json.dumps(value)}"), soft_wrap=True)
        _show(listed, rules, problems, len(layers.files))
    if problems:
        raise typer.Exit(1)


@contextmanager
def warnings_to(receive: Callable[[logging.LogRecord], None]) -> Iterator[None]:
    """Pass on the library's warnings, which Python would otherwise print with their tracebacks."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            receive(record)

    logger = logging.getLogger("langgraph_reminders")
    handler = Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _described(loaded: "Loaded") -> dict[str, Any]:
    declared = loaded.reminder
    limits = {key: value for key in _LIMITS if (value := getattr(declared, key))}
    if declared.enforce != "advise":
        limits["enforce"] = declared.enforce
    if declared.rollout is not None:
        limits["rollout"] = declared.rollout
    if isinstance(declared.cooldown, timedelta) and declared.cooldown:
        limits["cooldown"] = f"{declared.cooldown.total_seconds():.15g}s"
    return {
        "name": declared.key,
        "label": declared.label,
        "targets": list(declared.targets),
        "when": None if declared.when is None else repr(declared.when),
        "text": declared.text if isinstance(declared.text, str) else None,
        "limits": limits,
        "needs": sorted(declared.needs & _ARGUMENTS),
        "file": str(loaded.path),
        "overrides": loaded.overrides and str(loaded.overrides),
        **({"description": loaded.description} if loaded.description else {}),
    }


def _show(
    listed: list[dict[str, Any]], rules: dict[str, Any], problems: list[dict[str, str | None]], files: int
) -> None:
    for item in listed:
        origin = item["file"] + (f", overriding {item['overrides']}" if item["overrides"] else "")
        console.print(plain(item["label"], "bold"), plain(f"({origin})", "dim"), soft_wrap=True)
        text = " ".join((item["text"] or "").split())
        details = {
            "about": item.get("description"),
            "at": ", ".join(item["targets"]),
            "when": item["when"] if item["when"] != "always()" else None,
            "text": text if len(text) <= 100 else text[:99] + "…",
            "limits": ", ".join(f"{key} = {json.dumps(value)}" for key, value in item["limits"].items()),
            "needs": ", ".join(f"Reminders({need}=...)" for need in item["needs"]),
        }
        for key, value in details.items():
            if value:
                console.print(plain(f"  {key:<6}", "cyan"), plain(value), soft_wrap=True)
    if rules:
        rule_listing.show(rules)
    for problem in problems:
        errors.print(plain("Problem:", "bold red"), plain(": ".join(filter(None, problem.values()))), soft_wrap=True)
    found = counted(len(problems), "problem") if problems else "no problems"
    counts = [f"{counted(len(listed), 'reminder')} from {counted(files, 'file')}"] if files or not rules else []
    counts += [counted(len(rules["rules"]), "rule file")] if rules else []
    console.print(plain(f"{', '.join(counts)}, {found}.", "red" if problems else "green"))
