import operator
from dataclasses import dataclass, field
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Send
from pydantic import BaseModel

from langgraph_reminders import Reminders, ReminderState, merge_reminders, reminder, visible_stream
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import call
from tests.support import Chat, follow

DECLARED = [
    reminder("welcome", when=once("id")),
    reminder(lambda ctx: f"step {ctx.step}", target="steer", when=always()),
]


class Plain(TypedDict):
    messages: Annotated[list, add_messages]
    reminders: Annotated[dict, merge_reminders]


@dataclass
class Data:
    messages: Annotated[list, add_messages]
    reminders: Annotated[dict, merge_reminders] = field(default_factory=dict)


class Model(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]
    reminders: Annotated[dict, merge_reminders] = {}


class Appending(TypedDict):
    messages: Annotated[list, operator.add]
    reminders: Annotated[dict, merge_reminders]


class Overwriting(TypedDict):
    messages: list
    reminders: Annotated[dict, merge_reminders]


@pytest.mark.parametrize("schema", [ReminderState, Plain, Data, Model])
def test_every_kind_of_schema_works(host, schema):
    chat = host(DECLARED, follow([call("echo")]), graph={"schema": schema})
    assert chat.say() + chat.say() == [["welcome"], ["step 2"], [], ["step 2"]]
    shown = list(visible_stream(chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="values")))
    assert "system-reminder" not in repr(shown)


def test_a_schema_without_the_key_gets_the_line_to_add():
    with pytest.raises(ValueError, match=r"reminders: Annotated\[dict, merge_reminders\]"):
        Chat(DECLARED, graph={"schema": MessagesState}).say()


@pytest.mark.parametrize("message", ["hi", ("user", "hi"), {"role": "user", "content": "hi"}, HumanMessage("hi")])
def test_reminders_work_on_a_channel_that_only_appends(message):
    turn = reminder(lambda ctx: f"turn {ctx.turn} of {[one.type for one in ctx.messages].count('human')}")
    chat = Chat([*DECLARED, turn], follow([call("echo")]), graph={"schema": Appending}, strict=True)
    assert chat.say(message) + chat.say(message) == [
        ["welcome", "turn 1 of 1"],
        ["step 2"],
        ["turn 2 of 4"],
        ["step 2"],
    ]


def test_a_channel_without_a_reducer_is_refused_before_the_history_is_lost():
    with pytest.raises(ValueError, match="add_messages"):
        Chat(DECLARED, graph={"schema": Overwriting}).say()


def test_the_keys_can_have_other_names():
    class State(TypedDict):
        chat: Annotated[list, add_messages]
        notes: Annotated[dict, merge_reminders]

    reminders = Reminders(DECLARED, messages_key="chat", state_key="notes")
    graph = StateGraph(State).add_node(reminders.pre_model).add_edge(START, "pre_model").compile()
    state = graph.invoke({"chat": ["hi"]})
    assert "welcome" in state["chat"][0].content
    assert state["notes"]["latches"] == ["id"]
    assert list(reminders.reset()) == ["notes"]
    with pytest.raises(ValueError, match="messages_key="):
        Reminders([]).pre_model({"chat": [], "reminders": {}})


def test_a_send_that_leaves_out_the_ledger_still_sees_the_latches():
    builder = StateGraph(ReminderState).add_node("pre", Reminders(DECLARED).pre_model)
    graph = builder.add_conditional_edges(START, lambda state: Send("pre", {"messages": state["messages"]})).compile()
    state = graph.invoke({"messages": ["hi"], "reminders": {"version": 1, "latches": ["id"]}})
    assert state["messages"][0].content == "hi"
