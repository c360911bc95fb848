"""Reminders from text that the application doesn't trust."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from inspect import signature
from pathlib import Path
from time import thread_time
from typing import Annotated, Any

from pydantic import Field

from langgraph_reminders._catalogue.config.loading import Layers
from langgraph_reminders._catalogue.config.problems import BrokenFileError, Problem
from langgraph_reminders._catalogue.config.schema import Options, Settings
from langgraph_reminders._catalogue.config.text import parse_toml
from langgraph_reminders._catalogue.config.toml_file import FACTORIES, entry_name, read_document, tables_in
from langgraph_reminders._catalogue.config.when import Rules
from langgraph_reminders._catalogue.rules import records
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.arguments import checked
from langgraph_reminders._support.patterns import bounded_patterns

MAX_CHARACTERS = 100_000
MAX_ENTRIES = 200
MAX_TESTS = 2000
MAX_RECORDS = 10
MAX_SECONDS = 3

# What is not listed is refused, so a new prebuilt reminder or argument stays out until someone has judged it.
SETTINGS = ("periodic_reminder", "reminder_mode")
RECORDS = ("name", "tools", "key", "stale_after", "keep")
PREBUILT = {
    "before_tool": "tool",
    "budget_reminder": "tokens steps cost input_price output_price cache_read_price cache_write_price shares",
    "coding_reminders": "read write edit shell path_key root hold",
    "context_large": "tokens",
    "date_reminder": "tz",
    "denied_reminder": "",
    "failure_spiral": "tool after",
    "file_churn": "after edit shell path_key root",
    "file_empty": "read path_key pattern",
    "file_truncated": "read path_key limit_key pattern",
    "locale_reminder": "",
    "loop_reminder": "times exempt",
    "mode_reminder": "key texts value",
    "model_switched": "",
    "month_reminder": "tz",
    "partial_reads": "after lines read changes shell path_key root limit_key",
    "periodic_reminder": "generator every_n_steps first_after goal mode",
    "pinned": "",
    "plan_mode": "key value subagent",
    "post_compaction": "",
    "prefer_edit": "after write shell path_key root",
    "read_before_edit": "read write edit shell path_key root hold",
    "recall_requests": "tokens",
    "repeated_failure": "tool",
    "requires_prior": "tool prior key hold",
    "season_reminder": "tz hemisphere",
    "session_resumed": "idle",
    "skills_reminder": "top_n threshold repeat",
    "temporal_reminder": "tz hemisphere",
    "time_reminder": "tz",
    "todo_reminder": "tool after_steps",
    "token_usage": "shares",
    "tool_reminder": "tool",
    "tool_rule": "tool require",
    "untrusted_content": "tools",
    "verify_after_change": "tools",
    "verify_before_finish": "changed verified shell",
    "year_reminder": "tz",
}

_PLACE = Path("parse_reminders()")
_REFUSED = "is not allowed in text, only in the application's own files and code."
# `tomllib` takes quadratic time and memory over the parts of a key.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}""")


@checked
def parse_reminders(text: Annotated[str, Field(description="a string of TOML")]) -> list[Reminder]:
    """Read reminders from a string in the TOML format, such as a tenant's settings.

    The text is data. It can't run code, read a file or the store, call a model or reclassify outcomes, and its
    regular expressions and CEL time out. The latest 1,024 texts are cached, so a source may call it at each boundary.

    Raises:
        ValueError: The text has mistakes, asks for what data may not, or is over 100,000 characters or 200 entries.

    Example:
        >>> parse_reminders('[[reminder]]\\nname = "tone"\\ntext = "Be formal."')
        [<Reminder 'tone' at user>]
    """
    if len(text) > MAX_CHARACTERS:
        raise _broken(f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    reminders, problems = _outcome(text)
    if problems:
        raise BrokenFileError(*problems)
    return list(reminders)


@lru_cache(maxsize=1024)
def _outcome(text: str) -> tuple[list[Reminder], tuple[Problem, ...]]:
    """A broken text is cached too, since it also comes back at every boundary."""
    try:
        return _read(text.removeprefix("\ufeff")), ()
    except BrokenFileError as error:
        return [], error.problems


def _read(text: str) -> list[Reminder]:
    if _LONG_KEY.search(text):
        raise _broken("a key has more than 32 dots. Flatten it.")
    document = parse_toml(text, _PLACE)
    if (count := len(list(tables_in(document)))) > MAX_ENTRIES:
        raise _broken(f"the text has {count:,} entries; the limit is {MAX_ENTRIES}.")
    if refused := list(_refusals(document)):
        raise BrokenFileError(*refused)
    rules = Rules(tests_left=MAX_TESTS, ends=thread_time() + MAX_SECONDS, is_trusted=False)
    with bounded_patterns():
        settings, entries = read_document(document, _PLACE, rules)
    if settings.periodic_reminder:  # Left open, the mode would be "llm" where the application has a model.
        settings.reminder_mode = settings.reminder_mode or "first"
    layers = Layers()
    layers.lay(settings, entries, _PLACE)
    return layers.reminders


def _refusals(document: dict[str, Any]) -> Iterator[Problem]:
    settings = {key: value for key, value in document.items() if key in Settings.model_fields}
    yield from _beyond(SETTINGS, settings, None)
    for kind, number, table in tables_in(document):
        if kind == "records" and number == MAX_RECORDS + 1:
            yield Problem(_PLACE, None, f"the text has more than {MAX_RECORDS} [[records]], which is the limit.")
        # An unknown name is reported with the other mistakes.
        if kind == "records" and isinstance(table, dict):
            arguments = {key: table[key] for key in signature(records).parameters if key in table}
            yield from _beyond(RECORDS, arguments, entry_name(kind, number, table))
        if kind == "prebuilt" and isinstance(table, dict) and (use := str(table.get("use"))) in FACTORIES:
            entry = entry_name(kind, number, table)
            if use not in PREBUILT:
                yield Problem(_PLACE, entry, f"{use} {_REFUSED}")
            else:
                arguments = {key: table[key] for key in signature(FACTORIES[use]).parameters if key in table}
                yield from _beyond([*PREBUILT[use].split(), *Options.model_fields], arguments, entry)


def _beyond(allowed: Collection[str], given: dict[str, Any], entry: str | None) -> Iterator[Problem]:
    for key, value in given.items():
        if key not in allowed:
            yield Problem(_PLACE, entry, f"{key} {_REFUSED}")
        elif key in ("mode", "reminder_mode") and str(value).strip().lower() == "llm":
            yield Problem(_PLACE, entry, f'{key} = "llm" {_REFUSED}')


def _broken(cause: str) -> BrokenFileError:
    return BrokenFileError(Problem(_PLACE, None, cause))
