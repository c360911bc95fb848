"""Tokens used, and the size of the context."""

from typing import Annotated

from langgraph_reminders import Predicate
from langgraph_reminders.predicates._arguments import Must, Positive, described

_Size = Annotated[
    float,
    Must(
        "a whole number of tokens, or a fraction of the window such as 0.8",
        int | float,
        lambda size: size > 0 and (isinstance(size, int) or size <= 1),
    ),
]


@described
def usage_exceeds(tokens: Positive) -> Predicate:
    """True once the thread's reported usage has reached this many tokens."""
    return Predicate(lambda ctx: ctx.usage["total_tokens"] >= tokens, needs=["usage"])


@described
def context_exceeds(size: _Size) -> Predicate:
    """True while the context is at least this big: tokens as an `int`, or a share of the window as a `float`."""
    if isinstance(size, int):
        return Predicate(lambda ctx: ctx.context_tokens >= size)
    return Predicate(lambda ctx: ctx.context_tokens >= size * (ctx.context_window or 0), needs=["context_window"])
