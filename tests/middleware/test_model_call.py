"""What happens inside the model node, among other middleware."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, before_model, wrap_model_call
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from langgraph_reminders import reminder, reminders_from, visible_messages
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import before_tool, pinned
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.runtime.holds.shop import assert_valid
from tests.support import ScriptedModel, notes

THREAD = {"configurable": {"thread_id": "t"}}


class Trim(AgentMiddleware):
    async def awrap_model_call(self, request, handler):
        return await handler(request.override(messages=request.messages[-1:]))


class Answer(BaseModel):
    value: int


@before_model(can_jump_to=["end"])
def block(state, runtime):
    if "BAD" in state["messages"][-1].text:
        return {"jump_to": "end", "messages": [AIMessage("Blocked.")]}
    return None


def test_an_async_source_is_asked_on_the_runs_own_loop_when_an_inner_trimmer_cuts():
    loops = set()

    async def source(ctx):
        loops.add(asyncio.get_running_loop())
        return [pinned("Rule.")]

    async def talk(chat):
        for text in "ab":
            await chat.graph.ainvoke({"messages": [text]}, chat.config)

    chat = Agent([reminders_from(source)], after=[Trim()])
    asyncio.run(talk(chat))
    assert (notes(chat.model.requests[-1]), len(loops)) == (["Rule."], 1)


def test_a_client_that_keeps_only_content_and_ids_keeps_the_system_prompt():
    model = ScriptedModel(lambda request: AIMessage([{"type": "text", "text": "Ok."}]))
    agent = create_agent(model, system_prompt="Help.", middleware=[ReminderMiddleware([reminder("A.")])])
    shown = visible_messages(agent.invoke({"messages": ["hi"]})["messages"])
    agent.invoke({"messages": [*(message.model_dump(include={"type", "content", "id"}) for message in shown), "more"]})
    assert model.requests[0][0].text == model.requests[1][0].text != "Help."


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_guard_around_our_model_call_finds_the_users_message_last(side):
    seen = []
    guard = wrap_model_call(lambda request, handler: seen.append(request.messages[-1].text) or handler(request))
    chat = Agent([reminder("A.")], **{side: [guard]})
    assert chat.say("Hello") == [["A."]]
    assert seen == ["Hello"]


def test_a_text_for_a_blocked_message_is_dropped_with_what_it_remembered():
    def numbered(ctx):
        ctx.memory["count"] = ctx.memory.get("count", 0) + 1
        return f"{ctx.memory['count']}: {ctx.content}"

    chat = Agent([reminder(numbered, name="numbered")], after=[block])
    assert [chat.say(text) for text in ("BAD", "rain?", "sun?")] == [[], [["1: rain?"]], [["2: sun?"]]]


def test_a_neighbour_sees_no_half_of_a_held_batch():
    watcher = wrap_model_call(lambda request, handler: assert_valid(request.messages) or handler(request))
    script = [[call("Answer", value=1), call("echo")], call("Answer", value=2), call("Answer", value=3)]
    graph = {"response_format": ToolStrategy(Answer)}
    chat = Agent([before_tool("echo", "A.")], script, graph=graph, before=[watcher])
    chat.say()
    chat.say()
    assert chat.state["structured_response"].value == 3
