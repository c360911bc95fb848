"""What the model will have in front of it, read from the request itself."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from langgraph_reminders._compat.langchain import is_cleared
from langgraph_reminders._runtime.transcript.aside import Unpacked, aside_of, is_reply, unpack
from langgraph_reminders._runtime.transcript.fold import Piece, live_record, refold, unfold
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.record import (
    Record,
    as_messages,
    is_synthetic_reminder,
    record_of,
    strings,
)


class InContext:
    """One request, which someone may have trimmed, summarised or edited since it was the stored history.

    Attributes:
        added: What the step under way has added to it so far.
        retracted: For each reminder, the messages in asides that are sent without its text.
    """

    def __init__(self, request: Sequence[Any], history: History, scope: str, shed: str = "") -> None:
        self._given = request
        self._history = history
        self._scope = scope
        self._shed = shed
        self.added: list[BaseMessage] = []
        self.retracted: dict[str, list[str]] = {}

    @cached_property
    def request(self) -> list[BaseMessage]:
        return as_messages(self._given)

    @cached_property
    def _unpacked(self) -> Unpacked:
        transcript, annotated = unpack(self.request, self._scope, self._shed)
        for key, ids in self.retracted.items():
            transcript = list(_without_text(transcript, key, set(ids)))
            annotated = list(_without_text(annotated, key, set(ids)))
        return Unpacked(transcript, annotated)

    @property
    def transcript(self) -> list[BaseMessage]:
        """The request, with each earlier reply's aside put back in front of it."""
        return self._unpacked.transcript

    def shed_asides(self, up_to: str) -> None:
        """Leave out the asides up to the reply with this id, as there is no room for them."""
        self._shed = up_to
        vars(self).pop("_unpacked", None)

    def retract(self, key: str) -> None:
        """Leave one reminder's texts out of the asides so far, also those of replies that this request lacks."""
        asides = (message for reply in self._stored for message in aside_of(reply, self._scope))
        if ids := [str(message.id) for message in asides if _has_text(message, key)]:
            self.retracted = {**self.retracted, key: ids}
            vars(self).pop("_unpacked", None)

    def records(self) -> Iterator[tuple[BaseMessage, Record]]:
        """Yield the messages that have reminders of this scope in them, newest first."""
        for messages in self.added, self._unpacked.annotated:
            for message in reversed(messages):
                if (record := record_of(message.additional_kwargs)) and record.get("scope") == self._scope:
                    yield message, record

    def pieces(self, key: str) -> Iterator[Piece]:
        """Yield one reminder's texts, newest first."""
        for message, record in self.records():
            if key in strings(record.get("names")) and live_record(message):
                pieces = reversed(unfold(message.content, record)[1])
                yield from (piece for piece in pieces if key in strings(piece.part.get("names")))

    def said_since_last_reply(self) -> set[str]:
        """Return the reminders that the nodes have stored for this very request."""
        names: set[str] = set()
        for message in reversed(self.request):
            if is_reply(message):
                break
            names.update(strings((live_record(message) or {}).get("names")))
        return names

    @cached_property
    def messages(self) -> list[BaseMessage]:
        """The request, without the results that were cleared to a placeholder."""
        if self._is_whole and not self.left_out:
            return self.request
        if self._is_whole:
            return [message for message in self.request if message.type != "tool" or not is_cleared(message)]
        sizes = {_identity(stored): len(stored.text) for stored in self._stored if isinstance(stored, ToolMessage)}

        def is_placeholder(message: BaseMessage) -> bool:
            return is_cleared(message) or 2 * len(message.text) < sizes.get(_identity(message), 0)

        return [message for message in self.request if message.type != "tool" or not is_placeholder(message)]

    @cached_property
    def left_out(self) -> int:
        """How many stored messages the request lacks."""
        if self._is_whole:  # A node may have cleared the results in the state itself.
            results = [message for message in self.request if message.response_metadata and message.type == "tool"]
            return sum(map(is_cleared, results))
        present = set(map(_identity, self.messages))
        # A node may rebuild messages without their ids, or add to the user's latest words.
        rebuilt = {(message.type, message.text) for message in self.messages if not message.id}
        return sum(
            _identity(stored) not in present and not (rebuilt and (stored.type, stored.text) in rebuilt)
            for stored in self._stored[:-1]
            if stored.type != "system"
        )

    @cached_property
    def _stored(self) -> list[BaseMessage]:
        return as_messages(self._history.entries)

    @cached_property
    def _is_whole(self) -> bool:
        """Most requests are the stored list, perhaps after a prompt. Lists compare quickly where they share objects."""
        stored = self._history.entries
        return self._given is stored or not stored or self.request[-len(stored) :] == stored


def _has_text(message: BaseMessage, key: str) -> bool:
    return is_synthetic_reminder(message) and key in strings((record_of(message.additional_kwargs) or {}).get("names"))


def _without_text(transcript: list[BaseMessage], key: str, ids: set[str]) -> Iterator[BaseMessage]:
    """Yield the messages, with one reminder's text taken out of those that have these ids. Others' texts stay."""
    for message in transcript:
        record = record_of(message.additional_kwargs) if message.id in ids else None
        if record is None:
            yield message
            continue
        pieces = [piece for piece in unfold(message.content, record)[1] if key not in strings(piece.part.get("names"))]
        if not pieces:
            continue
        # What now comes first is no longer joined to anything.
        first = pieces[0].part.copy()
        first.pop("marker", None)
        first.pop("count", None)
        pieces[0] = Piece(pieces[0].text.removeprefix("\n\n"), first)
        record = {**record, "parts": [piece.part for piece in pieces]}
        metadata = {**message.additional_kwargs, "lc_data": record}
        yield message.model_copy(update={"content": refold("", pieces), "additional_kwargs": metadata})


def _identity(message: BaseMessage) -> object:
    if isinstance(message, ToolMessage):
        return "result", message.tool_call_id
    return message.id or (message.type, message.text)
