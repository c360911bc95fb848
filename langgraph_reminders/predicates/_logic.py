"""Combining predicates, and latching."""

from functools import reduce
from operator import and_, or_

from langgraph_reminders import Predicate, ReminderContext, fingerprint
from langgraph_reminders._arguments import Share, Words, checked
from langgraph_reminders.predicates._arguments import Test, described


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
def once(id: Words) -> Predicate:
    """True until `id` is latched, which happens when it has helped a reminder to be delivered.

    Ids are shared by all reminders of a thread.
    """
    return Predicate(lambda ctx: ctx.once(id))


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
