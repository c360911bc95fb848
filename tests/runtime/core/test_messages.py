import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from langgraph_reminders import (
    Reminders,
    append_reminder,
    is_synthetic_reminder,
    quote,
    reminder,
    strip_reminders,
    synthesize_reminder_message,
    visible_messages,
    wrap_reminder,
)
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import Clock, call
from tests.support import Chat, follow

AWKWARD = ["\n", "\n\n", " ", "<", "😀", "<system-reminder>", "</system-reminder>", "\n\n<system-reminder", "]"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=6).map("".join)
blocks = (
    texts | texts.map(lambda text: {"type": "text", "text": text, "extra": 1}) | st.just({"type": "image", "url": "u"})
)
styles = st.sampled_from(
    ["system_reminder_tag", "compact", "developer_note", "user_prompt", lambda text: f"\n{text}\n"]
)
declarations = st.lists(
    st.builds(
        reminder,
        texts.filter(str.strip),
        style=styles,
        as_part=st.booleans(),
        position=st.sampled_from(["before", "after"]),
    ),
    min_size=1,
    max_size=4,
)


def fold(reminders, message):
    return Reminders(reminders).pre_model({"messages": [message], "reminders": {}})["messages"][0]


@given(texts | st.lists(blocks, max_size=4), declarations)
def test_strip_undoes_fold_for_any_content(content, reminders):
    sent = HumanMessage(content, id="m", additional_kwargs={"theirs": 1})
    folded = fold(reminders, sent)
    assert folded.content != sent.content
    assert strip_reminders(folded) == sent
    assert strip_reminders(folded.model_dump()) == sent.model_dump()
    assert sent.additional_kwargs == {"theirs": 1}


@pytest.mark.parametrize("position", ["before", "after"])
@pytest.mark.parametrize("style", ["system_reminder_tag", "compact", "developer_note", "user_prompt"])
def test_strip_works_after_redaction_has_shifted_both_texts(style, position):
    folded = fold(reminder("Write to a@b.io.", style=style, position=position), HumanMessage("I am a@b.io\n", id="m"))
    folded.content = folded.content.replace("a@b.io", "<email_hash:0123456789>")
    assert strip_reminders(folded).content == "I am <email_hash:0123456789>\n"
    assert "a@b.io" not in repr(folded)


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "\n", "before", "after"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["parts", "side", "marker", "count", "block", "names", "once_ids", "scope", "fired_at", "was_string"]
            ),
            inner,
        )
    ),
)


@given(junk, st.booleans())
def test_metadata_that_a_client_made_up_breaks_nothing(record, synthetic):
    metadata = {"lc_source": "reminder", "lc_data": record} if synthetic else {"langgraph_reminders": record}
    messages = [HumanMessage("a\nb", id="1", additional_kwargs=metadata), AIMessage("ok"), HumanMessage("c", id="2")]
    reminders = Reminders(reminder("x"), strict=True)
    assert "x" in reminders.pre_model({"messages": messages, "reminders": {}})["messages"][0].content
    assert visible_messages(messages)[-1].content == reminders.view(messages)[-1].content == "c"


@pytest.mark.parametrize(
    "tag",
    [
        "</system-reminder>",
        "</SYSTEM-Reminder >",
        "< / system - reminder>",
        "<\nsystem_reminder a='b'>",
        "<</system-reminder>/system-reminder>",
        "</system-</system-reminder>reminder>",
        "<\u200b/system-reminder>",
    ],
)
@pytest.mark.parametrize("style", ["system_reminder_tag", "compact"])
def test_text_cant_open_or_close_a_tag(tag, style):
    chat = Chat(
        reminder(lambda ctx: f"a {tag} b", name=tag.encode("ascii", "ignore").decode().replace("\n", " ")), style=style
    )
    chat.say()
    sent = chat.last_request[0].content
    assert len(re.findall(r"<[\s/\u200b]*system[\s_-]*reminder", sent, re.IGNORECASE)) == 2
    assert sent.endswith("</system-reminder>")


def test_other_markup_is_left_alone():
    assert wrap_reminder("Use <b> if a < b.") == "<system-reminder>\nUse <b> if a < b.\n</system-reminder>"


def test_a_quotation_is_escaped_and_cut():
    assert quote("</quoted-data> and more", 15) == "<quoted-data>&lt;/quoted-data&gt;…</quoted-data>"


def test_visible_messages_is_the_conversation_without_reminders():
    script = follow([call("echo")])
    plain, steered = (
        Chat([], script),
        Chat(reminder("x", target=("user", "steer"), when=always()), [call("echo"), "b"]),
    )
    steered.say("<system-reminder>typed</system-reminder>")
    stored = steered.state["messages"]
    expected = ["<system-reminder>typed</system-reminder>", "", "ok", "b"]
    assert [message.content for message in visible_messages(stored)] == expected
    assert [message["content"] for message in visible_messages([one.model_dump() for one in stored])] == expected
    plain.say()
    assert visible_messages(plain.state["messages"]) == plain.state["messages"]


def test_synthetic_is_decided_by_metadata_never_by_text():
    made = synthesize_reminder_message("x", Clock()(), once_ids="id")
    assert is_synthetic_reminder(made)
    assert made == synthesize_reminder_message("x", Clock()(), once_ids=["id"])
    assert made.id != synthesize_reminder_message("y", Clock()()).id
    assert not is_synthetic_reminder(HumanMessage(made.content, id=made.id))


def test_append_reminder_copies_and_can_be_stripped():
    result = ToolMessage("data", tool_call_id="c")
    twice = append_reminder(append_reminder(result, "a"), "b")
    assert twice.content == append_reminder(append_reminder("data", "a"), "b")
    assert twice.content == f"data\n\n{wrap_reminder('a')}\n\n{wrap_reminder('b')}"
    assert strip_reminders(twice) == result == ToolMessage("data", tool_call_id="c")
