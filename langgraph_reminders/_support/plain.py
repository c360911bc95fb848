"""Turning Python values into the plain JSON that rules test and checkpointers store."""

import dataclasses
import json
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from math import isfinite
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_jsonable_python

_LARGEST = 2**63  # Valid JSON beyond this would make the checkpointer fail the run.
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode


def plain(value: Any) -> Any:
    """Return a value as JSON, in which 7.0 is 7 and a `Decimal` is a number. Raise `ValueError` if it can't be."""
    try:
        return _plain(value)
    except RecursionError:
        raise ValueError("The value is nested too deeply.") from None


def _plain(value: Any) -> Any:
    match value:
        case Enum():
            return _plain(value.value)
        case None | bool() | str():
            return value
        case int():
            return value if abs(value) < _LARGEST else str(value)
        case float() | Decimal():
            if not isfinite(value):
                return str(value)
            return int(value) if abs(float(value)) < _LARGEST and value == int(value) else float(value)
        case Mapping():
            return {str(_plain(key)): _plain(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [_plain(item) for item in value]
        case BaseModel():
            return _plain(value.model_dump())
        case _ if dataclasses.is_dataclass(value):
            return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return to_jsonable_python(value)


def stored_form(value: Any) -> tuple[Any, int]:
    """Return a copy of a JSON value as it will read after a restart, and its size in bytes.

    Raises:
        ValueError: A checkpointer could not store it, or read it back.
    """
    try:
        encoded = _encode(value).encode("utf-8", "replace")
        if b"0" * 19 in encoded.translate(_AS_ZEROS):
            json.loads(encoded, parse_int=_check_size)
        return from_json(encoded), len(encoded)
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _check_size(digits: str) -> None:
    if abs(int(digits)) >= _LARGEST:
        raise ValueError(f"{digits:.30} doesn't fit in 64 bits")
