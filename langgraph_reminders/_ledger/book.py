"""A working copy of the ledger, for one scope at one boundary."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langgraph_reminders._ledger.history import Moves
from langgraph_reminders._ledger.merge import latches_of, ledger_of, rank_of, scopes_of
from langgraph_reminders._ledger.schema import VERSION, Place, Request, Section, checked_copy, new_section
from langgraph_reminders._ledger.vouched import checked_unless_merged, vouch_for_written

_SPARE_ENTRIES = 64


class NewerLedgerError(ValueError):
    """The thread was last written by a newer release."""


@dataclass
class Book:
    """`section` shares most of its parts with the stored one, so replace them and never change them.

    Only `usage`, `entries`, `memory`, `tallies` and its `tools` are shallow copies, whose keys may be set.
    """

    scope: str
    reset: str
    latches: set[str]
    section: Section
    stored_scopes: dict[str, Any]
    in_graph: bool

    @classmethod
    def open(cls, stored: Any, scope: str, *, in_graph: bool) -> "Book":
        reset, version = rank_of(stored)
        if version > VERSION:
            raise NewerLedgerError(
                f"This thread's reminder ledger has format {version}, and this release reads up to {VERSION}. "
                "It is left as it is, and no reminder is sent. Upgrade langgraph-reminders."
            )
        scopes = scopes_of(stored) if version else {}
        check = checked_unless_merged if in_graph else checked_copy
        section = check(scopes[scope]) if scope in scopes else None
        latches = latches_of(stored) if version else set()
        return cls(scope, reset, latches, _working_copy(section) if section else new_section(), scopes, in_graph)

    def close(self, declared: Collection[str], moved: Moves) -> dict[str, Any]:
        """Return the ledger to write, forgetting all but the latest reminders that are no longer declared."""
        section = self.section
        section["seq"] += 1
        if moved:
            _correct_places(section, moved)
        entries, memory = section["entries"], section["memory"]
        if max(len(entries), len(memory)) > len(declared) + _SPARE_ENTRIES:
            strays = (entries.keys() | memory.keys()).difference(declared)
            by_age = sorted(strays, key=lambda key: (entries[key]["at"] if key in entries else 0, key))
            for key in by_age[:-_SPARE_ENTRIES]:
                entries.pop(key, None)
                memory.pop(key, None)
        if self.in_graph:
            vouch_for_written(self.scope, section)
        return ledger_of(self.reset, self.latches, {**self.stored_scopes, self.scope: section})

    def boundaries(self) -> list[int]:
        """Count the boundaries so far: turns, batches, answers, and answers that the turn went on from."""
        section = self.section
        going_on = section["boundary"] == "answer"
        return [section["turn"], section["batches"], section["answers"], section["continued"] + going_on]

    def count_delivery(self, key: str, digest: str, place: Place, at: float) -> None:
        section = self.section
        before = section["entries"].get(key)
        finished_turn = before["finished_turn"] if before else None
        section["entries"][key] = {
            "fires": before["fires"] + 1 if before else 1,
            "turn": section["turn"],
            "turn_fires": before["turn_fires"] + 1 if before and before["turn"] == section["turn"] else 1,
            "finished_turn": section["turn"] if section["boundary"] == "answer" else finished_turn,
            "boundaries": self.boundaries(),
            "at": at,
            "digest": digest,
            "place": place,
        }

    def mark_handled(self, at: float) -> None:
        section = self.section
        section["handled"], section["handled_turn"], section["handled_at"] = True, section["turn"], at

    def take_back(self) -> None:
        """Restore what the pending fold spent."""
        section = self.section
        undo, section["undo"] = section["undo"], None
        if undo is None:
            return
        self.latches.difference_update(undo["latches"])
        section["memory"].update(undo["memory"])
        for key, entry in undo["entries"].items():
            section["entries"].pop(key, None)
            if entry:
                section["entries"][key] = entry


def _working_copy(stored: Section) -> Section:
    section = stored.copy()
    section["usage"] = stored["usage"].copy()
    section["entries"] = stored["entries"].copy()
    section["memory"] = stored["memory"].copy()
    section["tallies"] = tallies = stored["tallies"].copy()
    tallies["tools"] = tallies["tools"].copy()
    return section


def _correct_places(section: Section, moved: Moves) -> None:
    """Store where messages were found, so that each move costs one search."""

    def corrected(place: Place) -> Place:
        return Place(mark=place["mark"], index=moved.get((place["mark"], place["index"]), place["index"]))

    for key in ("first_request", "request"):
        if request := section[key]:
            section[key] = Request(place=corrected(request["place"]), excerpt=request["excerpt"])
    if previous := section["previous_request"]:
        section["previous_request"] = corrected(previous)
    section["entries"] = {
        name: {**entry, "place": corrected(entry["place"])} for name, entry in section["entries"].items()
    }
