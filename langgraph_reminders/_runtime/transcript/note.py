"""The note about our tags in the system prompt, and which threads must go without it."""

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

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
    return system.model_copy(update={"content": fold(system.content, [note])[0]})


def marked(message: BaseMessage, *, had_note: bool) -> BaseMessage:
    """Record on the model's message whether it had the note, for a client that sends it back without the ledger."""
    return message.model_copy(update={"response_metadata": {**message.response_metadata, _NOTED_KEY: had_note}})


def began_without_us(history: History, *, is_known: bool) -> bool:
    """Return whether a model has answered in a thread without the note. `is_known`: it has had a ledger."""
    messages = [message for _, message in history.backwards()]
    for message in messages:
        if _NOTED_KEY in message.response_metadata:
            return not message.response_metadata[_NOTED_KEY]
    if is_known or any("scope" in (record_of(message.additional_kwargs) or {}) for message in messages):
        return False
    # An answer without metadata is an example that the application wrote, or was stripped by a client of ours.
    return any(isinstance(message, AIMessage) and message.response_metadata for message in messages)
