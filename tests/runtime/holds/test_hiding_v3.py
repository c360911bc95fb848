"""`visible_stream` on the protocol events of `stream_events(version="v3")`."""

import asyncio

import pytest

from langgraph_reminders import reminder, visible_stream
from langgraph_reminders.predicates import always
from tests.runtime.holds.shop import LARGE, shop
from tests.runtime.holds.test_hiding import assert_only_the_real_call, script, some_hosts

pytestmark = pytest.mark.filterwarnings("ignore:.*v3")
DECLARED = [LARGE, reminder("Folded."), reminder("Steered.", target="steer", when=always())]
OURS = ["Folded.", "Steered.", "latches", "reminder_event", "_reminders_"]


def shown(chat, form, pick=lambda run: run):
    from langgraph.stream import CustomTransformer, UpdatesTransformer

    arguments = {"messages": ["hi"]}, chat.config
    options = {"version": "v3", "transformers": [CustomTransformer, UpdatesTransformer]}
    if form == "sync":
        return list(visible_stream(pick(chat.graph.stream_events(*arguments, **options))))

    async def collect():
        run = chat.graph.astream_events(*arguments, **options)
        return [event async for event in visible_stream(pick(await run) if form == "awaited" else run)]

    return asyncio.run(collect())


@some_hosts
@pytest.mark.parametrize("form", ["sync", "awaited", "not awaited"])
def test_events_show_nothing_of_ours_and_keep_their_shape(host, form):
    events = shown(shop(host, DECLARED, script(), stream_events=True), form)

    assert_only_the_real_call(events, has_tokens=True)
    assert [trace for trace in OURS if trace in repr(events)] == []
    assert all("data" in event["params"] for event in events)
    assert [event["seq"] for event in events] == sorted(event["seq"] for event in events)


@some_hosts
@pytest.mark.parametrize("form", ["sync", "awaited"])
def test_so_do_the_values_of_a_run(host, form):
    values = shown(shop(host, DECLARED, script()), form, lambda run: run.values)

    assert_only_the_real_call(values)
    assert [trace for trace in OURS if trace in repr(values)] == []
