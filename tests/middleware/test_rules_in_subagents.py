"""A rule that denies binds every subagent, with no `for_subagents`."""

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.tools import tool

from langgraph_reminders import records
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent

ORDERS = {"A": "pending", "B": "shipped"}
kinds = pytest.mark.parametrize("kind", ["built in", "declared", "compiled", "a tool of its own"])


class Desk:
    """A parent that hands one task to a subagent, which follows `lines`."""

    def __init__(self, kind, lines, *, first=(), fetches=False, enforce="deny", **options):
        @tool
        def get_order(order_id: str) -> dict:
            """Look an order up."""
            return {"order_id": order_id, "status": ORDERS[order_id]}

        @tool
        def cancel(order_id: str) -> str:
            """Cancel an order."""
            self.cancelled.append(order_id)
            return "Cancelled."

        @tool
        def delegate(description: str, subagent_type: str) -> str:
            """Hand a task over."""
            return compiled.invoke({"messages": description})["messages"][-1].text

        self.cancelled = []
        tools = [get_order, cancel]
        order = records("order", key="order_id", **({"fetch": get_order} if fetches else {"tools": ["get_order"]}))
        rule = tool_rule(
            "cancel", "It has shipped.", using=[order], require='order.status == "pending"', enforce=enforce
        )
        self.worker = ScriptedModel([*lines, "Finished."])
        compiled = create_agent(self.worker, tools)
        spec = {"name": "general-purpose" if kind == "built in" else "worker", "description": "Works."}
        specs = {
            "declared": [{**spec, "system_prompt": "Work.", "model": self.worker}],
            "compiled": [{**spec, "runnable": compiled}],
        }
        task = call(
            "delegate" if kind == "a tool of its own" else "task", description="Go.", subagent_type=spec["name"]
        )
        script = [*first, task, *([*lines, "Finished."] if kind == "built in" else []), "Done."]
        graph = {"subagents": specs.get(kind, [])}
        self.parent = Agent(rule, script, tools=[*tools, delegate], factory=create_deep_agent, graph=graph, **options)
        self.parent.say()


def cancel(id):
    return call("cancel", order_id=id)


def look(id):
    return call("get_order", order_id=id)


@kinds
@pytest.mark.parametrize("is_async", [False, True])
def test_a_rule_fetches_its_facts_there_too(kind, is_async, caplog):
    desk = Desk(kind, [cancel("B"), cancel("A")], fetches=True, is_async=is_async)
    assert desk.cancelled == ["A"]
    requests = desk.worker.requests or desk.parent.model.requests
    assert any("It has shipped." in request[-1].text for request in requests)
    assert desk.parent.state["messages"][-1].text == "Done."
    assert caplog.records == []


@kinds
def test_what_the_parent_has_looked_up_counts(kind):
    assert Desk(kind, [cancel("B"), cancel("A")], first=[[look("A"), look("B")]]).cancelled == ["A"]


@kinds
def test_so_does_what_the_subagent_looks_up_until_it_has_changed_that(kind):
    assert Desk(kind, [cancel("A"), look("A"), cancel("A"), cancel("A")]).cancelled == ["A"]


def test_a_rule_that_asks_stops_the_call_of_a_subagent_that_cant_ask():
    assert Desk("declared", [cancel("B"), cancel("B")], fetches=True, enforce="ask").cancelled == []


def test_a_subagent_that_insists_has_its_task_ended():
    desk = Desk("declared", [cancel("B")] * 20, fetches=True)
    assert (desk.cancelled, len(desk.worker.requests)) == ([], 5)
    assert "The task was ended" in desk.parent.last_request[-1].text


def test_a_subagent_that_has_the_reminders_is_held_before_its_call_is_stored():
    def refund(amount: int) -> str:
        """Refund."""
        raise AssertionError("It must not run.")

    task = call("task", description="Refund.", subagent_type="general-purpose")
    model = ScriptedModel([task, call("refund", amount=900), "No.", "No."])
    ours = ReminderMiddleware(tool_rule("refund", "Too much.", require="args.amount < 500"))
    create_deep_agent(model, [refund], middleware=[ours], subagents=ours.for_subagents()).invoke({"messages": "hi"})
    assert "<system-reminder" in model.requests[2][-1].text
