"""Reading a stored ledger, the reducer that merges two, and the state schema that uses it."""

import json
import re
from dataclasses import dataclass, field
from typing import Annotated, Any

from langgraph.graph import MessagesState

from langgraph_reminders._migration import upgraded_ledger
from langgraph_reminders._runtime.ledger.schema import VERSION
from langgraph_reminders._runtime.transcript.record import strings

_RESET = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)


@dataclass
class Contents:
    """The sound part of a stored ledger. Its `version` is 0 for what is no ledger."""

    version: int = 0
    reset: str = ""
    latches: set[str] = field(default_factory=set)
    flips: dict[str, int] = field(default_factory=dict)
    """How often a latch was given back or set again since. An odd count opens it, which a union never could."""
    sections: dict[str, Any] = field(default_factory=dict)
    """As they are stored, by scope. Each is checked only by the scope that uses it."""

    @classmethod
    def read(cls, stored: Any) -> "Contents":
        stored = upgraded_ledger(stored)
        if not isinstance(stored, dict):
            return cls()
        version, reset, flips, scopes = (stored.get(key) for key in ("version", "reset", "flips", "scopes"))
        is_newer = type(version) is int and version > VERSION and _canonical(stored)
        if not (is_newer or isinstance(scopes, dict) or (type(version) is int and 0 < version <= VERSION)):
            return cls()
        contents = cls(stored["version"] if is_newer else VERSION, latches=set(strings(stored.get("latches"))))
        if isinstance(reset, str) and _RESET.fullmatch(reset):
            contents.reset = reset
        if isinstance(flips, dict):
            contents.flips = {id: n for id, n in flips.items() if type(id) is str and type(n) is int and n > 0}
        if isinstance(scopes, dict) and not is_newer:
            contents.sections = {name: section for name, section in scopes.items() if isinstance(name, str)}
        return contents

    def is_latched(self, id: str) -> bool:
        return self.flips[id] % 2 == 0 if id in self.flips else id in self.latches

    def dump(self) -> dict[str, Any]:
        latches = filter(self.is_latched, self.latches.union(self.flips)) if self.flips else self.latches
        dumped = {"version": VERSION, "latches": sorted(latches), "scopes": dict(sorted(self.sections.items()))}
        if self.reset:
            dumped["reset"] = self.reset
        if self.flips:
            dumped["flips"] = dict(sorted(self.flips.items()))
        return dumped


def merge_reminders(left: Any, right: Any) -> dict[str, Any]:
    """Merge two ledgers into a new one. This is the reducer of the `reminders` state key.

    It is pure, idempotent, commutative and associative, and never raises. The latest reset wins, then the
    newest format, which is kept as it is. Among equals, latches merge by union, and each scope keeps its
    latest section.
    """
    sides = [(Contents.read(stored), stored) for stored in (left, right)]
    reset, version = max((contents.reset, contents.version) for contents, _ in sides)
    sides = [(contents, stored) for contents, stored in sides if (contents.reset, contents.version) == (reset, version)]
    if version != VERSION:
        return max((stored for _, stored in sides), key=_canonical) if version else {}
    merged = Contents(version, reset)
    for contents, _ in sides:
        merged.latches |= contents.latches
        merged.flips |= {id: max(count, merged.flips.get(id, 0)) for id, count in contents.flips.items()}
        for name, section in contents.sections.items():
            merged.sections[name] = _later(merged.sections.get(name, section), section)
    return merged.dump()


class ReminderState(MessagesState):
    """`MessagesState` plus the `reminders` key. Subclass it to add keys of your own."""

    reminders: Annotated[dict[str, Any], merge_reminders]


def seq_of(section: Any) -> int:
    """Return how often a stored section has been written. One that can't say is older than any other."""
    seq = section.get("seq", 0) if isinstance(section, dict) else None
    return seq if type(seq) is int and 0 <= seq < 2**53 - 1 else -1


def _later(first: Any, second: Any) -> Any:
    if first is second or seq_of(first) != seq_of(second):
        return max(first, second, key=seq_of)
    return max(first, second, key=_canonical)


def _canonical(value: object) -> str:
    """Return JSON that breaks ties the same way from either side, or nothing if `value` isn't JSON."""
    try:
        return json.dumps(value, sort_keys=True)
    except (TypeError, ValueError, RecursionError):
        return ""
