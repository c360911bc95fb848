"""Finding where observation stopped, in a history that others may have rewritten since."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._compat.deepagents import is_summary
from langgraph_reminders._runtime.ledger.schema import Cursor, Section
from langgraph_reminders._runtime.transcript.fold import text_of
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
    seen = cursor.seen
    last_seen = cursor.trail[-1]
    head = _head_of(history)
    same_start = head is not None and has_mark(history[head], cursor.head)
    if same_start and 0 < seen <= len(history) and has_mark(history[seen - 1], last_seen):
        return Resumption(seen)  # As a rule, messages were only added.

    # The last one seen has moved. Among messages with no id, it is the last that looks the same and is no later.
    limit = min(seen, len(history)) if is_content_mark(last_seen) else None
    for index, message in history.backwards(limit):
        if has_mark(message, last_seen):
            start = index + 1
            removed = start < seen or not _has_start(cursor, history)
            return Resumption(start, removed=removed, inserted=same_start and start > seen)

    # It is gone, as when a client regenerates a reply. Go on from the newest message that is still known.
    if (after_known := _after_last_known(section, history)) is not None:
        return Resumption(after_known, removed=True, rewound=True)
    if not _has_start(cursor, history):
        return Resumption(0, removed=True)  # The thread was cleared, or all of it was summarised.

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


def note_summaries(section: Section, history: History, state: Any) -> bool:
    """Note the thread's summaries, and return whether one of them is new. If not, what is gone was deleted.

    LangChain marks its summaries. A graph's own says what it is: in a state key's name, or in an opening message.
    """
    values = state if isinstance(state, Mapping) else getattr(state, "__dict__", {})
    digests = [fingerprint(value) for key, value in values.items() if value and "summar" in str(key).lower()]
    known = section.cursor.summary.split()
    has_new = any(digest not in known for digest in digests)
    for index in range(min(_OPENING, len(history))):
        message = history[index]
        if is_summary(message) or "summar" in text_of(message.content)[:200].lower():
            digests.append(fingerprint(mark_of(message), text_of(message.content)))
            if digests[-1] not in known and (is_summary(message) or not _is_conversation(section, history, index)):
                has_new = True
    section.cursor.summary = " ".join(digests)
    return has_new


def _is_conversation(section: Section, history: History, index: int) -> bool:
    """Tell the user's own "summarise this", and the model's answer to it, from a summary that someone put there."""
    message = history[index]
    if index == len(history) - 1:
        return True
    if isinstance(message, AIMessage) and _reply_mark(message) in section.cursor.calls:
        return True
    user = section.user
    places = [user.request and user.request["place"], user.previous_request]
    marks = [section.cursor.head, *section.cursor.trail, *(place["mark"] for place in places if place)]
    return any(has_mark(message, mark) for mark in marks)
