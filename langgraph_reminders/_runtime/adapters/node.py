"""The nodes: the first half of a step, with its reminders stored in `messages`. `view` is their other half."""

from collections.abc import Iterable
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig

from langgraph_reminders._compat.langgraph import Channels, channels_of, is_state_graph, state_in
from langgraph_reminders._runtime.adapters.runner import Runner, current_config, current_runtime
from langgraph_reminders._runtime.adapters.writes import can_replace, messages_update
from langgraph_reminders._runtime.engine import shared_latches
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.remind import prepare, remind
from langgraph_reminders._runtime.engine.roster import Roster
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.transcript.aside import unpack, without_aside
from langgraph_reminders._runtime.transcript.history import mark_of
from langgraph_reminders._runtime.transcript.placement import Placing
from langgraph_reminders._runtime.transcript.record import as_message, as_messages, read, record_of
from langgraph_reminders._runtime.transcript.strip import strip_reminders
from langgraph_reminders._runtime.transcript.synthesize import folded_in
from langgraph_reminders._runtime.transcript.tokens import size_of
from langgraph_reminders._support.steps import Steps, run_async, run_sync

_ABSENT: Any = object()

_NEEDS_WRAPPING = """\
Reminder {label!r} judges what the model writes, which a node before the model can't do.
Wrap the model, and wire the graph:

    model = reminders.wrap(model)
    reminders.wire(builder, model="model", tools="tools")"""


class Node(Runnable[Any, dict[str, Any]]):
    """A `Runnable`, because a plain function would be either sync or async, and not both.

    Unlike `RunnableLambda` it opens no trace of its own: the graph already traces the node.
    """

    def __init__(self, name: str, runner: Runner) -> None:
        self.name = name
        self._runner = runner

    def __repr__(self) -> str:
        return f"<node {self.name}>"

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> dict[str, Any]:
        return run_sync(self._steps(input, config, is_async=False))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> dict[str, Any]:
        return await run_async(self._steps(input, config, is_async=True))

    def __call__(self, state: Any, config: RunnableConfig | None = None) -> dict[str, Any]:
        """Run from inside a node of your own, and return the update."""
        return self.invoke(state, config)

    def _steps(self, state: Any, config: RunnableConfig | None, *, is_async: bool) -> Steps[dict[str, Any]]:
        runner = self._runner
        run = runner.read(state, config or current_config(), current_runtime(), is_async=is_async)
        if not (ledger := runner.open(self._stored_ledger(run))):
            return {}
        ledger.section.began_with_view |= ledger.is_new
        boundary = Boundary(runner.setup, run, ledger)
        # If a client has deleted the last reply, save the new position, or the next call takes this for a trim.
        if not (boundary.is_pending or boundary.news.rewound or boundary.events):
            return {}
        yield from prepare(boundary)
        _refuse_judges(runner, boundary.roster, run.channels)

        update: dict[str, Any] = {}
        if boundary.is_pending:
            replaced, added = store(boundary, (yield from remind(boundary)), runner.messages_key)
            if replaced or added:
                update[runner.messages_key] = messages_update(run, runner.messages_key, added, replaced)
        yield from shared_latches.take(boundary)
        yield from runner.send(boundary.events, run)
        return {runner.state_key: ledger.dump(), **update}

    def _stored_ledger(self, run: RunInputs) -> Any:
        key = self._runner.state_key
        stored = read(run.state, key, _ABSENT)
        if stored is _ABSENT and key not in run.channels:
            raise ValueError(
                f"The graph's state has no {key!r} key, so reminders would fire again at every call. "
                "Subclass ReminderState, or add this line to your state schema:\n\n"
                f"    {key}: Annotated[dict, merge_reminders]"
            )
        return self._runner.in_channel(run, key) if stored is _ABSENT else stored


def _refuse_judges(runner: Runner, roster: Roster, channels: Channels) -> None:
    judges = [*roster.at["tool-call"], *roster.at["finish"]]
    if judges and runner.passed_key not in channels:
        raise ValueError(_NEEDS_WRAPPING.format(label=judges[0].label))


def store(
    boundary: Boundary, messages: list[BaseMessage], key: str
) -> tuple[tuple[int, BaseMessage] | None, list[BaseMessage]]:
    """Mark a boundary as handled. Return the user's message with its reminders folded in, and those to append."""
    history = boundary.history
    section = boundary.ledger.section
    section.boundary.handled = "stored" if messages else "quiet"
    is_for_user = bool(messages) and (record_of(messages[0].additional_kwargs) or {}).get("folds")
    index = history.locate(section.user.request["place"]) if is_for_user and section.user.request else None
    # Agents in parallel would each replace the one message, and some channels can replace none. The view folds it then.
    if index is None or boundary.setup.scope or history.scopes_delivered(index) or not can_replace(boundary.run, key):
        boundary.ledger.allow_undo(history.place(len(history) - 1))
        return None, messages
    folded = folded_in(history[index], messages[0])
    folded.id = folded.id or f"user-{boundary.seed}"
    section.counts.context_tokens += size_of(folded) - size_of(history[index])
    boundary.ledger.allow_undo(history.place(index))
    return (index, folded), messages[1:]


def view(runner: Runner, messages: Iterable[Any], placement: Placing) -> list[BaseMessage]:
    if is_state_graph(channels := channels_of(current_config())):
        _refuse_judges(runner, runner.setup.roster, channels)
    request = as_messages(messages)
    transcript = unpack(request, runner.scope).transcript
    if len(transcript) != len(request):  # A wrapped model that is given this view must not unpack the asides again.
        transcript = [without_aside(strip_reminders(one)) if one.type == "ai" else one for one in transcript]
    return runner.viewer.view([*transcript, *run_sync(_trimmed_away(runner, request))], placement)


def _trimmed_away(runner: Runner, request: list[BaseMessage]) -> Steps[list[BaseMessage]]:
    """Return the standing texts that the running node has cut from its request. They are for this request alone."""
    config = current_config()
    channels = channels_of(config)
    if not (request and {runner.messages_key, runner.state_key} <= channels.keys()) or runner.passed_key in channels:
        return []
    state = state_in(channels)
    stored = state.get(runner.messages_key) or []
    # It may also be some other conversation, such as the older part that is being summarised.
    if not stored or request[-len(stored) :] == stored or mark_of(as_message(stored[-1])) != mark_of(request[-1]):
        return []
    if not (ledger := runner.open(state.get(runner.state_key))):
        return []
    run = runner.read(state, config, current_runtime(), dry_run=True, may_call_helpers=False)
    run.request = request
    boundary = Boundary(runner.setup, run, ledger)
    if not ledger.section.boundary.handled:
        return []
    yield from prepare(boundary)
    return (yield from remind(boundary))
