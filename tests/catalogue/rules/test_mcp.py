"""Rules over the tools of a real MCP server, which runs as a process of its own."""

import asyncio
import json
from pathlib import Path

import pytest
from langchain_core.messages import convert_to_openai_messages

from langgraph_reminders import records, replay
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.support import Chat

mcp = pytest.importorskip("langchain.mcp", exc_type=ImportError)
adapters = pytest.mark.parametrize("adapter", [Chat, Agent])


class Hotel:
    """One connection, on one event loop."""

    def __init__(self, runner, tools):
        self._runner = runner
        self.tools = {tool.name: tool for tool in tools}

    def run(self, adapter, rules, script, tools=None):
        """Return the bookings that the server cancelled, the texts that fired, and the messages."""
        events = []
        chat = adapter(rules, [*script, "Done."], tools=tools or list(self.tools.values()), on_event=events.append)
        state = self._runner.run(chat.graph.ainvoke({"messages": ["Cancel."]}, chat.config))
        [taken] = self._runner.run(self.tools["take_cancelled"].ainvoke({}))
        return json.loads(taken["text"]), texts_of(events), state["messages"]


@pytest.fixture(scope="module")
def hotel():
    with asyncio.Runner() as runner:
        connection = mcp.MCPAdapter(Path(__file__).with_name("mcp_server.py"))
        runner.run(connection.__aenter__())
        yield Hotel(runner, runner.run(connection.list_tools()))
        runner.run(connection.__aexit__(None, None, None))


def texts_of(events):
    return [event.text for event in events if event.kind == "fired"]


def cancel(number, **arguments):
    return call("cancel", booking_id=number, **arguments)


def not_checked_in(require, **source):
    found = records("found", key="booking_id", **source)
    return tool_rule("cancel", "The guest of {args.booking_id} has checked in.", using=found, require=require)


LOOK_UPS = pytest.mark.parametrize(
    ("look_up", "require"),
    [
        ("get_status", "found != 'checked_in'"),
        ("get_booking", "found.status != 'checked_in'"),
        ("get_flags", "!('checked_in' in found)"),
    ],
)


@adapters
@LOOK_UPS
def test_a_record_is_what_the_servers_function_returned_in_a_run_and_in_its_replay(hotel, adapter, look_up, require):
    rule = not_checked_in(require, tools=look_up)
    script = [[call(look_up, booking_id=number) for number in (1, 2, 9)], cancel(2), cancel(9), cancel(1)]
    cancelled, live, _ = hotel.run(adapter, rule, script)
    assert (cancelled, len(live)) == ([1], 2)
    assert "has checked in" in live[0]

    _, _, unguarded = hotel.run(adapter, [], script)
    assert texts_of(event for _, event in replay(rule, unguarded).events) == live
    # This format has neither artifacts nor statuses, so an error's text looks like any other.
    without_artifacts = convert_to_openai_messages(unguarded)
    assert texts_of(event for _, event in replay(rule, without_artifacts).events)[0] == live[0]


@adapters
@LOOK_UPS
@pytest.mark.parametrize("by_name", [False, True])
def test_a_rule_fetches_with_the_servers_tool(hotel, adapter, look_up, require, by_name):
    rule = not_checked_in(require, fetch=look_up if by_name else hotel.tools[look_up])
    cancelled, texts, messages = hotel.run(adapter, rule, [cancel("2"), cancel(9), cancel("1")])
    assert (cancelled, len(texts)) == ([1], 2)
    assert [message.name for message in messages if message.type == "tool"] == ["cancel"]


@adapters
def test_arguments_are_judged_as_the_server_reads_them(hotel, adapter):
    rule = tool_rule("cancel", "Charge the fee.", require="args.waive_fee != true")
    script = [cancel(2), cancel(2, waive_fee="true"), cancel(1, waive_fee="false")]
    assert hotel.run(adapter, rule, script)[:2] == ([1], ["Charge the fee."] * 2)


@adapters
def test_a_rule_that_lacks_the_servers_prefix_raises(hotel, adapter):
    prefixed = [tool.model_copy(update={"name": f"hotel_{name}"}) for name, tool in hotel.tools.items()]
    with pytest.raises(ValueError, match="Did you mean 'hotel_cancel'"):
        hotel.run(adapter, tool_rule("cancel", "No.", require="false"), [], prefixed)
    fetching = tool_rule("hotel_cancel", "No.", using=records("found", key="booking_id", fetch="get_booking"))
    with pytest.raises(ValueError, match="Did you mean 'hotel_get_booking'"):
        hotel.run(adapter, fetching, [], prefixed)
