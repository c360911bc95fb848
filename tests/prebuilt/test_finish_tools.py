"""`verify_before_finish` in an agent that answers by calling a tool."""

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from langgraph_reminders.prebuilt import verify_before_finish
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.runtime.long_runs.compactors import Wrapped

EDIT = call("edit_file", file_path="/cart.py")
TEST = call("execute", command="pytest")


@tool
def edit_file(file_path: str) -> str:
    """Edit a file."""
    return "Edited."


@tool
def execute(command: str) -> str:
    """Run a command."""
    return "3 passed"


@tool
def submit(summary: str) -> str:
    """Hand in the work."""
    return f"Submitted: {summary}"


def run(host, script):
    """Return the reminders that each model call got, and what was handed in."""
    chat = host(verify_before_finish(), script, tools=[edit_file, execute, submit], finish_tools="submit", strict=True)
    told = ["haven't checked" in "".join(texts) for texts in chat.say("Fix the cart.")]
    return told, [message.text for message in chat.state["messages"] if message.text.startswith("Submitted")]


@pytest.mark.parametrize("host", [Wrapped, Agent])
@pytest.mark.parametrize("words", ["", "Which branch should this go to?"])
def test_unchecked_work_is_not_handed_in_and_a_question_beside_the_call_is_no_excuse(host, words):
    early = AIMessage(words, tool_calls=[call("submit", summary="early")])
    told, submitted = run(host, [EDIT, early, TEST, call("submit", summary="checked"), "Done."])
    assert told == [False, False, True, False, False]
    assert submitted == ["Submitted: checked"]


@pytest.mark.parametrize("host", [Wrapped, Agent])
def test_checked_work_is_handed_in_at_once(host):
    assert run(host, [EDIT, TEST, call("submit", summary="checked"), "Done."]) == ([False] * 4, ["Submitted: checked"])


@pytest.mark.parametrize("host", [Wrapped, Agent])
def test_a_model_that_insists_hands_it_in_and_is_not_told_twice(host):
    told, submitted = run(host, [EDIT, *[call("submit", summary="unchecked")] * 2, "Done."])
    assert (told, submitted) == ([False, False, True, False], ["Submitted: unchecked"])
