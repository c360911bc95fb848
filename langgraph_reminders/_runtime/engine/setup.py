"""A set of reminders and its settings, checked as a whole."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, get_args

from langchain_core.messages import BaseMessage

from langgraph_reminders._runtime.engine.events import logger
from langgraph_reminders._runtime.engine.roster import Roster
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier, ToolOutcome, ToolState
from langgraph_reminders._runtime.words.reminder import Reminder, Style, has_state
from langgraph_reminders._runtime.words.wording import Wording
from langgraph_reminders._support.arguments import KeySource

Declarations = Reminder | Iterable["Declarations"]


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Everything that is fixed when the graph is built. Nothing here is about a thread."""

    reminders: tuple[Reminder, ...]
    style: Style
    budget: int | None
    strict: bool
    model: Any
    context_window: int | None
    scope: str | None
    is_user_turn: Callable[[BaseMessage], bool] | None
    classify_outcome: OutcomeClassifier | None
    wording: Wording
    finish_tools: frozenset[str]
    timeout: float | None
    has_listener: bool
    rollout: float | None
    rollout_by: KeySource | None
    rollout_enforced: bool
    heeds_rollouts: bool = True

    def __post_init__(self) -> None:
        known: dict[str, Reminder] = {}
        object.__setattr__(self, "reminders", tuple(self.admit(reminder, known) for reminder in self.reminders))

    def admit(self, reminder: Reminder, known: dict[str, Reminder]) -> Reminder:
        """Add a reminder to the `known` ones, or raise if it doesn't go with them or with the settings."""
        self._check_fit(reminder)
        if reminder.key in known:
            _check_twins(known[reminder.key], reminder)
            # Holds and verdicts go by the key, so two functions of one name must not share it.
            if callable(reminder.text):
                keys = (f"{reminder.key}:{number}" for number in count(2))
                reminder = replace(reminder, key=next(key for key in keys if key not in known))
        known[reminder.key] = reminder
        return reminder

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.reminders)

    @cached_property
    def has_sources(self) -> bool:
        return any(reminder.is_source for reminder in self.reminders)

    @property
    def can_enforce(self) -> bool:
        return self.has_sources or self.roster.enforces

    @property
    def asks(self) -> bool:
        return any(reminder.enforce == "ask" for reminder in self.roster.all)

    @cached_property
    def verdicts(self) -> bool:
        """Return whether anything could use the verdicts on prebuilt reminders and holds."""
        has_rollout = self.rollout is not None or any(reminder.rollout is not None for reminder in self.reminders)
        return self.has_listener or has_rollout

    def _check_fit(self, reminder: Reminder) -> None:
        if "model" in reminder.needs and self.model is None:
            problem = "it needs a model, and a node can't see the agent's. Pass Reminders(..., model=...)."
        elif "context_window" in reminder.needs and self.context_window is None:
            problem = (
                "it needs the size of the context window. Pass Reminders(..., context_window=...), "
                "or a model= instance whose profile has it."
            )
        else:
            return
        raise ValueError(f"Reminder {reminder.label!r}: {problem}")


def _check_twins(first: Reminder, second: Reminder) -> None:
    """Unnamed reminders may share an identity, as long as sharing their state changes nothing."""
    if first.name or second.name:
        raise ValueError(f"Two reminders are named {first.key!r}. Give each its own name=.")
    keeps_state = any(has_state(twin) or "finish" in twin.targets for twin in (first, second))
    if keeps_state and (callable(first.text) or _behaviour(first) != _behaviour(second)):
        raise ValueError(
            f"Reminder {first.label!r} is declared twice without a name, so the two would share their limits. "
            "Give each its own name=."
        )


def _behaviour(reminder: Reminder) -> tuple[object, ...]:
    return repr(reminder.when), reminder.targets, reminder.cooldown, reminder.max_fires, reminder.max_fires_per_turn


def flatten(declarations: Declarations) -> Iterator[Reminder]:
    if isinstance(declarations, Reminder):
        yield declarations
    elif isinstance(declarations, Iterable) and not isinstance(declarations, str | bytes | Mapping):
        for item in declarations:
            yield from flatten(item)
    else:
        fix = "Call it first" if callable(declarations) else "Wrap it in reminder(...)"
        raise TypeError(f"Expected a reminder or a list of them, not {declarations!r}. {fix}.")


def first_verdict(own: OutcomeClassifier | None, from_file: OutcomeClassifier | None) -> OutcomeClassifier | None:
    """Where the application's classifier has no verdict, a config file's `errors_in_text` still applies."""
    if own is None or from_file is None:
        return own or from_file
    return lambda outcome: from_file(outcome) if (verdict := own(outcome)) is None else verdict


def checking_verdicts(classify: OutcomeClassifier) -> OutcomeClassifier:
    def checked(outcome: ToolOutcome) -> Any:
        verdict = classify(outcome)
        state = verdict.state if isinstance(verdict, ToolOutcome) else verdict
        if verdict is None or state in get_args(ToolState):
            return verdict
        raise ValueError(f"classify_outcome returned {state!r}. Return None or one of {get_args(ToolState)}.")

    return checked


def guarded(hook: Callable[[Any], Any], name: str, default: object, *, strict: bool) -> Callable[[Any], Any]:
    """Return the application's hook in a form that never raises, unless `strict`."""

    def call(argument: Any) -> Any:
        try:
            return hook(argument)
        except Exception:
            logger.exception("%s failed, so the default applies.", name)
            return default

    return hook if strict else call
