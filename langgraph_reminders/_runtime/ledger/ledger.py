"""A working copy of the stored ledger, and what the reminders spend in it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import BaseMessage

from langgraph_reminders._runtime.ledger.merge import Contents
from langgraph_reminders._runtime.ledger.schema import VERSION, Memory, Section, Standing, Undo
from langgraph_reminders._runtime.transcript.defuse import defuse
from langgraph_reminders._runtime.transcript.history import History, Place, mark_of
from langgraph_reminders._runtime.transcript.note import began_without_us
from langgraph_reminders._runtime.words.fingerprint import storable_text

_SENT = 4
_SPARE_ENTRIES = 64


class NewerLedgerError(ValueError):
    """The thread was last written by a newer release."""


def cleared_ledger() -> dict[str, Any]:
    """Return an empty ledger that outranks every earlier one, so no stale copy can bring them back."""
    return Contents(reset=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")).dump()


class Ledger:
    """The ledger as one scope uses it. Nothing that is written to it counts until a node stores its `dump`."""

    def __init__(self, stored: Any, scope: str) -> None:
        self._contents = contents = Contents.read(stored)
        if contents.version > VERSION:
            raise NewerLedgerError(
                f"This thread's reminder ledger has format {contents.version}, and this release reads up to "
                f"{VERSION}. It is left as it is, and no reminder is sent. Upgrade langgraph-reminders."
            )
        self.scope, self.reset = scope, contents.reset
        self.calls_are_waiting = False
        self._spent: list[str] = []
        self.section = contents.sections[scope] = contents.sections.get(scope) or Section()
        if self.section.deferred and self.section.boundary == "user" and self.section.handled:
            self._migrate_deferred()

    def _migrate_deferred(self) -> None:
        """Release 0.2.0 kept the texts that wait for an agent's request among the deferred ones."""
        section = self.section
        for item in section.deferred:
            entry = Standing(key=item["key"], target=item["target"], passages=[{"text": defuse(item["text"])}])
            section.standing.append(entry | {key: item[key] for key in ("once_ids", "memory") if key in item})  # type: ignore[arg-type]
        section.deferred = []

    def dump(self) -> dict[str, Any]:
        return self._contents.dump()

    def end_boundary(self, history: History) -> None:
        """Store where messages were found to have moved, so that each move costs one search."""
        section = self.section
        section.seq += 1
        if history.moved:
            requests = [request for request in (section.first_request, section.request) if request]
            places = [holder["place"] for holder in (*requests, *section.entries.values())]
            for place in filter(None, [*places, section.previous_request]):
                place["index"] = history.moved.get((place["mark"], place["index"]), place["index"])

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

    def repair(self, recounted: "Ledger") -> None:
        """Fill in what was damaged, from a ledger that was counted afresh over the same messages."""
        section = self.section
        for name in section.damaged:
            if name == "latches":
                self.latch(recounted._contents.latches)
            elif name == "entries":
                section.entries = recounted.section.entries | section.entries
            elif name in Section.model_fields and name not in ("seq", "memory"):
                setattr(section, name, getattr(recounted.section, name))
        section.damaged = []

    def is_latched(self, id: str) -> bool:
        return self._contents.is_latched(storable_text(id))

    def latch(self, ids: Iterable[str]) -> None:
        for id in map(storable_text, ids):
            if id in self._contents.flips and not self.is_latched(id):
                self._contents.flips[id] += 1
            self._contents.latches.add(id)

    def begin(self, history: History) -> None:
        """Start this scope's section on a thread that may be under way."""
        others = [section.adopted for section in self._contents.sections.values() if section is not self.section]
        self.section.adopted = all(others) if others else began_without_us(history, is_known=bool(self.reset))

    def boundaries(self) -> list[int]:
        """Count the boundaries so far: turns, batches, answers, and answers that the turn went on from."""
        section = self.section
        batches = section.batches + self.calls_are_waiting
        return [section.turn, batches, section.answers, section.continued + (section.boundary == "answer")]

    def mark_handled(self, at: float) -> None:
        section = self.section
        section.handled, section.handled_turn, section.handled_at = True, section.turn, at

    def warn_once(self, name: str) -> bool:
        """Return whether this is the first warning about `name`."""
        if is_new := name not in self.section.warned:
            self.section.warned = [*self.section.warned[1 - _SPARE_ENTRIES :], name]
        return is_new

    def spend(self, key: str, latches: Iterable[str], memory: Memory | None, *, revocably: bool = False) -> None:
        """Store what an evaluation drafted. What a fold spends is revocable, because a client can erase the fold."""
        section, latches = self.section, list(latches)
        if revocably:
            undo = section.undo = section.undo or Undo(latches=[], entries={}, memory={})
            undo["latches"] += latches
            undo["entries"].setdefault(key, section.entries.get(key))
            undo["memory"].setdefault(key, section.memory.get(key, {}))
        self.latch(latches)
        self._spent += latches
        if memory is not None:
            section.memory[key] = memory

    def drain_latches(self) -> list[str]:
        """Return the latches that were spent since this was last asked."""
        spent, self._spent = self._spent, []
        return spent

    def count_delivery(self, key: str, digest: str, place: Place, at: float) -> None:
        section = self.section
        before = section.entries.get(key)
        finished_turn = before["finished_turn"] if before else None
        section.entries[storable_text(key)] = {
            "fires": before["fires"] + 1 if before else 1,
            "turn": section.turn,
            "turn_fires": before["turn_fires"] + 1 if before and before["turn"] == section.turn else 1,
            "finished_turn": section.turn if section.boundary == "answer" else finished_turn,
            "boundaries": self.boundaries(),
            "at": at,
            "digest": digest,
            "place": place.copy(),
        }

    def expect_message(self, message: BaseMessage) -> None:
        """Note a synthetic message that is written with this ledger, which therefore knows all that it says."""
        self.section.sent = " ".join([*self.section.sent.split()[1 - _SENT :], mark_of(message)])

    def take_back(self) -> None:
        """Restore what the pending fold spent."""
        section, flips = self.section, self._contents.flips
        undo, section.undo = section.undo, None
        if undo is None:
            return
        flips |= {id: flips.get(id, 0) + 1 for id in undo["latches"] if self.is_latched(id)}
        section.memory = {key: memory for key, memory in (section.memory | undo["memory"]).items() if memory}
        section.entries = {key: entry for key, entry in (section.entries | undo["entries"]).items() if entry}
