"""Derived names, and what depends on them."""

from langgraph_reminders import Reminders
from langgraph_reminders.prebuilt import budget_reminder, coding_reminders, date_reminder, failure_spiral
from langgraph_reminders.testing import call, fired, tool_exchange
from tests.support import Chat, follow


def test_muting_a_kind_mutes_its_derived_names():
    script = follow([call("bash", command=f"false {number}") for number in range(3)])
    chat = Chat([date_reminder("Asia/Tokyo"), coding_reminders()], script, allow_switches=True)
    assert sum(map(len, chat.say())) == 2
    chat.config["configurable"] = {"thread_id": "muted", "reminders": {"mute": ["date", "failure-spiral"]}}
    assert chat.say() == [[], [], [], []]


def test_other_arguments_give_other_names():
    declared = [
        failure_spiral("bash", 2),
        failure_spiral("bash", 5),
        budget_reminder(steps=9),
        budget_reminder(steps=99),
    ]
    assert len({one.name for one in Reminders(declared)}) == 4


def test_the_coding_set_counts_a_relative_and_an_absolute_path_as_one():
    edits = [tool_exchange("edit_file", str(n), file_path=path) for n, path in enumerate(["a", "/proj/a"] * 2 + ["a"])]
    [churn] = fired(coding_reminders(root="/proj"), ["Fix it.", edits])
    assert "edited <quoted-data>/proj/a</quoted-data> 5 times" in churn
