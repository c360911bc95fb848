"""The adapter for `create_agent` and `deepagents`. It needs the `langchain` extra."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from langchain_core.messages import BaseMessage
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from langgraph_reminders._engine.setup import Declarations
from langgraph_reminders._engine.step import Phase
from langgraph_reminders._ledger.merge import merge_reminders
from langgraph_reminders._messages.fold import Note
from langgraph_reminders._messages.render import render
from langgraph_reminders._messages.view import Placement, after_summary, placement_for, with_note
from langgraph_reminders._nodes.node import current_config
from langgraph_reminders._nodes.platform import has_node
from langgraph_reminders._nodes.reminders import Reminders
from langgraph_reminders._vocabulary.reminder import Reminder, checked_choice
from langgraph_reminders._vocabulary.steps import Steps, run_async, run_sync

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config
    from langchain.agents.middleware.types import PrivateStateAttr
except ImportError as error:
    raise ImportError(
        "ReminderMiddleware needs LangChain: install this package's `langchain` extra, or `pip install langchain`."
    ) from error

__all__ = ["ReminderMiddleware"]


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
            a node of a graph which has the key too, or the agent forgets its ledger after each run.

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
        if any("finish" in one.targets or "usage" in one.needs for one in self.reminders):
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

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._viewed(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(self._viewed(request))

    def _step(self, phase: Phase, state: Any, runtime: Runtime[Any], *, is_async: bool) -> Steps[dict[str, Any] | None]:
        update = yield from self._runner.run(phase, state, current_config(), runtime, is_async=is_async)
        if phase == "after_run" and "messages" in update:
            update["jump_to"] = "model"
        return update or None

    def _viewed(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        rules = self._rules_to_carry(request)
        viewer = replace(
            self.reminders._viewer,
            shares=lambda scope: has_node(current_config(), f"{self._name_for(scope)}.before_model"),
            without=frozenset(one.key for one in rules),
        )
        messages: Any = viewer.view(request.messages, self._placement or placement_for(request.model))
        if rules:
            style = self._runner.setup.style
            messages = after_summary(messages, [Note(render(str(r.text), r.style or style, r.name)) for r in rules])
        if self._system_note:
            return request.override(messages=messages, system_message=with_note(request.system_message))
        return request.override(messages=messages)

    def _rules_to_carry(self, request: ModelRequest[Any]) -> list[Reminder]:
        """deepagents summarises inside the model call, after our hook, and state shows it one call late.

        So that no call goes without the pinned rules, the view moves them to the end of such a summary.
        """
        stored = request.state["messages"]
        if not (request.messages and _is_summary(request.messages[0])) or (stored and _is_summary(stored[0])):
            return []
        switches = self._runner.inputs(request.state, None, current_config(), request.runtime).switches
        return [one for one in self.reminders if _is_standing_rule(one) and not switches.silences(one.key)]


def _is_summary(message: BaseMessage) -> bool:
    return message.additional_kwargs.get("lc_source") == "summarization"


def _is_standing_rule(one: Reminder) -> bool:
    """Return whether a reminder is a fixed text that belongs in every call, as `pinned` makes."""
    limited = one.cooldown or one.max_fires or one.max_fires_per_turn
    everywhere = repr(one.when) == "always()" and {"user", "steer"} <= set(one.targets)
    return isinstance(one.text, str) and one.skip_unchanged and everywhere and not limited


@cache
def _with_after_agent(base: type) -> type[ReminderMiddleware]:
    """Add the hook for answers.

    It is `after_agent`, since a jump from `after_model` would skip the other middleware's hooks, such
    as a call limit's count, and would cost a step at every call.
    """

    @hook_config(can_jump_to=["model"])
    def after_agent(self: ReminderMiddleware, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return run_sync(self._step("after_run", state, runtime, is_async=False))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self: ReminderMiddleware, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await run_async(self._step("after_run", state, runtime, is_async=True))

    return type(base.__name__, (base,), {"after_agent": after_agent, "aafter_agent": aafter_agent})


def _state_schema(key: str, private: bool) -> Any:
    marks = (PrivateStateAttr, merge_reminders) if private else (merge_reminders,)  # The reducer must be last.
    return TypedDict("ReminderAgentState", {key: NotRequired[Annotated[dict[str, Any], *marks]]})  # type: ignore[operator]
