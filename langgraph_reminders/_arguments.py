"""Checking arguments from their annotations: the one way in which the package validates what it is given."""

import re
from collections.abc import Callable, Mapping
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


def one_of(*choices: str) -> Must:
    return Must(f"one of {', '.join(map(repr, choices))}", str, choices.__contains__)


Positive = Annotated[int, Must("a whole number from 1", int, lambda n: n >= 1)]
Natural = Annotated[int, Must("a whole number from 0", int, lambda n: n >= 0)]
Share = Annotated[float, Must("a number from 0 to 1", int | float, lambda p: 0 <= p <= 1)]
Amount = Annotated[float, Must("a number above 0", int | float, lambda x: 0 < x < float("inf"))]
Flag = Annotated[bool, Must("True or False", bool)]
Words = Annotated[str, Must("a string that isn't blank", str, str.strip)]
Duration = Annotated[timedelta, Must("a timedelta, such as timedelta(hours=1)", timedelta, lambda d: d.days >= 0)]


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
