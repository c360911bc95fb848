"""Rules, to-do lists, modes and unverified work."""

from collections.abc import Mapping
from typing import Annotated, Any, Unpack

from langgraph_reminders import Reminder, ReminderContext, ReminderOptions, quote
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, named
from langgraph_reminders.predicates import tool_idle
from langgraph_reminders.predicates._arguments import Flag, Must, Positive, Tools, Words, checked, name_test

_MOMENTS = ("enter", "stay", "leave", "reenter")
_ModeTexts = Annotated[
    Mapping[str, str],
    Must(
        f"a mapping from any of {_MOMENTS} to a text",
        Mapping,
        lambda texts: texts and all(key in _MOMENTS and str.strip(text) for key, text in texts.items()),
    ),
]
_MAX_TODOS = 20


def pinned(text: Any, **options: Unpack[ReminderOptions]) -> Reminder:
    """Keep a rule in context: send it once, and again at the first boundary after its copy is gone."""
    name = named("pinned", text if isinstance(text, str) or callable(text) else str(text))
    return build(text, None, options, name=name, target=EVERY_CALL, skip_unchanged=True)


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
        find,
        options,
        when=tool_idle(tool, after_steps),
        name=named("todo", None if tool == "write_todos" else tool),
        target="steer",
    )


@checked
def mode_reminder(key: Words, texts: _ModeTexts, *, value: object = None, **options: Unpack[Options]) -> Reminder:
    """Announce a mode that is held in state.

    Args:
        key: The state key. The mode is on while that is truthy or, if `value` is given, equal to it.
        texts: For `"enter"`; `"stay"`, sent in each later turn and when the last text has left context;
            `"leave"`; and `"reenter"`, which defaults to `"enter"`. Any may be left out.
        value: The value that stands for this mode.
        **options: Those of `reminder()`.
    """

    def is_on(ctx: ReminderContext) -> bool:
        return bool(ctx.state_value(key) if value is None else ctx.state_value(key) == value)

    def watch(ctx: ReminderContext) -> None:
        memory, on = ctx.memory, is_on(ctx)
        if on != memory.get("on", False):
            entering = "reenter" if "on" in memory and "reenter" in texts else "enter"
            memory.update(on=on, due=entering if on else "leave", turn=ctx.turn)

    def find(ctx: ReminderContext) -> Facts:
        due = ctx.memory.pop("due", None)
        if due not in texts and is_on(ctx):
            if not ctx.in_context:
                due = "enter" if "enter" in texts else "stay"  # A bare "still on" would explain nothing.
            elif ctx.memory.get("turn") != ctx.turn:
                due = "stay"
        ctx.memory["turn"] = ctx.turn
        return {"text": texts[due]} if due in texts else None

    return build("{text}", find, options, observe=watch, name=named("mode", key, value), target=EVERY_CALL)


@checked
def plan_mode(
    key: Words = "plan_mode", *, value: object = None, subagent: Flag = False, **options: Unpack[Options]
) -> Reminder:
    """`mode_reminder` with texts for planning. A `subagent` is told to report, not to ask for approval."""
    rule = "Read and investigate, but change no files and run nothing that has side effects."
    outcome = (
        "Report what you find to the agent that asked." if subagent else "End with a plan for the user to approve."
    )
    texts = {
        "enter": f"Plan mode is on. {rule} {outcome}",
        "stay": f"Plan mode is still on. {rule}",
        "leave": "Plan mode is off. You may make changes now.",
        "reenter": f"Plan mode is on again. Check whether the earlier plan still fits. {rule} {outcome}",
    }
    options.setdefault("name", named("plan-mode", None if key == "plan_mode" else key))
    return mode_reminder(key, texts, value=value, **options)


@checked
def verify_before_finish(
    changed: Tools = ("write_file", "edit_file", "delete", "task"),
    verified: Tools = ("execute",),
    **options: Unpack[Options],
) -> Reminder:
    """Send the model back when it answers after a tool in `changed` succeeded, and none in `verified` has since."""
    changes, verifies = name_test(changed), name_test(verified)

    def watch(ctx: ReminderContext) -> None:
        outcome = ctx.tool_outcome
        if outcome and outcome.succeeded and (verifies(outcome.name) or changes(outcome.name)):
            ctx.memory["unverified"] = not verifies(outcome.name)

    return build(
        "You made changes and haven't checked them since. Run the relevant tests or checks, or say that you couldn't.",
        lambda ctx: {} if ctx.memory.pop("unverified", False) else None,
        options,
        observe=watch,
        name="verify-before-finish",
        target="finish",
    )
