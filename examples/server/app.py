"""One set of reminders in two graphs for LangGraph Server: one built by hand, one by `create_agent`."""

import os
from dataclasses import dataclass
from typing import Any

from auth import BACKEND
from demo import SKILLS, TOOLS, scripted_model
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.messages import SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.matching import load_skills
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import coding_reminders, inbox_reminder, skills_reminder, temporal_reminder
from langgraph_reminders.predicates import forked, once

SYSTEM = "You look after a small project. Its files are notes.txt and empty.txt."


@dataclass
class Context:
    """What a client may set for one run. The server passes on only the fields that are declared."""

    locale: dict[str, str] | None = None


reminders = Reminders(
    [
        reminder("Keep answers under 100 words.", name="brief"),
        reminder("This user is new: say what you can do.", name="welcome", when=once("welcome")),
        reminder("This is a copy of another conversation. Files may have changed since.", name="copy", when=forked()),
        temporal_reminder(),
        skills_reminder(load_skills(SKILLS)),
        inbox_reminder((BACKEND,), secret=os.environ["INBOX_SECRET"], name="inbox"),
        coding_reminders(),
    ]
)

model = init_chat_model(name) if (name := os.environ.get("MODEL")) else scripted_model()
reminded_model = reminders.wrap(model.bind_tools(TOOLS))


async def call_model(state: MessagesState) -> dict[str, Any]:
    return {"messages": [await reminded_model.ainvoke([SystemMessage(SYSTEM), *state["messages"]])]}


# The server brings the checkpointer and the store, so neither graph is given one.
builder = StateGraph(MessagesState, context_schema=Context)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
reminders.wire(builder)
graph = builder.compile()

agent = create_agent(
    model, TOOLS, system_prompt=SYSTEM, middleware=[ReminderMiddleware(reminders)], context_schema=Context
)
