"""When a recorded message was sent, where the recording says."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import TypeAdapter

from langgraph_reminders._runtime.transcript.record import record_of

TIME_KEYS = ("timestamp", "created_at", "created")
_DATETIME = TypeAdapter(datetime)  # Reads ISO 8601, and Unix time in seconds or milliseconds.


def time_of(message: BaseMessage, fields: Mapping[str, Any]) -> datetime | None:
    """Return the time beside a message's fields, else one in its metadata, else that of its reminders."""
    for key in TIME_KEYS:
        if (value := fields.get(key)) not in (None, ""):
            try:
                return _parsed(value)
            except ValueError:
                raise ValueError(
                    f'"{key}" is {value!r:.60}. Write it in ISO 8601, as 2030-01-15T09:30:00Z, or as Unix time.'
                ) from None
    if not (message.additional_kwargs or message.response_metadata):
        return None
    # Providers and applications use metadata as they please, so what isn't a time there is no mistake.
    found = [source.get(key) for source in (message.additional_kwargs, message.response_metadata) for key in TIME_KEYS]
    return first_time(*found, (record_of(message.additional_kwargs) or {}).get("fired_at"))


def first_time(*values: object) -> datetime | None:
    """Return the first of `values` that is a time."""
    for value in filter(None, values):
        with suppress(ValueError):
            return _parsed(value)
    return None


def _parsed(value: object) -> datetime:
    time = _DATETIME.validate_python(value)
    return time if time.tzinfo else time.replace(tzinfo=UTC)
