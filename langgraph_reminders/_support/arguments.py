"""Checking arguments against their annotations with pydantic, and saying in one line what is wrong.

The line says what the argument must be. Those words come from the `ValueError` of its validator function, or else from
its `Field(description=)`, or else from pydantic.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cache, wraps
from inspect import Parameter, signature
from typing import Annotated, Any, ParamSpec, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, SkipValidation, ValidationError, validate_call
from pydantic.fields import FieldInfo

P = ParamSpec("P")
T = TypeVar("T")

_CONFIG = ConfigDict(strict=True, arbitrary_types_allowed=True, hide_input_in_errors=True)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_PLAINER_WORDS = {
    "bool_type": "True or False",
    "callable_type": "a function",
    "int_type": "a whole number",
    "string_type": "a string",
    "greater_than_equal": "at least {ge:,}",
    "less_than_equal": "at most {le:,}",
    "value_error": "{error}",
}


class WrongTypeError(ValueError):
    """What a validator raises for a wrong type, because pydantic wouldn't say whose argument a `TypeError` is about."""


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("a string that isn't blank")
    return text


def int_or_float(number: object) -> object:
    """Pydantic takes whatever converts to a float. A `Decimal` would then fail in our sums, in the middle of a run."""
    if not isinstance(number, int | float):
        raise WrongTypeError("an int or a float")
    return number


def _plain_list(items: object) -> object:
    """Pydantic rebuilds a `Sequence` by calling its class, which fails for a named tuple."""
    return list(items) if isinstance(items, tuple) else items


def listed(texts: str | Collection[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _none_blank(texts: str | Collection[str]) -> str | Collection[str]:
    """Pydantic doesn't look inside a `Collection`."""
    if not all(isinstance(text, str) for text in listed(texts)):
        raise WrongTypeError("a string or a collection of strings")
    if not all(text.strip() for text in listed(texts)):
        raise ValueError("a string or a collection of strings, none of them blank")
    return texts


def not_empty(texts: str | Collection[str]) -> str | Collection[str]:
    if not texts:
        raise ValueError("something that isn't empty")
    return texts


Words = Annotated[str, AfterValidator(_not_blank), Field(description="a string that isn't blank")]
Texts = Annotated[
    str | Collection[str], AfterValidator(_none_blank), Field(description="a string or a collection of strings")
]
SomeTexts = Annotated[Texts, AfterValidator(not_empty)]
ListOf = Annotated[Sequence[T], BeforeValidator(_plain_list)]
Number = Annotated[float, BeforeValidator(int_or_float), Field(allow_inf_nan=False)]
Share = Annotated[Number, Field(ge=0, le=1, description="a number from 0 to 1")]
Duration = Annotated[timedelta, Field(ge=timedelta(), description="a timedelta, such as timedelta(hours=1)")]
Timeout = Annotated[timedelta, Field(gt=timedelta(), description="a timedelta above zero")]
KeySource = Annotated[Words | Callable[[Any], object], Field(description="a key of the run's context, or a function")]


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Put `subject` ahead of the message of any mistake that is found inside."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{subject}: {error}") from error.__cause__


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Check a function's arguments at each call, and name the function if one is wrong."""
    label = f"{function.__qualname__.removesuffix('.__init__')}()"

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with naming(label):
            check_arguments(function, args, kwargs)
        return function(*args, **kwargs)

    return call


def check_arguments(function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]) -> None:
    """Raise a `TypeError` or a `ValueError` for the first argument that doesn't fit its annotation."""
    try:
        _validator(function)(*args, **kwargs)
    except ValidationError as error:
        raise _reworded(error, function, args, kwargs) from None


@cache
def _validator(function: Callable[..., object]) -> Callable[..., None]:
    """Validate a stand-in, so that the function itself gets the caller's objects and not pydantic's copies."""

    def stand_in(*args: object, **kwargs: object) -> None:
        pass

    declared = signature(function)
    stand_in.__signature__ = declared  # type: ignore[attr-defined]
    stand_in.__annotations__ = {name: _type_to_check(parameter) for name, parameter in declared.parameters.items()}
    return validate_call(config=_CONFIG)(stand_in)


def _type_to_check(parameter: Parameter) -> Any:
    # `**options` go on to `reminder()`, which checks them. And pydantic builds a schema even for a type that it skips.
    is_skipped = any(type(mark) is SkipValidation for mark in get_args(parameter.annotation))
    return Any if is_skipped or parameter.kind is parameter.VAR_KEYWORD else parameter.annotation


def _reworded(
    error: ValidationError, function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
) -> TypeError | ValueError:
    declared = signature(function)
    try:
        declared.bind(*args, **kwargs)
    except TypeError as mismatch:
        return TypeError(f"{mismatch}.")

    place = error.errors()[0]["loc"][0]
    # A union has a problem for each of its members.
    problems = [problem for problem in error.errors() if problem["loc"][0] == place]
    if isinstance(place, str):
        name = place
        given = kwargs[place]
    else:
        positional = list(declared.bind_partial(*args).arguments)
        name = positional[min(place, len(positional) - 1)]  # All the rest belong to `*args`.
        given = args[place]

    wanted = _wanted(problems, declared.parameters[name].annotation)
    shown = "" if name == "secret" else f", not {source(given)[:80]}"
    kind = TypeError if _is_wrong_type(problems) else ValueError
    return kind(f"{name} must be {wanted}{shown}.")


def _wanted(problems: Sequence[Mapping[str, Any]], annotation: Any) -> str:
    first = problems[0]
    is_from_its_validator = first["type"] == "value_error" and len(first["loc"]) == 1
    if not is_from_its_validator and (description := _description(annotation)):
        return description
    return ", or ".join(dict.fromkeys(map(_in_words, problems)))


def _description(annotation: Any) -> str | None:
    """Return the last description in `Annotated[...]` or `Annotated[...] | None`."""
    parts = get_args(annotation)
    if parts[1:] == (type(None),):
        return _description(parts[0])
    return next(
        (part.description for part in reversed(parts) if isinstance(part, FieldInfo) and part.description), None
    )


def _in_words(problem: Mapping[str, Any]) -> str:
    if problem["type"] in _PLAINER_WORDS:
        return _PLAINER_WORDS[problem["type"]].format_map(problem.get("ctx", {}))
    return str(problem["msg"]).removeprefix("Input should be ")


def _is_wrong_type(problems: Sequence[Mapping[str, Any]]) -> bool:
    """Return whether the value has the type of none of the things that the argument may be."""
    for problem in problems:
        if problem["type"] == "literal_error":
            # One word that stands in for a number, such as "auto", doesn't make "0.3" the right type.
            is_a_choice = " or " in problem["ctx"]["expected"]
            if is_a_choice and isinstance(problem["input"], str):
                return False
        elif problem["type"] == "value_error":
            if not isinstance(problem["ctx"]["error"], WrongTypeError):
                return False
        elif not problem["type"].endswith(("_type", "is_instance_of", "sequence_str")):
            return False
    return True


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    """Check a value that has to be worked out first, or that comes up at every step."""
    if value not in choices:
        raise ValueError(f"unknown {name} {source(value):.80}; choose from {', '.join(map(repr, choices))}.")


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
