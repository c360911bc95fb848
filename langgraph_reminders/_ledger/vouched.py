"""Sparing a section the check, where a run hands that very object from its reducer to its node, or back.

The check would otherwise run twice at each boundary, and be a fifth of its cost. The node trusts only what
the reducer has just returned, and the reducer only what the node has just written. So whatever is loaded
or sent in is checked and copied, an earlier run's result included.

This is a context variable because the reducer gets no config, and a run's nodes inherit the context in
which its reducers ran. Each merge replaces it. If it is lost or stale, a section is merely checked again.
"""

from collections.abc import Iterable
from contextvars import ContextVar

from langgraph_reminders._ledger.schema import Section, checked_copy

# What the last merge returned, and each scope's latest write since.
_VOUCHED: ContextVar[tuple[Iterable[Section], dict[str, Section]]] = ContextVar("langgraph_reminders_vouched")
_NOTHING: tuple[Iterable[Section], dict[str, Section]] = ((), {})


def vouch_for_merged(sections: Iterable[Section]) -> None:
    _VOUCHED.set((tuple(sections), {}))


def checked_unless_merged(section: object) -> Section | None:
    """Return a section, which must not be changed, or `None` if it is malformed."""
    for merged in _VOUCHED.get(_NOTHING)[0]:
        if merged is section:
            return merged
    return checked_copy(section)


def vouch_for_written(scope: str, section: Section) -> None:
    if vouched := _VOUCHED.get(None):
        vouched[1][scope] = section


def checked_unless_written(scope: str, section: object) -> Section | None:
    written = _VOUCHED.get(_NOTHING)[1].get(scope)
    return written if written is section else checked_copy(section)
