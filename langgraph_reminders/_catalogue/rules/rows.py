"""How the records of one kind are stored."""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from langchain_core.messages import ToolMessage

from langgraph_reminders import fingerprint, strip_reminders

COVERAGE = "(coverage)"
"""The key of the one row that is no record."""


class Row(TypedDict, total=False):
    """A stored record. One without a value stands in for a record that is unknown."""

    value: Any
    absent: list[str]
    """If only some fields were kept: those that rules read and the record lacked."""
    indirect: bool
    """It came from another tool than the look-up, which may have said less."""
    has_no_key: bool
    """It is filed under the call's argument, which may be one of several names for the record."""
    source: str
    """The result that it came from, so that it is forgotten if that is deleted or redacted."""
    listing: str
    """The call that listed it, which can later show that it is gone."""
    too_large: bool
    tried: bool
    """The look-up was made in this turn, and gave no record. Asking for it again would not help."""
    no_record: bool
    """There is no such record as far as we know, so the kind is complete without it."""
    problem: str
    """Why a fetch gave no record, in words for the model."""


class Coverage(TypedDict, total=False):
    """What is known of a kind as a whole."""

    looked_up: bool
    """A look-up has answered. Until then, having no rows doesn't mean that there are no records."""
    listed_by: str
    """The tool that last listed records, without being given a key."""
    has_gap: bool
    """There may be records that have no row."""
    was_written: bool
    """A write has run in this thread."""
    tried: bool
    """A look-up was made in this turn, and nothing has changed since."""


def coverage_of(rows: Mapping[str, Any]) -> Coverage:
    coverage: Coverage = rows.get(COVERAGE, {})
    return coverage


def record_rows(rows: Mapping[str, Any]) -> Iterator[tuple[str, Row]]:
    return ((key, row) for key, row in rows.items() if key != COVERAGE)


def has_own_key(row: Row) -> bool:
    """Return whether a row is filed under the key that the record itself gives, which is then no alias."""
    return "value" in row and not row.get("has_no_key")


def call_mark(result: ToolMessage) -> str:
    return fingerprint(result.tool_call_id)[:6]


def source_of(result: ToolMessage) -> str:
    """Identify a result and its text. A reminder that is folded into it later is no change."""
    return f"{call_mark(result)}:{fingerprint(strip_reminders(result).text)[:4]}"


def disagree(first: Row, second: Row) -> bool:
    one = first.get("value")
    other = second.get("value")
    if isinstance(one, dict) and isinstance(other, dict):
        return any(one[field] != other[field] for field in one.keys() & other.keys())
    return bool(one != other)
