"""Between graph state and the pure step: read the inputs, shape the update, send the events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from inspect import isawaitable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from langgraph_reminders._core.steps import Steps
from langgraph_reminders._engine.events import ReminderEvent, log, logger
from langgraph_reminders._engine.moment import Inputs, read
from langgraph_reminders._engine.setup import Setup
from langgraph_reminders._engine.step import Phase, Result, step
from langgraph_reminders._engine.switches import read_switches
from langgraph_reminders._graph import platform
from langgraph_reminders._ledger.book import NewerLedgerError
from langgraph_reminders._messages.record import as_message
from langgraph_reminders._messages.strip import STREAM_EVENT_KEY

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

    def run(
        self,
        phase: Phase,
        state: Any,
        config: RunnableConfig,
        runtime: Runtime[Any] | None,
        *,
        is_async: bool,
    ) -> Steps[dict[str, Any]]:
        ledger = read(state, self.state_key, _ABSENT)
        if ledger is _ABSENT:
            ledger = self._ledger_beside(platform.channels_of(config))
        inputs = self.inputs(state, ledger, config, runtime)
        inputs.declared_keys, inputs.is_async = platform.channels_of, is_async
        inputs.has_listeners = self.stream_events or self.on_event is not None
        try:
            result = yield from step(self.setup, inputs, phase)
        except NewerLedgerError as error:
            if self.setup.strict:
                raise
            logger.error("%s", error)
            return {}
        if result.ledger is None:
            return {}

        update: dict[str, Any] = {self.state_key: result.ledger}
        if result.fold or result.synthetic:
            self._check_channel(platform.channels_of(config).get(self.messages_key), result)
            update[self.messages_key] = _messages_update(inputs.messages, result, config)
        for event in result.events:
            yield from self._send(event, runtime)
        return update

    def inputs(self, state: Any, ledger: Any, config: RunnableConfig, runtime: Runtime[Any] | None) -> Inputs:
        now = self.clock()
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise ValueError(f"clock must return an aware datetime, such as datetime.now(UTC), not {now!r}.")
        inputs = Inputs(self.messages(state), ledger, now, state, config, runtime)
        if self.allow_switches and (switches := inputs.setting("reminders")) is not None:
            inputs.switches = read_switches(switches)
        return inputs

    def messages(self, state: Any) -> Sequence[Any]:
        messages = read(state, self.messages_key)
        if not isinstance(messages, (list, tuple)):
            raise ValueError(
                f"The state has no list of messages under {self.messages_key!r}. Build the graph on "
                "ReminderState, or name your key with Reminders(..., messages_key=...)."
            )
        return messages

    def _ledger_beside(self, channels: Mapping[str, Any]) -> Any:
        """A `Send` hands a node only its own payload, which may leave out a key that the graph has."""
        if (channel := channels.get(self.state_key)) is not None:
            return channel.get() if channel.is_available() else {}
        raise ValueError(
            f"The graph's state has no {self.state_key!r} key, so reminders would fire again at every call. "
            "Subclass ReminderState, or add this line to your state schema:\n\n"
            f"    {self.state_key}: Annotated[dict, merge_reminders]"
        )

    def _check_channel(self, channel: Any, result: Result) -> None:
        if result.fold is None and hasattr(channel, "operator"):  # Any reducer can append.
            return
        behaviour = platform.write_behaviour(channel)
        declaration = f"`{self.messages_key}: Annotated[list, add_messages]`"
        if behaviour == "overwrites":
            raise ValueError(
                f"The {self.messages_key!r} key has no reducer, so a reminder would replace the whole history. "
                f"Declare it as {declaration}."
            )
        if behaviour == "appends" and result.fold:
            raise ValueError(
                f"The reducer of {self.messages_key!r} can't replace a message by id, so a user reminder would "
                f"duplicate the user's message. Declare it as {declaration}, or pass "
                'Reminders(..., user_delivery="message").'
            )

    def _send(self, event: ReminderEvent, runtime: Runtime[Any] | None) -> Steps[None]:
        log(event)
        if self.stream_events and runtime:
            runtime.stream_writer({STREAM_EVENT_KEY: event.as_dict()})
        if self.on_event is None:
            return
        try:
            if isawaitable(result := self.on_event(event)):
                yield result
        except Exception as error:
            if self.setup.strict or isinstance(error, GraphBubbleUp):
                raise
            logger.exception("on_event failed on reminder %r. The run goes on.", event.name)


def _messages_update(stored: Sequence[Any], result: Result, config: RunnableConfig) -> Any:
    added = [result.synthetic] if result.synthetic else []
    if result.synthetic:
        platform.keep_out_of_message_stream(config, result.synthetic["id"])
    if result.fold is None:
        return added
    index, message = result.fold
    if as_message(stored[index]).id:
        return [message, *added]
    # Some channels leave a message without an id, and then nothing short of the whole list replaces it.
    platform.keep_out_of_message_stream(config, str(message.id))
    return Overwrite([*stored[:index], message, *stored[index + 1 :], *map(as_message, added)])
