"""From a TOML file to its settings and reminders."""

import logging
from collections.abc import Callable, Iterator
from inspect import signature
from pathlib import Path
from time import thread_time
from typing import Any, NamedTuple

from pydantic import ValidationError

from langgraph_reminders import prebuilt
from langgraph_reminders._catalogue.config.problems import BrokenFileError, Problem
from langgraph_reminders._catalogue.config.schema import TABLES, PrebuiltEntry, ReminderEntry, Settings, Table, causes
from langgraph_reminders._catalogue.config.values import call
from langgraph_reminders._catalogue.config.when import Rules
from langgraph_reminders._catalogue.rules import Records, records
from langgraph_reminders._runtime.engine.setup import flatten
from langgraph_reminders._runtime.words.reminder import Reminder, reminder
from langgraph_reminders._support.names import unknown
from langgraph_reminders.matching import Skill, load_skills

logger = logging.getLogger("langgraph_reminders")

FACTORIES: dict[str, Callable[..., Any]] = {
    name: factory
    for name in prebuilt.__all__
    if signature(factory := getattr(prebuilt, name)).return_annotation in (Reminder, list[Reminder])
}
_ONLY_AT = {
    "tool-output": ("a tool's result", {"tool_output", "result_contains", "input_matches"}),
    "tool-call": ("a call that has yet to run", {"tool_requested"}),
}


class Entry(NamedTuple):
    """A reminder, and what its file says about it."""

    reminder: Reminder
    enabled: bool = True
    description: str | None = None


def read_document(document: dict[str, Any], path: Path, rules: Rules) -> tuple[Settings, list[Entry]]:
    """Return what the TOML file at `path` declares, or raise `BrokenFileError` with all of its mistakes.

    Its records are added to `rules`.
    """
    problems: list[Problem] = []
    settings = Settings()
    entries = []
    try:
        settings = Settings.model_validate({key: value for key, value in document.items() if key not in TABLES})
    except ValidationError as error:
        problems += [Problem(path, None, cause) for cause in causes(error, Settings)]

    declared: dict[str, Records] = {}
    for kind, number, table in sorted(tables_in(document), key=lambda found: found[0] != "records"):
        if thread_time() > rules.ends:
            raise BrokenFileError(Problem(path, None, "takes too long to read. Use fewer and simpler expressions."))
        made, mistakes = _read_entry(kind, table, path, rules, declared)
        entries += made
        problems += [Problem(path, entry_name(kind, number, table), cause) for cause in mistakes]
    if problems:
        raise BrokenFileError(*problems)
    return settings, entries


def tables_in(document: dict[str, Any]) -> Iterator[tuple[str, int, Any]]:
    """Yield each table with its kind, and its number among that kind."""
    for kind in (key for key in document if key in TABLES):
        tables = document[kind] if isinstance(document[kind], list) else [document[kind]]
        for number, table in enumerate(tables, 1):
            yield kind, number, table


def entry_name(kind: str, number: int, table: Any) -> str:
    name = table.get("name", table.get("use")) if isinstance(table, dict) else None
    return f"[[{kind}]] {number}" + (f" ({name!r:.80})" if name else "")


def _read_entry(
    kind: str, table: Any, path: Path, rules: Rules, declared: dict[str, Records]
) -> tuple[list[Entry], list[str]]:
    """Return an entry's reminders and its mistakes."""
    if not isinstance(table, dict):
        key = {"reminder": "text", "prebuilt": "use", "records": "name"}[kind]
        return [], [f'must be a table: a [[{kind}]] line, and then {key} = "...".']
    # TOML gives every line after a table's header to that table, which surprises people.
    mistakes = [f"{key} is a setting. Move it above the first table." for key in table if key in Settings.model_fields]
    model = ReminderEntry if kind == "reminder" else PrebuiltEntry
    given = {key: value for key, value in table.items() if key not in Settings.model_fields}
    if kind == "reminder" and given.get("enabled") is False and "name" in given:
        given.setdefault("text", "Off.")  # The name is enough to turn off an earlier one.
    try:
        if kind == "records":
            _declare(given, declared)
            rules.records |= declared
            return [], mistakes
        entry = model.model_validate(given, context=rules)
        made = _prebuilt(entry, path) if isinstance(entry, PrebuiltEntry) else [reminder(**entry.arguments())]
        _check_target(entry, made)
    except ValidationError as error:
        return [], [*mistakes, *causes(error, model)]
    except (TypeError, ValueError, OSError, RecursionError) as error:
        return [], [*mistakes, str(error)]
    return [Entry(declared, entry.enabled, entry.description) for declared in made], mistakes


def _declare(table: dict[str, Any], declared: dict[str, Records]) -> None:
    made = call(records, (), {key: value for key, value in table.items() if key != "description"})
    if declared.setdefault(made.kind, made) is not made:
        raise ValueError(f"two [[records]] are named {made.kind!r}. List all of their tools in one.")


def _prebuilt(entry: PrebuiltEntry, path: Path) -> list[Reminder]:
    if entry.use not in FACTORIES:
        raise ValueError(f"use: {unknown('prebuilt reminder', entry.use, FACTORIES)}")
    arguments = entry.arguments()
    if entry.use == "skills_reminder" and "skills" in arguments:
        arguments["skills"] = _skills(arguments["skills"], path)
    if entry.use == "rule_files" and isinstance(root := arguments.get("root"), str) and root.strip():
        arguments["root"] = path.absolute().parent / expanded(root)
    return list(flatten(call(FACTORIES[entry.use], (), arguments, Table.model_fields)))


def _skills(given: Any, path: Path) -> list[Skill]:
    folders = given if isinstance(given, list) else [given]
    if not folders or not all(isinstance(folder, str) and folder.strip() for folder in folders):
        raise ValueError(f'skills: must be a folder or a list of folders, such as "skills", not {given!r:.80}.')
    skills = load_skills(*(path.absolute().parent / expanded(folder) for folder in folders))
    if not skills:
        logger.warning("%s: there is no SKILL.md under %s, so skills_reminder has nothing to list.", path, given)
    return skills


def expanded(path: str | Path) -> Path:
    """Expand `~`. If there is no such user, leave the path to be reported as missing."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path)


def _check_target(entry: Table, made: list[Reminder]) -> None:
    for target, (subject, predicates) in _ONLY_AT.items():
        used = predicates & entry.when.uses if entry.when else set()
        if used and not any(target in declared.targets for declared in made):
            raise ValueError(f'when: {min(used)}() is only ever true for {subject}. Set target = "{target}".')
