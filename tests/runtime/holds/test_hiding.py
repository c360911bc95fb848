import asyncio
import json
import threading

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph_reminders._runtime.transcript.stream import MAY_HOLD_KEY

from langgraph_reminders import is_held, visible_messages, visible_stream
from langgraph_reminders.prebuilt import before_tool
from tests.runtime.holds.shop import BIG, LARGE, RULE, SMALL, shop
from tests.support import ScriptedModel

MODES = ["messages", "updates", "values", "debug", ["messages", "updates", "custom"]]
some_hosts = pytest.mark.parametrize("host", ["graph", "agent"])


def script():
    blocks = [{"type": "text", "text": "One moment."}, {"type": "tool_use", "id": "held", "input": BIG["args"]}]
    return [AIMessage(blocks, tool_calls=[{**BIG, "id": "held"}]), {**SMALL, "id": "real"}, "All done."]


def assert_only_the_real_call(chunks, has_tokens=False):
    """Words beside the held call show only as tokens, which go out before anyone knows of the call."""
    shown = repr(chunks)
    assert [trace for trace in ("'held'", "NOT RUN", "manager", "'amount': 900") if trace in shown] == []
    assert [trace for trace in ("'real'", "refunded", "done.") if trace not in shown] == []
    assert ("One moment" in shown) == has_tokens


@some_hosts
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_the_filter_hides_a_held_call_and_its_result(host, mode):
    chat = shop(host, LARGE, script())
    raw = list(chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode=mode))
    assert "NOT RUN" in repr(raw)
    assert_only_the_real_call(list(visible_stream(raw)), has_tokens="messages" in mode)


@some_hosts
def test_the_filter_hides_it_from_events(host):
    async def collect():
        chat = shop(host, LARGE, script())
        return [event async for event in visible_stream(chat.graph.astream_events({"messages": ["hi"]}, chat.config))]

    assert_only_the_real_call(
        [
            event
            for event in asyncio.run(collect())
            if event["event"] == "on_chat_model_stream" or event["name"] == "tools"
        ],
        has_tokens=True,
    )


@some_hosts
def test_the_held_result_is_streamed_once_and_before_the_next_call(host):
    chat = shop(host, LARGE, script())
    streamed = [message for message, _ in chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="messages")]
    marks = [
        "held" if is_held(message) else "call"
        for message in streamed
        if is_held(message) or getattr(message, "tool_calls", None)
    ]
    assert marks == ["call", "held", "call"]


@some_hosts
@pytest.mark.parametrize(("reminders", "mode"), [([], "messages"), ([], "updates"), (LARGE, "updates")])
def test_a_real_call_is_shown_before_it_runs(host, reminders, mode):
    chat = shop(host, reminders, [SMALL, "Done."])
    stream = visible_stream(chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode=mode))
    shown = next(chunk for chunk in stream if "refund" in repr(chunk))
    assert "refunded" not in repr(shown)
    assert len(chat.model.requests) == 1
    assert mode == "messages" or chat.ran == []


def test_the_strip_helpers_hide_it_in_either_form():
    chat = shop("graph", LARGE, script())
    chat.say()
    stored = chat.state["messages"]
    for messages in stored, json.loads(json.dumps([message.model_dump() for message in stored])):
        assert len(visible_messages(messages)) == 4
        assert_only_the_real_call(visible_messages(messages))


@some_hosts
def test_a_model_that_judges_the_call_does_not_let_it_show(host):
    judge = ScriptedModel(["yes", "no"])
    chat = shop(host, before_tool("refund", RULE, when=lambda ctx: judge.invoke("Risky?").text == "yes"), script())
    stream = chat.graph.stream({"messages": ["hi"]}, chat.config, stream_mode="messages")
    assert_only_the_real_call(list(visible_stream(stream)), has_tokens=True)


def test_agents_that_run_side_by_side_each_have_their_held_call_hidden():
    together, builder = threading.Barrier(2), StateGraph(MessagesState)
    held = before_tool("refund", RULE, when=lambda ctx: together.wait(5) >= 0)
    for name in "ab":
        chat = shop("agent", held, [{**BIG, "id": name}, f"{name} gave up"])
        builder.add_node(name, chat.graph).add_edge(START, name)
    stream = builder.compile().stream({"messages": ["hi"]}, stream_mode="messages", subgraphs=True)
    shown = [message for _, (message, _) in visible_stream(stream)]
    assert [message for message in shown if getattr(message, "tool_calls", None)] == []
    assert "".join(message.text for message in shown).count("gave up") == 2


def test_the_call_before_a_failure_is_shown():
    def failing():
        yield (
            AIMessage("", id="1", tool_calls=[{**SMALL, "id": "real"}]),
            {"langgraph_node": "model", MAY_HOLD_KEY: True},
        )
        raise ConnectionError

    stream = visible_stream(failing())
    assert next(stream)[0].tool_calls[0]["id"] == "real"
    with pytest.raises(ConnectionError):
        next(stream)
