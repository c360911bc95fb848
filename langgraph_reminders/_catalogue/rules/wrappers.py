"""Taking a record out of a wrapper such as `{"ok": true, "data": {…}}`.

A record may have a field that is called `data` too. What tells the two apart is where the key is, and where the fields
are that the rules read. If that doesn't settle it, the result is unreadable, as a wrong guess could pass a bad call.
"""

from typing import Any

from langgraph_reminders._catalogue.rules.keys import key_of
from langgraph_reminders._catalogue.rules.kind import Kind

_USUAL_NAMES = frozenset({"data", "result", "results", "record", "response", "payload"})
_POSSIBLE_NAMES = frozenset({"item", "items", "body", "value"})
"""These name a part of a record as often as they name a wrapper."""


class Unreadable(ValueError):
    """A result doesn't show, for certain, which records it has."""


def unwrapped(value: Any, kind: Kind, asked: str | None) -> Any:
    """Return what is inside all of a value's wrappers. `asked` is the key that the call gave, if it gave one."""
    while isinstance(value, dict) and (name := _wrapper_name(value, kind, asked)) is not None:
        inside = value[name]
        if isinstance(inside, dict):  # The key may stand beside the wrapper.
            inside = {field: value[field] for field in kind.key if field in value} | inside
        value = inside
    return value


def _wrapper_name(outer: dict[str, Any], kind: Kind, asked: str | None) -> str | None:
    """Return the field that holds the record, or `None` if the object is the record itself."""
    read = kind.fields or frozenset()
    names = [name for name in outer if name not in read and name not in kind.key]
    usual = [name for name in names if name in _USUAL_NAMES or name in (kind.name, f"{kind.name}s")]
    if len(outer) == 1 and usual:
        return usual[0]

    usual = [name for name in usual if isinstance(outer[name], dict | list | None)]
    if len(usual) == 1 and _holds_the_record(outer, outer[usual[0]], kind):
        return usual[0]
    if has_key(outer, kind) or _read_fields(outer, kind):
        return None
    return _other_wrapper_name(outer, names, kind, asked)


def _holds_the_record(outer: dict[str, Any], inner: Any, kind: Kind) -> bool:
    """Decide between an object and its field of a name such as `data`."""
    if has_key(inner, kind) and not has_key(outer, kind):
        return True
    outside = _read_fields(outer, kind)
    inside = _read_fields(inner, kind)
    if outside and any(field not in outside or outside[field] != item for field, item in inside.items()):
        raise Unreadable('Both have fields that rules read, as in {"status": "ok", "data": {"status": "sent"}}.')
    if outside:
        # In {"status": "not found", "data": null}, the status is no record's.
        return inner is None and not has_key(outer, kind)
    return bool(inside) or not has_key(outer, kind)


def _other_wrapper_name(outer: dict[str, Any], names: list[str], kind: Kind, asked: str | None) -> str | None:
    """Look one level into an object that shows no sign of being the record."""
    is_sole = len(outer) == 1
    for name in names:
        inner = outer[name]
        if name in _POSSIBLE_NAMES and is_sole and isinstance(inner, dict | list | None):
            return name
        if asked is None or not has_key(inner, kind) or isinstance(inner, list):
            continue
        if key_of(kind.key, inner) == asked and (is_sole or _read_fields(inner, kind)):
            return name
    # `!has(order.frozen)` would be true of the outer object, whatever the inner one says.
    if asked is not None and any(_read_fields(outer[name], kind) for name in names):
        raise Unreadable("Either it or an object inside it could be the record.")
    return None


def has_key(value: Any, kind: Kind) -> bool:
    if isinstance(value, list):
        return any(has_key(item, kind) for item in value[:1])
    return isinstance(value, dict) and any(field in value for field in kind.key)


def _read_fields(value: Any, kind: Kind) -> dict[str, Any]:
    """Return an object's fields that rules read, other than those of the key."""
    if not isinstance(value, dict):
        return {}
    return {field: value[field] for field in kind.fields or () if field in value and field not in kind.key}
