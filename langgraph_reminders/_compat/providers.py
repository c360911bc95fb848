"""What providers say about a message in fields of their own."""

from collections.abc import Collection

from langchain_core.messages import AIMessage, BaseMessage

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use", "server_tool_call")
_REFUSALS = {
    *("refusal", "content_filter", "content_filtered", "guardrail_intervened"),
    # Gemini's `FinishReason`s for a block.
    *("safety", "prohibited_content", "blocklist", "spii", "model_armor", "recitation", "language", "escalation"),
    *("image_safety", "image_prohibited_content", "image_recitation", "pup_limited_disabled"),
}
_REASONING_BLOCKS = ("reasoning", "thinking", "redacted_thinking", "reasoning_content")
_REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks")
_CALL_SIGNATURES = "__gemini_function_call_thought_signatures__"


def _blocks(message: BaseMessage) -> list[dict[str, object]]:
    return [block for block in message.content if isinstance(block, dict)] if isinstance(message.content, list) else []


def _stop_reason(message: AIMessage) -> str:
    given = (message.response_metadata.get(key) for key in ("stop_reason", "stopReason", "finish_reason"))
    return str(next(filter(None, given), "")).lower()


def is_paused(message: AIMessage) -> bool:
    """Anthropic pauses a long turn of server tools, and expects to be called again with nothing added."""
    return _stop_reason(message) == "pause_turn"


def is_refusal(message: AIMessage) -> bool:
    feedback = message.response_metadata.get("prompt_feedback")  # Gemini gives no stop reason if it blocks the prompt.
    return (
        _stop_reason(message) in _REFUSALS
        or message.response_metadata.get("normalized_finish_reason") in _REFUSALS
        or (isinstance(feedback, dict) and feedback.get("block_reason") not in (None, 0, "BLOCKED_REASON_UNSPECIFIED"))
        or bool(message.additional_kwargs.get("refusal"))
        or any(block.get("type") == "refusal" for block in _blocks(message))
    )


def has_reasoning(message: BaseMessage) -> bool:
    """A server that doesn't parse a model's reasoning leaves it in the text, where chat templates find it again."""
    if message.type != "ai":
        return False
    if message.additional_kwargs and any(map(message.additional_kwargs.get, _REASONING_FIELDS)):
        return True
    if isinstance(message.content, str):
        return "</think>" in message.content
    return any(block.get("type") in _REASONING_BLOCKS for block in _blocks(message)) or "</think>" in message.text


def signs_any(message: AIMessage, call_ids: Collection[object]) -> bool:
    """Gemini signs a reply's reasoning on its first call, so the reasoning is lost with that call."""
    signatures = message.additional_kwargs.get(_CALL_SIGNATURES)
    return isinstance(signatures, dict) and any(call_id in signatures for call_id in call_ids)


def is_blank(message: BaseMessage) -> bool:
    """Anthropic's client leaves such an answer out of the request."""
    return isinstance(message, AIMessage) and not (message.content or message.tool_calls or message.invalid_tool_calls)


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
