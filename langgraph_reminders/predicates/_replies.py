"""What the assistant wrote, and windows over its replies."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice
from typing import Annotated

from pydantic import Field, NonNegativeInt

from langgraph_reminders import Predicate, ReminderContext
from langgraph_reminders._support.patterns import compiled
from langgraph_reminders.predicates._arguments import Regex, Test, count_test, described
from langgraph_reminders.predicates._logic import all_of, any_of, predicate

_Window = Annotated[int, Field(ge=1, le=200)]


@described
def last_assistant_length(
    *, eq: NonNegativeInt | None = None, gte: NonNegativeInt | None = None, lte: NonNegativeInt | None = None
) -> Predicate:
    """True when the latest reply has that many characters. No reply has 0."""
    fits = count_test("last_assistant_length", eq, gte, lte)
    return Predicate(lambda ctx: fits(ctx.reply.length if ctx.reply else 0))


@described
def last_assistant_matches(regex: Regex) -> Predicate:
    """True when the regular expression is found in the text of the latest reply."""
    pattern = compiled(regex)
    return Predicate(lambda ctx: ctx.reply is not None and pattern.search(ctx.reply.text) is not None)


@described
def within_last_n(n: _Window, p: Test) -> Predicate:
    """True when `p` holds for any of the last `n` replies."""
    return _window(any_of, n, predicate(p))


@described
def every_of_last_n(n: _Window, p: Test) -> Predicate:
    """True when there are `n` replies, and `p` holds for each of the last `n`."""
    return _window(all_of, n, predicate(p))


def _window(combine: Callable[..., Predicate], n: int, condition: Predicate) -> Predicate:
    def holds(age: int, ctx: ReminderContext) -> bool | Awaitable[bool]:
        reply = next(islice(ctx.replies(), age, None), None)
        return reply is not None and condition(ctx.as_of(reply))

    window = Predicate(combine(*(partial(holds, age) for age in range(n))), needs=condition.needs)
    window.observers = condition.observers  # Once each, however wide the window is.
    return window
