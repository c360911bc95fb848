"""Tools that keep failing."""

from collections.abc import Sequence
from typing import Unpack

from langgraph_reminders import Reminder, ReminderContext, ToolOutcome, fingerprint
from langgraph_reminders._arguments import Positive, checked
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named, on_outcome, tool_name
from langgraph_reminders.prebuilt._recent import Recent
from langgraph_reminders.prebuilt._results import exchange_mark, is_failure, on_batch
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Tools, name_test

_FAILING_TOOLS, _FAILURES = 100, 1000


@checked
def failure_spiral(tool: Tools | None = None, after: Positive = 3, **options: Unpack[Options]) -> Reminder:
    """Speak up at each failure of a tool from its `after`th in a row, and more firmly from twice that.

    Failures in one batch count as one. A search that finds nothing (exit code 1, no output) is no failure.
    """

    @on_outcome
    def find(ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        attempts = ctx.memory.get(fingerprint(outcome.name), 0)
        if attempts < after or not is_failure(outcome):
            return None
        advice = (
            "Read the error, and change your approach before you try again."
            if attempts < 2 * after
            else "Stop calling it this way. Take another route, or tell the user what is blocking you."
        )
        return {"tool": tool_name(outcome.name), "count": attempts, "advice": advice}

    return build(
        "{tool} has failed {count} times in a row. {advice}",
        options,
        when=tool_output(tool, state="output-error"),
        found=finding(f"the tool has failed {after} times in a row", find),
        observe=on_batch(_count_attempts),
        name=named("failure-spiral", tool, None if after == 3 else after),
        target="tool-output",
    )


def _count_attempts(ctx: ReminderContext, batch: Sequence[ToolOutcome]) -> None:
    """Keep, for each tool whose last outcome was an error, the number of batches running in which it failed."""
    by_tool: dict[str, list[ToolOutcome]] = {}
    for outcome in batch:
        if outcome.executed or outcome.state != "output-error":  # A cancelled call says nothing about the tool.
            by_tool.setdefault(outcome.name, []).append(outcome)
    for name, outcomes in by_tool.items():
        # A streak may be older than this memory, in a thread that was stored without it.
        inherited = max(ctx.failure_streak(name) - len(outcomes), 0) if batch is ctx.batch else 0
        before = ctx.memory.pop(fingerprint(name), inherited)
        if outcomes[-1].state == "output-error":
            failures = list(map(is_failure, outcomes))
            ctx.memory[fingerprint(name)] = before + 1 if all(failures) else int(failures[-1])
    for oldest in list(ctx.memory)[:-_FAILING_TOOLS]:
        del ctx.memory[oldest]


@checked
def repeated_failure(tool: Tools | None = None, **options: Unpack[Options]) -> Reminder:
    """Speak up when a call gets the error that it got before, however long ago: the 2nd time, the 4th, the 8th…

    Failures count as in `failure_spiral`, and results compare as in `loop_reminder`.
    """
    is_watched = name_test(tool)

    def watch(ctx: ReminderContext, batch: Sequence[ToolOutcome]) -> None:
        failures = (outcome for outcome in batch if is_watched(outcome.name) and is_failure(outcome))
        for mark in dict.fromkeys(map(exchange_mark, failures)):
            Recent(ctx, limit=_FAILURES).add(mark)

    @on_outcome
    def find(ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        count = Recent(ctx, limit=_FAILURES).count(exchange_mark(outcome))
        return {"tool": tool_name(outcome.name), "count": count} if count > 1 and count.bit_count() == 1 else None

    return build(
        "This call to {tool} has now failed {count} times with the same arguments and the same error. "
        "Deal with the cause before you make it again, or tell the user what is blocking you.",
        options,
        when=tool_output(tool, state="output-error"),
        found=finding("the same call got the same error before", find),
        observe=on_batch(watch),
        name=named("repeated-failure", tool),
        target="tool-output",
    )
