"""Crashes, interrupts, time travel and forks."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.types import Command, interrupt

from langgraph_reminders import Reminders, is_synthetic_reminder, reminder
from langgraph_reminders.predicates import always, chance, every_n_steps, forked, once, tool_failed_streak, tool_output
from langgraph_reminders.testing import Clock, call
from tests.support import Chat, assert_prefixes, echo, follow, notes, transcript


def counting(ctx):
    ctx.memory["n"] = ctx.memory.get("n", 0) + 1
    return f"firing {ctx.memory['n']} at {ctx.turn}.{ctx.step}"


def reminders(wiring):
    check = reminder("check", target="finish", when=always(), cooldown=2)
    return Reminders(
        [
            reminder("welcome", when=once("welcome"), position="before"),
            reminder("rule", target=("user", "steer"), when=always(), skip_unchanged=True, as_part=True),
            reminder("spiral", target="tool-output", when=tool_output("bash") & tool_failed_streak("bash", gte=2)),
            reminder(counting, name="counting", target=("user", "steer"), when=chance(0.7), cooldown=1),
            reminder("goal", target="steer", when=every_n_steps(2), max_fires=2),
            [check] if wiring == "wrap" else [],
        ],
        clock=Clock(),
        strict=True,
    )


calls = st.sampled_from([call("echo"), call("bash"), call("bash", command="false")])
conversations = st.lists(st.lists(st.lists(calls, min_size=1, max_size=2), max_size=3), min_size=1, max_size=3)
wirings = st.sampled_from(["pre", "post", "both", "wrap"])


def uninterrupted(turns, wiring, **options):
    chat = Chat(reminders(wiring), follow(*turns), graph={"wiring": wiring}, **options)
    for _ in turns:
        chat.say()
    return chat


@settings(max_examples=20)
@given(conversations, wirings)
def test_each_request_is_a_prefix_of_the_next_and_sync_and_async_agree(turns, wiring):
    sync = uninterrupted(turns, wiring)
    other = uninterrupted(turns, wiring, is_async=True)
    assert_prefixes(sync.model.requests)
    assert list(map(transcript, sync.model.requests)) == list(map(transcript, other.model.requests))


@settings(max_examples=10)
@given(conversations, wirings)
def test_a_thread_stopped_before_every_step_and_resumed_in_a_new_graph_is_the_same(turns, wiring):
    chat = Chat(reminders(wiring), follow(*turns), graph={"wiring": wiring, "interrupt_before": "*"})
    for _ in turns:
        chat.say()
        while chat.graph.get_state(chat.config).next:
            chat.restart(reminders(wiring))
            chat.run(None)
    assert list(map(transcript, chat.model.requests)) == list(
        map(transcript, uninterrupted(turns, wiring).model.requests)
    )


class Crash(BaseException):
    pass


@settings(max_examples=25)
@given(conversations, st.integers(0, 12), st.sampled_from(["model", "node"]), wirings)
def test_a_thread_that_crashes_at_any_step_ends_the_same(turns, countdown, where, wiring):
    script, left = follow(*turns), iter(range(countdown, -1000, -1))

    def maybe_crash(place):
        if place == where and next(left) == 0:
            raise Crash

    def model(request):
        maybe_crash("model")
        return script(request)

    def crashing():  # Last in the list, so that the others have fired by the time it does.
        last = reminder("never", target=("user", "steer"), when=lambda ctx: maybe_crash("node"))
        return Reminders([*reminders(wiring), last], clock=Clock())

    chat = Chat(crashing(), model, graph={"wiring": wiring})
    for _ in turns:
        try:
            chat.say()
        except Crash:
            chat.restart(crashing())
            chat.run(None)
    assert transcript(chat.last_request) == transcript(uninterrupted(turns, wiring).last_request)


@pytest.mark.parametrize("wiring", ["post", "wrap"])
@pytest.mark.parametrize("is_async", [False, True])
def test_streaming_gives_the_same_transcript(is_async, wiring):
    turns = [[call("bash", command="false")] * 2]
    chat = Chat(reminders(wiring), follow(*turns), graph={"wiring": wiring})
    arguments = ({"messages": ["hi"]}, chat.config)

    async def consume():
        return [event async for event in chat.graph.astream_events(*arguments)]

    assert asyncio.run(consume()) if is_async else list(chat.graph.stream(*arguments, stream_mode="messages"))
    assert transcript(chat.last_request) == transcript(uninterrupted(turns, wiring).last_request)


def test_a_batch_with_an_interrupted_call_gets_its_reminders_once_and_after_every_result(host):
    @tool
    def ask() -> str:
        """Ask a person."""
        return interrupt("?")

    one = reminder(lambda ctx: f"{ctx.tool_outcome.name} {ctx.step}", target="tool-output", when=always())
    chat = host(one, follow([[call("ask"), call("echo")]]), tools=[ask, echo])
    assert chat.say() == [[]]
    chat.restart()
    assert chat.run(Command(resume="yes")) == [["ask 2", "echo 2"]]
    assert [message.type for message in chat.last_request[-5:]] == ["human", "ai", "tool", "tool", "human"]


def test_time_travel_rewinds_latches_and_replays_the_same_ids(host):
    one = reminder("once", target="steer", when=once("id"))
    chat = host([one, reminder("always", target="steer", when=always())], follow([call("echo")] * 2))
    first = chat.say()
    ids = [message.id for message in chat.last_request if is_synthetic_reminder(message)]
    *_, before_tools = (one for one in chat.graph.get_state_history(chat.config) if one.next == ("tools",))
    chat.config = before_tools.config
    assert chat.run(None) == first[1:] == [["once", "always"], ["always"]]
    assert [message.id for message in chat.last_request if is_synthetic_reminder(message)] == ids
    assert len(set(ids)) == 2


def test_a_branch_from_an_earlier_turn_has_that_turns_latches(host):
    chat = host([reminder("first", when=once("a")), reminder("second", when=(lambda ctx: ctx.turn > 1) & once("b"))])
    chat.say()
    after_first = chat.graph.get_state(chat.config).config
    assert chat.say() + chat.say() == [["second"], []]
    chat.config = after_first
    assert chat.say("another way") == [["second"]]


def test_a_copy_in_another_thread_keeps_its_latches_and_knows_that_it_is_one(host):
    chat = host([reminder("welcome", when=once("id")), reminder("forked", when=forked())])
    chat.say()
    state = chat.state
    chat.config = {"configurable": {"thread_id": "copy"}}
    chat.graph.update_state(chat.config, state, as_node="model")
    assert chat.say() + chat.say() == [["forked"], []]


def test_messages_added_by_update_state_are_counted(host):
    chat = host(reminder(lambda ctx: f"turn {ctx.turn}"))
    chat.say()
    chat.graph.update_state(chat.config, {"messages": ["added", ("ai", "by hand")]}, as_node="model")
    assert chat.say() == [["turn 3"]]


def test_a_client_that_retries_by_resending_its_message_loses_no_reminder(host):
    declared = [reminder("welcome", when=once("id")), reminder(counting, name="n", max_fires=1, cooldown=3)]
    chat = host(declared, [ConnectionError(), "ok", "ok"])
    with pytest.raises(ConnectionError):
        chat.say(HumanMessage("hi", id="m"))
    assert chat.say(HumanMessage("hi", id="m")) + chat.say() == [["welcome", "firing 1 at 1.1"], []]
    assert notes(chat.last_request) == ["welcome", "firing 1 at 1.1"]
