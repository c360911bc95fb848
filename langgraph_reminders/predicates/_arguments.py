"""Checking the catalogue's arguments from their annotations, so that each factory stays a few lines."""

import re
from collections.abc import Awaitable, Callable, Collection, Mapping
from datetime import timedelta, tzinfo
from functools import wraps
from inspect import isawaitable, signature
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar, get_args
from zoneinfo import ZoneInfo

from langgraph_reminders import Predicate, ReminderContext

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


class Must(NamedTuple):
    """What an argument must be, in words and as a test. A test that raises has failed."""

    be: str
    types: Any
    test: Callable[[Any], object] = lambda value: True


def _is_name(value: object) -> bool:
    return isinstance(name := getattr(value, "name", value), str) and bool(name.strip())


def _are_names(value: Any) -> bool:
    if isinstance(value, str) or not isinstance(value, Collection):
        return callable(value) or _is_name(value)
    return all(map(_is_name, value))


def _is_no_factory(function: object) -> bool:
    return not getattr(function, "makes_predicate", False)


def one_of(*choices: str) -> Must:
    return Must(f"one of {', '.join(map(repr, choices))}", str, choices.__contains__)


Positive = Annotated[int, Must("a whole number from 1", int, lambda n: n >= 1)]
Natural = Annotated[int, Must("a whole number from 0", int, lambda n: n >= 0)]
Share = Annotated[float, Must("a number from 0 to 1", int | float, lambda p: 0 <= p <= 1)]
Amount = Annotated[float, Must("a number above 0", int | float, lambda x: 0 < x < float("inf"))]
Flag = Annotated[bool, Must("True or False", bool)]
Words = Annotated[str, Must("a string that isn't blank", str, str.strip)]
Duration = Annotated[timedelta, Must("a timedelta, such as timedelta(hours=1)", timedelta, lambda d: d.days >= 0)]
Regex = Annotated[str | re.Pattern[str], Must("a valid regular expression", str | re.Pattern, re.compile)]
Zone = Annotated[str | tzinfo, Must("a time zone, such as 'Asia/Tokyo'", str | tzinfo, lambda tz: zone_of(tz))]
Test = Annotated[
    Callable[[ReminderContext], bool | Awaitable[bool]],
    Must("a predicate such as first(), with its brackets, or a function of the context", Callable, _is_no_factory),
]
Tools = Annotated[
    str | Collection[str] | Callable[[str], bool],
    Must("a tool's name, a collection of names, or a function of the name", object, _are_names),
]


def checked(factory: Callable[P, T]) -> Callable[P, T]:
    """Check each argument that is annotated with a `Must`, and name it if it fails."""
    declared, label = signature(factory), factory.__qualname__.removesuffix(".__init__")

    @wraps(factory)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            given = declared.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{label}(): {error}.") from None
        for name, value in given.items():
            parameter = declared.parameters[name]
            for one in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                if must := _must_of(parameter.annotation, one):
                    check(label, name, one, must)
        return factory(*args, **kwargs)

    return call


def _must_of(annotation: object, value: object) -> Must | None:
    """Find the `Must` in `Annotated[...]` or in `Annotated[...] | None`."""
    options = get_args(annotation)
    if type(None) in options:
        return None if value is None else _must_of(options[0], value)
    return next((option for option in options if isinstance(option, Must)), None)


def check(function: str, name: str, value: object, must: Must) -> None:
    complaint = f"{function}(): {name} must be {must.be}, not {source(value):.80}."
    if not isinstance(value, must.types) or (isinstance(value, bool) and must.types is not bool):
        raise TypeError(complaint)
    try:
        passed = must.test(value)
    except Exception as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(complaint) from error
    if not passed:
        raise ValueError(complaint)


def described(factory: Callable[P, Predicate]) -> Callable[P, Predicate]:
    """Check a factory's arguments, and give its predicate a `repr` that reads like the call."""
    make = checked(factory)

    @wraps(factory)
    def call(*args: P.args, **kwargs: P.kwargs) -> Predicate:
        arguments = [*map(source, args), *(f"{name}={source(value)}" for name, value in kwargs.items())]
        return Predicate(make(*args, **kwargs), label=f"{factory.__name__}({', '.join(arguments)})")

    call.makes_predicate = True  # type: ignore[attr-defined]  # Lets `reminder()` catch `when=first`.
    return call


def source(value: object) -> str:
    """Return text that reads like the expression for `value`, and is the same in every process."""
    match value:
        case Predicate():
            return repr(value)
        case timedelta():
            return repr(value).removeprefix("datetime.")
        case set() | frozenset():
            return f"{{{', '.join(sorted(map(source, value)))}}}"
        case list():
            return f"[{', '.join(map(source, value))}]"
        case tuple():
            return f"({', '.join(map(source, value))}{',' * (len(value) == 1)})"
        case Mapping():
            return f"{{{', '.join(f'{key!r}: {source(item)}' for key, item in value.items())}}}"
        case _ if callable(value):
            return str(getattr(value, "__name__", type(value).__name__))
        case _:
            return _ADDRESS.sub("", repr(getattr(value, "name", value)))


def zone_of(tz: str | tzinfo | None) -> tzinfo | None:
    return ZoneInfo(tz) if isinstance(tz, str) else tz


def name_test(tools: Tools | None) -> Callable[[str], object]:
    """Return a test of a tool's name. `None` stands for any tool, and a tool object for its name."""
    if tools is None:
        return lambda name: True
    if callable(tools):
        return tools
    listed: Any = [tools] if _is_name(tools) else tools
    return frozenset(getattr(tool, "name", tool) for tool in listed).__contains__


def count_test(function: str, eq: int | None, gte: int | None, lte: int | None) -> Callable[[int], bool]:
    if (eq is None) == (gte is None and lte is None):
        raise ValueError(f"{function}(): give a count, as either eq=, or gte= and/or lte=.")
    low, high = (eq, eq) if eq is not None else (gte or 0, float("inf") if lte is None else lte)
    if low > high:
        raise ValueError(f"{function}(): gte={gte} is above lte={lte}, so no count could match.")
    return lambda count: low <= count <= high


def then(result: T | Awaitable[T], finish: Callable[[T], R]) -> R | Awaitable[R]:
    """Apply `finish` to a result that may have to be awaited first."""

    async def later(pending: Awaitable[T]) -> R:
        return finish(await pending)

    # `None` is the usual result, and `isawaitable` is slow to say no.
    return later(result) if result is not None and isawaitable(result) else finish(result)
