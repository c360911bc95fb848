"""A working copy of the ledger, for one scope at one boundary."""

from collections.abc import Collection
from typing import Any

from langgraph_reminders._ledger.history import Moves
from langgraph_reminders._ledger.merge import checked_ledger, ledger_of
from langgraph_reminders._ledger.schema import VERSION, Place, Request, Section, new_section
from langgraph_reminders._ledger.vouched import vouch_for_written, was_just_merged

_SPARE_ENTRIES = 64


class NewerLedgerError(ValueError):
    """The thread was last written by a newer release."""


class Book:
    """`section` shares most of its parts with the stored one, so replace them and never change them.

    Only `usage`, `entries`, `memory`, `tallies` and its `tools` are shallow copies, whose keys may be set.
    """

    def __init__(self, stored: Any, scope: str, in_graph: bool) -> None:
        ledger = stored if in_graph and was_just_merged(stored) else checked_ledger(stored)
        if ledger and ledger["version"] > VERSION:
            raise NewerLedgerError(
                f"This thread's reminder ledger has format {ledger['version']}, and this release reads up to "
                f"{VERSION}. It is left as it is, and no reminder is sent. Upgrade langgraph-reminders."
            )
        self._stored, self._may_vouch = stored, in_graph
        self._scopes: dict[str, Section] = ledger.get("scopes", {})
        self.scope = scope
        self.reset: str = ledger.get("reset", "")
        self.latches: set[str] = set(ledger.get("latches", ()))
        self.section = _working_copy(self._scopes[scope]) if scope in self._scopes else new_section()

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
        ledger = ledger_of(self.reset, self.latches, {**self._scopes, self.scope: section})
        if self._may_vouch:
            vouch_for_written(self._stored, ledger)
        return ledger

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
        self._may_vouch = False  # A merge would bring those latches back.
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
