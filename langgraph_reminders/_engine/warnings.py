"""Saying, once in a thread, that something is set up so that it can't work."""

from collections.abc import Iterator

from langgraph_reminders._core.predicate import STATE_NEED
from langgraph_reminders._core.reminder import Reminder
from langgraph_reminders._engine.boundary import Boundary


def missing_keys(boundary: Boundary, reminder: Reminder) -> Iterator[str]:
    """Yield a complaint for each state key that a reminder needs, and the graph doesn't have."""
    keys = [need.removeprefix(STATE_NEED) for need in sorted(reminder.needs) if need.startswith(STATE_NEED)]
    for key in keys:
        if not boundary.run.declares(key):
            yield f"can't work, as the graph's state has no {key!r} key. Add it to the state's schema."


def warn(boundary: Boundary) -> None:
    if not boundary.run.channels:  # Outside a graph, a key that is missing may only be unwritten.
        return
    found = [(reminder.key, text) for reminder in boundary.reminders for text in missing_keys(boundary, reminder)]
    for name, text in [*found, *boundary.run.warnings.items()]:
        if boundary.ledger.warn_once(name):
            boundary.report(kind="warning", name=name, target=boundary.call_target, text=text)
