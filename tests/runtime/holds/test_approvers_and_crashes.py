from contextlib import suppress

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langgraph_reminders.testing import call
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
    assert [event.kind for event in chat.events].count("fired") == 1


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
    firings = {event.firing_id for event in chat.events if event.kind == "fired"}
    assert (chat.ran, len(firings)) == (["refund 900"], 1)
