"""Reads the rule files that a project keeps for Cursor, Copilot, Claude Code and other coding agents."""

import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from langgraph_reminders._arguments import Must, checked
from langgraph_reminders._files import read_text
from langgraph_reminders.matching._globs import Globs, split_globs

logger = logging.getLogger("langgraph_reminders")

MAX_RULE = 80_000

Root = Annotated[
    str | os.PathLike[str], Must('a folder, such as "."', str | os.PathLike, lambda root: os.fspath(root).strip())
]

_RULE_FILE = re.compile(
    r"""(?P<folder>(?:[^/]+/)*?)(?:
        (?P<cursor>\.cursor/rules/.+\.mdc)
      | (?P<copilot>\.github/instructions/.+\.instructions\.md)
      | (?P<claude>\.claude/rules/.+\.md)
      | (?:\.claude/)?(?-i:AGENTS|CLAUDE)\.md
      | ^(?:agents|claude)\.md  # Further down, `docs/agents.md` is a page about agents.
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_GLOBS_KEYS = {"cursor": "globs", "copilot": "applyto", "claude": "paths"}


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
    _globs: Globs = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_globs", Globs(self.globs))

    def applies_to(self, path: str) -> bool:
        """Return whether the rule is in force for a path from the project's root, such as `src/a.py`."""
        if self.always or not path.startswith(self.folder):
            return self.always
        # In a subfolder, people write globs both from there and from the root.
        return self._globs.match(path.removeprefix(self.folder)) or (bool(self.folder) and self._globs.match(path))


@checked
def load_rules(root: Root) -> list[Rule]:
    """Read a project's rule files, outer folders first.

    They are `.cursor/rules/**/*.mdc`, `.github/instructions/**/*.instructions.md`, `.claude/rules/**/*.md`,
    `AGENTS.md` and `CLAUDE.md`, in any folder but dependencies and what git ignores. A file that can't be read, is
    over 80,000 bytes or links out of `root` is skipped, with a warning on the `langgraph_reminders` logger.

    Raises:
        FileNotFoundError: `root` does not exist.
        NotADirectoryError: `root` is a file.
    """
    from langgraph_reminders.matching._project import Project

    project = Project(Path(root).expanduser())
    if not project.root.exists():
        raise FileNotFoundError(f"The project's folder {project.root} does not exist.")
    if not project.root.is_dir():
        raise NotADirectoryError(f"{project.root} is a file. Give the project's folder.")
    rules = []
    for path in sorted(project.files((".md", ".mdc"), linked=(".cursor", ".github", ".claude"))):
        if (place := _RULE_FILE.fullmatch(path)) and not project.ignores(path):
            try:
                rules.append(_rule(place, read_text(project.file(path), MAX_RULE)))
            except (OSError, ValueError) as error:
                logger.warning("Skipped the rule at %s: %s", project.root / path, error)
    return sorted(rules, key=lambda rule: rule.folder.count("/"))


def _rule(place: re.Match[str], text: str) -> Rule:
    from wcmatch.glob import escape

    from langgraph_reminders.matching._front_matter import split_as_written

    tool, folder = place.lastgroup or "", place["folder"]
    fields, body = split_as_written(text) if tool in _GLOBS_KEYS else ({}, text)
    globs = split_globs(fields.get(_GLOBS_KEYS.get(tool, ""), ""))
    if tool == "cursor":
        always = bool(re.match(r"""\s*["']?(true|yes|on)\b""", fields.get("alwaysapply", ""), re.IGNORECASE))
    elif tool == "copilot":
        always = not {"*", "**"}.isdisjoint(globs) and not any(glob.startswith("!") for glob in globs)
    else:
        always = not globs
    if always and folder:
        globs, always = [f"{escape(folder, unix=True)}**"], False
    return Rule(place[0], globs, always, body.strip(), folder)
