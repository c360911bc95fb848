"""Putting a thread into the treated or the control group of each rollout."""

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.engine.events import Assignment
from langgraph_reminders._runtime.words.keys import read_key
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.arguments import KeySource
from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._support.steps import Steps, start

_SET = "the set"


def assign(boundary: Boundary) -> Steps[None]:
    """A key that can't be read is reported, and the run is in no group: it gets the rules, and no untried advice."""
    setup = boundary.setup
    units: dict[object, str | None] = {}
    for reminder in boundary.roster.all if setup.heeds_rollouts else ():
        if setup.rollout is None and reminder.rollout is None:
            continue
        in_set = setup.rollout is not None and (setup.rollout_enforced or reminder.enforce == "advise")
        draws = [(_SET, setup.rollout, setup.rollout_by)] if in_set else []
        if reminder.rollout is not None:
            draws.append((reminder.key, reminder.rollout, reminder.rollout_by or setup.rollout_by))
        groups = []
        for name, share, by in draws:
            if by not in units:
                units[by] = yield from _unit(boundary, reminder, by)
            if (unit := units[by]) is not None and share is not None:
                draw = fingerprint(name, unit)
                is_treated = int(draw, 16) < share * 16 ** len(draw)
                groups.append(Assignment(share=share, unit=fingerprint(unit) if by else None, treated=is_treated))
        if draws and len(groups) == len(draws):
            boundary.groups[reminder] = {"rollout": _both(*groups)} | ({"set_rollout": groups[0]} if in_set else {})
            if not boundary.groups[reminder]["rollout"]["treated"]:
                boundary.withheld.add(reminder)
        elif draws and reminder.enforce == "advise":
            boundary.withheld.add(reminder)


def _unit(boundary: Boundary, reminder: Reminder, by: KeySource | None) -> Steps[str | None]:
    if by is None:
        first = boundary.ledger.section.user.first_request
        return boundary.run.thread_id or (first["excerpt"] if first else "null")
    ctx = Context(boundary, reminder, boundary.call_target)
    try:
        key: str = yield from ctx.call(lambda ctx: start(read_key(ctx, by, "rollout_by")))
    except Exception as error:
        ctx.fail(error)
        return None
    return key


def _both(first: Assignment, second: Assignment | None = None) -> Assignment:
    if second is None:
        return first
    share, treated = first["share"] * second["share"], first["treated"] and second["treated"]
    return Assignment(share=share, unit=second["unit"], treated=treated)
