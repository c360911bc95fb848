"""A set of reminders and its settings, checked as a whole."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from langchain_core.messages import BaseMessage

from langgraph_reminders._core.context import Target
from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._core.outcome import ToolOutcome, ToolState
from langgraph_reminders._core.predicate import AllOf, Condition
from langgraph_reminders._core.reminder import (
    Reminder,
    Style,
    checked_cap,
    checked_choice,
    checked_style,
    has_limits,
    has_state,
)
from langgraph_reminders._messages.render import estimate_tokens, render

UserDelivery = Literal["fold", "message"]
Declarations = Reminder | Iterable["Declarations"]


class Wording(NamedTuple):
    """A text as it will be sent, and the digest that `skip_unchanged` compares."""

    rendered: str
    digest: str
    tokens: int


@dataclass(frozen=True, slots=True)
class Slot:
    """One evaluation to make. A `"tool-output"` slot is evaluated once for each outcome."""

    reminder: Reminder
    target: Target
    tests: tuple[Condition, ...]
    """What must all hold, in order."""
    limited: bool
    """Whether a cap or a cooldown could hold it back."""
    fixed: Wording | None
    """Its wording, where that can be worked out ahead."""
    position: int


Due = tuple[Sequence[Slot], ToolOutcome | None]


@dataclass(kw_only=True)
class Setup:
    """Everything that is fixed when the graph is built. Nothing here is about a thread."""

    reminders: tuple[Reminder, ...]
    style: Style
    user_delivery: UserDelivery
    budget: int | None
    strict: bool
    model: Any
    context_window: int | None
    scope: str | None
    is_user_turn: Callable[[BaseMessage], bool] | None
    classify_outcome: Callable[[ToolOutcome], ToolState | ToolOutcome | None] | None

    slots: Mapping[Target, tuple[Slot, ...]] = field(init=False)
    observing: tuple[Reminder, ...] = field(init=False)
    keys: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        checked_style(self.style)
        checked_choice("user_delivery", self.user_delivery, UserDelivery)
        checked_cap("budget", self.budget)
        checked_cap("context_window", self.context_window)
        if self.scope is not None and not (isinstance(self.scope, str) and self.scope.strip()):
            raise ValueError(f"scope must be the agent's name, or None, not {self.scope!r}.")
        if not (self.model is None or isinstance(self.model, str) or hasattr(self.model, "invoke")):
            raise TypeError(f"model must be a chat model or a 'provider:name' string, not {self.model!r}.")
        profile = getattr(self.model, "profile", None)
        if self.context_window is None and isinstance(profile, Mapping):
            self.context_window = profile.get("max_input_tokens")

        known: dict[str, Reminder] = {}
        for one in self.reminders:
            self._check_fit(one)
            if one.key in known:
                _check_twins(known[one.key], one)
            known[one.key] = one
        self.keys = frozenset(known)
        self.observing = tuple(one for one in self.reminders if one.observers)
        self.slots = {
            target: tuple(self._slot(one, target, n) for n, one in enumerate(self.reminders) if target in one.targets)
            for target in get_args(Target)
        }

    def _slot(self, one: Reminder, target: Target, position: int) -> Slot:
        limited = has_limits(one) or target == "finish"
        is_fixed = isinstance(one.text, str) and isinstance(one.style or self.style, str)
        parts = () if one.when is None else one.when.parts if isinstance(one.when, AllOf) else (one.when,)
        fixed = self.wording(one, str(one.text)) if is_fixed else None
        return Slot(one, target, tuple(part.test for part in parts), limited, fixed, position)

    def wording(self, one: Reminder, text: str) -> Wording:
        rendered = render(text, one.style or self.style, one.name)
        return Wording(rendered, fingerprint(text), estimate_tokens(rendered))

    def _check_fit(self, one: Reminder) -> None:
        if one.position == "before" and self.user_delivery == "message":
            problem = "position='before' needs user_delivery='fold': a message of its own can only come after."
        elif "model" in one.needs and self.model is None:
            problem = "it needs a model, and a node can't see the agent's. Pass Reminders(..., model=...)."
        elif "context_window" in one.needs and self.context_window is None:
            problem = (
                "it needs the size of the context window. Pass Reminders(..., context_window=...), "
                "or a model= instance whose profile has it."
            )
        else:
            return
        raise ValueError(f"Reminder {one.label!r}: {problem}")


def _check_twins(first: Reminder, second: Reminder) -> None:
    """Unnamed reminders may share an identity, as long as sharing their state changes nothing."""
    if first.name or second.name:
        raise ValueError(f"Two reminders are named {first.key!r}. Give each its own name=.")
    keeps_state = any(has_state(one) or "finish" in one.targets for one in (first, second))
    if keeps_state and (callable(first.text) or _behaviour(first) != _behaviour(second)):
        raise ValueError(
            f"Reminder {first.label!r} is declared twice without a name, so the two would share their limits. "
            "Give each its own name=."
        )


def _behaviour(one: Reminder) -> tuple[object, ...]:
    return repr(one.when), one.targets, one.cooldown, one.max_fires, one.max_fires_per_turn


def flatten(declarations: Declarations) -> Iterator[Reminder]:
    if isinstance(declarations, Reminder):
        yield declarations
    elif isinstance(declarations, Iterable) and not isinstance(declarations, str | bytes | Mapping):
        for item in declarations:
            yield from flatten(item)
    else:
        fix = "Call it first" if callable(declarations) else "Wrap it in reminder(...)"
        raise TypeError(f"Expected a reminder or a list of them, not {declarations!r}. {fix}.")
