from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.types import Command

from langgraph_reminders import reminder, synthesize_reminder_message
from langgraph_reminders.predicates import always, once, tool_output
from langgraph_reminders.testing import call
from tests.support import Chat, echo, follow, transcript

TAG = "<system-reminder>\n{}\n</system-reminder>".format


def where(ctx):
    return f"{ctx.target} {ctx.turn}.{ctx.step}"


def test_a_user_reminder_is_folded_into_the_message_under_its_id(host):
    chat = host([reminder("one"), reminder("two")])
    chat.say(HumanMessage("Hello", id="m1", name="kim"))
    sent = chat.last_request[-1]
    assert (sent.id, sent.name, sent.content) == ("m1", "kim", f"Hello\n\n{TAG('one')}\n\n{TAG('two')}")
    assert "lc_source" not in sent.additional_kwargs


def test_before_puts_the_question_last(host):
    chat = host([reminder("one", position="before"), reminder("two", position="before")])
    chat.say("Hello")
    assert chat.last_request[-1].content == f"{TAG('one')}\n\n{TAG('two')}\n\nHello"


def test_as_part_and_multimodal_messages(host):
    image = {"type": "image", "url": "https://example.com/a.png"}
    chat = host([reminder("own", as_part=True), reminder("inline")])
    chat.say(HumanMessage([{"type": "text", "text": "Look"}, image]))
    assert chat.last_request[-1].content == [
        {"type": "text", "text": f"Look\n\n{TAG('inline')}"},
        image,
        {"type": "text", "text": TAG("own")},
    ]


@pytest.mark.parametrize(
    ("style", "sent"),
    [
        ("system_reminder_tag", 'Hello\n\n<system-reminder name="a&quot;b">\nnote\n</system-reminder>'),
        ("compact", 'Hello<system-reminder name="a&quot;b">note</system-reminder>'),
        ("developer_note", "Hello\n\n[Developer note for the assistant: note]"),
        ("user_prompt", "Hello\n\nnote"),
        (str.upper, "Hello\n\nNOTE"),
    ],
)
def test_styles(host, style, sent):
    for chat in host(reminder("note", name='a"b'), style=style), host(reminder("note", name='a"b', style=style)):
        chat.say("Hello")
        assert chat.last_request[-1].content == sent


def test_a_wrapped_model_gets_the_same_fold_and_the_stored_message_stays_as_it_came():
    chat = Chat(reminder("note"), graph={"wiring": "wrap"})
    chat.say("Hello")
    assert chat.last_request[-1].content == f"Hello\n\n{TAG('note')}"
    assert [(one.content, one.additional_kwargs) for one in chat.state["messages"]] == [("Hello", {}), ("ok", {})]


def test_one_message_follows_the_whole_batch_with_outcomes_in_call_order_and_steer_last(host):
    chat = host(
        [
            reminder("steer", target="steer", when=always()),
            reminder(lambda ctx: ctx.tool_outcome.text, target="tool-output", when=always()),
            reminder("same", target="tool-output", when=always()),
        ],
        follow([[call("echo", text="a"), call("echo", text="b")]]),
    )
    assert chat.say() == [[], ["a", "same", "b", "steer"]]
    *_, first, second, synthetic = chat.last_request
    assert (first.content, second.content) == ("a", "b")
    assert synthetic.id.startswith("do-not-render-")
    assert synthetic.additional_kwargs["lc_source"] == "reminder"
    assert {"fired_at", "names", "once_ids"} <= synthetic.additional_kwargs["lc_data"].keys()


def test_steer_skips_the_first_step_and_steps_restart_in_each_turn(host):
    chat = host(reminder(where, target=("user", "steer"), when=always()), follow([call("echo")] * 2, [call("echo")]))
    assert chat.say() == [["user 1.1"], ["steer 1.2"], ["steer 1.3"]]
    assert chat.say() == [["user 2.1"], ["steer 2.2"]]


def test_finish_sends_the_model_back_once_a_turn_and_says_that_it_is_not_the_user():
    chat = Chat([reminder(where, target="steer", when=always()), reminder("check", target="finish", when=always())])
    assert chat.say() == [[], ["check"]]
    assert "no reply from the user" in chat.last_request[-1].content
    assert chat.say() == [[], ["check"]]


def test_finish_can_be_allowed_more_often():
    assert Chat(reminder("check", target="finish", when=always(), max_fires_per_turn=2)).say() == [
        [],
        ["check"],
        ["check"],
    ]


def test_firing_at_another_target_leaves_the_finish_allowance():
    assert Chat(reminder("x", target=("user", "finish"), when=always())).say() == [["x"], ["x"]]


def test_finish_never_comes_between_a_malformed_call_and_its_result():
    broken = AIMessage("", invalid_tool_calls=[{"name": "echo", "args": "{", "id": "c", "error": None}])
    assert Chat(reminder("check", target="finish", when=always()), [broken]).say() == [[]]


def test_every_wiring_sends_the_model_the_same():
    def run(wiring):
        chat = Chat(
            [reminder(where, name=target, target=target, when=always()) for target in ("user", "tool-output", "steer")],
            follow([call("echo"), [call("bash"), call("echo")]]),
            graph={"wiring": wiring},
        )
        assert len(chat.say() + chat.say()) == 6
        return transcript(one for one in chat.last_request if one.type != "system")

    assert run("pre") == run("post") == run("both") == run("wrap")


def test_the_nodes_alone_refuse_a_reminder_that_judges_what_the_model_writes():
    chat = Chat(reminder("check", target="finish", when=always()), graph={"wiring": "post"})
    with pytest.raises(ValueError, match=r"model = reminders\.wrap\(model\)"):
        chat.say()
    assert chat.model.requests == []


def test_a_quiet_boundary_writes_no_messages_and_a_handled_one_nothing():
    chat = Chat(
        reminder("x", target="tool-output", when=tool_output("bash")), follow([call("echo")]), graph={"wiring": "both"}
    )
    updates = list(chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="updates"))
    ours = [
        (node, list(update or ())) for chunk in updates for node, update in chunk.items() if node in ("pre", "post")
    ]
    assert ours == [("pre", ["reminders"]), ("post", ["reminders"]), ("pre", [])]


def test_nothing_is_sent_while_a_batch_lacks_a_result():
    chat = Chat(reminder("x", target=("tool-output", "steer"), when=always()))
    calls = AIMessage("", tool_calls=[{"name": "echo", "args": {}, "id": id} for id in "ab"])
    assert chat.run({"messages": ["hi", calls, ToolMessage("1", tool_call_id="a")]}) == [[]]


def test_a_user_who_abandons_a_batch_starts_a_turn(host):
    chat = host(reminder(where))
    calls = AIMessage("", tool_calls=[{"name": "echo", "args": {}, "id": "a"}])
    assert chat.run({"messages": ["hi", calls, "never mind"]}) == [["user 2.1"]]


@tool
def chatty(tool_call_id: Annotated[str, InjectedToolCallId]) -> Command:
    """Add a human message after the result."""
    return Command(update={"messages": [ToolMessage("done", tool_call_id=tool_call_id), HumanMessage("an image")]})


def test_is_user_turn_excludes_more_messages(host):
    script = [[call("chatty"), call("chatty")], "ok"]
    chat = host(
        reminder(where, target=("user", "steer"), when=always()),
        script,
        tools=[chatty],
        is_user_turn=lambda message: message.text != "an image",
    )
    assert chat.say() == [["user 1.1"], ["steer 1.2"]]


def test_a_human_message_between_tool_results_is_no_turn(host):
    chat = host(
        reminder(where, target=("user", "steer"), when=always()),
        [[call("chatty"), call("echo")], "ok"],
        tools=[chatty, echo],
    )
    assert chat.say() == [["user 1.1"], ["steer 1.2"]]
    assert [message.type for message in chat.last_request[-6:]] == ["human", "ai", "tool", "human", "tool", "human"]


@pytest.mark.parametrize(
    "metadata",
    [
        {"lc_source": "summarization"},
        {"lc_source": "pinned_skill"},
        {"deepagents_notification": {}},
        {"read_file_media_result": True},
    ],
)
def test_harness_messages_are_no_turns_and_get_no_reminder(host, metadata):
    chat = host(reminder(where))
    harness = HumanMessage("harness", additional_kwargs=metadata)
    assert chat.run({"messages": [harness, "hi", harness.model_copy(update={"id": "after"})]}) == [["user 1.1"]]
    assert [message.content for message in chat.last_request[-3:]] == ["harness", f"hi\n\n{TAG('user 1.1')}", "harness"]


def test_a_hosts_reminder_starts_no_turn_and_its_ids_latch(host):
    chat = host([reminder(where), reminder("welcome", when=once("w") & (lambda ctx: ctx.turn > 1))])
    chat.say()
    assert chat.say(synthesize_reminder_message("from the host", once_ids=["w"])) == [["from the host"]]
    assert chat.say() == [["user 2.1"]]
