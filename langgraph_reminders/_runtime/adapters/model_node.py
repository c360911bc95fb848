"""What `wire` does around the node that calls the model."""

from asyncio import AbstractEventLoop
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook
from langgraph.types import Command

from langgraph_reminders._compat.langgraph import Channels, channels_of, state_in, write
from langgraph_reminders._runtime.adapters.guard import UNNAMED
from langgraph_reminders._runtime.adapters.nesting import keep_on_leaving
from langgraph_reminders._runtime.adapters.runner import Runner
from langgraph_reminders._runtime.adapters.writes import map_messages
from langgraph_reminders._runtime.engine.holds import call_key
from langgraph_reminders._runtime.engine.loop import Step
from langgraph_reminders._runtime.transcript.streams import HELPER_TAG
from langgraph_reminders._support.steps import Steps, running_loop, setting, settled

UNWIRED = """\
The wrapped model needs the ledger and the check at the tools. Add this line before you compile the graph:

    reminders.wire(builder, model="{node}", tools="tools")

In create_agent, use ReminderMiddleware in place of both."""

UNWRAPPED = """\
The node {node!r} calls its model without the reminders. Add this line where you make the model:

    model = reminders.wrap(model)"""


@dataclass(eq=False)
class ModelNodeRun(BaseCallbackHandler):
    """One run of a node that calls the model. It also listens for a model that isn't wrapped.

    Attributes:
        state: The node's input, which under `Send` is not the graph's state.
        update: What to write with the node's own output. A node that fails must write nothing, or it counts as done.
        outer: The same node's run for another set of reminders, or that of a node in an outer graph.
        loop: The graph's event loop, under `ainvoke`.
        is_wrapped: Whether a wrapped model has been called.
        heard: The ids of the messages that any model has written.
    """

    runner: Runner
    name: str
    state: Any
    channels: Channels
    outer: "ModelNodeRun | None"
    loop: AbstractEventLoop | None
    update: dict[str, Any] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    is_wrapped: bool = False
    heard: set[str | None] = field(default_factory=set)

    raise_error = run_inline = True

    def keep(self, step: Step, update: dict[str, Any]) -> None:
        self.steps.append(step)
        self.update = update

    def goes_on_in(self, request: Sequence[BaseMessage]) -> bool:
        """Return whether a request follows on from the node's last reply. Otherwise the node has thrown that away."""
        return bool(self.steps) and any(message.id == self.steps[-1].reply.id for message in request)

    def with_own_steps(self, history: Sequence[Any], request: Sequence[BaseMessage]) -> Sequence[Any]:
        """A node that calls the model several times has messages that are not stored yet."""
        if not self.goes_on_in(request):
            return history
        ids = {step.reply.id for step in self.steps}
        first = next(index for index, message in enumerate(request) if message.id in ids)
        return history if history[-1] is request[-1] else [*history, *request[first:]]

    def require_wrap(self) -> None:
        """A node may ask another model first, and only then call `wrap`. So this waits until it acts on an answer."""
        if self.heard and not self.runner.wrapped:
            raise ValueError(UNWRAPPED.format(node=self.name))

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **kwargs: Any) -> None:
        """A node that runs its model's calls itself can't pause for a person, or the model would be called again."""
        self.require_wrap()
        step = self.steps[-1] if self.steps and self.runner.setup.can_enforce else None
        waiting = [call["name"] for call in step.reply.tool_calls if call_key(call) not in step.passed] if step else []
        if serialized.get("name") in waiting and HELPER_TAG not in (kwargs.get("tags") or ()):
            raise ValueError(UNNAMED.format(node=self.name))

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        generations = (one for generations in response.generations for one in generations)
        self.heard.update(one.message.id for one in generations if isinstance(one, ChatGeneration))

    def finished(self, message: BaseMessage) -> list[BaseMessage]:
        """Take a message of the node's output, and put before a reply the words that people saw ahead of it."""
        if isinstance(message, AIMessage) and message.id in self.heard and not self.is_wrapped:
            raise ValueError(UNWRAPPED.format(node=self.name))
        return [*(seen for step in self.steps if step.reply.id == message.id for seen in step.seen), message]


_MODEL_NODE: ContextVar[ModelNodeRun | None] = ContextVar("langgraph_reminders_model_node", default=None)
register_configure_hook(_MODEL_NODE, inheritable=True)


def running_model_node(config: RunnableConfig) -> ModelNodeRun | None:
    """In a thread that the node has started, only the config tells."""
    handlers = reversed(getattr(config.get("callbacks"), "handlers", ()))
    return _MODEL_NODE.get() or next((one for one in handlers if isinstance(one, ModelNodeRun)), None)


def model_node_of(runner: Runner, config: RunnableConfig) -> ModelNodeRun | None:
    """Return the run of the wired node that is calling the model. That node may be a subgraph, which is not wired."""
    nodes = []
    node = running_model_node(config)
    while node:
        if node.runner is runner:
            node.is_wrapped = True
            nodes.append(node)
        node = node.outer
    channels = channels_of(config)
    if runner.state_key in channels:
        return next((node for node in nodes if node.channels is channels), None)
    return next(iter(nodes), None)


def graph_loop() -> AbstractEventLoop | None:
    """Under `ainvoke`, a sync node runs in a thread. A rule's MCP session answers only on the graph's loop."""
    node = _MODEL_NODE.get()
    return node.loop if node else None


def around_model(
    runner: Runner, name: str, state: Any, config: RunnableConfig, node: Callable[[Any], Any], is_async: bool
) -> Steps[Any]:
    run = ModelNodeRun(
        runner, name, state, channels_of(config), _MODEL_NODE.get(), running_loop() if is_async else None
    )
    with setting(_MODEL_NODE, run):
        output = yield from settled(node(state))
    run.require_wrap()
    lists = {key for key, value in state_in(run.channels).items() if isinstance(value, list)}
    output = map_messages(output, run.finished, single=run.channels.keys() - lists)
    if run.update:
        write(config, run.update)
    if run.update and _leaves_for_parent(output):
        yield from keep_on_leaving(config, runner.state_key, run.update[runner.state_key], is_async)
    return output


def _leaves_for_parent(output: Any) -> bool:
    items = output if isinstance(output, list | tuple) else [output]
    return any(isinstance(item, Command) and item.graph == Command.PARENT for item in items)
