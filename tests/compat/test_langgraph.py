"""Each fact in `_compat/langgraph.py`, inside a running graph."""

import asyncio
import operator

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels import BinaryOperatorAggregate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from langgraph_reminders._compat import langgraph
from langgraph_reminders.testing import ScriptedModel


class State(MessagesState):
    topic: str
    unwritten: str


def graph_of(node):
    return StateGraph(State).add_node("only", node).add_edge(START, "only").compile()


def inside(look):
    """Return what `look` makes of the channels that a node finds."""
    seen = []
    graph = graph_of(lambda state, config: seen.append(look(langgraph.channels_of(config))))
    graph.invoke({"messages": [], "topic": "owls"})
    return seen[0]


def streamed(node):
    return [message.text for message, _ in graph_of(node).stream({"messages": []}, stream_mode="messages")]


def test_a_nodes_config_leads_to_the_channels():
    assert inside(set) >= {"messages", "topic", "unwritten"}


def test_a_state_graph_is_told_by_its_channels():
    assert inside(langgraph.is_state_graph)


@pytest.mark.parametrize(("key", "has_one"), [("messages", True), ("topic", False)])
def test_a_channel_shows_its_reducer(key, has_one):
    assert inside(lambda channels: langgraph.has_reducer(channels[key])) is has_one


def test_the_channels_hold_the_state():
    assert inside(langgraph.state_in) == {"messages": [], "topic": "owls"}


def test_the_stream_leaves_out_a_message_that_it_has_seen():
    def node(state, config):
        langgraph.keep_out_of_message_stream(config, "hidden")
        return {"messages": [HumanMessage(text, id=text) for text in ("hidden", "shown")]}

    assert streamed(node) == ["shown"]


def test_a_node_finds_the_graphs_tools_and_a_tool_node_shows_its_key():
    def echo(text: str) -> str:
        """Echo."""

    seen, tools = [], ToolNode([echo], messages_key="chat")
    builder = StateGraph(State).add_node("tools", tools)
    builder.add_node("only", lambda state, config: seen.append(list(langgraph.tools_of(config))))
    graph = builder.add_edge(START, "only").compile()
    graph.invoke({"messages": []})
    asyncio.run(graph.ainvoke({"messages": []}))
    assert (seen, langgraph.messages_key_of(tools)) == ([["echo"]] * 2, "chat")


def test_a_hidden_channel_is_checkpointed_and_in_no_input_or_output():
    builder = StateGraph(State).add_node("only", lambda state, config: langgraph.write(config, {"hidden": ["kept"]}))
    langgraph.add_hidden_channel(builder, "hidden", BinaryOperatorAggregate(list, operator.add))
    graph, config = builder.add_edge(START, "only").compile(InMemorySaver()), {"configurable": {"thread_id": "t"}}
    assert graph.invoke({"messages": [], "hidden": ["forged"]}, config) == {"messages": []}
    assert graph.checkpointer.get(config)["channel_values"]["hidden"] == ["kept"]


@pytest.mark.parametrize("durability", ["exit", "sync"])
def test_a_node_finds_the_checkpointer_and_when_it_is_used(durability):
    def node(state, config):
        seen.extend([langgraph.checkpointer_of(config), langgraph.saves_only_at_exit(config)])

    seen, saver = [], InMemorySaver()
    graph = graph_of(node).copy({"checkpointer": saver})
    graph.invoke({"messages": []}, {"configurable": {"thread_id": "t"}}, durability=durability)
    assert seen == [saver, durability == "exit"]


def test_a_models_tokens_can_be_diverted_from_the_stream():
    def node(state, config):
        diverted = langgraph.divert_streams(config, messages=lambda send: kept.append, events=None)
        return {"messages": [ScriptedModel(["Kept back"]).invoke("hi", diverted), AIMessage("shown")]}

    kept = []
    assert streamed(node) == ["shown"]
    assert "".join(chunk.text for _, _, (chunk, _) in kept) == "Kept back"


def test_so_can_its_events():
    def node(state, config):
        ScriptedModel(["Kept"]).invoke("hi", langgraph.divert_streams(config, None, events=lambda send: kept.append))

    async def collect():
        return [event["event"] async for event in graph_of(node).astream_events({"messages": []}, version="v2")]

    kept = []
    assert "on_chat_model_stream" not in asyncio.run(collect())
    assert "on_chat_model_stream" in [event["event"] for event in kept]


def test_a_resume_value_can_be_forgotten():
    def node(state, config):
        if (topic := interrupt("Which?")) == "bad":
            langgraph.forget_resume_value(config)
            raise ValueError(topic)
        return {"topic": topic}

    graph, config = graph_of(node).copy({"checkpointer": InMemorySaver()}), {"configurable": {"thread_id": "t"}}
    graph.invoke({"messages": []}, config)
    with pytest.raises(ValueError, match="bad"):
        graph.invoke(Command(resume="bad"), config)
    assert graph.invoke(Command(resume="owls"), config)["topic"] == "owls"
