"""An agent that is a node of another graph remembers from turn to turn, however it ends one."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.testing import ScriptedModel
from tests.support import new_notes

THREAD = {"configurable": {"thread_id": "t"}}
COUNTED = [["Visit 1."], ["Visit 2."], ["Visit 3."]]


def count(ctx):
    ctx.memory["visits"] = ctx.memory.get("visits", 0) + 1
    return f"Visit {ctx.memory['visits']}."


def three_turns(agent, is_async):
    parent = StateGraph(MessagesState).add_node("agent", agent).add_node("after", lambda _: None)
    graph = parent.add_edge(START, "agent").compile(InMemorySaver())
    for text in "abc":
        if is_async:
            asyncio.run(graph.ainvoke({"messages": text}, THREAD))
        else:
            graph.invoke({"messages": text}, THREAD)


@pytest.mark.parametrize("is_async", [False, True])
def test_when_its_model_node_hands_over_to_the_parent(is_async):
    def model(state):
        reply = reminders.wrap(scripted).invoke(state["messages"])
        return Command(graph=Command.PARENT, goto="after", update={"messages": [reply]})

    scripted, reminders = ScriptedModel(lambda _: "ok"), Reminders(reminder(count, name="visits"))
    builder = StateGraph(MessagesState).add_node(model).add_edge(START, "model")
    reminders.wire(builder)
    three_turns(builder.compile(), is_async)
    assert list(map(new_notes, scripted.requests)) == COUNTED


@pytest.mark.parametrize("is_async", [False, True])
def test_when_its_summary_replaces_all_of_its_replies(is_async):
    scripted, writer = ScriptedModel(lambda _: "ok"), ScriptedModel(lambda _: "So far.")
    summariser = SummarizationMiddleware(writer, trigger=("messages", 3), keep=("messages", 1))
    middleware = [summariser, ReminderMiddleware([reminder(count, name="visits")])]
    three_turns(create_agent(scripted, middleware=middleware), is_async)
    assert len(writer.requests) == 2
    assert list(map(new_notes, scripted.requests)) == COUNTED
