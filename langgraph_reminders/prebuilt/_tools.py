"""Failures, loops and denials, for any tools."""

from typing import Any, Unpack

from langgraph_reminders import Reminder, ReminderContext, ReminderOptions, ToolOutcome, fingerprint, quote
from langgraph_reminders._arguments import Positive, checked
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named, on_outcome, tool_name
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Test, Tools, name_test
from langgraph_reminders.predicates._calls import Repeats


@checked
def tool_reminder(tool: Tools, text: Any, when: Test | None = None, **options: Unpack[ReminderOptions]) -> Reminder:
    """Send `text` after each outcome of `tool`, or those for which `when` holds."""
    name = named("tool", tool, fingerprint(named("", text if callable(text) else str(text), when))[:8])
    given = options if when is None else {"when": when, **options}
    return build(text, given, when=tool_output(tool), name=name, target="tool-output")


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
        options,
        when=tool_output(tool, state="output-error"),
        found=finding(f"the tool has failed {after} times in a row", find),
        name=named("failure-spiral", tool, None if after == 3 else after),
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
            memory = ctx.memory
            memory["calls"] = [*memory.get("calls", []), call][-cycle:]

    def find(ctx: ReminderContext) -> Facts:
        calls = ctx.memory.pop("calls", [])  # Forgotten on delivery, so the next warning takes a whole new loop.
        if len(calls) >= times and calls[-times:].count(calls[-1]) == times:
            return {"pattern": f"made the same call {times} times, with the same result"}
        if len(calls) == cycle and calls[0] != calls[1] and calls == calls[:2] * (cycle // 2):
            return {"pattern": "been alternating between the same two calls, with the same results"}
        return None

    return build(
        "You have {pattern}. Repeating won't change that: use what you have, or try something else.",
        options,
        when=tool_output(),
        found=finding("the latest calls make a new loop", find),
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
        options,
        when=tool_output(state="output-denied"),
        found=finding("the call was denied", find),
        name="denied",
        target="tool-output",
    )
