"""Threads that a release left at a question, or between two nodes, some of which are gone."""

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from tests.formats.programs import App, load, newly_told, releases_with
from tests.formats.write import APPROVE, waivers

ADAPTERS = {
    "graph_question": App.wired,
    "subgraph_question": lambda app: app.wired(nested=True),
    "question_at_own_judge": App.wired,
    "agent_question": App.as_agent,
}
questions = pytest.mark.parametrize(
    ("name", "release"), [(name, one) for name in ADAPTERS for one in releases_with(name)]
)


def opened(name, release="0.3.0"):
    return App(waivers(release), ["Done."], load(release, name))


def decision(**fields):
    return Command(resume={"decisions": [fields]})


def edit(dollars):
    return decision(type="edit", edited_action={"name": "waive", "args": {"dollars": dollars}})


def asked(result):
    [question] = result["__interrupt__"]
    [request] = question.value["action_requests"]
    return request["args"]["dollars"], request["description"]


@questions
@pytest.mark.parametrize(
    ("answer", "ran", "result"),
    [
        (APPROVE, ["waive 50"], "Waived."),
        (decision(type="reject"), [], "A person rejected this call"),
        (decision(type="respond", message="Come to the desk."), [], "Come to the desk."),
        (edit(8), ["waive 8"], "Waived."),
        (edit(800), [], "NOT RUN"),
    ],
    ids=["approve", "reject", "respond", "edit", "forbidden edit"],
)
def test_a_decision_is_taken(name, release, answer, ran, result):
    app = ADAPTERS[name](opened(name, release))
    assert app.run(answer)["messages"][-1].text == "Done."
    assert app.ran == ran
    [request] = app.model.requests
    assert [message.text for message in request if message.type == "tool"][-1].startswith(result)


@questions
def test_a_question_is_still_shown_and_is_answered_by_its_id(name, release):
    app = ADAPTERS[name](opened(name, release))
    [question] = app.graph.get_state(app.config).interrupts
    assert question.value["action_requests"][0]["description"] == "Over $10 needs a librarian."
    app.run(Command(resume={question.id: APPROVE.resume}))
    assert app.ran == ["waive 50"]


@questions
def test_a_question_is_put_again_until_it_is_answered(name, release):
    app = ADAPTERS[name](opened(name, release))
    assert asked(app.run(None)) == (50, "Over $10 needs a librarian.")
    with pytest.raises(ValueError, match="one decision for each"):
        app.run(Command(resume="yes"))
    assert asked(app.run(edit(60))) == (60, "Over $10 needs a librarian.")
    assert app.ran == []
    app.run(APPROVE)
    assert app.ran == ["waive 60"]


@questions
def test_a_new_message_in_place_of_a_decision_runs_nothing(name, release):
    app = ADAPTERS[name](opened(name, release))
    assert app.say("Never mind.")["messages"][-1].text == "Done."
    assert app.ran == []
    assert app.graph.get_state(app.config).next == ()


def test_a_question_survives_the_copy_that_a_server_makes():
    app = opened("graph_question").wired()
    app.graph = app.graph.copy({"store": None}).with_config(tags=["served"])
    app.run(APPROVE)
    assert app.ran == ["waive 50"]


def test_no_node_of_ours_is_listed_or_drawn_afterwards():
    app = opened("graph_question").wired()
    app.run(APPROVE)
    assert set(app.graph.nodes) == {START, "model", "tools"}
    assert set(app.graph.get_graph().nodes) == {START, "model", "tools", "__end__"}


def test_the_applications_own_approval_is_not_skipped():
    app = opened("question_before_own_approval").wired(approval=True)
    assert [one.value for one in app.run(APPROVE)["__interrupt__"]] == ["The desk's own approval."]
    assert asked(app.run(Command(resume=True)))[0] == 50
    assert app.ran == []
    app.run(APPROVE)
    assert app.ran == ["waive 50"]


def test_a_breakpoint_before_the_tools_is_not_skipped():
    app = opened("graph_question").wired(interrupt_before=["tools"])
    app.run(APPROVE)
    assert app.graph.get_state(app.config).next == ("tools",)
    assert app.ran == []


def test_a_graph_that_gives_no_way_on_says_what_to_do():
    app = opened("call_of_5_before_post_model").wired()
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(app.tools)).add_edge(START, "model")
    builder.add_node("model", lambda state: Command(goto="tools"))
    app.reminders.wire(builder)
    app.graph = builder.compile(app.graph.checkpointer)
    with pytest.raises(ValueError, match="stopped under an earlier release at 'post_model'"):
        app.run(None)
    assert app.ran == []
    app.graph.update_state(app.config, Command(goto="tools"), as_node="model")
    app.run(None)
    assert app.ran == ["waive 5"]


def test_a_question_is_not_guessed_to_be_one_of_two_models():
    app = opened("question_at_own_judge").wired()
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(app.tools)).add_edge(START, "model")
    for name in "model", "second_model":
        builder.add_node(name, lambda state: {}).add_edge(name, "tools")
    app.reminders.wire(builder, model=["model", "second_model"])
    app.graph = builder.compile(app.graph.checkpointer)
    with pytest.raises(ValueError, match="stopped under an earlier release at 'judge'"):
        app.run(APPROVE)
    assert app.ran == []


@pytest.mark.parametrize("release", releases_with("agent_approved_once"))
def test_an_approval_stands_while_a_second_approver_is_asked(release):
    app = opened("agent_approved_once", release).as_agent(neighbours=[HumanInTheLoopMiddleware({"waive": True})])
    app.run(APPROVE)
    assert app.ran == ["waive 50"]


@pytest.mark.parametrize(
    ("name", "ran"),
    [("before_pre_model", []), ("call_of_5_before_post_model", ["waive 5"]), ("call_of_500_before_post_model", [])],
)
def test_a_graph_goes_on_from_a_node_that_wire_had_added(name, ran):
    app = opened(name).wired()
    assert app.run(None)["messages"][-1].text == "Done."
    assert app.ran == ran
    assert len(app.model.requests) == 1


def test_a_call_that_had_not_been_judged_is_put_to_a_person():
    app = opened("call_of_50_before_post_model").wired()
    assert asked(app.run(None)) == (50, "Over $10 needs a librarian.")
    assert app.ran == []


def test_an_answer_that_had_not_been_judged_stands():
    app = opened("answer_before_post_model").wired()
    assert app.run(None)["messages"][-1].text == "No."
    assert app.model.requests == []


@pytest.mark.parametrize(("name", "ran"), [("before_own_judge", ["waive 5"]), ("before_own_reminder", [])])
@pytest.mark.parametrize("release", releases_with("before_own_judge"))
def test_a_graph_goes_on_from_a_node_that_its_author_had_added(release, name, ran):
    app = opened(name, release).wired()
    assert app.run(None)["messages"][-1].text == "Done."
    assert app.ran == ran
    assert len(app.model.requests) == 1


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_graph_that_keeps_only_the_nodes_goes_on_from_its_model(release):
    app = opened("before_own_judge", release).with_nodes()
    app.graph.update_state(app.config, None, as_node="model")
    assert app.run(None)["messages"][-1].text == "Done."
    assert app.ran == ["waive 5"]


@pytest.mark.parametrize("release", releases_with("agent_before_model"))
def test_an_agent_that_stopped_before_its_model_goes_on_with_no_new_message(release):
    app = opened("agent_before_model", release).as_agent()
    assert [message.text for message in app.run({"messages": []})["messages"]] == ["Waive my fine.", "Done."]
    assert newly_told(app.model.requests[0]) == ["Greet the reader."] * (release < "0.3.0")
