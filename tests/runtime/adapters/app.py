"""A small application, and the shapes of graph that people put it in."""

import asyncio
import operator
from dataclasses import dataclass, field
from typing import Annotated, Literal

import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Send
from pydantic import BaseModel
from typing_extensions import TypedDict

from langgraph_reminders import Reminders, ReminderState, reminder
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import once
from langgraph_reminders.testing import ScriptedModel, call

THREAD = {"configurable": {"thread_id": "t"}}
RULE = "Only to ann."
ANN, BOB = call("send", to="ann"), call("send", to="bob")


class App:
    """The parts of an application that sends notes. Each shape puts them together in its own way."""

    def __init__(self, script, enforce="deny"):
        @tool
        def send(to: str) -> str:
            """Send a note."""
            self.sent.append(to)
            return "sent"

        rule = tool_rule("send", RULE, require='args.to == "ann"', enforce=enforce)
        self.sent, self.send = [], send
        self.reminders = Reminders([reminder("Welcome.", when=once("id")), rule], strict=True)
        self.scripted = ScriptedModel(script)
        self.model = self.reminders.wrap(self.scripted).bind_tools([send])

    def ask(self, state):
        return {"messages": [self.model.invoke(state["messages"] if isinstance(state, dict) else state.messages)]}

    def loop(self, schema=MessagesState, model=None, tools=None):
        builder = StateGraph(schema).add_node("model", model or self.ask).add_edge(START, "model")
        builder.add_node("tools", tools or ToolNode([self.send])).add_edge("tools", "model")
        return builder.add_conditional_edges("model", tools_condition)

    def compiled(self, builder, **names):
        self.reminders.wire(builder, **names)
        return builder.compile(InMemorySaver())


@dataclass(frozen=True)
class Frozen:
    messages: Annotated[list, add_messages] = field(default_factory=list)


class Validated(BaseModel):
    messages: Annotated[list, add_messages] = []


class AppendOnly(TypedDict):
    messages: Annotated[list, operator.add]


class Renamed(TypedDict):
    messages: Annotated[list, add_messages]
    work: Annotated[list, add_messages]


def by_command(app):
    def model(state) -> Command[Literal["tools", "__end__"]]:
        reply = app.model.invoke(state["messages"])
        return Command(update={"messages": [reply]}, goto="tools" if reply.tool_calls else END)

    def tools(state) -> Command[Literal["model"]]:
        return Command(update={"messages": list(map(app.send.invoke, state["messages"][-1].tool_calls))}, goto="model")

    return StateGraph(MessagesState).add_node(model).add_node(tools).add_edge(START, "model")


def by_send(app):
    def fan_out(state):
        return [Send("tools", [made]) for made in state["messages"][-1].tool_calls] or END

    builder = StateGraph(MessagesState).add_node("model", app.ask).add_node("tools", ToolNode([app.send]))
    return builder.add_edge(START, "model").add_conditional_edges("model", fan_out).add_edge("tools", "model")


def with_bare_arguments(app):
    def tools(state):
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(app.send.invoke(one["args"]), tool_call_id=one["id"]) for one in calls]}

    return app.loop(tools=tools)


def with_plain_functions(app):
    def tools(state):
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(app.send.func(**one["args"]), tool_call_id=one["id"]) for one in calls]}

    return app.loop(tools=tools)


def with_tools_in_a_subgraph(app):
    inner = StateGraph(MessagesState).add_node("run", ToolNode([app.send])).add_edge(START, "run")
    return app.loop(tools=inner.compile())


def with_the_model_in_a_subgraph(app):
    inner = StateGraph(MessagesState).add_node("think", app.ask).add_edge(START, "think")
    return app.loop(model=inner.compile())


def under_another_key(app):
    builder = StateGraph(Renamed).add_node("copy", lambda state: {"work": state["messages"][-1:]})
    builder.add_node("model", lambda state: {"work": [app.model.invoke(state["work"])]})
    builder.add_node("tools", ToolNode([app.send], messages_key="work"))
    builder.add_conditional_edges("model", lambda state: tools_condition(state, "work"))
    return builder.add_edge(START, "copy").add_edge("copy", "model").add_edge("tools", "model")


def streaming_in_its_node(app):
    def model(state):
        first, *rest = app.model.stream(state["messages"])
        return {"messages": [sum(rest, first)]}

    return app.loop(model=model)


SHAPES = {
    "plain": App.loop,
    "with our state": lambda app: app.loop(ReminderState),
    "dataclass": lambda app: app.loop(Frozen),
    "pydantic": lambda app: app.loop(Validated),
    "append only": lambda app: app.loop(AppendOnly),
    **{
        shape.__name__: shape
        for shape in (
            by_command,
            by_send,
            with_bare_arguments,
            with_plain_functions,
            with_tools_in_a_subgraph,
            with_the_model_in_a_subgraph,
            under_another_key,
            streaming_in_its_node,
        )
    },
}
shapes = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def say(graph, text, is_async=False):
    given = {"messages": [HumanMessage(text)]} if isinstance(text, str) else text
    return asyncio.run(graph.ainvoke(given, THREAD)) if is_async else graph.invoke(given, THREAD)
