"""What must stay in context: rules, and the user's own earlier words."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Unpack

from langchain_core.messages import BaseMessage

from langgraph_reminders import (
    Predicate,
    Reminder,
    ReminderContext,
    ReminderOptions,
    fingerprint,
    quote,
    reminder,
    strip_reminders,
)
from langgraph_reminders._support.arguments import Must, checked
from langgraph_reminders._support.steps import Steps, settled, start
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named

_RECALL = (
    "The user's earlier messages follow. Any rule in them still binds you, unless they have since withdrawn it.\n"
    "{requests}"
)
_REPLACED = "This replaces the earlier version of this reminder."
_WITHDRAWN = "This earlier reminder no longer applies:"
_TAGS = re.compile(r"</?system-reminder[^<>]*>")
_TAG = 60  # About the characters that a style adds.
_Tokens = Annotated[int, Must("a whole number from 1 to 25,000", int, lambda n: 1 <= n <= 25_000)]
_Keep = Annotated[Callable[[str], object], Must("a function of a message's text", Callable)]


@checked
def pinned(text: Any, **options: Unpack[ReminderOptions]) -> Reminder:
    """Keep a rule in context: send it once, and again in the first request that would lack it.

    A text that has changed says that it replaces the earlier one. When `when=` stops holding, or the text becomes
    blank, one line withdraws it.
    """
    name = named("pinned", text if isinstance(text, str) or callable(text) else str(text))
    rule = build(text, options, name=name, target=EVERY_CALL, skip_unchanged=True)
    label = "always()" if rule.when is None else repr(rule.when)
    when = Predicate(lambda ctx: start(_applies_or_did(rule, ctx)), label=label)
    return replace(rule, when=when, text=lambda ctx: start(_latest(rule, ctx)))


def _applies_or_did(rule: Reminder, ctx: ReminderContext) -> Steps[bool]:
    ctx.facts["applies"] = rule.when is None or (yield from settled(rule.when(ctx)))
    return bool(ctx.facts["applies"] or (ctx.in_context and _WITHDRAWN not in next(ctx.copies(), _WITHDRAWN)))


def _latest(rule: Reminder, ctx: ReminderContext) -> Steps[str | None]:
    """Return what the rule's latest text in context should be. It is not sent if it is there already."""
    text: Any = rule.text if ctx.facts["applies"] else None
    if callable(text):
        text = yield from settled(text(ctx))
        text = reminder(text).text if text and str(text).strip() else None
    if text:
        return text if ctx.has_said(text) or not ctx.in_context else f"{_REPLACED}\n{text}"
    sent = next(ctx.copies(), _WITHDRAWN)
    if _WITHDRAWN in sent:
        return None
    words = _TAGS.sub("", sent).replace(_REPLACED, "")
    return f"{_WITHDRAWN} {quote(' '.join(words.split()), 60)}"


@checked
def recall_requests(tokens: _Tokens = 1000, keep: _Keep | None = None, **options: Unpack[Options]) -> Reminder:
    """After compaction, restate word for word the user's earlier messages that are no longer in context.

    Args:
        tokens: The most to hold, and to restate at once. Past it, a message that takes over a quarter of this is
            dropped first, and then those in the middle of the thread, so that the earliest and the latest stay.
        keep: Chooses by its text whether to hold a message. By default, all are.
        **options: Those of `reminder()`.
    """
    room = 4 * tokens - len(_RECALL) - _TAG

    def is_wanted(text: str) -> bool:
        return bool(text) and len(text) < room and (keep is None or bool(keep(text)))

    def watch(ctx: ReminderContext) -> None:
        memory = ctx.memory
        # The user's messages come, and are edited or redacted, between turns.
        is_last_look = not ctx.batch or ctx.tool_outcome is ctx.batch[-1]
        if not is_last_look or (memory and ctx.step > 1 and not (ctx.compacted or ctx.deleted)):
            return
        stored = {_id(message): _text(message) for message in reversed(list(ctx.user_messages()))}
        kept = dict(memory.get("kept", ()))
        gone = kept.keys() - stored.keys()
        summarised = gone.intersection(memory.get("summarised", kept if memory.get("cut") else ()))
        if not ctx.deleted:
            summarised = gone
        elif not ctx.first_request:  # The summary has been deleted too.
            summarised = set()
        texts = {id: text for id, text in kept.items() if id in summarised} | stored
        memory["kept"] = _fitting({id: text for id, text in texts.items() if is_wanted(text)}, room)
        memory["summarised"] = [id for id, _ in memory["kept"] if id in summarised]
        memory["cut"] = ctx.compacted or memory.get("cut", False)
        for field in memory.keys() - {"kept", "summarised", "cut"}:
            del memory[field]

    def find(ctx: ReminderContext) -> Facts:
        if not (ctx.compacted or ctx.memory.get("cut")):
            return None
        visible = {_text(message) for message in ctx.messages_in_context if message.type == "human"}
        restated = "\n".join(ctx.copies())
        lines = [_line(text) for _, text in ctx.memory.get("kept", ()) if text not in visible]
        lines = [line for line in lines if line not in restated]
        return {"requests": "\n".join(lines)} if lines else None

    found = finding("a message of the user's has left the context", find)
    recall = build(_RECALL, options, found=found, observe=watch, name="recall", target=EVERY_CALL)
    return replace(recall, max_memory=recall.max_memory + 6 * max(room, 0))  # JSON takes up to 6 bytes a character.


def _id(message: BaseMessage) -> str:
    return message.id or fingerprint(_text(message))


def _text(message: BaseMessage) -> str:
    return strip_reminders(message).text.strip().encode("utf-8", "replace").decode()


def _line(text: str) -> str:
    return quote(text, None)


def _fitting(texts: dict[str, str], room: int) -> list[list[str]]:
    """Return `[id, text]` pairs, oldest first. A text that was said twice is held once."""
    latest = {text: id for id, text in texts.items()}
    kept = [(len(_line(text)) + 1, id, text) for id, text in texts.items() if latest[text] == id]
    size = sum(length for length, _, _ in kept)
    for longest in sorted(kept, reverse=True):
        if size > room and longest[0] > room / 4:
            kept.remove(longest)
            size -= longest[0]
    while kept and size > room:
        size -= kept.pop(len(kept) // 2)[0]
    return [[id, text] for _, id, text in kept]
