"""A model that has a parser after it can still call tools."""

from tests.deployment.providers import PROVIDERS, shared_endpoint
from tests.runtime.adapters.app import ANN, BOB, RULE, THREAD, App
from tests.runtime.adapters.test_wrapped_model import Verdict
from tests.support import assert_prefixes


def test_a_call_of_a_model_that_has_both_tools_and_a_schema_is_held():
    app, provider = App([]), PROVIDERS["openai-chat"]
    endpoint = shared_endpoint().reset()
    endpoint.replies = [provider.api.reply("", [(to, "send", {"to": to})]) for to in ("bob", "ann")]
    endpoint.replies.append(provider.api.reply('{"score": 1}', []))
    model = app.reminders.wrap(provider.connect(endpoint.url))
    model = model.with_structured_output(Verdict, tools=[app.send], strict=True, include_raw=True)
    graph = app.compiled(app.loop(model=lambda state: {"messages": model.invoke(state["messages"])["raw"]}))
    messages = graph.invoke({"messages": "Go."}, THREAD)["messages"]
    assert app.sent == ["ann"]
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai"]
    assert RULE in endpoint.bodies[1]


def as_update(app):
    model = app.reminders.wrap(app.scripted | (lambda reply: {"messages": [reply]}))
    return lambda state: model.invoke(state["messages"])


def test_a_chain_that_makes_the_nodes_update_stores_the_reply_with_its_aside():
    app = App([BOB, ANN, "Done."])
    app.compiled(app.loop(model=as_update(app))).invoke({"messages": "Go."}, THREAD)
    assert app.sent == ["ann"]
    assert_prefixes(app.scripted.requests)


def test_a_call_that_was_taken_for_a_structured_answer_is_checked_if_a_node_runs_it():
    def by_hand(state):
        return {"messages": [app.send.invoke(request) for request in state["messages"][-1].tool_calls]}

    app = App([BOB, ANN, "Done."])
    app.compiled(app.loop(model=as_update(app), tools=by_hand)).invoke({"messages": "Go."}, THREAD)
    assert app.sent == ["ann"]
