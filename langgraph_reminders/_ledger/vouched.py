"""Sparing a section the check, if this run has just checked or written that very object.

The check is a fifth of a boundary's cost, and would run twice for each: in the node and in the reducer.
This is a cache, and changes no result. Whatever was loaded, copied or sent in is another object, so it is checked.

It is a context variable because the reducer gets no config, and a run's nodes inherit the context in which
its reducers ran. Each merge replaces it, so it holds one ledger's sections at most, and those written since.
"""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from langgraph_reminders._ledger.schema import Section, checked_copy

_MOST = 32

# Keyed by `id`. Holding the section keeps that id from being reused.
_VOUCHED: ContextVar[dict[int, Section] | None] = ContextVar("langgraph_reminders_vouched", default=None)


def well_formed(section: Any) -> Section | None:
    """Return a section, which must not be changed, or `None` if it is malformed."""
    vouched = _VOUCHED.get()
    return (vouched and vouched.get(id(section))) or checked_copy(section)


def vouch_for_merged(sections: Iterable[Section]) -> None:
    _VOUCHED.set({id(section): section for section in sections})


def vouch_for_written(section: Section) -> None:
    vouched = _VOUCHED.get()
    if vouched is not None and len(vouched) < _MOST:
        vouched[id(section)] = section
