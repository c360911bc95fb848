"""The ledger, format 1. `docs/formats.md` specifies it.

Users have these stored, so a change here needs a new version and a migration.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypeAliasType, TypedDict

from langgraph_reminders._core.context import Boundary
from langgraph_reminders._core.outcome import ToolState
from langgraph_reminders._core.tallies import StoredTallies, no_tallies

VERSION = 1
GONE = -1

Seconds = Annotated[float, Field(gt=-6e10, lt=2.5e11)]  # Since 1970, within what `datetime` can hold.
# pydantic's `JsonValue` says the same, but calls into Python for every value.
Json = TypeAliasType(
    "Json",
    "Annotated[str | int | bool | float | list[Json] | dict[str, Json] | None, Field(union_mode='left_to_right')]",
)
Memory = dict[str, Json]
Notice = Literal["compacted", "model_changed", "forked"]


class Place(TypedDict):
    """Where a message is. The index is only a hint, or `GONE`."""

    mark: str
    index: int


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
    memory: dict[str, Memory]


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    total_tokens: int


@with_config(ConfigDict(strict=True, allow_inf_nan=False))
class Section(TypedDict):
    """Everything that one scope knows."""

    seq: Annotated[int, Field(ge=0, lt=2**53)]

    # Where observation stopped.
    seen: int
    head: str
    trail: list[str]
    calls: str
    cutoff: int
    unconverted: bool

    # The boundary after the last message seen.
    boundary: Boundary | None
    handled: bool
    handled_turn: int
    handled_at: Seconds | None
    notices: list[Notice]
    sent: str
    undo: Undo | None

    # Counts.
    messages: int
    turn: int
    turn_steps: int
    batches: int
    answers: int
    continued: int
    usage: Usage
    context_tokens: int
    tallies: StoredTallies
    replies: list[ReplyTally]

    # The user and the run.
    first_request: Request | None
    request: Request | None
    request_at: Seconds | None
    previous_request: Place | None
    previous_request_at: Seconds | None
    language: str | None
    time_zone: str | None
    model: str | None
    thread_id: str | None

    entries: dict[str, Entry]
    memory: dict[str, Memory]


class Ledger(TypedDict):
    version: int
    reset: NotRequired[str]
    latches: list[str]
    scopes: dict[str, Section]


def plain(text: str) -> str:
    """Return an exact `str`, even for a member of an enum. What a run writes isn't checked again, so it must be."""
    return text[:]


def new_section() -> Section:
    return Section(
        seq=0,
        seen=0,
        head="",
        trail=[],
        calls="",
        cutoff=0,
        unconverted=False,
        boundary=None,
        handled=False,
        handled_turn=0,
        handled_at=None,
        notices=[],
        sent="",
        undo=None,
        messages=0,
        turn=0,
        turn_steps=0,
        batches=0,
        answers=0,
        continued=0,
        usage=Usage(input_tokens=0, output_tokens=0, total_tokens=0),
        context_tokens=0,
        tallies=no_tallies(),
        replies=[],
        first_request=None,
        request=None,
        request_at=None,
        previous_request=None,
        previous_request_at=None,
        language=None,
        time_zone=None,
        model=None,
        thread_id=None,
        entries={},
        memory={},
    )


@cache
def _validator() -> Callable[..., Section]:
    return TypeAdapter(Section).validator.validate_python  # Built on first use, to keep it out of the import time.


def checked_copy(section: object) -> Section | None:
    """Return a deep copy of a section, or `None` if it is malformed."""
    try:
        return _validator()(section, strict=True)
    except ValidationError:
        return None
