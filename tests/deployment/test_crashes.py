"""A real process is killed before each write to the checkpointer, and another one carries on."""

import subprocess
import sys

import pytest

from langgraph_reminders import visible_messages
from tests.deployment.scenario import EXPECTED, TURNS, Deployment, config_of, connect
from tests.support import notes, transcript


# Each pair of choices is here at least once. With "async" durability, LangGraph's default, the run
# is ahead of its checkpoints, so a kill loses steps that had finished.
@pytest.mark.parametrize(
    ("database", "mode", "adapter", "durability"),
    [
        ("sqlite", "sync", "nodes", "sync"),
        ("sqlite", "async", "middleware", "async"),
        ("postgres", "sync", "middleware", "async"),
        ("postgres", "async", "nodes", "async"),
        ("postgres", "async", "middleware", "sync"),
    ],
    indirect=["database"],
)
def test_a_killed_run_resumes_with_nothing_twice_and_nothing_lost(database, mode, adapter, durability, pytestconfig):
    command = [sys.executable, "-m", "tests.deployment.crash", database, mode, adapter, durability]
    crashes = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=600)
    assert crashes.returncode == 0, crashes.stderr
    survivor = int(crashes.stdout)

    with connect(database, mode == "async") as connection:
        app = Deployment(*connection, adapter)
        whole = app.state(survivor)
        assert notes(whole["messages"]) == [text for texts in EXPECTED for text in texts]
        assert survivor > len(app.history(survivor))

        calls_left = set()
        for thread in range(1, survivor):
            app.model.requests.clear()
            finish(app, thread)

            state = app.state(thread)
            assert transcript(state["messages"]) == transcript(whole["messages"]), thread
            assert spent(state) == spent(whole), thread
            assert app.sent == EXPECTED[len(EXPECTED) - len(app.sent) :], thread
            calls_left.add(len(app.sent))

    if durability == "sync":
        assert calls_left == set(range(len(EXPECTED) + 1)), "The kills should fall on both sides of every model call."


def finish(app, thread):
    """Do as a client would: resume the run, then send what the thread never received."""
    if app.call("get_state", config_of(thread)).created_at:
        app.call("invoke", None, config_of(thread))
    received = sum(one.type == "human" for one in visible_messages(app.state(thread).get("messages", [])))
    for turn in TURNS[received:]:
        app.say(turn, thread)


def spent(state):
    """Return the ledger's latches and counts, without the message ids, which differ between threads."""
    ledger = state["reminders"]
    (section,) = ledger["scopes"].values()
    fires = {name: entry["fires"] for name, entry in section["entries"].items()}
    return ledger["latches"], fires, [section[key] for key in ("turn", "batches", "answers", "tallies", "memory")]
