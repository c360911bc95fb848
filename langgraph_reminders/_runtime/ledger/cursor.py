"""Finding where observation stopped, in a history that others may have rewritten since."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._compat.deepagents import is_summary
from langgraph_reminders._runtime.ledger.schema import Cursor, Section
from langgraph_reminders._runtime.transcript.history import History, has_mark, is_content_mark, mark_of
from langgraph_reminders._support.fingerprint import fingerprint

_TRAIL = 3
_CALLS = 32
_OPENING = 3


class Resumption(NamedTuple):
    start: int
    """The index of the first new message."""
    removed: bool = False
    """Whether messages that had been seen are gone."""
    rewound: bool = False
    """Whether the newest of them are among those."""
    inserted: bool = False
    """Whether others now stand among those that had been seen, as when parallel branches are joined."""


def resume(section: Section, history: History) -> Resumption:
    cursor = section.cursor
    if not cursor.trail:
        return Resumption(0)
    seen, anchor, head = cursor.seen, cursor.trail[-1], _head_of(history)
    same_start = head is not None and has_mark(history[head], cursor.head)
    if same_start and 0 < seen <= len(history) and has_mark(history[seen - 1], anchor):
        return Resumption(seen)

    # Among messages with no id, the one seen is the last that looks the same and is no later.
    limit = min(seen, len(history)) if is_content_mark(anchor) else None
    found = next((index for index, message in history.backwards(limit) if has_mark(message, anchor)), None)
    if found is not None:
        removed = found + 1 < seen or not _has_start(cursor, history)
        return Resumption(found + 1, removed=removed, inserted=same_start and found + 1 > seen)
    if (start := _after_last_known(section, history)) is not None:
        return Resumption(start, removed=True, rewound=True)
    if not _has_start(cursor, history):
        return Resumption(0, removed=True)

    # The start is intact, and the end is too old to know. We run before every call, so at most the last is new.
    for index, reply in history.replies():
        is_new = bool(reply.tool_calls) and not history.is_user(history[-1])
        return Resumption(index if is_new else index + 1, removed=True, rewound=True)
    return Resumption((head or 0) + 1, removed=True, rewound=True)


def _has_start(cursor: Cursor, history: History) -> bool:
    return any(has_mark(history[index], cursor.head) for index in range(len(history)))


def _after_last_known(section: Section, history: History) -> int | None:
    request = section.user.request
    marks = list(section.cursor.trail)
    # The request only shows where the turn began if all of the turn's replies would be recognised.
    if request and section.counts.turn_steps <= _CALLS:
        marks.append(request["place"]["mark"])
    for index, message in history.backwards():
        if isinstance(message, AIMessage) and _reply_mark(message) in section.cursor.calls:
            return history.batch(index, message).last_result + 1
        if any(has_mark(message, mark) for mark in marks):
            return index + 1
    return None


def _reply_mark(reply: AIMessage) -> str:
    return fingerprint(mark_of(reply))[:8] + " "


def note_reply(cursor: Cursor, reply: AIMessage) -> None:
    mark = _reply_mark(reply)
    cursor.calls = (cursor.calls + mark)[-_CALLS * len(mark) :]


def advance(cursor: Cursor, history: History, seen: int) -> None:
    """Note the marks by which the start of the history, and the end of its first `seen` messages, are found."""
    head = _head_of(history)
    cursor.seen = seen
    cursor.head = "" if head is None else mark_of(history[head])
    cursor.trail = [mark_of(history[index]) for index in range(max(seen - _TRAIL, 0), seen)]


def _head_of(history: History) -> int | None:
    """Trimming usually spares the system prompt, so watch the first message after it."""
    return next((index for index in range(len(history)) if history[index].type != "system"), None)


def finds_new_summary(cursor: Cursor, history: History, state: Any) -> bool:
    """Return whether a summary has taken the place of the messages that are gone. Otherwise they were deleted.

    LangChain marks its summaries. A graph's own says what it is: in an opening message, or in a state key's name.
    """
    opening = [history[index] for index in range(min(_OPENING, len(history)))]
    values = state if isinstance(state, Mapping) else getattr(state, "__dict__", {})
    summaries = [value for key, value in values.items() if value and "summar" in str(key).lower()]
    for message in opening:
        # The user's own "summarise this" is either the thread's first message or its last.
        could_be_ours = message.text and not has_mark(message, cursor.head) and message is not history[-1]
        if is_summary(message) or (could_be_ours and "summar" in message.text[:200].lower()):
            summaries.append([message.id, message.text])
    before, cursor.summary = cursor.summary, fingerprint(summaries) if summaries else ""
    return cursor.summary not in ("", before)
