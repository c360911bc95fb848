"""A replay says what a live graph would have done."""

import cProfile
import json
import pstats
from copy import deepcopy
from datetime import timedelta

import pytest

from langgraph_reminders import Reminders, reminder
from langgraph_reminders._tools.replay import replay
from langgraph_reminders.prebuilt import (
    LLMReminderGenerator,
    coding_reminders,
    date_reminder,
    failure_spiral,
    periodic_reminder,
)
from langgraph_reminders.predicates import always, chance, content_includes, every_n_steps, once, tool_output
from langgraph_reminders.testing import Clock, ScriptedModel, call, tool_exchange
from tests.support import Chat, follow, transcript

SET = [
    reminder("Welcome.", name="welcome", when=once("welcome")),
    reminder("Be brief.", cooldown=1, position="before"),
    reminder("It failed.", name="failed", target="tool-output", when=tool_output(state="output-error")),
    reminder("Focus.", name="focus", target="steer", when=every_n_steps(2)),
    reminder("Verify.", name="verify", target="finish", when=always(), max_fires=1),
    reminder("Maybe.", name="maybe", target=("user", "steer"), when=chance(0.5)),
    reminder("Never.", name="never", when=content_includes("refund")),
]


def talk(reminders, **options):
    chat = Chat(reminders, follow([call("bash", command="false"), [call("echo"), call("bash")]]), **options)
    for question in ("one", "two", "three"):
        chat.say(question)
    return chat


def test_a_replay_of_a_live_thread_gives_the_same_messages_and_events():
    live = []
    chat = talk(SET, clock=Clock(), on_event=live.append)
    before = list(live)

    result = replay(chat.reminders, chat.graph.get_state(chat.config))

    assert transcript(result.messages) == transcript(chat.state["messages"])
    assert [event for _, event in result.events] == before
    assert live == before, "a replay must not reach the application's own event handler"


def test_totals_count_every_reminder_the_silent_ones_too():
    result = replay(SET, talk([]).state)

    counts = {total.label: total.fired for total in result.totals.values() if total.label != "maybe"}
    assert counts == {"welcome": 1, "Be brief.": 2, "failed": 3, "focus": 3, "verify": 1, "never": 0}
    assert result.totals["failed"].tokens == 3 * 16
    assert ["never", "user", "0", "0"] in [line.split() for line in str(result).splitlines()]
    assert json.loads(json.dumps(result.as_dict()))["totals"]["focus"]["fired"] == 3


def test_the_recordings_own_reminders_are_left_out_and_it_is_not_changed():
    stored = talk(SET).state["messages"]
    stored[0].id = None
    untouched = deepcopy(stored)

    result = replay(reminder("Hello.", name="hello", when=once("welcome")), stored)

    assert result.totals["hello"].fired == 1
    assert not any("Focus." in message.text or "Welcome." in message.text for message in result.messages)
    assert stored == untouched


def test_drops_and_errors_are_counted_apart():
    broken = reminder("x", name="broken", when=lambda ctx: 1 / 0)
    result = replay(Reminders([broken, reminder("long " * 50, name="long")], budget=20), ["hi"])

    assert (result.totals["broken"].errors, result.totals["long"].dropped, result.totals["long"].tokens) == (1, 1, 0)
    assert "broken raised ZeroDivisionError('division by zero'), first after message 1." in result.notes


def test_a_thread_replays_at_the_times_that_its_reminders_recorded():
    clock = Clock()
    chat = Chat([reminder("Be brief.")], clock=clock)
    for hours in (0, 1, 48):
        clock.advance(timedelta(hours=hours))
        chat.say()

    result = replay(date_reminder(), chat.state)

    assert [(event.turn, event.at.day) for _, event in result.events] == [(1, 15), (3, 17)]
    assert result.notes == []


def test_a_message_with_no_time_takes_its_answers_else_the_last_known():
    def answer(day):
        return {"role": "assistant", "content": "ok", "created_at": f"2030-01-0{day}T12:00Z"}

    result = replay(reminder("x"), ["a", ("ai", "ok"), "b", answer(2), "c", answer(5), "d"])
    assert [event.at.day for _, event in result.events] == [2, 2, 5, 5]


def test_what_the_recording_lacks_is_pointed_out():
    clock = Clock()
    call_, _ = tool_exchange("bash")
    result = replay(
        Reminders([reminder("x"), failure_spiral(after=1)], clock=clock),
        ["go", call_, {"role": "tool", "tool_call_id": call_.tool_calls[0]["id"], "content": "No."}],
    )
    assert [event.at for _, event in result.events] == [clock()]
    assert ["no times" in result.notes[0], 'no "status"' in result.notes[1]] == [True, True]


def test_state_and_switches_reach_the_reminders():
    plan = reminder(lambda ctx: ctx.state["plan"], name="plan")
    config = {"configurable": {"reminders": {"mute": ["muted"]}}}
    result = replay(
        Reminders([plan, reminder("x", name="muted")], allow_switches=True),
        ["hi"],
        state={"plan": "free"},
        config=config,
    )
    assert [event.text for _, event in result.events] == ["free"]


def test_no_helper_model_is_called():
    helper = ScriptedModel(["advice"])
    result = replay(periodic_reminder(LLMReminderGenerator(helper), first_after=2), ["go", *tool_exchange("ls")])
    assert (result.totals["periodic"].fired, helper.requests) == (1, [])


def test_progress_is_reported_for_each_message():
    seen = []
    replay([], ["a", ("ai", "b"), "c"], on_progress=lambda *counts: seen.append(counts))
    assert seen == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize("steps_per_turn", [2, 10_000])
@pytest.mark.parametrize("reminders", [SET, [coding_reminders(), date_reminder()]])
def test_the_work_grows_in_line_with_the_length(steps_per_turn, reminders):
    """It can't for a reminder that reads the whole thread at each turn, as `periodic_reminder` does for redactions."""

    def function_calls(steps):
        messages = []
        for step in range(steps):
            messages += [] if step % steps_per_turn else ["Now mend the parser for dates."]
            messages += tool_exchange("edit_file", file_path=f"{step % 7}.py", failed=step % 3 == 0)
        with cProfile.Profile() as profile:
            replay(reminders, messages)
        return pstats.Stats(profile).total_calls

    function_calls(5)  # Fills the caches.
    assert function_calls(200) < 4.5 * function_calls(50)
