"""The hooks by which LangChain calls the engine."""

from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command, StateSnapshot
from typing_extensions import TypedDict

from langgraph_reminders._compat.langchain import EDITS_KEY, redactors
from langgraph_reminders._compat.langgraph import channels_of, node_names
from langgraph_reminders._runtime.adapters.node import before_model
from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.adapters.runner import current_config
from langgraph_reminders._runtime.engine.events import Verdict
from langgraph_reminders._runtime.engine.explain import with_placement
from langgraph_reminders._runtime.engine.review import recheck, review
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Declarations
from langgraph_reminders._runtime.engine.step import Result, close_run, step
from langgraph_reminders._runtime.ledger.merge import merge_reminders
from langgraph_reminders._runtime.transcript.history import has_mark, mark_of
from langgraph_reminders._runtime.transcript.placement import Choice, Placing, choose_placement
from langgraph_reminders._runtime.transcript.record import read, strings
from langgraph_reminders._runtime.transcript.stream import ANSWER_KEY, PRIVATE_PREFIX
from langgraph_reminders._runtime.words.outcome import ToolRequest
from langgraph_reminders._support.arguments import Flag, Must, checked, choice_of
from langgraph_reminders._support.steps import Steps, run_async, run_sync
from langgraph_reminders.middleware._delegation import listening, noted
from langgraph_reminders.middleware._model_call import ModelCall
from langgraph_reminders.middleware._optional_hooks import class_for
from langgraph_reminders.middleware._subagents import Specs, equipped, with_general_purpose
from langgraph_reminders.middleware._without import WRAPPED_PREFIX

_TOOLS_KEY = f"{PRIVATE_PREFIX}tools"
_UNWRAPPED = (
    "scans reminders too, some of them one call late, which can break the prompt cache or block a run. "
    "Wrap it: without_reminders(PIIMiddleware(...))."
)
_Response = ModelResponse[Any]


class ReminderMiddleware(AgentMiddleware[Any, Any]):
    """Runs reminders in a LangChain agent, on the same engine as the nodes.

    List it after summarisation and PII redaction, so that it sees what the model will see, and after
    model fallback, so that it sees which model is called. List it before `LLMToolSelectorMiddleware`, with
    `placement="tool"`, so that tools are picked for the user's request and not for a reminder.

    It adds one graph step to each model call, and another if a rule may `"ask"`. It adds one to each run if a
    reminder has anything to do where a turn ends.

    Args:
        reminders: A `Reminders`, or a list to make one from.
        placement: See `Reminders.view`. `"auto"` goes by each request's model and thread.
        system_note: Append `SYSTEM_PROMPT_NOTE` to the system prompt, except in a thread that began without it.
        private: Keep the ledger out of the agent's input and output. Turn it off for an agent that is
            a node of a graph which has the key too, or the agent rebuilds its ledger at each run.

    Example:
        >>> agent = create_agent(model, tools, middleware=[ReminderMiddleware(reminders)])  # doctest: +SKIP
    """

    @checked
    def __init__(
        self,
        reminders: Reminders | Declarations,
        *,
        placement: Annotated[Placing, choice_of(Placing)] = "auto",
        system_note: bool = True,
        private: bool = True,
    ) -> None:
        self.reminders = reminders if isinstance(reminders, Reminders) else Reminders(reminders)
        self._runner = self.reminders._runner
        if self._runner.messages_key != "messages":
            raise ValueError("A LangChain agent keeps its messages under 'messages'. Leave out messages_key.")
        self._placement = None if placement == "auto" else placement
        self._system_note, self._private = system_note, private
        self.state_schema = _state_schema(self._runner.state_key, private)
        self.__class__ = class_for(type(self), self._runner.setup)

    @property
    def name(self) -> str:
        """LangChain refuses two middleware of one name, so it has the scope in it."""
        return self._name_for(self._runner.setup.scope)

    def _name_for(self, scope: str | None) -> str:
        return type(self).__name__ + (f"[{scope}]".replace(":", "_").replace("|", "_") if scope else "")

    def explain(
        self, state: Any, config: RunnableConfig | None = None, *, model: Any = None, **options: Any
    ) -> list[Verdict]:
        """Do as `Reminders.explain`, with this middleware's placement in the verdicts.

        Pass the agent's `model`. Otherwise `"auto"` goes by `Reminders(model=)`, else by the model that last answered.
        """
        verdicts = self.reminders.explain(state, config, **options)
        messages = read(state.values if isinstance(state, StateSnapshot) else state, "messages", [])
        answered = (read(read(message, "response_metadata"), "model_name") for message in reversed(messages))
        model = model or self._runner.setup.model or next(filter(None, answered), None)
        return with_placement(verdicts, self._choose(model, messages, config)) if model or self._placement else verdicts

    def _choose(self, model: Any, messages: Sequence[Any], config: RunnableConfig | None = None) -> Choice:
        if self._placement:
            return Choice(self._placement, "the middleware was given it")
        return choose_placement(model, self.reminders._placements, config, messages)

    @checked
    def for_subagents(
        self,
        specs: Specs = (),
        *,
        skills: Annotated[Sequence[Any], Must("a list of skill sources", list | tuple)] | None = None,
        general_purpose: Flag = True,
    ) -> list[Any]:
        """Return copies of `deepagents`' subagent specs with this middleware added. Each task has its own latches.

        Args:
            specs: What you would pass as `subagents=`.
            skills: The main agent's `skills=`, which the general-purpose subagent inherits only while it is built in.
            general_purpose: Add a spec that replaces the built-in general-purpose subagent, unless there is one.

        Raises:
            ValueError: A subagent is compiled or remote, so that nothing can be added to it.
        """
        return equipped(with_general_purpose(specs, skills) if general_purpose else specs, self._added_to)

    def _added_to(self, middleware: list[Any], is_fork: bool) -> list[Any]:
        others = [other for other in middleware if isinstance(other, ReminderMiddleware)]
        scopes, scope = [other._runner.setup.scope for other in others], self._runner.setup.scope
        if any(list(other.reminders) == list(self.reminders) for other in others) or (is_fork and scope not in scopes):
            return middleware
        while scope in scopes:  # The subagent has reminders of its own, and two sets in one agent need two scopes.
            scope = f"{scope}-parent" if scope else "parent"
        if scope == self._runner.setup.scope and self._private:
            return [*middleware, self]
        added = copy(self)
        added.state_schema = _state_schema(self._runner.state_key, private=True)
        added.reminders = copy(self.reminders)
        added.reminders._viewer = replace(self.reminders._viewer, scope=scope or "")
        added._runner = added.reminders._runner = replace(self._runner, setup=replace(self._runner.setup, scope=scope))
        return [*middleware, added]

    def before_model(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return run_sync(self._before_call(state, runtime, is_async=False))

    async def abefore_model(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await run_async(self._before_call(state, runtime, is_async=True))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], _Response]) -> Any:
        call = self._call(request, is_async=False)
        while True:
            with call.keeping_holds():
                response = handler(call.request())
            if not run_sync(call.asks_again(response)):
                return run_sync(self._finish(call, request, response))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[_Response]]
    ) -> Any:
        call = self._call(request, is_async=True)
        while True:
            with call.keeping_holds():
                response = await handler(call.request())
            if not await run_async(call.asks_again(response)):
                return await run_async(self._finish(call, request, response))

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with listening(request.tool_call["name"]) as names:
            return run_sync(self._refusal(request, is_async=False)) or noted(handler(request), names)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        with listening(request.tool_call["name"]) as names:
            return await run_async(self._refusal(request, is_async=True)) or noted(await handler(request), names)

    def _read(self, state: Any, runtime: Runtime[Any], is_async: bool) -> RunInputs:
        return self._runner.read(state, current_config(), runtime, is_async=is_async, in_agent=True)

    def _before_call(self, state: Any, runtime: Runtime[Any], *, is_async: bool) -> Steps[dict[str, Any] | None]:
        run = self._read(state, runtime, is_async)
        hooks = [node for node in node_names(run.channels) if node.endswith(".before_model")]
        following = list(dropwhile(f"{self.name}.before_model".__ne__, hooks))[1:]
        run.history_is_final, run.redactors_follow = not following, bool(redactors(following))
        run.warnings = {name: _UNWRAPPED for name in redactors(hooks) if WRAPPED_PREFIX + name not in run.channels}
        return (yield from self._runner.update(run, before_model)) or None

    def _after_answer(self, state: Any, runtime: Runtime[Any], *, is_async: bool) -> Steps[dict[str, Any] | None]:
        run, last = self._read(state, runtime, is_async), state["messages"][-1:]
        # A guardrail's or a limit's last word is no answer, and the model must not be sent past it.
        if not any(said.type == "ai" and has_mark(said, state.get(ANSWER_KEY, "")) for said in last):
            return (yield from self._runner.update(run, close_run)) or None
        run.tools = state.get(_TOOLS_KEY)
        update = yield from self._runner.update(run, partial(step, phase="after_model"))
        return update | {"jump_to": "model"} if "messages" in update else update or None

    def _review(self, state: Any, runtime: Runtime[Any], *, is_async: bool) -> Steps[dict[str, Any] | None]:
        return (yield from self._runner.update(self._read(state, runtime, is_async), review)) or None

    def _refusal(self, request: Any, *, is_async: bool) -> Steps[Any]:
        """Return the result for a call that got past the enforced rules, through other middleware, and breaks one."""
        if not self._runner.setup.can_enforce:
            return None
        run, call = self._read(request.state, get_runtime(), is_async), request.tool_call
        call = call | read(request.state.get(EDITS_KEY), call["id"] or "", {})
        asked, ledger = (
            ToolRequest(name=call["name"], input=call["args"], call_id=call["id"] or ""),
            self._runner.ledger(run),
        )
        result = (ledger and (yield from recheck(self._runner.setup, run, ledger, asked))) or Result()
        yield from self._runner.send(result.events, run)
        return next(iter(result.added), None)

    def _call(self, request: ModelRequest[Any], *, is_async: bool) -> ModelCall:
        nodes = node_names(channels_of(current_config()))
        viewer = replace(self.reminders._viewer, shares=lambda scope: f"{self._name_for(scope)}.before_model" in nodes)
        model = request.model.bind(**request.model_settings) if request.model_settings else request.model
        placement = self._choose(model, ()).in_view
        return ModelCall(self._runner, viewer, placement, request, system_note=self._system_note, is_async=is_async)

    def _finish(
        self, call: ModelCall, request: ModelRequest[Any], response: _Response
    ) -> Steps[_Response | ExtendedModelResponse[Any]]:
        stored, update = yield from call.finish()
        if self._runner.setup.sees_answers and response.result:  # For the hook that sees only how the run ended.
            update[ANSWER_KEY] = mark_of(response.result[-1])
            tools = strings([read(read(tool, "function", tool), "name") for tool in request.tools])
            if self._runner.setup.has_sources or self._runner.setup.roster.at["finish"]:
                update |= {} if tools == request.state.get(_TOOLS_KEY) else {_TOOLS_KEY: tools}
        return ExtendedModelResponse(stored, Command(update=update)) if update else stored


def _state_schema(key: str, private: bool) -> Any:
    marks = (PrivateStateAttr, merge_reminders) if private else (merge_reminders,)  # The reducer must be last.
    keys = {
        key: NotRequired[Annotated[dict[str, Any], *marks]],
        ANSWER_KEY: NotRequired[Annotated[str, PrivateStateAttr, _latest]],
        _TOOLS_KEY: NotRequired[Annotated[list[str], PrivateStateAttr, _latest]],
    }
    return TypedDict("ReminderAgentState", keys)  # type: ignore[operator]


def _latest(earlier: Any, later: Any) -> Any:
    """A reducer, since two scopes in one agent write the key in the same step."""
    return later
