"""Short, stable digests, so that the ledger can compare values without holding them."""

import json
from hashlib import blake2b
from json.encoder import encode_basestring_ascii as _quoted

_EMPTY = blake2b(digest_size=6)


def fingerprint(*values: object) -> str:
    """Return 12 hex digits that are the same for equal values, in any process.

    Use it to keep what a reminder remembers small, and free of users' text.
    """
    texts = []
    for value in values:
        texts.append(value if isinstance(value, str) else _canonical(value))
    digest = _EMPTY.copy()
    digest.update("\0".join(texts).encode("utf-8", "surrogatepass"))
    return digest.hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return getattr(value, "__dict__", None) or repr(value)


_encode = json.JSONEncoder(sort_keys=True, default=_plain).encode


def _canonical(value: object) -> str:
    if type(value) is dict and len(value) <= 8:
        # A tool's arguments are mostly a few strings, and the encoder is slow to start.
        try:
            pairs = []
            for key in sorted(value):
                pairs.append(f"{_quoted(key)}: {_quoted(value[key])}")
            return f"{{{', '.join(pairs)}}}"
        except TypeError:
            pass
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError):  # keys that JSON can't sort, or a cycle
        return repr(value)
