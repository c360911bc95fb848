"""Between graph state and the engine: read the run, shape the update, send the events."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime, get_runtime
from langgraph.store.base import BaseStore

from langgraph_reminders._compat.langgraph import channels_of
from langgraph_reminders._runtime.adapters.tracing import trace
from langgraph_reminders._runtime.adapters.writes import messages_update
from langgraph_reminders._runtime.engine.events import ReminderEvent, log, logger
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.engine.step import Result
from langgraph_reminders._runtime.engine.switches import read_switches
from langgraph_reminders._runtime.ledger.ledger import Ledger, NewerLedgerError
from langgraph_reminders._runtime.transcript.history import mark_of
from langgraph_reminders._runtime.transcript.record import as_message, read
from langgraph_reminders._runtime.transcript.stream import STREAM_EVENT_KEY, announce_verdict
from langgraph_reminders._support.steps import Steps, settled

Handler = Callable[[Setup, RunInputs, Ledger], Steps[Result | None]]

_ABSENT: Any = object()


@dataclass(frozen=True, kw_only=True)
class Runner:
    setup: Setup
    clock: Callable[[], datetime]
    on_event: Callable[[ReminderEvent], object] | None
    stream_events: bool
    allow_switches: bool
    messages_key: str
    state_key: str

    def update(self, run: RunInputs, handle: Handler) -> Steps[dict[str, Any]]:
        """Handle a boundary, and return what a node should write."""
        ledger = self.ledger(run)
        result = ledger and (yield from handle(self.setup, run, ledger))
        if not ledger or not result:
            return {}
        update: dict[str, Any] = {self.state_key: ledger.dump()}
        if result.replaced or result.added:
            update[self.messages_key] = messages_update(run, self.messages_key, result)
        if ledger.section.may_withdraw and ledger.section.checked == mark_of(last := as_message(run.messages[-1])):
            announce_verdict(run.config, last, result.added)
        yield from self.send(result.events, run)
        return update

    def read(self, state: Any, config: RunnableConfig, runtime: Runtime[Any] | None = None, **flags: Any) -> RunInputs:
        now = self.clock()
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise ValueError(f"clock must return an aware datetime, such as datetime.now(UTC), not {now!r}.")
        messages, channels = self.messages(state), channels_of(config)
        run = RunInputs(
            messages=messages, now=now, state=state, config=config, runtime=runtime, channels=channels, **flags
        )
        if self.allow_switches and (switches := run.setting("reminders")) is not None:
            run.switches = read_switches(switches)
        return run

    def messages(self, state: Any) -> Sequence[Any]:
        messages = read(state, self.messages_key)
        if not isinstance(messages, list | tuple):
            raise ValueError(
                f"The state has no list of messages under {self.messages_key!r}. Build the graph on "
                "ReminderState, or name your key with Reminders(..., messages_key=...)."
            )
        return messages

    def ledger(self, run: RunInputs) -> Ledger | None:
        """Return a working copy of the run's ledger, or nothing if a newer release wrote it."""
        stored = read(run.state, self.state_key, _ABSENT)
        if stored is _ABSENT:  # A `Send` hands a node only its own payload, which may leave the key out.
            if (channel := run.channels.get(self.state_key)) is None:
                raise ValueError(
                    f"The graph's state has no {self.state_key!r} key, so reminders would fire again at every call. "
                    "Subclass ReminderState, or add this line to your state schema:\n\n"
                    f"    {self.state_key}: Annotated[dict, merge_reminders]"
                )
            stored = channel.get() if channel.is_available() else {}
        return self.open(stored)

    def open(self, stored: Any) -> Ledger | None:
        try:
            return Ledger(stored, self.setup.scope or "")
        except NewerLedgerError as error:
            if self.setup.strict or self.setup.roster.enforces:
                raise
            logger.error("%s", error)
            return None

    def send(self, events: Iterable[ReminderEvent], run: RunInputs) -> Steps[None]:
        for event in events:
            log(event)
            trace(event)
            if self.stream_events and run.runtime:
                run.runtime.stream_writer({STREAM_EVENT_KEY: event.as_dict()})
            try:
                yield from settled(self.on_event(event) if self.on_event else None)
            except Exception as error:
                if self.setup.strict or isinstance(error, GraphBubbleUp):
                    raise
                logger.exception("on_event failed on reminder %r. The run goes on.", event.name)


def current_config() -> RunnableConfig:
    try:
        return get_config()
    except RuntimeError:  # Called outside a graph.
        return {}


def current_runtime() -> Runtime[Any] | None:
    return get_runtime() if current_config().get("configurable") else None


def runtime_of(context: Any, store: BaseStore | None) -> Runtime[Any] | None:
    """Return what stands in for a graph's runtime in a dry run."""
    return None if context is None and store is None else Runtime(context=context, store=store)
