"""Real graphs for tests. Only the chat model is scripted."""

import asyncio
import re
from itertools import pairwise

from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langgraph_reminders import Reminders, ReminderState
from langgraph_reminders.testing import ScriptedModel

TAGGED = re.compile(r"<system-reminder[^>]*>\n?(.*?)\n?</system-reminder>", re.DOTALL)


@tool
def echo(text: str = "ok") -> str:
    """Return the text."""
    return text


@tool
def bash(command: str = "true") -> str:
    """Fail if the command starts with "false"."""
    if command.startswith("false"):
        raise ToolException(f"{command}: exit 1")
    return f"ran {command}"


bash.handle_tool_error = True
TOOLS = [echo, bash]


def build_graph(reminders, model, tools=TOOLS, *, wiring=None, schema=ReminderState, context_schema=None, **compiled):
    """Build the usual loop, with the model wrapped (`"wrap"`) or with the nodes.

    With `"await"`, the wrapped model is called from an async node.

    The nodes stand as `"post"` (tools, post, model), `"pre"` (tools, pre, model) or `"both"`. By default they are used
    as `"post"`, unless a reminder may judge what the model writes.
    """
    judges = any(one.is_source or {"tool-call", "finish"} & set(one.targets) for one in reminders)
    wiring = wiring or ("wrap" if judges else "post")
    # A real model's `bind_tools` gives a binding, which handles its config in another way than the model.
    wrapped = reminders.wrap(model.bind(stop=None)) if wiring in ("wrap", "await") else None

    def call_model(state):
        messages = state["messages"] if isinstance(state, dict) else state.messages
        return {"messages": [wrapped.invoke(messages) if wrapped else model.invoke(reminders.view(messages))]}

    async def await_model(state):
        return {"messages": [await wrapped.ainvoke(state["messages"])]}

    builder = StateGraph(schema, context_schema=context_schema)
    builder.add_node("model", await_model if wiring == "await" else call_model)
    builder.add_node("tools", ToolNode(tools))
    builder.add_conditional_edges("model", tools_condition)
    if wrapped:
        builder.add_edge(START, "model").add_edge("tools", "model")
        reminders.wire(builder)
    else:
        builder.add_node("pre", reminders.pre_model).add_edge(START, "pre").add_edge("pre", "model")
    if wiring == "pre":
        builder.add_edge("tools", "pre")
    elif not wrapped:
        builder.add_node("post", reminders.post_tool).add_edge("tools", "post")
        builder.add_edge("post", "model" if wiring == "post" else "pre")
    compiled.setdefault("checkpointer", InMemorySaver())
    return builder.compile(**compiled)


class Chat:
    """One thread of a graph, and what its model was sent.

    `script` is a `ScriptedModel` or its script; by default the model always answers "ok". `graph` holds
    the arguments of `build_graph`, and `options` are those of `Reminders`.
    """

    def __init__(self, reminders, script=None, *, tools=TOOLS, graph=None, thread="t", is_async=False, **options):
        self.reminders = reminders if isinstance(reminders, Reminders) else Reminders(reminders, **options)
        self.model = script if isinstance(script, ScriptedModel) else ScriptedModel(script or (lambda _: "ok"))
        self.config = {"configurable": {"thread_id": thread}, "recursion_limit": 9999}
        self.is_async = is_async
        self._tools, self._arguments = tools, {"checkpointer": InMemorySaver(), **(graph or {})}
        self.restart()

    def restart(self, reminders=None):
        """Build the graph again on the same checkpointer, as a new process would."""
        self.reminders = reminders or self.reminders
        self.graph = build_graph(self.reminders, self.model, self._tools, **self._arguments)

    def run(self, inputs, **kwargs):
        """Invoke the graph, and return the reminders that were new to each model call."""
        before = len(self.model.requests)
        if self.is_async:
            asyncio.run(self.graph.ainvoke(inputs, self.config, **kwargs))
        else:
            self.graph.invoke(inputs, self.config, **kwargs)
        return [new_notes(request) for request in self.model.requests[before:]]

    def say(self, message="hi", **state):
        return self.run({"messages": [message], **state})

    @property
    def state(self):
        return self.graph.get_state(self.config).values

    @property
    def last_request(self):
        return self.model.requests[-1]


def notes(messages):
    """Return the tagged texts in the messages, system prompts aside."""
    return [text for message in messages if message.type != "system" for text in TAGGED.findall(message.text)]


def new_notes(request):
    """Return the tagged texts after the request's last assistant message."""
    last = max((index for index, message in enumerate(request) if isinstance(message, AIMessage)), default=-1)
    return notes(request[last + 1 :])


def transcript(messages):
    """Return what a provider would get of the messages: no ids and no metadata."""
    return [(one.type, one.content, getattr(one, "tool_calls", None)) for one in messages]


def assert_prefixes(requests):
    for earlier, later in pairwise(map(transcript, requests)):
        assert later[: len(earlier)] == earlier


def follow(*turns):
    """Return a stateless script. Turn n makes the calls of `turns[n]`, one line to a step, and then answers."""

    def script(request):
        steps = -1
        for message in request:
            if message.type == "human" and "lc_source" not in message.additional_kwargs:
                steps = 0
            steps += message.type == "ai"
        turn = sum(one.type == "human" and "lc_source" not in one.additional_kwargs for one in request) - 1
        lines = turns[min(turn, len(turns) - 1)]
        return lines[steps] if steps < len(lines) else f"answer {turn + 1}.{steps + 1}"

    return script
