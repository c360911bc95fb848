"""Quoting the goal, and the recent work beside it."""

from collections.abc import Awaitable, Sequence
from html import escape
from itertools import islice
from typing import Protocol

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from langgraph_reminders import ReminderContext, is_synthetic_reminder, outcome_of, quote, strip_reminders
from langgraph_reminders.predicates._arguments import Positive, checked

CHECK = "Check that your next action serves this. If it is already met, give your answer now."

_GOAL, _LINE = 400, 150
_VERBS = {"output-available": "returned", "output-error": "failed", "output-denied": "was denied"}


class ReminderGenerator(Protocol):
    """Writes the text of a periodic reminder. It may be sync or async."""

    def __call__(
        self, ctx: ReminderContext, step: int, messages: Sequence[BaseMessage], /
    ) -> str | Awaitable[str | None] | None: ...


def goal_lines(first: str, latest: str) -> str:
    first, latest = first.strip()[: _GOAL + 1], latest.strip()[: _GOAL + 1]
    if first and latest and first != latest:
        return (
            f"The user's first request: {quote(first, _GOAL)}\n"
            f"Their latest request, which takes precedence: {quote(latest, _GOAL)}"
        )
    return f"The user's request: {quote(first or latest, _GOAL)}" if first or latest else "Recall the user's request."


def goal_text(ctx: ReminderContext, goal: str = "both") -> str:
    first = ctx.first_request if goal != "latest" else ""
    return f"{goal_lines(first, ctx.content if goal != 'first' else '')}\n{CHECK}"


@checked
def build_compact_transcript(messages: Sequence[BaseMessage], max_recent: Positive = 10) -> str:
    """Return the goal and the last `max_recent` messages, cut short, quoted and free of reminders."""
    first, latest = (next(filter(_is_request, order), None) for order in (messages, reversed(messages)))
    goal = goal_lines(*(strip_reminders(message).text if message else "" for message in (first, latest)))
    return f"{goal}\n{recent_lines(messages, max_recent)}"


@checked
def transcript_generator(max_recent: Positive = 10) -> ReminderGenerator:
    """Return a generator that sends the compact transcript. Its goal outlives compaction."""
    return lambda ctx, step, messages: f"{transcript(ctx, max_recent)}\n{CHECK}"


def transcript(ctx: ReminderContext, max_recent: int) -> str:
    return f"{goal_lines(ctx.first_request, ctx.content)}\n{recent_lines(ctx.messages, max_recent)}"


def recent_lines(messages: Sequence[BaseMessage], max_recent: int) -> str:
    shown = (one for one in reversed(messages) if one.type != "system" and not is_synthetic_reminder(one))
    return "\n".join(["Recent messages:", *reversed([f"- {_line(one)}" for one in islice(shown, max_recent)])])


def _is_request(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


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


def tool_name(name: str) -> str:
    """A model can call a tool by any name it makes up, so a name is text like any other."""
    return f"`{escape(' '.join(name[:80].replace('`', ' ').split()), quote=False)}`"
