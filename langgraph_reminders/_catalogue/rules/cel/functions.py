"""The functions that an expression may call. Each overload lists the types that it takes."""

import operator
import re
import string
from collections.abc import Callable, Sequence
from datetime import UTC
from decimal import Decimal
from functools import partial, reduce
from math import isfinite
from typing import Any

from langgraph_reminders._catalogue.rules.cel import times
from langgraph_reminders._catalogue.rules.cel.times import SECOND, Duration, Timestamp
from langgraph_reminders._catalogue.rules.cel.values import (
    Unsigned,
    calculate,
    compare,
    in_range,
    type_of,
    whole,
    wrong_types,
)

MAX_SEARCH = 100_000_000
"""A search can't be interrupted. At worst it takes a step for each character and each instruction of the pattern."""

_Overloads = dict[tuple[type, ...], Callable[..., Any]]
_INT = re.compile(r"[+-]?[0-9]{1,30}")
_DOUBLE = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_BOOLS = {
    **dict.fromkeys(["1", "t", "T", "true", "True", "TRUE"], True),
    **dict.fromkeys(["0", "f", "F", "false", "False", "FALSE"], False),
}
_TO_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TO_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)
# Unicode's white space. Python would also strip four control characters.
_SPACES = string.whitespace + "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def call(name: str, *arguments: Any) -> Any:
    if name in _EXTREMES:
        return _extreme(_EXTREMES[name], arguments)
    for types, function in _FUNCTIONS[name].items():
        if len(types) == len(arguments) and all(map(_fits, arguments, types)):
            return function(*arguments)
    raise wrong_types(f"call {name}() with", *arguments)


def takes(name: str, count: int) -> bool:
    """Say whether a function can take this many arguments."""
    if name in _EXTREMES:
        return count > 0
    return any(len(types) == count for types in _FUNCTIONS[name])


def _fits(value: object, wanted: type) -> bool:
    return wanted in (object, type(value))


def _same(value: object) -> object:
    return value


def _integer(kind: type[int], value: str | float) -> int:
    if isinstance(value, str) and not _INT.fullmatch(value):
        raise RuntimeError("a text is not a whole number")
    # As a double, the lowest int also stands for numbers below it.
    if isinstance(value, float) and (not isfinite(value) or value <= (-(2**63) if kind is int else -1)):
        raise RuntimeError("a whole number is out of range")
    return in_range(int(value), kind)


def _double(text: str) -> float:
    # Plain CEL also reads "NaN", which is neither over a limit nor under it, and so would pass `!(amount > 500)`.
    if not _DOUBLE.fullmatch(text) or not isfinite(float(text)):
        raise RuntimeError("a text is not a finite number")
    return float(text)


def _bool(text: str) -> bool:
    if text not in _BOOLS:
        raise RuntimeError("a text is neither true nor false")
    return _BOOLS[text]


def _written(number: float) -> str:
    return format(Decimal(repr(number).removesuffix(".0")), "f")


def _matches(text: str, pattern: str) -> bool:
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False  # It would write to the standard error.
    options.never_capture = True
    try:
        compiled = re2.compile(pattern, options)
    except re2.error:
        raise RuntimeError("matches() takes a regular expression in RE2's syntax") from None
    if compiled.programsize * len(text) > MAX_SEARCH:
        raise TimeoutError
    return compiled.search(text) is not None


def _split(text: str, separator: str, most: object = -1) -> list[str]:
    count = whole(most)
    if count == 0:
        return []
    if separator:
        return text.split(separator, max(count - 1, -1))
    if 0 < count < len(text):
        return [*text[: count - 1], text[count - 1 :]]
    return list(text)


def _substring(text: str, start: object, end: object) -> str:
    if not 0 <= whole(start) <= whole(end) <= len(text):
        raise RuntimeError(f"substring() reaches outside a text of {len(text)} characters")
    return text[whole(start) : whole(end)]


def _sum(items: list[Any]) -> Any:
    zero = Duration(0) if items and isinstance(items[0], Duration) else 0
    return reduce(partial(calculate, "+"), items, zero)


def _extreme(beats: Callable[[Any, Any], bool], arguments: Sequence[Any]) -> Any:
    items = arguments[0] if len(arguments) == 1 and isinstance(arguments[0], list) else arguments
    if not items:
        raise RuntimeError("an empty list has no min() or max()")
    return reduce(lambda best, item: item if compare(beats, item, best) else best, items)


def _selector(name: str) -> _Overloads:
    part = times.TIMESTAMP_PARTS[name]
    overloads: _Overloads = {
        (Timestamp,): lambda moment: part(moment.within(UTC)),
        (Timestamp, str): lambda moment, zone: part(moment.within(times.zone_named(zone))),
    }
    if count := times.DURATION_PARTS.get(name):
        overloads[Duration,] = lambda span: count(span.nanos) if span.nanos >= 0 else -count(-span.nanos)
    return overloads


_EXTREMES = {"min": operator.lt, "max": operator.gt}
_FUNCTIONS: dict[str, _Overloads] = {
    "size": {(kind,): len for kind in (str, bytes, list, dict)},
    "contains": {(str, str): operator.contains},
    "startsWith": {(str, str): str.startswith},
    "endsWith": {(str, str): str.endswith},
    "matches": {(str, str): _matches},
    "type": {(object,): type_of},
    "dyn": {(object,): _same},
    "bool": {(bool,): _same, (str,): _bool},
    "int": {
        **{(kind,): partial(_integer, int) for kind in (int, Unsigned, float, str)},
        (Timestamp,): lambda moment: moment.nanos // SECOND,
    },
    "uint": {(kind,): partial(_integer, Unsigned) for kind in (int, Unsigned, float, str)},
    "double": {(int,): float, (Unsigned,): float, (float,): _same, (str,): _double},
    "string": {
        **{(kind,): str for kind in (str, int, Unsigned, Timestamp, Duration)},
        (bool,): lambda value: "true" if value else "false",
        (float,): _written,
        (bytes,): bytes.decode,
    },
    "bytes": {(bytes,): _same, (str,): str.encode},
    "duration": {(Duration,): _same, (str,): Duration.parse},
    "timestamp": {(Timestamp,): _same, (str,): Timestamp.parse, (int,): lambda seconds: Timestamp(seconds * SECOND)},
    **{name: _selector(name) for name in times.TIMESTAMP_PARTS},
    # These are from CEL's extension for strings.
    "lowerAscii": {(str,): lambda text: text.translate(_TO_LOWER)},
    "upperAscii": {(str,): lambda text: text.translate(_TO_UPPER)},
    "trim": {(str,): lambda text: text.strip(_SPACES)},
    "split": {(str, str): _split, (str, str, object): _split},
    "substring": {
        (str, object): lambda text, start: _substring(text, start, len(text)),
        (str, object, object): _substring,
    },
    # This is ours, as are `min` and `max`.
    "sum": {(list,): _sum},
}
NAMES = (*_FUNCTIONS, *_EXTREMES)
