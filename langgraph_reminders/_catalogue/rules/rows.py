"""How a record is stored."""

from typing import Any, NotRequired, TypedDict

from langgraph_reminders import fingerprint

NO_RECORDS = "(none)"
"""The key of the row which says that a look-up has listed nothing."""


class Row(TypedDict):
    """A stored record. One without a value stands in for a record that is unknown."""

    value: NotRequired[Any]
    absent: NotRequired[list[str]]
    """If only some fields were kept: those that rules read and the record lacked."""
    indirect: NotRequired[bool]
    """Whether it came from another tool than the look-up, which may have said less."""
    source: NotRequired[str]
    """The result that it came from, so that it is forgotten if that is deleted or redacted."""
    too_large: NotRequired[bool]
    failed: NotRequired[bool]
    """The look-up has been made in this turn, and gave no record. Asking for it again would not help."""
    no_record: NotRequired[bool]
    """No tool has ever returned a record for this row, so the kind is complete without it."""
    problem: NotRequired[str]
    """Why a fetch gave no record, in words for the model."""


def source_of(call_id: str, text: str | None = None) -> str:
    return fingerprint(call_id)[:6] + ("" if text is None else f":{fingerprint(text)[:4]}")


def disagree(first: Row, second: Row) -> bool:
    one, other = first.get("value"), second.get("value")
    if isinstance(one, dict) and isinstance(other, dict):
        return any(one[field] != other[field] for field in one.keys() & other.keys())
    return bool(one != other)
