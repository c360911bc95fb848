"""Combining predicates, and latching."""

from functools import reduce
from operator import and_, or_
from typing import Annotated, Literal
from weakref import WeakKeyDictionary

from pydantic import Field

from langgraph_reminders import Predicate, ReminderContext, fingerprint
from langgraph_reminders._support.arguments import KeySource, Share, Timeout, Words, checked
from langgraph_reminders._support.patterns import is_from_data
from langgraph_reminders.predicates._arguments import Test, described

_Lifetime = Annotated[Timeout | Literal["store"], Field(description="a timedelta above zero, or 'store'")]

_DRAWS = WeakKeyDictionary[ReminderContext, list[str]]()
"""The draws of each evaluation that is under way, so that two in one condition are independent."""


@checked
def predicate(fn: Test) -> Predicate:
    """Make a sync or async function composable. It also works as a decorator."""
    return fn if isinstance(fn, Predicate) else Predicate(fn)


@described
def always() -> Predicate:
    """True every time."""
    return Predicate(lambda ctx: True)


@checked
def all_of(*predicates: Test) -> Predicate:
    """True when all are, as `&`."""
    return reduce(and_, map(predicate, predicates)) if predicates else always()


@checked
def any_of(*predicates: Test) -> Predicate:
    """True when any is, as `|`."""
    return reduce(or_, map(predicate, predicates)) if predicates else ~always()


@checked
def not_(p: Test) -> Predicate:
    """True when it is false, as `~`."""
    return ~predicate(p)


@described
def once(id: Words, *, per: KeySource | None = None, ttl: _Lifetime | None = None) -> Predicate:
    """True until `id` is latched, which happens when it has helped a reminder to be delivered.

    Args:
        id: The latch's name, which all reminders of a thread share.
        per: Keep the latch in the store, where it holds in every thread with the same key. It is a sync or async
            function of the context that gives the key, such as `authenticated_user`, or a field of the run's context.
        ttl: How long a latch in the store holds: a time from when it was taken, or `"store"` for the store's own
            `default_ttl`. By default it holds for good.
    """
    if per is None and ttl is not None:
        raise ValueError("once(): ttl= is for a latch in the store, so it needs per=. In one thread, use cooldown=.")
    if per is None and is_from_data():
        return Predicate(lambda ctx: ctx.once_apart(id))
    if per is None:
        return Predicate(lambda ctx: ctx.once(id))
    key = (lambda ctx: ctx.context_value(per)) if isinstance(per, str) else per
    return Predicate(lambda ctx: ctx.once_for(id, key, ttl=ttl))


@described
def chance(p: Share) -> Predicate:
    """True with probability `p`. The thread, the boundary and the reminder decide, so a replay agrees.

    Without a thread id, the user's text stands in for it.
    """

    def test(ctx: ReminderContext) -> bool:
        call = ctx.tool_outcome.message.tool_call_id if ctx.tool_outcome else ""
        earlier = _DRAWS.setdefault(ctx, [])
        draw = fingerprint(ctx.thread_id or ctx.content, f"{ctx.turn}.{ctx.step}", call, ctx.name, *earlier)
        earlier.append(draw)
        return int(draw, 16) < p * (1 << 4 * len(draw))

    return Predicate(test)
