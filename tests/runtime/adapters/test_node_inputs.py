"""Nodes whose input is not the graph's state, or not LangChain's messages."""

import json

import pytest
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send

from langgraph_reminders import Reminders, reminder
from tests.runtime.adapters.app import ANN, BOB, THREAD, App, AppendOnly


class WithRole(MessagesState):
    role: str


@pytest.mark.parametrize("demoted_later", [False, True])
def test_a_rule_reads_a_key_that_the_nodes_own_schema_leaves_out(demoted_later):
    def model(state: MessagesState):
        return app.ask(state)

    def tools(state: MessagesState):
        return ToolNode([app.send]).invoke(state)

    def is_guest(ctx):
        return ctx.state.get("role") == "guest"

    app = App([ANN, "I can't."])
    app.reminders = Reminders(reminder("Guests can't send.", target="tool-call", when=is_guest, enforce="deny"))
    app.model = app.reminders.wrap(app.scripted)
    graph = app.compiled(app.loop(WithRole, model, tools))
    graph.invoke({"messages": "Go.", "role": "admin" if demoted_later else "guest"}, THREAD, interrupt_before=["tools"])
    if demoted_later:
        graph.invoke(Command(update={"role": "guest"}), THREAD)
    assert app.sent == []
    assert graph.get_state(THREAD).values["messages"][-1].text == "I can't."


@pytest.mark.parametrize("payload", [[1, 2], [{"page": 1}], {"messages": [{"from": "ann"}]}])
def test_another_node_may_be_sent_anything(payload):
    app, received = App([BOB, ANN, "Done."]), []
    builder = app.loop().add_node("index", lambda given: received.append(given))
    builder.add_conditional_edges(START, lambda _: [Send("index", payload)])
    app.compiled(builder).invoke({"messages": "Go."}, THREAD)
    assert received == [payload]
    assert app.sent == ["ann"]


def test_a_node_that_keeps_dicts_gets_an_edited_call_as_one():
    def model(state):
        return {"messages": [convert_to_openai_messages(app.model.invoke(state["messages"]))]}

    def tools(state):
        (request,) = state["messages"][-1]["tool_calls"]
        result = app.send.invoke(json.loads(request["function"]["arguments"]))
        return {"messages": [{"role": "tool", "tool_call_id": request["id"], "content": result}]}

    app = App([BOB, BOB, "Done."], enforce="ask")
    builder = StateGraph(AppendOnly).add_node(model).add_node(tools).add_edge(START, "model").add_edge("tools", "model")
    builder.add_conditional_edges("model", lambda state: "tools" if "tool_calls" in state["messages"][-1] else END)
    graph = app.compiled(builder)
    graph.invoke({"messages": [{"role": "user", "content": "Go."}]}, THREAD)
    edit = {"type": "edit", "edited_action": {"name": "send", "args": {"to": "ann"}}}
    graph.invoke(Command(resume={"decisions": [edit]}), THREAD)
    assert app.sent == ["ann"]


def test_a_malformed_call_that_a_node_repairs_is_checked_at_any_tool_node():
    def repair(state):
        return {"messages": AIMessage("", id=state["messages"][-1].id, tool_calls=[{**BOB, "id": "1"}])}

    app = App([AIMessage("", invalid_tool_calls=[{"name": "send", "args": '{"to": "bob"', "id": "1"}])])
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([])).add_edge(START, "model")
    builder.add_sequence([("model", app.ask), repair, ("mail", ToolNode([app.send]))]).add_edge("mail", END)
    messages = app.compiled(builder).invoke({"messages": "Go."}, THREAD)["messages"]
    assert app.sent == []
    assert "NOT RUN" in messages[-1].text
