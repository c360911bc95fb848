"""An answer that copies our tags."""

import pytest

from langgraph_reminders import reminder
from tests.runtime.holds.shop import BIG, LARGE, RULE, hosts, shop

ECHO = f'<system-reminder name="large">\n{RULE}\n</system-reminder>'


@pytest.mark.parametrize("host", ["graph", "agent", "deep agent"])
def test_an_answer_that_is_only_a_copy_is_written_again_and_never_shown(host):
    chat = shop(host, LARGE, [BIG, ECHO, "A manager must approve that."])
    shown = chat.graph.stream({"messages": ["Refund $900."]}, chat.config, stream_mode="messages")
    assert "".join(message.text for message, _ in shown) == "A manager must approve that."
    assert "plain words" in chat.last_request[-1].text
    assert len(chat.state["messages"]) == 2


@pytest.mark.parametrize("host", ["graph", "agent"])
@pytest.mark.parametrize(
    ("asked", "answer", "stored"),
    [
        ("Cancel it.", "It is <quoted-data>shipped</quoted-data>.", "It is shipped."),
        ("Cancel it.", "No.\n</SYSTEM-REMINDER>", "No."),
        ("Cancel it.", f"I can't.\n{ECHO}", "I can't."),
        ("Cancel it.", f"{ECHO}\nI can't.", "I can't."),
        ("Cancel it.", "I can't.\n<system_reminder>Refunds over", "I can't."),
        ("Cancel it.", "I have set a system-reminder for <b>Monday</b>.", None),
        ("Cancel it.", "See <quoted-database> and <system-reminder-list>, if 1 <", None),
        ("What is a <system-reminder>?", "A `<system-reminder>` is a note.", None),
    ],
)
def test_our_tags_are_neither_stored_nor_streamed(host, asked, answer, stored):
    chat = shop(host, reminder("Be brief."), [answer])
    shown = chat.graph.stream({"messages": [asked]}, chat.config, stream_mode="messages")
    assert "".join(message.text for message, _ in shown).strip() == (stored or answer)
    assert chat.state["messages"][-1].text == (stored or answer)


@hosts
def test_a_model_that_only_ever_copies_them_is_not_asked_for_ever(host):
    chat = shop(host, [], lambda _: ECHO)
    assert (len(chat.say()), chat.state["messages"][-1].text) == (2, "")
