"""An agent that goes round in circles."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Unpack

from langchain_core.messages import AIMessage

from langgraph_reminders import Reminder, ReminderContext, ToolOutcome, fingerprint
from langgraph_reminders._support.arguments import checked
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding
from langgraph_reminders.prebuilt._expects import NO_REPEAT, subject_of
from langgraph_reminders.prebuilt._results import call_of, exchange_mark, remarks_in
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Tools, name_test
from langgraph_reminders.predicates._calls import Repeats

_LONGEST_CYCLE = 8
_LOOPS = 20
_ADVICE = "Repeating won't change that: use what you have, or try something else."
_FIRM_ADVICE = "You are still stuck. Stop repeating this, and tell the user what is blocked and why."


@checked
def loop_reminder(times: Repeats = 3, exempt: Tools = (), **options: Unpack[Options]) -> Reminder:
    """Speak up when a call, a batch or a cycle of up to 8 of them comes `times` times running with the same results.

    Two that alternate need one round fewer. If the loop goes on, the reminder gets firmer, and waits twice as long
    each time. Results that differ only in a duration or a timestamp are the same, and so are calls that differ only in
    a remark, such as a `note` or a `description`. Polling that gets new results is no loop, and neither is anything
    that involves an `exempt` tool.
    """
    is_exempt = name_test(exempt)

    def record(ctx: ReminderContext, batch: Sequence[ToolOutcome]) -> None:
        steps = ctx.memory.pop("calls", [])
        if not any(is_exempt(outcome.name) for outcome in batch):
            ctx.memory["calls"] = [*steps, _mark_of_set(list(map(_mark, batch)))][-times * _LONGEST_CYCLE :]

    def watch(ctx: ReminderContext) -> None:
        if ctx.boundary in ("user", "answer"):
            ctx.memory.clear()
        elif ctx.batch and ctx.tool_outcome is ctx.batch[-1]:
            record(ctx, ctx.batch)
        elif ctx.tool_outcome and not any(other is ctx.tool_outcome for other in ctx.batch):
            record(ctx, [ctx.tool_outcome])  # Older outcomes, if any are new, come singly.

    def find(ctx: ReminderContext) -> Facts:
        steps = ctx.memory.pop("calls", [])  # Forgotten on delivery, so the next warning takes a whole new loop.
        if (found := _cycle(steps, times)) is None:
            return None
        period, rounds = found
        loop = _mark_of_set(steps[-period:])
        warned = ctx.memory.get("warned", {})
        warnings, quiet_until = warned.pop(loop, (0, 0))
        if ctx.total_steps < quiet_until:
            return None
        warned[loop] = [warnings + 1, ctx.total_steps + period * rounds * 2**warnings]
        ctx.memory["warned"] = dict(list(warned.items())[-_LOOPS:])
        ctx.subject = subject_of(_latest_calls(ctx, period))
        return {"pattern": _pattern(period, rounds, len(ctx.batch)), "advice": _FIRM_ADVICE if warnings else _ADVICE}

    return build(
        "You have {pattern}. {advice}",
        options,
        when=tool_output(),
        found=finding("the latest calls make a new loop", find),
        expects=NO_REPEAT,
        within=1,
        observe=watch,
        name="loop",
        target="tool-output",
    )


def _mark(outcome: ToolOutcome) -> str:
    return exchange_mark(outcome, ignoring=remarks_in(outcome, may_store=outcome.succeeded))


def _latest_calls(ctx: ReminderContext, steps: int) -> Iterator[object]:
    batches = (message.tool_calls for message in reversed(ctx.messages) if isinstance(message, AIMessage))
    return map(call_of, [*ctx.batch, *islice(ctx.outcomes(), sum(map(len, islice(batches, steps))))])


def _mark_of_set(marks: list[str]) -> str:
    """Return one mark for several, whatever their order. A single one stands for itself."""
    distinct = sorted(set(marks))
    return distinct[0] if len(distinct) == 1 else fingerprint(*distinct)


def _cycle(steps: list[str], times: int) -> tuple[int, int] | None:
    """Return the length of the shortest cycle that the steps end in, and the rounds that it takes to be a loop."""
    if steps.count(steps[-1] if steps else "") < 2:
        return None
    for period in range(1, _LONGEST_CYCLE + 1):
        rounds = max(2, times - 1) if period == 2 else times
        if len(steps) >= period * rounds and steps[-period * rounds :] == steps[-period:] * rounds:
            return period, rounds
    return None


def _pattern(period: int, rounds: int, batch_size: int) -> str:
    if period == 2:
        return "been alternating between the same two calls, with the same results"
    if period > 2:
        return f"gone through the same {period} steps {rounds} times, with the same results"
    if batch_size > 1:
        return f"made the same calls {rounds} times, with the same results"
    return f"made the same call {rounds} times, with the same result"
