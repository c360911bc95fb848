"""The note about our tags, in an agent that has no system prompt but has system messages in its thread."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import BaseMessage

from langgraph_reminders._compat.models import models_behind
from langgraph_reminders._compat.providers import is_blank
from langgraph_reminders._runtime.transcript.note import with_note


def with_one_prompt(request: ModelRequest[Any]) -> ModelRequest[Any]:
    """Move the note, which is all of this request's prompt, into a message that is the prompt without us.

    Anthropic's clients and many chat templates refuse a request that has two.
    """
    messages = list(request.messages)
    found = [index for index, message in enumerate(messages) if message.type == "system"]
    if not found:
        return request
    clues = str(models_behind(request.model, None)).lower()
    is_claude = "claude" in clues or "anthropic" in clues
    if found[0] == 0:  # Claude's clients join these two, and its prompt must not change under earlier thinking.
        found = [] if is_claude else [0]
    elif not is_claude:
        found = []
    elif (getattr(request.model, "profile", None) or {}).get("mid_conversation_system_messages"):
        found = [index for index in found if not _stays_in_place(messages, index)]
    if not found:
        return request
    messages[found[0]] = with_note(messages[found[0]])  # type: ignore[arg-type]
    return request.override(system_message=None, messages=messages)


def _stays_in_place(messages: Sequence[BaseMessage], index: int) -> bool:
    """Anywhere but between the user's side and the assistant's, the client makes a system message the prompt."""
    before, after = (
        next((message.type for message in side if message.type != "system" and not is_blank(message)), "ai")
        for side in (messages[index::-1], messages[index:])
    )
    return before != "ai" and after == "ai"
