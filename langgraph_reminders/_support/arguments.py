"""Checking arguments from their annotations: the one way in which the package validates what it is given."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import wraps
from inspect import signature
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar, get_args

P = ParamSpec("P")
T = TypeVar("T")

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


class Must(NamedTuple):
    """What an argument must be, in words and as a test. A test that raises has failed."""

    be: str
    types: Any
    test: Callable[[Any], object] = lambda value: True
    complaint: str = "{name} must be {be}, not {value}."


def one_of(*choices: str) -> Must:
    return Must(f"one of {', '.join(map(repr, choices))}", str, choices.__contains__)


def choice_of(literal: Any) -> Must:
    """Take the values of a `Literal`."""
    choices = get_args(literal)
    return Must(
        ", ".join(map(repr, choices)), object, choices.__contains__, "unknown {name} {value}; choose from {be}."
    )


Positive = Annotated[int, Must("a whole number from 1", int, lambda n: n >= 1)]
Natural = Annotated[int, Must("a whole number from 0", int, lambda n: n >= 0)]
Share = Annotated[float, Must("a number from 0 to 1", int | float, lambda p: 0 <= p <= 1)]
Amount = Annotated[float, Must("a number above 0", int | float, lambda x: 0 < x < float("inf"))]
Flag = Annotated[bool, Must("True or False", bool)]
Words = Annotated[str, Must("a string that isn't blank", str, str.strip)]
KeySource = Annotated[
    str | Callable[[Any], object], Must("a key of the run's context, or a function", (str, Callable), bool)
]
Duration = Annotated[timedelta, Must("a timedelta, such as timedelta(hours=1)", timedelta, lambda d: d.days >= 0)]


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Put `subject` ahead of the message of any mistake that is found inside."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{subject}: {error}") from error.__cause__


def checked(factory: Callable[P, T]) -> Callable[P, T]:
    """Check each argument that is annotated with a `Must`, and name it if it fails."""
    declared, label = signature(factory), factory.__qualname__.removesuffix(".__init__")

    @wraps(factory)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            given = declared.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{label}(): {error}.") from None
        with naming(f"{label}()"):
            for name, value in given.items():
                parameter = declared.parameters[name]
                for item in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                    verify(name, item, parameter.annotation)
        return factory(*args, **kwargs)

    return call


def check(function: str, name: str, value: object, must: Must) -> None:
    """Check a value that is no argument of a `checked` function."""
    with naming(f"{function}()"):
        verify(name, value, must)


def verify(name: str, value: object, rule: Any) -> None:
    """Apply a `Must`, or each one in an `Annotated[...]` or `Annotated[...] | None`."""
    if not isinstance(rule, Must):
        options = get_args(rule)
        if type(None) not in options:
            for must in getattr(rule, "__metadata__", ()):
                verify(name, value, must)
        elif value is not None:
            verify(name, value, options[0])
        return

    def complaint() -> str:
        return rule.complaint.format(name=name, be=rule.be, value=source(value)[:80])

    if not isinstance(value, rule.types) or (isinstance(value, bool) and rule.types is not bool):
        raise TypeError(complaint())
    try:
        passed = rule.test(value)
    except Exception as error:
        raise (TypeError if isinstance(error, TypeError | AttributeError) else ValueError)(complaint()) from error
    if not passed:
        raise ValueError(complaint())


def source(value: object) -> str:
    """Return text that reads like the expression for `value`, and is the same in every process."""
    match value:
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
        case _ if callable(value) and hasattr(value, "label"):  # A predicate.
            return repr(value)
        case _ if callable(value):
            return str(getattr(value, "__name__", type(value).__name__))
        case _:
            return _ADDRESS.sub("", repr(getattr(value, "name", value)))
