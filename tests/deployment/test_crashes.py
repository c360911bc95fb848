"""A real process is killed before each write to the checkpointer, and another one carries on."""

import subprocess
import sys

import pytest

from langgraph_reminders import visible_messages
from tests.deployment.scenario import TURNS, Deployment, config_of, connect
from tests.support import transcript


# Each pair of choices is here at least once. With "async" durability, LangGraph's default, the run
# is ahead of its checkpoints, so a kill loses steps that had finished.
@pytest.mark.parametrize(
    ("database", "mode", "adapter", "durability"),
    [
        ("sqlite", "sync", "wrap", "sync"),
        ("sqlite", "async", "middleware", "async"),
        ("sqlite", "sync", "nodes", "async"),
        ("postgres", "async", "wrap", "async"),
        ("postgres", "sync", "middleware", "sync"),
        ("postgres", "async", "nodes", "sync"),
    ],
    indirect=["database"],
)
def test_a_killed_run_sends_the_same_requests_when_it_is_resumed(database, mode, adapter, durability, pytestconfig):
    command = [sys.executable, "-m", "tests.deployment.crash", database, mode, adapter, durability]
    crashes = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=600)
    assert crashes.returncode == 0, crashes.stderr
    survivor = int(crashes.stdout)

    with connect(database, mode == "async") as connection:
        app = Deployment(*connection, adapter)
        assert survivor > len(app.history(survivor))
        finish(app, "unbroken")
        assert app.sent[: len(app.expected)] == app.expected
        unbroken = list(map(transcript, app.model.requests))
        stored = transcript(app.state("unbroken")["messages"])

        calls_left = set()
        for thread in range(1, survivor):
            app.model.requests.clear()
            finish(app, thread)

            requests = list(map(transcript, app.model.requests))
            assert requests == unbroken[-len(requests) :], thread
            assert transcript(app.state(thread)["messages"]) == stored, thread
            calls_left.add(len(requests))

    if durability == "sync":
        assert len(calls_left) >= 4, "The kills should fall in both steps of both turns."


def finish(app, thread):
    """Do as a client would: resume the run, then send what the thread never received.

    One more turn shows that the latches, counts and memory are right after a kill in the last step too.
    """
    if app.call("get_state", config_of(thread)).created_at:
        app.call("invoke", None, config_of(thread))
    received = sum(one.type == "human" for one in visible_messages(app.state(thread).get("messages", [])))
    for turn in [*TURNS[received:], "And again."]:
        app.say(turn, thread)
