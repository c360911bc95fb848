"""Rules, to-do lists and unverified work."""

from collections.abc import Mapping
from typing import Any, Unpack

from langgraph_reminders import Reminder, ReminderContext, ReminderOptions, fingerprint, quote
from langgraph_reminders._arguments import Positive, Words, checked
from langgraph_reminders._compat.deepagents import FILES_KEY, SUBAGENT_TOOL, file_versions
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named
from langgraph_reminders.predicates import tool_idle
from langgraph_reminders.predicates._arguments import Tools, name_test

_MAX_TODOS = 20


def pinned(text: Any, **options: Unpack[ReminderOptions]) -> Reminder:
    """Keep a rule in context: send it once, and again at the first boundary after its copy is gone."""
    name = named("pinned", text if isinstance(text, str) or callable(text) else str(text))
    return build(text, options, name=name, target=EVERY_CALL, skip_unchanged=True)


@checked
def todo_reminder(
    tool: Words = "write_todos", after_steps: Positive = 5, *, key: Words = "todos", **options: Unpack[Options]
) -> Reminder:
    """Nudge when the to-do list has gone unused for `after_steps` steps, once until it is next used.

    It is silent when every item is done, and in an agent whose state has no `key`, as that lacks the tool.
    """

    def find(ctx: ReminderContext) -> Facts:
        last_used = ctx.tools[tool].last_step if tool in ctx.tools else 0
        if ctx.memory.get("nudged_after") == last_used or not (last_used or ctx.state_declares(key)):
            return None
        todos = [one if isinstance(one, Mapping) else {"content": one} for one in ctx.state_value(key) or ()]
        open_items = [one for one in todos if one.get("status") != "completed"]
        if todos and not open_items:
            return None
        ctx.memory["nudged_after"] = last_used
        lines = [f"- {quote(one.get('content', one), 200)}" for one in open_items[:_MAX_TODOS]]
        return {"tool": tool, "items": "\n".join(["Open items:", *lines]) if lines else ""}

    return build(
        "You haven't used `{tool}` lately. If this work has several steps, bring the list up to date.\n{items}",
        options,
        when=tool_idle(tool, after_steps),
        found=finding("the agent has a list that isn't done, and no nudge since its last use", find),
        name=named("todo", None if tool == "write_todos" else tool),
        target="steer",
    )


@checked
def verify_before_finish(
    changed: Tools = ("write_file", "edit_file", "delete", "task"),
    verified: Tools = ("execute",),
    **options: Unpack[Options],
) -> Reminder:
    """Send the model back when it answers after a tool in `changed` succeeded, and none in `verified` has since.

    It is silent in an agent that has no tool in `verified`. Where `deepagents` keeps the files in state, a
    subagent's `task` counts only if they changed.
    """
    changes, verifies = name_test(changed), name_test(verified)

    def watch(ctx: ReminderContext) -> None:
        outcome, files = ctx.tool_outcome, _files_mark(ctx) if changes(SUBAGENT_TOOL) else None
        if outcome and outcome.succeeded:
            only_read = outcome.name == SUBAGENT_TOOL and files and files == ctx.memory.get("files")
            if verifies(outcome.name) or (changes(outcome.name) and not only_read):
                ctx.memory["unverified"] = not verifies(outcome.name)
        if files and (not ctx.batch or outcome is ctx.batch[-1]):
            ctx.memory["files"] = files

    def find(ctx: ReminderContext) -> Facts:
        can_verify = ctx.available_tools is None or any(map(verifies, ctx.available_tools))
        return {} if can_verify and ctx.memory.pop("unverified", False) else None

    return build(
        "You made changes and haven't checked them since. Run the relevant tests or checks, or say that you couldn't. "
        "Then give your whole final answer.",
        options,
        found=finding("a change is unverified, and the agent has a tool to verify it", find),
        observe=watch,
        name="verify-before-finish",
        target="finish",
    )


def _files_mark(ctx: ReminderContext) -> str | None:
    return fingerprint(file_versions(ctx.state_value(FILES_KEY))) if ctx.state_declares(FILES_KEY) else None
