"""Running counts of tool use. They live in the ledger, so they outlast the messages."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from typing_extensions import TypedDict

from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._core.outcome import ToolState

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
        self._stored.update(tallied(self._stored, name, input, state, turn, step))


def tallied(
    stored: StoredTallies, name: str, input: Mapping[str, Any], state: ToolState, turn: int, step: int
) -> StoredTallies:
    """Return the tallies with one more outcome."""
    tools, name = stored["tools"].copy(), name[:MAX_TOOL_NAME]
    before = tools.get(name)
    calls, streak = (before["calls"], before["failure_streak"]) if before else (0, 0)
    if before is None and len(tools) >= MAX_TOOLS:
        del tools[min(tools, key=lambda other: (tools[other]["last_step"], other))]
    tools[name] = {
        "calls": calls + 1,
        "failure_streak": streak + 1 if state == "output-error" else 0,
        "last_step": step,
        "last_turn": turn,
    }
    call = fingerprint(name, input, str(turn))
    return {"tools": tools, "last_call": call, "repeats": stored["repeats"] + 1 if call == stored["last_call"] else 1}
