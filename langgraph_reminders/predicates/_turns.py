"""Turns and steps."""

from pydantic import NonNegativeInt, PositiveInt

from langgraph_reminders import Predicate
from langgraph_reminders.predicates._arguments import described


@described
def first() -> Predicate:
    """True in the first turn."""
    return Predicate(lambda ctx: ctx.turn == 1)


@described
def first_n(n: PositiveInt) -> Predicate:
    """True in the first `n` turns."""
    return Predicate(lambda ctx: ctx.turn <= n)


@described
def after_turn(n: NonNegativeInt) -> Predicate:
    """True from turn `n + 1` on."""
    return Predicate(lambda ctx: ctx.turn > n)


@described
def every_n_turns(n: PositiveInt) -> Predicate:
    """True in turns n, 2n, 3n and so on."""
    return Predicate(lambda ctx: ctx.turn > 0 and ctx.turn % n == 0)


@described
def every_n_steps(n: PositiveInt, first_after: PositiveInt | None = None) -> Predicate:
    """True before steps f, f + n, f + 2n… of each turn, where f is `first_after`, else `n`."""
    start = first_after or n
    return Predicate(lambda ctx: (since := ctx.step - start) >= 0 and since % n == 0)
