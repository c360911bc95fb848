"""A rule with records, against a model that insists."""

import pytest
from langchain_core.tools import tool
from langgraph.types import Command

from langgraph_reminders import parse_reminders, records, reminder, reminders_from
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import once
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.support import Chat

ORDER = records("order", tools=["get_order", "cancel_order"], key="order_id")
LOOK = [call("get_order", order_id=number) for number in (1, 2, 3)]
pytestmark = pytest.mark.parametrize("adapter", [Chat, Agent])


def cancel(number):
    return call("cancel_order", order_id=number)


def only_pending(**options):
    text = "Order {args.order_id} is {order.status}."
    return tool_rule("cancel_order", text, using=[ORDER], require='order.status == "pending"', **options)


def shop(adapter, rules, script, **options):
    statuses, cancelled = {1: "pending", 2: "shipped", 3: "shipped"}, []

    @tool
    def get_order(order_id: int) -> dict:
        """Look up an order."""
        return {"order_id": order_id, "status": statuses[order_id]}

    @tool
    def cancel_order(order_id: int) -> dict:
        """Cancel an order."""
        cancelled.append(order_id)
        statuses[order_id] = "cancelled"
        return get_order.func(order_id)

    return adapter(rules, script, tools=[get_order, cancel_order], **options), cancelled


@pytest.mark.parametrize("is_async", [False, True])
def test_only_the_allowed_call_runs_and_only_once(adapter, is_async):
    script = [cancel(1), LOOK, [cancel(1), cancel(2)], cancel("2"), cancel(1), cancel(1), "Done.", cancel(2), "No."]
    chat, cancelled = shop(adapter, only_pending(), script, is_async=is_async)
    chat.say("Cancel them.")
    told = [request[-1].text for request in chat.model.requests]
    assert ("with `get_order`" in told[1], "Tell the user" in told[1]) == (True, False)
    refused, _, to_repeat = told[3].partition("Make these again")
    assert ("refused" in refused, '"order_id": 2' in refused, '"order_id": 1' in refused) == (True, True, False)
    assert '"order_id": 1' in to_repeat
    assert ("refused" in told[5], "is <quoted-data>cancelled" in told[6]) == (False, True)
    chat.say("Do it!")
    assert cancelled == [1]


def test_an_advising_rule_holds_each_different_call_once(adapter):
    script = [LOOK, cancel(2), cancel(3), cancel(3), "Done."]
    chat, cancelled = shop(adapter, only_pending(enforce="advise"), script)
    assert [bool(notes) for notes in chat.say()] == [False, False, True, True, False]
    assert cancelled == [3]


def test_a_person_is_asked_when_the_model_insists(adapter):
    chat, cancelled = shop(adapter, only_pending(enforce="ask"), [LOOK, cancel(2), cancel(2), "Done."])
    chat.say()
    assert cancelled == []
    chat.run(Command(resume={"decisions": [{"type": "approve"}]}))
    assert cancelled == [2]


@pytest.mark.parametrize("enforce", ["deny", "ask"])
@pytest.mark.parametrize("when", [once("told"), ~once("other"), lambda ctx: ctx.once("told"), once("told", per=str)])
@pytest.mark.parametrize("is_latched", [False, True])
def test_a_latch_does_not_wear_an_enforced_rule_out(adapter, enforce, when, is_latched):
    rules, events = [only_pending(enforce=enforce, when=when)], []
    rules += [reminder("Welcome.", when=once("told"))] if is_latched else []
    chat, cancelled = shop(adapter, rules, [LOOK, cancel(2), cancel(2), "No."], on_event=events.append)
    chat.say()
    assert cancelled == []
    assert "once() would let a call by" in str([event.error for event in events])


def test_outside_its_rollout_a_rule_only_reports(adapter):
    events = []
    chat, cancelled = shop(adapter, only_pending(rollout=0), [LOOK, cancel(2), "Done."], on_event=events.append)
    chat.say()
    assert (cancelled, [event.kind for event in events]) == ([2], ["withheld", "ignored"])


def test_a_tenants_rule(adapter):
    text = """
        records = [{ name = "order", tools = "get_order", key = "order_id" }]
        [[prebuilt]]
        use = "tool_rule"
        tool = "cancel_order"
        using = "order"
        require = 'order.status == "pending"'
        text = "No."
    """
    script = [LOOK, cancel(2), cancel(2), cancel(1), "Done."]
    chat, cancelled = shop(adapter, reminders_from(lambda ctx: parse_reminders(text)), script)
    chat.say()
    assert cancelled == [1]
