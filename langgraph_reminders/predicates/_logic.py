"""Combining predicates, and latching."""

from collections.abc import Callable
from functools import reduce
from operator import and_, or_
from typing import Annotated

from langgraph_reminders import Predicate, ReminderContext, fingerprint
from langgraph_reminders._arguments import Must, Share, Words, checked
from langgraph_reminders._steps import Steps, settled, start
from langgraph_reminders.predicates._arguments import Test, described

_Per = Annotated[
    str | Callable[[ReminderContext], object], Must("a key of the run's context, or a function", (str, Callable), bool)
]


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
def once(id: Words, *, per: _Per | None = None) -> Predicate:
    """True until `id` is latched, which happens when it has helped a reminder to be delivered.

    Ids are shared by all reminders of a thread. With `per`, a sync or async function of the context that gives a key
    such as the user's id, the latch is kept in the store and holds in every thread with that key. A string
    names the field of the run's context that holds the key.
    """
    if per is None:
        return Predicate(lambda ctx: ctx.once(id))

    def test(ctx: ReminderContext) -> Steps[bool]:
        key = ctx.context_value(per) if isinstance(per, str) else (yield from settled(per(ctx)))
        return (yield from settled(ctx.once_for(id, key)))

    return Predicate(lambda ctx: start(test(ctx)))


@described
def chance(p: Share) -> Predicate:
    """True with probability `p`. The thread, the boundary and the reminder decide, so a replay agrees.

    Without a thread id, the user's text stands in for it.
    """

    def test(ctx: ReminderContext) -> bool:
        call = ctx.tool_outcome.message.tool_call_id if ctx.tool_outcome else ""
        draw = fingerprint(ctx.thread_id or ctx.content, f"{ctx.turn}.{ctx.step}", call, ctx.name)
        return int(draw, 16) < p * (1 << 4 * len(draw))

    return Predicate(test)
