"""Agents inside agents and graphs."""

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from langgraph_reminders import ReminderState, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.support import TOOLS, follow, new_notes

DECLARED = [
    reminder("welcome", when=once("id")),
    reminder(lambda ctx: f"{ctx.turn}.{ctx.step} {list(ctx.tools)}", target=("user", "steer"), when=always()),
]


@pytest.mark.parametrize("is_async", [False, True])
def test_parallel_subagents_each_have_their_own_ledger(is_async):
    model = ScriptedModel(follow([call("echo")]))
    worker = {
        "name": "worker",
        "description": "Works.",
        "system_prompt": "Work.",
        "model": model,
        "tools": TOOLS,
        "middleware": [ReminderMiddleware(DECLARED)],
    }
    tasks = [call("task", description=f"job {number}", subagent_type="worker") for number in range(3)]
    agent = Agent(
        DECLARED, [tasks, "done", "ok"], factory=create_deep_agent, graph={"subagents": [worker]}, is_async=is_async
    )
    assert agent.say() + agent.say() == [["welcome", "1.1 []"], ["1.2 ['task']"], ["2.1 ['task']"]]
    assert sorted(map(new_notes, model.requests)) == [["1.2 ['echo']"]] * 3 + [["welcome", "1.1 []"]] * 3


@pytest.mark.parametrize(("schema", "private"), [(MessagesState, True), (ReminderState, True), (ReminderState, False)])
def test_an_agent_as_a_node_keeps_its_latches_and_stays_out_of_the_message_stream(schema, private):
    model = ScriptedModel(follow([call("echo")]))
    agent = create_agent(model, TOOLS, middleware=[ReminderMiddleware(DECLARED, private=private)])
    graph = StateGraph(schema).add_node("agent", agent).add_edge(START, "agent").compile(InMemorySaver())
    config = {"configurable": {"thread_id": "t"}}
    streamed = [chunk for _ in range(2) for chunk in graph.stream({"messages": ["hi"]}, config, stream_mode="messages")]
    assert list(map(new_notes, model.requests)) == [
        ["welcome", "1.1 []"],
        ["1.2 ['echo']"],
        ["2.1 ['echo']"],
        ["2.2 ['echo']"],
    ]
    assert streamed
    assert "system-reminder" not in "".join(message.text for message, _ in streamed)
    assert bool(graph.get_state(config).values.get("reminders")) is not private
