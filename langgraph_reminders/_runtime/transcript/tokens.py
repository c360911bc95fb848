"""How many tokens a text or a message takes."""

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.utils import count_tokens_approximately

from langgraph_reminders._runtime.transcript.fold import text_of
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.transcript.render import estimate_tokens

_PER_MESSAGE = 4
_MOST = 2**40  # So that no sum of reports outgrows the 64 bits that a checkpointer stores.


def size_of(message: BaseMessage) -> int:
    """Estimate a message's tokens, whatever a tool or a model has put in it."""
    try:
        if not isinstance(message.content, str):
            return count_tokens_approximately([message])
        calls = repr(message.tool_calls) if isinstance(message, AIMessage) and message.tool_calls else ""
    except Exception:  # A block that LangChain can't count, or arguments too deep to print.
        calls = ""
    return estimate_tokens(text_of(message.content)) + estimate_tokens(calls) + _PER_MESSAGE


def reported_usage(message: AIMessage) -> dict[str, int] | None:
    """Return the provider's counts, if it gave any. Nothing has validated those that were assigned later."""
    if not (usage := message.usage_metadata):
        return None
    counts = {kind: _count(read(usage, kind)) for kind in ("input_tokens", "output_tokens", "total_tokens")}
    details = read(usage, "input_token_details")
    details = {str(kind): _count(count) for kind, count in details.items()} if isinstance(details, dict) else {}
    # OpenAI puts the service tier before the name, and Anthropic may give writes only by their lifetime.
    counts["cache_read"] = sum(count for kind, count in details.items() if kind.endswith("cache_read"))
    by_lifetime = sum(count for kind, count in details.items() if kind.startswith("ephemeral_"))
    counts["cache_creation"] = by_lifetime or sum(n for kind, n in details.items() if kind.endswith("cache_creation"))
    return counts if counts["total_tokens"] else None


def _count(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < _MOST else 0
