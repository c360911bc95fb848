"""A project's own files: not its dependencies, not what git ignores, and nothing outside it."""

import os
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from langgraph_reminders._support.files import read_lines
from langgraph_reminders.matching._globs import matches

FOREIGN = {".git", "node_modules", ".venv", "venv", "site-packages"}

_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_TOOL_FOLDERS = (".cursor", ".github", ".claude")
# These are looked into even if git ignores them, so that their rules can be named as skipped.
_RULE_FOLDER = re.compile(r"(.*/)?\.(cursor|github|claude)/((rules|instructions)/)?")
# Asking about every folder would cost several walks. Below this depth, git's rules are asked only about what is found.
_PRUNED_DEPTH = 2


class Project(ABC):
    """Paths in a project are relative, with `/` between their parts and after a folder's name.

    Attributes:
        roots: The absolute spellings of its folder, each with a last `/`.
        problems: A sentence for each thing that couldn't be read.
    """

    def __init__(self, *roots: str) -> None:
        self.roots = tuple(root.rstrip("/") + "/" for root in roots)
        self.problems: list[str] = []
        self._lines = cache(self._read_lines)

    @abstractmethod
    def files(self) -> Iterator[str]:
        """Yield the files that may be rule files, and perhaps others."""

    @abstractmethod
    def file(self, path: str) -> Path | bytes:
        """Return a file for `read_text`. Raise `FileNotFoundError` if there is none, or `ValueError` to refuse it."""

    def ignores(self, path: str) -> bool:
        """Return whether git would ignore the path, or a folder that it is in."""
        ends = [slash.end() for slash in re.finditer("/", path.rstrip("/"))]
        return any(self._is_listed(path[:end], [0, *ends[:depth]]) for depth, end in enumerate([*ends, len(path)]))

    def _is_listed(self, path: str, starts: list[int]) -> bool:
        """The last line that matches decides, in the nearest `.gitignore` that has one."""
        for start in reversed(starts):
            for line in self._lines(path[:start]):
                if _names(line.removeprefix("!"), path[start:]):
                    return not line.startswith("!")
        return False

    def _read_lines(self, folder: str) -> list[str]:
        lines: list[str] = []
        for name in (".git/info/exclude", ".gitignore"):
            with suppress(OSError, ValueError):
                lines += map(str.rstrip, read_lines(self.file(folder + name)))
        return [line for line in reversed(lines) if line.strip("!/") and not line.startswith("#")]


def _names(line: str, path: str) -> bool:
    """Return whether a line of a `.gitignore` names this very path, as opposed to a folder that it is in."""
    if line.endswith("/") and not path.endswith("/"):
        return False
    line = line.rstrip("/")
    path = path.rstrip("/")
    return matches(line.lstrip("/"), path if "/" in line else posixpath.basename(path))


class Folder(Project):
    """A project on this machine's disk."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        given = Path(root).expanduser()
        self._root = given.resolve()
        if not self._root.exists():
            raise FileNotFoundError(f"The project's folder {self._root} does not exist.")
        if not self._root.is_dir():
            raise NotADirectoryError(f"{self._root} is a file. Give the project's folder.")
        super().__init__(self._root.as_posix(), Path(os.path.abspath(given)).as_posix())
        self._followed: set[tuple[str, Path]] = set()

    def files(self) -> Iterator[str]:
        folders = [""]
        while folders:
            folder = folders.pop()
            try:
                entries = {entry.name: entry for entry in os.scandir(f"{self._root}/{folder}")}
            except OSError as error:
                self._skip(folder, error.strerror)
                continue
            if folder and not entries.keys().isdisjoint(_ENVIRONMENT_MARKS):
                continue
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False) or (entry.is_symlink() and self._follows(folder + name)):
                    if name not in FOREIGN and not self._is_pruned(path := f"{folder}{name}/"):
                        folders.append(path)
                elif name.lower().endswith((".md", ".mdc", "rules")):
                    yield folder + name

    def file(self, path: str) -> Path:
        real = Path(os.path.realpath(self._root / path))
        if not real.is_relative_to(self._root):
            raise ValueError("it links out of the project")
        if not real.is_file():
            raise FileNotFoundError("it is missing, a broken link or no ordinary file")
        return real

    def _is_pruned(self, folder: str) -> bool:
        return folder.count("/") <= _PRUNED_DEPTH and self.ignores(folder) and not _RULE_FOLDER.fullmatch(folder)

    def _follows(self, link: str) -> bool:
        """A link to a folder is followed only in a tool's own folder, where teams share rules that way."""
        parts = link.split("/")
        depth = next((depth for depth, part in enumerate(parts, 1) if part in _TOOL_FOLDERS), 0)
        if not depth or not os.path.isdir(self._root / link):
            return False
        target = (self._root / link).resolve()
        if not target.is_relative_to(self._root):
            self._skip(link, "it links out of the project")
            return False
        visit = ("/".join(parts[:depth]), target)
        is_loop = visit in self._followed or (self._root / posixpath.dirname(link)).resolve().is_relative_to(target)
        self._followed.add(visit)
        return not is_loop

    def _skip(self, folder: str, cause: object) -> None:
        if not self.ignores(folder):
            self.problems.append(f"Skipped the folder {self._root / folder}: {cause}")
