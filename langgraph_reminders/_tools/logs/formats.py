"""The forms that one message gets saved in. Each is a function in `FORMATS`, which rewrites it as flat fields."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langchain_core.messages.utils import message_chunk_to_message
from pydantic import BaseModel

from langgraph_reminders._tools.logs.messages import WHAT_IS_READ, blocks_of, class_for
from langgraph_reminders._tools.logs.times import TIME_KEYS

Fields = Mapping[str, Any]
Rewritten = list[Any] | None
"""The simpler entries that an entry stands for, or `None` if it is not of this format."""

IS_PART = "is_part_of_a_step"
"""The field that marks an entry as only a part of what the model wrote in one step."""

# What OpenAI does on its own side. No tool of the agent's runs, so LangChain keeps these as blocks of the answer.
_HOSTED = ("reasoning", "compaction", "mcp_list_tools", "mcp_approval_request", "tool_search_output")
_HOSTED_TOOLS = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp", "tool_search")
_BLOCK_ITEMS = frozenset({*_HOSTED, *(f"{tool}_call" for tool in _HOSTED_TOOLS)})


class Skipped(str):
    """Stands for an entry that is left out, and says what kind it was."""


def flattened(entry: Any) -> Iterator[BaseMessage | Fields | Skipped]:
    """Yield the messages in an entry, as objects or as flat fields."""
    match entry:
        case Mapping():
            for rewrite in FORMATS:
                if (entries := rewrite(entry)) is not None:
                    for each in entries:
                        yield from flattened(each)
                    return
            yield entry
        case Skipped():
            yield entry
        case BaseMessage():
            yield message_chunk_to_message(entry)
        case BaseModel():  # From a provider's SDK.
            yield from flattened(entry.model_dump())
        case str():
            yield {"role": "user", "content": entry}
        case [str() as role, str() | list() as content]:
            yield from flattened({"role": role, "content": content})
        case _:
            raise ValueError(f"expected a message with a role and content, not {entry!r:.60}. {WHAT_IS_READ}")


def _wrapped(entry: Fields) -> Rewritten:
    """A choice, a generation or a line of a log, with the message inside."""
    if "role" in entry or "content" in entry or not isinstance(entry.get("message"), Mapping):
        return None
    times = {key: entry[key] for key in TIME_KEYS if key in entry}
    return [{**times, **flat} if isinstance(flat, Mapping) else flat for flat in flattened(entry["message"])]


def _langchain(entry: Fields) -> Rewritten:
    """What `dumpd` and `messages_to_dict` write."""
    match entry:
        case {"role": _}:
            return None
        case {"lc": 1, "id": [*_, str() as kind], "kwargs": {**fields}} | {"type": str() as kind, "data": {**fields}}:
            return [{**fields, "type": kind}]
    return None


def _openai_functions(entry: Fields) -> Rewritten:
    """OpenAI's first calls, which had no ids."""
    match entry:
        case {"role": "function", "name": name}:
            return [{"tool_call_id": name, **entry, "role": "tool"}]
        case {"role": _, "function_call": {"name": name} as call} if not entry.get("tool_calls"):
            return [{**entry, "tool_calls": [{"id": name, **call}]}]
    return None


def _openai_responses(entry: Fields) -> Rewritten:
    """The Responses API, which gives each part of a step an item of its own."""
    if not isinstance(kind := entry.get("type"), str) or IS_PART in entry:
        return None
    if "role" in entry or class_for(kind):
        return [{**entry, IS_PART: True}] if kind == "message" and blocks_of(entry, "output_text") else None
    part = {**{key: entry[key] for key in TIME_KEYS if key in entry}, "role": "ai", IS_PART: True}
    if kind in _BLOCK_ITEMS:
        return [{**part, "content": [dict(entry)]}]
    if kind.endswith("_call_output"):
        output = entry.get("output")
        status = "error" if entry.get("status") == "failed" else None
        answer = {"tool_call_id": entry.get("call_id", entry.get("id")), "status": status}
        return [{**entry, **answer, "role": "tool", "content": _result(output)}]
    if kind.endswith("_call") and ("call_id" in entry or kind == "function_call"):
        # A custom tool takes one text, under the name that LangChain gives it. The others are a shell and the like.
        args = {"__arg1": entry.get("input")} if kind == "custom_tool_call" else entry.get("operation")
        call = {
            "name": None if kind == "function_call" else kind.removesuffix("_call"),
            "args": args or entry.get("action"),
        }
        return [{**part, "tool_calls": [{**call, **entry, "id": entry.get("call_id")}]}]
    if isinstance(entry.get("content"), str):  # This is a message with a mistake in its role, and is refused.
        return None
    return [Skipped(f"items of the unknown type {kind!r:.40}")]


def _anthropic(entry: Fields) -> Rewritten:
    """Tool results, which get a message each. Left in the user's, they would start a turn."""
    if not (results := blocks_of(entry, "tool_result")):
        return None
    if not all("tool_use_id" in result for result in results):
        raise ValueError('Anthropic\'s tool_result block needs the "tool_use_id" of its call.')
    answers = [
        {**entry, "role": "tool", "id": None, "tool_call_id": result["tool_use_id"], "content": result.get("content")}
        | {"status": "error" if result.get("is_error") else "success"}
        for result in results
    ]
    rest = [block for block in entry["content"] if block not in results]
    return [*answers, {**entry, "content": rest}] if rest else answers


def _bedrock(entry: Fields) -> Rewritten:
    """The Converse API, whose blocks are told apart by a key and have no type. They become Anthropic's."""
    if not isinstance(content := entry.get("content"), list) or not any(map(_is_converse, content)):
        return None
    speaker = class_for(entry.get("role"))
    return None if speaker in (None, ToolMessage) else [{**entry, "content": _converse_blocks(content, speaker)}]


def _is_converse(block: Any) -> bool:
    return isinstance(block, dict) and "type" not in block


def _converse_blocks(content: list[Any], speaker: type[BaseMessage] | None = None) -> list[Any]:
    blocks: list[Any] = []
    for block in content:
        match block if _is_converse(block) else None:
            case {"text": text} | {"guardContent": {"text": {"text": text}}}:
                blocks.append({"type": "text", "text": text})
            case {"json": value}:
                blocks.append({"type": "text", "text": json.dumps(value, ensure_ascii=False)})
            case {"citationsContent": {"content": list() as cited}}:
                blocks += _converse_blocks(cited)
            case {"toolUse": {"toolUseId": call_id, **use}}:  # One that Bedrock ran itself has a type of its own.
                blocks.append({**use, "type": use.get("type") or "tool_use", "id": call_id})
            case {"toolResult": {"toolUseId": call_id, "content": list() as said, **rest}} if speaker is HumanMessage:
                result = {"tool_use_id": call_id, "is_error": rest.get("status") == "error"}
                blocks.append({"type": "tool_result", "content": _converse_blocks(said), **result})
            case {"toolUse": _} | {"toolResult": _} if "toolUse" in block or speaker is HumanMessage:
                raise ValueError(f'Bedrock\'s tool blocks need a "toolUseId", and results a "content": {block!r:.80}.')
            case {"cachePoint": _}:  # It says nothing, and beside a result it would start a turn.
                pass
            case _:
                blocks.append({"type": "non_standard", "value": block} if _is_converse(block) else block)
    return blocks


def _gen_ai(entry: Fields) -> Rewritten:
    """OpenTelemetry's GenAI messages, which have `parts`."""
    parts = entry.get("parts")
    if "content" in entry or not isinstance(parts, list) or not all(map(_is_gen_ai, parts)):
        return None
    answers = []
    content = []
    for part in parts:
        if part["type"] == "tool_call_response" and entry.get("role") != "assistant":
            result = _result(part.get("response", part.get("result")))
            answers.append({"role": "tool", "tool_call_id": part.get("id"), "content": result})
        else:
            content.append({"type": "text", "text": part.get("content", "")} if part["type"] == "text" else part)
    return [*answers, {"role": entry.get("role"), "content": content}] if content or not answers else answers


def _is_gen_ai(part: Any) -> bool:
    """Other formats have typed parts too, with their words and calls under names of their own."""
    if not isinstance(part, dict) or "type" not in part or "toolCallId" in part:
        return False
    return part["type"] != "text" or "content" in part or part.keys() == {"type"}


def _tau2(entry: Fields) -> Rewritten:
    """tau2, where the simulated user has tools too. The agent never sees those calls."""
    match entry:
        case {"role": "tool", "requestor": "user"} | {"role": "user", "tool_calls": [{"requestor": "user"}, *_]}:
            return [Skipped("calls and results of the user's own tools")]
        case {"role": "tool", "id": call_id, "error": bool() as failed} if "tool_call_id" not in entry:
            return [{**entry, "id": None, "tool_call_id": call_id, "status": "error" if failed else "success"}]
    return None


def _result(value: Any) -> Any:
    """Keep a tool's text or blocks, and write any other value as the JSON that the model was sent."""
    are_blocks = isinstance(value, list) and value and all(isinstance(each, dict) and "type" in each for each in value)
    return value if are_blocks or isinstance(value, str | None) else json.dumps(value, ensure_ascii=False, default=str)


FORMATS: tuple[Callable[[Fields], Rewritten], ...] = (
    _wrapped,
    _langchain,
    _openai_functions,
    _openai_responses,
    _anthropic,
    _bedrock,
    _gen_ai,
    _tau2,
)
