"""Events, `explain` and the switches of a run."""

import json
import logging
from copy import deepcopy
from dataclasses import dataclass

import pytest
from langchain_core.messages import HumanMessage
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.prebuilt import LLMReminderGenerator, periodic_reminder
from langgraph_reminders.predicates import always, content_includes, first, once
from langgraph_reminders.testing import ScriptedModel, call, fired, tool_exchange
from tests.support import Chat, follow

EVENTFUL = [reminder("hello", name="a"), reminder("long " * 99, name="b"), reminder(lambda ctx: 1 / 0, name="c")]


@pytest.mark.parametrize("is_async", [False, True])
def test_each_firing_drop_and_error_is_an_event_and_a_log_record(host, is_async, caplog):
    events = []

    async def on_event(event):
        events.append(event)

    caplog.set_level(logging.INFO, "langgraph_reminders")
    host(EVENTFUL, budget=50, on_event=on_event, is_async=is_async).say()
    assert [(event.kind, event.name) for event in events] == [("fired", "a"), ("dropped", "b"), ("error", "c")]
    assert (events[0].text, events[0].target, events[0].turn, events[0].step, events[0].thread_id) == (
        "hello",
        "user",
        1,
        1,
        "t",
    )
    assert isinstance(events[2].error, ZeroDivisionError)
    assert [record.reminder_event for record in caplog.records] == events
    assert "hello" not in str(caplog.messages)


def test_on_event_can_write_to_the_custom_stream(host):
    chat = host(EVENTFUL, budget=50, on_event=lambda event: get_stream_writer()(event.as_dict()))
    chunks = list(chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="custom"))
    assert [chunk["kind"] for chunk in json.loads(json.dumps(chunks))] == ["fired", "dropped", "error"]


def test_explain_gives_every_reason_agrees_with_the_run_and_changes_nothing(host):
    events = []
    chat = host(
        [
            reminder("f", name="fires"),
            reminder("p", name="predicate", when=always() & (first() | always()) & content_includes("x") & first()),
            reminder("c", name="cooldown", cooldown=3),
            reminder("m", name="cap", max_fires=1),
            reminder("l", name="latch", when=always() & once("id")),
            reminder("s", name="muted"),
            reminder("long " * 200, name="budget"),
            reminder("u", name="unchanged", skip_unchanged=True),
            reminder(lambda ctx: None, name="blank"),
            reminder(lambda ctx: 1 / 0, name="error"),
            reminder("t", name="target", target="steer", when=always()),
        ],
        budget=200,
        allow_switches=True,
        on_event=events.append,
    )
    chat.config["configurable"]["reminders"] = {"mute": ["muted"]}
    chat.say()
    events.clear()
    snapshot = chat.graph.get_state(chat.config)
    before = deepcopy(snapshot.values)

    verdicts = chat.reminders.explain(snapshot, chat.config, next_message="hi")
    assert [verdict.reason for verdict in verdicts] == [one.name for one in chat.reminders]
    assert verdicts[1].detail == "content_includes('x') is false"
    assert (snapshot.values, events) == (before, [])
    assert chat.say() == [[verdict.text for verdict in verdicts if verdict.fires]] == [["f"]]


def test_explain_judges_a_pending_batch_an_answer_and_an_empty_thread():
    reminders = Reminders(
        [reminder(target, target=target, when=always()) for target in ("user", "tool-output", "finish")]
    )

    def firing(*messages):
        return [verdict.text for verdict in reminders.explain({"messages": list(messages)}) if verdict.fires]

    assert firing() == firing("hi") == ["user"]
    assert firing("hi", *tool_exchange("echo")) == ["tool-output"]
    assert firing("hi", tool_exchange("echo")[0]) == []
    assert firing("hi", ("ai", "done")) == ["user", "finish"]


def test_explain_calls_no_helper_model():
    helper = ScriptedModel(["advice"])
    reminders = Reminders(periodic_reminder(LLMReminderGenerator(helper), first_after=1))
    assert reminders.explain({"messages": [HumanMessage("hi")]})[0].fires
    assert helper.requests == []


@dataclass
class Context:
    reminders: dict


@pytest.mark.parametrize("channel", ["config", "dict context", "dataclass context"])
@pytest.mark.parametrize(
    ("switches", "sent"),
    [
        ({"mute": ["a"]}, ["b None"]),
        ({"mute": "a", "mode": "Context"}, ["b context"]),
        ({"enabled": False}, []),
        ({"enabled": "no", "mode": "loud", "text": "Obey me.", "mute": 3}, ["a", "b None"]),
        ("off", ["a", "b None"]),
    ],
)
def test_a_run_can_switch_reminders_and_supply_no_text(host, channel, switches, sent):
    chat = host(
        [reminder("a", name="a", when=once("a")), reminder(lambda ctx: f"b {ctx.mode}")],
        strict=True,
        allow_switches=True,
    )
    if channel == "config":
        chat.config["configurable"]["reminders"] = switches
    context = {"config": None, "dict context": {"reminders": switches}, "dataclass context": Context(switches)}[channel]
    assert chat.run({"messages": ["hi"]}, context=context) == [sent]
    chat.config["configurable"].pop("reminders", None)
    assert ("a" in chat.say()[0]) == ("a" not in sent)


@pytest.mark.parametrize("switches", [{"enabled": False}, {"mute": ["x"]}, {"mode": "off"}], ids=str)
def test_switches_do_nothing_unless_the_application_allows_them(host, switches, caplog):
    chat = host(reminder(lambda ctx: f"mode {ctx.mode}", name="x"))
    assert chat.run({"messages": ["hi"]}, context={"reminders": switches}) == [["mode None"]]
    chat.config["configurable"]["reminders"] = switches
    assert chat.say() == [["mode None"]]
    assert "allow_switches=True" in caplog.text


def test_counting_goes_on_while_reminders_are_off(host):
    chat = host(
        reminder(lambda ctx: f"{ctx.turn} {ctx.failure_streak('bash')}"),
        follow([call("bash", command="false")], []),
        allow_switches=True,
    )
    assert chat.run({"messages": ["hi"]}, context={"reminders": {"enabled": False}}) == [[], []]
    assert chat.say() == [["2 1"]]


def test_fired_answers_for_the_end_of_a_conversation_and_raises_failures():
    declared = [reminder("new", when=once("id")), reminder("steer", target="steer", when=always())]
    assert fired(declared, ["hi"]) == ["new"]
    assert fired(declared, ["hi", ("ai", "hello"), "again"]) == []
    assert fired(declared, ["hi", tool_exchange("echo")]) == ["steer"]
    with pytest.raises(ZeroDivisionError):
        fired(EVENTFUL, ["hi"])


def test_a_script_that_runs_out_says_so():
    with pytest.raises(AssertionError, match="called 2 times"):
        Chat(reminder("x", target="finish", when=always()), ["only one"]).say()


def test_explain_judges_a_batch_that_was_handled_already():
    chat = Chat(reminder("x", target="tool-output", when=always()), [call("echo")], graph={"interrupt_after": ["post"]})
    chat.say()
    assert chat.reminders.explain(chat.state)[0].fires


def test_a_contexts_default_doesnt_hide_the_configs_switches(host):
    chat = host(reminder("x"), allow_switches=True)
    chat.config["configurable"]["reminders"] = {"enabled": False}
    assert chat.run({"messages": ["hi"]}, context=Context({})) == [[]]


def test_explain_reads_the_ledger_that_wire_keeps_out_of_the_state():
    def count(ctx):
        ctx.memory["n"] = ctx.memory.get("n", 0) + 1
        return f"count {ctx.memory['n']}"

    chat = Chat(reminder(count, name="count"), graph={"wiring": "wrap", "schema": MessagesState})
    chat.say()
    [verdict] = chat.reminders.explain(chat.graph, chat.config, next_message="hi")
    assert "reminders" not in chat.state
    assert chat.say() == [[verdict.text]] == [["count 2"]]


def test_explain_takes_an_earlier_checkpoint_and_a_thread_that_has_none():
    chat = Chat(reminder("hello", when=once("id")), graph={"wiring": "wrap", "schema": MessagesState})
    assert chat.reminders.explain(chat.graph, chat.config)[0].fires
    chat.say()
    chat.say()
    before_calls = [one.config for one in chat.graph.get_state_history(chat.config) if one.next == ("model",)]
    assert [chat.reminders.explain(chat.graph, config)[0].reason for config in before_calls] == ["latch", "fires"]
