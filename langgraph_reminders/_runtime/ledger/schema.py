"""The ledger, format 2. `docs/formats.md` specifies it.

Users have these stored. A field that is empty is not stored, so a new one needs an empty default that means what its
absence did. Any other change needs a new version and a migration.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from langgraph_reminders._runtime.transcript.history import Place
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.details import BoundaryKind
from langgraph_reminders._runtime.words.outcome import ToolState
from langgraph_reminders._runtime.words.tables import StoredTable
from langgraph_reminders._runtime.words.tallies import StoredTallies, no_tallies

VERSION = 2

Seconds = Annotated[float, Field(gt=-6e10, lt=2.5e11)]  # Since 1970, within what `datetime` can hold.
Pair = Annotated[list[str], Field(min_length=2, max_length=2)]
Memory = dict[str, Any]
"""It is replaced and never changed in place, so copies of the ledger can share it."""
Notice = Literal["compacted", "model_changed", "forked"]


@dataclass
class Cursor:
    """Where observation stopped. `cursor.py` and `observe.py` write it."""

    seen: int = 0
    """How many of the stored messages have been counted."""
    head: str = ""
    """The mark of the first of them, system prompts aside."""
    trail: list[str] = field(default_factory=list)
    """The marks of the last few."""
    calls: str = ""
    """Short marks of the latest replies."""
    sent: str = ""
    """The latest deliveries, which this ledger has counted already."""
    awaited: Literal["", "answer", "calls"] = ""
    """What the last step returned, until it is seen in the history. Its usage has been counted."""
    summary: str = ""
    """A digest of each summary that the thread has. Messages that go with no new one were deleted."""
    left_out: int = 0
    """How many stored messages the last request lacked."""
    shed: str = ""
    """The last reply whose aside was left out of requests, to keep them within the model's window."""
    retracted: dict[str, list[str]] = field(default_factory=dict)
    """For each reminder, the messages in asides that are sent without its text, as it has taken that back."""
    thread_id: str | None = None


class ReplyTally(TypedDict):
    turn: int
    length: int
    calls: dict[str, dict[ToolState, int]]


@dataclass
class Counts:
    """What has happened so far. `counts.py` writes it."""

    messages: int = 0
    turn: int = 0
    turn_steps: int = 0
    batches: int = 0
    """The steps that called tools."""
    answers: int = 0
    continued: int = 0
    """The answers that their turn went on from."""
    usage: dict[str, int] = field(default_factory=dict)
    cached: dict[str, int] = field(default_factory=dict)
    context_tokens: int = 0
    tallies: StoredTallies = field(default_factory=no_tallies)
    replies: list[ReplyTally] = field(default_factory=list)
    model: str | None = None

    @property
    def steps(self) -> int:
        return self.batches + self.answers


class Request(TypedDict):
    """A user's message."""

    place: Place
    excerpt: str


@dataclass
class User:
    """The user's messages and locale. `user.py` writes it."""

    first_request: Request | None = None
    request: Request | None = None
    request_at: Seconds | None = None
    previous_request: Place | None = None
    previous_request_at: Seconds | None = None
    language: str | None = None
    time_zone: str | None = None


class Deferred(TypedDict):
    """A text that waits for a boundary at which it may be sent."""

    key: str
    target: Target
    text: str
    once_ids: list[str]
    memory: NotRequired[Memory]
    """To store on delivery."""


@dataclass
class Pending:
    """The boundary after the last message seen. Observation opens it, and the engine handles it."""

    kind: BoundaryKind | None = None
    handled: Literal["", "quiet", "stored"] = ""
    """Whether a node has asked the reminders here, and whether it stored any text."""
    handled_turn: int = 0
    handled_at: Seconds | None = None
    notices: list[Notice] = field(default_factory=list)
    deferred: list[Deferred] = field(default_factory=list)
    warned: list[str] = field(default_factory=list)


@dataclass
class Calls:
    """What became of this turn's calls. `holds.py` writes it, and `review.py` the approvals."""

    open: dict[str, Pair] = field(default_factory=dict)
    """The reminder and the call that were held, for each tool that the model has not called since."""
    refused: dict[str, list[str]] = field(default_factory=dict)
    """A digest of each call that an enforced rule has stopped, for each tool that has not run since."""
    questions: dict[str, str] = field(default_factory=dict)
    """What a person has yet to be asked about each call of the latest batch."""
    approved: dict[str, bool] = field(default_factory=dict)
    """The calls of that batch which a person has allowed, and whether they edited each."""


class Expected(TypedDict):
    """A firing that waits for its verdict, on the thread's steps after `since` and up to `until`."""

    id: str
    key: str
    target: Target
    turn: int
    since: int
    until: int
    calls: NotRequired[dict[str, dict[ToolState, int]]]
    subject: NotRequired[str]
    mark: NotRequired[str]
    """The message that delivered it."""
    tool: NotRequired[str]
    """Set for a hold that expects only that no call which it matches runs."""


@dataclass
class Verdicts:
    """Whether the model did as it was told. `expectations.py` writes it."""

    expected: list[Expected] = field(default_factory=list)
    judged: list[Annotated[list[str], Field(min_length=3, max_length=3)]] = field(default_factory=list)
    """The latest verdicts, for `explain` and the timeline: the reminder, the message, and the verdict."""
    passing: list[Pair] = field(default_factory=list)
    """Each hold that matches a call which is about to run, with that call's id."""

    def by_delivery(self) -> dict[tuple[str, str], str]:
        return {(key, mark): kind for key, mark, kind in self.judged if kind in ("followed", "ignored")}


class Entry(TypedDict):
    """How often one reminder has fired. Only those with a limit have one."""

    fires: int
    turn: int
    turn_fires: int
    finished_turn: int | None
    boundaries: Annotated[list[int], Field(min_length=4, max_length=4)]
    """What `Ledger.boundaries` gave at its last firing, for a cooldown to count from."""
    at: Seconds
    digest: str


class Undo(TypedDict):
    """What the deliveries after one message spent. A client can erase them, by resending it or removing the reply."""

    place: Place
    turn: int
    latches: list[str]
    entries: dict[str, Entry | None]
    memory: dict[str, Memory]


@dataclass
class Section:
    """Everything that one scope knows. `Ledger` writes the fields that are no part of their own."""

    seq: Annotated[int, Field(ge=0, lt=2**53)] = 0
    """How often it has been written. Of two copies, the reducer keeps the later."""
    adopted: bool = False
    """The thread began without the note in its system prompt, so it must stay without."""
    began_with_view: bool = False
    """The thread began under `view`, which adds that note only to a prompt that it is given."""
    cursor: Cursor = field(default_factory=Cursor)
    counts: Counts = field(default_factory=Counts)
    user: User = field(default_factory=User)
    boundary: Pending = field(default_factory=Pending)
    calls: Calls = field(default_factory=Calls)
    verdicts: Verdicts = field(default_factory=Verdicts)
    entries: dict[str, Entry] = field(default_factory=dict)
    memory: dict[str, Memory] = field(default_factory=dict)
    tables: dict[str, StoredTable] = field(default_factory=dict)
    undo: list[Undo] = field(default_factory=list)

    @classmethod
    def read(cls, stored: object) -> "Section | None":
        """Return a working copy of a stored section, or `None` if it is damaged."""
        try:
            return _adapter().validate_python(stored)
        except ValidationError:
            return None

    def dump(self) -> dict[str, Any]:
        dumped = _filled(self)
        for part in ("cursor", "counts", "user", "boundary", "calls", "verdicts"):
            if fields := _filled(dumped.pop(part)):
                dumped[part] = fields
        return dumped


def _filled(part: object) -> dict[str, Any]:
    return {name: value for name, value in vars(part).items() if value}


@cache
def _adapter() -> TypeAdapter[Section]:
    return TypeAdapter(Section)  # Building it takes some milliseconds, which an import should not.
