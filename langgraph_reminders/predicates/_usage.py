"""Tokens used, and the size of the context."""

from typing import Annotated

from pydantic import Field, PositiveInt

from langgraph_reminders import Predicate
from langgraph_reminders._support.arguments import Number
from langgraph_reminders.predicates._arguments import described

_Fraction = Annotated[Number, Field(gt=0, le=1, description="a number above 0 and up to 1")]
_Size = Annotated[
    PositiveInt | _Fraction, Field(description="a whole number of tokens, or a fraction of the window such as 0.8")
]


@described
def usage_exceeds(tokens: PositiveInt) -> Predicate:
    """True once the thread's reported usage has reached this many tokens."""
    return Predicate(lambda ctx: ctx.usage["total_tokens"] >= tokens)


@described
def context_exceeds(tokens: _Size | None = None, *, fraction: _Fraction | None = None) -> Predicate:
    """True while the context has at least `tokens`, or that `fraction` of the window. A `float` is a fraction."""
    if (tokens is None) == (fraction is None):
        raise ValueError("context_exceeds(): give either tokens or fraction.")
    if isinstance(tokens, int):
        return Predicate(lambda ctx: ctx.context_tokens >= tokens)
    share = tokens or fraction or 0
    return Predicate(lambda ctx: ctx.context_tokens >= share * (ctx.context_window or 0), needs=["context_window"])
