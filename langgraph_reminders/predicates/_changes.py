"""The files that a call changes."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from langgraph_reminders import Effects, Predicate, ReminderContext
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders._catalogue.shell.syntax import rough_commands
from langgraph_reminders._compat.backends import Workspace, running_workspace
from langgraph_reminders._support.arguments import SomeTexts, Words, listed, naming
from langgraph_reminders.matching._globs import Globs
from langgraph_reminders.predicates._arguments import described
from langgraph_reminders.predicates._toolset import Call, Toolset, call_at

# Matching backtracks at each `*`, and a glob may come from a tenant, so both it and the path are bounded.
_MAX_STARS_IN_A_NAME = 3
_MAX_NAME = 255
_MAX_FOLDERS = 50

_EDITORS = ("str_replace_based_edit_tool", "str_replace_editor")  # Anthropic's, whose `command` is no script.
_PATH_KEYS = ("file_path", "path", "filename", "notebook_path")


def _few_stars(globs: str | Collection[str]) -> str | Collection[str]:
    names = [name for glob in listed(globs) for name in glob.split("/")]
    if any(name.count("*") > _MAX_STARS_IN_A_NAME for name in names):
        raise ValueError(_A_GLOB)
    return globs


_A_GLOB = f'a glob such as "src/" or "*.lock", with at most {_MAX_STARS_IN_A_NAME} stars in a name'
_Glob = Annotated[Words, AfterValidator(_few_stars), Field(description=_A_GLOB)]
_Globs = Annotated[SomeTexts, AfterValidator(_few_stars)]


@described
def changes_path(*globs: _Glob, outside: _Globs | None = None) -> Predicate:
    """True when the call that is asked for, or the one that ran, changes a file by a file tool, a patch or the shell.

    Paths start from the project's root, which a `deepagents` backend tells. A program can write where no parser sees
    it, so this is no sandbox.

    Args:
        *globs: The files to look for, as in `.gitignore`. To delete or move a folder changes the files in it.
        outside: The files that may be changed. Any other counts, and so does one whose path can't be known.

    Example:
        >>> from langgraph_reminders import reminder
        >>> rule = reminder("Stay in src/.", target="tool-call", when=changes_path(outside="src/"), enforce="deny")
    """
    if not globs and outside is None:
        raise ValueError(
            'changes_path(): say which files, as in changes_path("*.lock") or changes_path(outside="src/").'
        )
    with naming("changes_path()"):
        watched = _Watched(globs)
        allowed = None if outside is None else _Allowed([outside] if isinstance(outside, str) else list(outside))

    def test(ctx: ReminderContext) -> bool:
        call = call_at(ctx)
        if call is None:
            return False
        workspace = running_workspace()
        changes = (change for step in _TOOLSET.steps(call) for change in _changes(step, workspace))
        return any(watched.covers(change) or (allowed is not None and not allowed.covers(change)) for change in changes)

    return Predicate(test)


def _other_file_tools(call: Call) -> Effects | None:
    """Describe the common file tools that a name and a path don't: Anthropic's editor, and LangChain's and MCP's."""

    def paths(*keys: str) -> list[str]:
        return [path for key in keys if isinstance(path := call.input.get(key), str)]

    if call.name in _EDITORS:
        return Effects(edits=[] if call.input.get("command") == "view" else paths("path"))
    if call.name in ("move_file", "copy_file"):
        moved = paths("source", "source_path") if call.name == "move_file" else []
        return Effects(touches=paths("destination", "destination_path"), deletes=moved)
    if call.name == "file_delete":
        return Effects(deletes=paths("file_path"))
    return None


_TOOLSET = Toolset(
    write=("write_file", "create_file", "Write"),
    edit=("edit_file", "Edit", "MultiEdit", "NotebookEdit"),
    shell=None,
    path_key=_PATH_KEYS,
    effects=_other_file_tools,
)


class _Change(NamedTuple):
    """A changed path, in each form that is known."""

    in_project: str | None = None
    """From the project's root, which is `.`."""
    absolute: str | None = None
    """From the root of the disk, without its first slash."""
    guesses: Sequence[str] = ()
    """What it may be, from the project's root."""
    may_be_folder: bool = False


def _changes(step: Effects, workspace: Workspace | None) -> Iterator[_Change]:
    files = [*step.writes, *step.edits]
    if isinstance(step, Step):
        files += step.adjusts
        yield from map(_unknown, step.unresolved)
        for words in rough_commands(step.unparsed):
            yield from map(_unknown, words)
    in_shell = isinstance(step, Step)
    for path in files:
        yield _located(path, workspace, in_shell)
    for path in (*step.touches, *step.deletes):
        yield _located(path, workspace, in_shell)._replace(may_be_folder=True)


def _unknown(path: str) -> _Change:
    """Of `$dir/db/a.sql`, any ending may be the path in the project."""
    names = [name[-_MAX_NAME:] for name in posixpath.normpath(path).split("/") if name][-_MAX_FOLDERS:]
    return _Change(guesses=["/".join(names[start:]) for start in range(len(names))])


def _located(path: str, workspace: Workspace | None, in_shell: bool) -> _Change:
    path = posixpath.normpath(path.strip().replace("\\", "/"))
    if path.count("/") > _MAX_FOLDERS or any(len(name) > _MAX_NAME for name in path.split("/")):
        return _unknown(path)
    if workspace is None:
        return _with_no_root(path)
    if workspace.is_virtual and not in_shell:
        path = path.lstrip("/")
    absolute = posixpath.normpath(posixpath.join(workspace.root, path))
    folder = f"{workspace.root.rstrip('/')}/"
    if f"{absolute}/".startswith(folder):
        return _Change(absolute[len(folder) :] or ".", absolute.lstrip("/"))
    if folder.startswith(f"{absolute.rstrip('/')}/"):  # A folder above the project holds all of it.
        return _Change(absolute=absolute.lstrip("/"), guesses=["."])
    return _Change(absolute=absolute.lstrip("/"), guesses=[posixpath.basename(absolute)])


def _with_no_root(path: str) -> _Change:
    if path.startswith("/"):  # A virtual path, or a real one with the root somewhere along it.
        return _Change(path.lstrip("/") or ".", path.lstrip("/"), _unknown(path).guesses)
    if path.partition("/")[0] in ("..", "~"):
        return _unknown(path)
    return _Change(path)


class _GlobSet:
    """Globs from the project's root. One that starts with a slash is tried from the root of the disk too."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._in_project = Globs(globs)
        absolute = [glob for glob in globs if glob.startswith("/")]
        exceptions = [glob for glob in globs if glob.startswith("!")]
        self._absolute = Globs([*absolute, *exceptions] if absolute else [])

    def covers(self, change: _Change) -> bool:
        return _matches(self._in_project, change.in_project) or _matches(self._absolute, change.absolute)


def _matches(globs: Globs, path: str | None) -> bool:
    # With the slash, the folder `src` is itself among `src/**`.
    return path is not None and (globs.match(path) or globs.match(f"{path}/\0"))


class _Allowed(_GlobSet):
    def __init__(self, globs: Sequence[str]) -> None:
        # `.gitignore` would let `src/` stand for `vendor/src/` too, which nobody means by "outside src/".
        super().__init__([f"./{glob}" if re.fullmatch(r"[^*!/]+/?", glob) else glob for glob in globs])


class _Watched(_GlobSet):
    def __init__(self, globs: Sequence[str]) -> None:
        super().__init__(globs)
        self._names = [posixpath.normpath(glob).strip("/").split("/") for glob in globs if not glob.startswith("!")]

    def covers(self, change: _Change) -> bool:
        if super().covers(change) or any(_matches(self._in_project, guess) for guess in change.guesses):
            return True
        path = change.in_project or ("." if "." in change.guesses else None)
        return path is not None and any(_reaches(path, names, change.may_be_folder) for names in self._names)


def _reaches(path: str, glob: Sequence[str], may_be_folder: bool) -> bool:
    """Return whether a path takes in a glob's files: as a folder above them, or by wildcards of its own."""
    if path == ".":
        return may_be_folder
    names = path.split("/")
    for place, (name, wanted) in enumerate(zip(names, glob, strict=False)):
        if name == "**":  # From `find`, which goes to any depth.
            return fnmatchcase(glob[-1], names[-1]) or (place < len(glob) - 1 and glob[-1] == "**")
        is_hidden = wanted.startswith(".") and not name.startswith(".")  # The shell's `*` leaves those out.
        if is_hidden or not fnmatchcase(wanted, name):
            return False
    return may_be_folder or len(names) >= len(glob)
