"""Quoting the user without bringing back what was deleted or redacted."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from langgraph_reminders import ReminderContext, fingerprint, is_synthetic_reminder, strip_reminders


def is_last_look(ctx: ReminderContext) -> bool:
    """An observer runs for each outcome of a batch, and the user's messages are the same for all of them."""
    return not ctx.batch or ctx.tool_outcome is ctx.batch[-1]


def text_of(message: BaseMessage) -> str:
    text = (strip_reminders(message) if message.additional_kwargs else message).text
    return text.strip().encode("utf-8", "replace").decode()


def retract_if_rewritten(ctx: ReminderContext) -> bool:
    """Take back a reminder's earlier quotes if the user's messages are no longer as they were, and say if so.

    Otherwise each request would repeat the old words. Their change has cost the provider's cache already.
    """
    said = [ctx.first_request, *map(text_of, _human(ctx.messages))]
    count, digest = ctx.memory.get("said", (0, fingerprint()))
    ctx.memory["said"] = [len(said), fingerprint(*said)]
    is_rewritten: bool = fingerprint(*said[:count]) != digest
    if is_rewritten:
        ctx.retract()
    return is_rewritten


def redactions(ctx: ReminderContext) -> dict[str, str]:
    """Return the texts that a guard has changed in this request alone, each with what the model gets in its place.

    Reminders are added after every guard, so a quote of the stored text would get past it.
    """
    sent = {message.id: message for message in _human(ctx.messages_in_context) if message.id}
    pairs = ((stored, sent.get(stored.id or "", stored)) for stored in _human(ctx.messages))
    texts = ((text_of(stored), text_of(shown)) for stored, shown in pairs if shown is not stored)
    # A node that only adds to the user's words, such as what it has retrieved, hides nothing.
    return {stored: shown for stored, shown in texts if stored not in shown}


def _human(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    return [message for message in messages if message.type == "human" and not is_synthetic_reminder(message)]
