"""The files that an agent has read or written, however it spelled their paths."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from langgraph_reminders import ReminderContext, ToolOutcome
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders.prebuilt._paths import is_root_known, normalised
from langgraph_reminders.prebuilt._prior import KnownKeys, Use
from langgraph_reminders.prebuilt._results import key_of
from langgraph_reminders.predicates._toolset import Call, Toolset

if TYPE_CHECKING:
    from langgraph_reminders._runtime.words.tables import Rows

_FILES = 650
_FOLDERS = "folders"
_MAX_FOLDERS = 4
_MAX_PATH = 300
_RELATIVE = 2  # In place of the 0 of a known file.


class KnownFiles(KnownKeys):
    """Where nothing tells the project's root, `app.py` may be `/home/kim/shop/app.py`.

    The rows hold only fingerprints, which can't be compared by their endings. So a row says whether its path was
    relative, and one more row lists the last few folders of absolute paths, since the root is at or above one of them.
    """

    def __init__(self, name: str, toolset: Toolset, root: str | None) -> None:
        super().__init__(name, self._file_uses, _FILES)
        self._toolset = toolset
        self._root = root

    def _spelled(self, call: Call) -> Iterator[tuple[str, bool]]:
        """Yield each path as the call spells it, with whether it should have been read first."""
        for step in self._toolset.steps(call):
            yield from ((path, True) for path in step.edits if "*" not in path)
            if isinstance(step, Step) or not isinstance(call, ToolOutcome) or call.succeeded:
                for path in (*step.reads, *step.writes, *step.touches):
                    yield _any_beside(path) if "*" in path else path, False

    def _file_uses(self, call: Call) -> Iterator[Use]:
        for spelled, is_edit in self._spelled(call):
            path = normalised(spelled, self._root)
            yield Use(path, needs_prior=is_edit, group=_any_beside(path) if is_edit else None)

    def _note(self, rows: "Rows", batch: Sequence[ToolOutcome]) -> None:
        super()._note(rows, batch)
        if is_root_known(self._root):
            return
        for outcome in (outcome for outcome in batch if self.uses(outcome)):
            for spelled, _ in self._spelled(outcome):
                path = normalised(spelled)
                if not spelled.startswith("/"):
                    if rows.get(key_of(path)) == 0:
                        rows[key_of(path)] = _RELATIVE
                elif (folder := posixpath.dirname(path)) != "/" and len(folder) <= _MAX_PATH:
                    others = [other for other in rows.get(_FOLDERS, ()) if other != folder]
                    rows[_FOLDERS] = [*others, folder][-_MAX_FOLDERS:]

    def unprepared(self, ctx: ReminderContext, call: Call) -> list[object]:
        missed = super().unprepared(ctx, call)
        if not missed or is_root_known(self._root):
            return missed
        rows = self.rows(ctx)
        known = {
            normalised(path)
            for path, _ in self._spelled(call)
            if _has_other_spelling(rows, path) or _has_other_spelling(rows, _any_beside(path))
        }
        return [path for path in missed if path not in known]


def _has_other_spelling(rows: "Rows", path: str) -> bool:
    if path.startswith("/"):
        names = normalised(path)[-_MAX_PATH:].split("/")
        endings = ("/" + "/".join(names[start:]) for start in range(2, len(names)))
        return any(rows.get(key_of(ending)) == _RELATIVE for ending in endings)
    folders = map(PurePosixPath, rows.get(_FOLDERS, ()))
    roots = {str(root) for folder in folders for root in (folder, *folder.parents)} - {"/"}
    return any(key_of(normalised(path, root)) in rows for root in roots)


def _any_beside(path: str) -> str:
    """After `cat src/*.py`, any file of that folder may have been read."""
    return posixpath.join(posixpath.dirname(path), "*")
