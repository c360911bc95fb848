"""The hooks by which LangChain calls the engine."""

from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.runnables import RunnableConfig
from langgraph.channels import UntrackedValue
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import StateSnapshot
from pydantic import BeforeValidator, SkipValidation
from typing_extensions import TypedDict

from langgraph_reminders._compat.deepagents import SUBAGENT_TOOL
from langgraph_reminders._compat.langchain import EDITS_KEY
from langgraph_reminders._runtime.adapters.guard import GivenUp, Guard
from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.adapters.runner import Runner, current_config
from langgraph_reminders._runtime.engine.events import Verdict
from langgraph_reminders._runtime.engine.explain import with_placement
from langgraph_reminders._runtime.engine.review import review
from langgraph_reminders._runtime.engine.setup import Declarations
from langgraph_reminders._runtime.ledger.merge import merge_reminders
from langgraph_reminders._runtime.transcript.held import with_edit
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.placement import Choice, Placing, choose_placement
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._support.arguments import checked
from langgraph_reminders._support.steps import Steps, run_async, run_sync, settled
from langgraph_reminders.middleware._model_call import Handler, around_model
from langgraph_reminders.middleware._subagents import Specs, equipped, skill_sources, with_general_purpose

_Response = ModelResponse[Any]
_Update = dict[str, Any] | None


class ReminderMiddleware(AgentMiddleware[Any, Any]):
    """Runs reminders in a LangChain agent, on the same engine as the wrapped model.

    List it anywhere: no other middleware sees a reminder or a held call. It adds no graph step, unless a rule may
    `"ask"`. An agent has one, with all of its reminders.

    Args:
        reminders: A `Reminders`, or a list to make one from.
        placement: See `Reminders.view`. `"auto"` goes by each request's model and thread.
        system_note: Append `SYSTEM_PROMPT_NOTE` to the system prompt, except in a thread that began without it.
        private: Keep the ledger out of the agent's input and output. Turn it off to share `once` ids with a parent
            graph that has the key too.

    Example:
        >>> agent = create_agent(model, tools, middleware=[ReminderMiddleware(reminders)])  # doctest: +SKIP
    """

    @checked
    def __init__(
        self,
        reminders: SkipValidation[Reminders | Declarations],
        *,
        placement: Placing = "auto",
        system_note: bool = True,
        private: bool = True,
    ) -> None:
        self.reminders = reminders if isinstance(reminders, Reminders) else Reminders(reminders)
        self._runner = self.reminders._runner
        if self._runner.messages_key != "messages":
            raise ValueError("A LangChain agent keeps its messages under 'messages'. Leave out messages_key.")
        self._placement = None if placement == "auto" else placement
        self._system_note = system_note
        self.state_schema = _state_schema(self._runner, private)
        if self._runner.setup.asks or self._runner.setup.has_sources:
            # LangChain adds a graph step for each hook that a middleware's class has, so only these get that one.
            self.__class__ = _asking(type(self))  # type: ignore[arg-type]

    @property
    def name(self) -> str:
        """Its node is named for this, and a thread that waits at a question is stored under that name."""
        scope = self._runner.scope.replace(":", "_").replace("|", "_")
        return f"{type(self).__name__}[{scope}]" if scope else type(self).__name__

    def explain(
        self, state: Any, config: RunnableConfig | None = None, *, model: Any = None, **options: Any
    ) -> list[Verdict]:
        """Do as `Reminders.explain`, with this middleware's placement in the verdicts.

        Pass the agent's `model`. Otherwise `"auto"` goes by `Reminders(model=)`, else by the model that last answered.
        """
        verdicts = self.reminders.explain(state, config, **options)
        if self._placement:
            return with_placement(verdicts, Choice(self._placement, "the middleware was given it"))
        messages = read(state.values if isinstance(state, StateSnapshot) else state, "messages", [])
        answered = (read(read(message, "response_metadata"), "model_name") for message in reversed(messages))
        if not (model := model or self._runner.setup.model or next(filter(None, answered), None)):
            return verdicts
        return with_placement(verdicts, choose_placement(model, self._runner.placements, config, messages))

    @checked
    def for_subagents(
        self,
        specs: Specs = (),
        *,
        skills: Annotated[Sequence[Any], BeforeValidator(skill_sources)] | None = None,
        general_purpose: bool = True,
    ) -> list[Any]:
        """Return copies of `deepagents`' subagent specs that get these reminders too. Each task has its own latches.

        A rule that denies binds every subagent without this.

        Args:
            specs: What you would pass as `subagents=`.
            skills: The main agent's `skills=`, which the general-purpose subagent inherits only while it is built in.
            general_purpose: Add a spec that replaces the built-in general-purpose subagent, unless there is one.

        Raises:
            ValueError: A subagent is compiled or remote, so that nothing can be added to it.
        """
        return equipped(with_general_purpose(specs, skills) if general_purpose else specs, self._added_to)

    def _added_to(self, middleware: list[Any], is_fork: bool) -> list[Any]:
        own = next((other for other in middleware if isinstance(other, ReminderMiddleware)), None)
        if own is None:  # A fork inherits its parent's middleware.
            return middleware if is_fork else [*middleware, self._for_a_task(self.reminders)]
        declared = (*own.reminders, *(one for one in self.reminders if one not in list(own.reminders)))
        joined = copy(own.reminders)
        joined._runner = replace(own._runner, setup=replace(own._runner.setup, reminders=declared))
        return [own._for_a_task(joined) if other is own else other for other in middleware]

    def _for_a_task(self, reminders: Reminders) -> "ReminderMiddleware":
        """A subagent's ledger is always private, or its counts would replace the parent's."""
        added = copy(self)
        ReminderMiddleware.__init__(
            added, reminders, placement=self._placement or "auto", system_note=self._system_note
        )
        return added

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], _Response]) -> Any:
        return run_sync(self._around_model(request, handler, is_async=False))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[_Response]]
    ) -> Any:
        return await run_async(self._around_model(request, handler, is_async=True))

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return run_sync(self._around_tool(request, handler, is_async=False))

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await run_async(self._around_tool(request, handler, is_async=True))

    def _around_model(self, request: ModelRequest[Any], handler: Handler, *, is_async: bool) -> Steps[Any]:
        options: Any = {"placement": self._placement, "system_note": self._system_note, "is_async": is_async}
        return around_model(self._runner, request, handler, **options)

    def _around_tool(self, request: Any, handler: Callable[[Any], Any], *, is_async: bool) -> Steps[Any]:
        runner = self._runner
        call = request.tool_call
        if not (runner.setup.can_enforce or runner.setup.roster.tables or call["name"] == SUBAGENT_TOOL):
            return (yield from settled(handler(request)))
        run = runner.read(request.state, current_config(), get_runtime(), is_async=is_async)
        run.offered = [request.tool]
        guard = Guard(runner, run)
        call = call | read(request.state.get(EDITS_KEY), call["id"] or "", {})  # LangChain's approver applies it later.
        if not (yield from guard.admit([call])):
            return guard.refused[call["id"]]
        try:
            return (yield from guard.watch(lambda: handler(request)))
        except GivenUp as error:
            return guard.failure(call, error)

    def _review(self, state: Any, runtime: Runtime[Any], *, is_async: bool) -> Steps[_Update]:
        """Ask here, as an interrupt in the model's node would call the model again on resume."""
        runner = self._runner
        run = runner.read(state, current_config(), runtime, is_async=is_async)
        check = Guard(runner, run).check
        if not check.questions or not (batch := History(run.messages).open_batch()):
            return None
        _, reply, unanswered = batch
        waiting = [call for call in reply.tool_calls if call["id"] in {request.call_id for request in unanswered}]
        calls, answers = yield from review(check, waiting)
        yield from runner.send(check.events, run)

        edited = reply
        for call in (call for call in calls if call not in waiting):
            edited = with_edit(edited, call)
        ledger = runner.open(state.get(runner.state_key))
        assert ledger is not None
        ledger.section.calls.questions = {}
        ledger.section.calls.approved = check.approved
        messages = answers if edited is reply else [edited, *answers]
        return {runner.state_key: ledger.dump(), **({"messages": messages} if messages else {})}


def _after_model(self: ReminderMiddleware, state: Any, runtime: Runtime[Any]) -> _Update:
    return run_sync(self._review(state, runtime, is_async=False))


async def _aafter_model(self: ReminderMiddleware, state: Any, runtime: Runtime[Any]) -> _Update:
    return await run_async(self._review(state, runtime, is_async=True))


@cache
def _asking(base: type[ReminderMiddleware]) -> type[ReminderMiddleware]:
    hooks = {"after_model": _after_model, "aafter_model": _aafter_model}
    for name, hook in hooks.items():
        if getattr(base, name) not in (getattr(AgentMiddleware, name), hook):
            raise TypeError(f"{base.__name__} can't override {name}: a rule asks there. Use another middleware.")
    return type(base.__name__, (base,), hooks)


def _state_schema(runner: Runner, private: bool) -> Any:
    marks = (PrivateStateAttr, merge_reminders) if private else (merge_reminders,)  # The reducer must be last.
    keys = {
        runner.state_key: NotRequired[Annotated[dict[str, Any], *marks]],
        runner.passed_key: NotRequired[Annotated[list[str], PrivateStateAttr, UntrackedValue]],
    }
    return TypedDict("ReminderAgentState", keys)  # type: ignore[operator]
