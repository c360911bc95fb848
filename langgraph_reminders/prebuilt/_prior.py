"""A call that should have come after another."""

from collections.abc import Callable, Mapping
from itertools import dropwhile
from typing import Annotated, Any, Unpack

from langgraph_reminders import Reminder, ReminderContext, ToolOutcome, quote
from langgraph_reminders._arguments import Must, checked
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named, on_outcome, tool_name
from langgraph_reminders.prebuilt._recent import Recent
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Tools, name_test

_Key = Annotated[
    str | Callable[[Mapping[str, Any]], object],
    Must("an argument's name, or a function of the arguments", (str, Callable), bool),
]


@checked
def requires_prior(tool: Tools, prior: Tools, key: _Key, **options: Unpack[Options]) -> Reminder:
    """Speak up, once for each key, when `tool` ran with no earlier successful `prior` call for the same key.

    Args:
        tool: The tool that has a prerequisite.
        prior: The tool that should have come first.
        key: The argument that ties the two together, or a function of the arguments. `None` is ignored.
        **options: Those of `reminder()`.
    """
    template = "You ran {tool} for {key} without {prior} first. Do that now, and check your work against it."
    return missed_prior(named("requires-prior", tool, prior, key), template, tool, prior, key, options)


def missed_prior(name: str, template: str, tool: Tools, prior: Tools, key: _Key, options: Options) -> Reminder:
    needs_prior, is_prior = name_test(tool), name_test(prior)
    prior_name = tool_name(prior) if isinstance(prior, str) else "the step that it depends on"

    def key_of(outcome: ToolOutcome) -> object:
        return key(outcome.input) if callable(key) else outcome.input.get(key)

    def prepares(outcome: ToolOutcome) -> bool:
        return outcome.succeeded and bool(is_prior(outcome.name))

    @on_outcome
    def watch(ctx: ReminderContext, outcome: ToolOutcome) -> None:
        ran = outcome.executed and needs_prior(outcome.name)
        if (ran or prepares(outcome)) and (value := key_of(outcome)) is not None:
            was_known = Recent(ctx, "known").renew(value)
            if ran and not was_known:
                Recent(ctx, "due", 50).add([outcome.message.tool_call_id, value])

    @on_outcome
    def find(ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        due, call, value = Recent(ctx, "due", 50), outcome.message.tool_call_id, key_of(outcome)
        if not due.count([call, value]):
            return None
        due.discard([call, value])
        if Recent(ctx, "known").is_full:  # Memory may have forgotten the key, so ask the history.
            earlier = dropwhile(lambda other: other.message.tool_call_id != call, ctx.outcomes())
            if any(prepares(other) and key_of(other) == value for other in earlier):
                return None
        shown = quote(value, 200)
        return {"tool": tool_name(outcome.name), "prior": prior_name, "key": shown, "path": shown}

    found = finding("no earlier call prepared for this one", find)
    return build(template, options, when=tool_output(tool), found=found, observe=watch, name=name, target="tool-output")
