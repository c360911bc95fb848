"""The flat fields of a recorded message, as a LangChain message.

LangChain's `convert_to_messages` is made for prompts: it loses usage and invalid calls, which reminders
read, and refuses a call whose arguments a model garbled.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata
from pydantic import TypeAdapter, ValidationError

from langgraph_reminders._runtime.transcript.record import read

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
_ARGUMENT_KEYS = ("args", "arguments", "input", "parameters", "kwargs")
_COUNT = TypeAdapter(int)  # Also reads 90.0 and "90".
_INPUT_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
WHAT_IS_READ = (
    "What is read: the messages of LangChain, OpenAI, Anthropic and Bedrock, a thread or its history, a request with "
    "its response, traces from LangSmith, Langfuse and OpenTelemetry, Claude Code sessions and tau2 results. "
    'For anything else, pass your own rows, such as {"messages": [{"role": "user", "content": "Hi"}], "success": true}.'
)


def blocks_of(fields: Mapping[str, Any], *types: str) -> list[dict[str, Any]]:
    content = fields.get("content")
    blocks = content if isinstance(content, list) else ()
    return [block for block in blocks if isinstance(block, dict) and block.get("type") in types]


def message_of(fields: Mapping[str, Any]) -> BaseMessage:
    """Build a message from its flat fields. Raises `ValueError` with the cause."""
    kind = _class_of(fields)
    if "content" not in fields and not fields.get("tool_calls"):
        raise ValueError(f'it has no "content", only {_keys(fields)}. {WHAT_IS_READ}')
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
        known.setdefault("usage_metadata", usage_of(fields.get("usage")))
    try:
        return kind(**known)
    except ValidationError as error:
        first = error.errors()[0]
        path = first["loc"][:1] if "content" in first["loc"] else first["loc"]  # The rest names a side of its union.
        field = f'"{".".join(map(str, path))}"' if path else "a field"
        raise ValueError(f"{field} can't be {first['input']!r:.60}. {first['msg']}.") from None
    except (AttributeError, TypeError) as error:  # LangChain's own validators assume the right types.
        raise ValueError(f"a field has the wrong type: {error}.") from None


def class_for(role: object) -> type[BaseMessage] | None:
    return _CLASSES.get(str(role).strip().lower().removesuffix("chunk").removesuffix("message"))


def _class_of(fields: Mapping[str, Any]) -> type[BaseMessage]:
    role = fields.get("role") or fields.get("type")
    if role is None:
        raise ValueError(f'it has no "role" or "type", only {_keys(fields)}. {WHAT_IS_READ}')
    kind = class_for(role)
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
    given = fields.get("tool_calls") or []
    invalid = fields.get("invalid_tool_calls") or []
    if not (isinstance(given, list) and isinstance(invalid, list)):
        raise ValueError('"tool_calls" and "invalid_tool_calls" must be lists.')
    calls: dict[str, list[Any]] = {"tool_calls": [], "invalid_tool_calls": list(invalid)}
    if not (given or invalid):  # Some tracers keep only the provider's own form of the calls.
        raw = read(fields.get("additional_kwargs"), "tool_calls")
        given = raw if raw and isinstance(raw, list) else blocks_of(fields, "tool_use", "tool_call", "tool-call")
    for call in given:
        name, args = name_and_arguments(call)
        if call.get("id") is None:
            raise ValueError(f'the call to {name!r:.60} needs an "id", to tie it to its result.')
        if isinstance(args, dict):
            calls["tool_calls"].append({"name": name, "args": args, "id": str(call["id"])})
        else:
            calls["invalid_tool_calls"].append({"name": name, "args": str(args), "id": str(call["id"])})
    return calls


def name_and_arguments(call: Any) -> tuple[str, Any]:
    """Read a call in any provider's form. Arguments that a model garbled stay as they are."""
    match call:
        case {"function": {"name": str() as name} as function}:
            args = _arguments(function)
        case {"name": str() as name}:
            args = _arguments(call)
        case _:
            raise ValueError(f"a tool call needs a name, and this has none: {call!r:.80}.")
    if isinstance(args, str):
        with suppress(ValueError, RecursionError):
            args = json.loads(args, strict=False)
    return name, args


def _arguments(call: Mapping[str, Any]) -> Any:
    """Find a call's arguments. Calls that lost theirs would all look alike, and so like a loop."""
    if given := [call[key] for key in _ARGUMENT_KEYS if key in call]:
        return next(filter(None, given), {})
    if strays := [key for key, value in call.items() if value and str(value).startswith("{")]:
        raise ValueError(f'the call to {call["name"]!r:.60} has no "arguments". Are they under {strays[0]!r:.60}?')
    return {}


def usage_of(usage: Any) -> UsageMetadata | None:
    """Read the token counts of any provider or tracer."""
    if not isinstance(usage, Mapping):
        return None
    # Anthropic and Bedrock leave the cache out of their input. OpenAI and LangChain count it in.
    reads = _count(usage, "cache_read_input_tokens", "cacheReadInputTokens")
    writes = _count(usage, "cache_creation_input_tokens", "cacheWriteInputTokens")
    sent = _count(usage, "prompt_tokens") or _count(usage, "input_tokens", "inputTokens") + reads + writes
    received = _count(usage, "completion_tokens", "output_tokens", "outputTokens")
    details = next(filter(None, map(usage.get, _INPUT_DETAILS)), None)
    if not (total := max(sent + received, _count(usage, "total_tokens"))):
        return None
    return UsageMetadata(
        input_tokens=sent,
        output_tokens=received,
        total_tokens=total,
        input_token_details={
            "cache_read": reads or _count(details, "cached_tokens", "cache_read"),
            "cache_creation": writes or _count(details, "cache_creation"),
        },
    )


def _count(source: Any, *names: str) -> int:
    for value in filter(None, (read(source, name) for name in names)):
        with suppress(ValidationError):
            return _COUNT.validate_python(value)
    return 0
