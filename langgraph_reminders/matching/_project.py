"""Walking a project's own files: not its dependencies, not what git ignores, and nothing outside it."""

import logging
import os
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from langgraph_reminders._files import read_lines

logger = logging.getLogger("langgraph_reminders")

_FOREIGN = {".git", "node_modules", ".venv", "venv", "site-packages"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
# Asking about every folder would cost several walks. Below this depth, git's rules are asked only about what is found.
_PRUNED_DEPTH = 2


class Project:
    """A folder. Paths in it are relative, with `/` between their parts and after a folder's name."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._lines = cache(self._read_lines)
        self._followed: set[tuple[str, Path]] = set()

    def files(self, suffixes: tuple[str, ...], linked: Collection[str]) -> Iterator[str]:
        """Yield the files with these suffixes. Links to folders are followed only in folders named in `linked`."""
        folders = [""]
        while folders:
            folder = folders.pop()
            try:
                entries = {entry.name: entry for entry in os.scandir(f"{self.root}/{folder}")}
            except OSError as error:
                self._skip(folder, error.strerror)
                continue
            if folder and not entries.keys().isdisjoint(_ENVIRONMENT_MARKS):
                continue
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False) or (entry.is_symlink() and self._follows(folder + name, linked)):
                    path = f"{folder}{name}/"
                    if name not in _FOREIGN and not (path.count("/") <= _PRUNED_DEPTH and self.ignores(path)):
                        folders.append(path)
                elif name.lower().endswith(suffixes):
                    yield folder + name

    def file(self, path: str) -> Path:
        """Return where a file really is, or raise `ValueError` if it must not be opened."""
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            raise ValueError("it links out of the project")
        if not real.is_file():
            raise ValueError("it is no ordinary file, or a broken link")
        return real

    def ignores(self, path: str) -> bool:
        """Return whether git would ignore the path, or a folder that it is in."""
        ends = [slash.end() for slash in re.finditer("/", path.rstrip("/"))]
        return any(self._is_listed(path[:end], [0, *ends[:depth]]) for depth, end in enumerate([*ends, len(path)]))

    def _is_listed(self, path: str, starts: list[int]) -> bool:
        """The last pattern that matches decides, in the nearest `.gitignore` that has one."""
        for start in reversed(starts):
            for line in self._lines(path[:start]):
                if line.names(path[start:]):
                    return not line.text.startswith("!")
        return False

    def _read_lines(self, folder: str) -> list["_IgnoreLine"]:
        texts: list[str] = []
        for name in (".git/info/exclude", ".gitignore"):
            with suppress(OSError, ValueError):
                texts += map(str.rstrip, read_lines(self.file(folder + name)))
        lines = []
        for text in reversed(texts):
            with suppress(ValueError, re.error):  # Git passes over a malformed line too.
                lines += [_IgnoreLine(text)] if text and not text.startswith("#") else []
        return lines

    def _follows(self, link: str, linked: Collection[str]) -> bool:
        parts = link.split("/")
        depth = next((depth for depth, part in enumerate(parts, 1) if part in linked), 0)
        if not depth or not os.path.isdir(self.root / link):
            return False
        target = (self.root / link).resolve()
        if not target.is_relative_to(self.root):
            self._skip(link, "it links out of the project")
            return False
        visit = ("/".join(parts[:depth]), target)
        is_loop = visit in self._followed or (self.root / posixpath.dirname(link)).resolve().is_relative_to(target)
        self._followed.add(visit)
        return not is_loop

    def _skip(self, folder: str, cause: object) -> None:
        if not self.ignores(folder):
            logger.warning("Skipped the folder %s: %s", self.root / folder, cause)


class _IgnoreLine:
    """A line of a `.gitignore`.

    pathspec also matches whatever is under a folder that matches. Git doesn't: `!src/` brings back the folder, and
    not the ignored files in it.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        pattern = text.removeprefix("!").rstrip("/").removeprefix("**/")
        self._is_name, self._is_deep = "/" not in pattern, pattern.endswith(("/**", "**/*"))
        self._matches = GitIgnoreSpecPattern(re.sub(r"/\*\*$", "/**/*", text)).match_file

    def names(self, path: str) -> bool:
        if not self._matches(path) or (self.text.endswith("/") and not path.endswith("/")):
            return False
        start = path.rfind("/", 0, -1) + 1
        if self._is_name:
            return bool(self._matches(path[start:]))
        return self._is_deep or not self._matches(path[:start])
