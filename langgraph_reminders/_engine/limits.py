"""Caps and cooldowns."""

from datetime import timedelta

from langgraph_reminders._core.context import Target
from langgraph_reminders._core.reminder import Reminder
from langgraph_reminders._engine.events import Reason
from langgraph_reminders._engine.moment import Moment
from langgraph_reminders._ledger.schema import Entry

Refusal = tuple[Reason, str]


def capped(one: Reminder, target: Target, entry: Entry, moment: Moment) -> Refusal | None:
    if one.max_fires and entry["fires"] >= one.max_fires:
        return "cap", f"has reached max_fires={one.max_fires}"
    if entry["turn"] != moment.section["turn"]:
        return None
    if one.max_fires_per_turn:
        if entry["turn_fires"] >= one.max_fires_per_turn:
            return "cap", f"has reached max_fires_per_turn={one.max_fires_per_turn}"
    elif target == "finish" and entry["finished_turn"] == entry["turn"]:
        return "cap", "has already sent the model back once this turn"
    return None


def cooling(one: Reminder, entry: Entry, moment: Moment) -> Refusal | None:
    if isinstance(one.cooldown, timedelta):
        left = one.cooldown - timedelta(seconds=moment.timestamp - entry["at"])
        return ("cooldown", f"is cooling down for another {left}") if left > timedelta() else None
    passed = _boundaries_of(one, moment.book.boundaries()) - _boundaries_of(one, entry["boundaries"])
    if passed <= one.cooldown:
        return (
            "cooldown",
            f"is cooling down: this is boundary {passed} of the {one.cooldown} that it sits out",
        )
    return None


def _boundaries_of(one: Reminder, counts: list[int]) -> int:
    """Count the boundaries at which any of a reminder's targets is evaluated, each once."""
    turns, batches, answers, continued = counts
    targets = one.targets
    return (
        (turns if "user" in targets else 0)
        + (batches if "tool-output" in targets or "steer" in targets else 0)
        + (answers if "finish" in targets else continued if "steer" in targets else 0)
    )
