"""Tool use over the latest reply, and over the thread."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from langgraph_reminders import Predicate, ReminderContext
from langgraph_reminders.predicates._arguments import Tools, count_test, described, name_test
from langgraph_reminders.predicates._outcomes import InputFilter, State, TextFilter, content_test, implied_state

Repeats = Annotated[int, Field(ge=2, le=100)]

_RAN: tuple[State, ...] = ("output-available", "output-error")
_ANY: tuple[State, ...] = (*_RAN, "output-denied")


def _count(ctx: ReminderContext, named: Callable[[str], object], states: tuple[State, ...]) -> int:
    calls = reply.calls if (reply := ctx.reply) else {}
    return sum(counts.get(state, 0) for name, counts in calls.items() if named(name) for state in states)


@described
def tool_call(
    name: Tools | None = None,
    *,
    state: State | None = None,
    input: InputFilter | None = None,
    output: TextFilter | None = None,
    error_text: TextFilter | None = None,
) -> Predicate:
    """True when some call in the latest reply matches. A denied call counts only if `state` asks for it.

    `input`, `output` and `error_text` read the reply's messages, so they miss calls that are gone from it.
    """
    state = implied_state("tool_call", state, output=output, error_text=error_text)
    named = name_test(name)
    states = (state,) if state else _RAN
    counted = Predicate(lambda ctx: _count(ctx, named, states) > 0)
    if input is None and output is None and error_text is None:
        return counted
    fits = content_test(input, output, error_text)

    def found(ctx: ReminderContext) -> bool:
        outcomes = ctx.reply.outcomes() if ctx.reply else ()
        return any(named(outcome.name) and outcome.state in states and fits(outcome) for outcome in outcomes)

    return counted & found


@described
def tool_called(name: Tools) -> Predicate:
    """True when the latest reply ran this tool."""
    return tool_call(name)


@described
def any_tool_called() -> Predicate:
    """True when the latest reply ran any tool."""
    return tool_call()


@described
def tool_failed(name: Tools) -> Predicate:
    """True when this tool failed in the latest reply."""
    return tool_call(name, state="output-error")


@described
def tool_call_count(
    name: Tools,
    *,
    eq: NonNegativeInt | None = None,
    gte: NonNegativeInt | None = None,
    lte: NonNegativeInt | None = None,
) -> Predicate:
    """True when the latest reply ran this tool that many times."""
    named = name_test(name)
    fits = count_test("tool_call_count", eq, gte, lte)
    return Predicate(lambda ctx: fits(_count(ctx, named, _RAN)))


@described
def every_n_tool_calls(n: PositiveInt) -> Predicate:
    """True when this batch took the turn's count of outcomes, of any state, to or past a multiple of `n`."""
    named = name_test(None)

    def test(ctx: ReminderContext) -> bool:
        total = _count(ctx, named, _ANY) if ctx.batch else 0
        return total // n > (total - len(ctx.batch)) // n

    return Predicate(test)


@described
def tool_failed_streak(
    name: Tools,
    *,
    eq: NonNegativeInt | None = None,
    gte: NonNegativeInt | None = None,
    lte: NonNegativeInt | None = None,
) -> Predicate:
    """True when the tool's consecutive errors, across turns, are that many. For several tools, the longest."""
    named = name_test(name)
    fits = count_test("tool_failed_streak", eq, gte, lte)
    return Predicate(lambda ctx: fits(max(map(ctx.failure_streak, filter(named, ctx.tools)), default=0)))


@described
def tool_idle(name: Tools, steps: PositiveInt) -> Predicate:
    """True when the last `steps` model calls, across turns, didn't call this tool."""
    named = name_test(name)

    def test(ctx: ReminderContext) -> bool:
        last = max((ctx.tools[tool].last_step for tool in ctx.tools if named(tool)), default=0)
        return ctx.total_steps - last >= steps

    return Predicate(test)


@described
def repeated_call(times: Repeats = 3) -> Predicate:
    """True when the latest call has now been made `times` times running in its turn, with the same input."""
    return Predicate(lambda ctx: bool(ctx.batch) and ctx.tools.repeats >= times)
