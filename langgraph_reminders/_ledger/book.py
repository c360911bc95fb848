"""A working copy of the ledger, for one scope at one boundary."""

from bisect import bisect_left, insort
from collections.abc import Collection
from typing import Any

from langgraph_reminders._ledger.history import Moves
from langgraph_reminders._ledger.merge import checked_ledger, ledger_of
from langgraph_reminders._ledger.schema import VERSION, Entry, Memory, Place, Request, Section, new_section, plain
from langgraph_reminders._ledger.vouched import vouch_for_written, was_just_merged

_SPARE_ENTRIES = 64


class NewerLedgerError(ValueError):
    """The thread was last written by a newer release."""


class Book:
    """`section` shares its parts with the stored one, so replace them and never change them."""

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
        self._latches: list[str] = sorted(ledger.get("latches", ()))  # One pass, since they are stored in order.
        self.section = self._scopes[scope].copy() if scope in self._scopes else new_section()

    def close(self, declared: Collection[str], moved: Moves) -> dict[str, Any]:
        """Return the ledger to write, forgetting all but the latest reminders that are no longer declared."""
        section = self.section
        section["seq"] += 1
        if moved:
            _correct_places(section, moved)
        most = len(declared) + _SPARE_ENTRIES
        if len(section["entries"]) > most or len(section["memory"]) > most:
            _forget_strays(section, declared)
        ledger = ledger_of(self.reset, self._latches, {**self._scopes, self.scope: section})
        if self._may_vouch:
            vouch_for_written(self._stored, ledger)
        return ledger

    def is_latched(self, id: str) -> bool:
        index = bisect_left(self._latches, id)
        return self._latches[index : index + 1] == [id]

    def latch(self, ids: Collection[str]) -> None:
        for id in ids:
            if not self.is_latched(id):
                insort(self._latches, id)

    def boundaries(self) -> list[int]:
        """Count the boundaries so far: turns, batches, answers, and answers that the turn went on from."""
        section = self.section
        going_on = section["boundary"] == "answer"
        return [section["turn"], section["batches"], section["answers"], section["continued"] + going_on]

    def count_delivery(self, key: str, digest: str, place: Place, at: float) -> None:
        section = self.section
        before = section["entries"].get(key)
        finished_turn = before["finished_turn"] if before else None
        entry: Entry = {
            "fires": before["fires"] + 1 if before else 1,
            "turn": section["turn"],
            "turn_fires": before["turn_fires"] + 1 if before and before["turn"] == section["turn"] else 1,
            "finished_turn": section["turn"] if section["boundary"] == "answer" else finished_turn,
            "boundaries": self.boundaries(),
            "at": at,
            "digest": digest,
            "place": place,
        }
        section["entries"] = {**section["entries"], key: entry}

    def remember(self, key: str, memory: Memory) -> None:
        self.section["memory"] = {**self.section["memory"], plain(key): memory}

    def mark_handled(self, at: float) -> None:
        section = self.section
        section["handled"], section["handled_turn"], section["handled_at"] = True, section["turn"], at

    def take_back(self) -> None:
        """Restore what the pending fold spent."""
        section = self.section
        undo, section["undo"] = section["undo"], None
        if undo is None:
            return
        self._latches = [id for id in self._latches if id not in undo["latches"]]
        self._may_vouch = False  # A merge would bring those latches back.
        section["memory"] = section["memory"] | undo["memory"]
        section["entries"] = {key: entry for key, entry in (section["entries"] | undo["entries"]).items() if entry}


def _forget_strays(section: Section, declared: Collection[str]) -> None:
    entries, memory = section["entries"], section["memory"]
    strays = (entries.keys() | memory.keys()).difference(declared)
    by_age = sorted(strays, key=lambda key: (entries[key]["at"] if key in entries else 0, key))
    gone = set(by_age[:-_SPARE_ENTRIES])
    section["entries"] = {key: entry for key, entry in entries.items() if key not in gone}
    section["memory"] = {key: kept for key, kept in memory.items() if key not in gone}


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
