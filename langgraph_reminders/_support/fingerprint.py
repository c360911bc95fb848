"""Short, stable digests, so that the ledger can compare values without holding them."""

import json
import reprlib
from hashlib import blake2b


def fingerprint(*values: object) -> str:
    """Return 12 hex digits that are the same for equal values, in any process.

    Use it to keep what a reminder remembers small, and free of users' text.
    """
    text = "\0".join([value if isinstance(value, str) else _canonical(value) for value in values])
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=6).hexdigest()


def storable_text(text: str) -> str:
    """Return a plain `str` as a checkpointer would give it back: with `?` for each lone surrogate."""
    return text.encode("utf-8", "replace").decode()


def _plain(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return getattr(value, "__dict__", None) or repr(value)


_encode = json.JSONEncoder(sort_keys=True, default=_plain).encode


def _canonical(value: object) -> str:
    try:
        return _encode(value)
    except (TypeError, ValueError):  # keys that JSON can't sort, or a cycle
        return repr(value)
    except RecursionError:
        return reprlib.repr(value)
