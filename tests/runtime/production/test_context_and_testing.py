"""The run's context, the TOML keys for production, and testing these with no graph."""

import json
from dataclasses import make_dataclass

import pytest
from langchain_core.messages import HumanMessage
from langgraph.store.memory import InMemoryStore
from pydantic import create_model
from typer.testing import CliRunner

from langgraph_reminders import load_reminders, parse_reminders, reminder, reminders_from, replay, replay_many
from langgraph_reminders._tools.cli import app
from langgraph_reminders.prebuilt import before_tool
from langgraph_reminders.predicates import context_matches, once, state_matches
from langgraph_reminders.testing import Run, call, fired
from tests.agents import Agent
from tests.support import Chat

CONDITIONS = """
reminder = [
    { text = "equal", when = 'context_matches("plan", "pro")' },
    { text = "found", when = 'context_matches("plan", regex("^p"))' },
    { text = "other", when = 'context_matches("plan", "free")' },
    { text = "absent", when = 'context_matches("seats", None)' },
]
"""
WELCOME = reminder("welcome", name="welcome", when=once("welcome", per="user"))


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize("kind", [dict, make_dataclass("Context", ["plan"]), create_model("Context", plan=str)])
def test_context_matches_reads_any_kind_of_context(host, kind):
    chat = host(
        [parse_reminders(CONDITIONS), reminder("tested", when=context_matches("plan", str.islower))], strict=True
    )
    assert chat.run({"messages": ["hi"]}, context=kind(plan="pro")) == [["equal", "found", "tested"]]
    assert chat.say() == [[]]


def test_a_later_file_turns_reminders_off_and_check_says_so(tmp_path):
    (tmp_path / "a.toml").write_text("""
periodic_reminder = true
prebuilt = [{ use = "date_reminder" }]
reminder = [
    { name = "tone", text = "Be casual." },
    { name = "new", text = "x", rollout = 0, description = "A trial." },
    { name = "hi", text = "Greet.", when = 'once("hi", per="user")', enabled = true },
]""")
    (tmp_path / "b.toml").write_text("""
prebuilt = [{ use = "date_reminder", enabled = false }]
reminder = [{ name = "tone", enabled = false }, { name = "periodic", enabled = false }]""")
    run = Run(context={"user": "kim"}, store=InMemoryStore())
    assert [run.fired(load_reminders(tmp_path), "Hi") for _ in range(2)] == [["Greet."], []]

    checked = json.loads(CliRunner().invoke(app, ["check", str(tmp_path), "--json"]).stdout)
    assert checked["disabled"] == ["periodic", "date", "tone"]
    new, greeting = checked["reminders"]
    assert (new["description"], new["limits"], greeting["when"]) == (
        "A trial.",
        {"rollout": 0},
        "once('hi', per='user')",
    )
    assert "A trial." in CliRunner().invoke(app, ["check", str(tmp_path)]).stdout


@pytest.mark.parametrize(
    ("line", "cause"), [("rollout = 10", "from 0 to 1"), ("rollout = '10%'", "a number"), ("enabled = 3", "true or")]
)
def test_bad_values_are_named(line, cause):
    with pytest.raises(ValueError, match=cause):
        parse_reminders(f"[[reminder]]\ntext = 'x'\n{line}")


@pytest.mark.parametrize("key", ["context", "store", "config", "self", "state"])
def test_every_keyword_is_still_a_state_key(key):
    assert fired(reminder("x", when=state_matches(key, 1)), HumanMessage("Hi"), **{key: 1}) == ["x"]


async def from_store(ctx):
    return parse_reminders((await ctx.runtime.store.aget(("tenants",), ctx.context_value("tenant"))).value["toml"])


def test_a_source_reads_the_context_and_the_store_in_tests_and_replays():
    store = InMemoryStore()
    store.put(("tenants",), "acme", {"toml": "[[reminder]]\nname = 'sign'\ntext = 'Sign as Acme.'"})
    given, source = {"context": {"tenant": "acme", "user": "kim"}, "store": store}, reminders_from(from_store)
    assert Run(**given).fired(source, "Hi") == ["Sign as Acme."]
    assert replay(source, ["Hi"], **given).totals["sign"].fired == 1
    totals = replay_many([source, WELCOME], [{"messages": ["Hi"]}] * 3, **given).totals
    assert {name: total.fired for name, total in totals.items()} == {"welcome": 1, "sign": 3}


def test_once_per_user_holds_across_calls_that_share_a_store():
    store = InMemoryStore()
    said = [Run(context={"user": user}, store=store).fired(WELCOME, "Hi") for user in ("kim", "kim", "ann")]
    assert said == [["welcome"], [], ["welcome"]]


def test_a_rollout_puts_a_thread_where_a_graph_does():
    trial = reminder("x", name="trial", rollout=0.5)
    kinds = [Run(config={"configurable": {"thread_id": id}}).events(trial, "Hi")[0].kind for id in "abcdefgh"]
    assert kinds == ["fired" if Chat(trial, thread=id).say() == [["x"]] else "withheld" for id in "abcdefgh"]
    assert set(kinds) == {"fired", "withheld"}


def test_a_conversation_that_ends_in_a_call_shows_its_hold():
    (event,) = Run().events(before_tool("refund", "Check."), ["Hi", call("refund", amount=5)])
    assert (event.target, event.tool, event.text) == ("tool-call", "refund", "Check.")
