"""Finding where observation stopped, in a history that others may have rewritten since."""

from typing import NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._runtime.ledger.schema import Section
from langgraph_reminders._runtime.transcript.history import History, has_mark, is_content_mark, mark_of
from langgraph_reminders._runtime.words.fingerprint import fingerprint

_TRAIL = 3
_CALLS = 32


class Resumption(NamedTuple):
    start: int
    """The index of the first new message."""
    removed: bool = False
    """Whether messages that had been seen are gone."""
    rewound: bool = False
    """Whether the newest of them are among those."""


def resume(section: Section, history: History) -> Resumption:
    seen, trail, head = section.seen, section.trail, _head_of(history)
    if not trail:
        return Resumption(0)
    same_start = head is not None and has_mark(history[head], section.head)
    if same_start and 0 < seen <= len(history) and has_mark(history[seen - 1], trail[-1]):
        return Resumption(seen)

    anchor = trail[-1]
    # Among messages with no id, the one seen is the last that looks the same and is no later.
    limit = min(seen, len(history)) if is_content_mark(anchor) else None
    found = next((index for index, message in history.backwards(limit) if has_mark(message, anchor)), None)
    if found is not None:
        return Resumption(found + 1, removed=found + 1 < seen or not _has_start(section, history))
    if (start := _after_last_known(section, history)) is not None:
        return Resumption(start, removed=True, rewound=True)
    if not _has_start(section, history):
        return Resumption(0, removed=True)

    # The start is intact, and the end is too old to know. We run before every call, so at most the last is new.
    for index, message in history.backwards():
        if isinstance(message, AIMessage):
            is_new = bool(message.tool_calls) and not history.is_user(history[-1])
            return Resumption(index if is_new else index + 1, removed=True, rewound=True)
    return Resumption((head or 0) + 1, removed=True, rewound=True)


def _has_start(section: Section, history: History) -> bool:
    return any(has_mark(history[index], section.head) for index in range(len(history)))


def _after_last_known(section: Section, history: History) -> int | None:
    request = section.request
    # The request only shows where the turn began if all of the turn's model calls would be recognised.
    recalls_turn = section.turn_steps <= _CALLS
    marks = [*section.trail, *([request["place"]["mark"]] if request and recalls_turn else [])]
    for index, message in history.backwards():
        if isinstance(message, AIMessage) and _call_mark(message) in section.calls:
            return history.batch(index, message).last_result + 1
        if any(has_mark(message, mark) for mark in marks):
            return index + 1
    return None


def _call_mark(message: AIMessage) -> str:
    return fingerprint(mark_of(message))[:8] + " "


def with_call(calls: str, message: AIMessage) -> str:
    """Return the marks of the latest model calls, with one more."""
    mark = _call_mark(message)
    return (calls + mark)[-_CALLS * len(mark) :]


def bookmarks(history: History, seen: int) -> tuple[str, list[str]]:
    """Return the marks by which the start of the history, and the end of its first `seen` messages, are found."""
    head = _head_of(history)
    trail = [mark_of(history[index]) for index in range(max(seen - _TRAIL, 0), seen)]
    return "" if head is None else mark_of(history[head]), trail


def _head_of(history: History) -> int | None:
    """Trimming usually spares the system prompt, so watch the first message after it."""
    return next((index for index in range(len(history)) if history[index].type != "system"), None)
