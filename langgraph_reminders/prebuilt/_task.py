"""To-do lists."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from langchain_core.messages import BaseMessage
from pydantic import PositiveInt

from langgraph_reminders import Reminder, ReminderContext, quote
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named
from langgraph_reminders.predicates import tool_called, tool_idle

_MAX_TODOS = 20


@checked
def todo_reminder(
    tool: Words = "write_todos", after_steps: PositiveInt = 5, *, key: Words = "todos", **options: Unpack[Options]
) -> Reminder:
    """Nudge when the to-do list has gone unused for `after_steps` steps, once until it is next used.

    After compaction, it restates the open items at once. It is silent when every item is done, and in an agent
    whose state has no `key`, as that lacks the tool.
    """
    is_idle = tool_idle(tool, after_steps)

    def watch(ctx: ReminderContext) -> None:
        if ctx.compacted:
            ctx.memory["cut"] = True

    def is_lost(ctx: ReminderContext, last_used: int) -> bool:
        is_listed = ctx.in_context and ctx.memory.get("listed_after") == last_used
        return (
            bool(ctx.compacted or ctx.memory.get("cut")) and not is_listed and not written_in(ctx.messages_in_context)
        )

    def written_in(messages: Sequence[BaseMessage]) -> BaseMessage | None:
        calls = ((message, call) for message in reversed(messages) for call in getattr(message, "tool_calls", ()))
        return next((message for message, call in calls if call["name"] == tool), None)

    def find(ctx: ReminderContext) -> Facts:
        last_used = ctx.tools[tool].last_step if tool in ctx.tools else 0
        todos = [item if isinstance(item, Mapping) else {"content": item} for item in ctx.state_value(key) or ()]
        open_items = [item for item in todos if item.get("status") != "completed"]
        if (todos and not open_items) or not (last_used or ctx.state_declares(key)):
            return None
        lines = [f"- {quote(item.get('content', item), 200)}" for item in open_items[:_MAX_TODOS]]
        if ctx.target != "user" and is_idle(ctx) and ctx.memory.get("nudged_after") != last_used:
            lead = f"You haven't used `{tool}` lately. If this work has several steps, bring the list up to date."
            ctx.memory["nudged_after"] = last_used
        elif lines and is_lost(ctx, last_used):
            lead = f"Your `{tool}` list still stands, with {len(todos) - len(open_items)} of {len(todos)} items done."
        else:
            return None
        ctx.memory["listed_after"] = last_used
        return {"lead": lead, "tool": tool, "items": "\n".join(["Open items:", *lines]) if lines else ""}

    return build(
        "{lead}\n{items}",
        options,
        found=finding("a list that isn't done has gone unused, or has left the context", find),
        placeholders=["tool"],
        expects=tool_called(tool),
        observe=watch,
        name=named("todo", None if tool == "write_todos" else tool),
        target=EVERY_CALL,
        needs=[f"tool:{tool}"],
    )
