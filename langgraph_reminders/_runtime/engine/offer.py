"""Asking one reminder. This is the only place where its condition and its text are run."""

from typing import NamedTuple

from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.engine.events import Refusal
from langgraph_reminders._runtime.ledger.schema import Memory
from langgraph_reminders._runtime.transcript.render import estimate_tokens, render
from langgraph_reminders._runtime.words import fragments
from langgraph_reminders._runtime.words.outcome import Objection
from langgraph_reminders._runtime.words.predicate import AllOf, AnyOf, Predicate
from langgraph_reminders._runtime.words.reminder import MAX_TEXT
from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._support.steps import Skipped, Steps, is_pending

_FORBIDDEN = "A rule of this application forbids the call."
_UNCHECKED = "The call could not be checked against a rule of this application, and must not run unchecked."


class Offer(NamedTuple):
    """What a reminder has to say, and what delivering that would spend. Nothing about it can fail any more."""

    ctx: Context
    text: str
    rendered: str
    memory: Memory | None = None
    """The reminder's memory, if the evaluation changed it."""

    @property
    def digest(self) -> str:
        return fingerprint(self.text)

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.rendered)


def ask(ctx: Context) -> Steps[Offer | None]:
    """Return a reminder's offer, if it makes one. An enforced rule that fails in any way objects to the call."""
    reminder = ctx.reminder
    boundary = ctx._boundary
    is_true = False
    try:
        is_true = reminder.when is None or (yield from _is_true(reminder.when, ctx))
        if is_true:
            ctx.take_stance()
            text = _checked((yield from ctx.call(reminder.text)) if callable(reminder.text) else reminder.text)
            if text.strip():
                return offer_of(ctx, text)
            boundary.explain(reminder, "blank", "has nothing to say")
        elif boundary.verdicts is not None and reminder.when is not None:
            boundary.explain(reminder, *(yield from _blame(reminder.when, ctx.afresh())))
    except Skipped as skipped:
        boundary.explain(reminder, "predicate", str(skipped))
        return None
    except Exception as error:
        ctx.fail(error)
    if not ctx.enforces:
        return None
    if is_true:
        return _in_our_words(ctx, _FORBIDDEN, Objection(final=reminder.enforce == "deny"))
    return unchecked(ctx) if ctx.failed else None


def offer_of(ctx: Context, text: str) -> Offer:
    return Offer(ctx, text, ctx.styled(text), ctx.changed_memory())


def unchecked(ctx: Context) -> Offer:
    return _in_our_words(ctx, _UNCHECKED, Objection())


def _in_our_words(ctx: Context, text: str, objection: Objection) -> Offer:
    ctx = ctx.afresh()
    ctx.objection = objection
    return Offer(ctx, text, render(text, "system_reminder_tag", ctx.reminder.name))


def _is_true(when: Predicate, ctx: Context) -> Steps[bool]:
    answer: object = when.test(ctx)
    if is_pending(answer):
        answer = yield ctx.deadline.wait_for(answer)
    if isinstance(answer, Predicate):
        raise TypeError(f"`when` returned the predicate {answer!r}. Pass it as when= itself.")
    return bool(answer)


def _checked(text: object) -> str:
    if not isinstance(text, str) and (text is None or isinstance(text, fragments.STRUCTURED)):
        text = fragments.render(text)
    if not isinstance(text, str):
        raise TypeError(f"A text function must return a string or None, not {type(text).__name__}.")
    if len(text) > MAX_TEXT:
        raise ValueError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT:,}. Shorten it.")
    return text


def _blame(failed: Predicate, ctx: Context) -> Steps[Refusal]:
    """Return the smallest part of a false predicate that made it so."""
    for part in failed.parts if isinstance(failed, AllOf) else [failed]:
        ctx.refused_id = None
        if not (yield from _is_true(part, ctx)):
            failed = part
            break
    if not isinstance(failed, AnyOf) and ctx.refused_id is not None:
        return "latch", f"{failed!r} is false: {ctx.refused_id!r} is latched"
    return "predicate", f"{failed!r} is false"
