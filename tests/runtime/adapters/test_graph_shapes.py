"""`wrap` and `wire` in graphs as people write them. Their nodes, edges and schema stay as they are."""

import asyncio
import gc
import operator
from dataclasses import dataclass, field
from typing import Annotated, Literal

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.managed import IsLastStep
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict

from langgraph_reminders import Reminders, ReminderState, reminder
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import assert_prefixes, new_notes, notes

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


@shapes
@pytest.mark.parametrize("is_async", [False, True])
def test_it_reminds_once_refuses_a_call_and_stores_only_the_conversation(shape, is_async):
    app = App([BOB, ANN, "Sent to Ann.", "Bye."])
    graph = app.compiled(shape(app))
    say(graph, "Send it.", is_async)
    state = say(graph, "Thanks.", is_async)
    assert list(map(new_notes, app.scripted.requests)) == [["Welcome."], [RULE], [], []]
    assert app.sent == ["ann"]
    stored = state.get("work") or state["messages"]
    assert [message.text for message in stored] == ["Send it.", "", "sent", "Sent to Ann.", "Thanks.", "Bye."]
    assert_prefixes(app.scripted.requests)


@shapes
def test_wire_adds_no_node_no_edge_and_no_key(shape):
    app = App([])
    bare, wired = shape(app).compile(), app.compiled(shape(app))
    assert wired.get_graph(xray=True).draw_mermaid() == bare.get_graph(xray=True).draw_mermaid()
    assert wired.get_input_jsonschema() == bare.get_input_jsonschema()
    assert wired.output_channels == bare.output_channels


@shapes
@pytest.mark.parametrize(("decision", "sent"), [("approve", ["bob"]), ("reject", [])])
def test_a_person_is_asked_and_the_model_is_not_called_again_for_it(shape, decision, sent):
    app = App([BOB, BOB, "Done."], enforce="ask")
    graph = app.compiled(shape(app))
    [question] = say(graph, "Send it.")["__interrupt__"]
    assert (question.value["action_requests"][0]["args"], app.sent) == ({"to": "bob"}, [])
    state = say(graph, Command(resume={"decisions": [{"type": decision}]}))
    assert (app.sent, (state.get("work") or state["messages"])[-1].text) == (sent, "Done.")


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


def test_an_input_guard_and_a_reviewer_that_stops_keep_their_say():
    def stop(state):
        result = ToolMessage("Stopped.", tool_call_id=state["messages"][-1].tool_calls[0]["id"])
        return Command(update={"messages": [result]}, goto=END)

    app = App([ANN])
    builder = StateGraph(MessagesState).add_node("model", app.ask).add_node("tools", stop).add_edge("model", "tools")
    builder.add_conditional_edges(START, lambda state: END if "secret" in state["messages"][-1].text else "model")
    graph = app.compiled(builder)
    say(graph, "A secret.")
    assert app.scripted.requests == []
    assert (say(graph, "Send it.")["messages"][-1].text, len(app.scripted.requests)) == ("Stopped.", 1)


@pytest.mark.parametrize("limit", [6, 10])
def test_a_graceful_step_limit_stays_graceful(limit):
    class State(MessagesState):
        is_last_step: IsLastStep

    def model(state):
        reply = app.model.invoke(state["messages"])
        return {"messages": [AIMessage("Out of steps.", id=reply.id) if state["is_last_step"] else reply]}

    app = App(lambda request: ANN if RULE in request[-1].text else BOB)
    state = app.compiled(app.loop(State, model)).invoke({"messages": "Go."}, {**THREAD, "recursion_limit": limit})
    assert (state["messages"][-1].text, app.sent) == ("Out of steps.", ["ann"] * (limit // 2 - 1))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_wired_graph_that_is_a_node_keeps_its_memory_from_turn_to_turn(is_async):
    def count(ctx):
        ctx.memory["turns"] = ctx.memory.get("turns", 0) + 1
        return str(ctx.memory["turns"])

    app = App(lambda _: "ok")
    app.reminders = Reminders([reminder(count, name="count"), reminder("Twice.", max_fires=2)])
    app.model = app.reminders.wrap(app.scripted)
    app.reminders.wire(inner := app.loop())
    graph = StateGraph(MessagesState).add_node("agent", inner.compile()).add_edge(START, "agent")
    graph = graph.compile(InMemorySaver())
    for text in "abc":
        say(graph, text, is_async)
    assert list(map(new_notes, app.scripted.requests)) == [["1", "Twice."], ["2", "Twice."], ["3"]]

    graph.invoke({"messages": "a"}, other := {"configurable": {"thread_id": "other"}}, durability="exit")
    with pytest.raises(ValueError, match="checkpointer=True"):
        graph.invoke({"messages": "b"}, other, durability="exit")


def test_two_agents_that_share_the_messages_each_get_their_own_reminders():
    builder, apps = StateGraph(MessagesState), {name: App(lambda _: "ok") for name in "ab"}
    for name, app in apps.items():
        reminders = Reminders(reminder(f"You are {name}.", when=once(name)), scope=name)
        app.model = reminders.wrap(app.scripted)
        reminders.wire(builder.add_node(name, app.ask), model=name)
    graph = builder.add_edge(START, "a").add_edge("a", "b").compile(InMemorySaver())
    for text in "12":
        say(graph, text)
    for name, app in apps.items():
        assert list(map(notes, app.scripted.requests)) == [[f"You are {name}."]] * 2
        assert_prefixes(app.scripted.requests)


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


def test_a_summariser_that_uses_the_same_model_sees_nothing_of_ours():
    def summarise(state):
        summary = app.model.invoke([*state["messages"], HumanMessage("Summarise this.")])
        return {"messages": [RemoveMessage(old.id) for old in state["messages"][:-1]] + [SystemMessage(summary.text)]}

    app = App([BOB, "I can't.", "A summary."])
    builder = StateGraph(MessagesState).add_sequence([("model", app.ask), summarise]).add_edge(START, "model")
    say(app.compiled(builder, tools=None), "Send it.")
    assert [message.text for message in app.scripted.requests[-1]] == ["Send it.", "I can't.", "Summarise this."]


def test_reset_and_explain_reach_the_hidden_ledger():
    app = App(lambda _: "ok")
    graph = app.compiled(app.loop())
    say(graph, "hi")
    assert app.reminders.explain(graph, THREAD, next_message="more")[0].reason == "latch"
    graph.update_state(THREAD, app.reminders.reset())
    assert app.reminders.explain(graph, THREAD, next_message="more")[0].reason == "fires"
    say(graph, "more")
    assert new_notes(app.scripted.requests[-1]) == ["Welcome."]


def test_a_node_that_is_retried_spends_nothing_on_the_try_that_failed():
    def flaky(state):
        update = app.ask(state)
        if len(app.scripted.requests) == 1:
            raise ConnectionError
        return update

    app = App(lambda _: "ok")
    builder = StateGraph(MessagesState).add_node(
        "model", flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False)
    )
    graph = app.compiled(builder.add_edge(START, "model"), tools=None)
    for text in "ab":
        say(graph, text)
    assert list(map(new_notes, app.scripted.requests)) == [["Welcome."], ["Welcome."], []]


def test_a_model_node_that_is_sent_its_own_messages_in_parallel_is_reminded_in_each_branch():
    def fan_out(state):
        return [Send("model", {"messages": [HumanMessage(topic)]}) for topic in ("owls", "bats")]

    app = App(lambda request: "No." if RULE in request[-1].text else BOB)
    builder = StateGraph(MessagesState).add_node("model", app.ask).add_conditional_edges(START, fan_out)
    state = say(app.compiled(builder, tools=None), "Go.")
    assert [message.text for message in state["messages"]] == ["Go.", "No.", "No."]
    assert sorted(map(new_notes, app.scripted.requests)) == [[RULE]] * 2 + [["Welcome."]] * 2


def test_a_node_may_run_the_whole_loop_itself():
    def whole_loop(state):
        added = [app.model.invoke(state["messages"])]
        while calls := added[-1].tool_calls:
            added += map(app.send.invoke, calls)
            added.append(app.model.invoke([*state["messages"], *added]))
        return {"messages": added}

    app = App([BOB, ANN, BOB, "Done.", "Bye."])
    builder = StateGraph(MessagesState).add_node("model", whole_loop).add_edge(START, "model")
    graph = app.compiled(builder, tools=None)
    for text in "ab":
        say(graph, text)
    assert (list(map(new_notes, app.scripted.requests)), app.sent) == ([["Welcome."], [RULE], [], [RULE], []], ["ann"])
    assert_prefixes(app.scripted.requests)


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
