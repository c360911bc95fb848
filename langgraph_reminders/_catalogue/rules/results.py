"""Finding the records in a tool's result."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import to_jsonable_python

from langgraph_reminders import ToolOutcome
from langgraph_reminders._support.names import key_text

MAX_REPR = 100_000

_REPR = re.compile(r"\s*(?:[(\[{]|(?:True|False|None)\s*\Z)")


def parsed(text: str) -> Any:
    """Return the value that a result spells, in JSON or as Python's `repr`. Any other text is itself."""
    with suppress(ValueError, RecursionError):
        return plain(json.loads(text.removeprefix("\ufeff")))
    if len(text) <= MAX_REPR and _REPR.match(text):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return plain(ast.literal_eval(text.strip()))
    return text.strip()


def plain(value: object) -> Any:
    """Return a value as JSON. Raise `ValueError` if it has no such form, or is nested too deeply."""
    return _storable(to_jsonable_python(value, inf_nan_mode="strings"))


def _storable(value: Any) -> Any:
    """Make 7.0 the same as 7. A number that neither a checkpointer nor CEL can hold becomes its text."""
    match value:
        case dict():
            return {key: _storable(item) for key, item in value.items()}
        case list():
            return list(map(_storable, value))
        case float() if value.is_integer() and abs(value) < 2**63:
            return int(value)
        case int() if abs(value) >= 2**63:
            return str(value)
        case float() if not abs(value) < float("inf"):
            return str(value)
    return value


def key_of(fields: Sequence[str], values: Mapping[str, Any]) -> str | None:
    """Return the key that these fields of an object or of a call make up, if all of them are there."""
    parts = [key_text(values.get(field)) for field in fields]
    if None in parts:
        return None
    return parts[0] if len(parts) == 1 else json.dumps(parts)


def records_in(outcome: ToolOutcome, fields: Sequence[str]) -> dict[str, Any]:
    """Return the records in a result, by key."""
    said, artifact = _content(outcome), _artifact(outcome)
    asked = key_of(fields, outcome.input)
    for value in (artifact, said):
        found: dict[str, list[Any]] = {}
        # What is inside the answer about one key is part of that record, whatever its own fields are called.
        for item in _keyed(value, fields, unwraps=asked is None):
            if (key := key_of(fields, {**outcome.input, **item})) is not None and item not in found.setdefault(key, []):
                found[key].append(item)
        if found:
            return {key: items[0] if len(items) == 1 else items for key, items in found.items()}
    is_summary = isinstance(said, str) and artifact is not None
    return {} if asked is None else {asked: artifact if is_summary else said}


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


def _content(outcome: ToolOutcome) -> Any:
    """Several blocks that each hold an object, as an MCP server sends a list, are a list."""
    whole, content = parsed(outcome.text), outcome.message.content
    if isinstance(content, str) or not isinstance(whole, str):
        return whole
    values = [value for block in content if isinstance(value := _block(block), dict | list)]
    return (values[0] if len(values) == 1 else values) if values or not content else whole


def _block(block: str | dict[str, Any]) -> Any:
    if isinstance(block, str):
        return parsed(block)
    if block.get("type") == "text":
        return parsed(str(block.get("text")))
    with suppress(ValueError):
        return plain(block.get("json") if "json" in block or "type" in block else block)
    return None


def _artifact(outcome: ToolOutcome) -> Any:
    artifact = outcome.artifact
    if isinstance(artifact, Mapping):  # As `langchain-mcp-adapters` wraps it.
        artifact = artifact.get("structured_content", artifact)
    with suppress(ValueError):
        value = parsed(artifact) if isinstance(artifact, str) else plain(artifact)
        return value if isinstance(value, dict | list) else None
    return None
