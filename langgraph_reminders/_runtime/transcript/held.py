"""What the model took back: held calls and withdrawn answers, and how to take them out of a conversation."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, ToolMessage

from langgraph_reminders._runtime.transcript.record import (
    HIDDEN_PREFIX,
    is_synthetic_reminder,
    metadata_of,
    read,
    record_of,
)
from langgraph_reminders._runtime.words.fingerprint import fingerprint
from langgraph_reminders._runtime.words.outcome import ToolRequest

T = TypeVar("T")

HELD_KEY = "langgraph_reminders_held"
REFUSAL_PREFIX = "refusal-"
"""Starts the id of a message in which an enforced rule answers in the place of the model, or of a tool."""
_CALL_FIELDS = ("tool_calls", "invalid_tool_calls", "tool_call_chunks")
_CALL_BLOCKS = ("tool_use", "tool_call", "tool_call_chunk", "function_call", "input_json_delta", "tool-call-delta")


def held_result(text: str, request: ToolRequest, seed: str) -> ToolMessage:
    # Its status is "error", so that nothing which reads the thread takes the call to have succeeded.
    return ToolMessage(
        text,
        id=HIDDEN_PREFIX + seed,
        name=request.name,
        tool_call_id=request.call_id,
        status="error",
        additional_kwargs={HELD_KEY: True},
    )


def with_call_ids(message: BaseMessage, *, unique: bool) -> BaseMessage:
    """Return the model's message with an id for each call. If `unique`, also for those that share one."""
    ids = [call["id"] for call in getattr(message, "tool_calls", ())]
    lacks = [id is None or (unique and id in ids[:number]) for number, id in enumerate(ids)]
    if not any(lacks):
        return message
    calls = [
        {**call, "id": f"call_{fingerprint(message.id, number)}"} if is_lacking else call
        for number, (call, is_lacking) in enumerate(zip(read(message, "tool_calls"), lacks, strict=True))
    ]
    return message.model_copy(update={"tool_calls": calls})


def is_held(message: object) -> bool:
    """Return whether a tool result, or its dict form, stands in for a call that was held and never ran."""
    return metadata_of(message).get(HELD_KEY) is True


def withdraws(message: object) -> bool:
    """Return whether a message, or its dict form, is a reminder that withdraws the answer before it."""
    return is_synthetic_reminder(message) and read(record_of(metadata_of(message)), "withdraws") is True


def is_from_model(message: object) -> bool:
    return read(message, "type") in ("ai", "AIMessageChunk") or read(message, "role") == "assistant"


def has_calls(message: object) -> bool:
    return any(read(message, field) for field in _CALL_FIELDS)


def call_ids(message: object) -> set[object]:
    return {_id_of(call) for field in _CALL_FIELDS for call in read(message, field) or ()}


def _id_of(call: object) -> object:
    return read(call, "call_id") or read(call, "id") or None


def call_in(block: object) -> object:
    """Return the call that a content block is, or that LangChain has wrapped in it as `non_standard`."""
    inner = read(block, "value") if read(block, "type") == "non_standard" else block
    return inner if read(inner, "type") in _CALL_BLOCKS else None


def without_taken_back(messages: Iterable[T]) -> list[T]:
    """Drop withdrawn answers, and held calls with their results and with what the model said beside them."""
    items: list[Any] = [*messages, None]
    kept: list[Any] = []
    held: list[object] = []
    for message, after in reversed(list(pairwise(items))):
        if is_held(message):
            held.append(read(message, "tool_call_id") or None)
        elif held and has_calls(message):
            kept += filter(has_calls, [without_calls(message, held)])
            held = []
        elif not (withdraws(after) and is_from_model(message)):
            kept.append(message)
    return kept[::-1]


def without_calls(message: T, ids: Collection[object] | None = None) -> T | None:
    """Return a copy of an assistant message without these calls, or without any. `None` if nothing is left."""

    def stays(call: Any) -> bool:
        return ids is not None and _id_of(call) not in ids

    changes: dict[str, Any] = {
        field: list(filter(stays, calls)) for field in _CALL_FIELDS if (calls := read(message, field))
    }
    changes["additional_kwargs"] = {key: item for key, item in metadata_of(message).items() if key != "tool_calls"}
    if isinstance(content := read(message, "content"), list):
        content = [block for block in content if not (made := call_in(block)) or stays(made)]
        changes["content"] = content
    if not (content or has_calls(changes)):
        return None
    return message.model_copy(update=changes) if isinstance(message, BaseMessage) else {**message, **changes}  # type: ignore[dict-item,return-value]
