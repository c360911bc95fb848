"""The object that users add to their graph."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, get_args

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.prompts import BasePromptTemplate
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore
from langgraph.types import StateSnapshot
from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf, PositiveInt, SkipValidation

from langgraph_reminders._compat.langgraph import tools_in
from langgraph_reminders._compat.models import window_of
from langgraph_reminders._runtime.adapters.node import Node, view
from langgraph_reminders._runtime.adapters.runner import Runner, runtime_of
from langgraph_reminders._runtime.adapters.wire import wire
from langgraph_reminders._runtime.adapters.wrapped import WrappedModel
from langgraph_reminders._runtime.engine.events import ReminderEvent, Verdict
from langgraph_reminders._runtime.engine.explain import explain, with_placement
from langgraph_reminders._runtime.engine.run import name_of
from langgraph_reminders._runtime.engine.setup import (
    Declarations,
    Setup,
    checking_verdicts,
    first_verdict,
    flatten,
    guarded,
)
from langgraph_reminders._runtime.ledger.ledger import cleared_ledger
from langgraph_reminders._runtime.transcript.note import with_note
from langgraph_reminders._runtime.transcript.placement import Placement, choose_placement
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier
from langgraph_reminders._runtime.words.reminder import Reminder, Style
from langgraph_reminders._runtime.words.wording import Wording
from langgraph_reminders._support.arguments import (
    KeySource,
    Share,
    Timeout,
    Words,
    WrongTypeError,
    check_choice,
    checked,
    int_or_float,
    source,
)
from langgraph_reminders._support.steps import run_sync

_SOME_PLACEMENTS = "a dict from part of a model's name to 'user' or 'tool'"
_A_MODEL = "a chat model or a 'provider:name' string"


def _is_model(model: object) -> bool:
    return model is None or isinstance(model, str) or hasattr(model, "invoke")


def _known_placements(rows: Mapping[str, Placement]) -> Mapping[str, Placement]:
    """Pydantic 2.11 doesn't look inside a `Mapping` when it is strict."""
    for part, placement in rows.items():
        if not (isinstance(part, str) and part.strip() and placement in get_args(Placement)):
            raise ValueError(_SOME_PLACEMENTS)
    return rows


def _chat_model(model: object) -> object:
    if not _is_model(model):
        raise WrongTypeError(_A_MODEL)
    return model


_Timeout = Annotated[
    Timeout | Annotated[float, Field(gt=0), BeforeValidator(int_or_float)],
    Field(description="a timedelta or seconds, above zero"),
]
_Model = Annotated[Any, AfterValidator(_chat_model)]
_Builder = Annotated[StateGraph[Any, Any, Any, Any], Field(description="a StateGraph that is not compiled yet")]
_Placements = Annotated[Mapping[str, Placement], AfterValidator(_known_placements), Field(description=_SOME_PLACEMENTS)]


class Reminders:
    """A set of reminders, and the ways to add it to a graph: `wrap` with `wire`, or the nodes with `view`.

    It holds nothing about any thread, so one instance serves them all.

    Args:
        reminders: Reminders, in order of delivery. Nested lists are flattened.
        clock: Returns an aware `datetime`.
        style: How texts are wrapped: a style's name, or a function of the escaped text.
        budget: The most tokens of reminders at one boundary. A source's come last, and a hold always fits.
        strict: Raise what a reminder raises, instead of logging it.
        model: A chat model or `provider:name` string, for reminders that need one or its window.
        context_window: The window in tokens, for reminders that need it.
        scope: This agent's name, where several share one `messages`.
        is_user_turn: Returns false for a human message that is no turn, such as a worker's report.
        classify_outcome: Takes a `ToolOutcome`, and returns another state for it, or `None` for the usual one.
        finish_tools: The tools whose call is the agent's answer, such as `Done`, for `"finish"` reminders to judge.
            A structured answer is one without being named.
        on_event: Called with each `ReminderEvent`; sync or async.
        allow_switches: Let a run mute reminders or set their mode, by its config or context. Any client can.
        trusted_tools: Tools whose results may have reminder tags in them, which are otherwise defused.
        messages_key: The state key of the messages. A wrapped model finds another by itself.
        state_key: The state key of the ledger.
        wording: Replaces our words around a hold.
        timeout: How long an async function of a reminder, a source or a fetch may take. More is an error.
        placements: Rows to put ahead of the table of `placement_for`: part of a model's name, and its placement.
        rollout: The share of threads that get the set. The others are one control group for all of it.
        rollout_by: The default for each reminder's `rollout_by`, and what the set's `rollout` goes by.
        rollout_enforced: Withhold the rules that deny or ask from the set's control group too.

    Attributes:
        pre_model: The node that handles whatever boundary is pending, before the model.
        post_tool: The node that handles a finished batch of tool results.

    Example:
        >>> reminders = Reminders([reminder("Keep answers under 100 words.")])  # doctest: +SKIP
        >>> builder.add_node("pre", reminders.pre_model)  # doctest: +SKIP
    """

    @checked
    def __init__(
        self,
        reminders: SkipValidation[Declarations],
        *,
        clock: Callable[[], datetime] | None = None,
        style: Style = "system_reminder_tag",
        budget: PositiveInt | None = None,
        strict: bool = False,
        model: _Model = None,
        context_window: PositiveInt | None = None,
        scope: Words | None = None,
        is_user_turn: Callable[[BaseMessage], bool] | None = None,
        classify_outcome: OutcomeClassifier | None = None,
        finish_tools: SkipValidation[Iterable[str]] = (),
        on_event: Callable[[ReminderEvent], object] | None = None,
        allow_switches: bool = False,
        trusted_tools: SkipValidation[Iterable[str]] = (),
        messages_key: Words = "messages",
        state_key: Words = "reminders",
        wording: InstanceOf[Wording] | None = None,
        timeout: _Timeout | None = timedelta(seconds=30),
        placements: _Placements | None = None,
        rollout: Share | None = None,
        rollout_by: KeySource | None = None,
        rollout_enforced: bool = False,
    ) -> None:
        if messages_key == state_key:
            raise ValueError("messages_key and state_key must be the names of two different state keys.")
        declared = tuple(flatten(reminders))
        carried = (reminder.classify_outcome for reminder in reversed(declared))
        if classify_outcome := first_verdict(classify_outcome, next(filter(None, carried), None)):
            classify_outcome = guarded(checking_verdicts(classify_outcome), "classify_outcome", None, strict=strict)
        setup = Setup(
            reminders=declared,
            style=style,
            budget=budget,
            strict=strict,
            model=model,
            context_window=context_window or window_of(model),
            scope=scope,
            is_user_turn=is_user_turn and guarded(is_user_turn, "is_user_turn", True, strict=strict),
            classify_outcome=classify_outcome,
            wording=wording or Wording(),
            finish_tools=_names(finish_tools),
            has_listener=on_event is not None,
            rollout=rollout,
            rollout_by=rollout_by,
            rollout_enforced=rollout_enforced,
            timeout=timeout.total_seconds() if isinstance(timeout, timedelta) else timeout,
        )
        self._runner = Runner(
            setup=setup,
            clock=clock or (lambda: datetime.now(UTC)),
            on_event=on_event,
            allow_switches=allow_switches,
            messages_key=messages_key,
            state_key=state_key,
            trusted_tools=_names(trusted_tools),
            placements=dict(placements or {}),
        )
        self.pre_model = Node("pre_model", self._runner)
        self.post_tool = Node("post_tool", self._runner)

    def __iter__(self) -> Iterator[Reminder]:
        return iter(self._runner.setup.reminders)

    def __repr__(self) -> str:
        return f"<Reminders {[reminder.label for reminder in self]}>"

    def wrap(self, model: Runnable[Any, Any]) -> WrappedModel:
        """Return a chat model that is reminded, and asked again while a reminder objects to what it wrote.

        Reminders and held calls stay out of `messages`. Call it before or after `bind_tools` or
        `with_structured_output`, and `wire` the graph.

        Example:
            >>> model = reminders.wrap(model.bind_tools(tools))  # doctest: +SKIP
        """
        if not isinstance(model, Runnable):
            raise TypeError(f"wrap(): model must be a chat model, not {source(model):.80}.")
        if isinstance(model, WrappedModel):
            raise ValueError("wrap(): the model is wrapped already. Put all of its reminders in one Reminders.")
        if isinstance(getattr(model, "__dict__", {}).get("first"), BasePromptTemplate):
            raise ValueError("wrap(): wrap the model and not the chain, as in prompt | reminders.wrap(model).")
        self._runner.wrapped = True
        return WrappedModel(self._runner, model)

    @checked
    def wire(
        self,
        builder: _Builder,
        *,
        model: str | Collection[str] = "model",
        tools: str | Collection[str] | None = "tools",
    ) -> None:
        """Give a graph the ledger, and the check of enforced rules as a tool starts. It adds no node and no edge.

        Args:
            builder: A `StateGraph` that has its nodes. Its edges and its state's schema stay as they are.
            model: The node that calls the wrapped model, or several. In any other node, such as a summariser, the
                model gets no reminders, and a call of a tool raises.
            tools: The node that runs the tools, or several, or `None`. If none is named "tools", it is each `ToolNode`.
        """
        setup = self._runner.setup
        if tools == "tools" and tools not in builder.nodes:
            found = [name for name, spec in builder.nodes.items() if tools_in(spec.runnable)]
            tools = found if found or not setup.can_enforce else tools
        nodes = {"model": _listed(model), "tools": _listed(tools or ())}
        for argument, names in nodes.items():
            for name in set(names).difference(builder.nodes):
                raise ValueError(f"wire(): {argument}={name!r} is no node of this graph. It has {list(builder.nodes)}.")
        if not nodes["model"]:
            raise ValueError("wire(): model= must name the node that calls the model.")
        if setup.asks and not nodes["tools"]:
            raise ValueError("wire(): a rule asks a person at the node that runs the tools, so tools= must name it.")
        if self._runner.passed_key in builder.managed:
            raise ValueError(
                "wire(): this graph is wired already. List all of one set's nodes in one call, as in model=['a', 'b'], "
                "and give each set its own Reminders(scope=)."
            )
        wire(self._runner, builder, nodes["model"], nodes["tools"])

    def view(
        self,
        messages: Iterable[Any],
        system: str | SystemMessage | None = None,
        placement: Placement | None = None,
        *,
        model: Any = None,
    ) -> list[BaseMessage]:
        """Return the list to send to the provider, in a graph that has the nodes. A wrapped model does this itself.

        Args:
            messages: The stored messages. If the model's node has trimmed them, the standing reminders that they
                lost are added at the end.
            system: A system prompt to put first, followed by `SYSTEM_PROMPT_NOTE`.
            placement: `"tool"` moves a synthetic message's text to the end of the message before it,
                for providers that refuse a user message after a tool result or another user message.
            model: The chat model that gets the list, or its name; by default, `Reminders(model=)`. In place of
                `placement`, this goes by the model's family or, failing that, by whether a turn carries reasoning.
        """
        if placement:
            check_choice("placement", placement, get_args(Placement))
        if not _is_model(model):
            raise TypeError(f"model must be {_A_MODEL}, not {source(model):.80}.")
        model = model or self._runner.setup.model
        placing = placement or (choose_placement(model, self._runner.placements).in_view if model else "user")
        shown = view(self._runner, messages, placing)
        return shown if system is None else [with_note(system), *shown]

    @checked
    def placement_for(self, model: _Model) -> Placement:
        """Return the placement that a chat model, however it is wrapped, or a model's name needs, going by it alone."""
        return choose_placement(model, self._runner.placements).placement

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
            state: A compiled graph, whose thread `config` names, or a state or a snapshot of one. A snapshot lacks the
                ledger that `wire` adds, which is then rebuilt from the messages, without the reminders' memory.
            config: The run's config, for its switches and locale. A snapshot brings its thread's.
            next_message: Judge the boundary after this user message, instead of the one that the state
                ends on. A thread that ends on an answer is judged for `"finish"`, and for an empty message.
            context: The run's context, for reminders that read it.
            store: The graph's store, likewise.
            model: The model, or its name, whose placement the verdicts are to give. By default, `Reminders(model=)`.
        """
        runner = self._runner
        stored = None
        if isinstance(state, Pregel):
            saver = state.checkpointer
            state = state.get_state(config or {})
            stored = read(read(saver.get(state.config), "channel_values"), runner.state_key)  # type: ignore[union-attr]
        if isinstance(state, StateSnapshot):
            config = config or state.config
            state = state.values
        state = state or {runner.messages_key: []}
        run = runner.read(state, config or {}, runtime_of(context, store), dry_run=True, may_call_helpers=False)
        verdicts = run_sync(explain(runner.setup, run, stored or read(state, runner.state_key), next_message))
        model = model or self._runner.setup.model
        choice = model and choose_placement(model, self._runner.placements, config, run.messages)
        return with_placement(verdicts, choice) if choice else verdicts


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set | frozenset) else [given]


def _names(tools: Any) -> frozenset[str]:
    listed = tools if isinstance(tools, Iterator) else _listed(tools)
    return frozenset(name_of(tool) or tool for tool in listed)
