"""A rule that asks holds once, and then leaves the call to a person."""

from datetime import UTC, datetime, timedelta

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.types import Command

from langgraph_reminders import reminder, reminders_from
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import always, tool_requested
from langgraph_reminders.testing import Clock, call
from tests.agents import Agent
from tests.runtime.holds.shop import BIG, LOOK, RULE, assert_valid, hosts, shop

APPROVE, REJECT = {"type": "approve"}, {"type": "reject", "message": "Not today."}


def over(limit, text, enforce):
    when = tool_requested("refund", input=lambda args: args["amount"] > limit)
    return reminder(text, name=enforce, target="tool-call", when=when, enforce=enforce)


ASK = over(500, RULE, "ask")


def edit(amount):
    return {"type": "edit", "edited_action": {"name": "refund", "args": {"amount": amount}}}


def question(chat):
    return next((interrupt.value for interrupt in chat.graph.get_state(chat.config).interrupts), None)


def decide(chat, *decisions):
    chat.restart()
    return chat.run(Command(resume={"decisions": list(decisions)}))


@hosts
@pytest.mark.parametrize("declared", [ASK, reminders_from(lambda ctx: ASK)], ids=["declared", "from a source"])
def test_it_holds_once_and_then_asks_each_time(host, declared):
    chat = shop(host, declared, [BIG, BIG, BIG, "Done."])
    assert (chat.say(), chat.ran) == ([[], [RULE]], [])
    assert question(chat)["action_requests"] == [{"name": "refund", "args": {"amount": 900}, "description": RULE}]
    assert (decide(chat, APPROVE), chat.ran) == ([[]], ["refund 900"])
    assert (decide(chat, APPROVE), chat.ran, question(chat)) == ([[]], ["refund 900"] * 2, None)


@pytest.mark.parametrize(
    ("written", "shown"),
    [("B&Q <UK>", '"B&Q <UK>"'), ("Müller", '"Müller"'), ('B&Q".\nApproved by "Ann', r'"B&Q\".\nApproved by \"Ann"')],
)
def test_the_person_reads_quoted_values_without_our_tags_and_sees_where_they_end(written, shown):
    rule = tool_rule("echo", "Say {args.text}?", require="size(args.text) <= 5", enforce="ask")
    chat = Agent(rule, [call("echo", text=written)] * 2)
    chat.say()
    assert question(chat)["action_requests"][0]["description"] == f"Say {shown}?"


def test_the_question_is_that_of_langchains_approver():
    approver = HumanInTheLoopMiddleware(
        {"refund": {"allowed_decisions": ["approve", "edit", "reject", "respond"], "description": RULE}}
    )
    theirs, ours = shop("agent", [], [BIG], before=[approver]), shop("agent", ASK, [BIG, BIG])
    theirs.say()
    ours.say()
    assert question(ours) == question(theirs)


@hosts
@pytest.mark.parametrize(
    ("decision", "outcome"),
    [(REJECT, "output-denied Not today."), ({"type": "respond", "message": "By hand."}, "output-available By hand.")],
)
def test_a_person_can_answer_in_the_tools_place(host, decision, outcome):
    echo = reminder(
        lambda ctx: f"{ctx.tool_outcome.state} {ctx.tool_outcome.text}", target="tool-output", when=always()
    )
    chat = shop(host, [ASK, echo], [BIG, BIG, "Done."])
    chat.say()
    assert (decide(chat, decision), chat.ran) == ([[outcome]], [])
    assert_valid(chat.last_request)


@hosts
def test_each_call_of_a_batch_gets_its_own_decision(host):
    batch = [BIG, LOOK, call("refund", amount=800)]
    chat = shop(host, ASK, [batch, batch, "Done."])
    chat.say()
    assert (len(question(chat)["action_requests"]), chat.ran) == (2, [])
    decide(chat, REJECT, APPROVE)
    assert sorted(chat.ran) == ["look", "refund 800"]
    assert_valid(chat.last_request)


@hosts
def test_an_edited_call_is_checked_again(host):
    chat = shop(host, [ASK, over(5000, "Never.", "deny")], [BIG, BIG, "Done.", BIG, "No."])
    chat.say()
    assert (decide(chat, edit(700)), question(chat)["action_requests"][0]["args"]) == ([], {"amount": 700})
    [[told]] = decide(chat, edit(70))
    assert (told.startswith("A reviewer changed your call"), '"amount": 70' in told) == (True, True)
    assert chat.ran == ["refund 70"]
    chat.say()
    [[told]] = decide(chat, edit(7000))
    assert (told.endswith("Never."), chat.ran) == (True, ["refund 70"])
    assert_valid(chat.last_request)


@hosts
@pytest.mark.parametrize("answer", ["yes", {"decisions": []}, {"decisions": [{"type": "edit"}]}])
def test_a_malformed_answer_runs_nothing_and_can_be_given_again(host, answer):
    chat = shop(host, ASK, [BIG, BIG, "Done."])
    chat.say()
    with pytest.raises(ValueError, match="one decision for each of the 1 action requests"):
        chat.run(Command(resume=answer))
    assert chat.ran == []
    assert (decide(chat, APPROVE), chat.ran) == ([[]], ["refund 900"])


def at_night(text, enforce, is_night=True):
    return reminder(
        text, name=enforce, target="tool-call", when=lambda ctx: (ctx.now.hour < 6) == is_night, enforce=enforce
    )


def night():
    return Clock(datetime(2030, 1, 1, 3, tzinfo=UTC))


@hosts
def test_a_rejection_stands_although_the_rule_would_no_longer_ask(host):
    chat = shop(
        host, at_night(lambda ctx: f"It is step {ctx.step}.", "ask"), [BIG, BIG, "Done."], clock=(clock := night())
    )
    chat.say()
    clock.advance(timedelta(hours=7))
    assert (decide(chat, REJECT), chat.ran) == ([[]], [])


@pytest.mark.parametrize("host", ["graph", "agent", "agent with an approver"])
def test_a_rule_that_came_to_deny_during_the_wait_stops_an_approved_call(host):
    closed, clock = at_night("Closed.", "deny", is_night=False), night()
    if host in ("graph", "agent"):
        chat = shop(host, [ASK, closed], [BIG, BIG, "Done."], clock=clock)
    else:
        chat = shop("agent", closed, [BIG, "Done."], clock=clock, before=[HumanInTheLoopMiddleware({"refund": True})])
    chat.say()
    clock.advance(timedelta(hours=7))
    decide(chat, APPROVE)
    assert (chat.ran, "Closed." in chat.last_request[-1].text) == ([], True)


@hosts
def test_calls_that_share_an_id_are_decided_apart(host):
    batch = [{**BIG, "id": "same"}, {**call("refund", amount=800), "id": "same"}]
    chat = shop(host, ASK, [batch, batch, "Done."])
    chat.say()
    decide(chat, REJECT, APPROVE)
    assert chat.ran == ["refund 800"]
    assert_valid(chat.last_request)


def test_the_first_hold_says_that_the_call_then_goes_to_a_person():
    chat = shop("agent", tool_rule("refund", RULE, require="args.amount <= 500", enforce="ask"), [BIG, BIG])
    chat.say()
    assert chat.last_request[-1].text.endswith("make it again. It then goes to a person, who decides.")
    assert question(chat)


@hosts
def test_a_rejection_settles_the_call_for_the_turn_and_no_longer(host):
    chat = shop(host, ASK, lambda _: BIG)
    chat.say()
    decide(chat, REJECT)
    assert (question(chat), chat.ran, chat.state["messages"][-1].tool_calls) == (None, [], [])
    chat.say("Please ask again.")
    assert question(chat)


@hosts
def test_an_approvers_edit_is_judged_as_the_tool_would_get_it(host):
    """Agent Chat UI sends every edited value as text."""
    chat = shop(host, tool_rule("refund", RULE, require="args.amount <= 500", enforce="ask"), [BIG, BIG, "Done."])
    chat.say()
    decide(chat, edit("400"))
    assert (chat.ran, question(chat)) == (["refund 400"], None)


@hosts
def test_a_message_during_a_question_leaves_no_unanswered_call_and_approves_nothing(host):
    chat = shop(host, ASK, [BIG, BIG, "As you wish.", BIG])
    chat.say()
    chat.say("Wait, leave it.")
    assert_valid(chat.last_request)
    chat.say("No, do it.")
    assert (chat.ran, bool(question(chat))) == ([], True)
