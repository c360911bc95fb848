"""The check that a reminder's memory can be stored."""

import json
from typing import Any

from pydantic_core import from_json

_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def _storable_int(digits: str) -> None:
    if abs(int(digits)) >= 2**63:  # Valid JSON, but it would make the checkpointer fail the run.
        raise ValueError(f"{digits:.30} doesn't fit in 64 bits")


def storable(draft: dict[str, Any], limit: int) -> dict[str, Any]:
    """Return a copy of the draft as it will read after a restart: tuples as lists, and keys as strings."""
    try:
        encoded = _encode(draft).encode()
        size, memory = len(encoded), from_json(encoded)  # This refuses what is nested too deeply to be read back.
        if b"0" * 19 in encoded.translate(_AS_ZEROS):
            json.loads(encoded, parse_int=_storable_int)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"ctx.memory must hold plain JSON, so this write is discarded: {error}") from None
    if size > limit:
        raise ValueError(
            f"ctx.memory would take {size:,} bytes and the limit is {limit:,}, so this write is "
            "discarded. Keep only the newest items, or their fingerprint()."
        )
    return memory  # type: ignore[no-any-return]
