"""Spelling paths one way, and counting what happens to each."""

import posixpath
from collections.abc import Callable, Collection, MutableMapping, Sequence
from typing import Any

from langgraph_reminders import Predicate, Reminder, ReminderContext, ResultTable, ToolOutcome, quote
from langgraph_reminders._compat.backends import running_workspace
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding
from langgraph_reminders.prebuilt._expects import concerns
from langgraph_reminders.prebuilt._results import ROW_BYTES, key_of
from langgraph_reminders.predicates._toolset import Toolset

_PATHS = 220
_WARNED = "warned"
Paths = Callable[[ToolOutcome], Collection[str]]


def normalised(path: str, root: str | None = None) -> str:
    """Return a path as the agent's file tools spell it. With no `root`, the running agent's backend is asked."""
    workspace = running_workspace() if root is None else None
    if workspace is None:
        return _absolute(path, root or "/")
    absolute = _absolute(path, workspace.root)
    folder = _absolute(workspace.root, "/").rstrip("/")
    if workspace.is_virtual and absolute.startswith(f"{folder}/"):
        return absolute.removeprefix(folder)
    return absolute


def _absolute(path: str, root: str) -> str:
    path = path.strip().replace("\\", "/")
    return posixpath.normpath("/" + (path if path.startswith("/") else f"{root}/{path}").lstrip("/"))


def is_root_known(root: str | None) -> bool:
    return root is not None or running_workspace() is not None


def same_file(one: str, other: str, root: str | None) -> bool:
    """Compare two paths. Where nothing tells the root, a relative one is any absolute one that ends with it."""
    if one.startswith("/") == other.startswith("/") or is_root_known(root):
        return normalised(one, root) == normalised(other, root)
    absolute, relative = (one, other) if one.startswith("/") else (other, one)
    return normalised(absolute).endswith(normalised(relative))


def was_read(toolset: Toolset, root: str | None) -> Predicate:
    """Return the expectation that a file of the subject is read."""

    def shown(outcome: ToolOutcome) -> list[str]:
        steps = toolset.done(outcome)
        return [normalised(path, root) for step in steps for path in step.reads if path not in step.changes]

    return concerns(shown)


class PathCounter(ResultTable):
    """Counts by path up to `limit`, and then starts again.

    Args:
        name: The reminder's name.
        limit: The count at which to speak.
        root: Where relative paths start.
        counted: The paths that an outcome adds to.
        cleared: The paths that an outcome sets back to nothing.
        passes: Whether an outcome shows progress. Once the point has been made, that clears every count.
    """

    tolerates_gaps = True

    def __init__(
        self,
        name: str,
        limit: int,
        root: str | None,
        counted: Paths,
        cleared: Paths = lambda outcome: (),
        passes: Callable[[ToolOutcome], bool] = lambda outcome: False,
    ) -> None:
        super().__init__(f"counts:{name}", self._count, max_bytes=_PATHS * ROW_BYTES)
        self.limit = limit
        self._root = root
        self._counted = counted
        self._cleared = cleared
        self._passes = passes

    def reminder(self, name: str, template: str, options: Options, expects: Predicate | None = None) -> Reminder:
        found = finding(f"the count for this path has reached {self.limit}", self._find)
        defaults: dict[str, Any] = {"using": [self], "name": name, "target": "tool-output"}
        return build(template, options, found=found, placeholders=["count"], expects=expects, **defaults)

    def _keys(self, paths: Collection[str]) -> dict[str, str]:
        return {key_of(path): path for path in (normalised(path, self._root) for path in paths)}

    def _count(self, rows: MutableMapping[str, Any], batch: Sequence[ToolOutcome]) -> None:
        has_warned = rows.pop(_WARNED, False)
        reached = set()
        for outcome in batch:
            for key in self._keys(self._cleared(outcome)):
                rows.pop(key, None)
            for key in self._keys(self._counted(outcome)):
                before = rows.get(key, 0)
                rows[key] = count = 1 + (before if before < self.limit or key in reached else 0)
                if count >= self.limit:
                    reached.add(key)
            if has_warned and self._passes(outcome):
                rows.clear()
        if has_warned or reached:
            rows[_WARNED] = 1

    def _find(self, ctx: ReminderContext) -> Facts:
        for key, path in self._keys(self._counted(ctx.tool_outcome) if ctx.tool_outcome else ()).items():
            if (count := self.rows(ctx).get(key, 0)) >= self.limit:
                times = "once" if count == 1 else f"{count} times"
                pieces = "a small piece" if count == 1 else f"{count} small pieces"
                return {"path": quote(path, 200), "count": count, "times": times, "pieces": pieces, "subject": key}
        return None
