"""Turns and steps."""

from langgraph_reminders import Predicate
from langgraph_reminders._support.arguments import Natural, Positive
from langgraph_reminders.predicates._arguments import described


@described
def first() -> Predicate:
    """True in the first turn."""
    return Predicate(lambda ctx: ctx.turn == 1)


@described
def first_n(n: Positive) -> Predicate:
    """True in the first `n` turns."""
    return Predicate(lambda ctx: ctx.turn <= n)


@described
def after_turn(n: Natural) -> Predicate:
    """True from turn `n + 1` on."""
    return Predicate(lambda ctx: ctx.turn > n)


@described
def every_n_turns(n: Positive) -> Predicate:
    """True in turns n, 2n, 3n and so on."""
    return Predicate(lambda ctx: ctx.turn > 0 and ctx.turn % n == 0)


@described
def every_n_steps(n: Positive, first_after: Positive | None = None) -> Predicate:
    """True before steps f, f + n, f + 2n… of each turn, where f is `first_after`, else `n`."""
    start = first_after or n
    return Predicate(lambda ctx: (since := ctx.step - start) >= 0 and since % n == 0)
