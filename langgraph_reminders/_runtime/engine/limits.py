"""Caps, cooldowns and the budget."""

from datetime import timedelta

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.events import Refusal
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.reminder import Reminder, is_counted

# The boundaries that each target's cooldown counts. An answer is "continued" if its turn went on, else "final".
_COUNTED: dict[Target, set[str]] = {
    "user": {"turns"},
    "tool-output": {"batches"},
    "steer": {"batches", "continued"},
    "tool-call": {"batches"},
    "finish": {"continued", "final"},
}


def refusal(boundary: Boundary, reminder: Reminder, target: Target, fired_now: int = 0) -> Refusal | None:
    """Return why a reminder isn't even asked, if there is a reason. It has fired `fired_now` times here."""
    if boundary.run.switches.silences(reminder.key) and (reminder.enforce == "advise" or target != "tool-call"):
        return "muted", "is muted for this run"
    if not is_counted(reminder):
        return None
    turn = boundary.ledger.section.counts.turn
    entry = boundary.ledger.section.entries.get(boundary.key_of(reminder))
    fires = fired_now + (entry["fires"] if entry else 0)
    turn_fires = fired_now + (entry["turn_fires"] if entry and entry["turn"] == turn else 0)
    if reminder.max_fires and fires >= reminder.max_fires:
        return "cap", f"has reached max_fires={reminder.max_fires}"
    if reminder.max_fires_per_turn and turn_fires >= reminder.max_fires_per_turn:
        return "cap", f"has reached max_fires_per_turn={reminder.max_fires_per_turn}"
    if entry is None:
        return None
    if target == "finish" and not reminder.max_fires_per_turn and entry["finished_turn"] == turn:
        return "cap", "has already sent the model back once this turn"
    if not reminder.cooldown:
        return None
    if isinstance(reminder.cooldown, timedelta):
        left = reminder.cooldown - timedelta(seconds=boundary.run.now.timestamp() - entry["at"])
        return ("cooldown", f"is cooling down for another {left}") if left > timedelta() else None
    passed = _counted(reminder, boundary.ledger.boundaries(target)) - _counted(reminder, entry["boundaries"])
    if passed <= reminder.cooldown:
        return "cooldown", f"is cooling down: this is boundary {passed} of the {reminder.cooldown} that it sits out"
    return None


def _counted(reminder: Reminder, boundaries: list[int]) -> int:
    """Count the boundaries at which any of a reminder's targets is evaluated, each once."""
    turns, batches, answers, continued = boundaries
    counts = {"turns": turns, "batches": batches, "continued": continued, "final": answers - continued}
    return sum(counts[kind] for kind in {kind for target in reminder.targets for kind in _COUNTED[target]})


class Budget:
    """The tokens of one boundary.

    What a source's reminders spend is not held against the host's own, nor what a withheld one would have spent
    against either.
    """

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._spent = [0, 0, 0]

    def _rank(self, reminder: Reminder) -> int:
        return 2 if reminder in self._boundary.withheld else int(reminder in self._boundary.roster.supplied)

    def precedence(self, reminder: Reminder) -> tuple[bool, int]:
        return reminder in self._boundary.roster.supplied, -reminder.priority

    def left(self, reminder: Reminder) -> int | None:
        limit = self._boundary.setup.budget
        return None if limit is None else max(limit - sum(self._spent[: self._rank(reminder) + 1]), 0)

    def spend(self, reminder: Reminder, tokens: int, *, regardless: bool = False) -> bool:
        left = self.left(reminder)
        if fits := regardless or left is None or tokens <= left:
            self._spent[self._rank(reminder)] += tokens
        return fits
