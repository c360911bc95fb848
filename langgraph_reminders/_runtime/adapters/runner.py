"""Between a graph and the engine: read the run, open the ledger, send the events."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime, get_runtime
from langgraph.store.base import BaseStore

from langgraph_reminders._compat.langgraph import Channels, channels_of, state_in
from langgraph_reminders._runtime.adapters.nesting import earlier_ledger
from langgraph_reminders._runtime.adapters.tracing import trace
from langgraph_reminders._runtime.engine.events import ReminderEvent, log, logger
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.engine.switches import read_switches
from langgraph_reminders._runtime.ledger.ledger import Ledger, NewerLedgerError
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.placement import Placement
from langgraph_reminders._runtime.transcript.record import PRIVATE_PREFIX, read
from langgraph_reminders._runtime.transcript.view import Viewer
from langgraph_reminders._support.steps import Steps, settled

PASSED_KEY = f"{PRIVATE_PREFIX}passed"


@dataclass(kw_only=True, eq=False)
class Runner:
    """What every adapter needs of a `Reminders`.

    Attributes:
        wrapped: Whether `wrap` has been called at all.
    """

    setup: Setup
    clock: Callable[[], datetime]
    on_event: Callable[[ReminderEvent], object] | None
    allow_switches: bool
    messages_key: str
    state_key: str
    trusted_tools: frozenset[str]
    placements: Mapping[str, Placement]
    wrapped: bool = field(default=False, init=False)

    @property
    def scope(self) -> str:
        return self.setup.scope or ""

    @property
    def passed_key(self) -> str:
        """Return the state key that has, for this run alone, the calls which the enforced rules have passed."""
        return f"{PASSED_KEY}_{self.scope}" if self.scope else PASSED_KEY

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer(self.scope, self.trusted_tools, History([], is_user_turn=self.setup.is_user_turn).is_user)

    def read(
        self,
        state: Any,
        config: RunnableConfig,
        runtime: Runtime[Any] | None = None,
        *,
        messages: Sequence[Any] | None = None,
        **flags: Any,
    ) -> RunInputs:
        now = self.clock()
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise ValueError(f"clock must return an aware datetime, such as datetime.now(UTC), not {now!r}.")
        messages = self._messages(state) if messages is None else messages
        channels = channels_of(config)
        run = RunInputs(
            messages=messages, now=now, state=state, config=config, runtime=runtime, channels=channels, **flags
        )
        if (switches := run.setting("reminders")) is not None:
            if self.allow_switches:
                run.switches = read_switches(switches)
            else:
                logger.warning("Ignoring this run's `reminders` switches. Reminders(allow_switches=True) heeds them.")
        return run

    def _messages(self, state: Any) -> Sequence[Any]:
        messages = read(state, self.messages_key)
        if not isinstance(messages, list | tuple):
            raise ValueError(
                f"The state has no list of messages under {self.messages_key!r}. Build the graph on "
                "ReminderState, or name your key with Reminders(..., messages_key=...)."
            )
        return messages

    def whole_state(self, given: Any, channels: Channels) -> Any:
        """Return a node's input with the graph's other keys, which its own schema or a `Send` has left out."""
        values = given if isinstance(given, Mapping) else getattr(given, "__dict__", {})
        state = state_in(channels)
        left_out = state.keys() - values.keys() - {self.state_key}
        if all(key.startswith(PRIVATE_PREFIX) for key in left_out):
            return given
        state.update(values)
        return state

    @staticmethod
    def in_channel(run: RunInputs, key: str) -> Any:
        """Read a key that the node's own input may lack, as it is in no schema or the node was sent a payload."""
        channel = run.channels.get(key)
        return channel.get() if channel is not None and channel.is_available() else None

    def open(self, stored: Any) -> Ledger | None:
        """Return a working copy of a stored ledger, or nothing if a newer release wrote it."""
        try:
            return Ledger(stored, self.scope)
        except NewerLedgerError as error:
            if self.setup.strict or self.setup.can_enforce:
                raise
            logger.error("%s", error)
            return None

    def open_for_step(self, stored: Any, run: RunInputs) -> Steps[Ledger | None]:
        ledger = self.open(stored or (yield from earlier_ledger(run, self.state_key, self.scope)))
        if ledger:
            ledger.begin(History(run.messages))
        return ledger

    def send(self, events: Iterable[ReminderEvent], run: RunInputs) -> Steps[None]:
        for event in events:
            log(event)
            trace(event)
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
