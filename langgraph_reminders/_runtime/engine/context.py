"""The `ReminderContext` that reminders get. Its fields are documented on the base class."""

from asyncio import wrap_future
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from datetime import timedelta
from functools import cached_property
from inspect import iscoroutinefunction
from operator import attrgetter
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.messages.ai import UsageMetadata
from langgraph.errors import GraphBubbleUp
from pydantic_core import from_json, to_json

from langgraph_reminders._migration import earlier_shared_id, was_spent_by
from langgraph_reminders._runtime.engine import shared_latches
from langgraph_reminders._runtime.engine.boundary import WITHHELD, Boundary
from langgraph_reminders._runtime.engine.conversation import Conversation
from langgraph_reminders._runtime.engine.deadline import Deadline
from langgraph_reminders._runtime.engine.replies import computed
from langgraph_reminders._runtime.engine.run import name_of
from langgraph_reminders._runtime.ledger.schema import Memory
from langgraph_reminders._runtime.transcript.outcomes import classified, read_outcome
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.transcript.render import estimate_tokens, render
from langgraph_reminders._runtime.words.context import ReminderContext, Target
from langgraph_reminders._runtime.words.details import Lifetime
from langgraph_reminders._runtime.words.draft import Draft
from langgraph_reminders._runtime.words.keys import read_key
from langgraph_reminders._runtime.words.outcome import Objection, ToolOutcome, ToolRequest
from langgraph_reminders._runtime.words.reminder import Reminder, has_identity
from langgraph_reminders._runtime.words.tables import ResultTable, Rows
from langgraph_reminders._runtime.words.tallies import ToolTallies
from langgraph_reminders._support.arguments import KeySource
from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._support.plain import stored_form
from langgraph_reminders._support.steps import Steps, in_thread, is_pending, start

Subject = ToolOutcome | ToolRequest | None


def _from(path: str) -> Any:
    return property(attrgetter(path))


def _drafted(name: str) -> Any:
    return property(attrgetter(f"_draft.{name}"), lambda ctx, value: setattr(ctx._draft, name, value))


class _Call(ToolRequest):
    """A call that notes whether its arguments were read, which tells a rule about them from a hold on every call."""

    def __init__(self, request: ToolRequest) -> None:
        vars(self).update(name=request.name, call_id=request.call_id, arguments=request.input, was_read=False)

    @computed
    def input(self) -> Mapping[str, Any]:
        vars(self)["was_read"] = True
        return vars(self)["arguments"]  # type: ignore[no-any-return]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ToolRequest) and astuple(self) == astuple(other)


class Context(Conversation):
    """One evaluation of one reminder."""

    tokens_left: int | None = None
    number = 0
    """The place of its call or outcome in the batch."""
    refused_id: str | None = None
    failed = False
    """Whether it has raised, or has reported an error."""
    heeds_input = False
    """Whether its condition read the call's arguments."""

    def __init__(self, boundary: Boundary, reminder: Reminder, target: Target, about: Subject = None) -> None:
        self.reminder = reminder
        self.target = target
        self.tool_outcome = about if isinstance(about, ToolOutcome) else None
        self.tool_request = _Call(about) if isinstance(about, ToolRequest) else None
        self.key = boundary.key_of(reminder)
        self.is_withheld = self.key != reminder.key
        self._boundary = boundary
        self._history = boundary.history
        self._section = boundary.ledger.section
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

    def take_stance(self) -> None:
        """Once its condition holds, fill in what a rule that denies has not said about the call."""
        if self.tool_request is None:
            return
        self.heeds_input = vars(self.tool_request)["was_read"]
        if not isinstance(self.objection, Objection | None):
            raise TypeError(f"ctx.objection must be an Objection or None, not {self.objection!r:.80}.")
        declared = self.reminder.final
        if self.objection is None and (self.reminder.enforce == "deny" or declared is not None):
            # A condition that isn't about the arguments, such as the user's consent, may be met later.
            self.objection = Objection(final=self.heeds_input if declared is None else declared)

    facts = _from("_draft.facts")
    objection = _drafted("objection")
    subject = _drafted("subject")
    name = _from("reminder.key")
    step = _from("_boundary.step")
    boundary = _from("_boundary.kind")
    scratch = _from("_boundary.scratch")
    context_window = _from("_boundary.window")
    deleted = _from("_boundary.news.deleted")
    messages_in_context = _from("_boundary.context.messages")
    now = _from("_boundary.run.now")
    state = _from("_boundary.run.state")
    config = _from("_boundary.run.config")
    runtime = _from("_boundary.run.runtime")
    thread_id = _from("_boundary.run.thread_id")
    mode = _from("_boundary.run.switches.mode")
    is_async = _from("_boundary.run.is_async")
    dry_run = _from("_boundary.run.dry_run")
    may_call_helpers = _from("_boundary.run.may_call_helpers")
    scope = _from("_boundary.setup.scope")
    model = _from("_boundary.setup.model")
    timeout = _from("_boundary.setup.timeout")
    turn = _from("_section.counts.turn")
    total_steps = _from("_section.counts.steps")
    message_count = _from("_section.counts.messages")
    context_tokens = _from("_section.counts.context_tokens")
    answering_model = _from("_section.counts.model")
    compacted = computed(lambda self: "compacted" in self._section.boundary.notices)
    model_changed = computed(lambda self: "model_changed" in self._section.boundary.notices)
    forked = computed(lambda self: "forked" in self._section.boundary.notices)
    batch = computed(lambda self: [] if self._boundary.attempt else self._boundary.news.batch)

    @computed
    def usage(self) -> UsageMetadata:
        counts = self._section.counts
        cached = {"input_token_details": dict(counts.cached)} if counts.cached else {}
        return {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0, **counts.usage, **cached}  # type: ignore[typeddict-item]

    @computed
    def available_tools(self) -> Sequence[str] | None:
        run = self._boundary.run
        return list(run.tools) or None if run.offered is None else list(filter(None, map(name_of, run.offered)))

    def find_tool(self, name: str) -> Any:
        return self._boundary.run.tools.get(name)

    def read_result(self, arguments: Mapping[str, Any], result: ToolMessage) -> ToolOutcome:
        return classified(read_outcome({"args": arguments}, result), self._history.classify)

    def _table(self, name: str) -> ResultTable | None:
        return self._boundary.roster.tables.get(name)

    def _rows(self, table: str) -> Rows | None:
        if table not in self._boundary.tables and table in self._section.tables:
            self._boundary.tables[table] = Rows(self._section.tables[table])
        return self._boundary.tables.get(table)

    @computed
    def tools(self) -> ToolTallies:
        return ToolTallies(self._section.counts.tallies)

    @computed
    def metadata(self) -> Mapping[str, Any]:
        return self.config.get("metadata") or {}

    @computed
    def branch(self) -> str:
        # A node's own namespace ends with the node and its task, which differ at every boundary.
        return str(self.config.get("configurable", {}).get("checkpoint_ns", "")).rpartition("|")[0]

    # This reminder

    def once(self, id: str) -> bool:
        if not isinstance(id, str):
            raise TypeError(f"A `once` id must be a string, not {id!r:.80}.")
        ids = self._latch_ids(id)
        if any(map(self._boundary.ledger.is_latched, ids)):
            self.refused_id = id
            return False
        self._draft.latches.append(ids[-1])
        return True

    def once_apart(self, id: str) -> bool:
        if was_spent_by(self.key in self._section.entries, self._boundary.ledger.is_latched(id)):
            self.refused_id = id
            return False
        return self.once(f"data:{id}")

    def once_for(self, id: str, key: object, *, ttl: Lifetime = None) -> bool | Awaitable[bool]:
        return start(self._once_shared(id, key if callable(key) else lambda _: key, ttl))

    def _once_shared(self, id: str, per: KeySource, ttl: Lifetime) -> Steps[bool]:
        key = yield from read_key(self, per, "per")
        own = shared_latches.shared_id(id, key)
        ids = [*self._latch_ids(own), *self._latch_ids(earlier_shared_id(id, key))]
        self._boundary.lifetimes.update(dict.fromkeys(ids, ttl))
        is_here = any(map(self._boundary.ledger.is_latched, ids))
        if is_here or (yield from shared_latches.is_taken_elsewhere(self._boundary, ids, ttl)):
            self.refused_id = own
            return False
        return self.once(own)

    def _latch_ids(self, id: str) -> list[str]:
        """A reminder that is withheld heeds the real latch, but sets one of its own."""
        if self.tool_request and (enforce := self.reminder.enforce) != "advise":
            raise ValueError(f"once() would let a call by, which enforce={enforce!r} rules out. Leave one out.")
        return [id, id + WITHHELD] if self.is_withheld else [id]

    @computed
    def in_context(self) -> bool:
        return bool(self._last_digest())

    def has_said(self, text: str) -> bool:
        return self._last_digest() == fingerprint(text)

    def _last_digest(self) -> object:
        if self.is_withheld:  # It goes by what it would have sent.
            return self._section.entries[self.key]["digest"] if self.key in self._section.entries else None
        return next((part.get("digest") for _, part in self._boundary.context.pieces(self.key)), None)

    def copies(self) -> Iterator[str]:
        return (text.strip() for text, _ in self._boundary.context.pieces(self.key))

    def retract(self) -> None:
        self._boundary.context.retract(self.key)
        self._section.cursor.retracted = self._boundary.context.retracted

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
        if memory is None or memory == self._section.memory.get(self.key, {}):
            return None
        try:
            stored, size = stored_form(memory)
        except ValueError as error:
            raise ValueError(f"ctx.memory must hold plain JSON, so this write is discarded: {error}") from None
        if size > self.reminder.max_memory:
            raise ValueError(
                f"ctx.memory would take {size:,} bytes and the limit is {self.reminder.max_memory:,}, so this write is "
                "discarded. Keep only the newest items, or their fingerprint()."
            )
        return stored  # type: ignore[no-any-return]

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
        boundary.explain(self.reminder, "error", f"raised {error!r}")
