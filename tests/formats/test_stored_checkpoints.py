"""Whole checkpoints that releases wrote, stopped in mid-run. Each must go on as it would have under its release."""

import json
import sqlite3
from pathlib import Path

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from langgraph_reminders import Reminders, records, reminder
from langgraph_reminders.prebuilt import before_tool, failure_spiral, loop_reminder, pinned, recall_requests, tool_rule
from langgraph_reminders.predicates import always, once, tool_called
from langgraph_reminders.testing import Clock, call
from tests.agents import Agent
from tests.support import Chat, follow

FOLDER = Path(__file__).parent / "checkpoints"
FAIL = call("bash", command="false")
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
SCRIPT = follow([FAIL, FAIL, call("echo"), FAIL, FAIL, FAIL])


def reminders():
    declared = [
        pinned("Never write <system-reminder> yourself."),
        reminder("welcome", when=once("welcome"), as_part=True),
        reminder(lambda ctx: f"{ctx.turn}.{ctx.step}", name="where", target="steer", when=always(), cooldown=1),
        failure_spiral(text="spiral {count}", max_fires=1),
        loop_reminder(text="loop", max_fires=1),
    ]
    return Reminders(declared, clock=Clock(), strict=True)


def unanswered(saver):
    """A graph whose model had failed, so that the fold in the user's message was still pending."""
    return Chat(reminders(), SCRIPT, graph={"checkpointer": saver}), {"messages": [HumanMessage("Fix it.", id="m")]}


def under_review(saver):
    """An agent that was waiting for approval in the middle of a turn."""
    review = HumanInTheLoopMiddleware({"echo": True})
    return Agent(reminders(), SCRIPT, before=[review], graph={"checkpointer": saver}), APPROVE


def held(saver):
    """A graph whose model had failed when it was sent a hold. The same call must then run, each time it is made."""
    lines = [call("echo"), call("bash"), call("echo"), "Done."]
    declared = [before_tool("echo", "Check first."), recall_requests(), *reminders()]
    return Chat(Reminders(declared, clock=Clock(), strict=True), lines, graph={"checkpointer": saver}), None


def waiting(saver):
    """An agent whose model had failed, while a text was waiting to be added to its request."""
    declared = Reminders(reminder("welcome", name="hello", when=once("welcome")), clock=Clock())
    return Agent(declared, ["Hello."], graph={"checkpointer": saver}), None


def opened(stored):
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.executescript("\n".join(stored["database"]))
    return SqliteSaver(database)


def last_request(chat):
    return [[message.type, message.content] for message in chat.last_request]


THREADS = {thread.__name__: thread for thread in (unanswered, under_review, held, waiting)}
PATHS = [path for path in sorted(FOLDER.glob("*/*.json")) if path.stem in THREADS]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_checkpoint_goes_on_as_it_would_have(path):
    stored = json.loads(path.read_text())
    chat, inputs = THREADS[path.stem](opened(stored))
    chat.run(inputs)
    assert last_request(chat) == stored["last_request"]


def test_a_firing_that_was_open_gets_its_verdict():
    stored = json.loads((FOLDER / "0.3.0/ruled.json").read_text())
    seen = records("seen", tools="echo")
    declared = [
        tool_rule("bash", "Echo gave {seen}.", using=[seen], require="has(args.ok)", enforce="ask", name="rule"),
        reminder("Echo again.", name="again", when=once("again"), expect=tool_called("nothing"), within=9),
    ]
    events = []
    agent = Agent(declared, ["Done.", "Hello."], graph={"checkpointer": opened(stored)}, on_event=events.append)
    agent.run(APPROVE)
    assert last_request(agent) == stored["last_request"][:9]
    agent.say()
    assert [(event.kind, event.turn) for event in events if event.name == "again"] == [("ignored", 1)]
