"""Finding where observation stopped, in a history that others may have rewritten since."""

from typing import NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._ledger.history import History, has_mark, mark_of
from langgraph_reminders._ledger.schema import Section

_TRAIL = 4


class Resumption(NamedTuple):
    start: int
    """The index of the first new message."""
    removed: bool = False
    """Whether messages that had been seen are gone."""
    rewound: bool = False
    """Whether the newest of them are among those."""


def resume(section: Section, history: History) -> Resumption:
    seen, trail = section["seen"], section["trail"]
    if not trail:
        return Resumption(0)
    head = _head(history)
    same_start = head is not None and has_mark(history[head], section["head"])
    if same_start and 0 < seen <= len(history) and has_mark(history[seen - 1], trail[-1]):
        return Resumption(seen)

    has_start = same_start or any(has_mark(message, section["head"]) for _, message in history.backwards())
    for age, mark in enumerate(reversed(trail)):
        # Among messages with no id, the one seen is the last that looks the same and is no later.
        limit = None if any(message.id == mark for _, message in history.backwards()) else min(seen, len(history))
        found = next((index for index, message in history.backwards(limit) if has_mark(message, mark)), None)
        if found is not None:
            rewound = age > 0
            return Resumption(found + 1, removed=rewound or found + 1 < seen or not has_start, rewound=rewound)
    if not has_start:
        return Resumption(0, removed=True)

    # The start is intact and the end is gone. We run before every call, so at most the last one is new.
    for index, message in history.backwards():
        if isinstance(message, AIMessage):
            is_new = bool(message.tool_calls) and not history.is_user(history[-1])
            return Resumption(index if is_new else index + 1, removed=True, rewound=True)
    return Resumption((head or 0) + 1, removed=True, rewound=True)


def advance(section: Section, history: History, seen: int) -> None:
    """Record that the first `seen` messages have been observed."""
    head = _head(history)
    section["seen"] = seen
    section["head"] = "" if head is None else mark_of(history[head])
    section["trail"] = [mark_of(history[index]) for index in range(max(seen - _TRAIL, 0), seen)]


def _head(history: History) -> int | None:
    """Trimming usually spares the system prompt, so watch the first message after it."""
    return next((index for index in range(len(history)) if history[index].type != "system"), None)
