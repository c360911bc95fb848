from datetime import datetime, timedelta

import pytest
from langchain_core.messages import HumanMessage

from langgraph_reminders import reminder
from langgraph_reminders.predicates import (
    after_turn,
    compacted,
    context_exceeds,
    day_changed,
    elapsed_exceeds,
    forked,
    hour_changed,
    model_changed,
    month_changed,
    resumed,
    season_changed,
    state_changed,
    state_matches,
    usage_exceeds,
    week_changed,
    year_changed,
)
from tests.prebuilt.stage import Stage, usage, use

OK = use("bash")


def everywhere(when, **options):
    return lambda: reminder("note", when=when, target=("user", "steer"), **options)


@pytest.mark.parametrize(
    ("when", "start", "same", "new"),
    [
        (hour_changed(), "2030-01-15T09:00Z", "2030-01-15T09:59Z", "2030-01-16T09:59Z"),
        (hour_changed("Asia/Kolkata"), "2030-01-15T09:40Z", "2030-01-15T10:20Z", "2030-01-15T10:30Z"),
        # 01:00 comes twice when daylight saving ends, and that day has 25 hours.
        (hour_changed("America/New_York"), "2030-11-03T05:00Z", "2030-11-03T05:59Z", "2030-11-03T06:00Z"),
        (day_changed("America/New_York"), "2030-11-03T04:00Z", "2030-11-04T04:30Z", "2030-11-04T05:00Z"),
        (day_changed("Asia/Tokyo"), "2030-01-15T23:00Z", "2030-01-16T14:59Z", "2030-01-16T15:00Z"),
        (week_changed(), "2030-12-30T00:00Z", "2031-01-05T23:59Z", "2031-01-06T00:00Z"),
        (month_changed(), "2030-01-01T00:00Z", "2030-01-31T23:59Z", "2031-01-31T23:59Z"),
        (season_changed(), "2030-12-01T00:00Z", "2031-02-28T23:59Z", "2031-03-01T00:00Z"),
        (season_changed(), "2030-01-01T00:00Z", "2030-02-01T00:00Z", "2030-12-01T00:00Z"),
        (year_changed("Pacific/Auckland"), "2030-01-01T00:00Z", "2030-12-31T10:59Z", "2030-12-31T11:00Z"),
    ],
    ids=str,
)
@pytest.mark.parametrize("mid_turn", [False, True])
def test_calendar_periods(when, start, same, new, mid_turn):
    chat = Stage(everywhere(when), "restarted")
    sent = []
    for moment in (start, same, new, new):
        chat.clock.set(datetime.fromisoformat(moment))
        sent.append(chat.run(OK) if mid_turn and sent else chat.say())
    assert sent == [["note"], [], ["note"], []]


def test_the_users_zone_is_remembered(stage):
    chat = stage(everywhere(day_changed()))
    chat.say(HumanMessage("hi", additional_kwargs={"locale": {"time_zone": "Asia/Tokyo"}}))
    chat.clock.advance(timedelta(hours=6))  # 15:30 UTC, and past midnight in Tokyo.
    assert chat.say() == ["note"]


def test_elapsed_time_runs_from_the_users_message_whatever_fires(stage):
    chat = stage(everywhere(elapsed_exceeds(timedelta(minutes=10))))
    sent = [chat.say()]
    for _ in range(3):
        chat.clock.advance(timedelta(minutes=5))
        sent.append(chat.run(OK))
    assert [*sent, chat.say(), chat.say()] == [[], [], ["note"], ["note"], ["note"], []]


def test_a_long_run_is_no_break(stage):
    chat = stage(everywhere(resumed()))
    assert chat.say() == []
    chat.clock.advance(timedelta(hours=2))
    assert [chat.run(OK), chat.say()] == [[], []]
    chat.answer()
    chat.clock.advance(timedelta(hours=1))
    assert [chat.say(), chat.run(OK)] == [["note"], []]


def test_usage_is_summed_at_every_step_and_may_be_missing(stage):
    chat = stage(everywhere(usage_exceeds(100)))
    chat.say()
    assert [chat.run(OK, **usage(40, 10)), chat.run(OK), chat.run(OK, **usage(50))] == [[], [], ["note"]]


@pytest.mark.parametrize("size", [800, 0.8])
def test_the_context_is_reported_or_estimated_and_shrinks(whole_stage, size):
    chat = whole_stage(everywhere(context_exceeds(size)), context_window=1000)
    chat.say()
    assert [chat.run(OK, **usage(500)), chat.run(OK, **usage(500)), chat.run(OK, **usage(800))] == [[], [], ["note"]]
    chat.compact()
    assert [chat.run(OK), chat.run(use("bash", "word " * 700))] == [[], ["note"]]


def test_each_compaction_is_noticed_once(whole_stage):
    chat = whole_stage(everywhere(compacted()))
    assert [chat.say(), chat.run(OK)] == [[], []]
    for _ in range(2):
        chat.compact()
        assert [chat.run(OK), chat.run(OK)] == [["note"], []]


def test_another_model_is_noticed_once(stage):
    chat = stage(everywhere(model_changed()))
    chat.say()
    assert [chat.run(OK, response_metadata={"model_name": name}) for name in "aabb"] == [[], [], ["note"], []]


def test_a_fork_is_noticed_once_and_only_in_the_copy(whole_stage):
    chat = whole_stage(everywhere(forked()))
    assert [chat.say(), chat.answer()] == [[], []]
    original, values = chat.config, chat.state
    chat.config = {"configurable": {"thread_id": "copy"}}
    chat.update(**values)
    assert [chat.say(), chat.say(), chat.answer()] == [["note"], [], []]
    chat.config = original
    assert chat.say() == []


@pytest.mark.parametrize("test", ["review", lambda phase: phase.startswith("r")])
def test_state_matches_a_value_or_a_function_and_never_a_missing_key(stage, test):
    chat = stage(everywhere(state_matches("phase", test)))
    assert [chat.say(), chat.say(phase="draft"), chat.say(phase="review")] == [[], [], ["note"]]


def test_a_change_of_state_is_noticed_where_the_predicate_was_skipped(stage):
    chat = stage(everywhere(after_turn(2) & state_changed("phase")))
    assert [chat.say(phase={"n": n}) for n in (1, 2, 2, 2, 3)] == [[], [], ["note"], [], ["note"]]
