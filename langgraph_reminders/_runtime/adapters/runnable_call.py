"""Calling the `Runnable` inside a wrapped model, by `invoke` or by `stream`."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import merge_configs, var_child_runnable_config

from langgraph_reminders._compat.langgraph import tools_of
from langgraph_reminders._runtime.adapters.gate import Gate, piece_of
from langgraph_reminders._runtime.adapters.model_call import ModelCall
from langgraph_reminders._runtime.adapters.runner import Runner
from langgraph_reminders._runtime.adapters.writes import map_messages
from langgraph_reminders._runtime.engine.judge import Attempt, Secrecy
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.transcript.note import in_own_prompt, with_note
from langgraph_reminders._runtime.transcript.placement import choose_placement
from langgraph_reminders._support.steps import (
    Output,
    Steps,
    next_item,
    setting,
    settled,
)


class InvokedCall(ModelCall):
    """`method` names the model's method: `invoke` or `ainvoke`."""

    def __init__(self, runner: Runner, run: RunInputs, model: Runnable[Any, Any], method: str) -> None:
        super().__init__(runner, run, choose_placement(model, runner.placements, run.config).in_view)
        self.has_note = False
        self._model = model
        self._call = getattr(model, method)
        self._output: Any = None
        self._raw: AIMessage | None = None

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
        self._raw = _reply_in(self._output)
        message = self._raw or listener.message or AIMessage(str(self._output))
        # It may still call one of the graph's tools, and is then not answering yet.
        tools = tools_of(config)
        answered = frozenset(call["id"] or "" for call in message.tool_calls if call["name"] not in tools)
        is_answer = bool(answered) or not message.tool_calls
        return Attempt(message, is_structured=is_answer, answered=answered, is_stored=message is self._raw)

    def _run(self, messages: list[BaseMessage], config: RunnableConfig, secrecy: Secrecy) -> Steps[Any]:
        # A bound model adds the running node's callbacks to those it is given, and would stream past the gates.
        with setting(var_child_runnable_config, config):
            return (yield from settled(self._call(messages, config)))

    def result(self, reply: AIMessage) -> Steps[Any]:
        """Return what the model would have, with the reply that stands in place of its message."""
        yield from ()  # Only a stream hands anything out before its end.
        if isinstance(self._output, AIMessage):
            return reply
        return map_messages(self._output, lambda message: [reply if message is self._raw else message])


class StreamedCall(InvokedCall):
    """The caller adds the chunks up, and stores the sum. So that must be the reply, with its aside."""

    _gate: Gate[AIMessageChunk]

    def without_reminders(self) -> Steps[Any]:
        chunks = self._call(self.run.request, self.run.config)
        whole = None
        while (chunk := (yield from next_item(chunks))) is not None:
            whole = _added(whole, chunk)
            yield Output(chunk)
        return whole

    def _run(self, messages: list[BaseMessage], config: RunnableConfig, secrecy: Secrecy) -> Steps[Any]:
        self._gate = Gate(secrecy)
        chunks = self._call(messages, config)
        whole = None
        while (chunk := (yield from _next_chunk(chunks, config))) is not None:
            whole = _added(whole, chunk)
            if isinstance(chunk, AIMessage):
                # The numbered blocks of two attempts would be added into one another.
                has_blocks = isinstance(chunk.content, list) and len(chunk.content) > 0
                if has_blocks and secrecy != "nothing":
                    self._gate.is_shut = True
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
            is_as_written = reply is self.attempt
            rest = self._gate.drain() if is_as_written else [self._gate.rest_of(reply)]
            yield from map(Output, rest)

    def result(self, reply: AIMessage) -> Steps[Any]:
        if not isinstance(self._output, AIMessage):
            yield Output((yield from super().result(reply)))
            return
        streamed = self._released.response_metadata
        if added := {key: value for key, value in reply.response_metadata.items() if key not in streamed}:
            yield Output(AIMessageChunk(content="", id=reply.id, response_metadata=added))


def _reply_in(output: Any) -> AIMessage | None:
    """Return the model's message, if the parser has handed it on, as under `"raw"`."""
    found: list[BaseMessage] = []

    def note(message: BaseMessage) -> list[BaseMessage]:
        found.append(message)
        return [message]

    map_messages(output, note)
    return next((message for message in reversed(found) if isinstance(message, AIMessage)), None)


def _next_chunk(chunks: Any, config: RunnableConfig) -> Steps[Any]:
    """Set the config for one chunk only, as the caller's own code runs between two."""
    with setting(var_child_runnable_config, config):
        return (yield from next_item(chunks))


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
