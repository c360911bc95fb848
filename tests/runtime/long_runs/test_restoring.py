"""Standing text that is put back into a request which was cut after its boundary."""

import asyncio
import json
from itertools import pairwise

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from langchain.agents import middleware as lc
from langgraph.store.memory import InMemoryStore

from langgraph_reminders import Reminders, reminder, timeline, visible_messages
from langgraph_reminders.prebuilt import date_reminder, pinned, post_compaction, recall_requests
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import Clock, call
from tests.agents import Agent
from tests.runtime.long_runs.compactors import SUMMARISERS, cases, compacting
from tests.support import Chat, follow, notes

ECHOES = [call("echo", text=str(number)) for number in range(9)]


def last(messages, size):
    """Keep the last messages, with the call of any result among them."""
    start = max(len(messages) - size, 0)
    while messages[start].type == "tool":
        start -= 1
    return messages[start:]


class Trim(lc.AgentMiddleware):
    def __init__(self, size):
        self.size = size

    def wrap_model_call(self, request, handler):
        return handler(request.override(messages=last(request.messages, self.size)))

    async def awrap_model_call(self, request, handler):
        return await handler(request.override(messages=last(request.messages, self.size)))


def trimming(host, size, declared, script=None, side="before", **options):
    events = []
    reminders = Reminders(declared, on_event=events.append, clock=Clock(), strict=True)
    if host is Agent:
        chat = Agent(reminders, script, ours={"system_note": False}, **{side: [Trim(size)]}, **options)
    else:
        view = reminders.view
        reminders.view = lambda messages: view(last(messages, size))
        chat = Chat(reminders, script, **options)
    chat.events = events
    return chat


@pytest.mark.parametrize(("host", "side"), [(Chat, "before"), (Agent, "before"), (Agent, "after")])
def test_what_is_put_back_is_counted_and_reported(host, side):
    chat = trimming(host, 1, reminder("Rule.", name="r", skip_unchanged=True, max_fires=2), side=side)
    for turn in range(8):
        chat.say(f"Turn {turn}.")
    assert [notes(request) for request in chat.model.requests] == [["Rule."]] * 2 + [[]] * 6
    assert [(event.kind, event.turn, event.text) for event in chat.events] == [("fired", n, "Rule.") for n in (1, 2)]
    assert timeline(chat.state).totals["r"].fired == 2
    assert "Rule." not in repr(visible_messages(chat.state["messages"]))


DECLARATIONS = [
    pinned("Never push."),
    pinned("A long rule. " * 40, style="compact"),
    pinned(lambda ctx: f"Phase {ctx.turn // 2}.", supersede=True),
    reminder("Capped.", name="capped", skip_unchanged=True, max_fires=3),
    reminder("Cooled.", target=("user", "steer"), when=always(), skip_unchanged=True, cooldown=2),
    reminder("Hello.", when=once("hello"), skip_unchanged=True),
    reminder("Check.", target="finish", when=lambda ctx: ctx.turn == 2),
    reminder("Held.", target="tool-call", when=lambda ctx: ctx.total_steps % 3 == 0),
    date_reminder(),
    recall_requests(),
    post_compaction(),
]


@settings(max_examples=30, phases=[Phase.generate])
@given(
    declared=st.lists(st.sampled_from(DECLARATIONS), min_size=1, max_size=4, unique=True),
    size=st.sampled_from([1, 2, 3, 5, 99]),
    turns=st.lists(st.integers(0, 3), min_size=2, max_size=4),
)
def test_both_adapters_send_the_same_requests_and_events_under_trimming(declared, size, turns):
    def happened(host):
        lines = iter([line for calls in turns for line in (*ECHOES[:calls], "Done.")])
        chat = trimming(host, size, declared, lambda request: next(lines, "Done."))
        for turn in range(len(turns)):
            chat.say(f"Turn {turn}.")
        sent = [[(message.type, message.content) for message in request] for request in chat.model.requests]
        return sent, [(e.kind, e.name, e.target, e.turn, e.step, e.text, e.tokens, e.firing_id) for e in chat.events]

    assert happened(Chat) == happened(Agent)


@pytest.mark.parametrize(("host", "side"), [(Chat, "before"), (Agent, "before"), (Agent, "after")])
def test_no_function_of_a_reminder_runs_in_the_models_node(host, side):
    nodes = []

    def note(ctx):
        nodes.append(ctx.metadata["langgraph_node"])
        return "Rule."

    declared = reminder(note, name="r", when=note, observe=note, target=("user", "steer"), needs=["context"])
    chat = trimming(host, 1, [declared, pinned(note)], [*ECHOES[:2], "Done."], side=side)
    chat.say()
    assert all("Rule." in notes(request) for request in chat.model.requests)
    assert "model" not in nodes


@pytest.mark.parametrize("host", [Chat, Agent])
def test_an_observer_runs_once_a_boundary_and_all_that_it_writes_is_kept(host):
    seen = []

    def watch(ctx):
        seen.append(ctx.boundary)
        ctx.memory["seen"] = [*ctx.memory.get("seen", ()), ctx.boundary]

    def text(ctx):
        return " ".join(ctx.memory["seen"]) if ctx.target == "user" else None

    declared = reminder(text, name="r", target=("user", "finish"), when=always(), observe=watch, needs=["context"])
    chat = host(declared, follow(ECHOES[:1], []))
    assert chat.say() + chat.say() == [["user"], [], ["user tools answer user"]]
    assert seen == ["user", "tools", "answer", "user", "answer"]


def test_an_async_text_that_reads_the_store_survives_an_inner_trimmer():
    async def text(ctx):
        loops.add(asyncio.get_running_loop())
        return (await ctx.runtime.store.aget(("rules",), "rule")).value["text"]

    async def talk():
        for said in "abc":
            await chat.graph.ainvoke({"messages": [said]}, chat.config)

    loops, store = set(), InMemoryStore()
    store.put(("rules",), "rule", {"text": "Rule."})
    chat = trimming(Agent, 1, pinned(text), side="after", graph={"store": store})
    asyncio.run(talk())
    assert ([notes(request) for request in chat.model.requests], len(loops)) == ([["Rule."]] * 3, 1)


@cases([(*case, False) for case in SUMMARISERS])
def test_the_first_request_after_a_summary_is_warned_once(case):
    def script(request):
        summaries.append(len(chat.writer.requests))
        return [*ECHOES, "Done."][len(summaries) - 2]

    summaries, chat = [0], compacting(case, post_compaction(text="Cut."), script)
    assert chat.say() == [["Cut."] * (now - before) for before, now in pairwise(summaries)]
    assert summaries[-1] > 1


def test_a_trimmer_that_cuts_every_request_brings_one_warning():
    chat = trimming(Agent, 2, post_compaction(text="Cut."), [*ECHOES, "Done."])
    assert list(filter(None, chat.say())) == [["Cut."]]


@pytest.mark.parametrize("delivery", ["fold", "message"])
def test_middleware_further_out_gets_only_the_models_message(delivery):
    @lc.wrap_model_call
    def outer(request, handler):
        response = handler(request)
        results.append([message.type for message in response.result])
        return response

    results = []
    chat = Agent(pinned("Rule."), before=[outer, Trim(1)], user_delivery=delivery)
    assert chat.say() + chat.say() == [["Rule."]] * 2
    assert results == [["ai"]] * 2


def test_a_long_rule_is_not_written_into_an_agents_ledger_at_every_step():
    rule, sizes = "Mind the gap. " * 2000, []
    chat = trimming(Agent, 1, pinned(rule), [*ECHOES[:2], "Done."])
    chat.say()
    for snapshot in chat.graph.get_state_history(chat.config):
        sizes.append(len(json.dumps(snapshot.values.get("reminders", {}))))
    assert [notes(request) for request in chat.model.requests] == [[rule]] * 3
    assert sorted(sizes)[-4] < 3000
