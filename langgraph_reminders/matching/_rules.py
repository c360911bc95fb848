"""Reads the rule files that a project keeps for Cursor, Copilot, Claude Code and other coding agents."""

import logging
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator

from langgraph_reminders._support.arguments import Texts, checked
from langgraph_reminders._support.files import read_text
from langgraph_reminders.matching._backend import Backend, BackendFolder
from langgraph_reminders.matching._globs import Globs, split_globs
from langgraph_reminders.matching._imports import MAX_FILE, MAX_SENT, body_of, imports
from langgraph_reminders.matching._project import Folder, Project

logger = logging.getLogger("langgraph_reminders")

Place = str | os.PathLike[str] | Backend | tuple[Backend, str]
A_PLACE = 'a folder, such as ".", a backend, or (backend, folder)'


def is_place(root: object) -> bool:
    match root:
        case str() | os.PathLike():
            return bool(os.fspath(root).strip())
        case Backend() | (Backend(), str()):
            return True
    return False


def _place(root: object) -> object:
    if not is_place(root):
        raise ValueError(A_PLACE)
    return root


Root = Annotated[Place, PlainValidator(_place)]

_RULE_FILE = re.compile(
    r"""(?P<folder>(?:[^/]++/)*?)(?:
        (?P<cursor>\.cursor/rules/.+\.mdc)
      | (?P<copilot>\.github/instructions/.+\.instructions\.md)
      | (?P<claude>\.claude/rules/.+\.md)
      | (?P<personal>(?:\.claude/)?(?-i:AGENTS\.override|CLAUDE\.local)\.md)
      | \.github/copilot-instructions\.md | \.cursorrules
      | (?:\.claude/|\.gemini/)?(?-i:AGENTS|CLAUDE|GEMINI)\.md
      | ^(?:agents|claude|gemini)\.md  # Further down, `docs/agents.md` is a page about agents.
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_UNREAD_FILE = re.compile(
    r"""(?:[^/]++/)*?(?:
        (?P<cursor>\.cursor/rules/.+)
      | (?P<copilot>\.github/instructions/.+)
      | (?P<small>(?:agents|claude|gemini)\.md)
      | (?-i:AGENT|AGENTS\.local)\.md | \.junie/guidelines\.md | \.kiro/steering/.+
      | \.(?:windsurf|cline|roo)rules(?:/.+)? | \.(?:windsurf|roo|continue|augment|amazonq)/rules/.+
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_WHY_UNREAD = {
    "cursor": "Cursor reads only .mdc files there",
    "copilot": "Copilot reads only .instructions.md files there",
    "small": "below the root, its name must be in capitals",
    None: "this kind of rule file isn't read",
}
_GLOBS_KEYS = {"cursor": "globs", "copilot": "applyto", "claude": "paths"}
_MAKERS = {"copilot": "Copilot", "claude": "Claude Code"}


@dataclass(frozen=True)
class Rule:
    """One rule file. Get them from `load_rules`."""

    path: str
    """The file, from the project's root, with `/` between its parts."""
    globs: list[str] = field(hash=False)
    """The files that it is for, as written. A rule for a whole subfolder has `folder/**`."""
    always: bool
    """Whether it applies whatever the agent touches."""
    text: str = field(repr=False)
    """What it says, without the front matter."""
    folder: str = ""
    """The subfolder that it is confined to, such as `"packages/web/"`."""
    imported_by: str = ""
    """The rule file that imports this one with `@`, and so says what it is for."""
    first_line: int = field(default=1, compare=False)
    """The line of the file where `text` starts."""
    _globs: Globs | None = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        # A folder's name is never read as a pattern.
        is_whole = self.folder and self.globs == [f"{self.folder}**"]
        object.__setattr__(self, "_globs", None if is_whole else Globs(self.globs))

    def applies_to(self, path: str) -> bool:
        """Return whether the rule is in force for a path from the project's root, such as `src/a.py`."""
        if self.always or not path.startswith(self.folder) or self._globs is None:
            return self.always or path.startswith(self.folder)
        # In a subfolder, people write globs both from there and from the root.
        return self._globs.match(path.removeprefix(self.folder)) or (bool(self.folder) and self._globs.match(path))


@checked
def load_rules(root: Root, *, exclude: Texts = ()) -> list[Rule]:
    """Read a project's rule files, outer folders first, each followed by the files that it imports.

    They are those of Cursor, Copilot, Claude Code, Codex and Gemini CLI, in any folder but dependencies and what git
    ignores. A file that can't be read, is over 20 MB or links out of `root` is skipped, with a warning on the
    `langgraph_reminders` logger.

    Args:
        root: The project's folder, a `deepagents` backend, or a backend and a folder in it.
        exclude: Globs for the rule files to leave out, such as `"examples/"`.

    Raises:
        FileNotFoundError: `root` does not exist.
        NotADirectoryError: `root` is a file.
    """
    survey = Survey(root, exclude)
    for problem in survey.problems:
        logger.warning("%s", problem)
    return survey.rules


class Survey:
    """One reading of a project.

    Attributes:
        rules: What `load_rules` returns.
        skipped: The rule files that are left out on purpose, each with the reason.
        notes: What an author should know of a rule file, such as that its own tool reads it otherwise.
    """

    def __init__(self, root: Place, exclude: str | Collection[str]) -> None:
        self._project = _opened(root)
        self._excluded = Globs([exclude] if isinstance(exclude, str) else list(exclude))
        self.roots = self._project.roots
        self.problems = self._project.problems
        self.skipped: dict[str, str] = {}
        self.notes: dict[str, str] = {}
        self.rules: list[Rule] = []

        found = self._rule_files()
        for rule in sorted(found.values(), key=lambda rule: rule.folder.count("/")):
            self.rules.append(rule)
            self._add_imports(rule, found)
        for rule in self.rules:
            if len(rule.text) > MAX_SENT:
                note = f"It is over {MAX_SENT:,} characters, so the model gets its start, and is told to read the rest."
                self.notes[rule.path] = f"{self.notes.get(rule.path, '')} {note}".strip()

    def _rule_files(self) -> dict[str, Rule]:
        found: dict[str, Rule] = {}
        for path in sorted(self._project.files()):
            try:
                if rule := self._read(path):
                    found[path] = rule
            except (OSError, ValueError) as error:
                self.problems.append(f"Skipped the rule at {self.roots[0]}{path}: {error}")
        for override in [rule for rule in found.values() if rule.text and rule.path.endswith("AGENTS.override.md")]:
            overridden = f"{override.folder}AGENTS.md"
            if found.pop(overridden, None):
                self.skipped[overridden] = f"{override.path} takes its place"
        return found

    def _add_imports(self, rule: Rule, found: dict[str, Rule]) -> None:
        for path, body in imports(self._project, rule.path, rule.text, rule.folder):
            imported = replace(rule, path=path, text=body.text, first_line=body.first_line)
            if self._excluded.match(path):
                self.skipped[path] = "it is excluded"
            elif imported != found.get(path):
                self.rules.append(replace(imported, imported_by=rule.path))

    def _read(self, path: str) -> Rule | None:
        if not (place := _RULE_FILE.fullmatch(path)):
            if kind := _UNREAD_FILE.fullmatch(path):
                self.skipped[path] = _WHY_UNREAD[kind.lastgroup]
            return None
        if reason := self._reason_to_skip(place):
            self.skipped[path] = reason
            return None
        from langgraph_reminders.matching._front_matter import split_as_written

        tool = place.lastgroup or ""
        folder = place["folder"]
        text = read_text(self._project.file(path), MAX_FILE)
        fields, below_front_matter = split_as_written(text) if tool in _GLOBS_KEYS else ({}, text)
        if {"coding-agent", "cloud-agent"} & set(split_globs(fields.get("excludeagent", "").lower())):
            self.skipped[path] = "its excludeAgent names the coding agent"
            return None
        globs = split_globs(fields.get(_GLOBS_KEYS.get(tool, ""), ""))
        if tool in _MAKERS and (bare := [glob for glob in globs if not re.search(r"[/\\]|\*\*", glob)]):
            self.notes[path] = (
                f"{', '.join(bare)} is matched in every folder, but the docs of {_MAKERS[tool]} say the root only. "
                "Start a glob with **/ to mean every folder in both."
            )
        always = _is_always(tool, globs, fields)
        if always and folder:
            globs = [f"{folder}**"]
            always = False
        body = body_of(text, below_front_matter)
        return Rule(path, globs, always, body.text, folder, first_line=body.first_line)

    def _reason_to_skip(self, place: re.Match[str]) -> str | None:
        if self._excluded.match(place[0]):
            return "it is excluded"
        # A personal file is meant to be ignored by git, so only its folder counts.
        listed = place["folder"] if place["personal"] else place[0]
        return "git ignores it" if listed and self._project.ignores(listed) else None


def _opened(root: Place) -> Project:
    if isinstance(root, str | os.PathLike):
        return Folder(root)
    if isinstance(root, tuple | list):
        return BackendFolder(*root)
    # A backend on this machine's disk would search all of `node_modules`, and its shell knows the real path.
    return Folder(folder) if isinstance(folder := getattr(root, "cwd", None), Path) else BackendFolder(root, "/")


def _is_always(tool: str, globs: list[str], fields: dict[str, str]) -> bool:
    if tool == "cursor":
        return bool(re.match(r"""\s*["']?(true|yes|on)\b""", fields.get("alwaysapply", ""), re.IGNORECASE))
    if tool == "copilot":
        return not {"*", "**"}.isdisjoint(globs) and not any(glob.startswith("!") for glob in globs)
    return not globs
