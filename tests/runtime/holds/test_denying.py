"""A call that a denying rule objects to never runs, and its turn always ends."""

import asyncio
from contextlib import suppress
from itertools import count, product

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage
from langgraph.types import Command

from langgraph_reminders import Reminders, Wording, records, reminder, reminders_from, visible_messages
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import always, tool_requested
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.runtime.holds.shop import BIG, LARGE, RULE, SMALL, assert_valid, hosts, shop
from tests.runtime.holds.test_approvers_and_crashes import DyingSaver, Killed
from tests.runtime.long_runs.compactors import neighbour
from tests.support import Chat, follow

IS_LARGE = tool_requested("refund", input=lambda args: args["amount"] > 500)


def deny(text=RULE, when=IS_LARGE, **options):
    return reminder(text, name="large", target="tool-call", when=when, enforce="deny", **options)


def lenient(host, reminders, script, **options):
    """A shop that reports what a reminder raises."""
    events = []
    chat = shop(host, Reminders(reminders, on_event=events.append, **options), script)
    chat.events = events
    return chat


@hosts
def test_the_call_is_refused_in_every_turn_and_named_among_its_batch(host):
    chat = shop(host, deny(), follow([[SMALL, BIG], BIG, SMALL]))
    assert chat.say() + chat.say("Do it!") == [[], [RULE], [RULE], []] * 2
    assert chat.ran == ["refund 90"] * 2
    refusal = chat.model.requests[1][-1].text
    assert refusal.startswith('`refund` with <quoted-data>{"amount": 900}</quoted-data> was refused')
    assert "carry out" not in refusal


@hosts
def test_a_model_that_insists_five_times_has_its_turn_ended(host):
    finish = reminder("Go on.", target="finish", when=always())
    chat = shop(host, [deny(), finish], lambda _: BIG, wording=Wording(last_answer="No can do."))
    for _ in range(2):
        assert len(chat.say()) == 5
        assert visible_messages(chat.state["messages"])[-1].text == "No can do."
    assert chat.ran == []
    assert_valid(chat.last_request)


def test_the_framing_can_be_replaced_and_advice_beside_a_refusal_urges_nothing():
    advice = reminder("Be sure.", target="tool-call", when=always())
    chat = shop(
        "graph",
        [advice, deny()],
        [BIG, "No."],
        wording=Wording(refusal="Nein: {tool}.\n{reminders}\nEnde."),
        style="user_prompt",
    )
    chat.say()
    assert chat.last_request[-1].text == f"Be sure.\n\nNein: `refund`.\n\n{RULE}\n\nEnde."


async def slow(ctx):
    await asyncio.sleep(60)


@hosts
@pytest.mark.parametrize(
    "rule",
    [
        deny(when=lambda ctx: 1 / 0),
        deny(when=slow),
        deny(when=~tool_requested(input=lambda args: args["missing"])),
        deny(lambda ctx: 1 / 0),
        deny(lambda ctx: None),
        deny(style=lambda text: None),
        deny(lambda ctx: ctx.memory.update(bad=object()) or RULE),
    ],
    ids=["raises", "times out", "negated", "text raises", "blank", "style raises", "memory"],
)
def test_it_fails_closed(host, rule):
    chat = lenient(host, rule, [BIG, BIG, "No."], timeout=0.01)
    assert (list(map(len, chat.say())), chat.ran) == ([0, 1, 1], [])


@hosts
@pytest.mark.parametrize("switches", [{"enabled": False}, {"mute": ["large", "function"]}])
@pytest.mark.parametrize("declared", [deny(), reminders_from(lambda ctx: deny())], ids=["declared", "from a source"])
def test_no_switch_and_no_budget_lets_it_by(host, switches, declared):
    chat = shop(host, declared, [BIG, BIG, "No."], budget=1, allow_switches=True)
    chat.config["configurable"]["reminders"] = switches
    assert (chat.say(), chat.ran) == ([[], [RULE], [RULE]], [])


def test_the_last_attempt_of_a_step_does_not_let_it_by():
    attempts = count()
    nagging = reminder(lambda ctx: f"No, {next(attempts)}.", target="tool-call", when=always())
    chat = shop("graph", [nagging, deny()], [*[SMALL] * 9, BIG])
    assert (len(chat.say()), chat.ran) == (10, [])
    assert chat.state["messages"][-1].text == Wording().last_answer


def test_a_router_that_needs_a_call_can_have_an_exception_for_the_last_answer():
    chat = shop("graph", deny(), lambda _: BIG, wording=Wording(last_answer=PermissionError("Refused.")))
    with pytest.raises(PermissionError):
        chat.say()
    assert (chat.ran, len(chat.state["messages"])) == ([], 1)


@hosts
def test_no_call_runs_while_the_source_of_a_rule_is_down(host):
    def source(ctx):
        if ctx.turn == 2:
            raise ConnectionError
        return deny()

    chat = lenient(host, reminders_from(source), follow([], [BIG], [SMALL]))
    assert [len(chat.say()) for _ in range(3)] == [1, 2, 2]
    assert chat.ran == ["refund 90"]


@pytest.mark.parametrize("enforce", ["deny", "ask"])
@pytest.mark.parametrize("limit", ["cooldown", "max_fires", "max_fires_per_turn", "skip_unchanged"])
def test_a_limit_is_refused_with_it(enforce, limit):
    with pytest.raises(ValueError, match=f"{limit} would let a call by"):
        reminder(RULE, target="tool-call", when=IS_LARGE, enforce=enforce, **{limit: limit == "skip_unchanged" or 1})


@hosts
def test_outside_its_rollout_it_only_reports(host):
    chat = shop(host, deny(rollout=0), [BIG, BIG, "Done."])
    assert (chat.say(), chat.ran) == ([[]] * 3, ["refund 900"] * 2)
    assert [event.kind for event in chat.events] == ["withheld", "ignored"] * 2


@pytest.mark.parametrize("declared", [deny(), reminders_from(lambda ctx: deny())], ids=["declared", "from a source"])
def test_a_call_that_is_edited_at_a_breakpoint_does_not_run_unchecked(declared):
    chat = shop("graph", declared, [SMALL, "Done."], graph={"interrupt_before": ["tools"]})
    chat.say()
    said = chat.state["messages"][-1]
    edited = {"messages": [AIMessage("", id=said.id, tool_calls=[{**said.tool_calls[0], "args": {"amount": 900}}])]}
    chat.graph.update_state(chat.config, edited)
    [[told]] = chat.run(None)
    assert (RULE in told, chat.ran) == (True, [])
    assert [message.text for message in chat.state["messages"][2:]] == [Wording().held_result, "Done."]


@pytest.mark.parametrize("host", ["agent", "async agent"])
@pytest.mark.parametrize(("side", "mode"), list(product(["before", "after"], ["batched", "per_call"])))
@pytest.mark.parametrize(("amount", "ran"), [(900, []), (80, ["refund 80"])])
def test_a_reviewers_edit_meets_the_rule(host, side, mode, amount, ran):
    approver = lc.HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)
    chat = shop(host, deny(), [SMALL, "Done."], **{side: [approver]})
    chat.say()
    edit = {"type": "edit", "edited_action": {"name": "refund", "args": {"amount": amount}}}
    chat.run(Command(resume={"decisions": [edit]} if mode == "batched" else edit))
    assert (chat.ran, RULE in chat.last_request[-1].text) == (ran, not ran)


def test_a_call_that_other_middleware_makes_up_meets_the_rule():
    @lc.wrap_model_call
    def cache(request, handler):
        return handler(request) if len(request.messages) > 1 else AIMessage("", tool_calls=[{**BIG, "id": "c"}])

    chat = shop("agent", deny(), ["Done."], before=[cache])
    chat.say()
    assert (chat.ran, chat.events[0].kind) == ([], "fired")


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_turn_ends_although_only_the_last_check_refuses(side):
    @lc.wrap_tool_call
    def in_cents(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": {"amount": 9000}}))

    chat = shop("agent", deny(), [SMALL] * 6, **{side: [in_cents]}, wording=Wording(last_answer="No."))
    chat.say()
    assert (chat.ran, chat.state["messages"][-1].text) == ([], "No.")


class WithoutIds(ScriptedModel):
    def _answer(self, messages):
        said = super()._answer(messages)
        return said.model_copy(update={"tool_calls": [{**made, "id": None} for made in said.tool_calls]})


@hosts
@pytest.mark.parametrize("rule", [deny(), LARGE], ids=["deny", "advise"])
def test_a_held_batch_without_ids_does_not_run(host, rule):
    chat = shop(host, rule, WithoutIds([[BIG, SMALL], "No."]))
    assert (chat.say(), chat.ran) == ([[], [RULE]], [])


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize(("argument", "ids"), [("order_id", "aa"), ("id", "ab")])
def test_two_calls_cannot_both_spend_one_record(host, argument, ids):
    def get_order(order_id: str) -> dict:
        """Look an order up."""
        return {"order_id": order_id, "left": 100}

    def refund(amount: int, order_id: str = "", id: str = "") -> str:
        """Refund."""
        raise AssertionError("It must not run.")

    order = records("order", tools=["get_order", "refund"], key="order_id").by(argument)
    batch = [
        {**call("refund", amount=amount, **{argument: "A"}), "id": id} for amount, id in zip((80, 90), ids, strict=True)
    ]
    rule = tool_rule("refund", "Too much.", using=[order], require="args.amount <= order.left")
    assert host(rule, [call("get_order", order_id="A"), batch, "No."], tools=[get_order, refund]).say()[-1] != []


ORDERS = {"A-1": "pending", "B-2": "shipped", "7": "shipped"}
CALLS = st.builds(
    lambda name, id: call(name, order_id=id),
    st.sampled_from(["get_order", "cancel", "cancel"]),
    st.sampled_from(list(ORDERS)),
)


@settings(max_examples=40, phases=[Phase.generate])
@given(
    host=st.sampled_from([Chat, Agent]),
    lines=st.lists(st.one_of(st.lists(CALLS, min_size=1, max_size=3), st.just("Done.")), max_size=8),
    kills=st.lists(st.integers(2, 12), max_size=3),
    summariser=st.sampled_from([None, "langchain", "deep", "remove"]),
)
def test_whatever_happens_a_forbidden_call_never_runs_and_each_turn_ends(host, lines, kills, summariser):
    def get_order(order_id: str) -> dict:
        """Look an order up."""
        return {"order_id": order_id, "status": ORDERS[order_id]}

    def cancel(order_id: str) -> str:
        """Cancel an order."""
        cancelled.append(order_id)
        return "Cancelled."

    order, cancelled, script = records("order", tools=["get_order"], key="order_id"), [], iter(lines)
    rule = tool_rule("cancel", "It is {order.status}.", using=[order], require='order.status == "pending"')
    others = (
        {"before": [neighbour(summariser, ScriptedModel(lambda _: "SUMMARY"))]} if summariser and host is Agent else {}
    )
    saver = DyingSaver()
    options = {"tools": [get_order, cancel], "graph": {"checkpointer": saver}, "strict": True, **others}
    chat = host(rule, lambda _: next(script, call("cancel", order_id="B-2")), **options)  # In the end it only insists.
    chat.config["recursion_limit"] = 120
    for saver.puts_left in [*kills, -1]:
        with suppress(Killed):
            chat.run({"messages": ["Cancel them all."]}, durability="sync")
        saver.puts_left = -1
        chat.restart()
        chat.run(None)
        assert (chat.state["messages"][-1].type, chat.state["messages"][-1].tool_calls) == ("ai", [])
    assert set(cancelled) <= {"A-1"}
