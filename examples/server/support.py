"""A support agent for many tenants, in two graphs: one built by hand, one by `create_agent`."""

import os
from typing import Any

from auth import BACKEND
from demo import scripted_model
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langgraph_reminders import (
    EventLog,
    Reminder,
    ReminderContext,
    Reminders,
    authenticated_user,
    parse_reminders,
    records,
    reminder,
    reminders_from,
)
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import first, last_assistant_matches, once

SYSTEM = "You answer a shop's customers."
ORDERS = {"A1": {"days_old": 3}, "B2": {"days_old": 45}}


async def get_order(order_id: str) -> dict[str, Any] | None:
    """Stand in for your database."""
    return ORDERS.get(order_id)


@tool
def refund(order_id: str) -> str:
    """Refund an order."""
    return f"Refunded {order_id}."


async def tenants_own(ctx: ReminderContext) -> list[Reminder] | None:
    item = await ctx.runtime.store.aget((BACKEND, "tenants"), authenticated_user(ctx, "tenant"))
    return item and parse_reminders(item.value["toml"])


def is_pro(ctx: ReminderContext) -> bool:
    return authenticated_user(ctx, "plan") == "pro"


is_new = once("welcome", per=authenticated_user, ttl="store")
asked = last_assistant_matches(r"(?i)\border\b")
refund_policy = tool_rule(
    "refund",
    "Refund only orders from the last 30 days. This one is {order.days_old} days old.",
    require="order.days_old <= 30",
    using=[records("order", key="order_id", fetch=get_order)],
    name="refund-policy",
)

reminders = Reminders(
    [
        reminder("This customer is new: say what you can do.", name="welcome", when=is_new),
        reminder("Offer a call from an engineer.", name="pro", when=is_pro),
        reminder("Ask for the order number first.", name="order-first", when=first(), expect=asked, rollout=0.5),
        refund_policy,
        reminders_from(tenants_own),
    ],
    on_event=EventLog("events.jsonl"),
)

model = init_chat_model(name) if (name := os.environ.get("MODEL")) else scripted_model()
reminded_model = reminders.wrap(model.bind_tools([refund]))


async def call_model(state: MessagesState) -> dict[str, Any]:
    return {"messages": [await reminded_model.ainvoke([SystemMessage(SYSTEM), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode([refund]))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
reminders.wire(builder)
graph = builder.compile()

agent = create_agent(model, [refund], system_prompt=SYSTEM, middleware=[ReminderMiddleware(reminders)])
