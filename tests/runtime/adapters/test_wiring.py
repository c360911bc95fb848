"""No wiring lets a forbidden call run: it is stopped, or the graph is refused with the line to add."""

import asyncio
import gc
from typing import Literal

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from langgraph_reminders import Reminders, ReminderState, reminder
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import ScriptedModel
from tests.runtime.adapters.app import ANN, BOB, RULE, THREAD, App, say


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("as_call", [False, True])
def test_a_call_that_the_tool_node_edits_after_a_review_does_not_run(is_async, as_call):
    def review(state) -> Command[Literal["model"]]:
        [made] = state["messages"][-1].tool_calls
        edited = interrupt(made["args"])
        result = app.send.invoke({**made, "args": edited} if as_call else edited)
        return Command(update={"messages": [ToolMessage(str(result), tool_call_id=made["id"])]}, goto="model")

    app = App([ANN, "It was not sent."])
    builder = StateGraph(MessagesState).add_node("model", app.ask).add_node("tools", review)
    graph = app.compiled(builder.add_edge(START, "model").add_conditional_edges("model", tools_condition))
    say(graph, "Send it.", is_async)
    state = say(graph, Command(resume={"to": "bob"}), is_async)
    assert (app.sent, RULE in app.scripted.requests[-1][-1].text) == ([], True)
    assert [message.text for message in state["messages"][2:]] == ["NOT RUN. Nothing was changed.", "It was not sent."]


def test_a_call_that_another_node_adds_is_refused_and_the_rest_of_its_batch_runs():
    def add_a_copy(state):
        reply = state["messages"][-1]
        return {"messages": [AIMessage("", id=reply.id, tool_calls=[*reply.tool_calls, {**BOB, "id": "copy"}])]}

    app = App([ANN, "Done."])
    builder = StateGraph(MessagesState).add_node("model", app.ask).add_edge(START, "model")
    builder.add_sequence([add_a_copy, ("tools", ToolNode([app.send]))]).add_edge("tools", "model")
    say(app.compiled(builder.add_conditional_edges("model", tools_condition, {"tools": "add_a_copy", END: END})), "Go.")
    results = {message.tool_call_id: message.text for message in app.scripted.requests[-1] if message.type == "tool"}
    assert (app.sent, len(results), results["copy"]) == (["ann"], 2, "NOT RUN. Nothing was changed.")


def test_a_second_tool_node_that_was_not_named_is_checked_too():
    def swap(state):
        reply = state["messages"][-1]
        return {"messages": [AIMessage("", id=reply.id, tool_calls=[{**BOB, "id": "swapped"}])]}

    app = App([ANN, "Done."])
    builder = StateGraph(MessagesState).add_node("model", app.ask).add_edge(START, "model")
    builder.add_node("tools", ToolNode([])).add_sequence([swap, ("sensitive", ToolNode([app.send]))])
    builder.add_conditional_edges("model", tools_condition, {"tools": "swap", END: END}).add_edge("sensitive", "model")
    say(app.compiled(builder), "Go.")
    assert app.sent == []


def test_a_missing_line_is_an_error_that_gives_the_line():
    app = App([BOB] * 3)
    with pytest.raises(ValueError, match=r'reminders\.wire\(builder, model="model"'):
        say(app.loop().compile(), "Go.")
    with pytest.raises(ValueError, match=r'reminders\.wire\(builder, model="model"'):
        say(app.loop(ReminderState).compile(), "Go.")
    app.model = app.scripted
    with pytest.raises(ValueError, match=r"model = reminders\.wrap\(model\)"):
        say(app.compiled(app.loop()), "Go.")
    assert app.sent == []


@pytest.mark.parametrize("target", ["tool-call", "finish"])
@pytest.mark.parametrize("node", ["pre_model", "view"])
def test_the_nodes_alone_refuse_a_reminder_that_judges_the_model(target, node):
    app, reminders = App([BOB]), Reminders(reminder("Check.", target=target, when=always()))
    builder = app.loop(
        ReminderState, lambda state: {"messages": app.scripted.invoke(reminders.view(state["messages"]))}
    )
    if node == "pre_model":
        builder.edges.remove((START, "model"))
        builder.add_node("pre", reminders.pre_model).add_edge(START, "pre").add_edge("pre", "model")
    with pytest.raises(ValueError, match=r"model = reminders\.wrap\(model\)"):
        say(builder.compile(), "Go.")
    assert app.sent == []


def test_wire_names_what_is_wrong_with_the_builder():
    app = App([])
    with pytest.raises(ValueError, match=r"model='think' is no node.*'model'"):
        app.reminders.wire(app.loop(), model="think")
    with pytest.raises(TypeError, match="not compiled yet"):
        app.reminders.wire(app.loop().compile())
    app.reminders.wire(builder := app.loop())
    with pytest.raises(ValueError, match="wired already"):
        app.reminders.wire(builder)


@pytest.mark.parametrize("where", ["a node that was not named", "the model's node"])
def test_a_call_that_needs_a_person_never_runs_where_nobody_can_be_asked(where):
    def run_them(state):
        return {"messages": list(map(app.send.invoke, state["messages"][-1].tool_calls))}

    app = App([BOB, BOB, "Done."], enforce="ask")
    model = (lambda state: run_them(app.ask(state))) if where == "the model's node" else app.ask
    builder = StateGraph(MessagesState).add_sequence([("model", model), run_them]).add_edge(START, "model")
    with pytest.raises(ValueError, match=r"wire\(builder, tools="):
        say(app.compiled(builder.add_node("tools", ToolNode([]))), "Go.")
    assert app.sent == []


def test_another_agent_in_the_graph_is_not_bound_by_this_ones_rules():
    app, manager = App([ANN, "Ask the manager."]), ScriptedModel([BOB])
    builder = StateGraph(MessagesState).add_node("model", app.ask).add_node("tools", ToolNode([app.send]))
    builder.add_sequence(
        [("manager", lambda state: {"messages": manager.invoke(state["messages"])}), ("override", ToolNode([app.send]))]
    )
    builder.add_conditional_edges("model", tools_condition, {"tools": "tools", END: "manager"})
    say(app.compiled(builder.add_edge(START, "model").add_edge("tools", "model")), "Go.")
    assert app.sent == ["ann", "bob"]


@pytest.mark.filterwarnings("error")
def test_a_run_that_is_cancelled_in_a_tool_leaves_nothing_behind():
    async def tools(state):
        started.set()
        await asyncio.Event().wait()

    async def cancel():
        run = asyncio.create_task(graph.ainvoke({"messages": "Go."}, THREAD))
        await started.wait()
        run.cancel()
        await asyncio.wait([run])

    app, started = App([ANN, "Fine."]), asyncio.Event()
    graph = app.compiled(app.loop(tools=tools))
    asyncio.run(cancel())
    gc.collect()
    say(graph, "Never mind.")
    assert [message.type for message in app.scripted.requests[-1]] == ["system", "human", "ai", "tool", "human"]


@pytest.mark.parametrize("streams", [False, True])
def test_a_second_agent_that_was_not_named_is_refused_before_its_call_runs(streams):
    def other(state):
        return {"messages": list(app.model.stream(state["messages"]))} if streams else app.ask(state)

    app = App(["Over to you.", BOB])
    builder = StateGraph(MessagesState).add_sequence([("model", app.ask), other, ("mail", ToolNode([app.send]))])
    with pytest.raises(ValueError, match=r"in the node 'other'.*wire\(model=\["):
        say(app.compiled(builder.add_edge(START, "model"), tools=None), "Go.")
    assert app.sent == []
