"""Spelling a name or a key: in a prompt, in a complaint, or to compare it."""

from collections.abc import Iterable
from difflib import get_close_matches
from html import escape


def tool_name(name: str) -> str:
    """A model can call a tool by any name it makes up, so a name is text like any other."""
    return f"`{escape(' '.join(name[:80].replace('`', ' ').split()), quote=False)}`"


def key_text(value: object) -> str | None:
    """Return the one spelling of `7`, `7.0` and `"7"`, or `None` for what can't be a key."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, str | int | float) else None


def nearest(given: object, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    names = {name.casefold(): name for name in valid}
    return next((names[near] for near in get_close_matches(str(given)[:100].casefold(), names, 1, cutoff)), None)


def unknown(kind: str, given: object, valid: Iterable[str]) -> str:
    """Return a complaint about a name, with the nearest valid one, or all of them if none is near."""
    names = sorted(valid)
    if near := nearest(given, names):
        fix = f"Did you mean {near!r}?"
    else:
        fix = f"Choose from {', '.join(names)}." if names else "There are none to choose from."
    return f"unknown {kind} {given!r:.80}. {fix}"
