"""Failures, loops, denials and missed prerequisites, for any tools."""

from collections.abc import Callable, Mapping
from itertools import dropwhile
from typing import Annotated, Any, Unpack

from langgraph_reminders import Reminder, ReminderContext, ReminderOptions, ToolOutcome, fingerprint, quote
from langgraph_reminders.prebuilt._build import Facts, Options, Recent, build, named
from langgraph_reminders.prebuilt._goal import tool_name
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Must, Positive, Test, Tools, checked, name_test
from langgraph_reminders.predicates._calls import Repeats

_Key = Annotated[
    str | Callable[[Mapping[str, Any]], object],
    Must("an argument's name, or a function of the arguments", (str, Callable)),
]


def on_outcome(function: Callable[[ReminderContext, ToolOutcome], Any]) -> Callable[[ReminderContext], Any]:
    """Call `function` only where there is an outcome to look at."""
    return lambda ctx: function(ctx, ctx.tool_outcome) if ctx.tool_outcome else None


@checked
def tool_reminder(tool: Tools, text: Any, when: Test | None = None, **options: Unpack[ReminderOptions]) -> Reminder:
    """Send `text` after each outcome of `tool`, or those for which `when` holds."""
    name = named("tool", tool, fingerprint(named("", text if callable(text) else str(text), when))[:8])
    given = options if when is None else {"when": when, **options}
    return build(text, None, given, when=tool_output(tool), name=name, target="tool-output")


@checked
def failure_spiral(tool: Tools | None = None, after: Positive = 3, **options: Unpack[Options]) -> Reminder:
    """Speak up at each failure of a tool from its `after`th in a row, and more firmly from twice that."""

    @on_outcome
    def find(ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        streak = ctx.failure_streak(outcome.name)
        if streak < after:
            return None
        advice = (
            "Read the error, and change your approach before you try again."
            if streak < 2 * after
            else "Stop calling it this way. Take another route, or tell the user what is blocking you."
        )
        return {"tool": tool_name(outcome.name), "count": streak, "advice": advice}

    return build(
        "{tool} has failed {count} times in a row. {advice}",
        find,
        options,
        when=tool_output(tool, state="output-error"),
        name=named("failure-spiral", tool),
        target="tool-output",
    )


@checked
def loop_reminder(times: Repeats = 3, exempt: Tools = (), **options: Unpack[Options]) -> Reminder:
    """Speak up when a call is made `times` times running with the same result, or two such calls alternate.

    Polling that gets new results is no loop, and neither is anything that involves an `exempt` tool.
    """
    is_exempt, cycle = name_test(exempt), 2 * max(2, times - 1)

    def watch(ctx: ReminderContext) -> None:
        outcome = ctx.tool_outcome
        if outcome is None or is_exempt(outcome.name):
            ctx.memory.clear()
        else:
            call = fingerprint(outcome.name, outcome.input, outcome.state, outcome.text or outcome.message.content)
            ctx.memory["calls"] = [*ctx.memory.get("calls", []), call][-cycle:]

    def find(ctx: ReminderContext) -> Facts:
        calls = ctx.memory.pop("calls", [])  # Forgotten on delivery, so the next warning takes a whole new loop.
        if len(calls) >= times and len(set(calls[-times:])) == 1:
            return {"pattern": f"made the same call {times} times, with the same result"}
        if len(calls) == cycle and calls[0] != calls[1] and calls == calls[:2] * (cycle // 2):
            return {"pattern": "been alternating between the same two calls, with the same results"}
        return None

    return build(
        "You have {pattern}. Repeating won't change that: use what you have, or try something else.",
        find,
        options,
        when=tool_output(),
        observe=watch,
        name="loop",
        target="tool-output",
    )


def denied_reminder(**options: Unpack[Options]) -> Reminder:
    """After a denial, tell the model not to retry the call, and why it was denied."""

    @on_outcome
    def find(ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        reason = f"The reason given: {quote(outcome.reason)}" if outcome.reason else ""
        return {"tool": tool_name(outcome.name), "reason": reason}

    return build(
        "The call to {tool} was denied and did not run. Don't retry it or work around it. {reason}",
        find,
        options,
        when=tool_output(state="output-denied"),
        name="denied",
        target="tool-output",
    )


@checked
def requires_prior(tool: Tools, prior: Tools, key: _Key, **options: Unpack[Options]) -> Reminder:
    """Speak up, once for each key, when `tool` ran with no earlier successful `prior` call for the same key.

    Args:
        tool: The tool that has a prerequisite.
        prior: The tool that should have come first.
        key: The argument that ties the two together, or a function of the arguments. `None` is ignored.
        **options: Those of `reminder()`.
    """
    needs_prior, is_prior = name_test(tool), name_test(prior)

    def key_of(outcome: ToolOutcome) -> object:
        return key(outcome.input) if callable(key) else outcome.input.get(key)

    @on_outcome
    def watch(ctx: ReminderContext, outcome: ToolOutcome) -> None:
        ran = outcome.executed and needs_prior(outcome.name)
        if (ran or (outcome.succeeded and is_prior(outcome.name))) and (value := key_of(outcome)) is not None:
            known = Recent(ctx, "known")
            if ran and not known.count(value):
                Recent(ctx, "due", 20).add(outcome.message.tool_call_id)
            known.discard(value)
            known.add(value)

    @on_outcome
    def find(ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        due, value = Recent(ctx, "due", 20), key_of(outcome)
        if not due.count(outcome.message.tool_call_id):
            return None
        due.discard(outcome.message.tool_call_id)
        if Recent(ctx, "known").is_full:  # Memory may have forgotten the key, so ask the history.
            earlier = dropwhile(lambda other: other.message is not outcome.message, ctx.outcomes())
            if any(other.succeeded and is_prior(other.name) and key_of(other) == value for other in earlier):
                return None
        before = tool_name(prior) if isinstance(prior, str) else "the step that it depends on"
        return {"tool": tool_name(outcome.name), "prior": before, "key": quote(value, 200)}

    return build(
        "You ran {tool} for {key} without {prior} first. Do that now, and check your work against it.",
        find,
        options,
        when=tool_output(tool),
        observe=watch,
        name=named("requires-prior", tool, prior, key),
        target="tool-output",
    )
