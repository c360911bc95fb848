"""A shop whose tools record what really ran, behind a graph, an agent or a deep agent."""

import pytest
from deepagents import create_deep_agent
from langchain_core.tools import tool

from langgraph_reminders import reminder
from langgraph_reminders.predicates import tool_requested
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.support import Chat

RULE = "Refunds over $500 need a manager."
LARGE = reminder(
    RULE, name="large", target="tool-call", when=tool_requested(name="refund", input=lambda args: args["amount"] > 500)
)
BIG, SMALL, LOOK = call("refund", amount=900), call("refund", amount=90), call("look")


def wrapped(*args, graph=None, wiring="wrap", **options):
    return Chat(*args, graph={"wiring": wiring, **(graph or {})}, **options)


HOSTS = {
    "graph": wrapped,
    "async graph": lambda *args, **options: wrapped(*args, wiring="await", is_async=True, **options),
    "agent": Agent,
    "async agent": lambda *args, **options: Agent(*args, is_async=True, **options),
    "deep agent": lambda *args, **options: Agent(*args, factory=create_deep_agent, **options),
}
hosts = pytest.mark.parametrize("host", HOSTS)


def shop(host, reminders, script, **options):
    """Return a thread with two more attributes: `ran`, the calls that really ran, and `events`."""
    ran, events = [], []

    @tool
    def refund(amount: int) -> str:
        """Refund."""
        ran.append(f"refund {amount}")
        return "refunded"

    @tool
    def cancel() -> str:
        """Cancel."""
        ran.append("cancel")
        return "cancelled"

    @tool
    def look() -> str:
        """Look."""
        ran.append("look")
        return "seen"

    chat = HOSTS[host](reminders, script, tools=[refund, cancel, look], on_event=events.append, strict=True, **options)
    chat.ran, chat.events = ran, events
    return chat


def assert_valid(request):
    """Each call is followed at once by its one result, as Anthropic and OpenAI demand."""
    owed = []
    for message in request:
        if message.type == "tool":
            owed.remove(message.tool_call_id)
        else:
            assert owed == []
            owed = (
                [made["id"] for made in message.tool_calls + message.invalid_tool_calls] if message.type == "ai" else []
            )
    assert owed == []
