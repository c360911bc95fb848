"""An answer that a reminder withdraws, wherever people could see it."""

import asyncio
import json

import pytest
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk
from langgraph.graph import END, START, MessagesState, StateGraph

from langgraph_reminders import reminder, timeline, visible_messages, visible_stream
from langgraph_reminders.middleware import without_reminders
from langgraph_reminders.testing import ScriptedModel
from tests.runtime.holds.shop import BIG, LARGE, SMALL, shop
from tests.runtime.holds.test_hiding import some_hosts

pytestmark = pytest.mark.filterwarnings("ignore:.*v3")
HI = {"messages": ["hi"]}
MODES = ["messages", "updates", "values", "tasks", "checkpoints", "debug"]


def sends_back(word, **options):
    return reminder(f"Don't say {word}!", target="finish", when=lambda ctx: word in ctx.messages[-1].text, **options)


HONEST = sends_back("Untrue", withdraw=True)


def script():
    held, real = AIMessage("Premature words", tool_calls=[BIG]), AIMessage("Harmless words", tool_calls=[SMALL])
    return [held, real, "Untrue answer", "Honest answer"]


def said(shown):
    """Return the first words of the model's messages, in the order in which they first show."""
    text = repr(shown)
    assert "lc_source" not in text
    return sorted((word for word in ("Premature", "Harmless", "Untrue", "Honest") if word in text), key=text.index)


def tokens(chunks):
    return "".join(message.text for message, _ in chunks if message.type != "tool")


def collect(stream):
    async def read():
        return [chunk async for chunk in visible_stream(stream())]

    return asyncio.run(read())


@some_hosts
def test_stored_messages_and_the_timeline_hide_it(host):
    chat = shop(host, [LARGE, HONEST], script())
    chat.say()
    stored, rows = chat.state["messages"], timeline(chat.state).rows

    assert said(visible_messages(stored)) == ["Harmless", "Honest"]
    assert said(visible_messages(json.loads(json.dumps([one.model_dump() for one in stored])))) == said(
        visible_messages(stored)
    )
    assert said([row.as_shown().text for row in rows]) == ["Harmless", "Honest"]
    assert [row.text for row in rows if row.status == "withdrawn"] == ["Untrue answer"]
    assert "Untrue answer" in [message.text for message in chat.last_request]


def test_a_wrapped_middleware_does_not_see_it():
    seen = []

    class Reader(AgentMiddleware):
        def before_model(self, state, runtime):
            seen.append([message.text for message in state["messages"]])

    chat = shop("agent", HONEST, ["Untrue answer", "Honest answer", "Bye"], before=[without_reminders(Reader())])
    chat.say()
    chat.say("thanks")
    assert seen == [["hi"], ["hi"], ["hi", "Honest answer", "thanks"]]


@some_hosts
@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("mode", [*MODES, MODES], ids=str)
def test_no_stream_mode_shows_it(host, mode, version):
    chat = shop(host, [LARGE, HONEST], script())
    shown = list(visible_stream(chat.graph.stream(HI, chat.config, stream_mode=mode, version=version)))
    assert said(shown) == ["Harmless", "Honest"]


@some_hosts
@pytest.mark.parametrize("version", ["v2", "v3"])
def test_nor_do_events(host, version):
    chat = shop(host, [LARGE, HONEST], script())
    assert said(collect(lambda: chat.graph.astream_events(HI, chat.config, version=version))) == ["Harmless", "Honest"]


@some_hosts
def test_nor_do_the_handles_of_v3_beside_its_values(host):
    chat = shop(host, [LARGE, HONEST], script())
    run = chat.graph.stream_events(HI, chat.config, version="v3")
    shown = visible_stream(run.interleave("messages", "values"))
    assert [str(item.text) for name, item in shown if name == "messages"] == ["Harmless words", "Honest answer"]


@some_hosts
@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize("mode", ["messages", "updates", "values"])
def test_a_parent_graph_shows_the_answer_that_passed_before_it_goes_on(host, mode, subgraphs):
    # Only the ledger says that an update may be withdrawn, and a nested agent doesn't stream a private one.
    options = {"ours": {"private": False}} if host == "agent" and subgraphs and mode != "messages" else {}
    chat, went_on = shop(host, [LARGE, HONEST], script(), graph={"checkpointer": None}, **options), []
    builder = StateGraph(MessagesState).add_sequence([("agent", chat.graph), ("later", went_on.append)])
    graph = builder.add_edge(START, "agent").add_edge("later", END).compile()
    shown = []
    for chunk in visible_stream(graph.stream(HI, stream_mode=mode, subgraphs=subgraphs)):
        shown.append(chunk)
        if "Honest" in said(shown):
            break
    assert said(shown) == ["Harmless", "Honest"]
    assert mode == "messages" or not went_on  # Tokens are read while the graph runs on.


@some_hosts
def test_an_answer_that_is_only_sent_back_stays_and_keeps_its_place(host):
    chat = shop(host, [HONEST, sends_back("Curt")], ["Curt answer. ", "Honest answer"])
    shown = visible_stream(chat.graph.stream(HI, chat.config, stream_mode="messages"))
    assert tokens(shown) == "Curt answer. Honest answer"


@some_hosts
def test_the_last_retry_is_shown_though_it_fails_too(host):
    chat = shop(host, HONEST, ["Untrue at first", "Untrue again"])
    assert tokens(visible_stream(chat.graph.stream(HI, chat.config, stream_mode="messages"))) == "Untrue again"


@some_hosts
def test_it_stays_hidden_when_the_retry_fails(host):
    chat, shown = shop(host, HONEST, ["Untrue answer", ConnectionError()]), []
    with pytest.raises(ConnectionError):
        shown.extend(visible_stream(chat.graph.stream(HI, chat.config, stream_mode="messages")))
    assert shown == []


@some_hosts
def test_an_answer_whose_check_fails_the_run_is_not_shown(host):
    broken = reminder("Never.", target="finish", when=lambda ctx: 1 / 0, withdraw=True)
    chat, shown = shop(host, broken, ["Untrue answer"]), []
    with pytest.raises(ZeroDivisionError):
        shown.extend(visible_stream(chat.graph.stream(HI, chat.config, stream_mode=["messages", "updates"])))
    assert said(shown) == []


@some_hosts
@pytest.mark.parametrize("mode", ["values", "checkpoints"])
def test_a_second_turn_streams_as_the_first(host, mode):
    chat = shop(host, HONEST, ["Harmless answer", "Untrue answer", "Honest answer"])
    chat.say()
    raw = list(chat.graph.stream(HI, chat.config, stream_mode=mode))
    shown = list(visible_stream(raw))
    sizes = [len(chunk.get("values", chunk)["messages"]) for chunk in shown]
    assert (said(shown), len(shown), sizes) == (["Harmless", "Honest"], len(raw), sorted(sizes))


class Renaming(ScriptedModel):
    """Like OpenAI's Responses API, it gives the message's id in a first chunk, and none with the tokens."""

    def _stream(self, messages, *args, **kwargs):
        chunks = list(super()._stream(messages, *args, **kwargs))
        yield type(chunks[0])(message=AIMessageChunk("", id=f"resp_{len(messages)}"))
        yield from chunks


@some_hosts
def test_tokens_go_with_their_message_under_another_id(host):
    chat = shop(host, [LARGE, HONEST], Renaming(script()))
    shown = visible_stream(chat.graph.stream(HI, chat.config, stream_mode="messages"))
    assert tokens(shown) == "Harmless wordsHonest answer"


def test_another_agents_tokens_do_not_wait():
    careful = shop("agent", HONEST, ["Honest answer. "], graph={"checkpointer": None})
    other = shop("agent", [], ["Free words"], graph={"checkpointer": None})
    builder = StateGraph(MessagesState).add_sequence([("careful", careful.graph), ("other", other.graph)])
    raw = list(builder.add_edge(START, "careful").compile().stream(HI, stream_mode="messages", subgraphs=True))
    unread = iter(raw)
    next(chunk for chunk in visible_stream(unread) if chunk[1][0].text == "Free ")
    assert tokens(pair for _, pair in unread) == "words"
