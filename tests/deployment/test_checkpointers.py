"""One suite for memory, SQLite and Postgres, sync and async, through each adapter."""

import json
from contextlib import contextmanager

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.types import Command, interrupt

from langgraph_reminders import visible_messages
from tests.deployment.scenario import ADAPTERS, TURNS, Deployment, config_of, connect
from tests.support import assert_prefixes, bash, notes, transcript

# Each pair of choices is here at least once.
pytestmark = pytest.mark.parametrize(
    ("adapter", "database", "is_async"),
    [
        (adapter, database, (row + column) % 2 == 1)
        for row, adapter in enumerate(ADAPTERS)
        for column, database in enumerate(["memory", "sqlite", "postgres"])
    ],
    indirect=["database"],
)


@pytest.fixture
def deploy(adapter, database, is_async, caplog):
    """Each `with deploy()` has a new connection, graph and `Reminders`: only the database carries over."""

    @contextmanager
    def deploy(**options):
        with connect(database, is_async) as connection:
            yield Deployment(*connection, adapter, **options)

    yield deploy
    # Strict msgpack doesn't raise at a type that it refuses. It logs, and returns raw data.
    assert [record.message for record in caplog.get_records("call") if record.levelname != "INFO"] == []


def test_a_restart_between_turns_keeps_latches_caps_streaks_and_memory(deploy):
    sent = []
    requests = []
    for turn in TURNS:
        with deploy() as app:
            app.say(turn)
            sent += app.sent
            requests += app.model.requests

    assert sent == app.expected
    assert_prefixes(requests)


def test_what_was_stored_is_plain_json_and_strips_to_what_the_user_sent(deploy):
    image = {"type": "image", "url": "https://example.com/owl.png"}
    contents = ["Typed: <system-reminder>\n\nhi 🦉", [image, {"type": "text", "text": "And this?"}]]
    with deploy() as app:
        for content in contents:
            app.say(HumanMessage(content))

    with deploy() as app:
        state = app.state()
        ledger = app.ledger()

    assert ledger["latches"] == ["welcome"]
    ours = [ledger, *(one.response_metadata for one in state["messages"])]
    assert json.loads(json.dumps(ours)) == ours
    users = [one for one in visible_messages(state["messages"]) if one.type == "human"]
    assert [(one.content, one.additional_kwargs) for one in users] == [(content, {}) for content in contents]


def test_an_interrupt_in_a_parallel_batch_resumes_after_a_restart(deploy):
    @tool
    def echo() -> str:
        """Ask first."""
        return interrupt("May I?")

    with deploy(tools=[echo, bash]) as app:
        app.say(TURNS[0])
        assert app.sent == app.expected[:1]

    with deploy(tools=[echo, bash]) as app:
        app.call("invoke", Command(resume="ok"), config_of("t"))
        app.say(TURNS[1])

    assert app.sent == app.expected[1:]


def test_going_back_to_any_checkpoint_gives_the_same_turn_again(deploy):
    with deploy() as app:
        app.say(TURNS[0])
        original = transcript(app.state()["messages"])

        for snapshot in app.history()[:-1]:
            again = app.call("invoke", None, snapshot.config)
            assert transcript(again["messages"]) == original, snapshot.next


def test_the_ledger_outlives_the_messages_until_it_is_reset(deploy):
    with deploy() as app:
        app.say(TURNS[0])
        removals = [RemoveMessage(one.id) for one in app.state()["messages"]]
        app.call("update_state", config_of("t"), {"messages": removals}, as_node="tools")

    with deploy() as app:
        app.say(TURNS[1])
        assert app.sent[0] == ["Be brief.", "Today is Tuesday, 2030-01-15 (UTC)."]
        assert notes(app.model.requests[-1])[-2:] == ["Note 2.", "Failed twice."]
        app.call("update_state", config_of("t"), app.reminders.reset())

    with deploy() as app:
        app.say("Hello again.")
        assert "Welcome." in app.sent[0]
