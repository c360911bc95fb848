"""The reducer, and the state schema that uses it."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any, cast

from langgraph.graph import MessagesState

from langgraph_reminders._ledger.schema import VERSION, Ledger, Section, checked_copy

_RESET = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)


def merge_reminders(left: Any, right: Any) -> dict[str, Any]:
    """Merge two ledgers. This is the reducer of the `reminders` state key.

    It is pure, idempotent, commutative and associative, and never raises: malformed parts are dropped.
    The latest reset wins, then the newest format, which is kept as it is. Among equals, latches merge
    by union, and each scope keeps the section with the highest sequence number.
    """
    ranked = [(rank, ledger) for ledger in (left, right) if (rank := rank_of(ledger))]
    if not ranked:
        return {}
    best = max(rank for rank, _ in ranked)
    ledgers = [ledger for rank, ledger in ranked if rank == best]
    reset, version = best
    if version > VERSION:
        return cast(dict[str, Any], max(ledgers, key=_canonical))

    candidates: dict[str, list[Any]] = {}
    for ledger in ledgers:
        for scope, section in scopes_of(ledger).items():
            candidates.setdefault(scope, []).append(section)
    scopes = {scope: section for scope in sorted(candidates) if (section := _newest(candidates[scope]))}
    return cast(dict[str, Any], ledger_of(reset, set().union(*map(latches_of, ledgers)), scopes))


class ReminderState(MessagesState):
    """`MessagesState` plus the `reminders` key. Subclass it to add keys of your own."""

    reminders: Annotated[dict[str, Any], merge_reminders]


def rank_of(ledger: object) -> tuple[str, int] | None:
    """Return a ledger's last reset and its format version, or `None` if it is no ledger."""
    if not isinstance(ledger, dict):
        return None
    version, reset = ledger.get("version"), ledger.get("reset")
    if type(version) is not int or version < VERSION or (version > VERSION and not _canonical(ledger)):
        return None
    return reset if isinstance(reset, str) and _RESET.fullmatch(reset) else "", version


def latches_of(ledger: dict[str, Any]) -> set[str]:
    latches = ledger.get("latches")
    return {latch for latch in latches if isinstance(latch, str)} if isinstance(latches, list) else set()


def scopes_of(ledger: dict[str, Any]) -> dict[str, Any]:
    scopes = ledger.get("scopes")
    if not isinstance(scopes, dict):
        return {}
    return {scope: section for scope, section in scopes.items() if isinstance(scope, str)}


def ledger_of(reset: str, latches: set[str], scopes: dict[str, Section]) -> Ledger:
    ledger = Ledger(version=VERSION, latches=sorted(latches), scopes=scopes)
    if reset:
        ledger["reset"] = reset
    return ledger


def cleared_ledger() -> Ledger:
    """Return an empty ledger that outranks every earlier one, so no stale copy can bring them back."""
    return ledger_of(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"), set(), {})


def _newest(sections: list[Any]) -> Section | None:
    """Return the well-formed section with the highest sequence number, checking as few as possible."""
    numbered = [one for one in sections if isinstance(one, dict) and type(one.get("seq")) is int]
    for seq in sorted({one["seq"] for one in numbered}, reverse=True):
        sound = [copy for one in numbered if one["seq"] == seq and (copy := checked_copy(one))]
        if sound:
            return sound[0] if sound[0] == sound[-1] else max(sound, key=_canonical)
    return None


def _canonical(value: object) -> str:
    """Return JSON that breaks ties the same way from either side, or nothing if `value` isn't JSON."""
    try:
        return json.dumps(value, sort_keys=True)
    except (TypeError, ValueError, RecursionError):
        return ""
