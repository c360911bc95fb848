"""Quoting the user without bringing back what was deleted or redacted."""

from langchain_core.messages import BaseMessage

from langgraph_reminders import ReminderContext, fingerprint, is_synthetic_reminder, strip_reminders


def is_first_look(ctx: ReminderContext) -> bool:
    """An observer runs for each new outcome, and an imported thread has thousands. One look at the user will do."""
    return ctx.scratch.setdefault(("first look", ctx.name), ctx.tool_outcome) is ctx.tool_outcome


def text_of(message: BaseMessage) -> str:
    text = (strip_reminders(message) if message.additional_kwargs else message).text
    return text.strip().encode("utf-8", "replace").decode()


def retract_if_rewritten(ctx: ReminderContext) -> bool:
    """Take back a reminder's earlier quotes if the user's messages are no longer as they were, and say if so.

    Otherwise each request would repeat the old words. Their change has cost the provider's cache already.
    """
    said = [ctx.first_request]
    for message in ctx.messages:
        if message.type != "human":
            continue
        # This reads the whole thread at each step, and most messages are plain text.
        if type(message.content) is str and not message.additional_kwargs:
            said.append(message.content.strip())
        elif not is_synthetic_reminder(message):
            said.append(text_of(message))
    count, digest = ctx.memory.get("said", (0, fingerprint()))
    is_rewritten: bool = fingerprint(*said[:count]) != digest
    if is_rewritten or len(said) != count:
        ctx.memory["said"] = [len(said), fingerprint(*said)]
    if is_rewritten:
        ctx.retract()
    return is_rewritten


def redactions(ctx: ReminderContext) -> dict[str, str]:
    """Return the texts that a guard has changed in this request alone, each with what the model gets in its place.

    Reminders are added after every guard, so a quote of the stored text would get past it.
    """
    history = ctx.messages
    request = ctx.messages_in_context
    if request[-len(history) :] == history:  # As usual, and lists compare quickly where they share objects.
        return {}
    sent = {message.id: message for message in request if message.type == "human" and message.id}
    changed = {}
    for stored in history:
        shown = sent.get(stored.id or "", stored)
        # A node that only adds to the user's words, such as what it has retrieved, hides nothing.
        if shown is not stored and text_of(stored) not in text_of(shown):
            changed[text_of(stored)] = text_of(shown)
    return changed
