"""A recording as the model met it, and the same without our reminders: what the user, the model and the tools said.

A held call or an answer that was sent back is kept in three ways: in an aside, among the messages (format 1), and
in a log of a model's inputs, perhaps with no metadata. `as_sent` brings them all to one form.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from langgraph_reminders._runtime.engine.framing import FINISH
from langgraph_reminders._runtime.transcript.aside import aside_of, is_reply, without_aside
from langgraph_reminders._runtime.transcript.held import HELD_KEY, is_held
from langgraph_reminders._runtime.transcript.record import SOURCE, is_synthetic_reminder, parts_of, record_of, strings
from langgraph_reminders._runtime.transcript.strip import strip_reminders
from langgraph_reminders._runtime.words.wording import Wording
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.logs.times import time_of

_TAGGED = re.compile(r"(?:\n\n)?<system-reminder[^<>]*>(?:(?!<system-reminder).)*?</system-reminder>", re.DOTALL)


def as_sent(recording: Recording) -> Iterator[tuple[BaseMessage, datetime | None]]:
    """Yield each message with its time, and each aside once, before its reply."""
    present: set[str | None] = set()
    previous = None
    for message, time in zip(recording.messages, recording.times, strict=True):
        aside = aside_of(message)
        # A model's input has each aside in its place already, and again on the reply.
        if aside and (aside[-1].id is None or aside[-1].id not in present):
            yield from ((each, time_of(each, {})) for each in aside)
        for each in _told_apart(message, previous) if recording.is_model_input else [message]:
            previous = each
            yield each, time
        present.update([message.id], strings((record_of(message.additional_kwargs) or {}).get("carries")))


def _told_apart(message: BaseMessage, previous: BaseMessage | None) -> list[BaseMessage]:
    """Find what is ours by its text, as most logs of requests keep no metadata. A user's own tags arrive defused."""
    if message.type not in ("human", "tool") or record_of(message.additional_kwargs):
        return [message]
    text = message.text
    if message.type == "tool" and text.startswith(Wording().held_result):
        own = message.model_copy(update={"content": Wording().held_result, "additional_kwargs": {HELD_KEY: True}})
        added = text.removeprefix(own.text)
    elif message.type == "human" and (is_held(previous) or text.endswith(FINISH)):
        return [_reminder(text)]
    elif added := "".join(_TAGGED.findall(text)):
        own = message.model_copy(update={"content": _TAGGED.sub("", text).strip()})
    else:
        return [message]
    kept = [own] if own.text or own.type == "tool" else []
    return [*kept, _reminder(added.strip())] if added else kept


def _reminder(text: str) -> HumanMessage:
    return HumanMessage(text, additional_kwargs={"lc_source": SOURCE})


def sends_back(message: BaseMessage) -> bool:
    """Return whether a message tells the model that what it has just written does not stand."""
    if not is_synthetic_reminder(message):
        return is_held(message)
    parts = parts_of(record_of(message.additional_kwargs) or {})
    return any(part.get("target") == "finish" for part in parts) or message.text.endswith(FINISH)


@dataclass
class Conversation:
    """
    Attributes:
        times: The time of the boundary after each message, as near as it is known.
        attempts: The indexes of the model's messages that were held or sent back when they were written.
    """

    messages: list[BaseMessage] = field(default_factory=list)
    times: list[datetime | None] = field(default_factory=list)
    attempts: set[int] = field(default_factory=set)

    @property
    def stood(self) -> list[BaseMessage]:
        return [message for index, message in enumerate(self.messages) if index not in self.attempts]


def conversation_of(recording: Recording) -> Conversation:
    conversation = Conversation()
    messages = conversation.messages
    times: list[datetime | None] = []
    for message, time in as_sent(recording):
        is_ours = is_synthetic_reminder(message) or is_held(message)
        is_models = isinstance(message, AIMessage)
        # A reminder was made, and an answer was asked for, at the boundary before it.
        if times and (is_ours or is_models):
            times[-1] = times[-1] or time
        if sends_back(message) and messages and isinstance(messages[-1], AIMessage):
            conversation.attempts.add(len(messages) - 1)
        if is_ours or (is_models and not is_reply(message)):
            continue
        copy = without_aside(strip_reminders(message))
        copy.id = copy.id or f"message-{len(messages)}"
        messages.append(copy)
        times.append(time)
    known = next(filter(None, times), None)
    conversation.times = [known := time or known for time in times]
    return conversation
