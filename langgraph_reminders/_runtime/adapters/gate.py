"""Keeping back the part of a model's stream that may not stand. Some front ends can't take anything back."""

from typing import Any, Generic, NamedTuple, TypeVar

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage

from langgraph_reminders._compat.langgraph import Send
from langgraph_reminders._compat.providers import has_reasoning
from langgraph_reminders._runtime.engine.judge import Secrecy
from langgraph_reminders._runtime.transcript.echo import has_echo, may_become_echo
from langgraph_reminders._runtime.transcript.held import as_chunk, call_in, has_calls
from langgraph_reminders._runtime.transcript.record import read

T = TypeVar("T")


class Piece(NamedTuple):
    """What one item of a stream would show."""

    words: str
    has_call: bool
    is_blank: bool


def piece_of(payload: Any) -> Piece:
    """Read a message, a chunk of one, or a v3 event."""
    if isinstance(payload, BaseMessage):
        has_call = has_calls(payload) or (isinstance(payload.content, list) and any(map(call_in, payload.content)))
        return Piece(payload.text, has_call, is_blank=not (payload.content or has_call or has_reasoning(payload)))
    delta = read(payload, "delta")
    has_call = bool(call_in(read(payload, "content") or read(delta, "fields", delta)))
    return Piece(read(delta, "text") or "", has_call, is_blank=not (delta or has_call))


class Gate(Generic[T]):
    """Lets the items of one attempt through, up to the first that may have to be taken back.

    Attributes:
        waiting: The items that have not gone through.
        seen: The words that have, or `None` if nothing has.
    """

    def __init__(self, secrecy: Secrecy) -> None:
        self.waiting: list[T] = []
        self.seen: str | None = None
        self.is_shut = secrecy == "all"
        self._hides_calls = secrecy != "nothing"
        self._unsent = ""

    def admit(self, item: T, piece: Piece) -> list[T]:
        """Take the next item, and return those that may go through now."""
        self.waiting.append(item)
        if self.is_shut:
            return []
        self._unsent += piece.words
        self.is_shut = (piece.has_call and self._hides_calls) or has_echo(self._unsent)
        would_show_nothing = self.seen is None and piece.is_blank  # A front end would draw an empty bubble.
        if self.is_shut or would_show_nothing or may_become_echo(self._unsent):
            return []
        self.seen = (self.seen or "") + self._unsent
        self._unsent = ""
        return self.drain()

    def drain(self) -> list[T]:
        items, self.waiting = self.waiting, []
        return items

    def rest_of(self, message: AIMessage) -> AIMessageChunk:
        """Return one chunk with all that people have not seen of a message, to stand for the items that wait."""
        if self.seen is None:
            return as_chunk(message)
        seen = self.seen.lstrip()
        words = message.text.lstrip()
        return as_chunk(message.model_copy(update={"content": words[len(seen) :] if words.startswith(seen) else ""}))


class StreamGate(Gate[Any]):
    """The gate of one of a graph's `messages` streams."""

    def __init__(self, secrecy: Secrecy, send: Send) -> None:
        super().__init__(secrecy)
        self._send = send

    def feed(self, item: Any) -> None:
        _, _, (payload, _) = item
        for admitted in self.admit(item, piece_of(payload)):
            self._send(admitted)

    def open(self) -> None:
        for item in self.drain():
            self._send(item)

    def end_with(self, message: AIMessage) -> None:
        """Drop what waits, and complete the stream's message as this one."""
        if not (waiting := self.drain()):
            return
        namespace, mode, (payload, metadata) = waiting[-1]
        if self.seen is None:
            self._send((namespace, mode, (message, metadata)))
        elif isinstance(payload, BaseMessage):
            self._send((namespace, mode, (self.rest_of(message), metadata)))
        elif read(payload, "event") == "message-finish":  # Without it, a v3 client would wait for more.
            self._send(waiting[-1])
