"""Model nodes that do more than ask one model and store its reply."""

import pytest
from langchain_core.messages import AIMessage, merge_message_runs
from langgraph.graph import MessagesState

from langgraph_reminders import Reminders
from langgraph_reminders.testing import ScriptedModel
from tests.runtime.adapters.app import ANN, BOB, RULE, THREAD, App
from tests.runtime.adapters.test_wrapped_model import WELCOME, talk
from tests.support import new_notes


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_fallback_is_reminded_once(is_wrapped):
    app, spare = App(lambda _: ConnectionError()), ScriptedModel([BOB, ANN, "Done."])
    fallback = app.reminders.wrap(spare).with_retry() if is_wrapped else spare
    app.model = app.model.with_fallbacks([fallback])
    messages = app.compiled(app.loop()).invoke({"messages": "Go."}, THREAD)["messages"]
    assert list(map(new_notes, spare.requests)) == [["Welcome."], [RULE], []]
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai"]


def test_a_key_that_holds_one_message_gets_only_the_reply():
    class State(MessagesState):
        last: AIMessage

    def model(state):
        reply = app.model.invoke(state["messages"])
        return {"messages": reply, "last": reply}

    app = App([AIMessage("Sending it now.", tool_calls=[BOB]), "I can't."])
    graph = app.compiled(app.loop(State, model))
    list(graph.stream({"messages": "Go."}, THREAD, stream_mode="messages"))
    state = graph.get_state(THREAD).values
    assert [message.text for message in state["messages"]] == ["Go.", "Sending it now.", "I can't."]
    assert state["last"].text == "I can't."


def test_a_node_may_ask_a_guard_before_it_wraps_its_model():
    def node(state):
        ScriptedModel(["Safe."]).invoke("Is this safe?")
        return {"messages": reminders.wrap(scripted).invoke(state["messages"])}

    scripted, reminders = ScriptedModel(lambda _: "ok"), Reminders(WELCOME)
    talk(reminders, node)
    assert list(map(new_notes, scripted.requests)) == [["Welcome."], []]


@pytest.mark.parametrize("runs_tools", [False, True])
def test_a_set_that_never_wraps_a_model_is_refused_before_the_answer_is_used(runs_tools):
    def node(state):
        reply = app.scripted.invoke(state["messages"])
        if runs_tools:
            app.send.invoke(reply.tool_calls[0])
        return {"messages": AIMessage(reply.text)}

    app = App([BOB])
    with pytest.raises(ValueError, match=r"model = reminders\.wrap\(model\)"):
        talk(Reminders(WELCOME), node)
    assert app.sent == []


@pytest.mark.parametrize(("rest", "kinds"), [([ANN, "Done."], ["ai", "tool", "ai"]), (["I can't."], ["ai"])])
def test_a_reply_that_is_merged_with_the_words_before_it_is_still_sent(rest, kinds):
    def model(state):
        return {"messages": app.model.invoke(merge_message_runs(state["messages"]))}

    app = App([AIMessage("Sending it now.", tool_calls=[BOB]), *rest, "Welcome."])
    graph = app.compiled(app.loop(model=model))
    for text in ["Go.", "Thanks."]:
        list(graph.stream({"messages": text}, THREAD, stream_mode="messages"))
    assert [message.type for message in app.scripted.requests[-1]] == ["system", "human", *kinds, "human"]
