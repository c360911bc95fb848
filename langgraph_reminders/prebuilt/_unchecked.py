"""Which changes to files leave something to check."""

import re
from collections.abc import Sequence
from typing import Any

from langgraph_reminders import Effects, ToolOutcome
from langgraph_reminders._catalogue.shell.scripts import may_write
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders.prebuilt._paths import normalised
from langgraph_reminders.prebuilt._results import key_of

_OWN_FILES = 40
_NOTES_OR_DATA = re.compile(
    r"(?:\.(?:md|markdown|rst|txt|log|out|csv|tsv|json|jsonl|ndjson|png|jpe?g|pdf|bak|tmp|pyc|diff|patch)"
    r"|(?:^|/)(?:notes|todo|readme|changelog|__pycache__|\.\w+_cache))$",
    re.IGNORECASE,
)
_BUILD_FILE = re.compile(
    r"(?:package|composer|config|requirements|constraints|cmakelists|rc\.)[^/]*(?:json|txt)$", re.I
)


def note_files(memory: dict[str, Any], outcome: ToolOutcome, step: Effects) -> None:
    """Note in a reminder's memory what one step of a call did to files.

    A file that the agent wrote whole may be a script to reproduce a fault, and once it is deleted again there is
    nothing to check. So `written` lists such files, and `drafts` those of them that have changed since the last check.
    `writers` are those that write files when they run. Any other change to code sets `unverified`.
    """
    made = _made_by(step)
    _add(memory, "written", made)
    if made and any(may_write(value) for value in outcome.input.values() if isinstance(value, str)):
        _add(memory, "writers", made)
    own = memory.get("written", ())

    changed = list(filter(_is_code, (*step.writes, *step.edits, *step.touches)))
    deleted = list(filter(_is_code, step.deletes))
    _add(memory, "drafts", [path for path in changed if _mark(path) in own])
    if gone := set(map(_mark, deleted)).intersection(memory.get("drafts", ())):
        memory["drafts"] = [mark for mark in memory["drafts"] if mark not in gone]

    changes_project = any(_mark(path) not in own for path in (*changed, *deleted))
    has_lost_track = len(memory.get("drafts", ())) == _OWN_FILES
    if changes_project or has_lost_track or (isinstance(step, Step) and _may_change_code(memory, step)):
        memory["unverified"] = True


def _made_by(step: Effects) -> Sequence[str]:
    if isinstance(step, Step) and any(words[0] == "mkdir" for words in step.commands):
        return step.adjusts
    return step.writes


def _may_change_code(memory: dict[str, Any], step: Step) -> bool:
    # `rm -r "$scratch"`, `chmod +x "$file"` and `unzip data.zip` leave nothing to test.
    if step.program and step.program.role in ("deletes", "adjusts", "overwrites"):
        return False
    if any(map(_is_code, step.unresolved)):
        return True
    writers = memory.get("writers", ()) if step.program is None else ()
    return bool(writers) and any(_mark(word) in writers for words in step.commands for word in words[:2])


def _add(memory: dict[str, Any], key: str, paths: Sequence[str]) -> None:
    if paths:
        marks = dict.fromkeys([*memory.get(key, ()), *map(_mark, paths)])
        memory[key] = list(marks)[-_OWN_FILES:]


def _is_code(path: str) -> bool:
    ending = path[-200:]
    return bool(_BUILD_FILE.search(ending)) or not _NOTES_OR_DATA.search(ending)


def _mark(path: str) -> str:
    return key_of(normalised(path))
