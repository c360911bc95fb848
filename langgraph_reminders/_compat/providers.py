"""What providers say about a message in fields of their own."""

from langchain_core.messages import AIMessage

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use", "server_tool_call")


def _blocks(message: AIMessage) -> list[dict[str, object]]:
    return [block for block in message.content if isinstance(block, dict)] if isinstance(message.content, list) else []


def _stop_reason(message: AIMessage) -> str:
    given = (message.response_metadata.get(key) for key in ("stop_reason", "stopReason", "finish_reason"))
    return str(next(filter(None, given), "")).lower()


def is_paused(message: AIMessage) -> bool:
    """Anthropic pauses a long turn of server tools, and expects to be called again with nothing added."""
    return _stop_reason(message) == "pause_turn"


def is_refusal(message: AIMessage) -> bool:
    return (
        _stop_reason(message) in ("refusal", "content_filter", "content_filtered", "guardrail_intervened", "safety")
        or bool(message.additional_kwargs.get("refusal"))
        or any(block.get("type") == "refusal" for block in _blocks(message))
    )


def has_open_server_call(message: AIMessage) -> bool:
    """Anthropic takes nothing but tool results while a tool of its own is unfinished, or its code calls ours."""
    blocks = _blocks(message)
    finished = [block.get("tool_use_id") or block.get("tool_call_id") for block in blocks]
    is_open = any(block.get("type") in _SERVER_CALLS and block.get("id") not in finished for block in blocks)
    callers = (
        holder.get("caller")
        for block in blocks
        for holder in (block, block.get("extras"))
        if isinstance(holder, dict) and str(block.get("type")).startswith("tool_")
    )
    return is_paused(message) or is_open or any(isinstance(by, dict) and by.get("type") != "direct" for by in callers)
