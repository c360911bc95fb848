"""An advisory hold gives way to a model that insists, and to nothing else."""

import inspect
from itertools import count

import pytest
from langchain.agents import middleware as lc

from langgraph_reminders import reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import before_tool
from langgraph_reminders.predicates import always, tool_requested
from langgraph_reminders.testing import ScriptedModel, call
from tests.runtime.holds.shop import BIG, LARGE, LOOK, RULE, assert_valid, hosts, shop
from tests.support import follow, notes

NEIGHBOURS = {
    "alone": list,
    "approver": lambda: [lc.HumanInTheLoopMiddleware({"cancel": True})],
    "tool limit": lambda: [lc.ToolCallLimitMiddleware(tool_name="refund", run_limit=1)],
}
neighbours = pytest.mark.parametrize("others", NEIGHBOURS.values(), ids=NEIGHBOURS)


def refunds(*amounts):
    return [call("refund", amount=amount) for amount in amounts]


@hosts
@pytest.mark.parametrize("batch", [(500, 7000, 8000), (7000, 900), (900, 900)])
def test_one_hold_lets_one_matching_call_by(host, batch):
    chat = shop(host, LARGE, [BIG, refunds(*batch), "Done."])
    assert (chat.say(), chat.ran) == ([[], [RULE], [RULE]], [])


@hosts
def test_a_batch_runs_once_each_of_its_calls_has_had_a_hold(host):
    chat = shop(host, LARGE, [BIG, refunds(7000, 8000), refunds(7000, 8000), "Done."])
    chat.say()
    assert sorted(chat.ran) == ["refund 7000", "refund 8000"]


@hosts
def test_a_call_whose_arguments_break_the_test_is_held_and_reported(host):
    chat = shop(host, LARGE, [{**call("refund", amount="lots"), "id": "c-1"}, "Done."])
    assert (chat.say(), chat.ran) == ([[], [RULE]], [])
    assert [(event.kind, event.call_id) for event in chat.events[:2]] == [("error", "c-1"), ("fired", "c-1")]


@hosts
def test_a_reminder_with_something_new_to_say_about_the_call_says_it(host):
    rule = before_tool("refund", lambda ctx: "Not eligible." if "look" in ctx.tools else "Look it up first.")
    chat = shop(host, rule, [BIG, LOOK, BIG, BIG, "Done."])
    assert chat.say() == [[], ["Look it up first."], [], ["Not eligible."], []]


@hosts
def test_two_holds_with_lambda_texts_and_no_names_stay_apart(host):
    def over(limit):
        when = tool_requested("refund", input=lambda args: limit <= args["amount"] < 10 * limit)
        return reminder(lambda ctx: "Too much.", target="tool-call", when=when)

    chat = shop(host, [over(100), over(1000)], [BIG, *refunds(9000), "Done."])
    assert (chat.say(), chat.ran) == ([[], ["Too much."], ["Too much."]], [])
    assert len({event.name for event in chat.events if event.kind == "fired"}) == 2


@hosts
def test_a_hold_on_a_tool_that_the_agent_lacks_warns_once(host):
    chat = shop(host, [before_tool("cancel_reservaton", "Check."), before_tool("refund", "Check.")], follow([LOOK]))
    chat.say()
    chat.say()
    [event] = chat.events
    assert (event.kind, "'cancel_reservaton'" in event.text, "cancel" in event.text) == ("warning", True, True)


@pytest.mark.parametrize("host", ["agent", "async agent"])
@neighbours
def test_a_fallback_model_starts_the_step_afresh_and_is_held_too(host, others):
    fallback = ScriptedModel([BIG, "I need a manager."])
    chat = shop(host, LARGE, [BIG, ConnectionError()], before=[lc.ModelFallbackMiddleware(fallback), *others()])
    chat.say()
    assert (list(map(notes, fallback.requests)), chat.ran) == ([[], [RULE]], [])
    assert [message.text for message in chat.state["messages"]] == ["hi", "I need a manager."]
    assert len({event.firing_id for event in chat.events if event.kind == "fired"}) == 1


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_limit_on_model_calls_counts_steps_and_a_step_has_ten_attempts_at_most(side):
    attempts = count()
    nagging = reminder(lambda ctx: f"No, {next(attempts)}.", target="tool-call", when=always())
    chat = shop("agent", nagging, lambda _: BIG, **{side: [lc.ModelCallLimitMiddleware(run_limit=2)]})
    chat.say()
    assert (len(chat.model.requests), chat.ran, chat.state["thread_model_call_count"]) == (20, ["refund 900"] * 2, 2)


def test_a_held_call_uses_up_no_limit_on_tool_calls():
    chat = shop("agent", LARGE, [BIG, BIG, "Done."], before=NEIGHBOURS["tool limit"]())
    chat.say()
    assert chat.ran == ["refund 900"]


def test_other_hooks_do_not_see_the_held_call():
    steps = []
    counter = lc.after_model(lambda state, runtime: steps.append(len(state["messages"])))
    shop("agent", LARGE, [BIG, "Done."], before=[counter]).say()
    assert steps == [2]


def test_a_neighbours_own_answer_to_a_held_call_is_not_sent():
    todos = call("write_todos", todos=[])
    chat = shop(
        "agent", before_tool("write_todos", "Plan."), [[todos, todos], "Done."], after=[lc.TodoListMiddleware()]
    )
    assert chat.say() == [[], ["Plan."]]
    assert_valid(chat.last_request)


def test_the_middleware_shows_its_arguments():
    assert list(inspect.signature(ReminderMiddleware).parameters) == [
        "reminders",
        "placement",
        "system_note",
        "private",
    ]
