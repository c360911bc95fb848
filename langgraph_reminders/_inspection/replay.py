"""Running reminders over a recorded conversation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._engine.events import ReminderEvent
from langgraph_reminders._engine.setup import Declarations
from langgraph_reminders._engine.step import Phase, step
from langgraph_reminders._messages.record import as_message
from langgraph_reminders._messages.strip import visible_messages
from langgraph_reminders._nodes.reminders import Reminders
from langgraph_reminders._vocabulary.steps import run_sync


class PlacedEvent(NamedTuple):
    after: int
    """The index, in the conversation, of the message that the boundary follows."""
    event: ReminderEvent


@dataclass(frozen=True)
class Replay:
    """What a set of reminders would have done in a conversation."""

    conversation: list[BaseMessage]
    """The recording, without the reminders that it had."""
    messages: list[BaseMessage]
    """What would have been stored."""
    events: list[PlacedEvent]


def replay(
    reminders: Reminders | Declarations, messages: Iterable[Any], *, state: Mapping[str, Any] | None = None
) -> Replay:
    """Run reminders over a recorded conversation, with no agent model and no helper model."""
    runner = (reminders if isinstance(reminders, Reminders) else Reminders(reminders))._runner
    conversation = visible_messages(map(as_message, messages))
    for index, message in enumerate(conversation):
        message.id = message.id or f"message-{index}"
    stored: list[BaseMessage] = []
    events: list[PlacedEvent] = []
    values: dict[str, Any] = {**(state or {}), runner.messages_key: stored, runner.state_key: {}}

    def boundary(phase: Phase, after: int) -> None:
        inputs = runner.inputs(values, values[runner.state_key], {}, None)
        inputs.dry_run = True
        result = run_sync(step(runner.setup, inputs, phase))
        values[runner.state_key] = result.ledger or values[runner.state_key]
        if result.fold:
            stored[result.fold.at] = result.fold.message
        if result.synthetic:
            stored.append(as_message(result.synthetic))
        events.extend(PlacedEvent(after, event) for event in result.events)

    for index, message in enumerate(conversation):
        if isinstance(message, AIMessage):
            boundary("before_model", index - 1)
        stored.append(message)
        if isinstance(message, AIMessage):
            boundary("after_model", index)
    if conversation and not isinstance(conversation[-1], AIMessage):
        boundary("before_model", len(conversation) - 1)
    return Replay(conversation, stored, events)
