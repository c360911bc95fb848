"""What one evaluation of one reminder has written."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from langgraph_reminders._runtime.words.outcome import Objection


@dataclass(slots=True)
class Draft:
    """Its latches and memory are stored only if the text is delivered."""

    latches: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    memory: dict[str, Any] | None = None
    """A copy of the reminder's memory, from when it is first read."""
    objection: Objection | None = None
    subject: str | None = None

    def copy(self) -> "Draft":
        memory = None if self.memory is None else deepcopy(self.memory)
        return Draft(list(self.latches), dict(self.facts), memory, self.objection, self.subject)

    def roll_back(self, earlier: "Draft") -> None:
        """Undo all that was written since `earlier` was copied from this."""
        earlier = earlier.copy()
        self.latches = earlier.latches
        self.memory = earlier.memory
        self.objection = earlier.objection
        self.subject = earlier.subject
        self.facts.clear()
        self.facts.update(earlier.facts)
