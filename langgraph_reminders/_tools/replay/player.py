"""Taking a recorded conversation through the engine, step by step, with the recording in the model's place."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._runtime.adapters.runner import Runner
from langgraph_reminders._runtime.engine import shared_latches
from langgraph_reminders._runtime.engine.arguments import request_for
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.holds import call_digest
from langgraph_reminders._runtime.engine.judge import Attempt, Judge
from langgraph_reminders._runtime.engine.remind import prepare, remind
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.aside import Unpacked, carrying, for_display
from langgraph_reminders._runtime.transcript.record import record_of, strings
from langgraph_reminders._runtime.words.wording import Wording
from langgraph_reminders._support.steps import Steps
from langgraph_reminders._tools.replay.conversation import Conversation


class PlacedEvent(NamedTuple):
    after: int
    """The index, in the conversation, of the message that the event follows."""
    event: ReminderEvent


class Player:
    """The recording goes on whatever the reminders say, so a call that is held is taken to be made again, and to run.

    Attributes:
        stored: What would have been stored. What the model would have been sent after its last reply stands at the end.
        holders: The names of the reminders that held a call, by its message's index and its own.
    """

    def __init__(self, runner: Runner, run: RunInputs, conversation: Conversation) -> None:
        self._runner = runner
        # The recording can't be stopped by an exception.
        self._setup = replace(runner.setup, wording=replace(runner.setup.wording, last_answer=Wording().last_answer))
        self._run = run
        self._conversation = conversation
        self._history: list[BaseMessage] = run.messages  # type: ignore[assignment]
        self._sent = Unpacked([], [])
        self._ledger: Any = {}
        self.stored: list[BaseMessage] = []
        self.events: list[PlacedEvent] = []
        self.holders: dict[tuple[int, int], set[str]] = {}
        self.verdicts: dict[tuple[str, str], str] = {}

    def play(self, on_progress: Callable[[int, int], object] | None) -> Steps[None]:
        messages = self._conversation.messages
        judge: Judge | None = None
        for index, message in enumerate(messages):
            if isinstance(message, AIMessage):
                judge = judge or Judge((yield from self._remind(after=index - 1)))
                if (yield from self._judge(judge, index, message)):
                    judge = None
            else:
                if judge:  # Format 1 stored each attempt, so a run could stop between two.
                    yield from self._break_off(judge.boundary, index - 1)
                    judge = None
                self._history.append(message)
                self._send(message)
                self.stored.append(message)
            if on_progress:
                on_progress(index + 1, len(messages))
        if messages and not isinstance(messages[-1], AIMessage):
            judge = Judge((yield from self._remind(after=len(messages) - 1)))
        if judge:
            yield from self._break_off(judge.boundary, len(messages) - 1)

    def _send(self, *messages: BaseMessage) -> None:
        self._sent.transcript.extend(messages)
        self._sent.annotated.extend(message for message in messages if message.additional_kwargs)

    def _remind(self, after: int) -> Steps[Boundary]:
        self._run.now = self._conversation.times[max(after, 0)] or self._runner.clock()
        boundary = Boundary(self._setup, self._run, Ledger(self._ledger, self._runner.scope))
        boundary.context._unpacked = self._sent  # Unpacking every aside at each step would be quadratic.
        yield from prepare(boundary)
        if boundary.is_pending:
            boundary.context.added += yield from remind(boundary)
        self._collect(boundary, after)
        return boundary

    def _judge(self, judge: Judge, index: int, message: AIMessage) -> Steps[bool]:
        """Judge a message of the model's, and return whether its step ends with it."""
        boundary = judge.boundary
        self._run.now = self._conversation.times[index] or self._runner.clock()
        ruling = yield from judge.rule_on(Attempt(message))
        boundary.context.added += ruling.sent_back
        if ruling.leaves_answer:
            self.stored.append(for_display(message))
        holds = [event for event in boundary.events if event.kind == "fired" and event.target == "tool-call"]
        self._note_holders(boundary, index, holds, ruling.sent_back)
        self._collect(boundary, index)
        is_last = index + 1 == len(self._conversation.messages)
        if index in self._conversation.attempts or (is_last and ruling.sent_back):
            return False
        reply = carrying(message, boundary.context.added, self._runner.scope)
        self._history.append(reply)
        self._send(*boundary.context.added, message)
        self.stored.append(reply)
        if holds:  # The calls are made again, and run, so their holds were not followed.
            boundary.ledger.section.calls.open = {}
            boundary.ledger.section.verdicts.passing += ([e.name, e.call_id or ""] for e in holds if e.presumed)
        boundary.ledger.section.cursor.awaited = "answer"
        yield from self._close(boundary, index)
        return True

    def _note_holders(
        self, boundary: Boundary, index: int, holds: list[ReminderEvent], sent_back: list[BaseMessage]
    ) -> None:
        """One event may stand for several calls, which its message names. A call that waits for its batch has none."""
        records = filter(None, (record_of(message.additional_kwargs) for message in sent_back))
        digests = {digest for record in records for digest in strings(record.get("held"))}
        for number, call in enumerate(getattr(self._conversation.messages[index], "tool_calls", ()) if holds else ()):
            request = request_for(boundary, call)
            self.holders[index, number] = {
                event.name
                for event in holds
                if (call_digest(event.name, request) in digests if sent_back else event.call_id == request.call_id)
            }

    def _break_off(self, boundary: Boundary, after: int) -> Steps[None]:
        """End a step that has no reply to carry its aside."""
        self.stored += boundary.context.added
        yield from self._close(boundary, after)

    def _close(self, boundary: Boundary, after: int) -> Steps[None]:
        yield from shared_latches.take(boundary)
        self._collect(boundary, after)
        self.verdicts |= boundary.ledger.section.verdicts.by_delivery()
        self._ledger = boundary.ledger.dump()

    def _collect(self, boundary: Boundary, after: int) -> None:
        self.events += (PlacedEvent(max(after, 0), event) for event in boundary.events)
        boundary.events.clear()
