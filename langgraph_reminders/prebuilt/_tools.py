"""Your own text after a tool, and denials."""

from typing import Any, Unpack

from langgraph_reminders import Reminder, ReminderContext, ReminderOptions, ToolOutcome, fingerprint, quote
from langgraph_reminders._support.arguments import checked
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named, on_outcome, tool_name
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Test, Tools


@checked
def tool_reminder(tool: Tools, text: Any, when: Test | None = None, **options: Unpack[ReminderOptions]) -> Reminder:
    """Send `text` after each outcome of `tool`, or those for which `when` holds."""
    name = named("tool", tool, fingerprint(named("", text if callable(text) else str(text), when))[:8])
    given = options if when is None else {"when": when, **options}
    return build(text, given, when=tool_output(tool), name=name, target="tool-output")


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
