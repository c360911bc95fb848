"""Keeping back the part of a model's stream that may not stand. Some front ends can't take anything back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage

from langgraph_reminders._compat.langgraph import Send
from langgraph_reminders._compat.providers import has_reasoning
from langgraph_reminders._runtime.engine.judge import Secrecy
from langgraph_reminders._runtime.transcript.aside import without_aside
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
        items = self.waiting
        self.waiting = []
        return items

    def rest_of(self, message: AIMessage) -> AIMessageChunk:
        """Return one chunk with all that people have not seen of a message, to stand for the items that wait."""
        if self.seen is None:
            return as_chunk(message)
        seen = self.seen.lstrip()
        words = message.text.lstrip()
        return as_chunk(message.model_copy(update={"content": words[len(seen) :] if words.startswith(seen) else ""}))


class StreamGate(Gate[Any], ABC):
    """The gate of one of a graph's streams."""

    def __init__(self, secrecy: Secrecy, send: Send) -> None:
        super().__init__(secrecy)
        self._send = send

    @abstractmethod
    def feed(self, item: Any) -> None:
        """Take the next item of the stream."""

    @abstractmethod
    def end_with(self, message: AIMessage) -> None:
        """Drop what waits, and complete the stream's message as this one."""

    def open(self) -> None:
        for item in self.drain():
            self._send(item)

    def discard(self) -> None:
        """End an attempt of which people are to see nothing."""
        self.drain()


class MessageGate(StreamGate):
    """The gate of a `messages` stream, whose items are `(namespace, mode, (message or v3 event, metadata))`."""

    def feed(self, item: Any) -> None:
        _, _, (payload, _) = item
        for admitted in self.admit(item, piece_of(payload)):
            self._send(admitted)

    def end_with(self, message: AIMessage) -> None:
        if not (waiting := self.drain()):
            return
        namespace, mode, (payload, metadata) = waiting[-1]
        if self.seen is None:
            self._send((namespace, mode, (message, metadata)))
        elif isinstance(payload, BaseMessage):
            self._send((namespace, mode, (self.rest_of(message), metadata)))
        elif read(payload, "event") == "message-finish":  # Without it, a v3 client would wait for more.
            self._send(waiting[-1])


class EventGate(StreamGate):
    """The gate of `astream_events`, which AG-UI reads. Each attempt still starts and ends, with its token usage.

    Its input is reported as `request`, the caller's own messages, which have no reminder or held call in them.
    """

    def __init__(self, secrecy: Secrecy, send: Send, request: Sequence[BaseMessage]) -> None:
        super().__init__(secrecy, send)
        self._request = [without_aside(message) for message in request]
        self._started: set[str] = set()

    def feed(self, item: Any) -> None:
        event = self._with_request(item)
        if event["event"] == "on_chat_model_stream":
            for admitted in self.admit(event, piece_of(event["data"]["chunk"])):
                self._send(admitted)
        elif event["event"] == "on_chat_model_end" or self.waiting:
            # The model's end has the whole attempt, and a step around the model may repeat what is waiting.
            self.is_shut |= event["event"] == "on_chat_model_end"
            self.waiting.append(event)
        else:
            self._started.add(event["run_id"])
            self._send(event)

    def discard(self) -> None:
        self.end_with(AIMessage(""))

    def end_with(self, message: AIMessage) -> None:
        for event in self.drain():
            if event["run_id"] not in self._started or not event["event"].endswith(("_end", "_error")):
                continue
            if event["event"] == "on_chat_model_end":
                for chunk in _in_pieces(self.rest_of(message)):
                    self._send({**event, "event": "on_chat_model_stream", "data": {"chunk": chunk}})
                usage = read(event["data"]["output"], "usage_metadata")
                event["data"]["output"] = message.model_copy(update={"usage_metadata": usage})
            elif "output" in event["data"]:  # Of a retry or a parser around the model.
                event["data"] = {"output": None}
            self._send(event)

    def _with_request(self, event: Any) -> Any:
        if not isinstance(event["data"], dict):  # A custom event has any data.
            return event
        data = {key: self._request if _is_conversation(value) else value for key, value in event["data"].items()}
        if event["event"].startswith("on_chat_model") and "input" in data:
            data["input"] = {"messages": [self._request]}
        return {**event, "data": data}


def _is_conversation(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, BaseMessage) for item in value)


def _in_pieces(whole: AIMessageChunk) -> Iterator[AIMessageChunk]:
    """Split a chunk as providers do. AG-UI reads one call from a chunk, and no arguments from the one that names it."""
    if whole.text:
        yield AIMessageChunk(content=whole.text, id=whole.id)
    for call in whole.tool_call_chunks:
        yield AIMessageChunk(content="", id=whole.id, tool_call_chunks=[{**call, "args": ""}])
        yield AIMessageChunk(content="", id=whole.id, tool_call_chunks=[{**call, "name": None, "id": None}])
