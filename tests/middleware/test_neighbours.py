"""Beside LangChain's own middleware."""

import json
from typing import Annotated

import pytest
from langchain.agents import middleware as lc
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.types import Command
from pydantic import BaseModel

from langgraph_reminders import reminder, visible_messages
from langgraph_reminders.prebuilt import periodic_reminder, recall_requests
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.runtime.holds.shop import assert_valid
from tests.support import TOOLS, follow, new_notes, notes, transcript

WHERE = reminder(lambda ctx: f"{ctx.turn}.{ctx.step}", target=("user", "steer"), when=always())
FINISH = reminder("check", target="finish", when=always())


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ({"type": "approve"}, ["bash", "ls", "output-available", "ran ls", True]),
        (
            {"type": "edit", "edited_action": {"name": "bash", "args": {"command": "pwd"}}},
            ["bash", "pwd", "output-available", "ran pwd", True],
        ),
        ({"type": "reject", "message": "not now"}, ["bash", "ls", "output-denied", "not now", False]),
        ({"type": "reject"}, ["bash", "ls", "output-denied", "", False]),
        ({"type": "respond", "message": "it is empty"}, ["bash", "ls", "output-available", "it is empty", False]),
    ],
)
def test_a_reviewers_decision_is_the_outcome(mode, decision, expected):
    def describe(ctx):
        one = ctx.tool_outcome
        return json.dumps([one.name, one.input.get("command"), one.state, one.text, one.executed])

    agent = Agent(
        [reminder(describe, target="tool-output", when=always()), WHERE],
        follow([[call("bash", command="ls"), call("echo")]]),
        before=[lc.HumanInTheLoopMiddleware({"bash": True}, interrupt_mode=mode)],
    )
    assert agent.say() == [["1.1"]]
    agent.restart()
    [[reviewed, other, step]] = agent.run(Command(resume={"decisions": [decision]} if mode == "batched" else decision))
    assert (json.loads(reviewed), json.loads(other)[0], step) == (expected, "echo", "1.2")
    assert [one.type for one in agent.last_request[-3:]] == ["tool", "tool", "human"]


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("as_part", [False, True])
def test_nothing_redacted_comes_back_through_us(side, as_part):
    agent = Agent(
        [reminder("note", as_part=as_part), periodic_reminder(first_after=2)],
        follow([call("echo")]),
        **{side: [lc.PIIMiddleware("email")]},
    )
    agent.say("Write to kim@example.com today")
    assert "Write to [REDACTED_EMAIL] today" in new_notes(agent.last_request)[0]
    assert "kim@" not in repr([agent.model.requests, agent.state])
    assert visible_messages(agent.state["messages"])[0].content == "Write to [REDACTED_EMAIL] today"


def test_a_retried_call_gets_the_same_request_and_counts_once():
    retry = lc.ModelRetryMiddleware(initial_delay=0, jitter=False)
    agent = Agent(WHERE, [call("echo"), ConnectionError(), ConnectionError(), call("echo"), "ok"], before=[retry])
    assert agent.say() == [["1.1"], ["1.2"], ["1.2"], ["1.2"], ["1.3"]]
    assert transcript(agent.model.requests[1]) == transcript(agent.model.requests[3])


def test_a_fallback_model_gets_its_own_placement():
    fallback = ScriptedModel(["ok"], model_name="mistral-small")
    agent = Agent(WHERE, [call("echo"), ConnectionError()], before=[lc.ModelFallbackMiddleware(fallback)])
    agent.say()
    assert (agent.last_request[-1].type, fallback.requests[0][-1].type) == ("human", "tool")
    assert notes(fallback.requests[0]) == ["1.1", "1.2"]


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize(
    "limit", [lc.ModelCallLimitMiddleware(run_limit=2), lc.ToolCallLimitMiddleware(run_limit=1, exit_behavior="end")]
)
def test_finish_doesnt_fire_on_a_limits_stop_message(limit, side):
    agent = Agent(FINISH, lambda request: call("echo"), **{side: [limit]})
    assert agent.say() == [[], []]
    assert notes(agent.state["messages"]) == []


@pytest.mark.parametrize("side", ["before", "after"])
def test_the_tool_selector_goes_by_the_users_request(side):
    asked = []

    class Selector(ScriptedModel):
        def with_structured_output(self, schema, **kwargs):
            return RunnableLambda(lambda messages: asked.append(messages[-1].text) or {"tools": ["echo"]})

    agent = Agent(
        reminder("steer", target="steer", when=always()),
        follow([call("echo")]),
        **{side: [lc.LLMToolSelectorMiddleware(model=Selector([]))]},
    )
    assert agent.say("the request") == [[], ["steer"]]
    assert asked == ["the request"] * 2


class Answer(BaseModel):
    value: int


def test_a_structured_answer_is_retried_with_reminders_and_judged_as_an_answer():
    script = [call("Answer", value="many"), call("Answer", value=3), call("Answer", value=4)]
    agent = Agent([WHERE, FINISH], script, graph={"response_format": ToolStrategy(Answer)})
    assert agent.say() == [["1.1"], ["1.2"], ["check"]]
    assert agent.state["structured_response"] == Answer(value=4)
    assert "value=3" not in repr([message.content for message in agent.state["messages"]])
    assert_valid(agent.last_request)


def test_after_return_direct_the_next_message_is_a_turn_and_the_result_is_counted():
    @tool(return_direct=True)
    def direct() -> str:
        """End the run."""
        return "done"

    tally = reminder(lambda ctx: f"used {list(ctx.tools)}", when=once("a") & (lambda ctx: ctx.turn == 2))
    agent = Agent([WHERE, tally, FINISH], [call("direct"), "ok", "ok"], tools=[direct])
    assert agent.say() == [["1.1"]]
    assert agent.state["messages"][-1].type == "tool"
    assert agent.say()[0] == ["2.1", "used ['direct']"]


@pytest.mark.parametrize(("metadata", "position"), [({"lc_source": "my_tool"}, "1.2"), ({}, "2.1")])
def test_a_commands_trailing_human_message_is_a_turn_unless_it_is_marked(metadata, position):
    @tool
    def attach(tool_call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Add a message."""
        added = HumanMessage("attachment", additional_kwargs=metadata)
        return Command(update={"messages": [ToolMessage("done", tool_call_id=tool_call_id), added]})

    result = reminder("result", target="tool-output", when=always())
    assert sorted(Agent([WHERE, result], [call("attach"), "ok"], tools=[attach]).say()[1]) == [position, "result"]


def test_a_malformed_call_beside_a_good_one_keeps_the_order_valid_and_the_counts_right():
    mixed = AIMessage(
        "", tool_calls=[call("echo")], invalid_tool_calls=[{"name": "bash", "args": "{", "id": "bad", "error": None}]
    )
    flagged = reminder("compacted", target="steer", when=lambda ctx: ctx.compacted)
    agent = Agent([WHERE, flagged], [mixed, call("echo"), "ok"], tools=TOOLS)
    assert agent.say() == [["1.1"], ["1.2"], ["1.3"]]
    assert [one.type for one in agent.model.requests[1][-4:]] == ["ai", "tool", "tool", "human"]


@pytest.mark.parametrize("side", ["before", "after"])
def test_finish_never_sends_the_model_past_a_guardrail(side):
    @lc.before_model(can_jump_to=["end"])
    def guard(state, runtime):
        if "forbidden" in state["messages"][-1].text:
            return {"messages": [AIMessage("I can't help with that.")], "jump_to": "end"}
        return None

    agent = Agent(FINISH, **{side: [guard]})
    assert agent.say("allowed") + agent.say("forbidden") == [[], ["check"]]


def test_finish_doesnt_fire_on_the_message_of_a_retry_that_gave_up():
    agent = Agent(FINISH, [ConnectionError()], before=[lc.ModelRetryMiddleware(max_retries=0)])
    assert agent.say() == [[]]


@pytest.mark.parametrize("trigger", [3, 99])
def test_the_ledger_keeps_nothing_that_a_later_guard_redacts(trigger):
    summariser = lc.SummarizationMiddleware(
        ScriptedModel(lambda _: "SUMMARY"), trigger=("messages", trigger), keep=("messages", 2)
    )
    declared = [periodic_reminder(first_after=99), recall_requests()]
    agent = Agent(
        declared,
        lambda request: call("echo") if request[-1].text.startswith("I am") else "Done.",
        before=[summariser],
        after=[lc.PIIMiddleware("email")],
    )
    for _ in range(2):
        agent.say("I am kim@example.com, please close my account.")
    ledgers = [state.values.get("reminders") for state in agent.graph.get_state_history(agent.config)]
    assert ("kim@" in repr(ledgers), "REDACTED_EMAIL" in repr(ledgers)) == (False, True)
