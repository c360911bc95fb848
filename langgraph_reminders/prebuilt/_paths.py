"""Reading paths from tool arguments, and counting what happens to each."""

import posixpath
from collections.abc import Callable, Mapping
from typing import Any

from langgraph_reminders import ReminderContext, ToolOutcome, quote
from langgraph_reminders.prebuilt._build import Facts, finding, on_outcome
from langgraph_reminders.prebuilt._recent import Recent

_MAX_CALLS = 1200  # As many as fit in a reminder's memory.


def path_in(arguments: Mapping[str, Any], key: str, root: str = "/") -> str | None:
    """Return the path argument in one spelling, or `None` if the model sent something else."""
    path = arguments.get(key)
    return normalised(path, root) if isinstance(path, str) and path.strip() else None


def normalised(path: str, root: str = "/") -> str:
    path = path.strip().replace("\\", "/")
    return posixpath.normpath("/" + (path if path.startswith("/") else f"{root}/{path}").lstrip("/"))


class PathCounter:
    """Counts the successful outcomes that `counts` picks, by path, and reports a path that reaches `limit`."""

    def __init__(self, counts: Callable[[ToolOutcome], object], limit: int, path_key: str, root: str) -> None:
        self._counts, self._limit, self._path_key, self._root = counts, limit, path_key, root
        self.found = finding(f"the count for this path has reached {limit}", on_outcome(self._find))

    def _path(self, outcome: ToolOutcome) -> str | None:
        return (
            path_in(outcome.input, self._path_key, self._root) if self._counts(outcome) and outcome.succeeded else None
        )

    def _recent(self, ctx: ReminderContext) -> Recent:
        # A batch is counted whole before any of it is judged, so it needs room of its own.
        return Recent(ctx, limit=min(max(100, self._limit * 4) + len(ctx.batch), _MAX_CALLS))

    def count(self, ctx: ReminderContext, outcome: ToolOutcome) -> None:
        if path := self._path(outcome):
            self._recent(ctx).add(path)

    def forget(self, ctx: ReminderContext, outcome: ToolOutcome | None = None) -> None:
        """Start again, for the outcome's path or for all."""
        if outcome is None:
            self._recent(ctx).clear()
        else:
            self._recent(ctx).discard(path_in(outcome.input, self._path_key, self._root))

    def _find(self, ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        path = self._path(outcome)
        if path is None or (count := self._recent(ctx).count(path)) < self._limit:
            return None
        self.forget(ctx, outcome)
        ctx.memory["warned"] = True
        return {"path": quote(path, 200), "count": count}
