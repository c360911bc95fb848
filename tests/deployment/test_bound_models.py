"""Real models are bound, retried and chained. Their streams are kept back all the same, and no word comes twice."""

import asyncio
from functools import reduce
from operator import add

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import last_assistant_matches
from langgraph_reminders.testing import ScriptedModel, call

USAGE = {"input_tokens": 7, "output_tokens": 1, "total_tokens": 8}
FORMS = {
    "bound": lambda model: model.bind(temperature=0),
    "retried": lambda model: model.bind(temperature=0).with_retry(),
    "with a fallback": lambda model: model.bind(temperature=0).with_fallbacks([model]),
    "after a step": lambda model: (lambda messages: messages[-9:]) | model.bind(temperature=0),
    "chained": lambda model: model.with_config(tags=["shop"]) | (lambda message: message),
}


def graph_of(form, how, withdraws):
    declared = [reminder("Be brief."), tool_rule("refund", "Ask a manager.", require="args.amount <= 500")]
    script = [AIMessage("Let me see. ", tool_calls=[call("refund", amount=98765)], usage_metadata=USAGE), "I can't."]
    if withdraws:
        declared.append(reminder("Promise nothing.", target="finish", when=last_assistant_matches("guaranteed")))
        script.insert(1, "It is guaranteed.")
    reminders = Reminders(declared, strict=True)
    model = reminders.wrap(FORMS[form](ScriptedModel(script)))

    def invoking(state):
        return {"messages": [model.invoke(state["messages"])]}

    async def streaming(state):
        return {"messages": [reduce(add, [chunk async for chunk in model.astream(state["messages"])])]}

    builder = StateGraph(MessagesState).add_node("model", invoking if how == "invoke" else streaming)
    builder.add_edge(START, "model")
    reminders.wire(builder, tools=None)
    return builder.compile()


def collect(stream):
    async def items():
        return [item async for item in stream]

    return asyncio.run(items())


def leaks_in(items):
    return [text for text in ("Be brief", "98765", "NOT RUN", "manager", "guaranteed") if text in repr(items)]


@pytest.mark.parametrize(("withdraws", "words"), [(False, "Let me see. I can't."), (True, "I can't.")])
@pytest.mark.parametrize("how", ["invoke", "astream"])
@pytest.mark.parametrize("form", FORMS)
def test_messages_and_events_have_only_what_stands(form, how, withdraws, words):
    tokens = collect(graph_of(form, how, withdraws).astream({"messages": ["Pay."]}, stream_mode="messages"))
    events = collect(graph_of(form, how, withdraws).astream_events({"messages": ["Pay."]}))

    def each(kind):
        return [event for event in events if event["event"].endswith(kind)]

    assert "".join(chunk.text for chunk, _ in tokens) == words
    assert "".join(event["data"]["chunk"].text for event in each("chat_model_stream")) == words
    assert leaks_in([tokens, [event for event in events if event["name"] not in ("model", "LangGraph")]]) == []
    assert sorted(event["run_id"] for event in each("_start")) == sorted(event["run_id"] for event in each("_end"))
    assert each("chat_model_end")[0]["data"]["output"].usage_metadata == USAGE
