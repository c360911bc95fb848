"""The adapter for `create_agent` and `deepagents`. It needs the `langchain` extra."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from langgraph.runtime import Runtime
from langgraph.types import Command
from typing_extensions import TypedDict

from langgraph_reminders._core.reminder import checked_choice
from langgraph_reminders._core.steps import Steps, run_async, run_sync
from langgraph_reminders._engine.setup import Declarations
from langgraph_reminders._engine.step import Phase
from langgraph_reminders._graph import shortened
from langgraph_reminders._graph.node import current_config
from langgraph_reminders._graph.platform import has_node
from langgraph_reminders._graph.reminders import Reminders
from langgraph_reminders._ledger.history import has_mark, mark_of
from langgraph_reminders._ledger.merge import merge_reminders
from langgraph_reminders._messages.strip import ANSWER_KEY
from langgraph_reminders._messages.view import Placement, placement_for, with_note

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config
    from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
except ImportError as error:
    raise ImportError(
        "ReminderMiddleware needs LangChain: install this package's `langchain` extra, or `pip install langchain`."
    ) from error

__all__ = ["ReminderMiddleware"]

_Response = ModelResponse[Any]


class ReminderMiddleware(AgentMiddleware[Any, Any]):
    """Runs reminders in a LangChain agent, on the same engine as the nodes.

    List it after summarisation and PII redaction, so that it sees what the model will see, and after
    model fallback, so that it sees which model is called. List it before `LLMToolSelectorMiddleware`, with
    `placement="tool"`, so that tools are picked for the user's request and not for a reminder.

    It adds one graph step to each model call. It adds one to each run if a reminder has the `"finish"`
    target or needs `"usage"`.

    Args:
        reminders: A `Reminders`, or a list to make one from.
        placement: See `Reminders.view`. `"auto"` picks `"tool"` for Mistral and DeepSeek, per request.
        system_note: Append `SYSTEM_PROMPT_NOTE` to the system prompt.
        private: Keep the ledger out of the agent's input and output. Turn it off for an agent that is
            a node of a graph which has the key too, or the agent rebuilds its ledger at each run.

    Example:
        >>> agent = create_agent(model, tools, middleware=[ReminderMiddleware(reminders)])  # doctest: +SKIP
    """

    def __init__(
        self,
        reminders: Reminders | Declarations,
        *,
        placement: Placement | Literal["auto"] = "auto",
        system_note: bool = True,
        private: bool = True,
    ) -> None:
        self.reminders = reminders if isinstance(reminders, Reminders) else Reminders(reminders)
        self._runner = self.reminders._runner
        if self._runner.messages_key != "messages":
            raise ValueError("A LangChain agent keeps its messages under 'messages'. Leave out messages_key.")
        self._placement = None if placement == "auto" else checked_choice("placement", placement, Placement)
        self._system_note = system_note
        self.state_schema = _state_schema(self._runner.state_key, private)
        self._sees_answers = any("finish" in one.targets or "usage" in one.needs for one in self.reminders)
        if self._sees_answers:
            # LangChain adds a graph step for each hook that a class overrides, so the class has to vary.
            base: type = type(self)
            self.__class__ = _with_after_agent(base)

    @property
    def name(self) -> str:
        """LangChain refuses two middleware of one name, so it has the scope in it."""
        return self._name_for(self._runner.setup.scope)

    def _name_for(self, scope: str | None) -> str:
        return type(self).__name__ + (f"[{scope}]".replace(":", "_").replace("|", "_") if scope else "")

    def before_model(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return run_sync(self._step("before_model", state, runtime, is_async=False))

    async def abefore_model(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await run_async(self._step("before_model", state, runtime, is_async=True))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], _Response]) -> Any:
        return self._noted(handler(self._viewed(request)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[_Response]]
    ) -> Any:
        return self._noted(await handler(self._viewed(request)))

    def _step(self, phase: Phase, state: Any, runtime: Runtime[Any], *, is_async: bool) -> Steps[dict[str, Any] | None]:
        if phase == "after_model" and not any(
            has_mark(last, state.get(ANSWER_KEY, "")) for last in state["messages"][-1:]
        ):
            return None  # The last word is a guardrail's or a limit's, and the model must not be sent past it.
        update = yield from self._runner.run(phase, state, current_config(), runtime, is_async=is_async)
        if phase == "after_model" and "messages" in update:
            update["jump_to"] = "model"
        return update or None

    def _noted(self, response: _Response) -> _Response | ExtendedModelResponse[Any]:
        """Note which message the model wrote, for the hook that sees only how the run ended."""
        if not (self._sees_answers and response.result):
            return response
        return ExtendedModelResponse(response, Command(update={ANSWER_KEY: mark_of(response.result[-1])}))

    def _viewed(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        stored, config, rules = request.state["messages"], current_config(), []
        if shortened.is_summarised(request.messages, stored):
            switches = self._runner.inputs(request.state, None, config, request.runtime).switches
            rules = [
                one for one in self.reminders if shortened.is_standing_rule(one) and not switches.silences(one.key)
            ]
        viewer = replace(
            self.reminders._viewer,
            shares=lambda scope: has_node(config, f"{self._name_for(scope)}.before_model"),
            without=frozenset(one.key for one in rules),
        )
        placement = self._placement or placement_for(request.model)
        messages: Any = viewer.view(shortened.with_evicted_folds(request.messages, stored), placement)
        if rules:
            messages = shortened.with_rules(messages, rules, self._runner.setup.style)
        if self._system_note:
            return request.override(messages=messages, system_message=with_note(request.system_message))
        return request.override(messages=messages)


@cache
def _with_after_agent(base: type) -> type[ReminderMiddleware]:
    """Add the hook for answers.

    It is `after_agent`, since a jump from `after_model` would skip the other middleware's hooks, such
    as a call limit's count, and would cost a step at every call.
    """

    @hook_config(can_jump_to=["model"])
    def after_agent(self: ReminderMiddleware, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return run_sync(self._step("after_model", state, runtime, is_async=False))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self: ReminderMiddleware, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await run_async(self._step("after_model", state, runtime, is_async=True))

    hooks = {"after_agent": after_agent, "aafter_agent": aafter_agent}
    if any(getattr(base, name) is not getattr(AgentMiddleware, name) for name in hooks):
        raise TypeError(f"{base.__name__} can't override after_agent: its reminders need it. Use another middleware.")
    return type(base.__name__, (base,), hooks)


def _state_schema(key: str, private: bool) -> Any:
    marks = (PrivateStateAttr, merge_reminders) if private else (merge_reminders,)  # The reducer must be last.
    keys = {
        key: NotRequired[Annotated[dict[str, Any], *marks]],
        ANSWER_KEY: NotRequired[Annotated[str, PrivateStateAttr, _latest]],
    }
    return TypedDict("ReminderAgentState", keys)  # type: ignore[operator]


def _latest(earlier: str, later: str) -> str:
    """A reducer, since two scopes in one agent write the key in the same step."""
    return later
