"""Within a run, ledgers share their unchanged parts and are checked once. Neither may ever show."""

import json
from contextlib import suppress
from contextvars import Context
from copy import deepcopy
from dataclasses import replace
from enum import StrEnum
from typing import Annotated
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Overwrite
from pydantic import BaseModel

from langgraph_reminders import Reminders, ReminderState, merge_reminders, reminder
from langgraph_reminders._ledger import merge
from langgraph_reminders._ledger.schema import checked_copy
from langgraph_reminders.prebuilt import coding_reminders, date_reminder, pinned
from langgraph_reminders.predicates import always, content_includes, once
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
    coding_reminders(),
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


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(["say", "trim", "regenerate", "edit"]), min_size=3, max_size=4),
    st.sampled_from(["fold", "message"]),
)
def test_a_run_sends_what_one_that_reloads_at_every_step_does_and_never_changes_an_earlier_state(actions, delivery):
    options = {"clock": Clock(), "strict": True, "user_delivery": delivery}
    whole = Chat(DECLARED, follow(ROUNDS), **options)
    stepwise = Chat(DECLARED, follow(ROUNDS), graph={"interrupt_before": ["post", "answered"]}, **options)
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
        assert all(checked_copy(section) == section for section in ledger.get("scopes", {}).values())


class Model(BaseModel):
    messages: Annotated[list, add_messages]
    reminders: Annotated[dict, merge_reminders] = {}


@pytest.mark.parametrize(("schema", "is_async"), [(ReminderState, False), (ReminderState, True), (Model, False)])
def test_a_longer_run_checks_the_ledger_no_more_often(schema, is_async, monkeypatch):
    checked = []
    monkeypatch.setattr(merge, "checked_copy", lambda section: checked.append(1) or checked_copy(section))

    def checks(rounds):
        chat = Chat(DECLARED, follow([], [call("echo")] * rounds), graph={"schema": schema}, is_async=is_async)
        chat.say()
        checked.clear()
        chat.say()
        return len(checked)

    assert 1 <= checks(1) == checks(6)


def test_a_reminder_that_records_a_tally_changes_no_earlier_state():
    def record(ctx):
        ctx.tools.record("mine", {}, "output-available", turn=ctx.turn, step=ctx.step)

    chat = Chat(reminder("x", name="x", observe=record), strict=True)
    states = chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="values")
    ledgers = [(state["reminders"], deepcopy(state["reminders"])) for state in states]
    assert all(ledger == as_it_was for ledger, as_it_was in ledgers)
    assert "mine" in chat.state["reminders"]["scopes"][""]["tallies"]["tools"]


def merge_twice(left, right):
    """Merge as a run does, and again as if both sides had just been loaded."""
    expected = Context().run(merge_reminders, deepcopy(left), deepcopy(right))
    merged = merge_reminders(left, right)
    assert merged == expected
    return merged


class Compared(MessagesState):
    reminders: Annotated[dict, merge_twice]


def test_a_latch_that_an_edit_took_back_is_merged_as_any_other():
    policy = reminder("policy", when=content_includes("refund") & once("policy"))
    chat = Chat(policy, [ConnectionError(), "ok"], graph={"schema": Compared})
    with suppress(ConnectionError):
        chat.say(HumanMessage("a refund", id="m"))
    assert chat.say(HumanMessage("never mind", id="m")) == [[]]
    assert chat.state["reminders"]["latches"] == ["policy"]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_nodes_that_read_one_ledger_in_parallel_keep_each_others_writes(order):
    builder = StateGraph(Compared)
    for name, scope in zip(order, ("first", "second"), strict=True):
        reminders = Reminders(reminder(scope, when=once(scope)), scope=scope, user_delivery="message")
        builder.add_node(name, reminders.pre_model).add_edge(START, name)
    graph = builder.compile(InMemorySaver())
    config = {"configurable": {"thread_id": "t"}, "max_concurrency": 1}
    ledger = graph.invoke({"messages": ["hi"], "reminders": {}}, config)["reminders"]
    assert ledger["latches"] == sorted(ledger["scopes"]) == ["first", "second"]


@pytest.mark.parametrize("changed", [0, 1], ids=["what was read", "what was written"])
def test_a_nodes_write_is_merged_in_full_if_either_side_is_another_ledger(changed):
    reminders = Reminders(reminder("rule", when=once("ours")))

    def node(state):
        sides = [state["reminders"], reminders.pre_model(state)["reminders"]]
        sides[changed] = {**sides[changed], "latches": ["theirs"]}
        return {"reminders": merge_twice(*sides)}

    graph = StateGraph(ReminderState).add_node(node).add_edge(START, "node").compile()
    state = graph.invoke({"messages": ["hi"], "reminders": {"version": 1, "latches": ["old"], "scopes": {}}})
    assert {"old", "theirs"} <= set(state["reminders"]["latches"])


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
def test_a_damaged_copy_of_the_latest_ledger_is_checked(write):
    chat = Chat(reminder(lambda ctx: f"turn {ctx.turn}"), strict=True)
    ledger = chat.graph.invoke({"messages": ["hi"]}, chat.config)["reminders"]
    damaged = {**ledger, "scopes": {"": {**ledger["scopes"][""], "seq": 99, "turn": "junk"}}}
    assert merge_reminders(ledger, damaged) == ledger
    assert chat.say(reminders=write(damaged)) == [["turn 2"]]


def test_a_runs_result_can_be_edited_in_place_and_sent_in_again():
    chat = Chat(reminder(lambda ctx: f"turn {ctx.turn}"), graph={"checkpointer": None}, strict=True)
    first = chat.graph.invoke({"messages": ["hi"]})
    second = chat.graph.invoke({**first, "messages": [*first["messages"], "more"]})
    second["reminders"]["scopes"][""]["first_request"]["excerpt"] = "redacted"
    assert first["reminders"]["scopes"][""]["first_request"]["excerpt"] == "hi"

    del second["reminders"]["scopes"][""]["memory"]
    again = {**second, "messages": [*second["messages"], HumanMessage("again", id="3")]}
    update = chat.reminders.pre_model(again)
    assert notes(update["messages"]) == ["turn 3"]
    update["reminders"]["scopes"][""]["turn"] = "junk"
    assert merge_reminders(second["reminders"], update["reminders"])["scopes"] == {}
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
def test_odd_values_from_the_application_cost_no_memory(script, options):
    def count(ctx):
        ctx.memory["n"] = ctx.memory.get("n", 0) + 1
        return str(ctx.memory["n"])

    chat = Chat(reminder(count, name="n"), script, **options)
    assert [chat.say()[0] for _ in range(3)] == [["1"], ["2"], ["3"]]


def test_a_message_id_that_is_no_string_is_stored_as_one():
    message = HumanMessage("hi")
    message.id = UUID(int=1)
    ledger = Reminders(reminder("x")).pre_model({"messages": [message], "reminders": {}})["reminders"]
    assert merge_reminders({}, ledger) == ledger


def test_a_rule_that_returns_under_its_old_id_is_known_to_be_in_context():
    chat = Chat(pinned("rule"), follow([call("echo")]), user_delivery="message")
    assert chat.say() == [["rule"], []]
    first = transcript(chat.last_request)
    assert chat.run({"messages": [RemoveMessage(one.id) for one in chat.state["messages"][1:]]}) == [["rule"], []]
    assert [one[:2] for one in transcript(chat.last_request)] == [one[:2] for one in first]


def test_where_a_message_has_moved_to_is_stored():
    chat = Chat([pinned("rule"), reminder(lambda ctx: f"{ctx.first_request} {ctx.last_user_message}")])
    chat.run({"messages": [HumanMessage("a", id="a"), ("ai", "ok"), HumanMessage("b", id="b")]})
    chat.run({"messages": [RemoveMessage("a"), "c"]})
    section = chat.state["reminders"]["scopes"][""]
    (rule,) = (entry for name, entry in section["entries"].items() if name.startswith("pinned"))
    assert section["first_request"]["place"] == {"mark": "a", "index": -1}
    assert section["previous_request"] == rule["place"] == {"mark": "b", "index": 1}


class Word(StrEnum):
    NAME = "brief"
    LANGUAGE = "pt-BR"
    ZONE = "Asia/Tokyo"
    STATE = "output-error"


def test_strings_from_an_enum_are_stored_plain_and_reported_as_given():
    one = reminder("x", name=Word.NAME, when=once(Word.NAME), observe=lambda ctx: ctx.memory.update(z=[Word.ZONE]))
    events = []
    chat = Chat(one, follow([call("echo")]), classify_outcome=lambda _: Word.STATE, on_event=events.append)
    chat.config["configurable"]["locale"] = {"language": Word.LANGUAGE, "time_zone": Word.ZONE}
    ledgers = [
        state["reminders"] for state in chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="values")
    ]
    assert ledgers[-1]["scopes"][""]["memory"] == {"brief": {"z": ["Asia/Tokyo"]}}
    assert repr(ledgers) == repr(json.loads(json.dumps(ledgers)))
    assert events[0].name is Word.NAME
