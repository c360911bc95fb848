"""The note about our tags in the system prompt, and which threads must go without it."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from langgraph_reminders._compat.models import models_behind
from langgraph_reminders._compat.providers import is_blank
from langgraph_reminders._runtime.transcript.aside import OURS
from langgraph_reminders._runtime.transcript.fold import Note, fold, text_of
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.record import record_of
from langgraph_reminders._runtime.transcript.render import SYSTEM_PROMPT_NOTE

_NOTED_KEY = "reminder_note"


def with_note(system: str | SystemMessage | None) -> SystemMessage:
    """Return the system prompt with `SYSTEM_PROMPT_NOTE` after it, once."""
    if not isinstance(system, SystemMessage):
        system = SystemMessage(system or "")
    if SYSTEM_PROMPT_NOTE in text_of(system.content):
        return system
    # Existing blocks stay as they are: one may carry a cache marker.
    note = Note(SYSTEM_PROMPT_NOTE, block=not isinstance(system.content, str))
    return system.model_copy(update={"content": fold(system.content, [note], sealed=False)[0]})


def in_own_prompt(messages: Sequence[BaseMessage], model: Any) -> list[BaseMessage] | None:
    """Put the note into the system message that the model takes for its prompt, or return `None` if there is none.

    Anthropic's clients and many chat templates refuse a request that has two prompts.
    """
    found = [index for index, message in enumerate(messages) if message.type == "system"]
    if not found:
        return None
    clues = str(models_behind(model, None)).lower()
    is_claude = "claude" in clues or "anthropic" in clues
    if found[0] == 0:  # Claude's clients join the two, and its prompt must not change under earlier thinking.
        found = [] if is_claude else [0]
    elif not is_claude:
        found = []
    elif (getattr(model, "profile", None) or {}).get("mid_conversation_system_messages"):
        found = [index for index in found if not _stays_in_place(messages, index)]
    if not found:
        return None
    noted = list(messages)
    noted[found[0]] = with_note(noted[found[0]])  # type: ignore[arg-type]
    return noted


def _stays_in_place(messages: Sequence[BaseMessage], index: int) -> bool:
    """Anywhere but between the user's side and the assistant's, the client makes a system message the prompt."""
    return _first_speaker(messages[index::-1]) != "ai" and _first_speaker(messages[index:]) == "ai"


def _first_speaker(messages: Sequence[BaseMessage]) -> str:
    return next((message.type for message in messages if message.type != "system" and not is_blank(message)), "ai")


def marked(message: AIMessage, *, had_note: bool) -> AIMessage:
    """Record on the model's message whether it had the note, for a client that sends it back without the ledger."""
    return message.model_copy(update={"response_metadata": {**message.response_metadata, _NOTED_KEY: had_note}})


def began_without_us(history: History, *, is_known: bool) -> bool:
    """Return whether a model has answered in a thread without the note. `is_known`: it has had a ledger."""
    messages = [message for _, message in history.backwards()]
    for message in messages:
        if _NOTED_KEY in message.response_metadata:
            return not message.response_metadata[_NOTED_KEY]
    if is_known or any(OURS in message.response_metadata for message in messages):
        return False
    if any("scope" in (record_of(message.additional_kwargs) or {}) for message in messages):
        return False
    # An answer without metadata is an example that the application wrote, or was stripped by a client of ours.
    return any(isinstance(message, AIMessage) and message.response_metadata for message in messages)
