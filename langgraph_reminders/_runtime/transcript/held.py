"""The calls of a model's message, and the results that stand in for those which did not run."""

import json
from collections.abc import Collection
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, ToolCall, ToolMessage
from langchain_core.messages.tool import tool_call_chunk

from langgraph_reminders._runtime.transcript.record import HIDDEN_PREFIX, metadata_of, read
from langgraph_reminders._support.fingerprint import fingerprint

HELD_KEY = "langgraph_reminders_held"
NO_RESULT = "No result was recorded for this call, so it may not have run."

_CALL_FIELDS = ("tool_calls", "invalid_tool_calls", "tool_call_chunks")
_CALL_BLOCKS = ("tool_use", "tool_call", "tool_call_chunk", "function_call", "input_json_delta", "tool-call-delta")


def held_results(reply: AIMessage, text: str, seed: str) -> list[ToolMessage]:
    """Answer every call of a reply, malformed ones too, so that the transcript stays valid."""
    calls: list[Any] = [*reply.tool_calls, *(call for call in reply.invalid_tool_calls if call["id"])]
    return [
        ToolMessage(
            text,
            id=f"{HIDDEN_PREFIX}{seed}.{number}",
            name=call["name"] or "",
            tool_call_id=call["id"] or "",
            status="error",  # So that nothing takes the call to have succeeded.
            additional_kwargs={HELD_KEY: True},
        )
        for number, call in enumerate(calls)
    ]


def missing_result(call: ToolCall) -> ToolMessage:
    """Return what stands in for the result of a call that failed the run, or that waited until the user went on."""
    return ToolMessage(NO_RESULT, name=call["name"], tool_call_id=call["id"] or "", status="error")


def is_held(message: object) -> bool:
    """Return whether a tool result, or its dict form, stands in for a call that was held and never ran."""
    return metadata_of(message).get(HELD_KEY) is True


def has_calls(message: object) -> bool:
    return any(read(message, field) for field in _CALL_FIELDS)


def as_chunk(message: AIMessage) -> AIMessageChunk:
    calls = [
        tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=index)
        for index, call in enumerate(message.tool_calls)
    ]
    fields = message.model_dump(exclude={"type", "tool_calls", "invalid_tool_calls"})
    return AIMessageChunk(**fields, tool_call_chunks=calls, chunk_position="last")


def call_in(block: object) -> object:
    """Return the call that a content block is, or that LangChain has wrapped in it as `non_standard`."""
    inner = read(block, "value") if read(block, "type") == "non_standard" else block
    return inner if read(inner, "type") in _CALL_BLOCKS else None


def _id_of(call: object) -> object:
    return read(call, "call_id") or read(call, "id")


def with_call_ids(reply: AIMessage, *, unique: bool) -> AIMessage:
    """Return the model's message with an id for each call. If `unique`, also for those that share one."""
    calls: list[ToolCall] = []
    for number, call in enumerate(reply.tool_calls):
        lacks_id = call["id"] is None or (unique and any(call["id"] == earlier["id"] for earlier in calls))
        calls.append({**call, "id": f"call_{fingerprint(reply.id, number)}"} if lacks_id else call)
    return reply if calls == reply.tool_calls else reply.model_copy(update={"tool_calls": calls})


def without_calls(reply: AIMessage, ids: Collection[object]) -> AIMessage:
    """Return a copy of the model's message without these calls, wherever its provider repeats them."""
    content = reply.content
    if isinstance(content, list):
        content = [block for block in content if not (call := call_in(block)) or _id_of(call) not in ids]
    calls = [call for call in reply.tool_calls if call["id"] not in ids]
    return _with_calls(reply, calls, content)


def with_edit(reply: AIMessage, edited: ToolCall) -> AIMessage:
    """Return a copy of the model's message with one call changed, wherever its provider repeats it."""

    def changed(block: Any) -> Any:
        if not (isinstance(block, dict) and call_in(block) == block and _id_of(block) == edited["id"]):
            return block
        spellings = {"arguments": json.dumps(edited["args"]), "input": edited["args"], "args": edited["args"]}
        return {**block, "name": edited["name"], **{key: spellings[key] for key in spellings if key in block}}

    content = [changed(block) for block in reply.content] if isinstance(reply.content, list) else reply.content
    calls = [edited if call["id"] == edited["id"] else call for call in reply.tool_calls]
    return _with_calls(reply, calls, content)


def _with_calls(reply: AIMessage, calls: list[ToolCall], content: Any) -> AIMessage:
    metadata = {
        key: item for key, item in reply.additional_kwargs.items() if key not in ("tool_calls", "function_call")
    }
    return reply.model_copy(update={"tool_calls": calls, "content": content, "additional_kwargs": metadata})
