"""Finding the records in a tool's result. A run and a replay read it alike, as both have only its message."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from langgraph_reminders import ToolOutcome
from langgraph_reminders._catalogue.rules.keys import key_of
from langgraph_reminders._catalogue.rules.reprs import from_repr, is_repr
from langgraph_reminders._compat.deepagents import EVICTED
from langgraph_reminders._support.plain import plain

_ENVELOPES = frozenset({"data", "result", "results", "record", "item", "items", "response", "payload", "body", "value"})
_BROKEN = re.compile(r"""\{\s*["']|\[\s*\{|<[\w.<>]+ object at """)


class Unreadable(ValueError):
    """A result doesn't show, for certain, which records it has."""


def parsed(text: str) -> Any:
    """Return the value that a result spells, in JSON or as Python prints it. Any other text is itself."""
    text = text.removeprefix("\ufeff").strip()
    with suppress(ValueError, RecursionError):
        return plain(json.loads(text))
    if is_repr(text):
        with suppress(ValueError):
            return plain(from_repr(text))
    return text


def records_in(
    outcome: ToolOutcome, key: Sequence[str], kind: str = "", read: Collection[str] = (), *, artifacts: bool = True
) -> dict[str, Any]:
    """Return the records in a result, by key. A look-up that found nothing gives `None` under the key asked.

    Args:
        key: The fields that identify a record.
        kind: What such a record is called, which may be the name of its wrapper.
        read: The fields that rules are known to read.
        artifacts: Whether to look at what the model is not shown.

    Raises:
        Unreadable: It is cut off or garbled, has no record where rules need one, or could be read in two ways.
    """
    asked = key_of(key, outcome.input)
    values = [_opened(value, key, kind, read) for value in _returned(outcome, artifacts)]
    for value in values:
        found: dict[str, list[Any]] = {}
        # What is inside the answer about one key is part of that record, whatever its own fields are called.
        for item in _keyed(value, key, unwraps=asked is None):
            if (own := key_of(key, {**outcome.input, **item})) is not None and item not in found.setdefault(own, []):
                found[own].append(item)
        if found:
            return {own: items[0] if len(items) == 1 else items for own, items in found.items()}

    # An artifact without the key is the record only if the text is no more than a summary of it.
    value = values[0] if isinstance(values[-1], str) else values[-1]
    if asked is None:
        if value is None or _is_empty(value):
            return {}
        raise Unreadable("It has no key.")
    _check_whole(value, key, asked, read)
    return {asked: value}


def _returned(outcome: ToolOutcome, artifacts: bool) -> list[Any]:
    """Return what the result has for a value: its artifact first, if that is one, and its content."""
    artifact = outcome.artifact if artifacts else None
    if isinstance(artifact, Mapping) and "structured_content" in artifact:  # As `langchain-mcp-adapters` gives it.
        value = plain(artifact["structured_content"])
        if isinstance(value, dict) and value.keys() == {"result"}:  # FastMCP wraps all but an object.
            return [parsed(value["result"]) if isinstance(value["result"], str) else value["result"]]
        return [value]
    with suppress(ValueError):
        value = parsed(artifact) if isinstance(artifact, str) else plain(artifact)
        if isinstance(value, dict | list):
            return [value, _content(outcome)]
    return [_content(outcome)]


def _content(outcome: ToolOutcome) -> Any:
    """Several blocks that each hold an object, as an MCP server sends a list, are a list."""
    whole, content = parsed(outcome.text), outcome.message.content
    if isinstance(content, str) or not isinstance(whole, str):
        return whole
    values = [value for block in content if isinstance(value := _block(block), dict | list)]
    if not values:
        return whole if content else []
    return values[0] if len(values) == 1 else values


def _block(block: str | dict[str, Any]) -> Any:
    if isinstance(block, str):
        return parsed(block)
    if block.get("type") == "text":
        return parsed(str(block.get("text")))
    with suppress(ValueError):
        return plain(block.get("json") if "json" in block or "type" in block else block)
    return None


def _opened(value: Any, key: Sequence[str], kind: str, read: Collection[str]) -> Any:
    """Take a record out of wrappers such as `{"ok": true, "data": {…}}`, unless a rule reads the wrapper's field."""
    while isinstance(value, dict):
        wrapped = [name for name in value if name in _ENVELOPES or name in (kind, f"{kind}s")]
        wrapped = [name for name in wrapped if isinstance(value[name], dict | list | None) and name not in read]
        if len(wrapped) != 1:
            return value
        inner = value[wrapped[0]]
        has_key = isinstance(inner, dict) and any(field in inner for field in key)
        # A record may have a field that is called `items` or `data`. Then it has its key, or what the rules read.
        is_the_record = any(field in value for field in key) or (any(field in value for field in read) and not has_key)
        if is_the_record or (not has_key and wrapped[0] in ("items", "item", "body", "value") and len(value) > 1):
            return value
        value = inner
    return value


def _keyed(value: Any, fields: Sequence[str], *, unwraps: bool) -> Iterator[dict[str, Any]]:
    """Yield the objects that have a field of the key. A wrapper is opened if only one of its values has any."""
    if isinstance(value, list):
        for item in value:
            yield from _keyed(item, fields, unwraps=unwraps)
    elif isinstance(value, dict) and any(field in value for field in fields):
        yield value
    elif isinstance(value, dict) and unwraps:
        inside = [found for item in value.values() if (found := list(_keyed(item, fields, unwraps=True)))]
        yield from inside[0] if len(inside) == 1 else ()


def _is_empty(value: Any) -> bool:
    return value == [] or (isinstance(value, dict) and [] in value.values())


def _check_whole(value: Any, key: Sequence[str], asked: str, read: Collection[str]) -> None:
    """Check a result that has no key of its own, and would be kept whole under the key that was asked for."""
    if isinstance(value, str) and (read or EVICTED.match(value) or _BROKEN.match(value)):
        raise Unreadable("It is text, or was cut off.")
    if isinstance(value, dict) and key and not (read and all(field in value for field in read)):
        inner = (item for item in value.values() if isinstance(item, dict))
        if read and any(key_of(key, item) == asked for item in inner):
            raise Unreadable("Either it or an object inside it could be the record.")
