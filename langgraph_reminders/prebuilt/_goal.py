"""Quoting the goal, and the recent work beside it."""

from collections.abc import Awaitable, Iterable, Sequence
from itertools import islice
from typing import Protocol

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    MessageLikeRepresentation,
    ToolMessage,
    convert_to_messages,
)

from langgraph_reminders import ReminderContext, is_synthetic_reminder, outcome_of, quote, strip_reminders
from langgraph_reminders._arguments import Positive, checked
from langgraph_reminders.prebuilt._build import tool_name

_CHECK = "Check that your next action serves this. If it is already met, give your answer now."

_GOAL, _LINE = 400, 150
# LangChain and deepagents write human messages too: summaries, notifications and the media of a file.
_HARNESS_KEYS = frozenset({"lc_source", "deepagents_notification", "read_file_media_result"})
_VERBS = {"output-available": "returned", "output-error": "failed", "output-denied": "was denied"}


class ReminderGenerator(Protocol):
    """Writes the text of a periodic reminder. It may be sync or async."""

    def __call__(
        self, ctx: ReminderContext, step: int, messages: Sequence[BaseMessage], /
    ) -> str | Awaitable[str | None] | None: ...


def _goal_lines(first: str, latest: str) -> str:
    first, latest = quote(first, _GOAL) if first.strip() else "", quote(latest, _GOAL) if latest.strip() else ""
    if first and first != latest:
        latest = latest or "(it has no text)"
        return f"The user's first request: {first}\nTheir latest request, which takes precedence: {latest}"
    return f"The user's request: {latest}" if latest else "Recall the user's request."


def goal_text(ctx: ReminderContext, goal: str = "both") -> str:
    first = ctx.content if goal == "latest" else ctx.first_request
    return f"{_goal_lines(first, first if goal == 'first' else ctx.content)}\n{_CHECK}"


@checked
def build_compact_transcript(messages: Iterable[MessageLikeRepresentation], max_recent: Positive = 10) -> str:
    """Return the goal and the last `max_recent` messages, cut short, quoted and free of reminders."""
    history = convert_to_messages(messages)
    first, latest = (next(filter(_is_request, order), None) for order in (history, reversed(history)))
    goal = _goal_lines(*(strip_reminders(message).text if message else "" for message in (first, latest)))
    return f"{goal}\n{_recent_lines(history, max_recent)}"


@checked
def transcript_generator(max_recent: Positive = 10) -> ReminderGenerator:
    """Return a generator that sends the compact transcript. Its goal outlives compaction."""
    return lambda ctx, step, messages: f"{transcript(ctx, max_recent)}\n{_CHECK}"


def transcript(ctx: ReminderContext, max_recent: int) -> str:
    return f"{_goal_lines(ctx.first_request, ctx.content)}\n{_recent_lines(ctx.messages, max_recent)}"


def _recent_lines(messages: Sequence[BaseMessage], max_recent: int) -> str:
    shown = (one for one in reversed(messages) if one.type != "system" and not is_synthetic_reminder(one))
    return "\n".join(["Recent messages:", *reversed([f"- {_line(one)}" for one in islice(shown, max_recent)])])


def _is_request(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) and _HARNESS_KEYS.isdisjoint(message.additional_kwargs)


def _line(message: BaseMessage) -> str:
    if isinstance(message, ToolMessage):
        outcome = outcome_of(message)
        return f"{tool_name(outcome.name)} {_VERBS[outcome.state]}: {_short(outcome.text)}"
    text = strip_reminders(message).text
    if not isinstance(message, AIMessage):
        return f"{'user' if _is_request(message) else 'note'}: {_short(text)}"
    called = ", ".join(tool_name(call["name"]) for call in message.tool_calls)
    return " ".join(filter(None, ["assistant:", text.strip() and _short(text), called and f"called {called}"]))


def _short(text: str) -> str:
    return quote(" ".join(text[: _LINE * 20].split()), _LINE)
