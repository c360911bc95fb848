"""The reducer, and the state schema that uses it."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any, cast

from langgraph.graph import MessagesState

from langgraph_reminders._ledger.schema import VERSION, Ledger, Section, checked_copy
from langgraph_reminders._ledger.vouched import supersedes, vouch_for_merged
from langgraph_reminders._messages.record import strings

_RESET = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)


def merge_reminders(left: Any, right: Any) -> dict[str, Any]:
    """Merge two ledgers. This is the reducer of the `reminders` state key.

    It is pure, idempotent, commutative and associative, and never raises: malformed parts are dropped.
    The latest reset wins, then the newest format, which is kept as it is. Among equals, latches merge
    by union, and each scope keeps the section with the highest sequence number.
    """
    merged: dict[str, Any] = right if supersedes(right, left) else _merged(left, right)
    vouch_for_merged(merged)
    return merged


class ReminderState(MessagesState):
    """`MessagesState` plus the `reminders` key. Subclass it to add keys of your own."""

    reminders: Annotated[dict[str, Any], merge_reminders]


def checked_ledger(stored: object) -> dict[str, Any]:
    """Return a copy of what is well formed in a ledger. One of a newer format is returned as it is."""
    return _merged({}, stored)


def ledger_of(reset: str, latches: list[str], scopes: dict[str, Section]) -> dict[str, Any]:
    ledger: Ledger = {"version": VERSION, "latches": latches, "scopes": scopes}
    if reset:
        ledger["reset"] = reset
    return ledger  # type: ignore[return-value]  # A TypedDict is a dict.


def cleared_ledger() -> dict[str, Any]:
    """Return an empty ledger that outranks every earlier one, so no stale copy can bring them back."""
    return ledger_of(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"), [], {})


def _merged(left: Any, right: Any) -> dict[str, Any]:
    left_rank, right_rank = _rank(left), _rank(right)
    if left_rank > right_rank:
        left, right, right_rank = {}, left, left_rank
    elif left_rank < right_rank:
        left = {}
    reset, version = right_rank
    if not version:
        return {}
    if version > VERSION:
        return cast(dict[str, Any], max(left, right, key=_canonical) if left else right)

    lefts, rights, scopes = _scopes(left), _scopes(right), {}
    for scope in sorted(lefts | rights):
        if section := _newer(lefts.get(scope), rights.get(scope)):
            scopes[scope] = section
    return ledger_of(reset, sorted({*strings(left.get("latches")), *strings(right.get("latches"))}), scopes)


def _rank(ledger: object) -> tuple[str, int]:
    """Return a ledger's last reset and its format version, which is 0 for what is no ledger."""
    if not isinstance(ledger, dict):
        return "", 0
    version, reset = ledger.get("version"), ledger.get("reset")
    if type(version) is not int or version < VERSION or (version > VERSION and not _canonical(ledger)):
        return "", 0
    return reset if isinstance(reset, str) and _RESET.fullmatch(reset) else "", version


def _scopes(ledger: dict[str, Any]) -> dict[str, Any]:
    scopes = ledger.get("scopes")
    if not isinstance(scopes, dict):
        return {}
    return {scope: section for scope, section in scopes.items() if isinstance(scope, str)}


def _newer(first: Any, second: Any) -> Section | None:
    """Return the well-formed section with the higher sequence number, checking only one if that will do."""
    ahead = _seq(second) - _seq(first)
    newer = checked_copy(second if ahead > 0 else first)
    if (newer and ahead) or first is second:
        return newer
    other = checked_copy(first if ahead > 0 else second)
    if newer and other and newer != other:
        return max(newer, other, key=_canonical)
    return newer or other


def _seq(section: Any) -> int:
    seq = section.get("seq") if isinstance(section, dict) else None
    return seq if type(seq) is int else -1


def _canonical(value: object) -> str:
    """Return JSON that breaks ties the same way from either side, or nothing if `value` isn't JSON."""
    try:
        return json.dumps(value, sort_keys=True)
    except (TypeError, ValueError, RecursionError):
        return ""
