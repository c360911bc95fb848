"""The keys of records, and which of them a call may be about."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from langgraph_reminders._support.names import key_text

_MAX_KEY = 1000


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

    Attributes:
        named: The keys that the call gives in one of those ways.
    """

    def __init__(self, arguments: Mapping[str, Any], namings: Sequence[Sequence[str]]) -> None:
        self.named = [key for fields in namings if (key := key_of(fields, arguments)) is not None]
        self._is_single = len(namings[0]) == 1
        self._values = {_loosely(text) for text in _scalars(arguments)}

    def names(self, key: str) -> bool:
        """Return whether the call gives this key as a key, however it is spelt."""
        parts = self._parts(key)
        return any(all(map(_are_alike, parts, self._parts(named))) for named in self.named)

    def includes(self, key: str) -> bool:
        """Return whether the key is in any of the arguments, as the `to` of a transfer is."""
        return self.names(key) or all(_loosely(part) in self._values for part in self._parts(key))

    def may_touch(self, key: str, certain: Collection[str]) -> bool:
        """Return whether a write with these arguments may change the record of this key.

        Order 8 is plainly not order 7. But `"latest"` is another kind of name, and could stand for any order. Keys of
        different forms are told apart only if both are `certain`: records have given them as their own.
        """
        if not self.named or self.includes(key):
            return True
        in_doubt = (named for named in self.named if named not in certain or key not in certain)
        return any(_form(named) != _form(key) for named in in_doubt)

    def _parts(self, key: str) -> list[str]:
        return [key] if self._is_single else json.loads(key)


def could_be_alias(asked: str, own: str) -> bool:
    """Return whether a record's own key is another kind of name than was asked for, as an id is for an address."""
    return _form(asked) != _form(own)


def _scalars(arguments: Any) -> Iterator[str]:
    unread = [arguments]
    while unread:
        value = unread.pop()
        if isinstance(value, Mapping):
            unread += [*value.keys(), *value.values()]
        elif isinstance(value, list | tuple):
            unread += value
        elif (text := key_text(value)) is not None and len(text) <= _MAX_KEY:
            yield text


def _are_alike(first: str, second: str) -> bool:
    """Return whether two keys are one, but for their spelling or for a prefix, as in `"ORD-7"` for 7."""
    shorter, longer = sorted(map(_loosely, (first, second)), key=len)
    return shorter == longer or (shorter.isdigit() and longer.removesuffix(shorter).isalpha())


def _loosely(text: str) -> str:
    """Drop letter case, a fraction of zero, punctuation and leading zeros."""
    text = re.sub(r"\.0*\Z", "", text.strip().casefold())
    text = re.sub(r"[\W_]", "", text)
    return re.sub(r"(?<!\d)0+(?=\d)", "", text)


def _form(key: str) -> str:
    """Return `"a-0"` for `"ORD-17"`."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", key))
