"""Finding the records in a tool's result. A run and a replay read it alike, as both have only its message."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from langgraph_reminders import ToolOutcome
from langgraph_reminders._catalogue.rules.keys import key_of
from langgraph_reminders._catalogue.rules.kind import Kind
from langgraph_reminders._catalogue.rules.reprs import from_repr, is_repr
from langgraph_reminders._catalogue.rules.wrappers import Unreadable, unwrapped
from langgraph_reminders._compat.deepagents import EVICTED
from langgraph_reminders._support.plain import plain

_BROKEN = re.compile(r"""\{\s*["']|\[\s*\{|<[\w.<>]+ object at """)
"""The start of a text that was meant as a value: JSON that is cut off, or an object that doesn't print its fields."""


def records_in(outcome: ToolOutcome, kind: Kind, *, is_indirect: bool) -> dict[str, Any]:
    """Return the records in a result, by key. A look-up that found nothing gives none.

    Args:
        is_indirect: Whether it is from another tool than the look-up.

    Raises:
        Unreadable: It is cut off or garbled, has no record where rules need one, or could be read in two ways.
    """
    asked = key_of(kind.key, outcome.input)
    values = [unwrapped(value, kind, asked) for value in _returned(outcome, kind)]
    for value in values:
        # What is inside the answer about one key is part of that record, whatever its own fields are called.
        items = _keyed(value, kind.key, looks_inside=asked is None)
        if found := _by_key(items, kind.key, outcome.input):
            return found

    # An artifact without the key is the record only if the text is no more than a summary of it.
    value = values[0] if isinstance(values[-1], str) else values[-1]
    if asked is None:
        if _lists_nothing(value):
            return {}
        raise Unreadable("It has no key.")
    if _is_nothing(value, kind):
        return {}
    _check_whole(value, kind, may_be_a_write=is_indirect and bool(kind.key or kind.writes(outcome.name)))
    return {asked: value}


# From a message to values


def _returned(outcome: ToolOutcome, kind: Kind) -> list[Any]:
    """Return what the result has for a value: its artifact first, if that is one, and its content."""
    artifact = outcome.artifact if kind.sees_artifacts else None
    if isinstance(artifact, Mapping) and "structured_content" in artifact:  # As LangChain gives an MCP tool's result.
        return [_structured(artifact["structured_content"], kind)]
    with suppress(ValueError):
        value = _parsed(artifact) if isinstance(artifact, str) else plain(artifact)
        if isinstance(value, dict | list):
            return [value, _content(outcome)]
    return [_content(outcome)]


def _structured(content: Any, kind: Kind) -> Any:
    """FastMCP puts whatever isn't an object under `result`. That may be JSON which the tool has written itself."""
    value = plain(content)
    if not isinstance(value, dict) or value.keys() != {"result"} or "result" in (kind.fields or ()):
        return value
    inside = value["result"]
    return _parsed(inside) if isinstance(inside, str) else inside


def _content(outcome: ToolOutcome) -> Any:
    blocks = outcome.message.content
    whole = _parsed(outcome.text)
    if isinstance(blocks, str) or isinstance(whole, dict | list):
        return whole
    # An MCP server may send a list as a block for each item.
    values = [_block(block) for block in blocks]
    objects = [value for value in values if isinstance(value, dict | list)]
    items = objects or [value for value in values if value is not None]
    return items[0] if len(items) == 1 else items


def _block(block: str | dict[str, Any]) -> Any:
    if isinstance(block, str):
        return _parsed(block)
    if block.get("type") == "text":
        return _parsed(str(block.get("text")))
    is_a_block = "json" in block or "type" in block
    with suppress(ValueError):
        return plain(block.get("json") if is_a_block else block)
    return None


def _parsed(text: str) -> Any:
    """Return the value that a result spells, in JSON or as Python prints it. Any other text is itself."""
    text = text.removeprefix("\ufeff").strip()
    with suppress(ValueError, RecursionError):
        return plain(json.loads(text))
    if is_repr(text):
        with suppress(ValueError):
            return plain(from_repr(text))
    return text


# From a value to records


def _keyed(value: Any, key: Sequence[str], *, looks_inside: bool) -> Iterator[dict[str, Any]]:
    """Yield the objects that have a field of the key. Another object is opened if only one of its values has any."""
    if isinstance(value, list):
        for item in value:
            yield from _keyed(item, key, looks_inside=looks_inside)
    elif isinstance(value, dict) and any(field in value for field in key):
        yield value
    elif isinstance(value, dict) and looks_inside:
        inside = [found for item in value.values() if (found := list(_keyed(item, key, looks_inside=True)))]
        if len(inside) == 1:
            yield from inside[0]


def _by_key(items: Iterator[dict[str, Any]], key: Sequence[str], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Different objects with one key, such as the events of an order, are one record: their list."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for item in items:
        own = key_of(key, {**arguments, **item})  # A search for one date may leave the date out of each flight.
        if own is not None:
            groups.setdefault(own, []).append(item)
    return {own: _one_or_several(group) for own, group in groups.items()}


def _one_or_several(group: list[dict[str, Any]]) -> Any:
    if len(group) > 1:
        group = list({json.dumps(item, sort_keys=True): item for item in group}.values())
    return group[0] if len(group) == 1 else group


def _lists_nothing(value: Any) -> bool:
    """Recognise `[]`, and `{"orders": [], "total": 0}` but not `{"rows": [{…}], "warnings": []}`."""
    if not isinstance(value, dict):
        return value is None or value == []
    lists = [item for item in value.values() if isinstance(item, list)]
    return bool(lists) and not any(lists)


def _is_nothing(value: Any, kind: Kind) -> bool:
    """An empty value is how many look-ups say "not found". It is a record only to a rule that uses it whole."""
    if value is None:
        return True
    is_used_whole = kind.fields is None and not kind.keeps_first
    return value in ("", [], {}) and not is_used_whole


def _check_whole(value: Any, kind: Kind, *, may_be_a_write: bool) -> None:
    """Check a result that has no key of its own, and would be kept whole under the key that was asked for."""
    if isinstance(value, str) and (kind.fields or EVICTED.match(value) or _BROKEN.match(value)):
        raise Unreadable("It is text, or was cut off.")
    # A write's "Done." is no record. Where rules name their fields, it is told by lacking them.
    if may_be_a_write and kind.fields is None and not kind.keeps_first:
        raise Unreadable("It may only say that a write was done.")
