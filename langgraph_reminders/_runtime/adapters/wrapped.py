"""A chat model with the engine's loop around it."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.runnables.config import merge_configs

from langgraph_reminders._compat.langgraph import channels_of, is_state_graph, state_in, write
from langgraph_reminders._compat.models import bound_tools, window_of
from langgraph_reminders._runtime.adapters.gate import Gate, piece_of
from langgraph_reminders._runtime.adapters.model_call import ModelCall
from langgraph_reminders._runtime.adapters.model_node import UNWIRED, ModelNodeRun, model_node_of
from langgraph_reminders._runtime.adapters.runner import Runner, current_runtime
from langgraph_reminders._runtime.engine.judge import Attempt, Secrecy
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.note import in_own_prompt, with_note
from langgraph_reminders._runtime.transcript.placement import choose_placement
from langgraph_reminders._runtime.transcript.record import as_messages, read
from langgraph_reminders._support.steps import (
    Output,
    Steps,
    iterate_async,
    iterate_sync,
    next_item,
    run_async,
    run_sync,
    settled,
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

    def invoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return run_sync(self._steps(input, config, kwargs, "invoke"))

    async def ainvoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await run_async(self._steps(input, config, kwargs, "ainvoke"))

    def stream(self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        return iterate_sync(self._steps(input, config, kwargs, "stream"))

    def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        return iterate_async(self._steps(input, config, kwargs, "astream"))

    def _steps(self, input: Any, given: RunnableConfig | None, kwargs: dict[str, Any], method: str) -> Steps[Any]:
        runner, config = self._runner, ensure_config(given)
        node = model_node_of(runner, config)
        run = self._read(_as_request(input), node, config, is_async=method.startswith("a"))
        stored = self._stored_ledger(run, node)
        model = self._model.bind(**kwargs) if kwargs else self._model
        call = (_Streamed if method.endswith("stream") else _Invoked)(runner, run, model, method)

        ledger = (yield from runner.open_for_step(stored, run)) if run.messages else None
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
        run = runner.read(state, config, current_runtime(), messages=history, is_async=is_async)
        run.channels = node.channels if node else run.channels
        run.request = request
        run.offered = bound_tools(self._model)
        run.window = window_of(self._model)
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


class _Invoked(ModelCall):
    def __init__(self, runner: Runner, run: RunInputs, model: Runnable[Any, Any], method: str) -> None:
        super().__init__(runner, run, choose_placement(model, runner.placements, run.config).in_view)
        self.has_note = False
        self._model = model
        self._call = getattr(model, method)
        self._output: Any = None

    def without_reminders(self) -> Steps[Any]:
        return (yield from settled(self._call(self.run.request, self.run.config)))

    def call(self, messages: list[BaseMessage], config: RunnableConfig, secrecy: Secrecy) -> Steps[Attempt]:
        if self.has_note and messages[0].type == "system":
            messages = [with_note(messages[0]), *messages[1:]]  # type: ignore[arg-type]
        elif self.has_note:
            messages = in_own_prompt(messages, self._model) or [with_note(None), *messages]
        listener = _LastMessage()
        self._output = yield from self._run(messages, merge_configs(config, {"callbacks": [listener]}), secrecy)
        if isinstance(self._output, AIMessage):
            return Attempt(self._output)
        # The model has a parser after it, as for structured output.
        raw = read(self._output, "raw")
        message = raw if isinstance(raw, AIMessage) else listener.message or AIMessage(str(self._output))
        answered = frozenset(call["id"] or "" for call in message.tool_calls)
        return Attempt(message, is_structured=True, answered=answered, is_stored=message is raw)

    def _run(self, messages: list[BaseMessage], config: RunnableConfig, secrecy: Secrecy) -> Steps[Any]:
        return (yield from settled(self._call(messages, config)))

    def result(self, reply: AIMessage) -> Steps[Any]:
        if isinstance(self._output, AIMessage):
            return reply
        has_raw = isinstance(self._output, dict) and isinstance(self._output.get("raw"), AIMessage)
        return {**self._output, "raw": reply} if has_raw else self._output
        yield


class _Streamed(_Invoked):
    """The caller adds the chunks up, and stores the sum. So that must be the reply, with its aside."""

    _gate: Gate[AIMessageChunk]

    def without_reminders(self) -> Steps[Any]:
        chunks = self._call(self.run.request, self.run.config)
        while (chunk := (yield from next_item(chunks))) is not None:
            yield Output(chunk)

    def _run(self, messages: list[BaseMessage], config: RunnableConfig, secrecy: Secrecy) -> Steps[Any]:
        self._gate = Gate(secrecy)
        chunks, whole = self._call(messages, config), None
        while (chunk := (yield from next_item(chunks))) is not None:
            whole = _added(whole, chunk)
            if isinstance(chunk, AIMessage):
                # The numbered blocks of two attempts would be added into one another.
                self._gate.is_shut |= secrecy != "nothing" and isinstance(chunk.content, list) and bool(chunk.content)
                yield from map(Output, self._gate.admit(chunk, piece_of(chunk)))  # type: ignore[arg-type]
        return message_chunk_to_message(whole) if isinstance(whole, AIMessageChunk) else whole

    def take_back(self, words: AIMessage, stays: bool) -> Steps[bool]:
        was_seen = yield from super().take_back(words, stays)
        if not self._gate.seen:
            return was_seen
        # The caller has these words already, so they stay at the start of its reply.
        yield Output(AIMessageChunk(content=self._gate.rest_of(words).text + "\n\n"))
        self._gate = Gate("all")
        return False

    def release(self, reply: AIMessage) -> Steps[None]:
        yield from super().release(reply)
        if isinstance(self._output, AIMessage):
            self._released = reply
            yield from map(Output, self._gate.drain() if reply is self.attempt else [self._gate.rest_of(reply)])

    def result(self, reply: AIMessage) -> Steps[Any]:
        if not isinstance(self._output, AIMessage):
            yield Output((yield from super().result(reply)))
        elif added := {
            key: value for key, value in reply.response_metadata.items() if key not in self._released.response_metadata
        }:
            yield Output(AIMessageChunk(content="", id=reply.id, response_metadata=added))


def _added(whole: Any, chunk: Any) -> Any:
    """Add chunks up as LangChain does: a parser's partial results replace one another."""
    try:
        return chunk if whole is None else whole + chunk
    except TypeError:
        return chunk


class _LastMessage(BaseCallbackHandler):
    run_inline = True
    message: AIMessage | None = None

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for generation in response.generations[0][:1] if response.generations else ():
            if isinstance(generation, ChatGeneration) and isinstance(generation.message, AIMessage):
                self.message = generation.message
