"""What happened to the thread, the graph's own state, and the run's context."""

from typing import Any

from langgraph_reminders import Predicate, ReminderContext, fingerprint
from langgraph_reminders._support.arguments import Words
from langgraph_reminders._support.patterns import PATTERNS
from langgraph_reminders.predicates._arguments import described

_ABSENT = object()


@described
def compacted() -> Predicate:
    """True when history was summarised or trimmed since the last boundary."""
    return Predicate(lambda ctx: ctx.compacted)


@described
def model_changed() -> Predicate:
    """True at the boundary after an answer or a call from another model than the one before."""
    return Predicate(lambda ctx: ctx.model_changed)


@described
def forked() -> Predicate:
    """True at the first boundary after the state was copied to another thread."""
    return Predicate(lambda ctx: ctx.forked)


@described
def state_matches(key: Words, test: object) -> Predicate:
    """True when the state has `key`, and its value passes the function `test`, or equals `test`."""
    return Predicate(lambda ctx: _passes(ctx.state_value(key, _ABSENT), test))


@described
def context_matches(key: Words, test: object) -> Predicate:
    """True when the run's context has `key`, and its value passes the function `test`, or equals `test`."""
    return Predicate(lambda ctx: _passes(ctx.context_value(key, _ABSENT), test))


def _passes(value: object, test: object) -> Any:
    if isinstance(test, PATTERNS):
        return isinstance(value, str) and test.search(value) is not None
    return value is not _ABSENT and (test(value) if callable(test) else value == test)


@described
def state_changed(key: Words) -> Predicate:
    """True from when the value of `key` changes until the reminder is delivered.

    The value is watched at every boundary, so a cooldown or another condition delays it and loses nothing.
    """
    slot = f"state_changed:{key}"

    def watch(ctx: ReminderContext) -> None:
        value = fingerprint([ctx.state_value(key)])
        known = ctx.memory.setdefault(slot, {"value": value, "changed": False})
        if known["value"] != value:
            known.update(value=value, changed=True)

    def test(ctx: ReminderContext) -> bool:
        known = ctx.memory.get(slot, {})
        changed = bool(known.get("changed"))
        known["changed"] = False  # Kept only on delivery.
        return changed

    return Predicate(test, observe=watch)
