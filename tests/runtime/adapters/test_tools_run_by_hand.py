"""Without a `ToolNode`, the tools' schemas are known only from the model that they are bound to."""

import pytest
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from langgraph_reminders import Reminders
from langgraph_reminders.prebuilt import tool_rule
from tests.deployment.providers import PROVIDERS, shared_endpoint


@pytest.mark.parametrize("name", ["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock-converse"])
def test_arguments_are_judged_with_their_defaults_and_types(name):
    @tool
    def refund(amount: int = 900) -> str:
        """Refund an amount."""
        paid.append(amount)
        return "Refunded."

    def tools(state):
        return {"messages": list(map(refund.invoke, state["messages"][-1].tool_calls))}

    paid, provider, endpoint = [], PROVIDERS[name], shared_endpoint().reset()
    attempts = [("a", "refund", {}), ("b", "refund", {"amount": "400"})]
    endpoint.replies = [*(provider.api.reply("", [attempt]) for attempt in attempts), provider.api.reply("Done.", [])]
    reminders = Reminders(tool_rule("refund", "At most 500.", require="!has(args.amount) || args.amount <= 500"))
    model = reminders.wrap(provider.connect(endpoint.url).bind_tools([refund]))
    builder = StateGraph(MessagesState).add_node(tools).add_edge(START, "model").add_edge("tools", "model")
    builder.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    reminders.wire(builder.add_conditional_edges("model", tools_condition))
    builder.compile().invoke({"messages": "Refund me."})
    assert paid == [400]
