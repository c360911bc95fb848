"""Where a model takes a reminder that follows tool results. `docs/providers.md` says how each row was checked."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from langchain_core.runnables import RunnableConfig

from langgraph_reminders._compat.models import Model, models_behind

Placement = Literal["user", "tool"]


class Choice(NamedTuple):
    placement: Placement
    reason: str


class Family(NamedTuple):
    """Models that need the `"tool"` placement, by a pattern of their name or their client's class."""

    pattern: str
    rule: str
    source: str
    only_if_thinking: bool = False


_REFUSES = "may refuse a user message after a tool result"
_FORGETS = "drops its earlier reasoning when a user message follows a tool result"

FAMILIES = (
    Family(r"(mis|mix|codes|devs|magis|minis|pix)tral", _REFUSES, "the validator of mistral-common 1.5.4"),
    Family(r"deepseek", _FORGETS, "RooCodeInc/Roo-Code#10141"),
    Family(r"qwen-?3", _FORGETS, "its chat template, and NVIDIA-NeMo/Evaluator#1090"),
    Family(r"glm-?4[-._p]?[5-7]", _FORGETS, "the chat template of GLM-4.6"),
    Family(r"minimax-?m2", _FORGETS, "its chat template"),
    Family(r"\bo(1|3|4-mini)\b|gpt-5(?!\.([6-9]|\d\d))", _FORGETS, "reasoning.context in OpenAI's SDK"),
    Family(
        r"claude-(3.7|haiku-4.5|sonnet-4(?!.[6-9]\b)|opus-4(?!.[5-9]\b))",
        _FORGETS,
        "Anthropic's guide to extended thinking",
        only_if_thinking=True,
    ),
)


def choose_placement(model: Any, own: Mapping[str, Placement], config: RunnableConfig | None = None) -> Choice:
    """Go by the application's `own` rows, then by ours. A model's fallbacks get its request, so `"tool"` wins."""
    choices = [_choice(found, own) for found in models_behind(model, config)]
    return next((choice for choice in choices if choice.placement == "tool"), choices[0])


def _choice(model: Model, own: Mapping[str, Placement]) -> Choice:
    clues = [*model.names, model.client]
    for part, placement in own.items():
        for clue in clues:
            if part.lower() in clue.lower():
                return Choice(placement, f"{clue} matches {part!r} in placements=")
    for family in FAMILIES:
        for clue in clues:
            if re.search(family.pattern, clue.lower()) and (model.thinks or not family.only_if_thinking):
                return Choice("tool", f"{clue} {family.rule} (source: {family.source})")
    return Choice("user", f"no row of the table matches {clues[0]}")
