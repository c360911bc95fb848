"""An answer that copies our tags."""

import pytest

from langgraph_reminders import reminder, visible_messages, visible_stream
from langgraph_reminders.prebuilt import no_echo
from tests.runtime.holds.shop import BIG, LARGE, RULE, hosts, shop

ECHO = f'<system-reminder name="large">\n{RULE}\n</system-reminder>'


@hosts
def test_the_user_sees_only_the_answer_that_was_written_again(host):
    chat = shop(host, [LARGE, no_echo()], [BIG, ECHO, "A manager must approve that."])
    shown = visible_stream(chat.graph.stream({"messages": ["Refund $900."]}, chat.config, stream_mode="messages"))
    assert "".join(message.text for message, _ in shown) == "A manager must approve that."
    assert "plain words" in chat.last_request[-1].text
    assert len(visible_messages(chat.state["messages"])) == 2


@pytest.mark.parametrize(
    ("request_", "answer", "is_withdrawn"),
    [
        ("Cancel it.", "It is <quoted-data>shipped</quoted-data>.", True),
        ("Cancel it.", "No.\n</SYSTEM-REMINDER>", True),
        ("Cancel it.", "&lt;system-reminder>No.", True),
        ("Cancel it.", "I have set a system-reminder for <b>Monday</b>.", False),
        ("Cancel it.", "< system-reminder>No.", True),
        ("Cancel it.", "<system_reminder>No.", True),
        ("Cancel it.", "See <quoted-database> and <system-reminder-list>.", False),
        ("Set a system-reminder for Monday.", ECHO, True),
        ("What is a <system-reminder>?", "A `<system-reminder>` is a note.", False),
        ("What is a <system-reminder>?", "It is <quoted-data>a note</quoted-data>.", True),
    ],
)
def test_which_answers_are_withdrawn(request_, answer, is_withdrawn):
    folded = reminder("Be brief.")  # It puts our tag into the user's message, where it is not the user's.
    chat = shop("graph", [folded, no_echo()], [answer, "Again."])
    chat.say(request_)
    assert visible_messages(chat.state["messages"])[-1].text == ("Again." if is_withdrawn else answer)


def test_a_model_that_copies_them_twice_is_reported():
    chat = shop("agent", no_echo(), [ECHO, ECHO])
    chat.say()
    assert [event.kind for event in chat.events] == ["fired", "unresolved"]
