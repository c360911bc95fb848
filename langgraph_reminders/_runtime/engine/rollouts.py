"""Putting a thread into the treated or the control group of each rollout."""

from typing import NamedTuple

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.engine.events import Assignment
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.words.keys import read_key
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.arguments import KeySource
from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._support.steps import Steps, start

_SET = "the set"


class _Draw(NamedTuple):
    """One rollout that a reminder is under: its own, or its set's."""

    name: str
    share: float
    by: KeySource | None


def assign(boundary: Boundary) -> Steps[None]:
    """A key that can't be read is reported, and the run is in no group: it gets the rules, and no untried advice."""
    setup = boundary.setup
    if not setup.heeds_rollouts:
        return
    units: dict[object, str | None] = {}  # Each key is read once, and so reported once.
    for reminder in boundary.roster.all:
        draws = _draws(setup, reminder)
        groups: list[Assignment] = []
        for draw in draws:
            if draw.by not in units:
                units[draw.by] = yield from _unit(boundary, reminder, draw.by)
            if (unit := units[draw.by]) is not None:
                groups.append(_group(draw, unit))

        if len(groups) < len(draws):
            if reminder.enforce == "advise":
                boundary.withheld.add(reminder)
        elif groups:
            overall = _both(*groups)
            boundary.groups[reminder] = {"rollout": overall}
            if _is_under_the_sets(setup, reminder):
                boundary.groups[reminder]["set_rollout"] = groups[0]
            if not overall["treated"]:
                boundary.withheld.add(reminder)


def _is_under_the_sets(setup: Setup, reminder: Reminder) -> bool:
    return setup.rollout is not None and (setup.rollout_enforced or reminder.enforce == "advise")


def _draws(setup: Setup, reminder: Reminder) -> list[_Draw]:
    draws = []
    if setup.rollout is not None and _is_under_the_sets(setup, reminder):
        draws.append(_Draw(_SET, setup.rollout, setup.rollout_by))
    if reminder.rollout is not None:
        draws.append(_Draw(reminder.key, reminder.rollout, reminder.rollout_by or setup.rollout_by))
    return draws


def _group(draw: _Draw, unit: str) -> Assignment:
    """The digest gives each unit a fixed place from 0 to 1, so raising the share only adds units."""
    digest = fingerprint(draw.name, unit)
    is_treated = int(digest, 16) < draw.share * 16 ** len(digest)
    return Assignment(share=draw.share, unit=fingerprint(unit) if draw.by else None, treated=is_treated)


def _unit(boundary: Boundary, reminder: Reminder, by: KeySource | None) -> Steps[str | None]:
    """Return what the thread is grouped by: the key that `by` gives, else its id, else its first message."""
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
    share = first["share"] * second["share"]
    treated = first["treated"] and second["treated"]
    return Assignment(share=share, unit=second["unit"], treated=treated)
