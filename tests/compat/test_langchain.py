"""Each fact in `_compat/langchain.py`, against LangChain's own middleware."""

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as lc
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langgraph_reminders import reminder
from langgraph_reminders._compat import langchain
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.support import TOOLS

CONFIG = {"configurable": {"thread_id": "t"}}
EDIT = {"type": "edit", "edited_action": {"name": "bash", "args": {"command": "pwd"}}}


def agent_with(middleware, line):
    return create_agent(ScriptedModel([line, "ok"]), TOOLS, middleware=[middleware], checkpointer=InMemorySaver())


def results(state):
    return [message for message in state["messages"] if message.type == "tool"]


def reviewed(decision, **options):
    agent = agent_with(lc.HumanInTheLoopMiddleware({"bash": True}, **options), call("bash"))
    agent.invoke({"messages": ["hi"]}, CONFIG)
    return agent, results(agent.invoke(Command(resume={"decisions": [decision]}), CONFIG))[0]


@pytest.mark.parametrize("kind", ["reject", "respond"])
def test_a_reviewers_decision_is_in_the_results_metadata(kind):
    assert langchain.reviewer_decision(reviewed({"type": kind, "message": "No."})[1].additional_kwargs) == kind


def test_the_sentence_with_a_rejections_reason():
    assert langchain.rejection_reason(reviewed({"type": "reject", "message": "Not\nnow."})[1].text) == "Not\nnow."


@pytest.mark.parametrize("options", [{}, {"edit_notice": "Changed."}], ids=["default", "reworded"])
def test_the_notice_of_an_edit(options):
    text = reviewed(EDIT, **options)[1].text
    assert langchain.split_edit_notice(text, is_reviewed=bool(options)) == (EDIT["edited_action"], "ran pwd")


def test_the_state_key_of_edits():
    edits = [state.values.get(langchain.EDITS_KEY) for state in reviewed(EDIT)[0].get_state_history(CONFIG)]
    assert [made["args"] for edit in edits if edit for made in edit.values()][:1] == [{"command": "pwd"}]


@pytest.mark.parametrize("strategy", ["redact", "mask", "hash"])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("email", "kim@example.com"),
        ("ip", "192.168.1.20"),
        ("url", "https://example.com/a"),
        ("credit_card", "4111 1111 1111 1111"),
    ],
)
def test_the_mark_that_redaction_leaves(kind, text, strategy):
    state = agent_with(lc.PIIMiddleware(kind, strategy=strategy), "ok").invoke({"messages": [text]}, CONFIG)
    assert langchain.REDACTION_MARK.search(state["messages"][0].text)


def test_the_sentences_of_the_tool_call_limit():
    limit = lc.ToolCallLimitMiddleware(tool_name="bash", run_limit=0, exit_behavior="end")
    state = agent_with(limit, [call("bash"), call("echo")]).invoke({"messages": ["hi"]}, CONFIG)
    texts = {result.name: result.text for result in results(state)}
    assert langchain.DENIED.match(texts["bash"])
    assert langchain.CANCELLED.match(texts["echo"])


@pytest.mark.parametrize("side", ["before", "after"])
def test_the_sentence_of_auto_modes_denial(side):
    from langchain_core.decisions import BaseDecisionModel, ClassifierResponse

    class Wary(BaseDecisionModel):
        _provider = property(lambda self: "scripted")

        def _classify(self, state, questions):
            answers = {name: {"type": "noul", "noul": 0.9} for name in questions}
            return ClassifierResponse(model="scripted", answers=answers)

    guard = lc.AutoModeMiddleware(tools=["bash"], classifier=Wary(model="scripted"))
    state = reminder(lambda ctx: ctx.tool_outcome.state, target="tool-output", when=always())
    assert Agent(state, [call("bash"), "ok"], **{side: [guard]}).say() == [[], ["output-denied"]]
