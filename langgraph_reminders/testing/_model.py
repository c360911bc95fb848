"""A chat model that follows a script."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from threading import Lock
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import PrivateAttr

from langgraph_reminders import fingerprint, is_synthetic_reminder

Line = str | AIMessage | ToolCall | Sequence[ToolCall] | BaseException


def call(name: str, /, **args: Any) -> ToolCall:
    """Return a tool call for a script. The model gives it an id."""
    return ToolCall(name=name, args=args, id=None, type="tool_call")


class ScriptedModel(BaseChatModel):
    """Answers from a script, and records what it was sent.

    Args:
        script: A list with a line for each call, or a function from the request to a line, which suits
            restarts and concurrent threads. A line is a text, a `call()`, a list of calls to make in
            parallel, an `AIMessage`, or an exception to raise.
        **fields: `model_name`, and those of any chat model, such as `profile`.

    Example:
        >>> model = ScriptedModel([call("search", query="owls"), "Owls are birds."])
        >>> model.invoke("What are owls?").tool_calls[0]["args"]
        {'query': 'owls'}
    """

    model_name: str = "scripted"
    _script: Any = PrivateAttr()
    _requests: list[list[BaseMessage]] = PrivateAttr(default_factory=list)
    _lock: Any = PrivateAttr(default_factory=Lock)

    def __init__(self, script: Sequence[Line] | Callable[[list[BaseMessage]], Line], **fields: Any) -> None:
        super().__init__(**fields)
        self._script = script if callable(script) else [script] if isinstance(script, str) else list(script)

    @property
    def requests(self) -> list[list[BaseMessage]]:
        """The messages of each call so far."""
        return self._requests

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> "ScriptedModel":
        """Ignore the tools: the script says what is called."""
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._answer(messages))])

    def _stream(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        answer = self._answer(messages)
        *words, last = (
            re.split(r"(?<=\s)(?=\S)", answer.content) if isinstance(answer.content, str) else [answer.content]
        )
        for word in words:
            yield ChatGenerationChunk(message=AIMessageChunk(content=word, id=answer.id))
        calls = [(made, json.dumps(made["args"])) for made in answer.tool_calls]
        fields = answer.model_dump(include={"id", "additional_kwargs", "response_metadata", "usage_metadata"})
        chunks = [
            tool_call_chunk(name=made["name"], args=text, id=made["id"], index=i)
            for i, (made, text) in enumerate(calls)
        ]
        yield ChatGenerationChunk(
            message=AIMessageChunk(content=last, tool_call_chunks=chunks, chunk_position="last", **fields)
        )

    def _answer(self, messages: list[BaseMessage]) -> AIMessage:
        with self._lock:
            self._requests.append(list(messages))
            count = len(self._requests)
        if not callable(self._script) and count > len(self._script):
            raise AssertionError(f"The model was called {count} times, and its script has {len(self._script)} lines.")
        line = self._script(messages) if callable(self._script) else self._script[count - 1]
        if isinstance(line, BaseException):
            raise line
        if isinstance(line, str):
            line = AIMessage(line)
        elif not isinstance(line, AIMessage):
            line = AIMessage("", tool_calls=[line] if isinstance(line, dict) else list(line))

        # Ids come from the conversation, so that a restarted run makes the same ones.
        last = next((message for message in reversed(messages) if not is_synthetic_reminder(message)), None)
        answers = [message.type for message in messages].count("ai")
        seed = fingerprint(answers, last and (getattr(last, "tool_call_id", None) or last.text))
        calls = [{**made, "id": made["id"] or f"call_{seed}_{i}"} for i, made in enumerate(line.tool_calls)]
        metadata = {"model_name": self.model_name, **line.response_metadata}
        return line.model_copy(update={"tool_calls": calls, "response_metadata": metadata})
