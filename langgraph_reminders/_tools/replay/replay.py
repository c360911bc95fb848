"""Running reminders over a recorded conversation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.store.base import BaseStore

from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.adapters.runner import runtime_of
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.setup import Declarations
from langgraph_reminders._runtime.engine.step import Result, step
from langgraph_reminders._runtime.engine.targets import Phase
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.held import has_calls, is_held
from langgraph_reminders._runtime.transcript.record import is_synthetic_reminder
from langgraph_reminders._runtime.transcript.strip import strip_reminders
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier
from langgraph_reminders._support.steps import run_sync
from langgraph_reminders._tools.logs.loading import load
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.replay import page
from langgraph_reminders._tools.replay.notes import notes_on
from langgraph_reminders._tools.replay.shown import Shown
from langgraph_reminders._tools.replay.totals import Total, summary

if TYPE_CHECKING:
    from rich.console import RenderableType


class PlacedEvent(NamedTuple):
    after: int
    """The index, in the conversation, of the message that the boundary follows."""
    event: ReminderEvent


@dataclass(frozen=True, repr=False)
class Replay(Shown):
    """What a set of reminders would have done in a conversation. It prints as a table of its totals."""

    conversation: list[BaseMessage]
    """The recording, without the reminders that it had."""
    messages: list[BaseMessage]
    """What would have been stored."""
    events: list[PlacedEvent]
    """Each firing, drop and error, as `(after, event)`: it came after `conversation[after]`."""
    totals: dict[str, Total]
    """`fired`, `tokens`, `dropped` and `errors` by reminder name, for those that never fired too."""
    notes: list[str]
    """What to know before trusting the totals: what the recording lacks, and which reminders raised."""
    _is_user_turn: Callable[[BaseMessage], bool] | None = field(default=None, compare=False)
    _classify: OutcomeClassifier | None = field(default=None, compare=False)
    _verdicts: Mapping[tuple[str, str], str] = field(default_factory=dict, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """Return the totals, events and notes as plain JSON."""
        return {
            "messages": len(self.conversation),
            "totals": {name: asdict(total) for name, total in self.totals.items()},
            "events": [{"after": after, **event.as_dict()} for after, event in self.events],
            "notes": self.notes,
        }

    def _summary(self) -> str:
        return summary(len(self.conversation), self.totals.values())

    def _body(self) -> str:
        return page.totals(self.totals.values(), self.notes)

    def __rich__(self) -> "RenderableType":
        from langgraph_reminders._tools.replay import terminal

        return terminal.totals(self.totals.values(), self.notes)


def replay(
    reminders: Reminders | Declarations,
    messages: Any,
    *,
    state: Mapping[str, Any] | None = None,
    config: RunnableConfig | None = None,
    context: Any = None,
    store: BaseStore | None = None,
    on_progress: Callable[[int, int], object] | None = None,
) -> Replay:
    """Run reminders over a recorded conversation, with no agent model and no helper model.

    Reminders and holds that the recording already has are taken out first. The model's recorded answers stay as
    they are, so this shows what would have been sent, and not how the model would have reacted.
    A call that would have been held is taken to be made again.

    Args:
        reminders: A `Reminders`, a reminder or a list.
        messages: LangChain or OpenAI messages, a state, a snapshot or a server's thread state; or the
            path of a JSON or JSON Lines file that holds one of these.
        state: Other keys of the graph's state, which stay the same throughout.
        config: The run's config, for its switches and locale.
        context: The run's context.
        store: The graph's store. `once(per=)` writes its latches there, so never pass the live one.
        on_progress: Called after each message with the number done and the number in all.

    Raises:
        ValueError: For a broken recording, naming the file, the line or message, and the cause.

    Example:
        >>> from langgraph_reminders import reminder
        >>> result = replay(reminder("Be brief.", name="brief"), [("user", "Hi"), ("ai", "Hello"), ("user", "Bye")])
        >>> result.totals["brief"].fired
        2
    """
    built = reminders if isinstance(reminders, Reminders) else Reminders(reminders)
    recording = load(messages, built._runner.messages_key)
    return replay_recording(
        built, recording, state=state, config=config, context=context, store=store, on_progress=on_progress
    )


def replay_recording(
    reminders: Reminders,
    recording: Recording,
    *,
    state: Mapping[str, Any] | None = None,
    config: RunnableConfig | None = None,
    context: Any = None,
    store: BaseStore | None = None,
    on_progress: Callable[[int, int], object] | None = None,
) -> Replay:
    """Replay a recording that is already read."""
    runner = reminders._runner
    conversation, times = without_reminders(recording)
    configurable = {"thread_id": recording.thread_id, **(config or {}).get("configurable", {})}
    run_config: RunnableConfig = {**(config or {}), "configurable": configurable}
    stored: list[BaseMessage] = []
    events: list[PlacedEvent] = []
    verdicts: dict[tuple[str, str], str] = {}
    run = runner.read(
        {**(state or {}), runner.messages_key: stored}, run_config, runtime_of(context, store), dry_run=True
    )
    ledger = Ledger({}, runner.setup.scope or "")

    def boundary(phase: Phase, after: int) -> bool:
        """Return whether the calls that the messages ended in were held."""
        run.now = times[after] or runner.clock()
        result = run_sync(step(runner.setup, run, ledger, phase)) or Result()
        if result.replaced:
            stored[result.replaced[0]] = result.replaced[1]
        stored.extend(message for message in result.added if message.type != "ai")
        events.extend(PlacedEvent(after, event) for event in result.events)
        verdicts.update(ledger.section.verdicts)
        return any(map(is_held, result.added))

    for index, message in enumerate(conversation):
        stored.append(message)
        is_last = index + 1 == len(conversation)
        is_judged = runner.setup.can_hold if has_calls(message) else runner.setup.sees_answers
        if isinstance(message, AIMessage) and is_judged and boundary("after_model", index) and not is_last:
            # The recording goes on, so the call is made again, and runs whatever the rule.
            stored.append(message.model_copy(update={"id": f"{message.id}-again-{len(stored)}"}))
        if (not isinstance(message, AIMessage)) if is_last else isinstance(conversation[index + 1], AIMessage):
            boundary("before_model", index)
        if on_progress:
            on_progress(index + 1, len(conversation))

    totals = {
        reminder.key: Total(reminder.label, list(reminder.targets))
        for reminder in runner.setup.reminders
        if not reminder.is_source
    }
    for _, event in events:
        _count(totals.setdefault(event.name, Total(event.name, [event.target])), event)
    notes = [*notes_on(recording, reminders), *_errors(events, totals)]
    return Replay(
        conversation, stored, events, totals, notes, runner.setup.is_user_turn, runner.setup.classify_outcome, verdicts
    )


def without_reminders(recording: Recording) -> tuple[list[BaseMessage], list[datetime | None]]:
    """Return the conversation, and the time of the boundary after each message, as near as it is known."""
    conversation: list[BaseMessage] = []
    times: list[datetime | None] = []
    for message, time in zip(recording.messages, recording.times, strict=True):
        # A synthetic message was made, and an answer was asked for, at the boundary before it.
        if times and (is_synthetic_reminder(message) or isinstance(message, AIMessage)):
            times[-1] = times[-1] or time
        if is_held(message):
            if conversation and has_calls(conversation[-1]):
                del conversation[-1], times[-1]
        elif not is_synthetic_reminder(message):
            copy = strip_reminders(message)
            copy.id = copy.id or f"message-{len(conversation)}"
            conversation.append(copy)
            times.append(time)
    known = next(filter(None, times), None)
    return conversation, [known := time or known for time in times]


def _count(total: Total, event: ReminderEvent) -> None:
    total.fired += event.kind == "fired"
    total.tokens += event.tokens if event.kind == "fired" else 0
    total.dropped += event.kind == "dropped"
    total.errors += event.kind == "error"


def _errors(events: Sequence[PlacedEvent], totals: Mapping[str, Total]) -> Iterator[str]:
    firsts = {event.name: (after, event) for after, event in reversed(events) if event.error}
    for name, (after, event) in firsts.items():
        yield f"{totals[name].label} raised {event.error!r}, first after message {after + 1}."
