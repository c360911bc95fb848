"""Finding the conversation in whatever holds it: a file, a state, a snapshot or a list."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.types import StateSnapshot

from langgraph_reminders._engine.moment import read
from langgraph_reminders._inspection.readers.files import read_values
from langgraph_reminders._inspection.readers.formats import message_of, unwrapped
from langgraph_reminders._inspection.readers.times import time_of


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
            message, fields = (flat, {}) if isinstance(flat, BaseMessage) else (message_of(flat), flat)
            time = time_of(message, fields)
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
        if isinstance(message, ToolMessage):
            self.statuses.add(read(flat, "status") is not None)
        last = self.messages[-1] if self.messages else None
        # That API gives each call of one step an item of its own.
        if read(entry, "type") == "function_call" and isinstance(last, AIMessage) and isinstance(message, AIMessage):
            calls = {key: getattr(last, key) + getattr(message, key) for key in ("tool_calls", "invalid_tool_calls")}
            self.messages[-1] = last.model_copy(update=calls)
        else:
            self.messages.append(message)
            self.times.append(time)


def load(source: Any, messages_key: str = "messages") -> Recording:
    """Read a conversation. A mistake raises `ValueError` with the file, the line or message, and the cause."""
    if not isinstance(source, str | PathLike):
        return _from_object(source, messages_key, "The conversation")
    path = Path(source).expanduser()
    values = list(read_values(path))
    if len(values) == 1 and not _is_message(values[0][1]):
        if not isinstance(values[0][1], dict | list):
            raise ValueError(f"{path} holds {values[0][1]!r:.60}, not a list of messages or a thread's state.")
        recording = _from_object(values[0][1], messages_key, str(path))
    else:
        recording = _from_entries(((f"{path}, line {line}", value) for line, value in values), messages_key)
    if not recording.messages:
        raise ValueError(f"{path} holds no messages.")
    return recording


def _from_object(source: Any, key: str, name: str) -> Recording:
    thread_id = None
    if isinstance(source, StateSnapshot):
        source, thread_id = source.values or [], source.config.get("configurable", {}).get("thread_id")
    elif isinstance(source, Mapping) and key not in source and "values" in source:  # From the server.
        source, thread_id = (
            source["values"] or [],
            source.get("thread_id") or read(source.get("checkpoint"), "thread_id"),
        )

    entries = read(source, key, source)
    if isinstance(entries, Mapping):
        raise ValueError(f"{name} has no list of messages under {key!r}. Its keys are {list(entries)!r:.120}.")
    if not isinstance(entries, Iterable) or isinstance(entries, str | bytes | BaseMessage):
        raise ValueError(f"{name} must be a list of messages, or a state with one under {key!r}, not {entries!r:.60}.")
    recording = _from_entries(((f"{name}, message {number}", one) for number, one in enumerate(entries, 1)), key)
    recording.thread_id = None if thread_id is None else str(thread_id)
    return recording


def _from_entries(entries: Iterable[tuple[str, Any]], key: str) -> Recording:
    recording = Recording()
    for place, entry in entries:
        if isinstance(entry, Mapping) and not _is_message(entry) and (key in entry or "values" in entry):
            raise ValueError(f"{place}: this is a whole conversation, not a message. Give one conversation at a time.")
        recording.add(entry, place)
    return recording


def _is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and (
        "role" in value or ("type" in value and bool({"content", "data", "kwargs"} & value.keys()))
    )
