import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from langgraph_reminders import Reminders, ReminderState, reminder, visible_stream
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import build_graph, follow

CONFIG = {"configurable": {"thread_id": "t"}}
MODES = ["values", "updates", "messages", "tasks", "checkpoints", "debug", "custom"]


def make_graph(nested):
    one = reminder(lambda ctx: "HIDDEN", name="n", target=("user", "steer", "finish"), when=always())
    reminders, model = Reminders(one, stream_events=True), ScriptedModel(follow([call("echo")]))
    if not nested:
        return build_graph(reminders, model)
    inner = build_graph(reminders, model, checkpointer=None)
    return StateGraph(ReminderState).add_node("inner", inner).add_edge(START, "inner").compile(InMemorySaver())


def assert_hidden(chunks):
    for trace in "HIDDEN", "do-not-render", "latches", "once_ids":
        assert trace not in repr(chunks)


@pytest.mark.parametrize(("nested", "subgraphs"), [(False, False), (True, False), (True, True)])
def test_nothing_of_ours_is_in_the_message_stream(nested, subgraphs):
    chunks = list(make_graph(nested).stream({"messages": ["hi"]}, CONFIG, stream_mode="messages", subgraphs=subgraphs))
    assert "1.3" in repr(chunks)
    assert_hidden(chunks)


@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize("mode", ["values", "updates", "tasks", "checkpoints", "debug", MODES], ids=str)
def test_the_filter_hides_reminders_in_every_other_mode_and_keeps_the_rest(mode, subgraphs):
    raw = list(make_graph(subgraphs).stream({"messages": ["hi"]}, CONFIG, stream_mode=mode, subgraphs=subgraphs))
    before = repr(raw)
    shown = list(visible_stream(raw))
    assert "HIDDEN" in before
    assert repr(raw) == before
    assert_hidden(shown)
    assert repr(shown).count("answer 1.3") == before.count("answer 1.3") > 0
    assert {type(chunk) for chunk in shown} == {type(chunk) for chunk in raw}


def test_the_filter_takes_async_streams_and_events():
    async def collect(stream):
        return [chunk async for chunk in visible_stream(stream)]

    for start in "astream", "astream_events":
        shown = asyncio.run(collect(getattr(make_graph(False), start)({"messages": ["hi"]}, CONFIG)))
        assert "answer 1.3" in repr(shown)
        assert_hidden(shown)


def test_one_chunk_is_not_mistaken_for_a_stream():
    with pytest.raises(TypeError, match=r"pass \[chunk\]"):
        visible_stream({"messages": []})


@pytest.mark.parametrize("theirs", [{"reminder_event": "Dentist"}, {"reminder_event": {"name": "Dentist"}, "id": 3}])
def test_an_applications_own_key_of_our_name_is_kept(theirs):
    chunks = [theirs, {"calendar": {"next": theirs}}, ("custom", theirs)]
    assert list(visible_stream(chunks)) == chunks
