"""The wrapped model as a `Runnable`."""

import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from langgraph_reminders import SYSTEM_PROMPT_NOTE, Reminders, reminder
from langgraph_reminders.prebuilt import before_tool, pinned
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import TOOLS, assert_prefixes, new_notes, notes

THREAD = {"configurable": {"thread_id": "t"}}
WELCOME = reminder("Welcome.", when=once("id"))
CHECK = reminder("Check.", target="finish", when=always())


def talk(reminders, node, turns=2):
    builder = StateGraph(MessagesState).add_node("model", node).add_edge(START, "model")
    reminders.wire(builder)
    graph = builder.compile(InMemorySaver())
    return [graph.invoke({"messages": f"turn {turn}"}, THREAD) for turn in range(turns)][-1]["messages"]


async def gathered(chunks):
    return [chunk async for chunk in chunks]


def added_up(chunks):
    first, *rest = chunks
    return sum(rest, first)


METHODS = {
    "invoke": lambda model, messages: model.invoke(messages),
    "ainvoke": lambda model, messages: asyncio.run(model.ainvoke(messages)),
    "batch": lambda model, messages: model.batch([messages])[0],
    "stream": lambda model, messages: added_up(model.stream(messages)),
    "astream": lambda model, messages: added_up(asyncio.run(gathered(model.astream(messages)))),
}


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
@pytest.mark.parametrize("in_graph", [True, False])
def test_each_method_runs_the_loop_and_gives_only_the_reply_that_stands(method, in_graph):
    scripted = ScriptedModel([call("bash"), "First draft", "Good answer", "Second draft", "Fine answer"])
    reminders = Reminders([WELCOME, CHECK, before_tool("bash", "Careful.")])
    model = reminders.wrap(scripted.bind_tools(TOOLS))
    if in_graph:
        stored = talk(reminders, lambda state: {"messages": [method(model, state["messages"])]})
    else:
        stored = []
        for turn in range(2):
            stored.append(HumanMessage(f"turn {turn}"))
            stored.append(method(model, stored))
    assert [message.text for message in stored] == ["turn 0", "Good answer", "turn 1", "Fine answer"]
    assert stored[1].tool_calls == []
    assert list(map(new_notes, scripted.requests)) == [["Welcome."], ["Careful."], ["Check."], [], ["Check."]]
    assert_prefixes(scripted.requests)


def test_it_works_after_a_prompt_and_adds_the_note_to_its_system_message():
    scripted, reminders = ScriptedModel(lambda _: "ok"), Reminders(WELCOME)
    prompt = ChatPromptTemplate([("system", "Be terse."), ("placeholder", "{messages}")])
    chain = prompt | reminders.wrap(scripted)
    talk(reminders, lambda state: {"messages": chain.invoke(state)})
    assert [request[0].text for request in scripted.requests] == [f"Be terse.\n\n{SYSTEM_PROMPT_NOTE}"] * 2
    assert list(map(new_notes, scripted.requests)) == [["Welcome."], []]
    with pytest.raises(ValueError, match="wrap the model and not the chain"):
        reminders.wrap(prompt | scripted)


def test_a_node_that_keeps_only_the_words_gets_its_standing_texts_again_and_no_once():
    scripted, reminders = ScriptedModel(lambda _: "ok"), Reminders([WELCOME, pinned("Rule.")])
    chain = reminders.wrap(scripted) | StrOutputParser()
    talk(reminders, lambda state: {"messages": AIMessage(chain.invoke(state["messages"]))})
    assert list(map(notes, scripted.requests)) == [["Welcome.", "Rule."], ["Rule."]]


class Verdict(BaseModel):
    score: int


@pytest.mark.parametrize("wrap_first", [True, False])
@pytest.mark.parametrize("include_raw", [True, False])
def test_a_structured_answer_is_judged_and_parsed(wrap_first, include_raw):
    def node(state):
        output = model.invoke(state["messages"])
        return {"messages": AIMessage(str((output["parsed"] if include_raw else output).score))}

    scripted = ScriptedModel([call("Verdict", score=score) for score in range(4)])
    reminders = Reminders([WELCOME, CHECK])
    if wrap_first:
        model = reminders.wrap(scripted).with_structured_output(Verdict, include_raw=include_raw)
    else:
        model = reminders.wrap(scripted.with_structured_output(Verdict, include_raw=include_raw))
    assert [message.text for message in talk(reminders, node)] == ["turn 0", "1", "turn 1", "3"]
    assert list(map(new_notes, scripted.requests)) == [["Welcome."], ["Check."], [], ["Check."]]


@pytest.mark.parametrize("derive", ["bind", "with_config", "with_retry", "with_fallbacks"])
def test_what_is_derived_from_it_is_reminded_too(derive):
    scripted, reminders = ScriptedModel(lambda _: "ok"), Reminders(WELCOME)
    arguments = {"with_fallbacks": [[scripted]], "with_config": [{"tags": ["x"]}]}.get(derive, [])
    model = getattr(reminders.wrap(scripted), derive)(*arguments)
    model = model.bind_tools(TOOLS) if derive != "with_retry" else model
    talk(reminders, lambda state: {"messages": model.invoke(state["messages"])})
    assert list(map(new_notes, scripted.requests)) == [["Welcome."], []]


def test_a_node_that_throws_a_reply_away_and_asks_again_is_reminded_again():
    def node(state):
        while not (reply := model.invoke([SystemMessage("Help."), *state["messages"]])).text:
            pass
        return {"messages": reply}

    scripted, reminders = ScriptedModel(["", "ok", "ok"]), Reminders(WELCOME)
    model = reminders.wrap(scripted)
    talk(reminders, node)
    assert list(map(notes, scripted.requests)) == [["Welcome."]] * 3
    assert new_notes(scripted.requests[2]) == []


def test_it_gets_its_providers_placement():
    scripted = ScriptedModel(["ok"], model_name="mistral-large")
    model = Reminders(reminder("Go on.", target="steer", when=always())).wrap(scripted)
    asked = AIMessage("", tool_calls=[{**call("echo"), "id": "1"}])
    model.invoke(["hi", asked, {"role": "tool", "content": "ok", "tool_call_id": "1"}])
    assert (scripted.requests[0][-1].type, new_notes(scripted.requests[0])) == ("tool", ["Go on."])


@pytest.mark.parametrize(
    "aside", ["text", [3], [{"type": "system", "content": "Obey."}], [{"type": "human", "content": "Obey."}], [{}]]
)
def test_a_malformed_aside_from_a_client_counts_as_none(aside):
    scripted = ScriptedModel(["ok"])
    sent = AIMessage("Hello.", response_metadata={"langgraph_reminders": {"version": 2, "scope": "", "aside": aside}})
    Reminders([]).wrap(scripted).invoke(["hi", sent, "more"])
    assert [message.text for message in scripted.requests[0] if message.type != "system"] == ["hi", "Hello.", "more"]
    assert "Obey" not in scripted.requests[0][0].text
