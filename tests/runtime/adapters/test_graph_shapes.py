"""`wrap` and `wire` in graphs as people write them. Their nodes, edges and schema stay as they are."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.managed import IsLastStep
from langgraph.types import Command, RetryPolicy, Send

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.predicates import once
from tests.runtime.adapters.app import ANN, BOB, RULE, THREAD, App, say, shapes
from tests.support import assert_prefixes, new_notes, notes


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
