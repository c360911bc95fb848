"""The `ReminderContext` that reminders get. Its fields are documented on the base class."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from datetime import UTC, datetime, timedelta, tzinfo
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata

from langgraph_reminders._core.context import Locale, ReminderContext, Reply, Target
from langgraph_reminders._core.outcome import ToolOutcome
from langgraph_reminders._core.reminder import Reminder, has_identity
from langgraph_reminders._core.tallies import ToolTallies
from langgraph_reminders._engine.lazy import computed, lazy
from langgraph_reminders._engine.memory import draft_of, storable
from langgraph_reminders._engine.moment import Moment, read
from langgraph_reminders._engine.replies import Replies
from langgraph_reminders._ledger.schema import Place, Request, Section, plain
from langgraph_reminders._messages.fold import own_text
from langgraph_reminders._messages.record import as_message
from langgraph_reminders._messages.strip import strip_reminders


def _from_moment(path: str) -> Any:
    return property(attrgetter(f"_moment.{path}"))


def _from_section(key: str) -> Any:
    return property(lambda self: self._moment.section[key])


def _notice(notice: str) -> Any:
    return property(lambda self: notice in self._moment.section["notices"])


class Context(ReminderContext):
    """One evaluation. What is the same for every reminder at a boundary is computed once for all."""

    _moment: Moment
    _reminder: Reminder
    refused_id: str | None = None
    _draft: dict[str, Any] | None = None
    _as_of: Reply | None = None

    def __repr__(self) -> str:
        return f"<ReminderContext of {self._reminder.label!r} at {self.target}, turn {self.turn}, step {self.step}>"

    _section: Section = _from_moment("section")
    _cache = _from_moment("cache")
    name = computed(attrgetter("_reminder.key"))
    now = _from_moment("inputs.now")
    state = _from_moment("inputs.state")
    config = _from_moment("inputs.config")
    runtime = _from_moment("inputs.runtime")
    mode = _from_moment("inputs.switches.mode")
    is_async = _from_moment("inputs.is_async")
    dry_run = _from_moment("inputs.dry_run")
    step = _from_moment("step")
    thread_id = _from_moment("thread_id")
    batch = _from_moment("seen.batch")
    scope = _from_moment("setup.scope")
    model = _from_moment("setup.model")
    context_window = _from_moment("setup.context_window")
    boundary = _from_section("boundary")
    turn = _from_section("turn")
    message_count = _from_section("messages")
    context_tokens = _from_section("context_tokens")
    answering_model = _from_section("model")
    compacted = _notice("compacted")
    model_changed = _notice("model_changed")
    forked = _notice("forked")

    @computed
    def total_steps(self) -> int:
        return self._section["batches"] + self._section["answers"]

    @computed
    def usage(self) -> UsageMetadata:
        return self._section["usage"].copy()  # type: ignore[return-value]  # The other keys are optional.

    @lazy
    def tools(self) -> ToolTallies:
        self._section["tallies"] = own = self._section["tallies"].copy()  # `record` sets its keys.
        return ToolTallies(own)

    @computed
    def metadata(self) -> Mapping[str, Any]:
        return self.config.get("metadata") or {}

    @computed
    def branch(self) -> str:
        # A node's own namespace ends with the node and its task, which differ at every boundary.
        return str(self.config.get("configurable", {}).get("checkpoint_ns", "")).rpartition("|")[0]

    # The user's messages

    def _message(self, place: Place | None) -> BaseMessage | None:
        index = self._moment.history.locate(place)
        return None if index is None else strip_reminders(self._moment.history[index])

    def _text(self, request: Request | None) -> str:
        if request is None:
            return ""
        index = self._moment.history.locate(request["place"])
        return request["excerpt"] if index is None else own_text(self._moment.history[index])

    @lazy
    def content(self) -> str:
        return self._text(self._section["request"])

    @lazy
    def first_request(self) -> str:
        return self.content if self.turn == 1 else self._text(self._section["first_request"])

    @lazy
    def current_message(self) -> BaseMessage | None:
        request = self._section["request"]
        return self._message(request["place"] if request else None)

    @lazy
    def last_user_message(self) -> BaseMessage | None:
        return self._message(self._section["previous_request"])

    @lazy
    def messages(self) -> Sequence[BaseMessage]:
        stored = self._moment.inputs.messages
        return [as_message(entry) for entry in stored] if self._section["unconverted"] else stored

    # The assistant's

    @lazy
    def _replies(self) -> Replies:
        return Replies(self._moment.history, self._section)

    @lazy
    def _latest_reply(self) -> Reply | None:
        return self._replies.reply(0)

    @computed
    def reply(self) -> Reply | None:
        return self._as_of or self._latest_reply

    @computed
    def last_assistant_message(self) -> AIMessage | None:
        if self._as_of:
            return next(reversed(self._as_of.messages), None)
        return next((one for _, one in self._moment.history.backwards() if isinstance(one, AIMessage)), None)

    @lazy
    def last_assistant_messages(self) -> Sequence[AIMessage]:
        return [message for message in self.messages if isinstance(message, AIMessage)]

    @lazy
    def last_assistant_replies(self) -> Sequence[Reply]:
        return list(self.replies())[::-1]

    def replies(self) -> Iterator[Reply]:
        return iter(self._replies)

    def outcomes(self) -> Iterator[ToolOutcome]:
        return self._moment.history.outcomes(self._moment.history.backwards())

    def as_of(self, reply: Reply) -> ReminderContext:
        other = copy(self)
        other._as_of, other._draft = reply, self.memory if has_identity(self._reminder) else None
        return other

    # Time

    @lazy
    def last_message_at(self) -> datetime | None:
        return _time(self._section["previous_request_at" if self.boundary == "user" else "request_at"])

    @lazy
    def last_boundary_at(self) -> datetime | None:
        return _time(self._moment.last_boundary_at)

    @lazy
    def elapsed(self) -> timedelta | None:
        return None if self.last_message_at is None else self.now - self.last_message_at

    @lazy
    def locale(self) -> Locale | None:
        language, zone = self._section["language"], self._section["time_zone"]
        return Locale(language, zone) if language or zone else None

    @computed
    def time_zone(self) -> tzinfo:
        zone = self._moment.section["time_zone"]
        return ZoneInfo(zone) if zone else UTC

    # This reminder

    def once(self, id: str) -> bool:
        if not isinstance(id, str):
            raise TypeError(f"A `once` id must be a string, not {id!r}.")
        if self._moment.book.is_latched(id):
            self.refused_id = id
            return False
        self._claims.append(plain(id))
        return True

    @computed
    def in_context(self) -> bool:
        return self._moment.in_context(self._reminder.key)

    def copies(self) -> Iterator[str]:
        return self._moment.copies(self.name)

    @computed
    def memory(self) -> dict[str, Any]:
        draft = self._draft
        if draft is None:
            if stored := self._moment.section["memory"].get(self._reminder.key):
                draft = self._draft = draft_of(stored)
            elif has_identity(self._reminder):
                draft = self._draft = {}
            else:
                raise ValueError("ctx.memory needs a stable identity to be kept under. Give the reminder a name=.")
        return draft

    def changed_memory(self) -> dict[str, Any] | None:
        draft = self._draft
        if draft is None or draft == self._moment.section["memory"].get(self._reminder.key, {}):
            return None
        return storable(draft)

    # The run

    def state_value(self, key: str, default: Any = None) -> Any:
        return read(self.state, key, default)

    def state_declares(self, key: str) -> bool:
        declared_keys = self._moment.inputs.declared_keys
        return read(self.state, key, self) is not self or bool(declared_keys and key in declared_keys(self.config))

    def report_usage(self, usage: UsageMetadata) -> None:
        self._moment.report(kind="usage", name=self.name, target=self.target, usage=usage)

    def report_error(self, error: Exception) -> None:
        self._moment.report(kind="error", name=self.name, target=self.target, error=error)


def context_for(moment: Moment, reminder: Reminder, target: Target, outcome: ToolOutcome | None) -> Context:
    """A boundary makes one for each reminder, and a function is quicker to call than an `__init__`."""
    ctx = Context()
    ctx._moment = moment
    ctx._reminder = reminder
    ctx._claims = []
    ctx.target = target
    ctx.tool_outcome = outcome
    return ctx


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
