"""The playground's agent: a model, two harmless tools and the reminders, on one thread."""

import operator
import random
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage, message_chunk_to_message
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import StateSnapshot

from langgraph_reminders import Reminders, ReminderState
from langgraph_reminders._support.steps import in_thread

MAX_STEPS = 50
_NODES_A_STEP = 2
_SECONDS_TO_NOTICE_CTRL_C = 0.1
_SYSTEM = "You are a helpful assistant in a terminal. Use your tools for arithmetic and dice."
_OPERATIONS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}


@tool
def calculate(operation: Literal["add", "subtract", "multiply", "divide"], a: float, b: float) -> str:
    """Do one arithmetic operation on a and b."""
    return f"{_OPERATIONS[operation](a, b):.15g}"


@tool
def roll_die(sides: int = 6) -> str:
    """Roll one die."""
    if sides < 2:
        raise ValueError("A die has at least 2 sides.")
    return str(random.randint(1, sides))


TOOLS = [calculate, roll_die]


def _interruptible(chunks: Iterator[BaseMessage]) -> Iterator[BaseMessage]:
    """Read a model's answer in another thread, so that Ctrl-C always stops the wait for it.

    Python acts on a signal only while the main thread runs Python code. A Ctrl-C that comes just before a read from
    a socket doesn't end that read, so it would go unnoticed for as long as the provider is silent.
    """
    arrived: SimpleQueue[BaseMessage | None] = SimpleQueue()
    abandoned = Event()

    def read() -> None:
        try:
            for chunk in chunks:
                if abandoned.is_set():
                    break
                arrived.put(chunk)
        finally:
            arrived.put(None)

    try:
        reading = in_thread(read)
        while True:
            try:
                chunk = arrived.get(timeout=_SECONDS_TO_NOTICE_CTRL_C)
            except Empty:
                continue
            if chunk is None:
                break
            yield chunk
        reading.result()  # Raises the provider's error, if there was one.
    finally:
        abandoned.set()


def _is_in_mid_turn(snapshot: StateSnapshot) -> bool:
    """An earlier release may have stopped before a node that is gone, so a thread with no task can be unfinished."""
    last = snapshot.values.get("messages", [])[-1:]
    return bool(snapshot.tasks) or any(message.type != "ai" or message.tool_calls for message in last)


class Agent:
    """Runs turns that count whole or not at all.

    Each turn starts from the last finished one. So an error, a Ctrl-C or a killed process leaves no tool
    call without its result, which providers refuse, and spends no latch.
    """

    def __init__(
        self,
        model: BaseChatModel,
        reminders: Reminders,
        saver: BaseCheckpointSaver[Any],
        *,
        thread: str,
        on_text: Callable[[str], None],
    ) -> None:
        self.reminders = reminders
        self.thread = thread
        with_tools = reminders.wrap(model).bind_tools(TOOLS)

        # The "messages" stream mode would move this to a worker thread, where Ctrl-C can't stop a request.
        def call_model(state: ReminderState) -> dict[str, Any]:
            answer: Any = None
            request = [SystemMessage(_SYSTEM), *state["messages"]]
            for chunk in _interruptible(with_tools.stream(request)):
                on_text(chunk.text)
                answer = chunk if answer is None else answer + chunk
            if answer.invalid_tool_calls:
                raise ValueError(
                    f"The model wrote a malformed tool call: {answer.invalid_tool_calls[0]['args']!r:.200}"
                )
            return {"messages": [message_chunk_to_message(answer)]}

        builder = StateGraph(ReminderState)
        builder.add_node("model", call_model)
        builder.add_node("tools", ToolNode(TOOLS, handle_tool_errors=True))
        builder.add_edge(START, "model")
        builder.add_conditional_edges("model", tools_condition)
        builder.add_edge("tools", "model")
        reminders.wire(builder)
        self._graph = builder.compile(checkpointer=saver, store=InMemoryStore())

    def settled(self) -> StateSnapshot:
        """Return the state after the last finished turn."""
        config = RunnableConfig(configurable={"thread_id": self.thread})
        snapshot = self._graph.get_state(config)
        while _is_in_mid_turn(snapshot) and snapshot.parent_config:
            snapshot = self._graph.get_state(snapshot.parent_config)
        if snapshot.created_at is None:  # The first turn needs a checkpoint to fall back to as well.
            snapshot = self._graph.get_state(self._graph.update_state(config, {"messages": []}, as_node="tools"))
        return snapshot

    def config(self, snapshot: StateSnapshot, switches: dict[str, Any]) -> RunnableConfig:
        configurable = {**snapshot.config["configurable"], "reminders": switches}
        return RunnableConfig(configurable=configurable, recursion_limit=MAX_STEPS * _NODES_A_STEP)

    def say(self, text: str, switches: dict[str, Any]) -> Iterator[BaseMessage]:
        """Run a turn, and yield the model's and the tools' messages as they are finished."""
        inputs: Any = {"messages": [("user", text)]}
        for update in self._graph.stream(inputs, self.config(self.settled(), switches), stream_mode="updates"):
            if "__interrupt__" in update:
                raise NotImplementedError("A rule asks a person about a call, and the playground has no way to answer.")
            for node in update.keys() & {"model", "tools"}:
                yield from update[node]["messages"]
