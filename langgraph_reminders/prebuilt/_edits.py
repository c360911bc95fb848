"""How a coding agent changes files. The defaults fit the tools of `deepagents`."""

from typing import Unpack

from pydantic import PositiveInt

from langgraph_reminders import Reminder, ToolOutcome
from langgraph_reminders._catalogue.shell.commands import is_unknown
from langgraph_reminders._catalogue.shell.effects import merged
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.prebuilt._build import Options, build
from langgraph_reminders.prebuilt._known_files import KnownFiles
from langgraph_reminders.prebuilt._paths import PathCounter, was_read
from langgraph_reminders.prebuilt._prior import missed_prior
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Tools
from langgraph_reminders.predicates._toolset import SHELLS, EffectsOf, Toolset


@checked
def read_before_edit(
    *,
    read: Tools = "read_file",
    write: Tools = "write_file",
    edit: Tools = "edit_file",
    shell: Tools = SHELLS,
    path_key: Words = "file_path",
    root: Words | None = None,
    effects: EffectsOf | None = None,
    hold: bool = False,
    **options: Unpack[Options],
) -> Reminder:
    """Speak up at an edit of a path that was never read or written.

    With `hold`, the edit is held before it runs. Relative paths start from `root`, or where the agent's backend says.
    """
    toolset = Toolset(read=read, write=write, edit=edit, shell=shell, path_key=path_key, effects=effects)
    known = KnownFiles(options.get("name") or "read-before-edit", toolset, root)
    template = "You haven't read {path}, but went to edit it. Read it, and check that the edit fits."
    return missed_prior("read-before-edit", template, known, None, "a read", hold, was_read(toolset, root), options)


def _changes(name: str, toolset: Toolset, field: str, after: int, root: str | None) -> PathCounter:
    def changed(outcome: ToolOutcome) -> list[str]:
        return [path for step in toolset.done(outcome) for path in getattr(step, field)]

    def passes(outcome: ToolOutcome) -> bool:
        if not (outcome.succeeded and toolset.is_shell(outcome.name)):
            return False
        done = merged(toolset.done(outcome))
        return not done.changes or any(map(is_unknown, done.commands))

    return PathCounter(name, after, root, changed, passes=passes)


@checked
def file_churn(
    after: PositiveInt = 5,
    *,
    read: Tools = "read_file",
    edit: Tools = "edit_file",
    shell: Tools = SHELLS,
    path_key: Words = "file_path",
    root: Words | None = None,
    effects: EffectsOf | None = None,
    **options: Unpack[Options],
) -> Reminder:
    """Speak up at the `after`th edit of one path. From then on, a successful check in `shell` resets the counts."""
    template = "You have edited {path} {times}. Read it again as a whole, and plan the rest of the change."
    toolset = Toolset(read=read, edit=edit, shell=shell, path_key=path_key, effects=effects)
    counter = _changes(options.get("name") or "file-churn", toolset, "edits", after, root)
    return counter.reminder("file-churn", template, options, was_read(toolset, root))


@checked
def prefer_edit(
    after: PositiveInt = 3,
    *,
    write: Tools = "write_file",
    shell: Tools = SHELLS,
    path_key: Words = "file_path",
    root: Words | None = None,
    effects: EffectsOf | None = None,
    **options: Unpack[Options],
) -> Reminder:
    """Speak up when one path is written whole for the `after`th time. Counts reset as in `file_churn`."""
    template = "You have written all of {path} {times}. For small changes, edit it in place."
    toolset = Toolset(write=write, shell=shell, path_key=path_key, effects=effects)
    counter = _changes(options.get("name") or "prefer-edit", toolset, "writes", after, root)
    return counter.reminder("prefer-edit", template, options)


@checked
def verify_after_change(tools: Tools = ("edit_file", "write_file", "execute"), **options: Unpack[Options]) -> Reminder:
    """After a successful edit, write or shell command, ask the model to check its effect."""
    return build(
        "Check that this had the effect you intended before you build on it.",
        options,
        when=tool_output(tools, state="output-available"),
        name="verify-after-change",
        target="tool-output",
    )
