"""Whether the model did what a reminder said, and the control group that shows whether it would have anyway."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from deepagents import create_deep_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, SummarizationMiddleware
from langchain.agents.structured_output import ToolStrategy
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from langgraph_reminders import Reminders, reminder, reminders_from, replay, timeline
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import before_tool, pinned
from langgraph_reminders.predicates import (
    always,
    last_assistant_matches,
    once,
    tool_called,
    tool_output,
    tool_requested,
)
from langgraph_reminders.testing import Run, ScriptedModel, call
from tests.agents import Agent
from tests.runtime.holds.shop import BIG, LARGE, LOOK, SMALL, hosts, shop
from tests.runtime.holds.test_approvers_and_crashes import DyingSaver, Killed
from tests.support import Chat, follow

CANCEL = call("cancel")
DENY = reminder("No.", name="large", target="tool-call", when=LARGE.when, enforce="deny")


class Answer(BaseModel):
    value: int


def kinds(chat):
    return [event.kind for event in chat.events if event.kind != "abandoned"]


def look_after_cancel(**options):
    options.setdefault("expect", tool_called("look"))
    return reminder("Look.", name="look", target="tool-output", when=tool_output("cancel"), **options)


@hosts
@pytest.mark.parametrize("rollout", [None, 0])
@pytest.mark.parametrize(
    ("calls", "verdict"),
    [
        ([CANCEL, LOOK], "followed"),
        ([CANCEL, SMALL, SMALL, LOOK], "followed"),
        ([CANCEL, SMALL, SMALL, SMALL, LOOK], "ignored"),
        ([LOOK, CANCEL], "ignored"),
        ([[CANCEL, LOOK], SMALL], "ignored"),
    ],
)
def test_a_firing_ends_in_one_verdict_on_what_came_after_it(host, rollout, calls, verdict):
    chat = shop(host, look_after_cancel(rollout=rollout), follow(calls, [LOOK]))
    chat.say()
    assert kinds(chat) == ["fired" if rollout is None else "withheld", verdict]
    chat.say()
    firing, judged = chat.events
    assert firing.firing_id == judged.firing_id is not None


@pytest.mark.parametrize(
    "expect",
    [tool_output("look"), last_assistant_matches("answer"), lambda ctx: any(o.name == "look" for o in ctx.outcomes())],
)
def test_any_kind_of_condition_can_be_expected(expect):
    heeding, deaf = (
        shop("graph", look_after_cancel(expect=expect, within=2), follow(calls))
        for calls in ([CANCEL, LOOK], [LOOK, CANCEL, SMALL, SMALL])
    )
    heeding.say()
    deaf.say()
    assert (kinds(heeding), kinds(deaf)) == (["fired", "followed"], ["fired", "ignored"])


def test_a_turn_that_is_sent_back_has_not_ended():
    check = reminder("Check.", target="finish", when=~tool_called("look"), expect=tool_called("look"))
    chat = shop("agent", [look_after_cancel(), check], [CANCEL, "Done.", LOOK, "Done."])
    chat.say()
    assert kinds(chat) == ["fired", "fired", "followed", "followed"]


@pytest.mark.parametrize("host", ["graph", "agent"])
def test_two_unnamed_functions_are_each_judged_by_their_own_expectation(host):
    declared = [
        reminder(lambda ctx: "Cancel.", expect=tool_called("cancel")),
        reminder(lambda ctx: "Look.", expect=tool_called("look")),
    ]
    chat = shop(host, declared, follow([LOOK]))
    chat.say()
    texts = {event.firing_id: event.text for event in chat.events if event.kind == "fired"}
    verdicts = {texts[event.firing_id]: event.kind for event in chat.events if event.kind != "fired"}
    assert verdicts == {"Cancel.": "ignored", "Look.": "followed"}


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize("rollout", ["none", "own", "set", "source"])
def test_a_rollout_turns_verdicts_on_with_no_listener(host, rollout, caplog):
    hold = reminder(
        "No.",
        target="tool-call",
        when=tool_requested("echo", input={"text": "x"}),
        rollout=1 if rollout in ("own", "source") else None,
    )
    declared = reminders_from(lambda ctx: hold) if rollout == "source" else hold
    caplog.set_level("INFO", "langgraph_reminders")
    host(declared, follow([call("echo", text="x")] * 2), rollout=1 if rollout == "set" else None).say()
    logged = [record.reminder_event.kind for record in caplog.records if hasattr(record, "reminder_event")]
    assert logged == (["fired"] if rollout == "none" else ["fired", "ignored"])


def test_an_expectation_that_raises_is_reported_and_not_met():
    events = []
    Chat(reminder("Look.", expect=lambda ctx: 1 / 0), on_event=events.append, graph={"wiring": "wrap"}).say()
    assert [event.kind for event in events] == ["fired", "error", "ignored"]


def test_the_nodes_give_the_verdict_on_an_answer_when_the_next_turn_begins():
    events = []
    chat = Chat(reminder("Say ok.", max_fires=1, expect=last_assistant_matches("ok")), on_event=events.append)
    chat.say()
    assert [(event.kind, event.presumed) for event in events] == [("fired", "ignored")]
    chat.say()
    assert [event.kind for event in events] == ["fired", "followed"]


def test_a_turn_that_a_call_limit_ends_gets_its_verdicts_with_the_next():
    limit = ModelCallLimitMiddleware(run_limit=2)
    chat = shop("agent", look_after_cancel(within=9), [CANCEL, LOOK, "Done."], before=[limit])
    chat.say()
    chat.say()
    assert kinds(chat) == ["fired", "followed"]


@pytest.mark.parametrize("host", ["graph", "agent"])
def test_a_kill_at_any_step_changes_neither_verdict_nor_id(host):
    def verdicts(puts):
        saver = DyingSaver()
        chat = shop(
            host,
            [look_after_cancel(), LARGE],
            follow([CANCEL, BIG, BIG, LOOK]),
            graph={"checkpointer": saver},
        )
        saver.puts_left = puts
        with suppress(Killed):
            chat.run({"messages": ["hi"]}, durability="sync")
        chat.restart()
        chat.run(None)
        return {(event.kind, event.name, event.firing_id) for event in chat.events}

    whole = verdicts(-1)
    assert sorted(event[:2] for event in whole) == [
        ("fired", "large"),
        ("fired", "look"),
        ("followed", "look"),
        ("ignored", "large"),
    ]
    assert [verdicts(puts) for puts in range(2, 10)] == [whole] * 8


def test_a_summary_does_not_change_the_verdict():
    writer = ScriptedModel(lambda _: "SUMMARY")
    chat = shop(
        "agent",
        look_after_cancel(within=6),
        [CANCEL, *[SMALL] * 5, LOOK, "Done."],
        before=[SummarizationMiddleware(writer, trigger=("messages", 7), keep=("messages", 2))],
    )
    chat.say()
    assert (kinds(chat), len(writer.requests) > 0) == (["fired", "followed"], True)


def test_what_is_pending_is_bounded_and_still_judged():
    chat = shop(
        "graph",
        reminder("Look.", target="steer", when=always(), expect=tool_called("look"), within=999),
        follow([SMALL] * 70),
    )
    chat.say()
    sizes = [
        len(state.values["reminders"].get("scopes", {}).get("", {}).get("verdicts", {}).get("expected", ()))
        for state in chat.graph.get_state_history(chat.config)
    ]
    assert (max(sizes), Counter(kinds(chat))) == (64, {"fired": 70, "ignored": 70})


@hosts
@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([[BIG, BIG]], ["fired", "ignored"]),
        ([[BIG], [BIG]], ["fired", "ignored"]),
        ([[BIG], [], [BIG, BIG]], ["fired", "ignored", "bypassed"]),
        ([[BIG, SMALL]], ["fired", "followed"]),
        ([[BIG], [], []], ["fired", "followed"]),
    ],
)
def test_a_hold_is_ignored_if_a_call_that_it_matches_runs(host, turns, expected):
    chat = shop(host, LARGE, follow(*turns))
    for _ in turns:
        chat.say()
    assert kinds(chat) == expected


@hosts
def test_a_call_that_goes_by_a_withheld_or_spent_hold_is_reported(host):
    def held(**options):
        chat = shop(
            host,
            reminder("No.", target="tool-call", when=LARGE.when, **options),
            follow([BIG, LOOK, call("refund", amount=800)]),
        )
        chat.say()
        return kinds(chat)

    assert (held(rollout=0), held(max_fires=1)) == (["withheld", "ignored"] * 2, ["fired", "ignored"])


def test_a_hold_on_every_call_gets_no_verdict():
    chat = shop("graph", before_tool("refund", "Check."), follow([BIG, BIG]))
    chat.say()
    assert kinds(chat) == ["fired"]


def groups(reminders, threads, **run):
    return [
        Run(config={"configurable": {"thread_id": str(thread)}}, context={"user": thread % 20}, **run).events(
            reminders, "hi"
        )
        for thread in range(threads)
    ]


def test_a_sets_rollout_withholds_all_of_it_from_the_same_threads():
    declared = [reminder(f"Rule {number}.") for number in range(11)]
    threads = groups(Reminders([declared, reminders_from(lambda ctx: reminder("Supplied."))], rollout=0.5), 200)
    counts = Counter(tuple(Counter(event.kind for event in events).items()) for events in threads)
    assert counts.keys() == {(("fired", 12),), (("withheld", 12),)}
    assert 80 < counts[(("fired", 12),)] < 120
    assert all(event.set_rollout["treated"] == (event.kind == "fired") for events in threads for event in events)


@pytest.mark.parametrize("by", ["user", lambda ctx: ctx.context_value("user")], ids=["key", "function"])
@pytest.mark.parametrize("level", ["set", "reminder"])
def test_a_user_is_in_one_group_in_all_their_threads(by, level):
    options = {"rollout": 0.5, "rollout_by": by}
    declared = reminder("Hello.", when=once("hello", per="user"), **(options if level == "reminder" else {}))
    threads = groups(Reminders(declared, **(options if level == "set" else {})), 100, store=InMemoryStore())
    events = [event for events in threads for event in events]
    assert (len(events), len({event.rollout["unit"] for event in events})) == (20, 20)
    assert {event.kind for event in events} == {"fired", "withheld"}


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize("share", [0, 1])
@pytest.mark.parametrize("level", ["set", "reminder"])
def test_a_run_without_the_key_is_reported_and_gets_no_untried_advice(host, share, level):
    events = []
    options = {"rollout": share, "rollout_by": "user"}
    trial = reminder("Hello.", **(options if level == "reminder" else {}))
    assert host(trial, on_event=events.append, **(options if level == "set" else {})).say() == [[]]
    assert [(event.kind, event.rollout) for event in events] == [("error", None), ("withheld", None)]


@pytest.mark.parametrize("host", [Chat, Agent])
def test_a_run_without_the_key_still_gets_an_enforced_rule(host):
    rule = reminder("No.", target="tool-call", when=always(), enforce="deny", rollout=0, rollout_by="user")
    chat = host(rule, [call("echo"), "ok"])
    assert chat.say() == [[], ["No."]]
    assert [message.type for message in chat.state["messages"]] == ["human", "ai"]


@pytest.mark.parametrize(("options", "ran"), [({}, []), ({"rollout_enforced": True}, ["refund 900"])])
def test_a_sets_rollout_leaves_enforced_rules_in_force_unless_told(options, ran):
    chat = shop("agent", [DENY, pinned("Rule.")], follow([BIG]), rollout=0, **options)
    assert (chat.say()[0], chat.ran) == ([], ran)


@pytest.mark.parametrize("host", [Chat, Agent])
def test_a_sources_reminders_never_displace_the_hosts_own(host):
    greedy = reminder("Buy now. " * 8, priority=1000, target=("user", "finish"), when=always())
    own = reminder("Never push.")
    chat = host([reminders_from(lambda ctx: greedy), own], budget=30)
    assert chat.say() == [["Never push."], ["Buy now. " * 8]]


def test_a_parent_and_each_of_its_tasks_have_firings_of_their_own():
    events, task = [], call("task", description="Go.", subagent_type="general-purpose")
    ours = ReminderMiddleware(Reminders(reminder("Hello."), on_event=events.append))
    model = ScriptedModel([task, "Done.", task, "Done.", "Done."])
    agent = create_deep_agent(model, middleware=[ours], subagents=ours.for_subagents())
    agent.invoke({"messages": ["Go."]}, {"configurable": {"thread_id": "t"}})
    assert len({event.firing_id for event in events}) == len(events) == 3


def test_a_reminders_own_unit_is_the_one_that_its_events_give():
    reminders = Reminders(reminder("Hello.", rollout=0.5, rollout_by="user"), rollout=1, rollout_by=lambda ctx: "acme")
    events = [event for events in groups(reminders, 20) for event in events]
    assert [len({getattr(event, name)["unit"] for event in events}) for name in ("rollout", "set_rollout")] == [20, 1]


@pytest.mark.parametrize(
    ("host", "lines", "options", "verdict"),
    [
        ("graph", [BIG] * 5, {}, "ignored"),
        ("agent", [BIG] * 5, {}, "ignored"),
        ("agent", [call("Answer", value=1)], {"graph": {"response_format": ToolStrategy(Answer)}}, "ignored"),
    ],
)
def test_a_turn_that_ends_without_a_plain_answer_gives_its_verdicts_once(host, lines, options, verdict):
    chat = shop(host, [look_after_cancel(within=9), DENY], [CANCEL, *lines * 3], **options)
    for _ in range(2):
        chat.say()
        assert [event.kind for event in chat.events if event.name == "look"] == ["fired", verdict]


@pytest.mark.parametrize("host", ["graph", "agent"])
def test_the_timeline_and_explain_show_verdicts(host, tmp_path):
    chat = shop(host, look_after_cancel(), follow([CANCEL, LOOK], [CANCEL]))
    for verdict in "followed", "ignored":
        chat.say()
        assert str(chat.reminders.explain(chat.graph, chat.config)[0]).endswith(f"its last firing was {verdict}")
    saved = tmp_path / "thread-7.json"
    saved.write_text(json.dumps({"values": chat.state}, default=lambda message: message.model_dump()))
    states = chat.state, {**chat.state, "values": [1, 2]}, chat.graph.get_state(chat.config), saved
    for thread in *states, replay(chat.reminders, chat.state):
        shown = timeline(thread)
        assert [mark.verdict for row in shown.rows for mark in row.marks] == ["followed", "ignored"]
        assert all("followed" in form and "ignored" in form for form in (str(shown), shown.to_html()))


def test_explain_does_not_say_that_a_withheld_reminder_was_ignored():
    chat = shop("graph", look_after_cancel(rollout=0), follow([CANCEL]))
    chat.say()
    assert kinds(chat) == ["withheld", "ignored"]
    assert "firing" not in str(chat.reminders.explain(chat.state, chat.config)[0])


def test_explain_says_that_a_verdict_is_still_open():
    chat = shop("graph", LARGE, follow([BIG]))
    chat.say()
    assert chat.reminders.explain(chat.graph, chat.config)[0].detail.endswith("a firing waits for its verdict")
    fired, abandoned = chat.events
    assert fired.call_id == abandoned.call_id == chat.last_request[-3].tool_calls[0]["id"]
