"""Where a model takes a reminder that follows tool results. `docs/providers.md` says how each row was checked."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from langgraph_reminders._compat.models import Model, models_behind
from langgraph_reminders._compat.providers import has_reasoning
from langgraph_reminders._runtime.transcript.record import as_message, is_human, is_synthetic_reminder

Placement = Literal["user", "tool"]
Placing = Literal[Placement, "auto"]
"""For the view, `"auto"` is `"tool"` wherever the turn so far carries reasoning, and `"user"` elsewhere."""


class Choice(NamedTuple):
    placement: Placement
    reason: str
    goes_by_thread: bool = False

    @property
    def in_view(self) -> Placing:
        """Each reminder keeps the place that its own turn gave it, or a new turn would rewrite the earlier ones."""
        return "auto" if self.goes_by_thread else self.placement


class Family(NamedTuple):
    """Models that need the `"tool"` placement, by a pattern of their name or their client's class."""

    pattern: str
    rule: str
    source: str
    only_if_thinking: bool = False


_REFUSES = "may refuse a user message after a tool result"
_FORGETS = "drops its earlier reasoning when a user message follows a tool result"
_OLDER_CLAUDE = r"claude-(3.7|haiku-4.5|sonnet-4(?!.[6-9]\b)|opus-4(?!.[5-9]\b))"

FAMILIES = (
    Family(r"(mis|mix|codes|devs|magis|minis|pix)tral", _REFUSES, "the validator of mistral-common 1.5.4"),
    Family(r"deepseek", _FORGETS, "RooCodeInc/Roo-Code#10141"),
    Family(r"qwen-?3", _FORGETS, "its chat template, and NVIDIA-NeMo/Evaluator#1090"),
    Family(r"glm-?(4[-._p]?[5-7]|5)", _FORGETS, "the chat templates of GLM-4.6, 4.7 and 5.2"),
    Family(r"gemma-?[23](?!\d*b)", "refuses two user messages in a row", "its chat template"),
    Family(r"gemma-?4|nemotron-?(nano-|super-|ultra-)?3(?!\d*b)|step-?3[-._p]?5", _FORGETS, "its chat template"),
    Family(r"minimax-?m2", _FORGETS, "its chat template"),
    Family(r"\bo(1|3|4-mini)\b|gpt-5(?!\.([6-9]|\d\d))", _FORGETS, "reasoning.context in OpenAI's SDK"),
    Family(_OLDER_CLAUDE, _FORGETS, "Anthropic's guide to extended thinking", only_if_thinking=True),
)
_KEEP_REASONING = rf"(?!{_OLDER_CLAUDE})claude-(\w+-)?\d|gemini-\d|gpt-5\.([6-9]|\d\d)"


def choose_placement(
    model: Any, own: Mapping[str, Placement], config: RunnableConfig | None = None, messages: Sequence[Any] = ()
) -> Choice:
    """Go by the application's `own` rows, then by ours, then by the thread.

    A model's fallbacks get its request, so the one that has most to lose decides.
    """
    choices = [_choice(found, own) for found in models_behind(model, config)]
    choice = max(choices, key=lambda choice: (choice.placement == "tool", choice.goes_by_thread))
    turn = takewhile(lambda message: not opens_turn(message), map(as_message, reversed(messages)))
    if choice.goes_by_thread and any(map(has_reasoning, turn)):
        return choice._replace(placement="tool", reason=f"{choice.reason}, and this turn carries reasoning")
    return choice


def opens_turn(message: BaseMessage) -> bool:
    """For a chat template, any user message starts a turn, even one that a tool or a summariser wrote."""
    return is_human(message) and not is_synthetic_reminder(message)


def _choice(model: Model, own: Mapping[str, Placement]) -> Choice:
    clues = [*model.names, model.client]
    for part, placement in own.items():
        for clue in clues:
            if part.lower() in clue.lower():
                return Choice(placement, f"{clue} matches {part!r} in placements=")
    if model.keeps_one_turn:
        return Choice("tool", f'{clues[0]} {_FORGETS}, since its reasoning.context is "current_turn"')
    for family in FAMILIES:
        for clue in clues:
            if re.search(family.pattern, clue.lower()) and (model.thinks or not family.only_if_thinking):
                return Choice("tool", f"{clue} {family.rule} (source: {family.source})")
    if any(re.search(_KEEP_REASONING, name.lower()) for name in model.names):
        return Choice("user", f"{clues[0]} takes a user message after a tool result")
    return Choice("user", f"no row of the table matches {clues[0]}", goes_by_thread=True)
