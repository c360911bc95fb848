"""Disarming reminder tags that we did not write, however they are spelt."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

import regex

MAX_DEPTH = 100

# Every character that decomposes to "<".
_LOOK_ALIKES = "\N{SMALL LESS-THAN SIGN}\N{FULLWIDTH LESS-THAN SIGN}\N{NOT LESS-THAN}"
_BRACKETS = "<" + _LOOK_ALIKES
_BRACKET = re.compile(f"([{_BRACKETS}])")
# Wherever "<sy" could be read: its "y" is the first thing after the bracket that is neither unread nor an "s".
# Any character outside ASCII could read as anything.
_POSSIBLE_START = re.compile(r"<[\x00-\x20\x7f_/\\sS-]*+[yY\x80-\U0010ffff]")
# What a model reads through: spacing, controls, marks, whatever is invisible, dashes, underscores and slashes.
_UNREAD = regex.compile(r"[\p{Z}\p{C}\p{M}\p{Default_Ignorable_Code_Point}\p{Pd}\p{Pc}/\\]")
_NAME = "systemreminder"


class _AsRead(dict[int, str]):
    """A table for `str.translate`, from each character to the plain letters that it reads as."""

    def __missing__(self, code: int) -> str:
        self[code] = letters = _UNREAD.sub("", unicodedata.normalize("NFKD", chr(code)).casefold())
        return letters


_AS_READ = _AsRead()


def has_tag(text: str) -> bool:
    # Every message of every request comes here, so the slow reading is only for the few that could have one.
    is_suspect = _POSSIBLE_START.search(text) or (not text.isascii() and any(map(text.__contains__, _LOOK_ALIKES)))
    return bool(is_suspect) and f"<{_NAME}" in text.translate(_AS_READ)


def defuse(text: str) -> str:
    """Return `text` with whatever could open or close a reminder tag made harmless."""
    if not has_tag(text):
        return text
    first, *rest = _BRACKET.split(text)
    pairs = zip(rest[::2], rest[1::2], strict=True)
    return first + "".join(
        ("&lt;" if after.translate(_AS_READ).startswith(_NAME) else bracket) + after for bracket, after in pairs
    )


def defuse_content(content: Any) -> Any:
    """Defuse a message's content at any depth. Return the same object if there was nothing to defuse."""
    if isinstance(content, str):
        return defuse(content)
    if _is_one_harmless_text(content):
        return content
    strings = list(_strings(content))
    if has_tag("".join(defuse(text) for text, is_prose in strings if is_prose)):  # It is split across blocks.
        return _mapped(content, lambda text: _BRACKET.sub("&lt;", text))
    return _mapped(content, defuse) if any(has_tag(text) for text, _ in strings) else content


def _is_one_harmless_text(content: Any) -> bool:
    """MCP tools, and many clients, send each text as a list of one flat block. That needs no walk."""
    if type(content) is not list or len(content) != 1 or type(block := content[0]) is not dict:
        return False
    if block.keys() - {"type", "text", "id"} or not all(type(value) is str for value in block.values()):
        return False
    return not any(map(has_tag, block.values()))


def _strings(content: Any) -> Iterator[tuple[str, bool]]:
    """Yield each string in reading order, and whether a provider would join it to its neighbours."""
    unread = [(content, True)]
    while unread:  # Not by recursion, since a tool's JSON can be nested to any depth.
        value, is_prose = unread.pop()
        if isinstance(value, str):
            yield value, is_prose
        elif isinstance(value, dict | list | tuple | set | frozenset):
            unread += reversed(list(_children(value)))


def _children(value: Any) -> Iterator[tuple[Any, bool]]:
    if not isinstance(value, dict):
        yield from ((item, True) for item in value)
        return
    for key, item in value.items():
        yield key, False
        yield item, key in ("text", "content", "data")


def _mapped(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    if isinstance(value, str):
        return change(value)
    if not isinstance(value, dict | list | tuple | set | frozenset):
        return value
    if depth > MAX_DEPTH:
        return change(" ".join(text for text, _ in _strings(value)))
    if isinstance(value, dict):
        return {_mapped(key, change, depth + 1): _mapped(item, change, depth + 1) for key, item in value.items()}
    items = [_mapped(item, change, depth + 1) for item in value]
    return items if isinstance(value, list) else tuple(items)
