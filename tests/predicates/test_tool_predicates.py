import re

import pytest

from langgraph_reminders import reminder
from langgraph_reminders.predicates import (
    always,
    any_tool_called,
    every_n_tool_calls,
    input_matches,
    repeated_call,
    result_contains,
    tool_call,
    tool_call_count,
    tool_called,
    tool_failed,
    tool_failed_streak,
    tool_idle,
    tool_output,
)
from tests.prebuilt.stage import Stage, use
from tests.support import bash

OK, FAILED, DENIED = use("bash"), use("bash", failed=True), use("bash", denied="")
OTHER = use("search")
BATCH = [
    use("bash", "3 passed", command="pytest -x"),
    use("bash", "No such file", failed=True, command=["not", "text"]),
    use("search", "Rejected", denied="too costly", query="pytest", limit=3),
]


@pytest.mark.parametrize(
    ("when", "calls"),
    [
        (tool_output(), [0, 1, 2]),
        (tool_output(name="bash"), [0, 1]),
        (tool_output(name="bas"), []),
        (tool_output(name={"search", "task"}), [2]),
        (tool_output(name=[bash]), [0, 1]),
        (tool_output(name=lambda name: name.startswith("s")), [2]),
        (tool_output(state="output-error"), [1]),
        (tool_output(output=re.compile(".")), [0]),
        (tool_output(error_text=lambda text: "file" in text), [1]),
        (tool_output(reason="costly"), [2]),
        (tool_output("search", output="Rejected"), []),
        (tool_output(input={"command": re.compile("^pytest")}), [0]),
        (tool_output(input={"query": "test", "limit": 3}), [2]),
        (tool_output(input=lambda args: "command" in args), [0, 1]),
        (result_contains("such"), [1]),
        (result_contains("PASSED"), []),
        (input_matches("command", "t"), [0]),
        (input_matches("limit", "3"), []),
    ],
    ids=repr,
)
def test_filters_on_the_outcome(when, calls):
    chat = Stage(lambda: reminder(lambda ctx: ctx.tool_outcome.message.tool_call_id, when=when, target="tool-output"))
    chat.say()
    assert chat.run(*BATCH) == [f"call_{index}" for index in calls]


@pytest.mark.parametrize(
    ("when", "holds"),
    [
        (tool_call("bash", input={"command": "pytest"}, output="passed"), True),
        (tool_call("bash", input={"command": "pytest"}, error_text="file"), False),
        (tool_call(input={"query": "pytest"}), False),
        (tool_call("search", state="output-denied"), True),
        (tool_called("bash"), True),
        (tool_called("search"), False),
        (any_tool_called(), True),
        (tool_failed("bash"), True),
        (tool_failed("search"), False),
        (tool_call_count(["bash", "search"], eq=2), True),
        (tool_call_count("bash", lte=1), False),
        (tool_output(), False),
    ],
    ids=repr,
)
def test_filters_on_the_latest_reply(when, holds):
    chat = Stage(lambda: reminder("note", when=when, target=("user", "steer")))
    chat.say()
    assert [chat.run(*BATCH), chat.say()] == [["note"] * holds] * 2


def test_calls_of_an_earlier_reply_do_not_count(stage):
    chat = stage(lambda: reminder("note", when=any_tool_called()))
    assert chat.say() == []
    chat.run(OK)
    assert [chat.say(), chat.say()] == [["note"], []]


@pytest.mark.parametrize(
    ("when", "uses", "fires_after"),
    [
        (tool_call_count("bash", eq=2), [OK, DENIED, FAILED, OK], [3]),
        (tool_failed_streak("bash", gte=2), [FAILED, OTHER, FAILED, OK, FAILED, DENIED, FAILED], [3]),
        (tool_failed_streak(["bash", "search"], eq=2), [FAILED, use("search", failed=True), FAILED], [3]),
        (tool_idle("bash", 2), [OTHER, OTHER, OK, OTHER, OTHER], [2, 5]),
        (repeated_call(), [OK, OK, use("bash", n=1), OK, OK, FAILED, OK], [6, 7]),
        (repeated_call(2), [use("bash", a=1, b=2), use("bash", b=2, a=1)], [2]),
    ],
    ids=lambda value: repr(value)[:50] if callable(value) else "",
)
def test_tallies_while_another_reminder_fires_at_every_step(stage, when, uses, fires_after):
    chat = stage(
        lambda: [reminder(text, when=one, target="steer") for text, one in [("noise", always()), ("note", when)]]
    )
    chat.say()
    assert [number for number, notes in chat.steps(uses).items() if "note" in notes] == fires_after


def test_a_streak_crosses_turns_and_is_read_after_the_whole_batch(stage):
    chat = stage(lambda: reminder("note", when=tool_failed_streak("bash", gte=2), target="tool-output"))
    chat.say()
    assert chat.run(FAILED, FAILED, OK, FAILED) == []
    chat.say()
    assert chat.run(FAILED) == ["note"]


def test_a_batch_may_jump_past_a_multiple_and_each_turn_counts_anew(stage):
    chat = stage(lambda: reminder("note", when=every_n_tool_calls(3), target="steer"))
    chat.say()
    assert [chat.run(OK, FAILED), chat.run(DENIED, OK), chat.run(OK)] == [[], ["note"], []]
    chat.say()
    assert chat.steps([OK] * 3) == {3: ["note"]}
