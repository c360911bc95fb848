"""The `errors_in_text` setting."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from langgraph_reminders import Reminders, load_reminders, reminder
from langgraph_reminders._tools.cli import app
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.runtime.long_runs.compactors import Wrapped
from tests.support import Chat, notes

OWN = (
    '\n[[reminder]]\nname = "own"\ntext = "Own."\ntarget = "tool-output"\nwhen = \'tool_output(state="output-error")\''
)
FAILED = reminder(
    lambda ctx: f"Saw {ctx.tool_outcome.text}", target="tool-output", when=tool_output(state="output-error")
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(*texts):
    paths = [Path(f"{number}.toml") for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return load_reminders(*paths)


def seen(reminders, host=Chat):
    chat = host(reminders, [call("echo", text="Error"), call("echo", text="Declined"), "Done."])
    chat.say()
    return [text for text in ("Error", "Declined") if f"Saw {text}" in str(notes(chat.last_request))]


@pytest.mark.parametrize(
    ("texts", "errors"),
    [
        ([OWN], ["Error"]),
        (["errors_in_text = false"], []),
        (["errors_in_text = false" + OWN], []),
        (["errors_in_text = false", "errors_in_text = true" + OWN], ["Error"]),
        (["errors_in_text = true" + OWN], ["Error"]),
        (["errors_in_text = true"], ["Error"]),
        (["errors_in_text = []"], ["Error"]),
        (["errors_in_text = ['^Declined']", OWN], ["Error", "Declined"]),
        ([OWN, "errors_in_text = '^Declined'"], ["Error", "Declined"]),
        (["errors_in_text = true" + OWN, "errors_in_text = false"], []),
    ],
)
@pytest.mark.parametrize("host", [Chat, Wrapped, Agent])
def test_it_applies_to_the_whole_set_that_the_files_join(texts, errors, host):
    assert seen(Reminders([[loaded(*texts)], FAILED]), host) == errors


def test_an_explicit_classifier_wins():
    declared = [*loaded("errors_in_text = false" + OWN), FAILED]
    assert seen(Reminders(declared, classify_outcome=lambda _: "output-error")) == ["Error", "Declined"]


def test_a_classifier_with_no_verdict_leaves_the_setting_in_force():
    declared = [*loaded("errors_in_text = ['^Declined']" + OWN), FAILED]
    assert seen(Reminders(declared, classify_outcome=lambda _: None)) == ["Error", "Declined"]


@pytest.mark.parametrize("value", ["7", "'true'", "['(']", "['']", "[1]"])
def test_a_mistake_is_named(value):
    with pytest.raises(ValueError, match=r"0\.toml: errors_in_text: .*must be"):
        loaded(f"errors_in_text = {value}")


def test_check_shows_it_and_replay_uses_its_patterns():
    loaded("errors_in_text = ['^Declined']" + OWN)
    paid = {"role": "ai", "tool_calls": [{"name": "pay", "id": "1"}]}
    Path("chat.json").write_text(
        json.dumps(["Pay.", paid, {"role": "tool", "tool_call_id": "1", "content": "Declined"}])
    )

    assert 'errors_in_text = ["^Declined"]' in CliRunner().invoke(app, ["check", "0.toml"]).stdout
    replayed = CliRunner().invoke(app, ["replay", "0.toml", "chat.json", "--json"])
    assert json.loads(replayed.stdout)["totals"]["own"]["fired"] == 1
