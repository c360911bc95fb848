"""How a coding agent changes files. The defaults fit the tools of `deepagents`."""

from typing import Unpack

from langgraph_reminders import Reminder, ReminderContext, ToolOutcome
from langgraph_reminders._arguments import Flag, Positive, Words, checked
from langgraph_reminders.prebuilt._build import Options, build, on_outcome
from langgraph_reminders.prebuilt._paths import PathCounter, path_in
from langgraph_reminders.prebuilt._prior import missed_prior
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Tools, name_test


@checked
def read_before_edit(
    *,
    read: Tools = "read_file",
    write: Tools = "write_file",
    edit: Tools = "edit_file",
    path_key: Words = "file_path",
    root: Words = "/",
    hold: Flag = False,
    **options: Unpack[Options],
) -> Reminder:
    """Speak up at an edit of a path that was never read or written. Relative paths start from `root`.

    With `hold`, the edit is held before it runs.
    """
    reads, writes = name_test(read), name_test(write)
    return missed_prior(
        "read-before-edit",
        "You haven't read {path}, but went to edit it. Read it, and check that the edit fits.",
        edit,
        lambda name: bool(reads(name) or writes(name)),
        lambda arguments: path_in(arguments, path_key, root),
        hold,
        options,
    )


def _repeated_change(
    name: str, template: str, tool: Tools, after: int, shell: Tools, path_key: str, root: str, options: Options
) -> Reminder:
    changes, checks = name_test(tool), name_test(shell)
    counter = PathCounter(lambda outcome: changes(outcome.name), after, path_key, root)

    @on_outcome
    def watch(ctx: ReminderContext, outcome: ToolOutcome) -> None:
        counter.count(ctx, outcome)
        # Once the point has been made, changes that go on to pass a check are progress.
        if checks(outcome.name) and outcome.succeeded and ctx.memory.get("warned"):
            counter.forget(ctx)

    return build(
        template, options, when=tool_output(tool), found=counter.found, observe=watch, name=name, target="tool-output"
    )


@checked
def file_churn(
    after: Positive = 5,
    *,
    edit: Tools = "edit_file",
    shell: Tools = "execute",
    path_key: Words = "file_path",
    root: Words = "/",
    **options: Unpack[Options],
) -> Reminder:
    """Speak up at the `after`th edit of one path. From then on, a successful `shell` call resets the counts."""
    template = "You have edited {path} {count} times. Read it again as a whole, and plan the rest of the change."
    return _repeated_change("file-churn", template, edit, after, shell, path_key, root, options)


@checked
def prefer_edit(
    after: Positive = 3,
    *,
    write: Tools = "write_file",
    shell: Tools = "execute",
    path_key: Words = "file_path",
    root: Words = "/",
    **options: Unpack[Options],
) -> Reminder:
    """Speak up when one path is written whole for the `after`th time. Counts reset as in `file_churn`."""
    template = "You have written all of {path} {count} times. For small changes, edit it in place."
    return _repeated_change("prefer-edit", template, write, after, shell, path_key, root, options)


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
