"""The ledger, format 1. `docs/formats.md` specifies it.

Users have these stored. A new field needs a default that means what its absence did, and a place in `_OPTIONAL`.
Any other change needs a new version and a migration.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from typing_extensions import TypeAliasType, TypedDict

from langgraph_reminders._runtime.transcript.history import Place
from langgraph_reminders._runtime.words.context import BoundaryKind, Target
from langgraph_reminders._runtime.words.outcome import ToolState
from langgraph_reminders._runtime.words.tallies import StoredTallies, no_tallies

VERSION = 1

Seconds = Annotated[float, Field(gt=-6e10, lt=2.5e11)]  # Since 1970, within what `datetime` can hold.
# pydantic's `JsonValue` says the same, but calls into Python for every value.
Json = TypeAliasType(
    "Json",
    "Annotated[str | int | bool | float | list[Json] | dict[str, Json] | None, Field(union_mode='left_to_right')]",
)
Memory = dict[str, Any]
Notice = Literal["compacted", "model_changed", "forked"]


class Request(TypedDict):
    """A user's message."""

    place: Place
    excerpt: str


class ReplyTally(TypedDict):
    turn: int
    length: int
    calls: dict[str, dict[ToolState, int]]


class Entry(TypedDict):
    """How often one reminder has fired, and its last delivery."""

    fires: int
    turn: int
    turn_fires: int
    finished_turn: int | None
    boundaries: Annotated[list[int], Field(min_length=4, max_length=4)]
    at: Seconds
    digest: str
    place: Place


class Undo(TypedDict):
    """What a fold spent, kept until it is answered, because a client can erase it by resending."""

    latches: list[str]
    entries: dict[str, Entry | None]
    memory: dict[str, dict[str, Json]]


class Hold(TypedDict):
    """A call that a reminder has held in this turn."""

    name: str
    tool: str
    fresh: bool
    """No call has run since, so it lets one call of this tool by."""
    open: bool
    """The model has yet to call it again."""
    call_id: NotRequired[str]
    call: NotRequired[str]
    said: NotRequired[str]
    """With `call`, the digests of what was held and of the reminder's text."""


class Deferred(TypedDict):
    """A text that waits for a boundary at which it may be sent."""

    key: str
    target: Target
    text: str
    once_ids: list[str]
    memory: NotRequired[Memory]
    """To store on delivery."""


class Passage(TypedDict):
    text: str | Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=4, max_length=4)]
    """Or where a stored delivery has it: the index of the message, that of the piece, the start and the end."""
    holder: NotRequired[str]
    """If set, a request needs this passage only if it has neither its text nor the message with this id."""


class Standing(TypedDict):
    """A text for the coming request, with what delivering it spends."""

    key: str
    target: Target
    passages: list[Passage]
    unless: NotRequired[str]
    """If set, the text is only for a request that was cut, and that lacks the delivery with this digest."""
    digest: NotRequired[str]
    style: NotRequired[Annotated[list[str], Field(min_length=2, max_length=2)]]
    """What stands before and after the text, unless that is the tag with the reminder's name."""
    once_ids: NotRequired[list[str]]
    memory: NotRequired[dict[str, Json]]


class Expected(TypedDict):
    """A firing that waits for its verdict, on the thread's model calls after `since` and up to `until`."""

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


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    total_tokens: int


class Section(BaseModel):
    """Everything that one scope knows. Each group of fields names the module that writes it."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)
    __setattr__ = object.__setattr__  # It is checked when it is read, so pydantic need not watch each write.

    seq: Annotated[int, Field(ge=0, lt=2**53)] = 0
    damaged: list[str] = []
    """The fields that were malformed or missing, until a boundary has counted them again."""

    # Where observation stopped (observe).
    seen: int = 0
    head: str = ""
    trail: list[str] = []
    calls: str = ""
    cutoff: int = 0
    cutoff_shift: int = 0
    """What to add to the cutoff of a summariser that counts the messages of our view, and not the stored ones."""
    unconverted: bool = False

    # The boundary after the last message seen (observe, and the step that handles it).
    boundary: BoundaryKind | None = None
    handled: bool = False
    handled_turn: int = 0
    handled_at: Seconds | None = None
    notices: list[Notice] = []
    sent: str = ""
    undo: Undo | None = None
    deferred: list[Deferred] = []
    standing: list[Standing] = []

    # Counts (counts).
    messages: int = 0
    turn: int = 0
    turn_steps: int = 0
    batches: int = 0
    answers: int = 0
    continued: int = 0
    usage: Usage = Usage(input_tokens=0, output_tokens=0, total_tokens=0)
    cached: dict[str, int] = {}
    context_tokens: int = 0
    tallies: StoredTallies = no_tallies()
    replies: list[ReplyTally] = []

    # The user and the run (observe).
    first_request: Request | None = None
    request: Request | None = None
    request_at: Seconds | None = None
    previous_request: Place | None = None
    previous_request_at: Seconds | None = None
    language: str | None = None
    time_zone: str | None = None
    model: str | None = None
    thread_id: str | None = None
    adopted: bool = False
    """The thread began without the note in its system prompt, so it must stay without."""

    # Holds (holds).
    holds: list[Hold] = []
    held: str = ""
    """The marks of the holds in context. Empty when the history has to be read for them."""
    held_in_a_row: int = 0
    refusals: int = 0
    """Those of them that an enforced rule took part in."""
    checked: str = ""
    """The last assistant message that the reminders were asked about."""
    cleared: dict[str, str] = {}
    """Each of its calls that the enforced rules have passed, with what a person has yet to be asked about it."""

    # The graph (wiring).
    graph: str = ""
    """A digest of the graph's nodes, while it has reminders that can hold."""
    may_withdraw: bool = False
    warned: list[str] = []

    # Verdicts (expectations).
    expected: list[Expected] = []
    judged: list[Annotated[list[str], Field(min_length=3, max_length=3)]] = []
    """The latest verdicts, for `explain` and the timeline: the reminder, the message, and the verdict."""
    passing: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = []
    """Each hold that matches a call which is about to run, with that call's id."""

    # The reminders' own (Ledger), and their tables (tables).
    entries: dict[str, Entry] = {}
    memory: dict[str, dict[str, Json]] = {}
    tables: dict[str, str] = {}

    @property
    def total_steps(self) -> int:
        return self.batches + self.answers

    @property
    def verdicts(self) -> dict[tuple[str, str], str]:
        return {(key, mark): kind for key, mark, kind in self.judged if kind in ("followed", "ignored")}

    @classmethod
    def read(cls, stored: object) -> "Section":
        """Return a deep copy of what is sound in a stored section, with the rest named in `damaged`."""
        fields = {name: stored[name] for name in _FIELDS if name in stored} if isinstance(stored, dict) else {}
        damaged = _REQUIRED - fields.keys()
        while True:
            try:
                section = cls.model_validate(fields)
            except ValidationError as error:
                damaged.add(_discard(fields, error.errors()[0]["loc"]))
            else:
                section.damaged = sorted({*section.damaged, *damaged})
                return section

    def dump(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value or name in _REQUIRED}


_OPTIONAL = {"damaged", "cached", "deferred", "standing", "adopted", "graph", "may_withdraw", "warned", "tables"}
_OPTIONAL |= {
    "judged",
    "cutoff_shift",
    "holds",
    "held",
    "held_in_a_row",
    "refusals",
    "checked",
    "cleared",
    "expected",
    "passing",
}
_FIELDS = tuple(Section.model_fields)
_REQUIRED = set(_FIELDS) - _OPTIONAL


def _discard(fields: dict[str, Any], path: tuple[int | str, ...]) -> str:
    """Drop the field that `path` leads into, or only one reminder's part of it, and return the field's name."""
    name = str(path[0])
    if name in ("entries", "memory") and len(path) > 1 and path[1] in fields[name]:
        fields[name] = {key: value for key, value in fields[name].items() if key != path[1]}
    else:
        del fields[name]
    return name
