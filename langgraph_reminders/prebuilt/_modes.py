"""Modes that the application holds in state."""

from collections.abc import Mapping
from typing import Annotated, Unpack

from pydantic import AfterValidator, Field

from langgraph_reminders import Reminder, ReminderContext
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named

_MOMENTS = ("enter", "stay", "leave", "reenter")
_SOME_TEXTS = f"a mapping from any of {_MOMENTS} to a text"


def _by_moment(texts: Mapping[str, str]) -> Mapping[str, str]:
    if not texts or not all(key in _MOMENTS and isinstance(text, str) and text.strip() for key, text in texts.items()):
        raise ValueError(_SOME_TEXTS)
    return texts


_ModeTexts = Annotated[Mapping[str, str], AfterValidator(_by_moment), Field(description=_SOME_TEXTS)]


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
        memory = ctx.memory
        on = is_on(ctx)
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

    found = finding("the model needs telling about the mode", find)
    return build(
        "{text}",
        options,
        found=found,
        observe=watch,
        name=named("mode", key, value),
        target=EVERY_CALL,
        needs=[f"state:{key}"],
    )


@checked
def plan_mode(
    key: Words = "plan_mode", *, value: object = None, subagent: bool = False, **options: Unpack[Options]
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
    options.setdefault("name", named("plan-mode", None if key == "plan_mode" else key, value))
    return mode_reminder(key, texts, value=value, **options)
