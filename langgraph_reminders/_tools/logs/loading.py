"""Finding the conversation in whatever holds it: a file, a state, a snapshot, an export or a list."""

from collections.abc import Iterable, Mapping
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import StateSnapshot

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._tools.logs.claude_code import is_session_line, session
from langgraph_reminders._tools.logs.exchanges import REQUEST, exchange_of
from langgraph_reminders._tools.logs.exports import Row, gathered, is_export
from langgraph_reminders._tools.logs.files import decoded, read_values
from langgraph_reminders._tools.logs.messages import WHAT_IS_READ
from langgraph_reminders._tools.logs.recording import Recording, is_message, numbered

_ONE_AT_A_TIME = "Give one conversation at a time, or use replay_many."


def load(source: Any, messages_key: str = "messages") -> Recording:
    """Read a conversation. A mistake raises `ValueError` with the file, the line or message, and the cause."""
    if not isinstance(source, str | PathLike):
        recording = _from_object(source, messages_key, "The conversation")
        return checked(recording, "The conversation") if recording.skipped else recording
    path = Path(source).expanduser()
    values = [(f"{path}, line {line}", value) for line, value in read_values(path)]
    if len(values) != 1 or is_message(only := values[0][1]) or is_session_line(only):
        return checked(_from_entries(values, messages_key, str(path)), str(path))
    if not isinstance(only, dict | list):
        raise ValueError(f"{path} holds {only!r:.60}, not a list of messages or a thread's state.")
    return checked(_from_object(only, messages_key, str(path)), str(path))


def checked(recording: Recording, name: str) -> Recording:
    if recording.messages:
        return recording
    found = f", only {', '.join(recording.skipped):.200}. {WHAT_IS_READ}" if recording.skipped else "."
    raise ValueError(f"{name} holds no messages{found}")


def from_row(row: Row, key: str) -> Recording:
    if isinstance(row.value, ValueError):
        raise row.value
    recording = _from_object(row.value, key, row.place, is_gathered=True)
    if row.older:
        recording.skipped["older checkpoints of a thread"] += row.older
    return recording


def _from_object(source: Any, key: str, name: str, *, is_gathered: bool = False) -> Recording:
    """Read a conversation that is in memory. `name` says where it is from, in errors."""
    thread_id = None
    if not is_gathered and is_export(source, key):
        return _from_entries([(name, source)], key, name)
    if isinstance(source, StateSnapshot):
        source, thread_id = source.values or [], source.config.get("configurable", {}).get("thread_id")
    elif isinstance(source, Mapping) and key not in source and "values" in source:  # From the server.
        holders = (source, source.get("checkpoint"), read(source.get("config"), "configurable"))
        source = source["values"] or []
        thread_id = next(filter(None, (read(h, "thread_id") for h in holders)), None)
    elif read(source, key) is None and (exchange := exchange_of(source, key, name)):
        return exchange

    entries = read(source, key, source)
    entries = decoded(entries) if entries is not source else entries
    if isinstance(entries, Recording):
        return entries
    if isinstance(entries, Mapping):
        found = f"Its keys are {list(entries)!r:.120}"
        raise ValueError(f"{name} has no list of messages under {key!r}. {found}. {WHAT_IS_READ}")
    if not isinstance(entries, Iterable) or isinstance(entries, str | bytes | BaseMessage):
        raise ValueError(f"{name} must be a list of messages, or a state with one under {key!r}, not {entries!r:.60}.")
    recording = _from_entries(numbered(name, entries), key, name)
    recording.thread_id = recording.thread_id if thread_id is None else str(thread_id)
    recording.state = source if isinstance(source, Mapping) else recording.state
    return recording


def _from_entries(entries: list[tuple[str, Any]], key: str, name: str) -> Recording:
    recording = Recording()
    if entries and (is_export(entries[0][1], key) or (len(entries) == 1 and holds_conversation(entries[0][1], key))):
        first, *others = gathered(starmap(Row, entries), key, name)
        recording = from_row(first, key)
        if others:
            raise ValueError(f"{name} holds {len(others) + 1:,} conversations. {_ONE_AT_A_TIME}")
    elif any(is_session_line(entry) for _, entry in entries):
        recording.extend(session(entries))
        recording.thread_id = next((str(found) for _, line in entries if (found := line.get("sessionId"))), None)
    elif place := next((place for place, entry in entries if holds_conversation(entry, key)), None):
        raise ValueError(f"{place}: this is a whole conversation, not a message. {_ONE_AT_A_TIME}")
    else:
        recording.extend(entries)
    return recording


def holds_conversation(value: Any, key: str) -> bool:
    """Say whether `value` is an object with a conversation in it, or a part of a trace."""
    if is_message(value) or not isinstance(value, Mapping):
        return False
    is_exchange = "type" not in value and not value.keys().isdisjoint(REQUEST)
    return key in value or "values" in value or is_exchange or is_export(value, key)
