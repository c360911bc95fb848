"""The object that users add to their graph."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.types import StateSnapshot

from langgraph_reminders._runtime.adapters.node import Node
from langgraph_reminders._runtime.adapters.request import announce, lacking_from
from langgraph_reminders._runtime.adapters.routing import has_bypass, route
from langgraph_reminders._runtime.adapters.runner import Runner, current_config, runtime_of
from langgraph_reminders._runtime.engine.events import ReminderEvent, Verdict
from langgraph_reminders._runtime.engine.explain import explain, with_placement
from langgraph_reminders._runtime.engine.framing import HELD_RESULT, HOLD_FRAMING, REFUSAL_ANSWER, REFUSAL_FRAMING
from langgraph_reminders._runtime.engine.setup import (
    Declarations,
    Setup,
    UserDelivery,
    checking_verdicts,
    flatten,
    guarded,
)
from langgraph_reminders._runtime.engine.wiring import UnwiredError
from langgraph_reminders._runtime.ledger.ledger import cleared_ledger
from langgraph_reminders._runtime.transcript.note import with_note
from langgraph_reminders._runtime.transcript.placement import Placement, choose_placement
from langgraph_reminders._runtime.transcript.record import as_message, read
from langgraph_reminders._runtime.transcript.view import Viewer
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier
from langgraph_reminders._runtime.words.reminder import AnyStyle, Cap, Reminder
from langgraph_reminders._support.arguments import Flag, KeySource, Must, Share, Words, checked, choice_of, verify
from langgraph_reminders._support.steps import run_sync

_FUNCTION = Must("a function", Callable)
_Timeout = Annotated[
    timedelta | float,
    Must("a timedelta or seconds, above zero", (timedelta, int, float), lambda wait: wait > type(wait)()),
]
_Model = Annotated[
    Any,
    Must(
        "a chat model or a 'provider:name' string",
        object,
        lambda model: model is None or isinstance(model, str) or model.invoke,
    ),
]
_Builder = Annotated[Any, Must("a StateGraph that is not compiled yet", StateGraph)]
_Placements = Annotated[
    Mapping[str, Placement],
    Must(
        "a dict from part of a model's name to 'user' or 'tool'",
        Mapping,
        lambda rows: all(str.strip(part) and placement in ("user", "tool") for part, placement in rows.items()),
    ),
]


class Reminders:
    """A set of reminders, and the nodes that deliver them.

    It holds nothing about any thread, so one instance serves them all.

    Args:
        reminders: Reminders, in order of delivery. Nested lists are flattened.
        clock: Returns an aware `datetime`.
        style: How texts are wrapped: a style's name, or a function of the escaped text.
        user_delivery: `"fold"` puts user reminders into the user's message; `"message"` after it.
        budget: The most tokens of reminders at one boundary. A source's come last, and a hold always fits.
        strict: Raise what a reminder raises, instead of logging it.
        model: A chat model or `provider:name` string, for reminders that need one or its window.
        context_window: The window in tokens, for reminders that need it.
        scope: This agent's name, where several share one `messages`.
        is_user_turn: Returns false for a human message that is no turn, such as a worker's report.
        classify_outcome: Takes a `ToolOutcome`, and returns another state for it, or `None`.
        on_event: Called with each `ReminderEvent`; sync or async.
        stream_events: Also write the events to the `custom` stream.
        allow_switches: Let a run mute reminders or set their mode, from its config or context.
        defuse: Make the view disarm reminder tags that we did not write.
        trusted_tools: Tools whose results the view leaves as they are.
        messages_key: The state key of the messages.
        state_key: The state key of the ledger.
        held_result: The result that each call of a held batch gets.
        hold_framing: The words around a hold's `{reminders}`. `{tool}` stands for the tools that were held.
        timeout: How long an async function of a reminder, or a source, may take. Past it, that is an error event.
        placements: Rows to put ahead of the table of `placement_for`: part of a model's name, and its placement.
        refusal_framing: As `hold_framing`, for a call that breaks a rule and is to be given up. `{call}` stands for
            that call. One that waits for a look-up, a check or a person gets only the opening of `hold_framing`.
        refusal_answer: The answer that ends a turn in which enforced rules have refused the model five times in a row.
        verdicts: Also report whether prebuilt reminders and holds were followed, as for those with an `expect`.
        rollout: The share of threads that get the set. The others are one control group for all of it.
        rollout_by: The default for each reminder's `rollout_by`, and what the set's `rollout` goes by.
        rollout_enforced: Withhold the rules that deny or ask from the set's control group too.

    Attributes:
        pre_model: The node that handles whatever boundary is pending, before the model.
        post_tool: The node that handles a finished batch of tool results.
        post_model: The node that evaluates `"tool-call"` and `"finish"` reminders. Follow it with `route`.

    Example:
        >>> reminders = Reminders([reminder("Keep answers under 100 words.")])  # doctest: +SKIP
        >>> builder.add_node("pre", reminders.pre_model)  # doctest: +SKIP
    """

    @checked
    def __init__(
        self,
        reminders: Declarations,
        *,
        clock: Annotated[Callable[[], datetime], _FUNCTION] | None = None,
        style: AnyStyle = "system_reminder_tag",
        user_delivery: Annotated[UserDelivery, choice_of(UserDelivery)] = "fold",
        budget: Cap | None = None,
        strict: bool = False,
        model: _Model = None,
        context_window: Cap | None = None,
        scope: Words | None = None,
        is_user_turn: Annotated[Callable[[BaseMessage], bool], _FUNCTION] | None = None,
        classify_outcome: Annotated[OutcomeClassifier, _FUNCTION] | None = None,
        on_event: Annotated[Callable[[ReminderEvent], object], _FUNCTION] | None = None,
        stream_events: bool = False,
        allow_switches: bool = True,
        defuse: bool = True,
        trusted_tools: Iterable[str] = (),
        messages_key: Words = "messages",
        state_key: Words = "reminders",
        held_result: Words = HELD_RESULT,
        hold_framing: Words = HOLD_FRAMING,
        timeout: _Timeout | None = timedelta(seconds=30),
        placements: _Placements | None = None,
        refusal_framing: Words = REFUSAL_FRAMING,
        refusal_answer: Words = REFUSAL_ANSWER,
        verdicts: Flag = False,
        rollout: Share | None = None,
        rollout_by: KeySource | None = None,
        rollout_enforced: Flag = False,
    ) -> None:
        if messages_key == state_key:
            raise ValueError("messages_key and state_key must be the names of two different state keys.")
        declared = tuple(flatten(reminders))
        carried = (reminder.classify_outcome for reminder in reversed(declared))
        if classify_outcome := classify_outcome or next(filter(None, carried), None):
            classify_outcome = guarded(checking_verdicts(classify_outcome), "classify_outcome", None, strict=strict)
        if context_window is None and isinstance(profile := getattr(model, "profile", None), Mapping):
            context_window = profile.get("max_input_tokens")
        setup = Setup(
            reminders=declared,
            style=style,
            user_delivery=user_delivery,
            budget=budget,
            strict=strict,
            model=model,
            context_window=context_window,
            scope=scope,
            is_user_turn=is_user_turn and guarded(is_user_turn, "is_user_turn", True, strict=strict),
            classify_outcome=classify_outcome,
            held_result=held_result,
            hold_framing=hold_framing,
            refusal_framing=refusal_framing,
            refusal_answer=refusal_answer,
            verdicts=verdicts,
            rollout=rollout,
            rollout_by=rollout_by,
            rollout_enforced=rollout_enforced,
            timeout=timeout.total_seconds() if isinstance(timeout, timedelta) else timeout,
        )
        self._runner = Runner(
            setup=setup,
            clock=clock or (lambda: datetime.now(UTC)),
            on_event=on_event,
            stream_events=stream_events,
            allow_switches=allow_switches,
            messages_key=messages_key,
            state_key=state_key,
        )
        trusted = [trusted_tools] if isinstance(trusted_tools, str) else trusted_tools
        self._viewer = Viewer(scope or "", defuse, frozenset(getattr(tool, "name", tool) for tool in trusted))
        self._placements = dict(placements or {})
        self.pre_model = Node("pre_model", self._runner, "before_model")
        self.post_tool = Node("post_tool", self._runner, "before_model")
        self.post_model = Node("post_model", self._runner, "after_model")

    def __iter__(self) -> Iterator[Reminder]:
        return iter(self._runner.setup.reminders)

    def __repr__(self) -> str:
        return f"<Reminders {[reminder.label for reminder in self]}>"

    # `state` is `Any` on purpose: LangGraph would narrow the input to an annotated schema's keys.
    def route(self, state: Any) -> Literal["tools", "model", "__end__"]:
        """Route after `post_model`, in place of `tools_condition`: to the tools, the model again, or the end."""
        return route(self._runner, self.post_model, state)  # type: ignore[no-any-return]

    @checked
    def wire(
        self,
        builder: _Builder,
        *,
        model: Words = "model",
        tools: Words = "tools",
        start: Words = START,
        end: Words = END,
    ) -> None:
        """Add our two nodes to a graph, and the edges of the loop between its model and its tools.

        The model's node must still send the model `view(state["messages"])`.

        Args:
            builder: A `StateGraph` that has those two nodes, and no edge that leaves either.
            model: The name of the node that calls the model.
            tools: The name of the node that runs the tools.
            start: The node after which the loop begins.
            end: The node that follows the model's answer.
        """
        leaving = {source for source, _ in builder.edges}.union(filter(builder.branches.get, builder.branches))
        for argument, name in ("model", model), ("tools", tools):
            if name not in builder.nodes:
                raise ValueError(f"wire(): {argument}={name!r} is no node of this graph. It has {list(builder.nodes)}.")
            if name in leaving:
                raise ValueError(f"wire(): an edge already leaves {name!r}. Remove it, as wire() adds the whole loop.")
        before, after = f"pre_{model}", f"post_{model}"
        builder.add_node(before, self.pre_model).add_node(after, self.post_model)
        builder.add_edge(start, before).add_edge(before, model).add_edge(model, after).add_edge(tools, before)
        builder.add_conditional_edges(after, self.route, {"tools": tools, "model": model, END: end})

    def view(
        self,
        messages: Iterable[Any],
        system: str | SystemMessage | None = None,
        placement: Placement = "user",
        *,
        model: Any = None,
    ) -> list[BaseMessage]:
        """Return the list to send to the provider. Neither the messages nor the state are changed.

        Args:
            messages: The stored messages. If the model's node has trimmed them, the standing reminders that they
                lost are added at the end.
            system: A system prompt to put first, followed by `SYSTEM_PROMPT_NOTE`.
            placement: `"tool"` moves a synthetic message's text to the end of the message before it,
                for providers that refuse a user message after a tool result or another user message.
            model: The chat model that gets the list, or its name. In place of `placement`, this goes by the model's
                family or, if that is unknown, by whether a turn carries reasoning that a user message might cost.
        """
        verify("placement", placement, choice_of(Placement))
        if self._runner.setup.roster.enforces and has_bypass(self._runner, current_config()):
            raise UnwiredError
        announce(self._runner.setup)
        verify("model", model, _Model)
        placing = choose_placement(model, self._placements).in_view if model and placement == "user" else placement
        given = list(map(as_message, messages))
        shown = self._viewer.view([*given, *lacking_from(given, self._runner)], placing)
        return shown if system is None else [with_note(system), *shown]

    @checked
    def placement_for(self, model: _Model) -> Placement:
        """Return the placement that a chat model, however it is wrapped, or a model's name needs, going by it alone."""
        return choose_placement(model, self._placements).placement

    def reset(self) -> dict[str, Any]:
        """Return an update that clears the ledger for good: latches, limits and memory, in every scope."""
        return {self._runner.state_key: cleared_ledger()}

    def explain(
        self,
        state: Any,
        config: RunnableConfig | None = None,
        *,
        next_message: str | None = None,
        context: Any = None,
        store: BaseStore | None = None,
        model: Any = None,
    ) -> list[Verdict]:
        """Say for each reminder whether it would fire, and why not. Changes nothing, and calls no helper model.

        Args:
            state: A graph's state, or a snapshot from `get_state` or `get_state_history`.
            config: The run's config, for its switches and locale. A snapshot brings its thread's.
            next_message: Judge the boundary after this user message, instead of the one that the state
                ends on. A thread that ends on an answer is judged for `"finish"`, and for an empty message.
            context: The run's context, for reminders that read it.
            store: The graph's store, likewise.
            model: The model, or its name, whose placement the verdicts are to give. By default, `Reminders(model=)`.
        """
        if isinstance(state, StateSnapshot):
            state, config = state.values, config or state.config
        state = state or {self._runner.messages_key: []}
        run = self._runner.read(state, config or {}, runtime_of(context, store), dry_run=True)
        verdicts = run_sync(explain(self._runner.setup, run, read(state, self._runner.state_key), next_message))
        model = model or self._runner.setup.model
        choice = model and choose_placement(model, self._placements, config, run.messages)
        return with_placement(verdicts, choice) if choice else verdicts
