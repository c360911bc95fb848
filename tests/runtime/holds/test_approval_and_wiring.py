from contextlib import suppress

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from langgraph_reminders import Reminders, ReminderState
from langgraph_reminders.testing import call, tool_exchange
from tests.runtime.holds.shop import BIG, LARGE, RULE, assert_valid, shop
from tests.support import follow, transcript

BATCH = [BIG, call("cancel")]
REVIEWED = {"refund": True, "cancel": True}


@pytest.mark.parametrize(
    ("host", "options"),
    [
        ("agent", {"before": [HumanInTheLoopMiddleware(REVIEWED)]}),
        ("agent", {"after": [HumanInTheLoopMiddleware(REVIEWED)]}),
        ("async agent", {"after": [HumanInTheLoopMiddleware(REVIEWED)]}),
        ("deep agent", {"graph": {"interrupt_on": REVIEWED}}),
    ],
)
def test_nobody_is_asked_about_a_held_call_and_nothing_runs_unapproved(host, options):
    chat = shop(host, LARGE, [BATCH, [call("refund", amount=700), call("cancel")], "Done."], **options)
    assert chat.say() == [[], [RULE]]
    [question] = chat.graph.get_state(chat.config).interrupts
    assert [action["args"] for action in question.value["action_requests"]] == [{"amount": 700}, {}]
    assert chat.ran == []
    chat.restart()
    assert chat.run(Command(resume={"decisions": [{"type": "approve"}, {"type": "reject"}]})) == [[]]
    assert chat.ran == ["refund 700"]
    assert_valid(chat.last_request)
    assert [event.kind for event in chat.events] == ["fired"]


class Killed(BaseException):
    pass


class DyingSaver(InMemorySaver):
    """Dies instead of storing its nth checkpoint."""

    puts_left = -1

    def put(self, *args):
        self.puts_left -= 1
        if self.puts_left == 0:
            raise Killed
        return super().put(*args)


@pytest.mark.parametrize("host", ["graph", "agent"])
def test_a_kill_at_any_step_changes_nothing(host):
    whole = shop(host, LARGE, follow([BIG, BIG]), graph={"checkpointer": (counter := DyingSaver())})
    whole.say()
    for step in range(2, -counter.puts_left):
        chat = shop(host, LARGE, follow([BIG, BIG]), graph={"checkpointer": (saver := DyingSaver())})
        saver.puts_left = step
        with pytest.raises(Killed):
            chat.run({"messages": ["hi"]}, durability="sync")
        chat.restart()
        chat.run(None)
        assert chat.ran == ["refund 900"]
        assert transcript(chat.state["messages"]) == transcript(whole.state["messages"])


@pytest.mark.parametrize("host", ["graph", "agent"])
def test_a_model_that_fails_after_the_hold_is_held_once_on_resume(host):
    failures = [ConnectionError()]
    script = follow([BIG, BIG])
    chat = shop(
        host, LARGE, lambda request: failures.pop() if failures and RULE in request[-1].text else script(request)
    )
    with suppress(ConnectionError):
        chat.say()
    chat.run(None)
    assert (chat.ran, len(chat.events)) == (["refund 900"], 1)


def rewire(chat, after_model):
    reminders, builder = chat.reminders, StateGraph(ReminderState)
    builder.add_node("pre", reminders.pre_model).add_node("tools", ToolNode(chat._tools))
    builder.add_node("model", lambda state: {"messages": chat.model.invoke(state["messages"])})
    builder.add_edge(START, "pre").add_edge("pre", "model").add_edge("tools", "pre")
    after_model(builder, reminders)
    chat.graph = builder.compile(chat._arguments["checkpointer"])


def without_post_model(builder, reminders):
    builder.add_conditional_edges("model", tools_condition)


def with_own_router(builder, reminders):
    builder.add_conditional_edges("model", lambda state: tools_condition(state))


def with_the_wrong_router(builder, reminders):
    builder.add_node("post", reminders.post_model).add_edge("model", "post")
    builder.add_conditional_edges("post", tools_condition)


def without_route(builder, reminders):
    builder.add_node("post", reminders.post_model).add_edge("model", "post").add_edge("post", "tools")


@pytest.mark.parametrize("wiring", [without_post_model, with_own_router, with_the_wrong_router, without_route])
def test_a_graph_that_cant_hold_fails_with_the_lines_to_add(wiring):
    chat = shop("graph", LARGE, follow([BIG]))
    rewire(chat, wiring)
    with pytest.raises(ValueError, match=r"(?s)reminders.post_model.*reminders.route"):
        chat.say()
    assert chat.ran == ([] if wiring in (without_post_model, with_the_wrong_router) else ["refund 900"])


def test_the_thread_goes_on_once_the_graph_is_mended():
    chat = shop("graph", LARGE, follow([BIG], [call("refund", amount=800)]))
    rewire(chat, with_own_router)
    with suppress(ValueError):
        chat.say()
    chat.restart()
    assert chat.run(None) + chat.say() == [[], [], [RULE]]


def test_calls_from_before_the_reminder_existed_are_no_such_case():
    chat = shop("graph", [], follow([BIG]), graph={"interrupt_before": ["post"]})
    chat.say()
    chat._arguments.pop("interrupt_before")
    chat.restart(Reminders(LARGE, strict=True))
    assert chat.run(None) == [[]]
    assert chat.run({"messages": [*tool_exchange("refund", amount=999), "again"]}) == [[], [RULE]]
