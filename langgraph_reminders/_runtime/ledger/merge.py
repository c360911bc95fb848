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
        version = _version_of(stored)
        if not version:
            return cls()
        contents = cls(version, latches=set(strings(stored.get("latches"))))
        if isinstance(reset := stored.get("reset"), str) and _RESET.fullmatch(reset):
            contents.reset = reset
        if isinstance(flips := stored.get("flips"), dict):
            contents.flips = {id: n for id, n in flips.items() if type(id) is str and type(n) is int and n > 0}
        if isinstance(scopes := stored.get("scopes"), dict) and version == VERSION:
            contents.sections = {name: section for name, section in scopes.items() if isinstance(name, str)}
        return contents

    def is_latched(self, id: str) -> bool:
        if id in self.flips:
            return self.flips[id] % 2 == 0
        return id in self.latches

    def dump(self) -> dict[str, Any]:
        latches = filter(self.is_latched, self.latches.union(self.flips))
        dumped = {"version": VERSION, "latches": sorted(latches), "scopes": dict(sorted(self.sections.items()))}
        if self.reset:
            dumped["reset"] = self.reset
        if self.flips:
            dumped["flips"] = dict(sorted(self.flips.items()))
        return dumped


def _version_of(stored: Any) -> int:
    """Return the format to read a value in, or 0 if it is no ledger. A client can write anything to the state."""
    if not isinstance(stored, dict):
        return 0
    version = stored.get("version")
    is_numbered = type(version) is int and version > 0
    if is_numbered and stored["version"] > VERSION and _as_json(stored):
        return int(stored["version"])
    has_our_shape = isinstance(stored.get("scopes"), dict) or (is_numbered and stored["version"] <= VERSION)
    return VERSION if has_our_shape else 0


def merge_reminders(left: Any, right: Any) -> dict[str, Any]:
    """Merge two ledgers into a new one. This is the reducer of the `reminders` state key.

    It is pure, idempotent, commutative and associative, and never raises. The latest reset wins, then the
    newest format, which is kept as it is. Among equals, latches merge by union, and each scope keeps its
    latest section.
    """
    sides = [(Contents.read(stored), stored) for stored in (left, right)]
    reset, version = max((contents.reset, contents.version) for contents, _ in sides)
    winners = [
        (contents, stored) for contents, stored in sides if (contents.reset, contents.version) == (reset, version)
    ]
    if not version:
        return {}
    if version > VERSION:
        newer: dict[str, Any] = max((stored for _, stored in winners), key=_as_json)
        return newer

    merged = Contents(version, reset)
    for contents, _ in winners:
        merged.latches |= contents.latches
        for id, count in contents.flips.items():
            merged.flips[id] = max(count, merged.flips.get(id, 0))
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
    # Parallel branches have each written it once. Either will do, if it is the same one from both sides.
    return max(first, second, key=lambda section: _as_json(section) or _as_text(section))


def _as_json(value: object) -> str:
    """Return JSON with sorted keys, or nothing if `value` isn't JSON."""
    try:
        return json.dumps(value, sort_keys=True)
    except (TypeError, ValueError, RecursionError):
        return ""


def _as_text(value: object) -> str:
    try:
        return repr(value)
    except (ValueError, RecursionError):
        return ""
