"""A working copy of the stored ledger, and what the reminders spend in it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from langgraph_reminders._runtime.ledger.merge import Contents, seq_of
from langgraph_reminders._runtime.ledger.schema import VERSION, Entry, Memory, Section, Undo
from langgraph_reminders._runtime.transcript.history import History, Place
from langgraph_reminders._runtime.transcript.note import began_without_us
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._support.fingerprint import storable_text

_SENT = 4
_SPARE_ENTRIES = 64
_UNDOS = 8


class NewerLedgerError(ValueError):
    """The thread was last written by a newer release."""


def cleared_ledger() -> dict[str, Any]:
    """Return an empty ledger that outranks every earlier one, so no stale copy can bring them back."""
    return Contents(reset=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")).dump()


def _nothing_spent() -> Undo:
    return Undo(place=Place(mark="", index=0), turn=0, latches=[], entries={}, memory={})


def _has_spent(undo: Undo) -> bool:
    return bool(undo["latches"] or undo["entries"] or undo["memory"])


class Ledger:
    """The ledger as one scope uses it. Nothing that is written to it counts until its `dump` is stored.

    Attributes:
        was_damaged: The section was malformed, so it starts afresh and is counted again. The latches are kept.
    """

    def __init__(self, stored: Any, scope: str) -> None:
        self._contents = contents = Contents.read(stored)
        if contents.version > VERSION:
            raise NewerLedgerError(
                f"This thread's reminder ledger has format {contents.version}, and this release reads up to "
                f"{VERSION}. It is left as it is, and no reminder is sent. Upgrade langgraph-reminders."
            )
        self.scope = scope
        self.reset = contents.reset
        self.is_new = scope not in contents.sections
        section = Section() if self.is_new else Section.read(contents.sections[scope])
        self.was_damaged = section is None
        self.section = section or Section(seq=seq_of(contents.sections[scope]) + 1)
        self._spent: list[str] = []
        self._undo = _nothing_spent()

    def dump(self) -> dict[str, Any]:
        """Return what to store. It outranks the ledger that this one was read from."""
        self.section.seq += 1
        self._contents.sections[self.scope] = self.section.dump()
        return self._contents.dump()

    def begin(self, history: History) -> None:
        """Start this scope's section if it has none, on a thread that may be under way."""
        if not (self.is_new or self.was_damaged):
            return
        others = [read(section, "adopted") for name, section in self._contents.sections.items() if name != self.scope]
        if others:  # The agents of one thread agree on it.
            self.section.adopted = all(others)
        else:
            self.section.adopted = began_without_us(history, is_known=bool(self.reset))

    def forget_strays(self, declared: Iterable[str]) -> None:
        """Forget all but the latest of the reminders that are no longer declared."""
        section = self.section
        if max(len(section.entries), len(section.memory)) <= _SPARE_ENTRIES:
            return
        strays = (section.entries.keys() | section.memory.keys()).difference(declared)
        by_age = sorted(strays, key=lambda key: (section.entries[key]["at"] if key in section.entries else 0, key))
        for key in by_age[:-_SPARE_ENTRIES]:
            section.entries.pop(key, None)
            section.memory.pop(key, None)

    def warn_once(self, name: str) -> bool:
        """Return whether this is the first warning about `name`."""
        pending = self.section.boundary
        if is_new := name not in pending.warned:
            pending.warned = [*pending.warned[1 - _SPARE_ENTRIES :], name]
        return is_new

    # Latches

    def is_latched(self, id: str) -> bool:
        return self._contents.is_latched(storable_text(id))

    def latch(self, ids: Iterable[str]) -> None:
        for id in map(storable_text, ids):
            if id in self._contents.flips and not self.is_latched(id):
                self._contents.flips[id] += 1
            self._contents.latches.add(id)

    def drain_latches(self) -> list[str]:
        """Return the latches that were spent since this was last asked."""
        spent = self._spent
        self._spent = []
        return spent

    # Deliveries

    def spend(self, key: str, latches: Iterable[str], memory: Memory | None) -> None:
        """Store what an evaluation drafted, as its text is delivered."""
        latches = list(map(storable_text, latches))
        self.latch(latches)
        self._spent += latches
        self._undo["latches"] += latches
        if memory is not None:
            self._undo["memory"].setdefault(key, self.section.memory.get(key, {}))
            self.section.memory[key] = memory

    def count_firing(self, key: str, target: Target, digest: str, at: float) -> None:
        key = storable_text(key)
        turn = self.section.counts.turn
        entry = Entry(
            fires=1,
            turn=turn,
            turn_fires=1,
            finished_turn=None,
            boundaries=self.boundaries(target),
            at=at,
            digest=digest,
        )
        if before := self.section.entries.get(key):
            entry["fires"] += before["fires"]
            entry["finished_turn"] = before["finished_turn"]
            if before["turn"] == turn:
                entry["turn_fires"] += before["turn_fires"]
        if target == "finish":
            entry["finished_turn"] = turn
        self._undo["entries"].setdefault(key, before)
        self.section.entries[key] = entry

    def boundaries(self, target: Target) -> list[int]:
        """Count turns, batches, answers, and answers that their turn went on from, with what `target` is judging."""
        counts = self.section.counts
        batches = counts.batches
        answers = counts.answers
        continued = counts.continued
        if target == "tool-call":
            batches += 1
        if target == "finish":
            answers += 1
        if self.section.boundary.kind == "answer":
            continued += 1
        return [counts.turn, batches, answers, continued]

    def note_sent(self, seed: str) -> None:
        """Note the messages that are stored with this ledger, which therefore knows all that they spent."""
        cursor = self.section.cursor
        cursor.sent = " ".join([*cursor.sent.split()[1 - _SENT :], seed])

    # Giving back

    def start_spending(self) -> None:
        """What was counted before now came from the history, and is not this boundary's to give back."""
        self._undo = _nothing_spent()

    def allow_undo(self, place: Place) -> None:
        """Keep what this boundary has spent, to give back if its deliveries are erased. They follow `place`."""
        turn = self.section.counts.turn
        undos: list[Undo] = [*self.section.undo, {**self._undo, "place": place, "turn": turn}]
        for undo in undos:
            if undo["turn"] < turn:  # Memory can be large, and can hold words that the user has deleted since.
                undo["entries"] = {}
                undo["memory"] = {}
        undos = list(filter(_has_spent, undos))
        if len(undos) > _UNDOS:
            # A latch that isn't given back is silent for good, so those are the last to make room.
            without_latches = (undo for undo in undos[:-1] if not undo["latches"])
            undos.remove(next(without_latches, undos[0]))
        self.section.undo = undos

    def give_back(self) -> None:
        """Restore what the latest deliveries spent."""
        section = self.section
        undo = section.undo.pop()
        for id in undo["latches"]:
            if self.is_latched(id):
                self._contents.flips[id] = self._contents.flips.get(id, 0) + 1
        # What had no memory or entry before is left with none.
        section.memory = {key: memory for key, memory in (section.memory | undo["memory"]).items() if memory}
        section.entries = {key: entry for key, entry in (section.entries | undo["entries"]).items() if entry}
