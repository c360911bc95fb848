"""One recorded message, in any of the forms that it gets saved in, as a LangChain message.

LangChain's `convert_to_messages` is made for prompts: it loses usage and invalid calls, which reminders
read, and refuses a call whose arguments a model garbled.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, cast

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.utils import message_chunk_to_message
from pydantic import BaseModel, ValidationError

from langgraph_reminders._inspection.readers.times import TIME_KEYS

_CLASSES: dict[str, type[BaseMessage]] = {
    "user": HumanMessage,
    "human": HumanMessage,
    "assistant": AIMessage,
    "ai": AIMessage,
    "tool": ToolMessage,
    "system": SystemMessage,
    "developer": SystemMessage,
}
_FIELDS = {kind: frozenset(kind.model_fields) for kind in _CLASSES.values()}
_ARGUMENT_KEYS = ("args", "arguments", "input", "parameters")


def unwrapped(entry: Any) -> BaseMessage | Mapping[Any, Any]:
    """Return a message object, or the flat fields of a message."""
    match entry:
        case {"role": "function", "name": name}:  # This and the next are OpenAI's first calls, which had no ids.
            return {"tool_call_id": name, **entry, "role": "tool"}
        case {"role": _, "function_call": {"name": name} as call} if not entry.get("tool_calls"):
            return {**entry, "tool_calls": [{"id": name, **call}]}
        case {"role": _}:
            return cast(Mapping[Any, Any], entry)
        case {"message": {**message}, **beside} if "content" not in beside:  # A choice, or a line of a log.
            return {**{key: beside.get(key) for key in TIME_KEYS}, **cast(Mapping[Any, Any], unwrapped(message))}
        case BaseMessage():
            return message_chunk_to_message(entry)
        case BaseModel():  # From a provider's SDK.
            return unwrapped(entry.model_dump())
        case str():
            return {"role": "user", "content": entry}
        case [str() as role, str() | list() as content]:
            return {"role": role, "content": content}
        case {"lc": 1, "id": [*_, str() as kind], "kwargs": {**fields}} | {"type": str() as kind, "data": {**fields}}:
            return {**fields, "type": kind}
        case {"type": "function_call", **fields}:  # This and the next are items of OpenAI's Responses API.
            return {**fields, "role": "ai", "tool_calls": [{"id": fields.get("call_id"), "function": fields}]}
        case {"type": "function_call_output", **fields}:
            answer = {"tool_call_id": fields.get("call_id"), "content": fields.get("output")}
            return {**fields, **answer, "role": "tool", "status": None}
        case Mapping():
            return entry
    raise ValueError(f"expected a message with a role and content, not {entry!r:.60}.")


def separated(fields: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Give each of Anthropic's tool results a message of its own. Left in the user's, it would start a turn."""
    results = _blocks(fields, "tool_result")
    if not results:
        yield fields
        return
    for result in results:
        if "tool_use_id" not in result:
            raise ValueError('Anthropic\'s tool_result block needs the "tool_use_id" of its call.')
        status = "error" if result.get("is_error") else "success"
        answer = {"tool_call_id": result["tool_use_id"], "content": result.get("content"), "status": status}
        yield {**fields, **answer, "role": "tool", "id": None}
    if rest := [block for block in fields["content"] if block not in results]:
        yield {**fields, "content": rest}


def _blocks(fields: Mapping[str, Any], *types: str) -> list[dict[str, Any]]:
    content = fields.get("content")
    blocks = content if isinstance(content, list) else ()
    return [block for block in blocks if isinstance(block, dict) and block.get("type") in types]


def message_of(fields: Mapping[str, Any]) -> BaseMessage:
    """Build a message from its flat fields. Raises `ValueError` with the cause."""
    kind = _class_of(fields)
    if "content" not in fields and not fields.get("tool_calls"):
        raise ValueError(f'it has no "content", only {_keys(fields)}.')
    given = {key: value for key, value in fields.items() if key not in ("role", "type") and value is not None}
    known = {key: given.pop(key) for key in _FIELDS[kind].intersection(given)}
    known["content"] = _content(fields.get("content"))
    known.setdefault("id", None)  # Or LangChain draws a random one, and no two replays are alike.
    if isinstance(metadata := known.get("additional_kwargs", {}), dict):
        known["additional_kwargs"] = given | metadata  # Where a graph would put the other keys, such as a locale.
    if kind is ToolMessage and "tool_call_id" not in known:
        raise ValueError('a tool result needs the "tool_call_id" of its call.')
    if kind is AIMessage:
        known |= _calls(fields)
    try:
        return kind(**known)
    except ValidationError as error:
        first = error.errors()[0]
        path = first["loc"][:1] if "content" in first["loc"] else first["loc"]  # The rest names a side of its union.
        field = f'"{".".join(map(str, path))}"' if path else "a field"
        raise ValueError(f"{field} can't be {first['input']!r:.60}. {first['msg']}.") from None
    except (AttributeError, TypeError) as error:  # LangChain's own validators assume the right types.
        raise ValueError(f"a field has the wrong type: {error}.") from None


def _class_of(fields: Mapping[str, Any]) -> type[BaseMessage]:
    role = fields.get("role") or fields.get("type")
    if role is None:
        raise ValueError(f'it has no "role" or "type", only {_keys(fields)}.')
    kind = _CLASSES.get(str(role).strip().lower().removesuffix("chunk").removesuffix("message"))
    if kind is None:
        raise ValueError(f"unknown role {role!r:.60}. Use user, assistant, tool or system.")
    return kind


def _keys(fields: Mapping[str, Any]) -> str:
    return f"the keys {list(fields)!r:.120}"


def _content(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    return [
        {**block, "type": "text"}
        if isinstance(block, dict) and block.get("type") in ("input_text", "output_text")
        else block
        for block in content
    ]


def _calls(fields: Mapping[str, Any]) -> dict[str, list[Any]]:
    given, invalid = fields.get("tool_calls") or [], fields.get("invalid_tool_calls") or []
    if not (isinstance(given, list) and isinstance(invalid, list)):
        raise ValueError('"tool_calls" and "invalid_tool_calls" must be lists.')
    calls: dict[str, list[Any]] = {"tool_calls": [], "invalid_tool_calls": list(invalid)}
    for call in given if given or invalid else _blocks(fields, "tool_use", "tool_call"):
        match call:
            case {"function": {"name": str() as name} as function}:
                args = _arguments(function)
            case {"name": str() as name}:
                args = _arguments(call)
            case _:
                raise ValueError(f"a tool call needs a name, and this has none: {call!r:.80}.")
        if call.get("id") is None:
            raise ValueError(f'the call to {name!r:.60} needs an "id", to tie it to its result.')
        if isinstance(args, str):
            with suppress(ValueError, RecursionError):
                args = json.loads(args, strict=False)
        if isinstance(args, dict):
            calls["tool_calls"].append({"name": name, "args": args, "id": str(call["id"])})
        else:
            calls["invalid_tool_calls"].append({"name": name, "args": str(args), "id": str(call["id"])})
    return calls


def _arguments(call: Mapping[str, Any]) -> Any:
    """Find a call's arguments. Calls that lost theirs would all look alike, and so like a loop."""
    if given := [call[key] for key in _ARGUMENT_KEYS if key in call]:
        return next(filter(None, given), {})
    if strays := [key for key, value in call.items() if value and str(value).startswith("{")]:
        raise ValueError(f'the call to {call["name"]!r:.60} has no "arguments". Are they under {strays[0]!r:.60}?')
    return {}
