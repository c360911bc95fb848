"""The keys of records, and which of them a call may be about."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langgraph_reminders._support.names import key_text


def key_of(fields: Sequence[str], values: Mapping[str, Any]) -> str | None:
    """Return the key that these fields of an object or of a call make up, if all of them are there."""
    parts = [key_text(values.get(field)) for field in fields]
    if None in parts:
        return None
    return parts[0] if len(parts) == 1 else json.dumps(parts)


class Mentions:
    """The keys that a call may be about. Its tool may read `"07"` as 7 and `"ab1"` as `"AB1"`, so we must too.

    Args:
        namings: The ways in which arguments can make up a key.
    """

    def __init__(self, arguments: Mapping[str, Any], namings: Sequence[Sequence[str]]) -> None:
        self.named = [key for fields in namings if (key := key_of(fields, arguments)) is not None]
        self._is_single = len(namings[0]) == 1
        self._values = {_loosely(text) for text in _scalars(arguments)}

    def includes(self, key: str) -> bool:
        """Return whether the key is among the arguments, in any of them and however it is spelt."""
        return all(_loosely(part) in self._values for part in self._parts(key))

    def could_mean(self, key: str, unknown: Sequence[str]) -> bool:
        """Return whether one of the `unknown` keys, which no record has, could be another name for this one.

        Order 8 is plainly not order 7. But `"ORD-7"` is another kind of name, which could stand for anything.
        """
        return any(_shape(other) != _shape(key) for other in unknown)

    def _parts(self, key: str) -> list[str]:
        return [key] if self._is_single else json.loads(key)


def _scalars(arguments: Any) -> Iterator[str]:
    unread = [arguments]
    while unread:
        value = unread.pop()
        if isinstance(value, Mapping):
            unread += value.values()
        elif isinstance(value, list | tuple):
            unread += value
        elif (text := key_text(value)) is not None and len(text) <= 1000:
            yield text


def _loosely(text: str) -> str:
    text = re.sub(r"\.0*\Z", "", text.strip().casefold())
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[\W_]", "", text))


def _shape(key: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", key))
