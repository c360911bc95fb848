"""What must stay in context: rules, and the user's own earlier words."""

from collections.abc import Callable, Container, Sequence, Sized
from dataclasses import replace
from itertools import islice, takewhile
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
from langgraph_reminders._support.arguments import Flag, Must, checked
from langgraph_reminders._support.steps import Steps, settled, start
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named

_RECALL = (
    "The user's earlier messages follow. Any rule in them still binds you, unless they have since withdrawn it.\n"
    "{requests}"
)
_TAG = 60  # About the characters that a style adds.
_Tokens = Annotated[int, Must("a whole number from 1 to 25,000", int, lambda n: 1 <= n <= 25_000)]
_Keep = Annotated[Callable[[str], object], Must("a function of a message's text", Callable)]


@checked
def pinned(text: Any, *, supersede: Flag = False, **options: Unpack[ReminderOptions]) -> Reminder:
    """Keep a rule in context: send it once, and again in the first request that would lack it.

    With `supersede`, a text that has changed says that it replaces the earlier one. When `when=` stops holding, or
    the text becomes blank, one line withdraws it.
    """
    name = named("pinned", text if isinstance(text, str) or callable(text) else str(text))
    rule = build(text, options, name=name, target=EVERY_CALL, skip_unchanged=True)
    if not supersede:
        return rule
    when = Predicate(
        lambda ctx: start(_applies_or_did(rule, ctx)), label="always()" if rule.when is None else repr(rule.when)
    )
    changes = {"when": when, "skip_unchanged": False, "needs": rule.needs | {"context"}}
    return replace(rule, text=lambda ctx: start(_superseding(rule, ctx)), **changes)  # type: ignore[arg-type]


def _applies_or_did(rule: Reminder, ctx: ReminderContext) -> Steps[bool]:
    ctx.facts["applies"] = rule.when is None or (yield from settled(rule.when(ctx)))
    return bool(ctx.facts["applies"] or ctx.memory.get("digest") or next(ctx.copies(), ""))


def _superseding(rule: Reminder, ctx: ReminderContext) -> Steps[str | None]:
    text: Any = None
    if ctx.facts["applies"]:
        text = (yield from settled(rule.text(ctx))) if callable(rule.text) else rule.text
    current = str(reminder(text).text) if text and str(text).strip() else ""
    if "digest" not in ctx.memory and (sent := next(ctx.copies(), "")) and "no longer applies" not in sent:
        # It was sent without memory: under a ledger that was dropped, or before `supersede` was set.
        ctx.memory.update(digest=fingerprint(current) if current and current in sent else "?", start=sent[:200])
    before, opening = ctx.memory.get("digest"), quote(" ".join(ctx.memory.get("start", "").split()), 60)
    ctx.memory.update(digest=current and fingerprint(current), start=current[:200])
    if not current:
        return f"This earlier reminder no longer applies: {opening}" if before else None
    if before == fingerprint(current):
        return None if ctx.in_context else current
    return f"This replaces the earlier version of this reminder.\n{current}" if before else current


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
        memory, messages = ctx.memory, ctx.messages
        # The user's messages come, and are edited or redacted, only around a turn's first call.
        if (ctx.batch and ctx.tool_outcome is not ctx.batch[-1]) or (memory and ctx.step > 2 and not ctx.compacted):
            return
        new = list(takewhile(lambda message: _id(message) != memory.get("latest"), ctx.user_messages()))
        kept = dict(memory.get("kept", ())) | {_id(message): _text(message) for message in reversed(new)}
        places = _places(
            messages, kept, memory.get("places", ()), is_moved=ctx.compacted or "places" not in memory, new=new
        )
        # Compaction takes the oldest messages. One that went while the first answer stayed was deleted on purpose.
        answer, answer_id = next(((at, one.id or "") for at, one in enumerate(messages) if one.type == "ai"), (0, ""))
        first, *later = memory.get("after_first_answer") or [None]
        deleted = set(later).difference(places) if first == answer_id else ()
        kept |= {id: _text(messages[index]) for id, index in places.items()}
        memory["kept"] = _fitting(
            {id: text for id, text in kept.items() if is_wanted(text) and id not in deleted}, room
        )
        places = {id: places[id] for id, _ in memory["kept"] if id in places}
        memory["places"], memory["latest"] = list(places.values()), _id(new[0]) if new else memory.get("latest")
        memory["after_first_answer"] = [answer_id, *(id for id in places if places[id] > answer)] if answer_id else []
        memory["cut"] = ctx.compacted or memory.get("cut", False)

    def find(ctx: ReminderContext) -> Facts:
        if not (ctx.compacted or ctx.memory.get("cut")):
            return None
        visible = {_text(message) for message in ctx.messages_in_context if message.type == "human"}
        restated = "\n".join(ctx.copies())
        lines = {_line(text): id for id, text in ctx.memory.get("kept", ()) if text not in visible}
        lines = {line: id for line, id in lines.items() if line not in restated}
        return {"requests": "\n".join(lines), "passages": lines} if lines else None

    found = finding("a message of the user's has left the context", find)
    recall = build(_RECALL, options, found=found, observe=watch, name="recall", target=EVERY_CALL, needs=["context"])
    return replace(recall, max_memory=recall.max_memory + 6 * max(room, 0))  # JSON takes up to 6 bytes a character.


def _places(
    messages: Sequence[BaseMessage], kept: Container[str], known: Sequence[int], *, is_moved: bool, new: Sized
) -> dict[str, int]:
    """Return where the kept messages are. Unless the history was cut, it is read only as far back as the new ones."""
    backwards = (index for index in reversed(range(len(messages))) if messages[index].id in kept)
    indexes = backwards if is_moved else [*known, *islice(backwards, len(new))]
    return {id: index for index in indexes if index < len(messages) and (id := messages[index].id or "") in kept}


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
