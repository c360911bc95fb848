"""The part of a reminder's context that reads the conversation."""

from collections.abc import Iterator, Sequence
from copy import copy
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Self
from zoneinfo import ZoneInfo

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.replies import Replies, computed
from langgraph_reminders._runtime.ledger.schema import Request, Section
from langgraph_reminders._runtime.transcript.aside import is_reply
from langgraph_reminders._runtime.transcript.fold import own_text
from langgraph_reminders._runtime.transcript.history import History, Place
from langgraph_reminders._runtime.transcript.record import as_messages
from langgraph_reminders._runtime.transcript.strip import strip_reminders
from langgraph_reminders._runtime.words.context import ReminderContext
from langgraph_reminders._runtime.words.details import Locale, Reply
from langgraph_reminders._runtime.words.outcome import ToolOutcome


class Conversation(ReminderContext):
    """Its fields are documented on the base class."""

    _boundary: Boundary
    _history: History
    _section: Section
    _as_of: Reply | None = None

    # The user's messages

    def _message(self, place: Place | None) -> BaseMessage | None:
        index = self._history.locate(place)
        return None if index is None else strip_reminders(self._history[index])

    def _text(self, request: Request | None) -> str:
        if request is None:
            return ""
        index = self._history.locate(request["place"])
        return request["excerpt"] if index is None else own_text(self._history[index])

    @computed
    def content(self) -> str:
        return self._text(self._section.user.request)

    @computed
    def first_request(self) -> str:
        return self._text(self._section.user.first_request)

    @computed
    def current_message(self) -> BaseMessage | None:
        return self._message(self._section.user.request["place"]) if self._section.user.request else None

    @computed
    def last_user_message(self) -> BaseMessage | None:
        return self._message(self._section.user.previous_request)

    @computed
    def messages(self) -> Sequence[BaseMessage]:
        return as_messages(self._history.entries)

    def user_messages(self) -> Iterator[BaseMessage]:
        history = self._history
        return (strip_reminders(message) for index, message in history.backwards() if history.starts_turn(index))

    # The assistant's

    @computed
    def reply(self) -> Reply | None:
        return self._as_of or next(self.replies(), None)

    @computed
    def last_assistant_message(self) -> AIMessage | None:
        if self._as_of:
            return next(reversed(self._as_of.messages), None)
        return self._boundary.last_said

    @computed
    def last_assistant_messages(self) -> Sequence[AIMessage]:
        return [message for message in self.messages if is_reply(message)]

    @computed
    def last_assistant_replies(self) -> Sequence[Reply]:
        return list(self.replies())[::-1]

    def replies(self) -> Iterator[Reply]:
        tallies = self._section.counts.replies
        is_uncounted = self._boundary.attempt or self._boundary.news.requests
        if is_uncounted and not (tallies and tallies[-1]["turn"] == self.turn):
            tallies = [*tallies, {"turn": self.turn, "length": 0, "calls": {}}]  # The turn's first step is under way.
        return iter(Replies(self._history, tallies, corrected=self.target == "finish"))

    def outcomes(self) -> Iterator[ToolOutcome]:
        return self._history.outcomes(self._history.backwards())

    def as_of(self, reply: Reply) -> Self:
        other = copy(self)
        other._as_of = reply
        return other

    # Time

    @computed
    def last_message_at(self) -> datetime | None:
        return _time(
            self._section.user.previous_request_at if self.boundary == "user" else self._section.user.request_at
        )

    @computed
    def last_boundary_at(self) -> datetime | None:
        return _time(self._section.boundary.handled_at)

    @computed
    def elapsed(self) -> timedelta | None:
        return None if self.last_message_at is None else self.now - self.last_message_at

    @computed
    def locale(self) -> Locale | None:
        language = self._section.user.language
        zone = self._section.user.time_zone
        return Locale(language, zone) if language or zone else None

    @computed
    def time_zone(self) -> tzinfo:
        return ZoneInfo(self._section.user.time_zone) if self._section.user.time_zone else UTC


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
