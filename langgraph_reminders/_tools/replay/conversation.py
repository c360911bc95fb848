"""A recording without our reminders: what the user, the model and the tools said."""

from dataclasses import dataclass, field
from datetime import datetime

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders import _migration
from langgraph_reminders._runtime.transcript.aside import aside_of, is_reply, without_aside
from langgraph_reminders._runtime.transcript.held import is_held
from langgraph_reminders._runtime.transcript.record import is_synthetic_reminder
from langgraph_reminders._runtime.transcript.strip import strip_reminders
from langgraph_reminders._tools.logs.recording import Recording


@dataclass
class Conversation:
    """
    Attributes:
        times: The time of the boundary after each message, as near as it is known.
        attempts: The indexes of the model's messages that were held or withdrawn when they were written.
    """

    messages: list[BaseMessage] = field(default_factory=list)
    times: list[datetime | None] = field(default_factory=list)
    attempts: set[int] = field(default_factory=set)

    @property
    def stood(self) -> list[BaseMessage]:
        return [message for index, message in enumerate(self.messages) if index not in self.attempts]

    def _add(self, message: BaseMessage, time: datetime | None) -> None:
        copy = without_aside(strip_reminders(message))
        copy.id = copy.id or f"message-{len(self.messages)}"
        self.messages.append(copy)
        self.times.append(time)


def conversation_of(recording: Recording) -> Conversation:
    conversation = Conversation()
    messages, times = conversation.messages, conversation.times
    for message, time in zip(recording.messages, recording.times, strict=True):
        # A synthetic message was made, and an answer was asked for, at the boundary before it.
        if times and (is_synthetic_reminder(message) or isinstance(message, AIMessage)):
            times[-1] = times[-1] or time
        if is_held(message) or _migration.withdraws(message):  # As a provider's log has them, and format 1.
            if messages and isinstance(messages[-1], AIMessage):
                conversation.attempts.add(len(messages) - 1)
        elif is_reply(message):
            for attempt in filter(is_reply, aside_of(message)):
                if not (messages and attempt.id and any(attempt.id == earlier.id for earlier in messages[-10:])):
                    conversation.attempts.add(len(messages))
                    conversation._add(attempt, time)
            conversation._add(message, time)
        elif not (is_synthetic_reminder(message) or isinstance(message, AIMessage)):
            conversation._add(message, time)
    known = next(filter(None, times), None)
    conversation.times = [known := time or known for time in times]
    return conversation
