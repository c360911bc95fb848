"""Drafts of a reminder's memory, and the check that one can be stored."""

import json
from typing import Any

from pydantic_core import from_json, to_json

MAX_MEMORY = 16_384
_TEXT = frozenset([str])


def _storable_int(digits: str) -> int:
    if abs(number := int(digits)) >= 2**63:  # Valid JSON, but it would make the checkpointer fail the run.
        raise ValueError(f"{digits:.30} doesn't fit in 64 bits")
    return number


_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode
_decode = json.JSONDecoder(parse_int=_storable_int).raw_decode


def draft_of(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a deep copy, which costs a fraction of `deepcopy`."""
    draft = stored.copy()
    for key, value in stored.items():
        if type(value) is not str:
            is_flat = type(value) is list and _TEXT.issuperset(map(type, value))
            draft[key] = value.copy() if is_flat else from_json(to_json(value))
    return draft


def _is_short_text(draft: dict[str, Any]) -> bool:
    """Return whether a draft is only ASCII strings and lists of them, well within the limit, as most are."""
    size = 0
    for key, value in draft.items():
        for text in (key, *value) if type(value) is list and value else (key, value):
            if type(text) is not str or not text.isascii():
                return False
            size += len(text) + 1
    # In JSON, no ASCII character takes more than 6 bytes, and nor does the punctuation between two strings.
    return 6 * (size + 1) <= MAX_MEMORY


def storable(draft: dict[str, Any]) -> dict[str, Any]:
    """Return the draft as it will read after a restart: tuples as lists, and keys as strings."""
    if _is_short_text(draft):
        return draft_of(draft)
    try:
        encoded = _encode(draft)
        size = len(encoded.encode())
        memory = draft_of(_decode(encoded)[0])  # This refuses what is nested too deeply to be read back.
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"ctx.memory must hold plain JSON, so this write is discarded: {error}") from None
    if size > MAX_MEMORY:
        raise ValueError(
            f"ctx.memory would take {size:,} bytes and the limit is {MAX_MEMORY:,}, so this write is "
            "discarded. Keep only the newest items, or their fingerprint()."
        )
    return memory
