"""What one evaluation of one reminder has written."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class Draft:
    """Its latches and memory are stored only if the text is delivered, and its facts never are."""

    latches: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    memory: dict[str, Any] | None = None
    """A copy of the reminder's memory, from when it is first read."""

    def copy(self) -> "Draft":
        return Draft(list(self.latches), dict(self.facts), None if self.memory is None else deepcopy(self.memory))

    def roll_back(self, earlier: "Draft") -> None:
        """Undo all that was written since `earlier` was copied from this."""
        earlier = earlier.copy()
        self.latches, self.memory = earlier.latches, earlier.memory
        self.facts.clear()
        self.facts.update(earlier.facts)
