"""One agent with an instant model, reminded in each of the three ways, with a stopwatch on all of our work."""

from collections.abc import Callable
from itertools import count
from time import thread_time

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from benchmarks.speed.workload import RESULT
from langgraph_reminders import Reminders, ReminderState
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.testing import ScriptedModel, call

PROMPT = "You are a coding agent."
_NUMBERS = count()  # No run reads a file that an earlier one did, so no cache can know it.


class Stopwatch:
    """Adds up the processor time of some functions, less that of others which they call."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def counting(self, function: Callable, sign: int = 1) -> Callable:
        def timed(*args, **kwargs):
            start = thread_time()
            try:
                return function(*args, **kwargs)
            finally:
                self.seconds += sign * (thread_time() - start)

        return timed

    def skipping(self, function: Callable) -> Callable:
        return self.counting(function, sign=-1)


@tool
def read_file(file_path: str) -> str:
    """Return a file."""
    return RESULT


@tool
def refund(order: str) -> str:
    """Refund an order."""
    return "Refunded."


TOOLS = [read_file, refund]


def task(files: int) -> dict:
    """Return a message that makes the instant model read so many files, one at a step, and then answer."""
    return {"role": "user", "content": f"Read {files} files."}


def instant_model(kind: type[ScriptedModel] = ScriptedModel) -> ScriptedModel:
    def script(messages):
        model.requests.clear()
        done = 0
        for message in reversed(messages):
            if message.type == "human" and message.text.startswith("Read "):
                break
            done += message.type == "ai"
        if done == int(message.text.split()[1]):
            return "Done."
        return call("read_file", file_path=f"/src/new_{next(_NUMBERS)}.py")

    model = kind(script)
    return model


def bare_agent(checkpointer=None):
    return create_agent(instant_model(), TOOLS, system_prompt=PROMPT, checkpointer=checkpointer)


def bare_graph(checkpointer=None):
    model = instant_model()
    builder = _builder(MessagesState, lambda messages: model.invoke([("system", PROMPT), *messages]))
    return builder.add_edge(START, "model").add_edge("tools", "model").compile(checkpointer)


def with_middleware(reminders: Reminders, watch: Stopwatch, checkpointer=None):
    class Timed(ReminderMiddleware):
        def wrap_model_call(self, request, handler):
            return watch.counting(super().wrap_model_call)(request, watch.skipping(handler))

        def wrap_tool_call(self, request, handler):
            return watch.counting(super().wrap_tool_call)(request, watch.skipping(handler))

    # Without a checkpointer, the ledger goes from run to run with the messages.
    middleware = [Timed(reminders, private=checkpointer is not None)]
    agent = create_agent(instant_model(), TOOLS, system_prompt=PROMPT, middleware=middleware, checkpointer=checkpointer)
    return _with_timed_reducer(agent, watch)


def with_wrap(reminders: Reminders, watch: Stopwatch, checkpointer=None):
    class Skipped(ScriptedModel):
        def invoke(self, *args, **kwargs):
            return watch.skipping(super().invoke)(*args, **kwargs)

    ask = watch.counting(reminders.wrap(instant_model(Skipped)).invoke)
    builder = _builder(MessagesState if checkpointer else ReminderState, lambda sent: ask([("system", PROMPT), *sent]))
    builder.add_edge(START, "model").add_edge("tools", "model")

    # What `wire` puts around each node is ours, and the node inside is not.
    for node in builder.nodes.values():
        node.runnable.invoke = watch.skipping(node.runnable.invoke)
    reminders.wire(builder)
    for node in builder.nodes.values():
        node.runnable.invoke = watch.counting(node.runnable.invoke)
    return _with_timed_reducer(builder.compile(checkpointer), watch)


def with_nodes(reminders: Reminders, watch: Stopwatch, checkpointer=None):
    model = instant_model()
    view = watch.counting(reminders.view)
    builder = _builder(ReminderState, lambda messages: model.invoke(view(messages, PROMPT)))
    builder.add_node("pre", watch.counting(reminders.pre_model))
    builder.add_edge(START, "pre").add_edge("pre", "model").add_edge("tools", "pre")
    return _with_timed_reducer(builder.compile(checkpointer), watch)


def _builder(schema: type, ask: Callable) -> StateGraph:
    builder = StateGraph(schema)
    builder.add_node("model", lambda state: {"messages": [ask(state["messages"])]})
    builder.add_node("tools", ToolNode(TOOLS))
    return builder.add_conditional_edges("model", tools_condition)


def _with_timed_reducer(graph, watch: Stopwatch):
    ledger = graph.channels["reminders"]
    ledger.operator = watch.counting(ledger.operator)
    return graph


ADAPTERS = {"the middleware": with_middleware, "wrap": with_wrap, "the nodes": with_nodes}
