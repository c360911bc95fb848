"""What else a builder may be given, before and after `wire`."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import CachePolicy, Command

from tests.runtime.adapters.app import ANN, BOB, THREAD, App

needs_node_defaults = pytest.mark.skipif(not hasattr(StateGraph, "set_node_defaults"), reason="An older LangGraph.")


def test_a_tool_node_that_is_added_after_wire_asks_once_however_often_the_graph_is_compiled():
    app = App([BOB, BOB, "Done."], enforce="ask")
    builder = StateGraph(MessagesState).add_node("model", app.ask).add_node("tools", ToolNode([]))
    app.reminders.wire(builder)
    builder.add_edge(START, "model").compile()
    builder.add_node("mail", ToolNode([app.send])).add_edge("mail", "model")
    builder.add_conditional_edges("model", lambda state: "mail" if state["messages"][-1].tool_calls else END)
    builder.compile()
    graph = builder.compile(InMemorySaver())
    assert "__interrupt__" in graph.invoke({"messages": "Go."}, THREAD)
    assert app.sent == []
    assert "__interrupt__" not in graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert app.sent == ["bob"]


@pytest.mark.parametrize("by_default", [False, pytest.param(True, marks=needs_node_defaults)])
def test_a_cached_model_node_is_refused(by_default):
    app = App([])
    builder = StateGraph(MessagesState).add_edge(START, "model")
    builder.add_node("model", app.ask, cache_policy=None if by_default else CachePolicy())
    if by_default:
        builder.set_node_defaults(cache_policy=CachePolicy())
    with pytest.raises(ValueError, match="'model' has a cache_policy"):
        app.compiled(builder, tools=None)


@needs_node_defaults
def test_nodes_keep_their_timeouts_and_error_handlers():
    async def model(state):
        return {"messages": await app.model.ainvoke(state["messages"])}

    async def tools(state):
        raise ConnectionError

    async def apologise(state):
        return {"messages": ("ai", "Sorry.")}

    app = App([BOB, ANN])
    builder = StateGraph(MessagesState).add_node(model, timeout=600).add_edge(START, "model").add_edge("model", "tools")
    builder.add_node(tools, timeout=600, error_handler=apologise)
    messages = asyncio.run(app.compiled(builder).ainvoke({"messages": "Go."}, THREAD))["messages"]
    assert messages[1].tool_calls[0]["args"] == {"to": "ann"}
    assert messages[-1].text == "Sorry."
