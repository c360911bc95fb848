"""What observation found since the last boundary."""

from dataclasses import dataclass, field
from typing import NamedTuple

from langgraph_reminders._runtime.ledger.schema import Section, Standing
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest


class Moment(NamedTuple):
    """A place in a thread: its turn, the coming model call of that turn, and the model calls so far."""

    turn: int
    step: int
    total_steps: int

    @classmethod
    def of(cls, section: Section) -> "Moment":
        return cls(section.turn, section.turn_steps + 1, section.total_steps)


class ModelCall(NamedTuple):
    """An assistant message: its index, what came of its calls, and its number in its turn and in the thread."""

    at: int
    outcomes: list[ToolOutcome]
    turn: int
    step: int
    number: int


@dataclass
class News:
    """
    Attributes:
        start: The index of the first new message.
        calls: The new assistant messages whose calls are all answered.
        outcomes: Their outcomes, oldest first.
        batch: Those of the batch that the model has yet to see.
        requests: The calls that the history ends in. They are left for later, so that a batch is counted whole.
        restored: Each standing text that was added to a request, as the model got it, and when.
        pending: The history ends on a boundary that has not been handled.
        removed: Messages that had been seen have left the context.
        rewound: The newest of them are among those.
        missed: So is a batch that the enforced rules had cleared, before its results were seen.
        cut: This boundary is only imagined, with nothing left in context.
        unchecked: A call ran straight after the last boundary, or in spite of a hold.
        repaired: The fields of the ledger that were damaged.
    """

    start: int = 0
    turn_before: int = 0
    calls: list[ModelCall] = field(default_factory=list)
    outcomes: list[ToolOutcome] = field(default_factory=list)
    batch: list[ToolOutcome] = field(default_factory=list)
    requests: list[ToolRequest] = field(default_factory=list)
    restored: list[tuple[Standing, str, Moment]] = field(default_factory=list)
    pending: bool = False
    removed: bool = False
    rewound: bool = False
    missed: bool = False
    cut: bool = False
    unchecked: bool = False
    repaired: list[str] = field(default_factory=list)
