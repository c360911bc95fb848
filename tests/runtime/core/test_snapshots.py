"""Each state is independent of every other, and nothing of a run is kept outside its state."""

import json
from contextvars import Context, copy_context
from copy import deepcopy
from dataclasses import replace
from enum import StrEnum
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Overwrite

from langgraph_reminders import Reminders, ReminderState, merge_reminders, reminder
from langgraph_reminders.prebuilt import date_reminder, failure_spiral, pinned
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import Clock, call
from tests.support import Chat, follow, notes, transcript

USAGE = {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10}
ROUNDS = [
    AIMessage("Let me see.", tool_calls=[call("echo")], usage_metadata=USAGE),
    [call("bash", command="false"), call("echo")],
    call("bash", command="false"),
]


def facts(ctx):
    earlier = ctx.last_user_message and ctx.last_user_message.text
    replies = [(reply.length, reply.calls) for reply in ctx.replies()]
    return f"{ctx.first_request} {earlier} {ctx.tools} {ctx.usage} {replies} {ctx.memory}"


def remember(ctx):
    ctx.memory.setdefault("steps", []).append(str(ctx.step))
    ctx.memory.setdefault("nested", {"turns": []})["turns"].append(ctx.turn)


DECLARED = [
    pinned("rule"),
    date_reminder(),
    failure_spiral(after=2),
    reminder("welcome", when=once("welcome")),
    reminder(facts, name="facts", target=("user", "steer"), when=always(), cooldown=1, observe=remember),
]


def edits(action, number, messages):
    """Return a run's input: a new turn, perhaps after a trim, or the last turn again."""
    users = [index for index, one in enumerate(messages) if one.id.startswith("user")]
    new = HumanMessage(f"request {number}", id=f"user {number}")
    if action == "say" or not users:
        return [new]
    if action == "trim":
        return [*(RemoveMessage(one.id) for one in messages[: users[-1]]), new]
    reply = [RemoveMessage(one.id) for one in messages[users[-1] + 1 :]]
    return reply if action == "regenerate" else [*reply, HumanMessage("edited", id=messages[users[-1]].id)]


@settings(max_examples=10)
@given(
    st.lists(st.sampled_from(["say", "trim", "regenerate", "edit"]), min_size=3, max_size=4),
    st.sampled_from(["post", "wrap"]),
)
def test_a_run_sends_what_one_that_reloads_at_every_step_does_and_never_changes_an_earlier_state(actions, wiring):
    options = {"clock": Clock(), "strict": True}
    whole = Chat(DECLARED, follow(ROUNDS), graph={"wiring": wiring}, **options)
    stepwise = Chat(DECLARED, follow(ROUNDS), graph={"wiring": wiring, "interrupt_before": "*"}, **options)
    ledgers = []
    for number, action in enumerate(actions):
        inputs = {"messages": edits(action, number, whole.state.get("messages", []))}
        for state in whole.graph.stream(inputs, whole.config, stream_mode="values"):
            ledgers.append((state["reminders"], deepcopy(state["reminders"])))
        stepwise.run({"messages": edits(action, number, stepwise.state.get("messages", []))})
        while stepwise.graph.get_state(stepwise.config).next:
            stepwise.run(None)

    assert list(map(notes, whole.model.requests)) == list(map(notes, stepwise.model.requests))
    for ledger, as_it_was in ledgers:
        assert ledger == as_it_was
        assert merge_reminders({}, ledger) == ledger


def test_a_reminder_that_changes_what_it_was_given_changes_no_state(host):
    def vandal(ctx):
        for calls in (reply.calls for reply in ctx.replies()):
            for states in calls.values():
                states.clear()
            calls.clear()
        ctx.usage.clear()
        return str(ctx.reply.calls)

    chat = host([DECLARED, reminder(vandal, target="steer", when=always())], follow(ROUNDS), strict=True)
    states = chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="values")
    ledgers = [(state["reminders"], deepcopy(state["reminders"])) for state in states]
    assert all(ledger == as_it_was for ledger, as_it_was in ledgers)
    assert notes(chat.last_request)[-1] == "{'echo': {'output-available': 2}, 'bash': {'output-error': 2}}"


def test_a_run_leaves_nothing_in_the_callers_context(host):
    def run():
        host(DECLARED, follow(ROUNDS)).say("my secret")
        return repr(list(copy_context().values()))

    assert "secret" not in Context().run(run)


def test_a_reminder_that_records_a_tally_changes_no_earlier_state(host):
    def record(ctx):
        ctx.tools.record("mine", {}, "output-available", turn=ctx.turn, step=ctx.step)

    chat = host(reminder("x", name="x", observe=record), strict=True)
    states = chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="values")
    ledgers = [(state["reminders"], deepcopy(state["reminders"])) for state in states]
    assert all(ledger == as_it_was for ledger, as_it_was in ledgers)
    assert "mine" in chat.state["reminders"]["scopes"][""]["counts"]["tallies"]["tools"]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_nodes_that_read_one_ledger_in_parallel_keep_each_others_writes(order):
    builder = StateGraph(ReminderState)
    for name, scope in zip(order, ("first", "second"), strict=True):
        reminders = Reminders(reminder(scope, when=once(scope)), scope=scope)
        builder.add_node(name, reminders.pre_model).add_edge(START, name)
    graph = builder.compile(InMemorySaver())
    config = {"configurable": {"thread_id": "t"}, "max_concurrency": 1}
    ledger = graph.invoke({"messages": ["hi"], "reminders": {}}, config)["reminders"]
    assert ledger["latches"] == sorted(ledger["scopes"]) == ["first", "second"]


def test_a_latch_that_a_wrapper_appends_holds_and_changes_no_earlier_state():
    reminders = Reminders([reminder("z", when=once("z")), reminder("a", target="steer", when=once("a"))])
    pre_model = reminders.pre_model

    def wrapper(state):
        update = pre_model(state)
        update["reminders"]["latches"].append("a")
        return update

    reminders.pre_model = wrapper
    chat = Chat(reminders, [call("echo"), call("echo"), "ok"], graph={"wiring": "pre"})
    states = chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="values")
    ledgers = [(state["reminders"], deepcopy(state["reminders"])) for state in states]
    assert all(ledger == as_it_was for ledger, as_it_was in ledgers)
    assert notes(chat.last_request) == ["z"]


@pytest.mark.parametrize("write", [dict, Overwrite])
def test_a_damaged_copy_of_the_latest_ledger_is_checked(host, write):
    chat = host(reminder(lambda ctx: f"turn {ctx.turn}"), strict=True)
    ledger = chat.graph.invoke({"messages": ["hi"]}, chat.config)["reminders"]
    damaged = {**ledger, "scopes": {"": {**ledger["scopes"][""], "seq": 99, "counts": "junk"}}}
    assert chat.say(reminders=write(damaged)) == [["turn 2"]]


def test_a_runs_result_can_be_edited_in_place_and_sent_in_again():
    chat = Chat(reminder(lambda ctx: f"turn {ctx.turn}"), graph={"checkpointer": None}, strict=True)
    first = chat.graph.invoke({"messages": ["hi"]})
    second = chat.graph.invoke({**first, "messages": [*first["messages"], "more"]})
    second["reminders"]["scopes"][""]["user"]["first_request"]["excerpt"] = "redacted"
    assert first["reminders"]["scopes"][""]["user"]["first_request"]["excerpt"] == "hi"

    again = {**second, "messages": [*second["messages"], HumanMessage("again", id="3")]}
    update = chat.reminders.pre_model(again)
    assert notes(update["messages"]) == ["turn 3"]
    assert chat.run(again) == [["turn 3"]]


def with_float_usage(_):
    answer = AIMessage("ok")
    answer.usage_metadata = {kind: float(count) for kind, count in USAGE.items()}
    return answer


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@pytest.mark.parametrize(
    ("script", "options"),
    [(with_float_usage, {}), (follow([call("echo")]), {"classify_outcome": lambda one: replace(one, state="error")})],
    ids=["float usage", "unknown state"],
)
def test_odd_values_from_the_application_cost_no_memory(host, script, options):
    def count(ctx):
        ctx.memory["n"] = ctx.memory.get("n", 0) + 1
        return str(ctx.memory["n"])

    chat = host(reminder(count, name="n"), script, **options)
    assert [chat.say()[0] for _ in range(3)] == [["1"], ["2"], ["3"]]


def test_a_message_id_that_is_no_string_is_stored_as_one():
    message = HumanMessage("hi")
    message.id = UUID(int=1)
    ledger = Reminders(reminder("x")).pre_model({"messages": [message], "reminders": {}})["reminders"]
    assert merge_reminders({}, ledger) == ledger


def test_a_rule_that_returns_under_its_old_id_is_known_to_be_in_context(host):
    chat = host(pinned("rule"), follow([call("echo")]))
    assert chat.say() == [["rule"], []]
    first = transcript(chat.last_request)
    assert chat.run({"messages": [RemoveMessage(one.id) for one in chat.state["messages"][1:]]}) == [["rule"], []]
    assert [one[:2] for one in transcript(chat.last_request)] == [one[:2] for one in first]


def test_where_a_message_has_moved_to_is_stored(host):
    chat = host([pinned("rule"), reminder(lambda ctx: f"{ctx.first_request} {ctx.last_user_message}")])
    chat.run({"messages": [HumanMessage("a", id="a"), ("ai", "ok"), HumanMessage("b", id="b")]})
    chat.run({"messages": [RemoveMessage("a"), "c"]})
    section = chat.state["reminders"]["scopes"][""]["user"]
    assert section["first_request"]["place"] == {"mark": "a", "index": -1}
    assert section["previous_request"] == {"mark": "b", "index": 1}


class Word(StrEnum):
    NAME = "brief"
    LANGUAGE = "pt-BR"
    ZONE = "Asia/Tokyo"
    STATE = "output-error"


def test_strings_from_an_enum_are_stored_plain(host):
    one = reminder("x", name=Word.NAME, when=once(Word.NAME), observe=lambda ctx: ctx.memory.update(z=[Word.ZONE]))
    events = []
    chat = host(one, follow([call("echo")]), classify_outcome=lambda _: Word.STATE, on_event=events.append)
    chat.config["configurable"]["locale"] = {"language": Word.LANGUAGE, "time_zone": Word.ZONE}
    ledgers = [
        state["reminders"] for state in chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="values")
    ]
    assert ledgers[-1]["scopes"][""]["memory"] == {"brief": {"z": ["Asia/Tokyo"]}}
    assert repr(ledgers) == repr(json.loads(json.dumps(ledgers)))
    assert events[0].name == Word.NAME
