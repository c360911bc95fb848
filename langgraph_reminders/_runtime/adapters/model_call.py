"""What the wrapped model and the middleware share: one step of the engine's loop, with its streams and its ledger."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph.message import push_message

from langgraph_reminders._compat.langgraph import Send, divert_streams
from langgraph_reminders._runtime.adapters import nesting
from langgraph_reminders._runtime.adapters.gate import EventGate, MessageGate, StreamGate
from langgraph_reminders._runtime.adapters.runner import Runner
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.judge import Attempt, Secrecy
from langgraph_reminders._runtime.engine.loop import Step, take_step
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.note import marked
from langgraph_reminders._runtime.transcript.placement import Placing
from langgraph_reminders._support.steps import Steps


class ModelCall(ABC):
    """The engine's `Model`. A subclass says how the model is really called."""

    def __init__(self, runner: Runner, run: RunInputs, placement: Placing) -> None:
        self.runner = runner
        self.run = run
        self._placement = placement
        self._events: list[ReminderEvent] = []
        self._gates: list[StreamGate] = []
        self.attempt: AIMessage | None = None
        """What the model last wrote, unless that has been taken back."""

    @abstractmethod
    def call(self, messages: list[BaseMessage], config: RunnableConfig, secrecy: Secrecy) -> Steps[Attempt]: ...

    def take_step(self, ledger: Ledger, *, has_note: bool) -> Steps[tuple[Step, dict[str, Any]]]:
        """Return the step, and what else to write to the state with its reply."""
        runner = self.runner
        boundary = Boundary(runner.setup, self.run, ledger)
        self._events = boundary.events
        step = yield from take_step(boundary, self)
        if ledger.is_new:
            step.reply = marked(step.reply, had_note=has_note)
        step.reply = nesting.with_address(step.reply, self.run, ledger.scope)
        yield from self._send_events()
        update: dict[str, Any] = {runner.state_key: ledger.dump()}
        if runner.setup.can_enforce and runner.passed_key in self.run.channels:
            update[runner.passed_key] = step.passed
        return step, update

    def _send_events(self) -> Steps[None]:
        """Report what has happened so far, so that a listener hears of a reminder before the reply that follows it."""
        yield from self.runner.send(self._events, self.run)
        self._events.clear()

    def ask(self, transcript: list[BaseMessage], secrecy: Secrecy) -> Steps[Attempt]:
        def gate_messages(send: Send) -> Send:
            self._gates.append(gate := MessageGate(secrecy, send))
            return gate.feed

        def gate_events(send: Send) -> Send:
            self._gates.append(gate := EventGate(secrecy, send, self.run.request or []))
            return gate.feed

        yield from self._send_events()
        self._gates = []
        config = divert_streams(self.run.config, gate_messages, gate_events)
        attempt = yield from self.call(self.runner.viewer.view(transcript, self._placement), config, secrecy)
        self.attempt = attempt.message
        return attempt

    def take_back(self, words: AIMessage, stays: bool) -> Steps[bool]:
        yield from ()  # A graph's streams are written to at once. A subclass has items to hand out.
        self.attempt = None
        is_shown = stays or any(gate.seen is not None for gate in self._gates)
        for gate in self._gates:
            if is_shown:
                gate.end_with(words)
            else:
                gate.discard()
        return is_shown

    def release(self, reply: AIMessage) -> Steps[None]:
        yield from ()
        if self.attempt is None:  # It is our own answer. At its node's end, it would be streamed with its aside.
            with suppress(RuntimeError, KeyError, UnboundLocalError):  # There is no graph, or nothing to stream to.
                push_message(reply, state_key=None)
            return
        for gate in self._gates:
            if reply is self.attempt:
                gate.open()
            else:
                gate.end_with(reply)
