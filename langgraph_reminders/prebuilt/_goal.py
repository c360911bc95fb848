"""Quoting the goal, and the recent work beside it."""

from collections.abc import Awaitable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Protocol

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    MessageLikeRepresentation,
    ToolMessage,
    convert_to_messages,
)
from pydantic import PositiveInt, SkipValidation

from langgraph_reminders import (
    ReminderContext,
    fingerprint,
    is_held,
    is_synthetic_reminder,
    outcome_of,
    quote,
    strip_reminders,
)
from langgraph_reminders._compat.deepagents import is_from_harness
from langgraph_reminders._support.arguments import checked
from langgraph_reminders.prebuilt._assent import is_assent, is_request
from langgraph_reminders.prebuilt._build import tool_name
from langgraph_reminders.prebuilt._users_words import is_first_look, redactions, retract_if_rewritten

_CHECK = "Check that your next action serves this. If it is already met, give your answer now."

_GOAL = 400
_EXCERPT = 500
_LINE = 150
_VERBS = {"output-available": "returned", "output-error": "failed", "output-denied": "was denied"}


class ReminderGenerator(Protocol):
    """Writes the text of a periodic reminder. It may be sync or async."""

    def __call__(
        self, ctx: ReminderContext, step: int, messages: Sequence[BaseMessage], /
    ) -> str | Awaitable[str | None] | None: ...


def _goal_lines(first: str, latest: str, last_message: str = "") -> str:
    first = quote(first, _GOAL) if first.strip() else ""
    latest = quote(latest, _GOAL) if latest.strip() else ""
    if first and first != latest:
        latest = latest or "(it has no text)"
        lines = f"The user's first request: {first}\nTheir latest request, which takes precedence: {latest}"
    else:
        lines = f"The user's request: {latest}" if latest else "Recall the user's request."
    if is_request(last_message) or quote(last_message, _GOAL) == latest:
        return lines
    # What the user agreed to may go beyond the request, so the request alone must not seem to be all.
    answer = "" if is_assent(last_message) else f" The last was: {quote(last_message, _GOAL)}"
    return f"{lines}\nTheir replies since then apply too.{answer}"


def goal_text(ctx: ReminderContext, goal: str = "both") -> str:
    first, latest, last = _as_sent(ctx)
    if goal == "first":
        return f"{_goal_lines(first, first)}\n{_CHECK}"
    return f"{_goal_lines('' if goal == 'latest' else first, latest, last)}\n{_CHECK}"


def remember_request(ctx: ReminderContext) -> None:
    """Keep the latest request, which may be summarised away while the user only says yes."""
    if not is_first_look(ctx):
        return
    memory = ctx.memory
    is_rewritten = retract_if_rewritten(ctx)
    if ctx.deleted:
        memory.pop("request", None)
    if ctx.boundary == "user" or is_rewritten or "request" not in memory:
        memory["request"] = _latest_request(ctx)[:_EXCERPT]
        # A request may be cut before it is quoted, and then only memory knows what a guard made of it.
        shown = _redactions(ctx)
        memory.pop("redacted", None)
        if redacted := {key: shown[key] for key in map(_key, _requests(ctx)) if key in shown}:
            memory["redacted"] = redacted


def _requests(ctx: ReminderContext) -> list[str]:
    """Return the user's first request, their latest, and their last message."""
    return [ctx.first_request, _latest_request(ctx), ctx.content]


def _as_sent(ctx: ReminderContext) -> list[str]:
    shown = _redactions(ctx)
    return [shown.get(_key(text), text) for text in _requests(ctx)]


def _redactions(ctx: ReminderContext) -> dict[str, str]:
    now = {_key(stored): shown[:_EXCERPT] for stored, shown in redactions(ctx).items()}
    return {**_recalled(ctx, "redacted", {}), **now}


def _key(request: str) -> str:
    """After a summary, only the start of a request is known."""
    return fingerprint(request.strip()[:_GOAL])


def _recalled(ctx: ReminderContext, field: str, default: Any) -> Any:
    with suppress(ValueError):  # A generator may serve a reminder that has no name, and so no memory.
        return ctx.memory.get(field, default)
    return default


def _latest_request(ctx: ReminderContext) -> str:
    if is_request(content := ctx.content):
        return content
    # The history comes first, as the message may have been redacted since it was kept.
    if stored := next(filter(is_request, (message.text for message in ctx.user_messages())), None):
        return stored
    return str(_recalled(ctx, "request", ctx.first_request))


@checked
def build_compact_transcript(
    messages: SkipValidation[Iterable[MessageLikeRepresentation]], max_recent: PositiveInt = 10
) -> str:
    """Return the goal and the last `max_recent` messages, cut short, quoted and free of reminders."""
    history = convert_to_messages(messages)
    first, last = (next(_user_texts(order), "") for order in (history, reversed(history)))
    latest = next(filter(is_request, _user_texts(reversed(history))), first)
    return f"{_goal_lines(first, latest, last)}\n{_recent_lines(history, max_recent)}"


@checked
def transcript_generator(max_recent: PositiveInt = 10) -> ReminderGenerator:
    """Return a generator that sends the compact transcript. Its goal outlives compaction."""
    return lambda ctx, step, messages: f"{transcript(ctx, max_recent)}\n{_CHECK}"


def transcript(ctx: ReminderContext, max_recent: int) -> str:
    return f"{_goal_lines(*_as_sent(ctx))}\n{_recent_lines(ctx.messages_in_context, max_recent)}"


def _recent_lines(messages: Sequence[BaseMessage], max_recent: int) -> str:
    spoken = (message for message in reversed(messages) if message.type != "system")
    shown = (message for message in spoken if not (is_synthetic_reminder(message) or is_held(message)))
    return "\n".join(["Recent messages:", *reversed([f"- {_line(message)}" for message in islice(shown, max_recent)])])


def _user_texts(messages: Iterable[BaseMessage]) -> Iterator[str]:
    return (strip_reminders(message).text for message in messages if _is_users(message))


def _is_users(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) and not is_from_harness(message)


def _line(message: BaseMessage) -> str:
    if isinstance(message, ToolMessage):
        outcome = outcome_of(message)
        return f"{tool_name(outcome.name)} {_VERBS[outcome.state]}: {_short(outcome.text)}"
    text = strip_reminders(message).text
    if not isinstance(message, AIMessage):
        return f"{'user' if _is_users(message) else 'note'}: {_short(text)}"
    called = ", ".join(tool_name(call["name"]) for call in message.tool_calls)
    return " ".join(filter(None, ["assistant:", text.strip() and _short(text), called and f"called {called}"]))


def _short(text: str) -> str:
    return quote(" ".join(text[: _LINE * 20].split()), _LINE)
