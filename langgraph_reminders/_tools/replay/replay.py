"""Running reminders over a recorded conversation."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.store.base import BaseStore
from pydantic import SkipValidation

from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.adapters.runner import runtime_of
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.setup import Declarations, flatten
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier
from langgraph_reminders._support.arguments import checked
from langgraph_reminders._support.steps import run_sync
from langgraph_reminders._tools.logs.loading import load
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.replay import page
from langgraph_reminders._tools.replay.conversation import conversation_of
from langgraph_reminders._tools.replay.notes import calls_note, notes_on
from langgraph_reminders._tools.replay.player import PlacedEvent, Player
from langgraph_reminders._tools.replay.progress import watching
from langgraph_reminders._tools.replay.shown import Shown
from langgraph_reminders._tools.replay.store import ScratchStore
from langgraph_reminders._tools.replay.totals import Total, summary
from langgraph_reminders.predicates._helper import ChatModel

if TYPE_CHECKING:
    from rich.console import RenderableType

NEVER_CALLED = "replay:unused"
"""A reminder that insists on having a model can make do with a name, as long as the replay is given none."""


@dataclass(frozen=True, repr=False)
class Replay(Shown):
    """What a set of reminders would have done in a conversation. It prints as a table of its totals."""

    conversation: list[BaseMessage]
    """The recording, without the reminders that it had. The calls that they held, and the answers, are in it."""
    messages: list[BaseMessage]
    """What would have been stored."""
    events: list[PlacedEvent]
    """Each firing, drop and error, as `(after, event)`: it came after `conversation[after]`."""
    totals: dict[str, Total]
    """`fired`, `tokens`, `dropped` and `errors` by reminder name, for those that never fired too."""
    notes: list[str]
    """What to know before trusting the totals: what the recording lacks, and which reminders raised."""
    model_calls: int = 0
    """How often a helper model was called."""
    _holders: Mapping[tuple[int, int], set[str]] = field(default_factory=dict, compare=False)
    _attempts: Collection[int] = field(default=(), compare=False)
    _is_user_turn: Callable[[BaseMessage], bool] | None = field(default=None, compare=False)
    _classify: OutcomeClassifier | None = field(default=None, compare=False)
    _verdicts: Mapping[tuple[str, str], str] = field(default_factory=dict, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """Return the totals, events and notes as plain JSON."""
        return {
            "messages": len(self.conversation),
            "totals": {name: asdict(total) for name, total in self.totals.items()},
            "events": [{"after": after, **event.as_dict()} for after, event in self.events],
            "model_calls": self.model_calls,
            "notes": self.notes,
        }

    def _summary(self) -> str:
        return summary(len(self.conversation), self.totals.values())

    def _body(self) -> str:
        return page.totals(self.totals.values(), self.notes)

    def __rich__(self) -> "RenderableType":
        from langgraph_reminders._tools.replay import terminal

        return terminal.totals(self.totals.values(), self.notes)


@checked
def replay(
    reminders: SkipValidation[Reminders | Declarations],
    messages: Any,
    *,
    model: ChatModel | None = None,
    state: Mapping[str, Any] | None = None,
    config: SkipValidation[RunnableConfig | None] = None,
    context: Any = None,
    store: BaseStore | None = None,
    on_progress: Callable[[int, int], object] | None = None,
) -> Replay:
    """Run reminders over a recorded conversation, with the recording in the place of the agent's model.

    The reminders that the recording has are taken out first, and the calls that they held are judged again. The
    model's recorded answers stay as they are, so this shows what would have been sent, and not how the model would
    have reacted. A call that would have been held is taken to be made again. Nothing is fetched or written.

    Args:
        reminders: A `Reminders`, a reminder or a list.
        messages: LangChain or OpenAI messages, a state, a snapshot or a server's thread state; or the
            path of a JSON or JSON Lines file that holds one of these.
        model: A chat model or `provider:name` string for `judge` to ask, unless it names its own. Without this, a
            reminder is skipped where it comes to `judge`. With it, a terminal or a notebook shows a progress bar.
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
    built = built_with(reminders, model)
    recording = load(messages, built._runner.messages_key)
    run: dict[str, Any] = {"state": state, "config": config, "context": context, "store": store and ScratchStore(store)}
    asks = model is not None
    with watching("messages", on_progress, is_slow=asks) as watch:
        result = replay_recording(built, recording, on_progress=watch.on_progress, may_call_helpers=asks, **run)
    return replace(result, model_calls=watch.calls, notes=[*result.notes, *calls_note(watch.calls)])


def built_with(reminders: Reminders | Declarations, model: Any, **changes: Any) -> Reminders:
    """Return the set to replay, with the helper model and any other changes to its setup."""
    if model is not None:
        changes["model"] = model
    if not isinstance(reminders, Reminders):
        declared = list(flatten(reminders))
        needs_one = any("model" in reminder.needs for reminder in declared)
        reminders = Reminders(declared, model=NEVER_CALLED if needs_one else None)
    built = copy(reminders)
    built._runner = replace(built._runner, setup=replace(built._runner.setup, **changes))
    return built


def replay_recording(
    reminders: Reminders,
    recording: Recording,
    *,
    state: Mapping[str, Any] | None = None,
    config: RunnableConfig | None = None,
    context: Any = None,
    store: BaseStore | None = None,
    on_progress: Callable[[int, int], object] | None = None,
    may_call_helpers: bool = False,
) -> Replay:
    """Replay a recording that is already read."""
    runner = reminders._runner
    conversation = conversation_of(recording)
    configurable = {"thread_id": recording.thread_id, **(config or {}).get("configurable", {})}
    run_config: RunnableConfig = {**(config or {}), "configurable": configurable}
    run = runner.read({**(state or {}), runner.messages_key: []}, run_config, runtime_of(context, store), dry_run=True)
    run.may_call_helpers = may_call_helpers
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
    lacks = notes_on(recording, reminders, has_times=any(conversation.times), has_model=may_call_helpers)
    return Replay(
        conversation.messages,
        player.stored,
        events,
        totals,
        [*lacks, *_errors(events, totals)],
        _holders=player.holders,
        _attempts=conversation.attempts,
        _is_user_turn=runner.setup.is_user_turn,
        _classify=runner.setup.classify_outcome,
        _verdicts=player.verdicts,
    )


def _count(total: Total, event: ReminderEvent) -> None:
    total.fired += event.kind == "fired"
    total.tokens += event.tokens if event.kind == "fired" else 0
    total.dropped += event.kind == "dropped"
    total.errors += event.kind == "error"


def _errors(events: Sequence[PlacedEvent], totals: Mapping[str, Total]) -> Iterator[str]:
    firsts = {event.name: (after, event) for after, event in reversed(events) if event.error}
    for name, (after, event) in firsts.items():
        yield f"{totals[name].label} raised {event.error!r}, first after message {after + 1}."
