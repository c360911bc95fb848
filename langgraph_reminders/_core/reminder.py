"""Declaring a reminder."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from inspect import signature
from typing import Any, Literal, TypedDict, get_args

from langgraph_reminders._core import fragments
from langgraph_reminders._core.context import ReminderContext, Target
from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._core.predicate import (
    Condition,
    Need,
    Observer,
    Predicate,
    as_predicate,
    checked_needs,
)

MAX_TEXT = 100_000
MAX_NAME = 200

StyleName = Literal["system_reminder_tag", "compact", "developer_note", "user_prompt"]
Style = StyleName | Callable[[str], str]
Position = Literal["before", "after"]
TextFunction = Callable[[ReminderContext], str | Awaitable[str | None] | None]
Text = str | fragments.Structured | TextFunction


class ReminderOptions(TypedDict, total=False):
    """The options of `reminder()` that every prebuilt reminder takes, for `**options: Unpack[...]`."""

    target: Target | Iterable[Target]
    name: str | None
    as_part: bool
    position: Position
    cooldown: int | timedelta
    max_fires: int | None
    max_fires_per_turn: int | None
    skip_unchanged: bool
    priority: int
    style: Style | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Reminder:
    """A checked declaration. Make one with `reminder()`."""

    text: str | TextFunction
    when: Predicate | None
    targets: tuple[Target, ...]
    name: str | None
    key: str
    """Its identity in the ledger, in events and for muting: the name, else derived from the text."""
    as_part: bool
    position: Position
    cooldown: int | timedelta
    max_fires: int | None
    max_fires_per_turn: int | None
    skip_unchanged: bool
    priority: int
    style: Style | None
    observers: tuple[Observer, ...]
    needs: frozenset[Need]

    @property
    def label(self) -> str:
        """What messages for people call it: the name, else the start of the text."""
        return _label(self.name, self.text)

    def __repr__(self) -> str:
        when = "" if self.when is None else f" when {self.when!r}"
        return f"<Reminder {self.label!r} at {', '.join(self.targets)}{when}>"


def has_identity(one: Reminder) -> bool:
    """Return whether a reminder's key survives a redeployment."""
    return one.name is not None or isinstance(one.text, str)


def has_limits(one: Reminder) -> bool:
    """Return whether a reminder declares a cooldown or a cap."""
    return bool(one.cooldown or one.max_fires or one.max_fires_per_turn)


def has_state(one: Reminder) -> bool:
    """Return whether what a reminder did before decides what it does next."""
    return has_limits(one) or one.skip_unchanged or bool(one.observers)


def reminder(
    text: Text,
    *,
    when: Condition | None = None,
    target: Target | Iterable[Target] = "user",
    name: str | None = None,
    as_part: bool = False,
    position: Position = "after",
    cooldown: int | timedelta = 0,
    max_fires: int | None = None,
    max_fires_per_turn: int | None = None,
    skip_unchanged: bool = False,
    priority: int = 0,
    style: Style | None = None,
    observe: Observer | None = None,
    needs: Iterable[Need] = (),
) -> Reminder:
    """Declare a note for the model, and when to send it.

    Args:
        text: A string, a fragment, or a sync or async `(ctx) -> str | None`. Blank means "don't fire".
        when: A predicate, or any sync or async `(ctx) -> bool`. Only `"user"` can do without.
        target: `"user"`, `"tool-output"`, `"steer"` or `"finish"`, or several, which share their limits.
        name: Its identity in the ledger, events and config. By default a static text is its own.
        as_part: Give a user reminder its own text block.
        position: `"before"` puts a user reminder ahead of the user's words.
        cooldown: After firing, sit out this many boundaries of its target, or this much time.
        max_fires: A cap over the thread.
        max_fires_per_turn: A cap over the turn. `"finish"` has a cap of 1 unless this is set.
        skip_unchanged: Stay silent while the last delivered text is the same and in context.
        priority: Higher goes first into `Reminders(budget=)`.
        style: Overrides `Reminders(style=)`.
        observe: A sync or async `(ctx) -> None` that keeps `ctx.memory` current. It runs before any
            reminder is evaluated, whatever the limits: once for each outcome of a batch, and once
            with no `ctx.tool_outcome` at every other boundary.
        needs: `"model"` or `"context_window"` make `Reminders` insist on that argument. `"usage"`
            makes the middleware count each answer before a summariser can remove it.

    Raises:
        TypeError, ValueError: For a mistake in the declaration, naming the reminder and the fix.

    Example:
        >>> reminder("Keep answers under 100 words.", name="brief", cooldown=2)
        <Reminder 'brief' at user>
    """
    try:
        body = _checked_text(text)
        predicate = None if when is None else as_predicate(_checked_function("when", when))
        observers = () if observe is None else (_checked_function("observe", observe),)
        made = Reminder(
            text=body,
            when=predicate,
            targets=_checked_targets(target),
            name=name,
            key=_checked_key(name, body),
            as_part=_checked_flag("as_part", as_part),
            position=checked_choice("position", position, Position),
            cooldown=_checked_cooldown(cooldown),
            max_fires=checked_cap("max_fires", max_fires),
            max_fires_per_turn=checked_cap("max_fires_per_turn", max_fires_per_turn),
            skip_unchanged=_checked_flag("skip_unchanged", skip_unchanged),
            priority=_checked_int("priority", priority),
            style=None if style is None else checked_style(style),
            observers=observers + (() if predicate is None else predicate.observers),
            needs=checked_needs(needs).union(() if predicate is None else predicate.needs),
        )
        _check_whole(made)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Reminder {_label(name, text)!r}: {error}") from None
    return made


def _check_whole(made: Reminder) -> None:
    if made.when is None and made.targets != ("user",):
        needy = next(target for target in made.targets if target != "user")
        raise ValueError(f"target {needy!r} needs `when`. Pass when=always() to fire every time.")
    if "user" not in made.targets and (made.as_part or made.position == "before"):
        raise ValueError("as_part and position only apply to the 'user' target. Leave them out.")
    if has_state(made) and not has_identity(made):
        raise ValueError("a function has no stable identity to keep limits or memory under. Pass name=.")


def _label(name: object, text: object) -> str:
    if isinstance(name, str) and name.strip():
        return name
    return abridged(str(getattr(text, "__name__", text))[:200])


def abridged(text: str) -> str:
    """Return the start of a text on one line, to stand for a reminder that has no name."""
    words = " ".join(text.split())
    return words if len(words) <= 40 else words[:39] + "…"


def _checked_text(text: Text) -> str | TextFunction:
    if isinstance(text, fragments.STRUCTURED):
        text = fragments.render(text)
    if isinstance(text, Predicate):
        raise TypeError("text is a predicate. Pass it as when=, after the text.")
    if not isinstance(text, str):
        if not callable(text):
            raise TypeError(f"text must be a string, a fragment or a function, not {type(text).__name__}.")
        return _checked_function("text", text)  # type: ignore[no-any-return]
    if not text.strip():
        raise ValueError("text is empty. Write what the model should be told.")
    if len(text) > MAX_TEXT:
        raise ValueError(f"text has {len(text):,} characters; the limit is {MAX_TEXT:,}. Shorten it.")
    return text


def _checked_function(option: str, function: Any) -> Any:
    if not callable(function):
        raise TypeError(f"{option} must be a function of the context, such as `lambda ctx: ...`, not {function!r}.")
    if getattr(function, "makes_predicate", False):
        raise TypeError(f"{option} must be a predicate, not its factory. Call it: {function.__name__}(...).")
    try:
        signature(function).bind(None)
    except TypeError:
        raise TypeError(f"{option} must take exactly one argument, the context.") from None
    except ValueError:  # Some built-ins have no signature to check.
        pass
    return function


def _checked_key(name: object, text: str | TextFunction) -> str:
    if name is None:
        if isinstance(text, str):
            return f"text:{fingerprint(text)}"
        return f"function:{getattr(text, '__qualname__', type(text).__qualname__)}"
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, not {name!r}.")
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAME:
        raise ValueError(f"name must be one line of 1 to {MAX_NAME} characters, not {name!r}.")
    return name


def _checked_targets(target: Any) -> tuple[Target, ...]:
    given = tuple(target) if isinstance(target, Iterable) and not isinstance(target, str) else (target,)
    if not given:
        raise ValueError(f"target is empty; choose from {get_args(Target)}.")
    return tuple(dict.fromkeys(checked_choice("target", one, Target) for one in given))


def _checked_cooldown(cooldown: Any) -> int | timedelta:
    if not isinstance(cooldown, timedelta) and type(cooldown) is not int:
        raise TypeError(f"cooldown must be a whole number of boundaries or a timedelta, not {cooldown!r}.")
    if (cooldown.total_seconds() if isinstance(cooldown, timedelta) else cooldown) < 0:
        raise ValueError(f"cooldown can't be negative: {cooldown!r}.")
    return cooldown


def _checked_flag(option: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{option} must be True or False, not {value!r}.")
    return value


def _checked_int(option: str, value: Any) -> int:
    if type(value) is not int:
        raise TypeError(f"{option} must be a whole number, not {value!r}.")
    return value


def checked_cap(option: str, value: Any) -> int | None:
    if value is not None and _checked_int(option, value) < 1:
        raise ValueError(f"{option} must be at least 1, or None, not {value!r}.")
    return value  # type: ignore[no-any-return]


def checked_choice(option: str, value: Any, choices: Any) -> Any:
    if value not in get_args(choices):
        raise ValueError(f"unknown {option} {value!r}; choose from {', '.join(map(repr, get_args(choices)))}.")
    return value


def checked_style(style: Style) -> Style:
    return style if callable(style) else checked_choice("style", style, StyleName)
