"""A live rule can be tried on its own threads, however they were kept."""

import json
from functools import cache
from pathlib import Path

import pytest
from langchain_core.messages import convert_to_openai_messages

from langgraph_reminders import replay, replay_many, timeline
from langgraph_reminders.prebuilt import tool_rule
from tests.tools.replay import live
from tests.tools.replay.logs import read

FORMS = ["format 1", "format 2", "model input", "model input, no metadata"]


@cache
def thread(form):
    stored, exchange = live.talk()
    bare = {"messages": convert_to_openai_messages(exchange["request"]["messages"])}
    return {
        "format 1": {"messages": json.loads((Path(__file__).parent / "samples/format1.json").read_text())},
        "format 2": {"messages": [message.model_dump() for message in stored]},
        "model input": exchange,
        "model input, no metadata": {**exchange, "request": bare},
    }[form]


@pytest.mark.parametrize("form", FORMS)
def test_each_attempt_is_read_once_and_no_reminder_is(form):
    assert [line for line in read(thread(form)) if not line.startswith("system")] == [
        "human: Refund me.",
        "ai: refund({'amount': 500})",
        "ai: refund({'amount': 50})",
        "tool: Sent.",
        "ai: close({})",
        "ai: close({})",
        "tool: Closed.",
        "ai: Done.",
        "ai: I sent 50.",
    ]


@pytest.mark.parametrize("form", FORMS)
def test_the_rules_do_again_what_they_did(form):
    result = replay(live.RULES, thread(form))

    fired = [(event.name, event.step) for _, event in result.events]
    assert fired == [("kind", 1), ("limit", 1), ("settled", 2), ("more", 3)]
    assert {event.at for _, event in result.events} == {live.NOON} or form == "model input, no metadata"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("limit", "held"), [(10, (1, 1)), (100, (1, 0)), (1000, (0, 0))])
def test_a_changed_rule_is_scored_on_the_calls_that_the_old_one_held(form, limit, held):
    rule = tool_rule("refund", "Too much.", require=f"args.amount <= {limit}")

    report = replay_many(rule, [thread(form)], label_call=lambda call, row: call.input.get("amount") != 500)

    assert (report.calls.wrong, report.calls.right, report.calls.refused) == (1, 2, 0)
    assert (report.calls.wrong_held, report.calls.right_held) == held
    assert any(note.startswith("1 scored call never ran") for note in report.notes)


@pytest.mark.parametrize("form", FORMS[:3])
def test_a_timeline_counts_each_reminder_once(form):
    totals = timeline(thread(form)).totals
    assert {name: total.fired for name, total in totals.items()} == {"kind": 1, "limit": 1, "settled": 1, "more": 1}


def test_a_run_that_stopped_after_a_hold_goes_on_with_the_next_turn():
    messages = [*thread("format 1")["messages"][:4], ("user", "Hello?"), ("ai", "Sorry.")]
    fired = [(event.name, event.turn) for _, event in replay(live.RULES, messages).events if event.kind == "fired"]
    assert fired == [("kind", 1), ("limit", 1), ("kind", 2)]
