"""Uses of the public API that must pass a strict type check. `test_typing.py` runs mypy on this file."""

from datetime import timedelta
from typing import assert_type

from langchain.agents import create_agent
from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage
from langgraph.graph import START, StateGraph

from langgraph_reminders import (
    Predicate,
    ReminderContext,
    Reminders,
    ReminderState,
    append_reminder,
    hint,
    reminder,
    strip_reminders,
    visible_messages,
)
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import coding_reminders, date_reminder, periodic_reminder
from langgraph_reminders.predicates import first, tool_failed_streak, tool_output
from langgraph_reminders.testing import ScriptedModel, call


class State(ReminderState):
    plan: str


async def is_late(ctx: ReminderContext) -> bool:
    return ctx.now.hour > 22


async def greeting(ctx: ReminderContext) -> str | None:
    return ctx.locale.language if ctx.locale else None


assert_type(is_late & ~first() | (lambda ctx: ctx.step > 3), Predicate)
reminders = Reminders(
    [
        reminder(greeting, name="greeting", when=is_late, cooldown=timedelta(hours=1)),
        reminder(hint("Stop."), target=("tool-output",), when=tool_output("bash") & tool_failed_streak("bash", gte=3)),
        [date_reminder(tz="Asia/Tokyo", position="before"), periodic_reminder(max_fires_per_turn=2)],
        coding_reminders(priority=1),
    ]
)
builder = StateGraph(State).add_node("pre", reminders.pre_model).add_edge(START, "pre")
model = reminders.wrap(ScriptedModel(["Done."])).bind_tools([])
builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
reminders.wire(builder, model="model", tools=None)
create_agent(ScriptedModel([call("search", query="owls"), "Done."]), middleware=[ReminderMiddleware(reminders)])

history: list[AnyMessage] = [HumanMessage("Hello")]
assert_type(visible_messages(history), list[AnyMessage])
assert_type(strip_reminders(HumanMessage("Hello")), HumanMessage)
assert_type(append_reminder("result", "note"), str)
assert_type(append_reminder(ToolMessage("result", tool_call_id="1"), "note"), ToolMessage)
reminder("x", target="tool_output")  # type: ignore[arg-type]
date_reminder(cooldwn=2)  # type: ignore[call-arg]
