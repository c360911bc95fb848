"""Running counts of tool use. They live in the ledger, so they outlast the messages."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from typing_extensions import TypedDict

from langgraph_reminders._runtime.words.outcome import ToolState
from langgraph_reminders._support.fingerprint import fingerprint, storable_text

MAX_TOOLS = 100
MAX_TOOL_NAME = 128


class ToolTally(NamedTuple):
    """One tool's use over the thread."""

    calls: int
    failure_streak: int
    """Its errors since its last success or denial."""
    last_step: int
    """The model call that last used it, counted over the thread."""
    last_turn: int


class _StoredTally(TypedDict):
    calls: int
    failure_streak: int
    last_step: int
    last_turn: int


class StoredTallies(TypedDict):
    tools: dict[str, _StoredTally]
    last_call: str
    repeats: int


def tool_key(name: str) -> str:
    """Return what a tool is counted under. A model can make up any name, and a checkpointer can't store them all."""
    return storable_text(name[:MAX_TOOL_NAME])


def no_tallies() -> StoredTallies:
    return {"tools": {}, "last_call": "", "repeats": 0}


class ToolTallies(Mapping[str, ToolTally]):
    """A `ToolTally` for each of the 100 tools used most recently, by name."""

    def __init__(self, stored: StoredTallies | None = None) -> None:
        self._stored = stored or no_tallies()

    def __getitem__(self, name: str) -> ToolTally:
        return ToolTally(**self._stored["tools"][name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored["tools"])

    def __len__(self) -> int:
        return len(self._stored["tools"])

    def __repr__(self) -> str:
        return f"ToolTallies({dict(self)})"

    @property
    def repeats(self) -> int:
        """How many times running the latest call was made with the same name and input, in this turn."""
        return self._stored["repeats"]

    def record(self, name: str, input: Mapping[str, Any], state: ToolState, *, turn: int, step: int) -> None:
        """Count one outcome. The nodes do this for you; it is for hosts that run their own loop."""
        tools = self._stored["tools"]
        name = tool_key(name)
        if name not in tools and len(tools) >= MAX_TOOLS:
            del tools[min(tools, key=lambda other: (tools[other]["last_step"], other))]
        before = self.get(name, ToolTally(0, 0, 0, 0))
        streak = before.failure_streak + 1 if state == "output-error" else 0
        tools[name] = {"calls": before.calls + 1, "failure_streak": streak, "last_step": step, "last_turn": turn}
        call = fingerprint(name, input, str(turn))
        self._stored["repeats"] = self.repeats + 1 if call == self._stored["last_call"] else 1
        self._stored["last_call"] = call
