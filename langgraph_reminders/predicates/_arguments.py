"""The kinds of argument that the catalogue takes, and the tests that it makes of them."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from datetime import tzinfo
from fnmatch import translate
from functools import wraps
from typing import Annotated, Any, ParamSpec, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PlainValidator

from langgraph_reminders import Classifier, Predicate, ReminderContext
from langgraph_reminders._support.arguments import checked, source
from langgraph_reminders._support.patterns import PATTERNS, Pattern, compiled, is_from_data
from langgraph_reminders._support.steps import is_pending

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

_MAX_GLOB = 256  # Longer than any tool's name. `translate` can take quadratic time.
_A_REGEX = "a valid regular expression"
_A_ZONE = "a time zone, such as 'Asia/Tokyo'"
_A_TEST = "a predicate such as first(), with its brackets, or a function of the context"


def _is_name(value: object) -> bool:
    return isinstance(name := getattr(value, "name", value), str) and bool(name.strip())


def names_tools(value: object) -> bool:
    if isinstance(value, str) or not isinstance(value, Collection):
        return callable(value) or isinstance(value, PATTERNS) or _is_name(value)
    return all(map(_is_name, value))


def _tools(tools: object) -> object:
    if not names_tools(tools):
        raise ValueError("a tool's name, a collection of names, a pattern, or a function of the name")
    return tools


def _called(test: object) -> object:
    if getattr(test, "makes_predicate", False):
        raise ValueError(_A_TEST)
    return test


def _compiles(pattern: str | Pattern) -> str | Pattern:
    if not is_from_data():  # Data is left to the factory, whose `compiled` must measure it, and only once.
        try:
            compiled(pattern)
        except ValueError:
            raise ValueError(_A_REGEX) from None
    return pattern


def _known_zone(tz: str | tzinfo) -> str | tzinfo:
    try:
        zone_of(tz)
    except (KeyError, OSError, ValueError):
        raise ValueError(_A_ZONE) from None
    return tz


Regex = Annotated[str | Pattern, AfterValidator(_compiles), Field(description=_A_REGEX)]
Zone = Annotated[str | tzinfo, AfterValidator(_known_zone), Field(description=_A_ZONE)]
Test = Annotated[
    Callable[[ReminderContext], bool | Awaitable[bool]], AfterValidator(_called), Field(description=_A_TEST)
]
Tools = Annotated[str | Collection[str] | Pattern | Callable[[str], bool], PlainValidator(_tools)]


def described(factory: Callable[P, Predicate]) -> Callable[P, Predicate]:
    """Check a factory's arguments, and give its predicate a `repr` that reads like the call."""
    make = checked(factory)

    @wraps(factory)
    def call(*args: P.args, **kwargs: P.kwargs) -> Predicate:
        arguments = [*map(source, args), *(f"{name}={source(value)}" for name, value in kwargs.items())]
        made = Predicate(make(*args, **kwargs), label=f"{factory.__name__}({', '.join(arguments)})")
        made._functions = tuple(_functions_in([args, kwargs]))  # The label says all the rest about it.
        return made

    call.makes_predicate = True  # type: ignore[attr-defined]  # Lets `reminder()` catch `when=first`.
    return call


def _functions_in(value: object) -> Iterator[object]:
    if isinstance(value, Predicate):
        yield from value._functions
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _functions_in(item)
    elif callable(value) or isinstance(value, Classifier):
        yield value


def zone_of(tz: str | tzinfo | None) -> tzinfo | None:
    return ZoneInfo(tz) if isinstance(tz, str) else tz


def name_test(tools: Tools | None) -> Callable[[str], object]:
    """Return a test of a tool's name. `None` stands for any tool, and a tool object for its name."""
    if tools is None:
        return lambda name: True
    if callable(tools):
        return tools
    if isinstance(tools, PATTERNS):
        return tools.search
    listed: Any = [tools] if _is_name(tools) else tools
    names = frozenset(getattr(tool, "name", tool) for tool in listed)
    patterns = [compiled(rf"\A{translate(name)}") for name in names if "*" in name and len(name) <= _MAX_GLOB]
    return lambda name: name in names or any(pattern.search(name) for pattern in patterns)


def exact_names(tools: Tools | None) -> list[str]:
    """Return the tools that are named outright, and not by a pattern or a function."""
    listed: Any = [tools] if _is_name(tools) else tools if isinstance(tools, Collection) else []
    return [name for tool in listed if "*" not in (name := getattr(tool, "name", tool))]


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

    return later(result) if is_pending(result) else finish(result)  # type: ignore[arg-type]
