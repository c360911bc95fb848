"""The engine's loop inside an agent's model node, next to the model, wherever our middleware is listed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from langgraph_reminders._compat.models import provider_keeps_replies, window_of
from langgraph_reminders._runtime.adapters.model_call import ModelCall
from langgraph_reminders._runtime.adapters.runner import PASSED_KEY, Runner, current_config
from langgraph_reminders._runtime.engine.judge import Attempt, Secrecy
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.note import in_own_prompt, with_note
from langgraph_reminders._runtime.transcript.placement import Placement, choose_placement
from langgraph_reminders._support.steps import Steps, run_async, run_sync, setting, settled
from langgraph_reminders.middleware._chain import later_middleware, with_update

Handler = Callable[[ModelRequest[Any]], Any]


def around_model(
    runner: Runner,
    request: ModelRequest[Any],
    handler: Handler,
    *,
    placement: Placement | None,
    system_note: bool,
    is_async: bool,
) -> Steps[Any]:
    """Let the middleware that are listed later prepare the request, and then take the step.

    So no summariser, guard or tool selector sees a reminder, and a fallback model gets its own placement.
    """
    run = runner.read(request.state, current_config(), request.runtime, is_async=is_async)
    if sum(key.startswith(PASSED_KEY) for key in run.channels) > 1:
        raise ValueError("An agent takes one ReminderMiddleware. Put all of its reminders in one list.")
    stored = request.state.get(runner.state_key)
    if not run.messages or not (first := (yield from runner.open_for_step(stored, run))):
        return (yield from settled(handler(request)))
    has_note = system_note and not first.section.adopted
    unused = [first]
    update: dict[str, Any] = {}
    later, call_model = later_middleware(handler) or (None, handler)

    def take_step(request: ModelRequest[Any]) -> Steps[ModelResponse[Any]]:
        # A middleware that tries again has thrown the last try away, with all that it spent.
        ledger: Ledger | None = unused.pop() if unused else (yield from runner.open_for_step(stored, run))
        assert ledger is not None
        call = _AgentCall(runner, run, request, call_model, placement)
        step, written = yield from call.take_step(ledger, has_note=has_note)
        update.update(written)
        if call.attempt is None:  # The rules have ended the turn.
            return ModelResponse([*step.seen, step.reply])
        return replace(call.response, result=[*step.seen, step.reply, *call.response.result[1:]])

    def innermost(request: ModelRequest[Any]) -> Any:
        return run_async(take_step(request)) if is_async else run_sync(take_step(request))

    request = _with_note(request) if has_note else request
    response = yield from settled(later(request, innermost) if later else innermost(request))
    return with_update(response, update) if update else response  # A later one may answer in the model's place.


def _with_note(request: ModelRequest[Any]) -> ModelRequest[Any]:
    if request.system_message is None and (noted := in_own_prompt(request.messages, request.model)):
        return request.override(messages=noted)  # type: ignore[arg-type]
    return request.override(system_message=with_note(request.system_message))


class _AgentCall(ModelCall):
    response: ModelResponse[Any]

    def __init__(
        self, runner: Runner, run: RunInputs, request: ModelRequest[Any], handler: Handler, placement: Placement | None
    ) -> None:
        model = request.model.bind(**request.model_settings) if request.model_settings else request.model
        window = window_of(request.model)
        run = replace(run, config=current_config(), request=request.messages, offered=request.tools, window=window)
        run.provider_keeps_replies = provider_keeps_replies(request.model)
        super().__init__(runner, run, placement or choose_placement(model, runner.placements).in_view)
        self._request = request
        self._handler = handler

    def call(self, messages: list[BaseMessage], config: RunnableConfig, secrecy: Secrecy) -> Steps[Attempt]:
        with setting(var_child_runnable_config, config):
            self.response = yield from settled(self._handler(self._request.override(messages=messages)))  # type: ignore[arg-type]
        # A structured answer that is written as a call comes with its result.
        reply, *results = self.response.result
        answered = frozenset(result.tool_call_id for result in results if isinstance(result, ToolMessage))
        return Attempt(reply, self.response.structured_response is not None, answered)
