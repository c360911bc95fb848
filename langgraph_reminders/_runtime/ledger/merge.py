"""Reading a stored ledger, the reducer that merges two, and the state schema that uses it."""

import json
import logging
import re
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Annotated, Any

from langgraph.graph import MessagesState

from langgraph_reminders._runtime.ledger.schema import VERSION, Section
from langgraph_reminders._runtime.transcript.record import strings

logger = logging.getLogger("langgraph_reminders")

_RESET = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z)?", re.ASCII)


@dataclass
class Contents:
    """A ledger, checked and copied. Its `version` is 0 for what is no ledger."""

    version: int = 0
    reset: str = ""
    latches: set[str] = field(default_factory=set)
    flips: dict[str, int] = field(default_factory=dict)
    """How often a latch was taken back or set again since. An odd count opens it, which a union never could."""
    sections: dict[str, Section] = field(default_factory=dict)

    @classmethod
    def read(cls, stored: Any) -> "Contents":
        if not isinstance(stored, dict):
            return cls()
        version, reset = stored.get("version"), stored.get("reset", "")
        latches, flips, scopes = stored.get("latches", []), stored.get("flips", {}), stored.get("scopes")
        sound = {
            "version": type(version) is int and (version == VERSION or (version > VERSION and _canonical(stored))),
            "reset": isinstance(reset, str) and _RESET.fullmatch(reset),
            "latches": strings(latches) == latches,
            "flips": isinstance(flips, dict) and all(type(id) is str and type(n) is int for id, n in flips.items()),
        }
        if not (sound["version"] or isinstance(scopes, dict)):
            return cls()
        contents = cls(stored["version"] if sound["version"] else VERSION, reset if sound["reset"] else "")
        contents.latches = set(map(str, strings(latches)))
        contents.flips = {id: count for id, count in flips.items() if count > 0} if sound["flips"] else {}
        if contents.version == VERSION and isinstance(scopes, dict):
            contents.sections = {name: Section.read(scopes[name]) for name in scopes if isinstance(name, str)}
        for section in contents.sections.values():
            section.damaged = sorted({*section.damaged, *(name for name in sound if not sound[name])})
        return contents

    def is_latched(self, id: str) -> bool:
        return self.flips[id] % 2 == 0 if id in self.flips else id in self.latches

    def dump(self) -> dict[str, Any]:
        optional = {"reset": self.reset, "flips": dict(sorted(self.flips.items()))}
        return {
            "version": VERSION,
            "latches": sorted(filter(self.is_latched, self.latches.union(self.flips))),
            "scopes": {name: self.sections[name].dump() for name in sorted(self.sections)},
            **{key: value for key, value in optional.items() if value},
        }


def merge_reminders(left: Any, right: Any) -> dict[str, Any]:
    """Merge two ledgers into a new one. This is the reducer of the `reminders` state key.

    It is pure, idempotent, commutative and associative, and never raises. The latest reset wins, then the
    newest format, which is kept as it is. Among equals, latches merge by union, and each scope keeps its
    latest section, preferring one that is not damaged.
    """
    sides = [(Contents.read(stored), stored) for stored in (left, right)]
    reset, version = max((contents.reset, contents.version) for contents, _ in sides)
    sides = [(contents, stored) for contents, stored in sides if (contents.reset, contents.version) == (reset, version)]
    if version != VERSION:
        return deepcopy(max((stored for _, stored in sides), key=_canonical)) if version else {}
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


def _later(first: Section, second: Section) -> Section:
    if second.damaged and not first.damaged:
        logger.warning("Ignoring a write to the reminder ledger, as %s is damaged in it.", ", ".join(second.damaged))
    ranks = [(not section.damaged, section.seq) for section in (first, second)]
    if first is second or ranks[0] != ranks[1]:
        return first if ranks[0] > ranks[1] else second
    return max(first, second, key=lambda section: _canonical(section.dump()))


def _canonical(value: object) -> str:
    """Return JSON that breaks ties the same way from either side, or nothing if `value` isn't JSON."""
    try:
        return json.dumps(value, sort_keys=True)
    except (TypeError, ValueError, RecursionError):
        return ""
