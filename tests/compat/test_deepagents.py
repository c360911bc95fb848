"""Each fact in `_compat/deepagents.py`, against a real deep agent."""

import re

import pytest
from deepagents import FilesystemPermission, create_deep_agent
from deepagents.backends import FilesystemBackend, StateBackend
from deepagents.middleware.summarization import SummarizationMiddleware
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from langgraph_reminders import reminder
from langgraph_reminders._compat import deepagents
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.support import notes

CONFIG = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def run(tmp_path):
    """Return a function that runs a deep agent on `tmp_path`, and returns its state."""

    def run(*lines, given=None, **options):
        backend = FilesystemBackend(root_dir=tmp_path, virtual_mode=True)
        agent = create_deep_agent(
            ScriptedModel([*lines, "ok"]), backend=backend, checkpointer=InMemorySaver(), **options
        )
        agent.invoke({"messages": ["hi"], **(given or {})}, CONFIG)
        return agent.get_state(CONFIG).values

    return run


def result(state):
    return next(message.text for message in state["messages"] if message.type == "tool")


@pytest.mark.parametrize(
    ("fact", "content"),
    [
        ("EMPTY_READ", ""),
        ("WHOLE_FILE", "a\nb\n"),
        ("MORE_PAGES", "a\n" * 5000),
        ("TRUNCATED_READ", ("a" * 4000 + "\n") * 90),
    ],
    ids=lambda value: value if value.isupper() else "",
)
def test_the_sentence_of_a_read(run, tmp_path, fact, content):
    (tmp_path / "a.txt").write_text(content)
    assert re.match(getattr(deepagents, fact), result(run(call("read_file", file_path="/a.txt"))))


@pytest.mark.parametrize("refused", [call("read_file", file_path="/a"), call("write_file", file_path="/a", content="")])
def test_the_sentence_of_a_denial(run, refused):
    permissions = [FilesystemPermission(["read", "write"], ["/**"], "deny")]
    assert deepagents.DENIED.match(result(run(refused, permissions=permissions)))


def test_the_sentence_for_a_call_that_was_left_unanswered(run):
    left = AIMessage("", tool_calls=[{**call("ls"), "id": "1"}])
    assert deepagents.CANCELLED.match(result(run(given={"messages": ["hi", left, "Stop."]})))


def test_the_name_of_the_subagent_tool(run):
    delegated = call(deepagents.SUBAGENT_TOOL, description="Look.", subagent_type="general-purpose")
    assert result(run(delegated, "Found.")) == "Found."


def test_a_subagents_config_says_so(run):
    @tool
    def where(config: RunnableConfig) -> str:
        """Note where it is called."""
        seen.append(deepagents.in_subagent(config))
        return "ok"

    seen, delegated = [], call("task", description="Look.", subagent_type="general-purpose")
    run(call("where"), delegated, call("where"), "Found.", call("where"), tools=[where])
    assert seen == [False, True, False]


def test_the_summarisers_state_and_message(run):
    summariser = SummarizationMiddleware(
        ScriptedModel(["SUMMARY"]), backend=StateBackend(), trigger=("messages", 5), keep=("messages", 2)
    )
    state = run(given={"messages": ["a", AIMessage("b"), "c", AIMessage("d"), "e"]}, middleware=[summariser])
    event = state[deepagents.SUMMARY_KEY]
    assert deepagents.summary_cutoff(event) == 3
    assert deepagents.is_from_harness(event["summary_message"])
    assert deepagents.is_summary(event["summary_message"])
    assert not any(map(deepagents.is_summary, state["messages"]))


def test_the_key_and_the_message_of_a_pinned_skill(run, tmp_path):
    (tmp_path / "helm").mkdir()
    (tmp_path / "helm" / "SKILL.md").write_text("---\nname: helm\ndescription: Charts\n---\nSteps")
    _, pin, _ = run(given={deepagents.PINNED_SKILLS_KEY: ["helm"]}, skills=["/"])["messages"]
    assert (deepagents.pinned_skill(pin), deepagents.is_from_harness(pin)) == ("helm", True)


def test_the_keys_of_notifications_and_media():
    from deepagents.middleware.async_subagents import _NOTIFICATION_KEY
    from deepagents.middleware.filesystem import _READ_FILE_MEDIA_RESULT

    for key in _NOTIFICATION_KEY, _READ_FILE_MEDIA_RESULT:
        assert deepagents.is_from_harness(HumanMessage("", additional_kwargs={key: True}))


def test_the_names_of_the_nemotron_profiles_messages():
    from deepagents.profiles.harness._nvidia_nemotron_3_ultra import _INTERNAL_MESSAGE_NAMES

    assert {deepagents.is_from_harness(HumanMessage("", name=name)) for name in _INTERNAL_MESSAGE_NAMES} == {True}


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_nudge_of_the_nemotron_profile_is_no_turn(side):
    from deepagents.profiles.harness._nvidia_nemotron_3_ultra import _build_extra_middleware

    turn = reminder(lambda ctx: f"{ctx.turn} {ctx.content}", when=always())
    agent = Agent(turn, [call("echo"), *["ok"] * 9], **{side: _build_extra_middleware()})
    for text in "Hi.", "Please cancel my order now.", "Thanks.":
        agent.say(text)
    assert "nemotron_action_commit_nudge" in [message.name for message in agent.state["messages"]]
    assert notes(agent.last_request) == ["1 Hi.", "2 Please cancel my order now.", "3 Thanks."]
