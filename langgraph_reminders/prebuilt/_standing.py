"""What must stay in context: rules, and the user's own earlier words."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Unpack

from langchain_core.messages import BaseMessage
from pydantic import Field

from langgraph_reminders import (
    Predicate,
    Reminder,
    ReminderContext,
    ReminderOptions,
    fingerprint,
    quote,
    reminder,
)
from langgraph_reminders._migration import upgrade_recalled
from langgraph_reminders._support.arguments import checked
from langgraph_reminders._support.steps import Steps, settled, start
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named
from langgraph_reminders.prebuilt._users_words import is_first_look, redactions, retract_if_rewritten, text_of

_RECALL = (
    "The user's earlier messages follow. Any rule in them still binds you, unless they have since withdrawn it.\n"
    "{requests}"
)
_REPLACED = "This replaces the earlier version of this reminder."
_WITHDRAWN = "This earlier reminder no longer applies:"
_TAGS = re.compile(r"</?system-reminder[^<>]*>")
_TAG = 60  # About the characters that a style adds.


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
    ctx.facts["standing"] = _standing(ctx)
    ctx.facts["applies"] = rule.when is None or (yield from settled(rule.when(ctx)))
    return bool(ctx.facts["applies"] or ctx.facts["standing"])


def _standing(ctx: ReminderContext) -> str | None:
    """Return the words of the rule that the model would follow now, if it has any."""
    latest = list(map(_words, islice(ctx.copies(), 2)))
    if len(latest) == 2 and latest[0] == latest[1]:
        # An earlier request was cut shorter than this one, so the rule was sent again, and now both copies are here.
        ctx.retract()
        latest = list(map(_words, islice(ctx.copies(), 1)))
    return latest[0] if latest and _WITHDRAWN not in latest[0] else None


def _words(copy: str) -> str:
    return " ".join(_TAGS.sub("", copy).replace(_REPLACED, "").split())


def _latest(rule: Reminder, ctx: ReminderContext) -> Steps[str | None]:
    """Return what the rule's latest text in context should be. It is not sent if it is there already."""
    text: Any = rule.text if ctx.facts["applies"] else None
    if callable(text):
        text = yield from settled(text(ctx))
        text = reminder(text).text if text and str(text).strip() else None
    standing = ctx.facts["standing"]
    if text:
        return text if standing is None or ctx.has_said(text) else f"{_REPLACED}\n{text}"
    return None if standing is None else f"{_WITHDRAWN} {quote(standing, 60)}"


@checked
def recall_requests(
    tokens: Annotated[int, Field(ge=1, le=25_000)] = 1000,
    keep: Callable[[str], object] | None = None,
    **options: Unpack[Options],
) -> Reminder:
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
        if not is_first_look(ctx):
            return
        memory = ctx.memory
        upgrade_recalled(memory)
        is_rewritten = retract_if_rewritten(ctx)
        # The user's messages come between turns.
        if "kept" in memory and ctx.step > 1 and not (is_rewritten or ctx.compacted or ctx.deleted):
            return
        stored = {_id(message): text_of(message) for message in reversed(list(ctx.user_messages()))}
        stored = _as_last_sent(ctx, stored)
        kept = dict(memory.get("kept", ()))
        gone = kept.keys() - stored.keys()
        summarised = gone.intersection(list(kept)[: memory.get("summarised", 0)])
        if not ctx.deleted:
            summarised = gone
        elif not ctx.first_request:  # The summary has been deleted too.
            summarised = set()
        texts = {id: text for id, text in kept.items() if id in summarised} | stored
        memory["kept"] = _fitting({id: text for id, text in texts.items() if is_wanted(text)}, room)
        memory["summarised"] = sum(id in summarised for id, _ in memory["kept"])  # They come first.
        memory["cut"] = ctx.compacted or memory.get("cut", False)
        for field in memory.keys() - {"kept", "summarised", "cut", "said", "redacted"}:
            del memory[field]

    def find(ctx: ReminderContext) -> Facts:
        if not (ctx.compacted or ctx.memory.get("cut")):
            return None
        visible = [message for message in ctx.messages_in_context if message.type == "human"]
        ids = set(map(_id, visible))
        texts = set(map(text_of, visible))
        restated = "\n".join(ctx.copies())
        lines = [_line(text) for id, text in ctx.memory.get("kept", ()) if id not in ids and text not in texts]
        lines = [line for line in lines if line not in restated]
        return {"requests": "\n".join(lines)} if lines else None

    found = finding("a message of the user's has left the context", find)
    recall = build(_RECALL, options, found=found, observe=watch, name="recall", target=EVERY_CALL)
    return replace(recall, max_memory=recall.max_memory + 6 * max(room, 0))  # JSON takes up to 6 bytes a character.


def _as_last_sent(ctx: ReminderContext, stored: dict[str, str]) -> dict[str, str]:
    """Return these texts, by id, as a guard around the model last let them through.

    Memory lists the ids that were `redacted`. One that has since left the request stays as it was kept, or stays out.
    """
    shown = redactions(ctx)
    kept = dict(ctx.memory.get("kept", ()))
    present = {message.id for message in ctx.messages_in_context}
    earlier = set(ctx.memory.pop("redacted", ())) - present
    if redacted := [id for id, text in stored.items() if text in shown or id in earlier]:
        ctx.memory["redacted"] = redacted
    return {id: kept.get(id, "") if id in earlier else shown.get(text, text) for id, text in stored.items()}


def _id(message: BaseMessage) -> str:
    return message.id or fingerprint(text_of(message))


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
