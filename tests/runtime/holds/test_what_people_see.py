"""With no filter, neither the state nor a stream shows a reminder, a held call or a withdrawn answer."""

import asyncio
import threading

import pytest
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from langgraph_reminders import reminder
from langgraph_reminders.prebuilt import before_tool
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import ScriptedModel
from tests.runtime.holds.shop import BIG, LARGE, RULE, SMALL, shop
from tests.support import assert_prefixes

pytestmark = pytest.mark.filterwarnings("ignore:.*v3")
hosts = pytest.mark.parametrize("host", ["graph", "agent"])
HI = {"messages": ["hi"]}
TRACES = ["Folded", "Steered", "manager", "NOT RUN", "'amount': 900", "Premature", "Harmless", "Untrue", "Honest"]
NOTES = [reminder("Folded."), reminder("Steered.", target="steer", when=always())]


def sends_back(word, **options):
    return reminder(f"Not {word.lower()}!", target="finish", when=lambda ctx: word in ctx.messages[-1].text, **options)


HONEST = sends_back("Untrue")


def script():
    held = AIMessage("Premature words. ", tool_calls=[BIG])
    return [held, AIMessage("Harmless words. ", tool_calls=[SMALL]), "Untrue answer. ", "Honest answer."]


def displayed(item):
    """Return all that a front end would draw of whatever a stream gives. It draws no metadata."""
    if isinstance(item, BaseMessage):
        return [item.content, getattr(item, "tool_calls", None)]
    if isinstance(item, Command):
        return displayed(item.update)
    if isinstance(item, dict):
        return [value if key == "args" else displayed(value) for key, value in item.items() if "metadata" not in key]
    return [displayed(one) for one in item] if isinstance(item, list | tuple) else item


def traces(items):
    text = repr(displayed(list(items)))
    return [trace for trace in TRACES if trace in text]


def tokens(chunks):
    return "".join(message.text for message, _ in chunks if message.type != "tool")


@hosts
@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("mode", ["messages", "updates", "values", "tasks", "checkpoints", "debug"])
def test_no_stream_mode_shows_anything_of_ours(host, mode, version):
    chat = shop(host, [NOTES, LARGE, HONEST], script())
    assert traces(chat.graph.stream(HI, chat.config, stream_mode=mode, version=version)) == ["Harmless", "Honest"]
    assert [message.text for message in chat.state["messages"]] == [
        "hi",
        "Harmless words. ",
        "refunded",
        "Honest answer.",
    ]
    assert traces(chat.last_request) == TRACES[:-1]


@hosts
@pytest.mark.parametrize("is_async", [False, True])
def test_nor_do_the_events_of_v3(host, is_async):
    async def collect():
        return [event async for event in await chat.graph.astream_events(HI, chat.config, version="v3")]

    chat = shop(host, [NOTES, LARGE, HONEST], script())
    events = asyncio.run(collect()) if is_async else chat.graph.stream_events(HI, chat.config, version="v3")
    assert traces(events) == ["Harmless", "Honest"]


@hosts
@pytest.mark.parametrize(("declared", "first"), [([LARGE], ["Premature words. "]), ([LARGE, HONEST], [])])
def test_each_message_of_v3_ends_and_agrees_with_the_state(host, declared, first):
    chat = shop(host, declared, [*script()[:2], "Honest answer."])
    shown = [str(message.text) for message in chat.graph.stream_events(HI, chat.config, version="v3").messages]
    assert shown == [*first, "Harmless words. ", "Honest answer."]
    assert shown == [message.text for message in chat.state["messages"] if message.type == "ai"]


@hosts
def test_nor_do_the_events_of_v2(host):
    async def collect():
        events = chat.graph.astream_events(HI, chat.config, version="v2")
        return [event["data"] async for event in events]

    chat = shop(host, [NOTES, LARGE, HONEST], script())
    assert traces(asyncio.run(collect())) == ["Harmless", "Honest"]


class Watched(ScriptedModel):
    """Writes no more until its first word has been read."""

    def _stream(self, *args, **kwargs):
        first, *rest = super()._stream(*args, **kwargs)
        yield first
        assert WORD_READ.wait(20)
        yield from rest


WORD_READ = threading.Event()


@hosts
def test_with_holds_alone_words_stream_as_they_are_written_and_stay(host):
    WORD_READ.clear()
    chat, shown = shop(host, LARGE, Watched([*script()[:2], "Done.", "Bye."])), []
    for chunk in chat.graph.stream(HI, chat.config, stream_mode="messages"):
        WORD_READ.set()
        shown.append(chunk)
    assert (tokens(shown), traces(shown)) == ("Premature words. Harmless words. Done.", ["Premature", "Harmless"])
    stored = chat.state["messages"]
    assert (stored[1].text, stored[1].tool_calls, stored[1].id) == ("Premature words. ", [], shown[0][0].id)
    chat.say("thanks")
    assert [message.text for message in chat.last_request].count("Premature words. ") == 1
    assert_prefixes(chat.model.requests)


@hosts
def test_a_hold_that_withdraws_keeps_the_words_back_too(host):
    chat = shop(host, before_tool("refund", RULE, withdraw=True), [*script()[:2], "Done."])
    assert tokens(chat.graph.stream(HI, chat.config, stream_mode="messages")) == "Harmless words. Done."


@hosts
@pytest.mark.parametrize("mode", ["messages", "updates"])
def test_a_real_call_is_shown_before_it_runs(host, mode):
    chat = shop(host, LARGE, [SMALL, "Done."])
    shown = next(chunk for chunk in chat.graph.stream(HI, chat.config, stream_mode=mode) if "refund" in repr(chunk))
    assert "refunded" not in repr(shown)


@hosts
@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize("mode", ["messages", "updates", "values"])
def test_nor_does_a_parent_graph_show_anything(host, mode, subgraphs):
    chat = shop(host, [NOTES, LARGE, HONEST], script(), graph={"checkpointer": None})
    graph = StateGraph(MessagesState).add_node("agent", chat.graph).add_edge(START, "agent").compile()
    assert traces(graph.stream(HI, stream_mode=mode, subgraphs=subgraphs)) == ["Harmless", "Honest"]


@hosts
def test_an_answer_that_is_sent_back_without_withdrawing_stays_in_its_place(host):
    chat = shop(host, [HONEST, sends_back("Curt", withdraw=False)], ["Curt answer. ", "Honest answer"])
    assert tokens(chat.graph.stream(HI, chat.config, stream_mode="messages")) == "Curt answer. Honest answer"
    assert [message.text for message in chat.state["messages"]] == ["hi", "Curt answer. ", "Honest answer"]


@hosts
def test_the_last_retry_is_shown_though_it_fails_too(host):
    chat = shop(host, sends_back("Untrue", withdraw=True), ["Untrue at first", "Untrue again"])
    assert tokens(chat.graph.stream(HI, chat.config, stream_mode="messages")) == "Untrue again"
    assert "unresolved" in [event.kind for event in chat.events]


@hosts
@pytest.mark.parametrize("check", [HONEST, reminder("Never.", target="finish", when=lambda ctx: 1 / 0)])
def test_an_answer_stays_hidden_when_its_retry_or_its_check_fails(host, check):
    chat, shown = shop(host, check, ["Untrue answer", ConnectionError()]), []
    with pytest.raises((ConnectionError, ZeroDivisionError)):
        shown.extend(chat.graph.stream(HI, chat.config, stream_mode=["messages", "updates"]))
    assert traces(shown) == traces(chat.state["messages"]) == []


class Renaming(ScriptedModel):
    """Like OpenAI's Responses API, it gives the message's id in a first chunk, and none with the tokens."""

    def _stream(self, messages, *args, **kwargs):
        chunks = list(super()._stream(messages, *args, **kwargs))
        yield type(chunks[0])(message=AIMessageChunk("", id=f"resp_{len(messages)}"))
        yield from chunks


@hosts
def test_no_answer_is_streamed_twice_under_another_id(host):
    chat = shop(host, [LARGE, HONEST], Renaming(script()))
    assert tokens(chat.graph.stream(HI, chat.config, stream_mode="messages")) == "Harmless words. Honest answer."


@hosts
def test_the_answer_that_ends_five_refusals_is_streamed_once(host):
    chat = shop(host, before_tool("refund", RULE, enforce="deny"), lambda _: BIG)
    shown = list(chat.graph.stream(HI, chat.config, stream_mode="messages"))
    assert (tokens(shown), traces(shown)) == (chat.state["messages"][-1].text, [])


def test_agents_that_run_side_by_side_each_have_their_held_call_hidden():
    together, builder = threading.Barrier(2), StateGraph(MessagesState)
    held = before_tool("refund", RULE, when=lambda ctx: together.wait(20) >= 0)
    for name in "ab":
        chat = shop("agent", held, [{**BIG, "id": name}, f"{name} gave up"])
        builder.add_node(name, chat.graph).add_edge(START, name)
    shown = [pair for _, pair in builder.compile().stream(HI, stream_mode="messages", subgraphs=True)]
    assert (traces(shown), tokens(shown).count("gave"), tokens(shown).count("up")) == ([], 2, 2)
