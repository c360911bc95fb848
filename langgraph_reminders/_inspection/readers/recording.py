"""Finding the conversation in whatever holds it: a file, a state, a snapshot or a list."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.types import StateSnapshot

from langgraph_reminders._inspection.readers.files import read_values
from langgraph_reminders._inspection.readers.formats import message_of, separated, unwrapped
from langgraph_reminders._inspection.readers.times import time_of
from langgraph_reminders._messages.record import read

# Logs and exports keep a request apart from its response, each under a key or two of these.
_REQUEST = ("inputs", "request", "body", "params", "input")
_RESPONSE = ("outputs", "response", "body", "output", "generations", "choices")


@dataclass
class Recording:
    """A conversation as it was stored, reminders included."""

    messages: list[BaseMessage] = field(default_factory=list)
    times: list[datetime | None] = field(default_factory=list)
    thread_id: str | None = None
    statuses: set[bool] = field(default_factory=set)
    """For each tool result, whether its format could say that it failed."""

    def add(self, entry: Any, place: str) -> None:
        if read(entry, "type") == "reasoning":  # An item of OpenAI's Responses API that is no message.
            return
        try:
            flat = unwrapped(entry)
            if isinstance(flat, BaseMessage):
                self._append(flat, {}, has_status=True)
            else:
                for fields in separated(flat):
                    self._append(message_of(fields), fields, has_status=fields.get("status") is not None)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{place}: {error}") from None
        # That API gives each call of one step an item of its own.
        if read(entry, "type") == "function_call":
            self._join_calls()

    def _append(self, message: BaseMessage, fields: Mapping[str, Any], *, has_status: bool) -> None:
        self.messages.append(message)
        self.times.append(time_of(message, fields))
        if message.type == "tool":
            self.statuses.add(has_status)

    def _join_calls(self) -> None:
        match self.messages[-2:]:
            case [AIMessage() as step, AIMessage() as item]:
                calls = {key: getattr(step, key) + getattr(item, key) for key in ("tool_calls", "invalid_tool_calls")}
                self.messages[-2:] = [step.model_copy(update=calls)]
                self.times.pop()


def load(source: Any, messages_key: str = "messages") -> Recording:
    """Read a conversation. A mistake raises `ValueError` with the file, the line or message, and the cause."""
    if not isinstance(source, str | PathLike):
        return from_object(source, messages_key, "The conversation")
    path = Path(source).expanduser()
    values = list(read_values(path))
    if len(values) == 1 and not is_message(values[0][1]):
        if not isinstance(values[0][1], dict | list):
            raise ValueError(f"{path} holds {values[0][1]!r:.60}, not a list of messages or a thread's state.")
        recording = from_object(values[0][1], messages_key, str(path))
    else:
        recording = _from_entries(((f"{path}, line {line}", value) for line, value in values), messages_key)
    if not recording.messages:
        raise ValueError(f"{path} holds no messages.")
    return recording


def from_object(source: Any, key: str, name: str) -> Recording:
    """Read a conversation that is in memory. `name` says where it is from, in errors."""
    thread_id = None
    if isinstance(source, StateSnapshot):
        source, thread_id = source.values or [], source.config.get("configurable", {}).get("thread_id")
    elif isinstance(source, Mapping) and key not in source and "values" in source:  # From the server.
        source, thread_id = (
            source["values"] or [],
            source.get("thread_id") or read(source.get("checkpoint"), "thread_id"),
        )
    elif read(source, key) is None and (asked := _side(source, key, _REQUEST, "user")):
        answered = _side(source, key, _RESPONSE, "assistant")
        # A graph answers with its whole state, and a model with its own messages alone.
        whole = from_object(answered, key, f"{name}, output")
        if any(isinstance(message, HumanMessage) for message in whole.messages):
            return whole
        source = asked + answered

    entries = read(source, key, source)
    if isinstance(entries, Mapping):
        raise ValueError(f"{name} has no list of messages under {key!r}. Its keys are {list(entries)!r:.120}.")
    if not isinstance(entries, Iterable) or isinstance(entries, str | bytes | BaseMessage):
        raise ValueError(f"{name} must be a list of messages, or a state with one under {key!r}, not {entries!r:.60}.")
    recording = _from_entries(((f"{name}, message {number}", entry) for number, entry in enumerate(entries, 1)), key)
    recording.thread_id = None if thread_id is None else str(thread_id)
    return recording


def _side(exchange: Any, key: str, wrappers: tuple[str, ...], role: str) -> list[Any]:
    """Return the messages of a request or a response, from inside whichever of `wrappers` hold them."""
    value, name = exchange, None
    while not is_message(value) and (inner := next((name for name in (key, *wrappers) if read(value, name)), None)):
        value, name = read(value, inner), inner
    match value:
        case _ if name is None:
            return []
        case str():
            return [(role, value)]
        case [first, *_] if name in ("generations", "choices"):  # The others are alternatives to it.
            return first[:1] if isinstance(first, list) else [first]
        case [[Mapping(), *_] as batch]:
            return list(batch)
        case list():
            return value
    return [value] if is_message(value) else []


def _from_entries(entries: Iterable[tuple[str, Any]], key: str) -> Recording:
    recording = Recording()
    for place, entry in entries:
        if holds_conversation(entry, key):
            raise ValueError(
                f"{place}: this is a whole conversation, not a message. "
                "Give one conversation at a time, or use replay_many."
            )
        recording.add(entry, place)
    return recording


def holds_conversation(value: Any, key: str) -> bool:
    """Say whether `value` is an object with a conversation in it."""
    if is_message(value) or not isinstance(value, Mapping):
        return False
    return key in value or "values" in value or ("type" not in value and not value.keys().isdisjoint(_REQUEST))


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and (
        "role" in value or ("type" in value and bool({"content", "data", "kwargs"} & value.keys()))
    )
