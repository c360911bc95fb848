"""Reminders that a function supplies for each run."""

from dataclasses import replace

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.engine.roster import Roster
from langgraph_reminders._runtime.engine.setup import flatten
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.steps import Steps


def ask_sources(boundary: Boundary) -> Steps[None]:
    """Put each source's reminders in its place. What fails or clashes is reported, and the rest go on."""
    setup = boundary.setup
    if not setup.has_sources:
        return
    known = dict(setup.roster.by_key)
    reminders = list[Reminder]()
    for declared in setup.reminders:
        reminders += (yield from _supplied(boundary, declared, known)) if declared.is_source else [declared]
    boundary.roster = Roster(reminders, supplied=set(reminders).difference(setup.reminders))


def _supplied(boundary: Boundary, source: Reminder, known: dict[str, Reminder]) -> Steps[list[Reminder]]:
    """A client can mute a source, but for its enforced rules. While it fails, they are unknown, so no call may run."""
    ctx = Context(boundary, source, boundary.call_target)
    given: list[Reminder] = []
    admitted: list[Reminder] = []
    try:
        given += flatten((yield from ctx.call_in_thread(source.text)) or ())  # type: ignore[arg-type]
    except Exception as error:
        ctx.fail(error)
    has_failed = ctx.failed
    for reminder in given:
        try:
            if reminder.is_source:
                raise ValueError("A source must return reminders, and not another source.")
            admitted.append(boundary.setup.admit(reminder, known))
        except Exception as error:
            ctx.fail(error)
    enforced = [reminder for reminder in admitted if reminder.enforce != "advise"]
    if has_failed or len(enforced) < sum(reminder.enforce != "advise" for reminder in given):
        boundary.failing_sources.append(replace(source, enforce="deny"))
    return enforced if boundary.run.switches.silences(source.key) else admitted
