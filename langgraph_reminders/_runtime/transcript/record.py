"""The metadata that says what we put into a message. `docs/formats.md` specifies it.

It holds no text and no offsets: redaction rewrites a message's content after us, and must neither
be undone by our metadata nor break it. Clients can write it, so it is read defensively.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NotRequired, TypedDict, cast

from langchain_core.messages import BaseMessage, ChatMessage, HumanMessage, convert_to_messages

from langgraph_reminders._runtime.words.reminder import Position

VERSION = 2
FOLD_KEY = "langgraph_reminders"
SOURCE = "reminder"
HIDDEN_PREFIX = "do-not-render-"
PRIVATE_PREFIX = "_reminders_"
"""Starts the name of each state key of ours but the ledger's."""


class Part(TypedDict):
    """One inserted text, and how to find it again."""

    side: Position
    block: NotRequired[bool]
    marker: NotRequired[str]
    count: NotRequired[int]
    names: NotRequired[list[str]]
    target: NotRequired[str]
    digest: NotRequired[str]
    seal: NotRequired[str]
    layout: NotRequired[list[Any]]
    """In a message that `folds`: the side, block and separator that the text takes in the user's message."""


class Record(TypedDict, total=False):
    version: int
    fired_at: str
    names: list[str]
    once_ids: list[str]
    scope: str
    reset: str
    parts: list[Part]
    was_string: bool
    held: list[str]
    """A digest of each reminder and call that this message held."""
    folds: bool
    """The view puts the texts of this synthetic message into the user's message before it."""
    carries: list[str]
    """In a view only: the synthetic messages whose text was moved into this one."""


def read(source: Any, key: str, default: Any = None) -> Any:
    """Read from a dict, a dataclass or a pydantic model alike."""
    return source.get(key, default) if isinstance(source, (dict, Mapping)) else getattr(source, key, default)


def record_of(metadata: Mapping[str, Any]) -> Record | None:
    """Return our record in a message's `additional_kwargs`, if there is one."""
    record = metadata.get("lc_data" if metadata.get("lc_source") == SOURCE else FOLD_KEY)
    return record if isinstance(record, dict) else None  # type: ignore[return-value]


def parts_of(record: Record) -> list[Part]:
    parts: Any = record.get("parts")
    return [cast(Part, part) for part in parts if isinstance(part, dict)] if isinstance(parts, list) else []


def strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def metadata_of(message: object) -> Mapping[str, Any]:
    """Return the `additional_kwargs` of a message object, or of a dict from the server's SDK."""
    metadata = getattr(message, "additional_kwargs", None)
    metadata = read(message, "additional_kwargs") if metadata is None else metadata
    return metadata if isinstance(metadata, dict) else {}


def is_synthetic_reminder(message: object) -> bool:
    """Return whether a message, or its dict form, is nothing but reminders. Text never decides."""
    return metadata_of(message).get("lc_source") == SOURCE


def as_message(entry: Any) -> BaseMessage:
    """Some message channels keep dicts, tuples and strings as they were written."""
    return entry if isinstance(entry, BaseMessage) else convert_to_messages([entry])[0]


def as_messages(entries: Iterable[Any]) -> list[BaseMessage]:
    messages = list(entries)
    # Testing each type once is many times faster than testing each message.
    others = {kind for kind in set(map(type, messages)) if not issubclass(kind, BaseMessage)}
    if not others:
        return messages
    return [as_message(entry) if type(entry) in others else entry for entry in messages]


def is_human(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) or (isinstance(message, ChatMessage) and message.role in ("user", "human"))
