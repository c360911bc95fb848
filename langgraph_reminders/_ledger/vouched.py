"""Sparing a ledger the check, where a run hands that very ledger from its reducer to its node, or back.

The check would otherwise run twice at each boundary, and be a third of its cost. The node trusts only what
the reducer has just returned, and the reducer only what the node has just written. So whatever is loaded
or sent in is checked and copied, an earlier run's result included.

This is a context variable because the reducer gets no config, and a run's nodes inherit the context in
which its reducers ran. Each merge replaces it. If it is lost or stale, a ledger is merely checked again.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class _Handover:
    merged: dict[str, Any]
    """What the last merge returned."""
    write: tuple[object, dict[str, Any]] | None = None
    """What a node has read since, and what it made of that. A node's context is a copy, so it sets this field."""


_HANDOVER: ContextVar[_Handover | None] = ContextVar("langgraph_reminders_handover", default=None)


def vouch_for_merged(ledger: dict[str, Any]) -> None:
    _HANDOVER.set(_Handover(ledger))


def was_just_merged(ledger: object) -> bool:
    handover = _HANDOVER.get()
    return handover is not None and (ledger is handover.merged or _is_shallow_copy(ledger, handover.merged))


def vouch_for_written(read: object, written: dict[str, Any]) -> None:
    """Promise that `written` is well formed, and is what merging it with `read` would give."""
    if handover := _HANDOVER.get():
        handover.write = read, written


def supersedes(ledger: object, earlier: object) -> bool:
    handover = _HANDOVER.get()
    if handover is None or handover.write is None:
        return False
    read, written = handover.write
    return ledger is written and (earlier is read or _is_shallow_copy(earlier, read))


def _is_shallow_copy(one: object, other: object) -> bool:
    """That is what a pydantic state gives a node."""
    if not (isinstance(one, dict) and isinstance(other, dict) and one.get("scopes") is other.get("scopes")):
        return False
    return one.keys() == other.keys() and all(value is other[key] for key, value in one.items())
