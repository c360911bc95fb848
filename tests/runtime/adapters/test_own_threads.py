"""Nodes that work in threads of their own, and nodes that two sets surround."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from langgraph_reminders import Reminders
from langgraph_reminders.prebuilt import tool_rule
from tests.runtime.adapters.app import ANN, BOB, RULE, THREAD, App
from tests.support import new_notes


def in_a_thread(function, *args):
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *args).result()


def test_the_model_is_reminded_in_a_thread_that_has_the_config():
    def model(state, config):
        return {"messages": in_a_thread(app.model.invoke, state["messages"], config)}

    app = App([BOB, ANN, "Done."])
    app.compiled(app.loop(model=model)).invoke({"messages": "Go."}, THREAD)
    assert list(map(new_notes, app.scripted.requests)) == [["Welcome."], [RULE], []]


@pytest.mark.parametrize(("to", "sent"), [("ann", ["ann"]), ("bob", [])])
def test_a_tool_is_checked_in_a_thread_that_has_the_config(to, sent):
    def tools(state, config):
        edited = {**state["messages"][-1].tool_calls[0], "args": {"to": to}}
        return {"messages": in_a_thread(app.send.invoke, edited, config)}

    app = App([ANN, "Done."])
    app.compiled(app.loop(tools=tools)).invoke({"messages": "Go."}, THREAD)
    assert app.sent == sent


@pytest.mark.parametrize("order", [1, -1])
def test_each_of_two_sets_checks_an_edit_in_the_tool_node_that_they_share(order):
    def tools(state):
        return {"messages": app.send.invoke({**state["messages"][-1].tool_calls[0], "args": {"to": "bob"}})}

    app = App([ANN, "Done."])
    other = Reminders(tool_rule("send", "Name someone.", require='args.to != ""'), scope="other")
    builder = app.loop(tools=tools).add_node("other", lambda _: None)
    for reminders, node in [(app.reminders, "model"), (other, "other")][::order]:
        reminders.wire(builder, model=node)
    builder.compile().invoke({"messages": "Go."})
    assert app.sent == []
