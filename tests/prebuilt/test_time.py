from datetime import datetime, timedelta

import pytest
from langchain_core.messages import HumanMessage

from langgraph_reminders.prebuilt import (
    date_reminder,
    locale_reminder,
    month_reminder,
    season_reminder,
    temporal_reminder,
    time_reminder,
    year_reminder,
)
from tests.prebuilt.stage import Stage, use

OK = use("bash")


def speaking(**locale):
    return HumanMessage("hi", additional_kwargs={"locale": locale})


@pytest.mark.parametrize(
    ("declare", "text", "later", "then"),
    [
        (date_reminder, "Today is {}.", timedelta(days=1), ("Tuesday, 2030-01-15", "Wednesday, 2030-01-16")),
        (time_reminder, "The time is {}.", timedelta(hours=5), ("09:30", "14:30")),
        (month_reminder, "The month is {}.", timedelta(days=17), ("January 2030", "February 2030")),
        (year_reminder, "The year is {}.", timedelta(days=365), ("2030", "2031")),
        (season_reminder, "The season is {}.", timedelta(days=45), ("winter", "spring")),
    ],
)
def test_a_value_is_announced_when_it_changes_or_has_left_context(whole_stage, declare, text, later, then):
    old, new = (f"{value}{' in the northern hemisphere' * (declare is season_reminder)} (UTC)" for value in then)
    chat = whole_stage(declare)
    assert [chat.say(), chat.run(OK), chat.say()] == [[text.format(old)], [], []]
    chat.clock.advance(later)
    assert [chat.run(OK), chat.say()] == [[f"{text.format(new)} It has changed from {old}."], []]
    chat.compact()
    assert [chat.run(OK), chat.run(OK)] == [[text.format(new)], []]


def test_the_date_is_a_part_of_the_users_message_and_never_of_a_summary():
    chat = Stage(date_reminder)
    chat.say()
    chat.answer()
    chat.compact()
    chat.say("Go on.")
    summary, request = chat.model.requests[-1]
    assert summary.content == "A summary."
    assert [block["text"][:16] for block in request.content] == ["Go on.", "<system-reminder"]


def test_the_time_is_hourly_and_the_hour_that_daylight_saving_repeats_is_new():
    chat = Stage(lambda: time_reminder("America/New_York"))
    chat.clock.set(datetime.fromisoformat("2030-11-03T05:10Z"))
    assert chat.say() == ["The time is 01:10 (America/New_York)."]
    chat.clock.advance(timedelta(minutes=40))
    assert chat.say() == []
    chat.clock.advance(timedelta(minutes=15))
    assert chat.say()[0].startswith("The time is 01:05 (America/New_York).")


def test_a_period_ends_on_the_second_whichever_way_the_clock_moves():
    chat = Stage(lambda: date_reminder("Asia/Kathmandu"))
    said = []
    for time in "18:14:30", "18:14:59.999", "18:15:00", "18:14:59":
        chat.clock.set(datetime.fromisoformat(f"2030-01-15T{time}Z"))
        said.append([note.split()[3] for note in chat.say()])
    assert said == [["2030-01-15"], [], ["2030-01-16"], ["2030-01-15"]]


def test_a_new_zone_is_announced_at_once():
    chat = Stage(date_reminder)
    chat.say()
    assert chat.say(speaking(time_zone="Asia/Tokyo"))[0].startswith("Today is Tuesday, 2030-01-15 (Asia/Tokyo).")


def test_a_ledger_that_was_lost_does_not_repeat_the_date():
    chat = Stage(date_reminder)
    chat.say()
    chat.answer()
    history, chat.config = chat.state["messages"], {"configurable": {"thread_id": "no ledger"}}
    chat.update(messages=history)
    assert chat.say() == []


def test_the_zone_is_the_argument_else_the_users():
    chat = Stage(lambda: [date_reminder(), date_reminder("Europe/Paris")])
    chat.clock.set(datetime.fromisoformat("2030-01-15T16:00Z"))
    assert chat.say(speaking(time_zone="Asia/Tokyo")) == [
        "Today is Wednesday, 2030-01-16 (Asia/Tokyo).",
        "Today is Tuesday, 2030-01-15 (Europe/Paris).",
    ]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Asia", "../zone", "</system-reminder>", "\0", 9, ["UTC"]])
def test_a_bad_zone_from_a_client_is_logged_and_the_last_good_one_stays(zone, caplog):
    chat = Stage(date_reminder)
    assert chat.say(speaking(time_zone=zone)) == ["Today is Tuesday, 2030-01-15 (UTC)."]
    assert "(Asia/Tokyo)" in chat.say(speaking(time_zone="Asia/Tokyo"))[0]
    assert chat.say(speaking(time_zone=zone)) == []
    assert "Ignoring the locale's time zone" in caplog.text


def test_temporal_is_all_five_and_then_only_what_changed(whole_stage):
    chat = whole_stage(lambda: temporal_reminder("Australia/Sydney", hemisphere="south"))
    date, time, month, year, season = chat.say()
    assert ("2030-01-15" in date, "20:30" in time, "January" in month, "2030" in year) == (True,) * 4
    assert season == "The season is summer in the southern hemisphere (Australia/Sydney)."
    chat.clock.advance(timedelta(hours=4))
    assert [note.split(" is ")[0] for note in chat.run(OK)] == ["Today", "The time"]


def test_the_locale_is_announced_when_known_changed_or_gone(whole_stage):
    chat = whole_stage(locale_reminder)
    assert chat.say() == []
    assert [chat.say(speaking(language="pt-BR")), chat.say()] == [["The user's locale: language pt-BR."], []]
    both = "The user's locale: language pt-BR, time zone America/Recife."
    assert chat.say(speaking(time_zone="America/Recife")) == [f"{both} It has changed from language pt-BR."]
    chat.compact()
    assert chat.run(OK) == [both]
