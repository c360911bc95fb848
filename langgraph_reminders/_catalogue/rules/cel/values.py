"""CEL's values, and what its operators do with them.

Errors name types and never values, because they are logged and a value may be a user's own words.
"""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import partial
from typing import Any, TypeVar

from langgraph_reminders._catalogue.rules.cel.times import Duration, Timestamp

INTS = range(-(2**63), 2**63)
UINTS = range(2**64)
FAILURES = (KeyError, TypeError, RuntimeError)
"""A missing field, a wrong type, and a value that makes no sense. Running out of time is none of these."""

_Item = TypeVar("_Item")


class Unsigned(int):
    """A `uint`."""


@dataclass(frozen=True)
class Type:
    name: str


NUMBERS = (int, Unsigned, float)
_ORDERED = (*NUMBERS, bool, str, bytes, Timestamp, Duration)
_NAMES: dict[type, str] = {
    type(None): "null_type",
    bool: "bool",
    int: "int",
    Unsigned: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    list: "list",
    dict: "map",
    Type: "type",
    Timestamp: "google.protobuf.Timestamp",
    Duration: "google.protobuf.Duration",
}


def type_of(value: object) -> Type:
    if type(value) not in _NAMES:
        raise TypeError(f"a {type(value).__name__} is not JSON")
    return Type(_NAMES[type(value)])


def wrong_types(action: str, *values: object) -> TypeError:
    names = (type_of(value).name.removeprefix("google.protobuf.").lower() for value in values)
    return TypeError(f"can't {action} {' and '.join(names)}")


def truth(value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_types("get true or false from", value)
    return value


def any_gives(decisive: bool, test: Callable[[_Item], object], items: Iterable[_Item]) -> bool:
    """Say whether the test gives `decisive` for some item. A failure counts only if no item settles that."""
    failure = None
    for item in items:
        try:
            if truth(test(item)) is decisive:
                return True
        except FAILURES as error:
            failure = failure or error
    if failure:
        raise failure
    return False


def compare(relation: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    if type(left) in NUMBERS and type(right) in NUMBERS:
        if float in (type(left), type(right)):
            return relation(float(left), float(right))
    elif type(left) is not type(right) or type(left) not in _ORDERED:
        raise wrong_types("compare", left, right)
    return relation(left, right)


def equal(left: Any, right: Any) -> bool:
    if type(left) in _ORDERED and type(right) in _ORDERED:
        # Plain CEL says that "true" is not true. A tool may well take it for true, so this must have no answer.
        return compare(operator.eq, left, right)
    if type_of(left) != type_of(right):
        if {type(left), type(right)} <= {*_ORDERED, list, dict}:  # A status may have come as ["delivered"].
            raise wrong_types("compare", left, right)
        return False
    if isinstance(left, list):
        return len(left) == len(right) and _all_equal(zip(left, right, strict=True))
    if isinstance(left, dict):
        if len(left) != len(right) or any_gives(False, lambda key: is_in(key, right), left):
            return False
        return _all_equal((value, right[key]) for key, value in left.items())
    return bool(left == right)


def _all_equal(pairs: Iterable[tuple[Any, Any]]) -> bool:
    return not any_gives(False, lambda pair: equal(*pair), pairs)


def is_in(value: Any, container: Any) -> bool:
    """Say whether a list has this item, or a map this key."""
    if not isinstance(container, list | dict):
        raise wrong_types("use `in` with", value, container)
    # Python's own test is far quicker. It is right where it finds a text, or where there is only one type.
    if type(value) is str and value in container:
        return True
    if type(value) in (str, int) and set(map(type, container)) <= {type(value)}:
        return value in container
    return any_gives(True, partial(equal, value), container)


def item_at(container: Any, key: Any) -> Any:
    if isinstance(container, dict):
        if not is_in(key, container):
            raise KeyError
        return container[key]
    if not isinstance(container, list):
        raise wrong_types("index with", container, key)
    if not 0 <= whole(key) < len(container):
        raise RuntimeError(f"an index is outside a list of {len(container)}")
    return container[whole(key)]


def map_of(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    for key in keys:
        if type(key) not in (str, int, Unsigned, bool):
            raise wrong_types("make a key of", key)
    if len(set(keys)) < len(keys):
        raise RuntimeError("a map has the same key twice")
    return dict(zip(keys, values, strict=True))


def whole(number: Any) -> int:
    if type(number) not in NUMBERS or number % 1 != 0:
        raise wrong_types("get a whole number from", number)
    return int(number)


def in_range(number: int, kind: type[int]) -> int:
    if number not in (UINTS if kind is Unsigned else INTS):
        raise RuntimeError("a whole number is out of range")
    return kind(number)


_DECIMAL = Context(prec=60)  # Our own, because an application may have set the thread's to a few digits.
_ARITHMETIC = {
    "+": _DECIMAL.add,
    "-": _DECIMAL.subtract,
    "*": _DECIMAL.multiply,
    "/": _DECIMAL.divide,
    "%": _DECIMAL.remainder,
}
_TIME_RESULTS: dict[tuple[type, str, type], type[Timestamp | Duration]] = {
    (Timestamp, "+", Duration): Timestamp,
    (Duration, "+", Timestamp): Timestamp,
    (Duration, "+", Duration): Duration,
    (Timestamp, "-", Duration): Timestamp,
    (Timestamp, "-", Timestamp): Duration,
    (Duration, "-", Duration): Duration,
}


def calculate(symbol: str, left: Any, right: Any) -> Any:
    if type(left) in NUMBERS and type(right) in NUMBERS:
        return _with_numbers(symbol, left, right)
    if result := _TIME_RESULTS.get((type(left), symbol, type(right))):
        return result(left.nanos + right.nanos if symbol == "+" else left.nanos - right.nanos)
    if symbol == "+" and type(left) is type(right) and isinstance(left, str | bytes | list):
        return left + right
    raise wrong_types(f"use {symbol} with", left, right)


def _with_numbers(symbol: str, left: float, right: float) -> float:
    """Numbers are of one kind, as in JSON, and decimal, as money is: 7 / 2 is 3.5, and 0.1 + 0.2 is 0.3."""
    if symbol in "/%" and right == 0:
        raise RuntimeError("division by zero")
    exact = _ARITHMETIC[symbol](Decimal(repr(left)), Decimal(repr(right)))
    if float in (type(left), type(right)) or exact != int(exact):
        return float(exact)
    return in_range(int(exact), Unsigned if type(left) is type(right) is Unsigned else int)


def _negate(value: Any) -> Any:
    if type(value) is float:
        return -value
    if type(value) is int:
        return in_range(-value, int)
    if type(value) is Duration:
        return Duration(-value.nanos)
    raise wrong_types("negate", value)


OPERATORS: dict[str, Callable[..., Any]] = {
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    "<": partial(compare, operator.lt),
    "<=": partial(compare, operator.le),
    ">": partial(compare, operator.gt),
    ">=": partial(compare, operator.ge),
    "in": is_in,
    "[]": item_at,
    "!": lambda value: not truth(value),
    "negate": _negate,
    **{symbol: partial(calculate, symbol) for symbol in _ARITHMETIC},
}
"""All but `&&`, `||` and `?:`, which don't work out every operand."""
