"""A call's arguments as its tool will get them. A model writes `"true"`, and a front end `"400"`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import TypeAdapter

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.words.outcome import ToolRequest
from langgraph_reminders._support.plain import plain

_SCALARS: dict[str, TypeAdapter[Any]] = {
    "integer": TypeAdapter(int),
    "number": TypeAdapter(float),
    "boolean": TypeAdapter(bool),
}


def request_for(boundary: Boundary, call: Mapping[str, Any]) -> ToolRequest:
    arguments = as_received(boundary.run.tools.get(call["name"]), call["args"])
    return ToolRequest(name=call["name"], input=arguments, call_id=call.get("id") or "")


def as_received(tool: Any, given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the arguments as the tool's schema converts them, or as they are if it has none or refuses them."""
    schema = _bound_schema(tool) if isinstance(tool, Mapping) else getattr(tool, "args_schema", None)
    if isinstance(schema, Mapping):  # An MCP tool, whose server does the converting, or a provider's form of a tool.
        with suppress(RecursionError):
            return _converted(given, schema, schema)  # type: ignore[no-any-return]
    if isinstance(schema, type) and is_basemodel_subclass(schema):
        # The full schema has the tool's own validators. The other lacks the arguments that the runtime injects.
        for attribute in ("args_schema", "tool_call_schema"):
            with suppress(Exception):
                return plain(dict(getattr(tool, attribute)(**given)))  # type: ignore[no-any-return]
    return given


def _bound_schema(tool: Mapping[str, Any]) -> Any:
    """Where a node runs its tools by hand, all that we have of them is what `bind_tools` made."""
    described = tool.get("function", tool)
    return described.get("parameters") or described.get("input_schema")


def _converted(value: Any, schema: Any, root: Mapping[str, Any]) -> Any:
    """Convert a value as a lenient server would, going by its JSON schema."""
    options = _options(schema, root)
    kinds = [kind for option in options for kind in _listed(option.get("type"))]
    if isinstance(value, str) and "string" in kinds:
        return value
    if isinstance(value, str) and {"array", "object"}.intersection(kinds):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, Mapping):
        return _converted_object(value, options, root)
    if isinstance(value, list):
        items = next((option["items"] for option in options if "items" in option), None)
        return [_converted(item, items, root) for item in value]
    return _converted_scalar(value, kinds)


def _converted_object(value: Mapping[str, Any], options: list[Mapping[str, Any]], root: Mapping[str, Any]) -> Any:
    objects = [option for option in options if "properties" in option or "additionalProperties" in option]
    if len(objects) != 1:  # We can't know which of several the server will take it for, or whose defaults it gets.
        return value
    fields = objects[0].get("properties") or {}
    others = objects[0].get("additionalProperties")
    described = {name: field for name, field in fields.items() if isinstance(field, Mapping)}
    defaults = {name: field["default"] for name, field in described.items() if "default" in field}
    return defaults | {name: _converted(item, fields.get(name, others), root) for name, item in value.items()}


def _converted_scalar(value: Any, kinds: list[str]) -> Any:
    if isinstance(value, bool) and "boolean" in kinds:
        return value
    # Numbers come first, so that 1 stays a number where a boolean would do too.
    for kind, adapter in _SCALARS.items():
        if kind in kinds:
            with suppress(ValueError):
                return plain(adapter.validate_python(value))
    return value


def _options(schema: Any, root: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the plain schemas that a schema allows, with its references followed."""
    if not isinstance(schema, Mapping):
        return []
    if isinstance(reference := schema.get("$ref"), str):
        target: Any = root
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, Mapping) else None
        return _options(target, root)
    choices = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())]
    return [schema, *(option for choice in choices for option in _options(choice, root))]


def _listed(kinds: Any) -> list[str]:
    return [kinds] if isinstance(kinds, str) else list(kinds or ())
