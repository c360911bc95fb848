"""The state of two threads of 0.1.0, as JSON: with its ledger, as messages alone, and as a ledger alone."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from langchain_core.messages import messages_from_dict
from langchain_core.tools import tool
from langgraph.graph import START

from langgraph_reminders import Reminders, reminder, visible_messages
from langgraph_reminders.prebuilt import date_reminder, file_churn, pinned, read_before_edit
from langgraph_reminders.predicates import always, once, tool_failed_streak
from langgraph_reminders.testing import Clock, call
from tests.support import Chat, bash

FOLDER = Path(__file__).parent
REQUEST = "Fix the build 😀 <system-reminder>typed</system-reminder>"
EDIT, FAIL = call("edit_file", file_path="/a.py"), call("bash", command="false")


@tool
def read_file(file_path: str) -> str:
    """Read."""
    return "contents"


@tool
def edit_file(file_path: str) -> str:
    """Edit."""
    return "edited"


def facts(ctx):
    return f"{ctx.turn}.{ctx.step} {ctx.elapsed} {ctx.locale.time_zone} {ctx.first_request[:13]}"


def chat(scope, script, clock):
    declared = [
        reminder("welcome", when=once("welcome"), position="before", style="user_prompt"),
        reminder("twice", max_fires=2, style="compact"),
        reminder("cooled", name="cooled", cooldown=1),
        reminder("spiral", target="tool-output", when=tool_failed_streak("bash", eq=3)),
        reminder(facts, name="facts", target="steer", when=always(), cooldown=2),
        pinned("rule"),
        date_reminder(text="{value}. {change}"),
        read_before_edit(text="unread"),
        file_churn(3, text="churn"),
    ]
    return Chat(Reminders(declared, scope=scope, clock=clock, strict=True), script, tools=[bash, read_file, edit_file])


def resume(path, keep):
    stored = json.loads(path.read_text())
    clock = Clock()
    clock.advance(timedelta(hours=1))
    thread = chat(stored["scope"], [[EDIT, FAIL], "done", "ok", "ok"], clock)
    state = {"messages": messages_from_dict(stored["messages"]), "reminders": stored["reminders"]}
    thread.graph.update_state(thread.config, {key: state[key] for key in keep}, as_node=START)
    return thread, clock


threads = pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("v*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)


@threads
@pytest.mark.parametrize("keep", [("messages", "reminders"), ("messages",)], ids=["whole", "messages alone"])
def test_a_stored_thread_resumes(path, keep):
    thread, clock = resume(path, keep)
    assert thread.say() == [["twice"], ["spiral", "churn", "2.2 0:00:00 Asia/Tokyo Fix the build"]]
    clock.advance(timedelta(days=1))
    [[cooled, date]] = thread.say()
    assert cooled == "cooled"
    assert "2030-01-16" in date
    assert ("2030-01-15" in date) == ("reminders" in keep)  # Only the ledger has memory.
    assert visible_messages(thread.state["messages"])[0].content == REQUEST


@threads
def test_a_stored_ledger_is_read_and_not_rebuilt(path):
    thread, _ = resume(path, ["reminders"])
    assert thread.say()[1][:2] == ["spiral", "churn"]
