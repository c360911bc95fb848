"""What `wire` does around the node that runs the tools: ask a person, and check each call once more."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, convert_to_openai_messages
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from langgraph_reminders._compat.langgraph import channels_of, messages_key_of, state_in, tools_in
from langgraph_reminders._runtime.adapters.guard import UNNAMED, GivenUp, Guard, Refused
from langgraph_reminders._runtime.adapters.runner import Runner, current_runtime
from langgraph_reminders._runtime.engine.review import review
from langgraph_reminders._runtime.transcript.held import missing_result, with_edit, without_calls
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.record import as_message, read
from langgraph_reminders._support.steps import Steps, settled

RunNode = Callable[[Any], Any]


@dataclass
class ToolCheck:
    """The check at one node.

    Attributes:
        way_back: Returns where to go if the node is not run at all.
    """

    runner: Runner
    name: str
    runnable: object
    way_back: Callable[[], str | None]

    def around_tools(self, given: Any, config: RunnableConfig, node: RunNode, is_async: bool) -> Steps[Any]:
        batch = self._batch(given, config)
        guard = self._guard(batch, config, is_async)
        yield from guard.check.find_questions(batch.calls)
        calls, answers = yield from review(guard.check, batch.calls)
        calls = yield from guard.admit(calls)
        answers += guard.refused.values()

        if batch.calls and not calls:
            return batch.update(answers, goto=self.way_back())
        try:
            output = yield from guard.watch(lambda: node(given if calls == batch.calls else batch.with_only(calls)))
        except (Refused, GivenUp):  # The node calls its tools itself, and has lost the results of the earlier ones.
            results = [guard.refused.get(call["id"]) or missing_result(call) for call in calls]
            return batch.update([*answers, *results], goto=self.way_back())
        if not answers:
            return output
        return [Command(update=batch.update(answers)), *(output if _is_several(output) else [output])]

    def around_another(self, given: Any, config: RunnableConfig, node: RunNode, is_async: bool) -> Steps[Any]:
        """Any node could run our model's calls, though `wire` was not told of it. Another agent's are not ours."""
        batch = self._batch(given, config)
        guard = self._guard(batch, config, is_async) if batch.calls else None
        if guard is None or not guard.check.awaits_last_reply():
            return (yield from settled(node(given)))
        if tools_in(self.runnable):
            return (yield from self.around_tools(given, config, node, is_async))
        guard.calls = batch.calls
        with suppress(Refused):
            output = yield from guard.watch(lambda: node(given))
        if guard.refused:  # We don't know how this node would answer a call.
            raise ValueError(UNNAMED.format(node=self.name))
        return output

    def _batch(self, given: Any, config: RunnableConfig) -> "_Batch":
        key = messages_key_of(self.runnable) or self.runner.messages_key
        return _Batch.handed_over(given, state_in(channels_of(config)), key)

    def _guard(self, batch: "_Batch", config: RunnableConfig, is_async: bool) -> Guard:
        state = self.runner.whole_state(batch.state, channels_of(config))
        run = self.runner.read(state, config, current_runtime(), messages=batch.messages, is_async=is_async)
        return Guard(self.runner, run)


def _is_several(output: Any) -> bool:
    return isinstance(output, list | tuple) and any(isinstance(item, Command) for item in output)


@dataclass
class _Batch:
    """The calls that a tool node is handed: in a state, or by `Send` as a list, as one call or beside a state."""

    given: Any
    state: Any
    key: str
    messages: Sequence[Any]
    calls: list[ToolCall]
    is_sent: bool

    @classmethod
    def handed_over(cls, given: Any, graph_state: Any, preferred_key: str) -> "_Batch":
        sent = given if isinstance(given, list) else [read(given, "tool_call") or given]
        is_sent = bool(sent) and all(
            isinstance(call, Mapping) and {"name", "args", "id"} <= call.keys() for call in sent
        )
        state = graph_state if is_sent else given
        key, messages = _conversation(state, preferred_key)
        if is_sent:
            return cls(given, state, key, messages, sent, is_sent)
        # A `ToolNode` runs every call of the last reply, even one that has a result.
        calls = next((list(reply.tool_calls) for _, reply in History(messages).replies()), [])
        if not messages:  # The payload is the graph's own, so its calls are seen only as their tools start.
            key, messages = _conversation(graph_state, preferred_key)
        return cls(given, state, key, messages, calls, is_sent)

    def with_only(self, calls: list[ToolCall]) -> Any:
        """Return the node's input with these calls in place of its own."""
        if self.is_sent:
            if isinstance(self.given, list):
                return calls
            return {**self.given, "tool_call": calls[0]} if read(self.given, "tool_call") else calls[0]
        index, reply = next(History(self.messages).replies())
        reply = without_calls(reply, {call["id"] for call in self.calls} - {call["id"] for call in calls})
        for call in calls:
            reply = with_edit(reply, call)
        messages = [*self.messages[:index], _in_form_of(self.messages[index], reply), *self.messages[index + 1 :]]
        if isinstance(self.given, list):
            return messages
        if isinstance(self.given, Mapping):
            return {**self.given, self.key: messages}
        state = copy(self.given)
        object.__setattr__(state, self.key, messages)  # It may be a frozen dataclass.
        return state

    def update(self, results: Sequence[BaseMessage], goto: str | None = None) -> Any:
        is_bare_list = isinstance(self.given, list) and not self.is_sent
        update = list(results) if is_bare_list else {self.key: list(results)}
        return Command(update=update, goto=goto) if goto else update


def _in_form_of(stored: Any, reply: AIMessage) -> Any:
    """A node that keeps its messages as dicts expects one."""
    if not isinstance(stored, Mapping):
        return reply
    return convert_to_openai_messages(reply) if "role" in stored else reply.model_dump()


def _is_conversation(value: object) -> bool:
    """Any node is checked, and its lists may hold anything."""
    if not isinstance(value, list) or not value:
        return False
    try:
        as_message(value[-1])
    except (NotImplementedError, ValueError, TypeError, KeyError):
        return False
    return True


def _conversation(state: Any, preferred_key: str) -> tuple[str, Sequence[Any]]:
    """Return the list of messages whose calls are due, and its key. A graph may keep several lists, under any keys."""
    values = state if isinstance(state, Mapping) else getattr(state, "__dict__", {preferred_key: state})
    lists = {key: value for key, value in values.items() if _is_conversation(value)}
    due = [key for key, value in lists.items() if isinstance(value[-1], AIMessage) and value[-1].tool_calls]
    key = due[0] if due and preferred_key not in due else preferred_key
    return key, lists.get(key, [])
