"""Running reminders over a recorded conversation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.store.base import BaseStore

from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.adapters.runner import runtime_of
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.setup import Declarations
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier
from langgraph_reminders._support.steps import run_sync
from langgraph_reminders._tools.logs.loading import load
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.replay import page
from langgraph_reminders._tools.replay.conversation import conversation_of
from langgraph_reminders._tools.replay.notes import notes_on
from langgraph_reminders._tools.replay.player import PlacedEvent, Player
from langgraph_reminders._tools.replay.shown import Shown
from langgraph_reminders._tools.replay.totals import Total, summary

if TYPE_CHECKING:
    from rich.console import RenderableType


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
        store: The graph's store, which is only read.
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
    spends_shared_latches: bool = False,
) -> Replay:
    """Replay a recording that is already read."""
    runner = reminders._runner
    conversation = conversation_of(recording)
    configurable = {"thread_id": recording.thread_id, **(config or {}).get("configurable", {})}
    run_config: RunnableConfig = {**(config or {}), "configurable": configurable}
    run = runner.read({**(state or {}), runner.messages_key: []}, run_config, runtime_of(context, store), dry_run=True)
    run.may_call_helpers = False
    run.spends_shared_latches = spends_shared_latches
    player = Player(runner, run, conversation)
    run_sync(player.play(on_progress))
    events = player.events

    totals = {
        reminder.key: Total(reminder.label, list(reminder.targets))
        for reminder in runner.setup.reminders
        if not reminder.is_source
    }
    for _, event in events:
        _count(totals.setdefault(event.name, Total(event.name, [event.target])), event)
    notes = [*notes_on(recording, reminders), *_errors(events, totals)]
    hooks = runner.setup.is_user_turn, runner.setup.classify_outcome
    return Replay(conversation.messages, player.stored, events, totals, notes, *hooks, player.verdicts)


def _count(total: Total, event: ReminderEvent) -> None:
    total.fired += event.kind == "fired"
    total.tokens += event.tokens if event.kind == "fired" else 0
    total.dropped += event.kind == "dropped"
    total.errors += event.kind == "error"


def _errors(events: Sequence[PlacedEvent], totals: Mapping[str, Total]) -> Iterator[str]:
    firsts = {event.name: (after, event) for after, event in reversed(events) if event.error}
    for name, (after, event) in firsts.items():
        yield f"{totals[name].label} raised {event.error!r}, first after message {after + 1}."
