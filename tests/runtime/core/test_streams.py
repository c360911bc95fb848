import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from langgraph_reminders import Reminders, ReminderState, reminder, visible_stream
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import build_graph, follow

CONFIG = {"configurable": {"thread_id": "t"}}
wirings = pytest.mark.parametrize("wiring", ["post", "wrap"])
MODES = ["values", "updates", "messages", "tasks", "checkpoints", "debug", "custom"]


def make_graph(nested, wiring):
    one = reminder(lambda ctx: "HIDDEN", name="n", target=("user", "steer"), when=always())
    reminders = Reminders(one)
    model = ScriptedModel(follow([call("echo")]))
    if not nested:
        return build_graph(reminders, model, wiring=wiring)
    inner = build_graph(reminders, model, wiring=wiring, checkpointer=None)
    return StateGraph(ReminderState).add_node("inner", inner).add_edge(START, "inner").compile(InMemorySaver())


def assert_hidden(chunks):
    for trace in "HIDDEN", "do-not-render", "latches", "once_ids":
        assert trace not in repr(chunks)


@wirings
@pytest.mark.parametrize(("nested", "subgraphs"), [(False, False), (True, False), (True, True)])
def test_nothing_of_ours_is_in_the_message_stream(nested, subgraphs, wiring):
    graph = make_graph(nested, wiring)
    chunks = list(graph.stream({"messages": ["hi"]}, CONFIG, stream_mode="messages", subgraphs=subgraphs))
    assert "1.2" in repr(chunks)
    if nested and not subgraphs and wiring == "wrap":
        # The parent streams its subgraph's stored replies whole, each with its aside in the metadata.
        assert_hidden([message.content for message, _ in chunks])
        chunks = list(visible_stream(chunks))
    assert_hidden(chunks)


@wirings
@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize("mode", ["values", "updates", "tasks", "checkpoints", "debug", MODES], ids=str)
def test_the_filter_hides_reminders_in_every_other_mode_and_keeps_the_rest(mode, subgraphs, wiring):
    graph = make_graph(subgraphs, wiring)
    raw = list(graph.stream({"messages": ["hi"]}, CONFIG, stream_mode=mode, subgraphs=subgraphs))
    before = repr(raw)
    shown = list(visible_stream(raw))
    assert "HIDDEN" in before
    assert repr(raw) == before
    assert_hidden(shown)
    assert repr(shown).count("answer 1.2") == before.count("answer 1.2") > 0
    assert {type(chunk) for chunk in shown} == {type(chunk) for chunk in raw}


@wirings
def test_the_filter_takes_async_streams_and_events(wiring):
    async def collect(stream):
        return [chunk async for chunk in visible_stream(stream)]

    for start in "astream", "astream_events":
        shown = asyncio.run(collect(getattr(make_graph(False, wiring), start)({"messages": ["hi"]}, CONFIG)))
        assert "answer 1.2" in repr(shown)
        assert_hidden(shown)


def test_one_chunk_is_not_mistaken_for_a_stream():
    with pytest.raises(TypeError, match=r"pass \[chunk\]"):
        visible_stream({"messages": []})
