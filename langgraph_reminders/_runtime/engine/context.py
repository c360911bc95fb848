"""The `ReminderContext` that reminders get. Its fields are documented on the base class."""

from asyncio import wrap_future
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from inspect import iscoroutinefunction
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langgraph.errors import GraphBubbleUp
from pydantic_core import from_json, to_json

from langgraph_reminders._runtime.engine import shared_latches
from langgraph_reminders._runtime.engine.boundary import WITHHELD, Boundary
from langgraph_reminders._runtime.engine.deadline import Deadline
from langgraph_reminders._runtime.engine.memory import storable
from langgraph_reminders._runtime.engine.replies import Replies, computed
from langgraph_reminders._runtime.ledger.schema import Memory, Request
from langgraph_reminders._runtime.transcript.fold import own_text
from langgraph_reminders._runtime.transcript.history import Place
from langgraph_reminders._runtime.transcript.record import as_message, read
from langgraph_reminders._runtime.transcript.render import estimate_tokens, render
from langgraph_reminders._runtime.transcript.strip import strip_reminders
from langgraph_reminders._runtime.words.context import Lifetime, Locale, ReminderContext, Reply, Target
from langgraph_reminders._runtime.words.draft import Draft
from langgraph_reminders._runtime.words.keys import read_key
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest
from langgraph_reminders._runtime.words.reminder import Reminder, has_identity
from langgraph_reminders._runtime.words.tallies import ToolTallies
from langgraph_reminders._support.arguments import KeySource, Must, verify
from langgraph_reminders._support.steps import Steps, in_thread, is_pending, start

Subject = ToolOutcome | ToolRequest | None


def _from(path: str) -> Any:
    return property(attrgetter(path))


class _WatchedCall(ToolRequest):
    """A call that notes whether its arguments were read, which tells a rule about them from a hold on every call."""

    def __getattribute__(self, name: str) -> Any:
        if name == "input":
            vars(self)["was_read"] = True
        return super().__getattribute__(name)


class Context(ReminderContext):
    """One evaluation of one reminder."""

    tokens_left: int | None = None
    refused_id: str | None = None
    failed = False
    """Whether it has raised, or has reported an error."""
    heeds_input = False
    """Whether its condition read the call's arguments. That is watched only under `Reminders(verdicts=True)`."""
    _as_of: Reply | None = None

    def __init__(self, boundary: Boundary, reminder: Reminder, target: Target, subject: Subject = None) -> None:
        self.reminder, self.target = reminder, target
        self.tool_outcome = subject if isinstance(subject, ToolOutcome) else None
        self.tool_request = subject if isinstance(subject, ToolRequest) else None
        if self.tool_request and boundary.setup.verdicts:
            call = self.tool_request
            self.tool_request = _WatchedCall(name=call.name, input=call.input, call_id=call.call_id)
        self.key = boundary.key_of(reminder)
        self.is_withheld = self.key != reminder.key
        self._boundary, self._history, self._section = boundary, boundary.history, boundary.ledger.section
        self._draft = Draft([], {})

    def __repr__(self) -> str:
        return f"<ReminderContext of {self.reminder.label!r} at {self.target}, turn {self.turn}, step {self.step}>"

    def afresh(self) -> "Context":
        """Return the same evaluation, with nothing drafted."""
        return Context(self._boundary, self.reminder, self.target, self.tool_request or self.tool_outcome)

    @cached_property
    def deadline(self) -> Deadline:
        return Deadline(self._boundary.setup.timeout)

    @property
    def enforces(self) -> bool:
        """Return whether the call can't go by this reminder just by being made again."""
        return self.tool_request is not None and self.reminder.enforce != "advise" and not self.is_withheld

    @property
    def verdict(self) -> object:
        """Return `"broken"`, `"unknown"` or `"unchecked"` for a hold that knows that the call must not run now."""
        default = "broken" if self.reminder.enforce == "deny" else None
        return self.facts.get("verdict", default) if self.tool_request else None

    @property
    def input_was_read(self) -> bool:
        return getattr(self.tool_request, "was_read", False)

    facts = _from("_draft.facts")
    name = _from("reminder.key")
    _tables = _from("_boundary.tables")
    step = _from("_boundary.step")
    batch = _from("_boundary.news.batch")
    total_steps = _from("_section.total_steps")
    now = _from("_boundary.run.now")
    state = _from("_boundary.run.state")
    config = _from("_boundary.run.config")
    runtime = _from("_boundary.run.runtime")
    thread_id = _from("_boundary.run.thread_id")
    mode = _from("_boundary.run.switches.mode")
    is_async = _from("_boundary.run.is_async")
    dry_run = _from("_boundary.run.dry_run")
    available_tools = _from("_boundary.run.tools")
    scope = _from("_boundary.setup.scope")
    model = _from("_boundary.setup.model")
    context_window = _from("_boundary.setup.context_window")
    boundary = _from("_section.boundary")
    turn = _from("_section.turn")
    message_count = _from("_section.messages")
    context_tokens = _from("_section.context_tokens")
    answering_model = _from("_section.model")
    compacted = computed(lambda self: "compacted" in self._section.notices or self._boundary.news.cut)
    model_changed = computed(lambda self: "model_changed" in self._section.notices)
    forked = computed(lambda self: "forked" in self._section.notices)

    @computed
    def usage(self) -> UsageMetadata:
        cached = {"input_token_details": dict(self._section.cached)} if self._section.cached else {}
        return {**self._section.usage, **cached}  # type: ignore[typeddict-item]

    @computed
    def tools(self) -> ToolTallies:
        return ToolTallies(self._section.tallies)

    @computed
    def metadata(self) -> Mapping[str, Any]:
        return self.config.get("metadata") or {}

    @computed
    def branch(self) -> str:
        # A node's own namespace ends with the node and its task, which differ at every boundary.
        return str(self.config.get("configurable", {}).get("checkpoint_ns", "")).rpartition("|")[0]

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
        return self._text(self._section.request)

    @computed
    def first_request(self) -> str:
        return self._text(self._section.first_request)

    @computed
    def current_message(self) -> BaseMessage | None:
        return self._message(self._section.request["place"]) if self._section.request else None

    @computed
    def last_user_message(self) -> BaseMessage | None:
        return self._message(self._section.previous_request)

    @computed
    def messages(self) -> Sequence[BaseMessage]:
        stored = self._history.entries
        return list(map(as_message, stored)) if self._section.unconverted else stored

    @computed
    def messages_in_context(self) -> Sequence[BaseMessage]:
        return [self._history[index] for index in range(self._history.cutoff, len(self._history))]

    def user_messages(self) -> Iterator[BaseMessage]:
        end = self._boundary.news.start if self._boundary.run.redactors_follow else None
        return (
            strip_reminders(said) for index, said in self._history.backwards(end) if self._history.starts_turn(index)
        )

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
        return [message for message in self.messages if isinstance(message, AIMessage)]

    @computed
    def last_assistant_replies(self) -> Sequence[Reply]:
        return list(self.replies())[::-1]

    def replies(self) -> Iterator[Reply]:
        return iter(Replies(self._history, self._section.replies, corrected=self.target == "finish"))

    def outcomes(self) -> Iterator[ToolOutcome]:
        return self._history.outcomes(self._history.backwards())

    def as_of(self, reply: Reply) -> ReminderContext:
        other = copy(self)
        other._as_of = reply
        return other

    # Time

    @computed
    def last_message_at(self) -> datetime | None:
        return _time(self._section.previous_request_at if self.boundary == "user" else self._section.request_at)

    @computed
    def last_boundary_at(self) -> datetime | None:
        return _time(self._section.handled_at)

    @computed
    def elapsed(self) -> timedelta | None:
        return None if self.last_message_at is None else self.now - self.last_message_at

    @computed
    def locale(self) -> Locale | None:
        language, zone = self._section.language, self._section.time_zone
        return Locale(language, zone) if language or zone else None

    @computed
    def time_zone(self) -> tzinfo:
        return ZoneInfo(self._section.time_zone) if self._section.time_zone else UTC

    # This reminder

    def once(self, id: str) -> bool:
        verify("A `once` id", id, Must("a string", str))
        ids = self._latch_ids(id)
        if any(map(self._boundary.ledger.is_latched, ids)):
            self.refused_id = id
            return False
        self._draft.latches.append(ids[-1])
        return True

    def once_for(self, id: str, key: object, *, ttl: Lifetime = None) -> bool | Awaitable[bool]:
        return start(self._once_shared(id, key if callable(key) else lambda _: key, ttl))

    def _once_shared(self, id: str, per: KeySource, ttl: Lifetime) -> Steps[bool]:
        id = shared_latches.shared_id(id, (yield from read_key(self, per, "per")))
        ids = self._latch_ids(id)
        self._boundary.lifetimes.update(dict.fromkeys(ids, ttl))
        is_here = any(map(self._boundary.ledger.is_latched, ids))
        if is_here or (yield from shared_latches.is_taken_elsewhere(self._boundary, ids)):
            self.refused_id = id
            return False
        return self.once(id)

    def _latch_ids(self, id: str) -> list[str]:
        """A reminder that is withheld heeds the real latch, but sets one of its own."""
        if self.tool_request and (enforce := self.reminder.enforce) != "advise":
            raise ValueError(f"once() would let a call by, which enforce={enforce!r} rules out. Leave one out.")
        return [id, id + WITHHELD] if self.is_withheld else [id]

    @computed
    def in_context(self) -> bool:
        return self._boundary.in_context(self.key)

    def copies(self) -> Iterator[str]:
        return (text.strip() for _, _, text in self._boundary.deliveries(self.key))

    @computed
    def memory(self) -> dict[str, Any]:
        if self._draft.memory is None:
            if not has_identity(self.reminder):
                raise ValueError("ctx.memory needs a stable identity to be kept under. Give the reminder a name=.")
            self._draft.memory = from_json(to_json(self._section.memory.get(self.key, {})))  # A deep copy.
        return self._draft.memory

    def changed_memory(self) -> Memory | None:
        """Return this reminder's memory, ready to store, if this evaluation has changed it."""
        memory = self._draft.memory
        is_same = memory is None or memory == self._section.memory.get(self.key, {})
        return None if is_same else storable(self.memory, self.reminder.max_memory)

    # The run

    def styled(self, text: str) -> str:
        return render(text, self.reminder.style or self._boundary.setup.style, self.reminder.name)

    def fits(self, text: str) -> bool:
        return self.tokens_left is None or estimate_tokens(self.styled(text)) <= self.tokens_left

    def state_value(self, key: str, default: Any = None) -> Any:
        return read(self.state, key, default)

    def state_declares(self, key: str) -> bool:
        return self._boundary.run.declares(key)

    def call(self, function: Callable[[ReminderContext], Any]) -> Steps[Any]:
        """Call one of the reminder's functions, sync or async."""
        result = function(self)
        return (yield self.deadline.wait_for(result)) if is_pending(result) else result

    def call_in_thread(self, function: Callable[[ReminderContext], Any]) -> Steps[Any]:
        """Call one that may well block, so that it stalls no event loop and can time out."""
        if iscoroutinefunction(function):
            return (yield from self.call(function))
        started = in_thread(lambda: function(self))
        result = (
            (yield from self.call(lambda _: wrap_future(started))) if self.is_async else self.deadline.result(started)
        )
        return (yield from self.call(lambda _: result))

    def extend_timeout(self, by: timedelta) -> None:
        self.deadline.extend(by.total_seconds())

    def report(self, kind: str, **details: Any) -> None:
        call = {"tool": self.tool_request.name, "call_id": self.tool_request.call_id} if self.tool_request else {}
        groups = self._boundary.groups.get(self.reminder, {})
        self._boundary.report(kind=kind, name=self.name, target=self.target, **call, **groups, **details)

    def report_usage(self, usage: UsageMetadata) -> None:
        self.report("usage", usage=usage)

    def report_error(self, error: Exception) -> None:
        self.failed = True
        self.report("error", error=error)

    def fail(self, error: Exception) -> None:
        """Report what the reminder has raised, so that the others can go on."""
        boundary = self._boundary
        if isinstance(error, GraphBubbleUp):  # An interrupt, or a command for the parent graph.
            raise error
        with suppress(Exception):  # A frozen exception takes no note.
            error.add_note(f"Raised by reminder {self.reminder.label!r}.")
        if boundary.setup.strict and boundary.verdicts is None:
            raise error
        self.report_error(error)
        boundary.failed.add(self.reminder)
        boundary.explain(self.reminder, "error", f"raised {error!r}")


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
