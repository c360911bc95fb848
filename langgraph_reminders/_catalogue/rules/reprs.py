"""Reading what Python prints for a value. That is all which a tool's result keeps of one that isn't JSON."""

import ast
import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

MAX_LENGTH = 4_000_000

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ENUM = re.compile(rf"({_STRING})|<[\w.]++: ({_STRING}|-?[\d.]++)>")
_NEXT_FIELD = re.compile(rf"({_STRING})|(?<!,) (?=[A-Za-z_]\w*+=)")
_FIELDS = re.compile(r"[A-Za-z_]\w*+=")
_START = re.compile(r"[(\[{]|(?:True|False|None)\Z|[A-Za-z_][\w.<>]*+\(")

# The only names that are called. Any other call with named fields is taken for a dataclass or a model.
_BUILT = {
    "datetime": datetime,
    "date": date,
    "time": time,
    "timedelta": timedelta,
    "timezone": timezone,
    "ZoneInfo": ZoneInfo,
    "TzInfo": lambda offset=0: offset if isinstance(offset, timezone) else timezone(timedelta(seconds=offset)),
    "Decimal": Decimal,
    "UUID": str,
    "OrderedDict": dict,
    "set": list,
    "frozenset": list,
}


def is_repr(text: str) -> bool:
    return bool(_START.match(text) or _FIELDS.match(text))


def from_repr(text: str) -> Any:
    """Return the value that a text spells, with each dataclass or pydantic model as a dict. Nothing in it is run.

    Raises:
        ValueError: It spells none.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError("The text is too long to read.")
    # Each pattern matches a string first, so that nothing inside one is changed. An enum prints as `<Shelf.NEW: 1>`.
    text = _ENUM.sub(lambda found: found[1] or found[2], text)
    if _FIELDS.match(text):  # A pydantic model's `str` has no name and no commas.
        text = "Model(" + _NEXT_FIELD.sub(lambda found: found[1] or ", ", text) + ")"
    text = re.sub(r"\A[\w.]++<locals>[\w.<>]*\.", "", text)  # A class that was made inside a function.
    try:
        return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError, KeyError, ArithmeticError, RecursionError, MemoryError, OSError) as error:
        raise ValueError(str(error)) from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Dict(keys, values):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_value(item) for item in items]
        case ast.Name("UTC") | ast.Attribute(attr="utc" | "UTC"):
            return UTC
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), given, named):
            fields = {str(field.arg): _value(field.value) for field in named}
            if name in _BUILT:
                return _BUILT[name](*map(_value, given), **fields)  # type: ignore[operator]
            if fields and not given:
                return fields
    if node is None:
        raise ValueError("A dict is unpacked.")
    return ast.literal_eval(node)
