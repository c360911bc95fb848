"""A chat model with the engine's loop around it."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import BaseMessage
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks, ensure_config

from langgraph_reminders._compat.langgraph import channels_of, is_state_graph, state_in, write
from langgraph_reminders._compat.models import bound_tools, provider_keeps_replies, runnables_in, window_of
from langgraph_reminders._runtime.adapters.model_node import UNWIRED, ModelNodeRun, graph_loop, model_node_of
from langgraph_reminders._runtime.adapters.runnable_call import InvokedCall, StreamedCall
from langgraph_reminders._runtime.adapters.runner import Runner, current_runtime
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.record import as_messages
from langgraph_reminders._support.steps import (
    Steps,
    iterate_async,
    iterate_sync,
    run_async,
    run_sync,
)

_COMPARED = 8


class WrappedModel(Runnable[LanguageModelInput, Any]):
    """What `Reminders.wrap` returns. It has the attributes of the model inside."""

    def __init__(self, runner: Runner, model: Runnable[Any, Any]) -> None:
        self._runner = runner
        self._model = model

    def __repr__(self) -> str:
        return f"<{self._model!r} with reminders>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._model, name)

    def bind_tools(self, *args: Any, **kwargs: Any) -> "WrappedModel":
        return WrappedModel(self._runner, self._model.bind_tools(*args, **kwargs))  # type: ignore[attr-defined]

    def with_structured_output(self, *args: Any, **kwargs: Any) -> "WrappedModel":
        return WrappedModel(self._runner, self._model.with_structured_output(*args, **kwargs))  # type: ignore[attr-defined]

    def with_fallbacks(self, fallbacks: Sequence[Runnable[Any, Any]], **kwargs: Any) -> RunnableWithFallbacks[Any, Any]:
        """A fallback answers in this model's place, so it gets the reminders too."""
        wrapped = [one if _is_wrapped(one) else WrappedModel(self._runner, one) for one in fallbacks]
        return super().with_fallbacks(wrapped, **kwargs)

    def invoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return run_sync(self._steps(input, config, kwargs, "invoke"), graph_loop())

    async def ainvoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await run_async(self._steps(input, config, kwargs, "ainvoke"))

    def stream(self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        return iterate_sync(self._steps(input, config, kwargs, "stream"), graph_loop())

    def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        return iterate_async(self._steps(input, config, kwargs, "astream"))

    def _steps(self, input: Any, given: RunnableConfig | None, kwargs: dict[str, Any], method: str) -> Steps[Any]:
        runner = self._runner
        config = ensure_config(given)
        node = model_node_of(runner, config)
        run = self._read(_as_request(input), node, config, is_async=method.startswith("a"))
        model = self._model.bind(**kwargs) if kwargs else self._model
        call = (StreamedCall if method.endswith("stream") else InvokedCall)(runner, run, model, method)

        if node is None and runner.passed_key in run.channels:
            return (yield from _as_bystander(call))
        ledger = (yield from runner.open_for_step(self._stored_ledger(run, node), run)) if run.messages else None
        if ledger is None:
            return (yield from call.without_reminders())
        call.has_note = _has_note(ledger, run.request or [])
        step, update = yield from call.take_step(ledger, has_note=call.has_note)
        if node:
            node.keep(step, update)
        elif runner.state_key in run.channels:
            write(config, update)
        return (yield from call.result(step.reply))

    def _read(
        self, request: list[BaseMessage], node: ModelNodeRun | None, config: RunnableConfig, is_async: bool
    ) -> RunInputs:
        runner = self._runner
        state = node.state if node else state_in(channels_of(config))
        history = _history_behind(request, state, runner.messages_key)
        if node:
            history = node.with_own_steps(history, request)
            state = runner.whole_state(state, node.channels)
        run = runner.read(state, config, current_runtime(), messages=history, is_async=is_async)
        run.channels = node.channels if node else run.channels
        run.request = request
        run.offered = bound_tools(self._model)
        run.window = window_of(self._model)
        run.provider_keeps_replies = provider_keeps_replies(self._model)
        return run

    def _stored_ledger(self, run: RunInputs, node: ModelNodeRun | None) -> Any:
        """Outside a `StateGraph` there is none, so it is rebuilt from the messages at each call."""
        runner = self._runner
        in_graph = is_state_graph(run.channels)
        lacks_ledger = in_graph and runner.state_key not in run.channels
        lacks_check = runner.setup.can_enforce if in_graph else runner.setup.asks
        if node is None and (lacks_ledger or lacks_check):
            raise ValueError(UNWIRED.format(node=run.config.get("metadata", {}).get("langgraph_node", "model")))
        if node and node.goes_on_in(run.request or []):
            return node.update[runner.state_key]
        return runner.in_channel(run, runner.state_key)


def _as_bystander(call: InvokedCall) -> Steps[Any]:
    """A node that `wire` was not told of has another job, such as a summary. One that calls tools is an agent."""
    output = yield from call.without_reminders()
    if any(made["name"] in call.run.tools for made in getattr(output, "tool_calls", ())):
        node = call.run.config.get("metadata", {}).get("langgraph_node")
        raise ValueError(
            f"The wrapped model has called a tool in the node {node!r}, where no reminder can judge that. List the "
            "node in wire(model=[...]), or give it the model that is not wrapped."
        )
    return output


def _is_wrapped(model: Runnable[Any, Any]) -> bool:
    return isinstance(model, WrappedModel) or any(map(_is_wrapped, runnables_in(model)))


def _as_request(input: Any) -> list[BaseMessage]:
    if isinstance(input, PromptValue):
        return input.to_messages()
    if isinstance(input, Mapping):
        raise TypeError("A wrapped model takes messages. Put a prompt before it: prompt | reminders.wrap(model).")
    return as_messages([input] if isinstance(input, str | BaseMessage) else input)


def _history_behind(request: list[BaseMessage], state: Any, key: str) -> Sequence[Any]:
    """Return the stored messages that a request was made from. A graph may keep several lists, under any keys."""
    values = state if isinstance(state, Mapping) else getattr(state, "__dict__", {key: state})
    lists = {name: value for name, value in values.items() if isinstance(value, list) and value}
    places = {_identity(message): place for place, message in enumerate(request[-_COMPARED:])}

    def likeness(name: str) -> tuple[int, int, bool]:
        """How late in the request the list ends, and how much of its end is there."""
        shared = [places.get(_identity(item), -1) for item in lists[name][-_COMPARED:]]
        return shared[-1], len(shared) - shared.count(-1), name == key

    closest = max(lists, key=likeness, default=None)
    if closest is not None and likeness(closest)[0] >= 0:
        return lists[closest]
    return lists.get(key) or [message for message in request if message.type != "system"]


def _identity(item: object) -> object:
    return getattr(item, "id", None) or id(item)


def _has_note(ledger: Ledger, request: Sequence[BaseMessage]) -> bool:
    """A thread's system prompt must not change, or it would lose its cache, and Claude would refuse its thinking."""
    if ledger.section.began_with_view:
        return request[0].type == "system" if request else False
    return not ledger.section.adopted
