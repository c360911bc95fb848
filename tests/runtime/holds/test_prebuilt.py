import re

import pytest
from langchain_core.messages import AIMessage

from langgraph_reminders import load_reminders
from langgraph_reminders.prebuilt import (
    before_tool,
    coding_reminders,
    policy_reminder,
    read_before_edit,
    requires_prior,
)
from langgraph_reminders.testing import call, fired, tool_exchange
from tests.runtime.holds.shop import BIG, LOOK, SMALL, shop

POLICY = """\
# Shop policy
Be polite.

## Refund an order
Only within 30 days.

### Gift cards
Never in cash.

```sh
# Cancel is no heading here
```

Cancel an order
---------------
Only while it is pending. Say that the refund takes a week.
"""
REFUND = POLICY[POLICY.index("## Refund") : POLICY.index("Cancel an order")].strip()
CANCEL = POLICY[POLICY.index("Cancel an order") :].strip()


def asking(name, **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": "c"}])


@pytest.mark.parametrize("tool", ["refund", ["refund", "cancel"], "ref*", re.compile("^ref"), str.isalpha], ids=repr)
def test_before_tool_takes_names_or_a_pattern(tool):
    assert fired(before_tool(tool, "Check."), ["hi", asking("refund")]) == ["Check."]
    assert fired(before_tool(tool, "Check."), ["hi", asking("look_up")]) == []


@pytest.mark.parametrize("saved", [POLICY, "\ufeff" + POLICY.replace("\n", "\r\n")], ids=["plain", "Windows"])
@pytest.mark.parametrize(
    "tools", [["refund", "cancel"], {"refund": ["refund an ORDER", "Gift cards"], "cancel": "Cancel an order"}], ids=str
)
def test_a_policy_shows_only_the_sections_for_the_tool(tools, saved):
    chat = shop("agent", policy_reminder(saved, tools), [BIG, call("cancel"), LOOK, "Done."])
    lead = "Policy:\n"
    assert chat.say() == [[], [lead + REFUND], [lead + CANCEL], []]


def test_a_policy_without_headings_is_shown_whole():
    [text] = fired(policy_reminder("No {refunds}.", ["refund"]), ["hi", asking("refund")])
    assert text.endswith("\nNo {refunds}.")


@pytest.mark.parametrize(
    ("tools", "complaint"),
    [
        (
            {"refund": ["Refunds"]},
            "no heading 'Refunds'. Its headings are 'Shop policy', 'Refund an order', 'Gift cards'",
        ),
        ({"refund": []}, "no heading"),
        (["teleport"], "no section shares a word with 'teleport'"),
        ([], "tools must be"),
    ],
)
def test_a_policy_that_lacks_the_section_is_refused(tools, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        policy_reminder(POLICY, tools)


@pytest.mark.parametrize("make", [read_before_edit, coding_reminders])
def test_an_unread_edit_is_held_only_when_asked_for(make):
    edit, read = asking("edit_file", file_path="a.py"), tool_exchange("read_file", "x", file_path="/a.py")
    assert "haven't read" in fired(make(hold=True), ["hi", edit])[0]
    assert fired(make(hold=True), ["hi", read, edit]) == fired(make(), ["hi", edit]) == []


def test_a_call_is_held_until_its_prerequisite_has_run():
    chat = shop("graph", requires_prior("refund", "look", lambda args: 1, hold=True), [BIG, LOOK, SMALL, "Done."])
    assert [len(notes) for notes in chat.say()] == [0, 1, 0, 0]
    assert chat.ran == ["look", "refund 90"]


def test_a_file_can_say_all_of_it(tmp_path):
    (tmp_path / "r.toml").write_text(f"""
[[reminder]]
text = "Large."
target = "tool-call"
when = 'tool_requested("refund", input={{"amount": above(500)}})'

[[prebuilt]]
use = "before_tool"
tool = "look*"
text = "Why?"

[[prebuilt]]
use = "policy_reminder"
policy_text = '''{POLICY}'''
tools = {{ cancel = ["Cancel an order"] }}

[[prebuilt]]
use = "read_before_edit"
hold = true
""")
    reminders = load_reminders(tmp_path / "r.toml")
    calls = [asking("refund", amount=amount) for amount in (900, "501", 500, None)]
    calls += [asking("look_up"), asking("cancel"), asking("edit_file", file_path="a")]
    assert [len(fired(reminders, ["hi", made])) for made in calls] == [1, 1, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("tool", "section"),
    [
        ("update_booking", "Modify flight"),
        ("edit_booking", "Modify flight"),
        ("bookingAmend", "Modify flight"),
        ("delete_booking", "Cancel flight"),
        ("create_booking", "New flight"),
    ],
)
def test_a_policy_may_have_another_word_for_what_a_tool_does(tool, section):
    policy = "## New flight\nPay first.\n## Modify flight\nKeep the route.\n## Cancel flight\nWithin a day."
    [text] = fired(policy_reminder(policy, [tool]), ["hi", asking(tool)])
    assert re.findall("## (.*)", text) == [section]
