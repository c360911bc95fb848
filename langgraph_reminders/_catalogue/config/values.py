"""Spellings for the values that TOML has no type for, and calling a factory with them."""

import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from inspect import signature
from typing import Any, get_args

from langgraph_reminders._support.arguments import source
from langgraph_reminders._support.names import unknown
from langgraph_reminders._support.patterns import Pattern, compiled

_UNITS = ("weeks", "days", "hours", "minutes", "seconds")
_SPELLINGS = {word: unit for unit in _UNITS for word in (unit, unit[:-1], unit[0])} | {
    "min": "minutes",
    "sec": "seconds",
}
_AMOUNT = r"(\d{1,12}(?:\.\d{1,6})?) *([a-z]+) *"


def duration(given: object) -> timedelta:
    """Read `"1h30m"`, `"10 minutes"` or `{ hours = 1, minutes = 30 }`."""
    amounts: list[tuple[Any, Any]] = []
    if isinstance(given, Mapping):
        amounts = [(amount, unit) for unit, amount in given.items()]
    elif isinstance(given, str) and re.fullmatch(f" *(?:{_AMOUNT})+", given):
        amounts = [(float(amount), unit) for amount, unit in re.findall(_AMOUNT, given)]
    if not amounts or not all(type(amount) in (int, float) and amount >= 0 for amount, _ in amounts):
        raise ValueError(f'{given!r:.80} is not a duration. Give it a unit, as in "90s", "10m", "1h30m" or "2d".')
    for _, unit in amounts:
        if unit not in _SPELLINGS:
            raise ValueError(unknown("unit of time", unit, _UNITS))
    try:
        return sum((timedelta(**{_SPELLINGS[unit]: amount}) for amount, unit in amounts), timedelta())
    except OverflowError:
        raise ValueError(f"{given!r:.80} is too long a duration.") from None


COMPARISONS = {"above": operator.gt, "below": operator.lt, "at_least": operator.ge, "at_most": operator.le}


@dataclass(frozen=True)
class Comparison:
    """A test of a number, in the place of the lambda that a file can't hold. A model may send the number as text."""

    name: str
    limit: float

    def __post_init__(self) -> None:
        if type(self.limit) not in (int, float):
            raise TypeError(f"{self.name}(): its limit must be a number, not {source(self.limit):.80}.")

    def __call__(self, value: Any) -> bool:
        try:
            return bool(COMPARISONS[self.name](float(value), self.limit))
        except (TypeError, ValueError):
            return False

    @property
    def __name__(self) -> str:
        return f"{self.name}({self.limit})"


def regex(pattern: str, ignore_case: bool = False) -> Pattern:
    if not isinstance(pattern, str) or not isinstance(ignore_case, bool):
        raise ValueError('regex() takes a pattern in quotes, as in regex("^rm ", ignore_case=true).')
    return compiled(pattern, re.IGNORECASE if ignore_case else 0)


def call(
    factory: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], options: Collection[str] = ()
) -> Any:
    """Call a factory of the catalogue, reading a duration wherever it takes one.

    Args:
        factory: It checks the values itself.
        args: Its positional arguments.
        kwargs: Its keyword arguments.
        options: The names that its `**options` takes.
    """
    declared = signature(factory)
    named = {
        name for name, item in declared.parameters.items() if item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD)
    }
    for name in kwargs:
        if name not in named and name not in options:
            raise ValueError(f"{factory.__name__}(): {unknown('argument', name, {*named, *options})}")
    try:
        bound = declared.bind(*args, **kwargs)
    except TypeError as error:
        raise ValueError(f"{factory.__name__}(): {error}.") from None

    def read(name: str, value: Any) -> Any:
        is_duration = name in named and _mentions(declared.parameters[name].annotation, timedelta)
        return duration(value) if is_duration and not isinstance(value, timedelta) else value

    # Keywords stay keywords, so that a predicate's repr reads as it was written.
    positional = [*map(read, bound.arguments, args), *args[len(bound.arguments) :]]
    return factory(*positional, **{name: read(name, value) for name, value in kwargs.items()})


def _mentions(annotation: Any, kind: type) -> bool:
    return annotation is kind or any(_mentions(inner, kind) for inner in get_args(annotation))
