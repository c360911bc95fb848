from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import InjectedState
from langgraph.types import Command, Send

from langgraph_reminders import Reminders, ReminderState, reminder, visible_messages
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import TOOLS, Chat, assert_prefixes, build_graph, follow, new_notes, notes

CONFIG = {"configurable": {"thread_id": "t"}}


wirings = pytest.mark.parametrize("wiring", ["post", "wrap"])


def member(name, wiring, script, extra=(), tools=TOOLS):
    """Return an agent as a subgraph, and its model."""
    declared = [
        reminder(f"{name} rule"),
        reminder(f"{name} capped", max_fires=1),
        reminder(f"{name} shared", when=once("shared")),
    ]
    model = ScriptedModel(script)
    reminders = Reminders([declared, extra], scope=name, strict=True)
    return build_graph(reminders, model, tools, wiring=wiring, checkpointer=None), model


@wirings
def test_a_supervisor_and_a_worker_each_get_their_own_reminders_and_limits(wiring):
    boss, boss_model = member("boss", wiring, lambda _: "over to you")
    worker, worker_model = member("worker", wiring, lambda _: "done")
    builder = StateGraph(ReminderState).add_sequence([("boss", boss), ("worker", worker), ("review", boss)])
    graph = builder.add_edge(START, "boss").compile(InMemorySaver())
    for _ in range(2):
        state = graph.invoke({"messages": ["hi"]}, CONFIG)

    assert notes(boss_model.requests[-1]) == ["boss rule", "boss capped", "boss shared", "boss rule"]
    assert notes(worker_model.requests[-1]) == ["worker rule", "worker capped", "worker rule"]
    assert [one.content for one in visible_messages(worker_model.requests[0]) if one.type != "system"] == [
        "hi",
        "over to you",
    ]
    assert_prefixes(boss_model.requests)
    assert_prefixes(worker_model.requests)
    assert len(visible_messages(state["messages"])) == 8


def test_each_agent_sees_only_its_own_reminders_in_the_users_message_which_is_stored_as_it_came():
    router, worker = (Reminders(reminder(name), scope=name) for name in ("router", "worker"))
    builder = StateGraph(ReminderState).add_sequence([("router", router.pre_model), ("worker", worker.pre_model)])
    messages = builder.add_edge(START, "router").compile().invoke({"messages": ["hi"]})["messages"]
    assert messages[0].content == "hi"
    assert [notes([one]) for one in router.view(messages)] == [["router"]]
    assert [notes([one]) for one in worker.view(messages)] == [["worker"]]


def handoff(to):
    @tool(f"to_{to}")
    def transfer(state: Annotated[dict, InjectedState], id: Annotated[str, InjectedToolCallId]) -> Command:
        """Hand over."""
        messages = [*state["messages"], ToolMessage("ok", tool_call_id=id)]
        return Command(goto=to, graph=Command.PARENT, update={"messages": messages})

    return transfer


@wirings
def test_handoffs_drop_the_ledger_and_lose_no_latch_cap_or_count(wiring):
    steps = reminder(lambda ctx: f"{ctx.turn}.{ctx.step}", target="steer", when=always())
    alice, alice_model = member("alice", wiring, [call("to_bob"), "back", call("to_bob")], steps, [handoff("bob")])
    bob, bob_model = member("bob", wiring, [call("to_alice"), "done"], steps, [handoff("alice")])
    builder = StateGraph(ReminderState).add_node("alice", alice, destinations=("bob",)).add_node("bob", bob)
    graph = builder.add_edge(START, "alice").compile(InMemorySaver())
    streamed = [chunk for _ in range(2) for chunk in graph.stream({"messages": ["hi"]}, CONFIG, stream_mode="messages")]

    assert list(map(new_notes, alice_model.requests)) == [
        ["alice rule", "alice capped", "alice shared"],
        ["1.3"],
        ["alice rule"],
    ]
    assert list(map(new_notes, bob_model.requests)) == [["bob rule", "bob capped", "1.2"], ["bob rule", "2.2"]]
    assert "system-reminder" not in repr([message.content for message, _ in streamed])


@wirings
def test_a_subgraph_that_returns_its_whole_state_counts_nothing_twice(wiring):
    tally = reminder(
        lambda ctx: f"{ctx.turn} {ctx.total_steps} {[one.calls for one in ctx.tools.values()]} {bool(ctx.branch)}"
    )
    model = ScriptedModel(follow([call("echo")]))
    inner = build_graph(Reminders(tally), model, wiring=wiring, checkpointer=None)
    graph = StateGraph(ReminderState).add_node("inner", inner).add_edge(START, "inner").compile(InMemorySaver())
    for _ in range(3):
        graph.invoke({"messages": ["hi"]}, CONFIG)
    assert notes(model.requests[-1]) == ["1 0 [] True", "2 2 [1] True", "3 4 [2] True"]


@pytest.mark.parametrize("scope", [None, "worker"])
def test_a_fan_out_keeps_every_branchs_latches(scope):
    model = ScriptedModel(follow([call("echo")]))
    per_job = reminder(lambda ctx: f"first {ctx.content}", target="steer", when=lambda ctx: ctx.once(ctx.content))
    worker = build_graph(Reminders(per_job, scope=scope, strict=True), model, checkpointer=None)

    def fan_out(state):
        jobs = state["messages"][-1].content.split()
        return [Send("worker", {"messages": [HumanMessage(job)], "reminders": state["reminders"]}) for job in jobs]

    graph = (
        StateGraph(ReminderState)
        .add_node("worker", worker)
        .add_conditional_edges(START, fan_out)
        .compile(InMemorySaver())
    )
    graph.invoke({"messages": ["a b c"]}, CONFIG)
    state = graph.invoke({"messages": ["b c d"]}, CONFIG)
    assert sorted(notes(state["messages"])) == ["first a", "first b", "first c", "first d"]
    assert state["reminders"]["latches"] == ["a", "b", "c", "d"]


def test_parallel_agents_on_one_history_keep_their_reminders():
    builder = StateGraph(ReminderState)
    team = {name: Reminders(reminder(name, max_fires=1), scope=name) for name in "ab"}
    for name, reminders in team.items():
        builder.add_node(name, reminders.pre_model).add_edge(START, name)
    graph = builder.compile(InMemorySaver())
    for _ in range(2):
        messages = graph.invoke({"messages": ["hi"]}, CONFIG)["messages"]
    assert [notes(reminders.view(messages)) for reminders in team.values()] == [["a"], ["b"]]


def test_a_latch_that_another_scope_spent_is_taken_up_when_its_ledger_is_dropped():
    router = Reminders(reminder("again", when=once("id") & (lambda ctx: ctx.turn > 1)), scope="router")
    worker = Reminders(reminder("first", when=once("id")), scope="worker")
    state = {"messages": [HumanMessage("hi", id="1")], "reminders": {}}
    ledger = router.pre_model(state)["reminders"]
    messages = add_messages(state["messages"], [*worker.pre_model(state)["messages"], ("ai", "done"), "more"])
    assert "messages" not in router.pre_model({"messages": messages, "reminders": ledger})


@pytest.mark.parametrize("steps_undone", [1, 2])
def test_an_agent_that_took_over_in_mid_turn_meets_the_user_again_only_if_its_first_reply_is_regenerated(steps_undone):
    chat = Chat(reminder("rule"), [call("echo"), "done", "again"], scope="worker", graph={"wiring": "wrap"})
    assert chat.run({"messages": ["hi", AIMessage("Over to the worker.")]}) == [["rule"], []]
    undone = chat.state["messages"][-1:] if steps_undone == 1 else chat.state["messages"][-3:]
    chat.run({"messages": [RemoveMessage(one.id) for one in undone]})
    assert notes(chat.last_request) == ["rule"]


def test_an_agent_whose_only_reply_is_regenerated_meets_the_user_again():
    chat = Chat(reminder("rule", when=once("id")), scope="worker", graph={"wiring": "wrap"})
    assert chat.run({"messages": ["hi", AIMessage("Over to the worker.")]}) == [["rule"]]
    assert chat.run({"messages": [RemoveMessage(chat.state["messages"][-1].id)]}) == [["rule"]]
