"""The folder that a running `deepagents` agent works in. Only its tools' closures lead to its backend."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any, NamedTuple

from langchain_core.runnables.config import var_child_runnable_config

_FILE_TOOLS = ("read_file", "write_file", "edit_file", "execute")


class Workspace(NamedTuple):
    root: str
    """Where the shell starts, and relative paths with it."""
    is_virtual: bool
    """Whether the file tools call that folder `/`. The shell never does."""


def running_workspace() -> Workspace | None:
    """Return that of the graph in which this is called, if its backend tells. A remote sandbox doesn't."""
    for backend in _backends(var_child_runnable_config.get() or {}):
        backend = getattr(backend, "default", backend)  # A `CompositeBackend` runs commands there.
        folder = getattr(backend, "cwd", None)
        if isinstance(folder, PurePath):
            return Workspace(folder.as_posix(), bool(getattr(backend, "virtual_mode", False)))
        if not hasattr(backend, "execute"):  # The files are in the state or the store.
            return Workspace("/", is_virtual=True)
    return None


def _backends(config: Mapping[str, Any]) -> Iterator[object]:
    for tool in _file_tools(config):
        for cell in getattr(getattr(tool, "func", None), "__closure__", None) or ():
            with suppress(AttributeError, ValueError):  # Another variable, or one that has no value yet.
                if any(kind.__name__ == "FilesystemMiddleware" for kind in type(cell.cell_contents).__mro__):
                    yield cell.cell_contents.backend


def _file_tools(config: Mapping[str, Any]) -> list[object]:
    try:
        nodes = config["configurable"]["__pregel_call"].keywords["schedule_task"].__self__.nodes
        tools = nodes["tools"].bound.tools_by_name
    except (AttributeError, KeyError):
        return []
    return [tools[name] for name in _FILE_TOOLS if name in tools]
