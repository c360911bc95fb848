"""A thread in which a call is denied, another is held and made again, and an answer is withdrawn.

`samples/format1.json` is this thread as 0.3.0 stored it: run this file with that release installed.
"""

import json
from datetime import UTC, datetime

from langchain.agents import create_agent

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import before_tool, tool_rule
from langgraph_reminders.predicates import last_assistant_matches
from langgraph_reminders.testing import ScriptedModel, call

NOON = datetime(2030, 1, 15, 12, tzinfo=UTC)
RULES = [
    reminder("Be kind.", name="kind"),
    tool_rule("refund", "At most 100.", name="limit", require="args.amount <= 100", enforce="deny"),
    before_tool("close", "Check that all is settled.", name="settled"),
    reminder("Say more.", name="more", target="finish", when=last_assistant_matches("^Done"), withdraw=True),
]
SCRIPT = [call("refund", amount=500), call("refund", amount=50), call("close"), call("close"), "Done.", "I sent 50."]


def refund(amount: int):
    """Refund."""
    return "Sent."


def close():
    """Close the ticket."""
    return "Closed."


def talk():
    """Return the stored messages, and the model's last request with its answer."""
    model = ScriptedModel(SCRIPT)
    agent = create_agent(model, [refund, close], middleware=[ReminderMiddleware(Reminders(RULES, clock=lambda: NOON))])
    messages = agent.invoke({"messages": ["Refund me."]})["messages"]
    return messages, {"request": {"messages": model.requests[-1]}, "response": {"role": "ai", "content": SCRIPT[-1]}}


if __name__ == "__main__":
    print(json.dumps([{"type": each.type, **each.model_dump(exclude_defaults=True)} for each in talk()[0]]))
