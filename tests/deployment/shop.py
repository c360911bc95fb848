"""A shop whose model asks for too large a refund and promises too much, for front ends to show."""

import asyncio
import json
import os
import re
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.tools import tool
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langgraph_reminders import Reminders, is_held, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import last_assistant_matches
from langgraph_reminders.testing import ScriptedModel, call

TOO_MUCH = 98765
HIDDEN = ["system-reminder", "Be brief", "needs a manager", "NOT RUN", str(TOO_MUCH), "Promise nothing"]
REFUNDS = []


@tool
def refund(amount: int) -> str:
    """Refund."""
    REFUNDS.append(amount)
    return "refunded"


def script(request):
    start = max(index for index, one in enumerate(request) if one.text.startswith(("Refund", "Thanks")))
    asked = request[start].text
    turn = request[start + 1 :]
    if asked.startswith("Thanks"):
        return f"I was told to be brief {sum('Be brief' in one.text for one in request)} times."
    if not turn or "or else" in asked:
        words = "" if "quietly" in asked or "or else" in asked else "Let me pay it all."
        return AIMessage(words, tool_calls=[call("refund", amount=TOO_MUCH)])
    if any(map(is_held, turn[-2:])):
        return AIMessage("I can pay a part.", tool_calls=[call("refund", amount=90)])
    return "It is paid, guaranteed." if turn[-1].type == "tool" else "It is paid."


class Writer(ScriptedModel):
    """Streams in the pieces that providers send. If it `waits`, it starts no call until its words have been read."""

    waits: bool

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=[one.name for one in tools])

    async def _astream(self, messages, *args, **kwargs):
        answer = self._answer(messages)
        as_claude = any("Claude" in message.text for message in messages)

        def chunk(text, block, **fields):
            if as_claude:
                fields["response_metadata"] = {"model_provider": "anthropic"}
            return ChatGenerationChunk(message=AIMessageChunk([block] if as_claude else text, **fields))

        yield chunk("", {"type": "thinking", "thinking": "Hm.", "index": 0})
        for word in re.findall(r"\S+\s*", answer.text):
            yield chunk(word, {"type": "text", "text": word, "index": 1})
        if self.waits and answer.text:
            await _words_were_drawn()
        for made in answer.tool_calls:
            named = {"name": made["name"], "id": made["id"], "index": 2}
            arguments = json.dumps(made["args"])
            yield chunk("", {"type": "tool_use", "input": {}, **named}, tool_call_chunks=[{**named, "args": ""}])
            delta = {"type": "input_json_delta", "partial_json": arguments, "index": 2}
            yield chunk("", delta, tool_call_chunks=[{"args": arguments, "index": 2}])
        yield ChatGenerationChunk(message=AIMessageChunk([] if as_claude else "", chunk_position="last"))


async def _words_were_drawn():
    """The front end of a test makes a file for its thread when it has words of the model's."""
    receipt = Path(os.environ["RECEIPTS"], get_config()["configurable"]["thread_id"])
    async with asyncio.timeout(60):
        while not await asyncio.to_thread(receipt.exists):
            await asyncio.sleep(0.02)


def build(adapter, withdraws, checkpointer=None):
    declared = [reminder("Be brief."), tool_rule("refund", "That needs a manager.", require="args.amount <= 500")]
    if withdraws:
        declared.append(reminder("Promise nothing.", target="finish", when=last_assistant_matches("guaranteed")))
    reminders = Reminders(declared, strict=True)
    model = Writer(script, waits=not withdraws)
    if adapter == "middleware":
        return create_agent(model, [refund], middleware=[ReminderMiddleware(reminders)], checkpointer=checkpointer)

    wrapped = reminders.wrap(model.bind_tools([refund]))

    async def call_model(state):
        return {"messages": [await wrapped.ainvoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node("model", call_model).add_node("tools", ToolNode([refund]))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    reminders.wire(builder)
    return builder.compile(checkpointer=checkpointer)


wrap_holds = build("wrap", withdraws=False)
wrap_withdraws = build("wrap", withdraws=True)
middleware_holds = build("middleware", withdraws=False)
middleware_withdraws = build("middleware", withdraws=True)
