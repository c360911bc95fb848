"""The `replay` command."""

import json
from pathlib import Path

import pytest
from rich.text import Text
from typer.testing import CliRunner

from langgraph_reminders._tools.cli import app, replay
from langgraph_reminders.testing import ScriptedModel

TOML = """
[[reminder]]
name = "brief"
text = "Be [/brief]."

[[reminder]]
name = "refunds"
text = "Refunds need approval."
when = 'content_includes("refund")'
"""


def write_chat(turns):
    pair = [{"role": "user", "content": "<b>hi</b>"}, {"role": "assistant", "content": "hello"}]
    Path("chat.jsonl").write_text("\n".join(map(json.dumps, pair * turns)))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set").mkdir()
    Path("set/a.toml").write_text(TOML)
    write_chat(2)


def run(*args):
    result = CliRunner().invoke(app, ["replay", *args])
    assert result.exception is None or isinstance(result.exception, SystemExit), result.exception
    return result


def test_it_lists_what_fired_where_and_the_totals():
    result = run("set/a.toml", "chat.jsonl")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert (result.exit_code, result.stderr) == (0, "")
    assert {"3 2 1 brief user Be [/brief].", "brief user 2 32", "refunds user 0 0"} <= set(lines)


def test_json_stays_clean_beside_a_page():
    result = run("set", "chat.jsonl", "--json", "--html", "out.html")
    report = json.loads(result.stdout)
    assert [(event["after"], event["name"]) for event in report["events"]] == [(0, "brief"), (2, "brief")]
    assert report["totals"]["refunds"]["fired"] == 0
    assert "&lt;b&gt;hi" in Path("out.html").read_text("utf-8")


def test_a_long_file_shows_progress_and_a_short_list(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    write_chat(100)
    result = run("set", "chat.jsonl")
    assert "200/200" in result.stderr
    assert "and 60 more" in result.stdout


def test_a_broken_file_in_a_folder_stops_the_command():
    Path("set/b.py").write_text("reminders = (")
    result = run("set", "chat.jsonl")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "b.py: line 1" in result.stderr


def test_a_failing_reminder_is_reported_and_fails_the_command_but_stops_no_other():
    Path("set/b.py").write_text("from langgraph_reminders import reminder\nreminders = reminder(lambda ctx: 1 / 0)")
    result = run("set", "chat.jsonl")
    assert result.exit_code == 1
    assert "ZeroDivisionError" in result.output
    assert "Be [/brief]." in result.stdout


def test_reminders_that_need_a_model_or_a_window_can_be_replayed():
    Path("set/b.toml").write_text('reminder_mode = "llm"\n[[prebuilt]]\nuse = "token_usage"\nname = "full"')
    assert "Pass --context-window" in run("set", "chat.jsonl").stderr
    totals = json.loads(run("set", "chat.jsonl", "--context-window", "60", "--json").stdout)["totals"]
    assert "periodic" in totals
    assert totals["full"]["fired"] == 1


@pytest.mark.parametrize(
    ("args", "error"),
    [
        (["nope.toml", "chat.jsonl"], "nope.toml: does not exist"),
        ([".", "chat.jsonl"], "has no reminders"),
        (["set", "nope.json"], "nope.json: No such file"),
        (["set", "set/a.toml"], "a.toml, line 2, column 3: not valid JSON"),
        (["set", "chat.jsonl", "--html", "nowhere/out.html"], "out.html: No such file"),
        (["set", "chat.jsonl", "--html", "./chat.jsonl"], "would overwrite"),
    ],
)
def test_a_mistake_is_explained_and_harms_nothing(args, error):
    before = Path("chat.jsonl").read_bytes()
    result = run(*args)
    assert (result.exit_code, result.stdout) == (1, "")
    assert error in result.stderr
    assert Path("chat.jsonl").read_bytes() == before


def write_runs():
    failing = ["Pay.", {"role": "ai", "tool_calls": [{"name": "pay", "id": "1"}]}]
    failing.append({"role": "tool", "tool_call_id": "1", "content": "Error: no card"})
    rows = [{"id": "[red]", "success": False, "messages": failing}, {"success": True, "messages": ["A refund?"]}]
    Path("logs").mkdir()
    Path("logs/runs.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


@pytest.mark.parametrize("source", ["logs", "logs/runs.jsonl"])
def test_many_runs_get_a_report(source, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    write_runs()
    result = run("set", source, "--html", "report.html")
    text = " ".join(Text.from_ansi(result.stdout).plain.split())

    assert result.exit_code == 0
    assert "refunds 1 100.0% 0.0% 0.50" in text
    assert "brief 1 [red] logs/runs.jsonl, line 1" in text
    assert "2/2" in result.stderr
    assert sorted(path.name for path in Path("report-runs").iterdir()) == ["1.html", "2.html"]


def test_a_bad_row_is_named_beside_clean_json_and_fails_the_command():
    write_runs()
    Path("logs/cut.json").write_text('{"messages": [')
    result = run("set", "logs", "--json")
    assert (result.exit_code, json.loads(result.stdout)["runs"]) == (1, 2)
    assert "Skipped: logs/cut.json, line 1" in result.stderr


def test_errors_in_text_are_seen():
    write_runs()
    Path("set/b.toml").write_text('[[prebuilt]]\nuse = "failure_spiral"\nafter = 1\nname = "spiral"')
    assert json.loads(run("set", "logs", "--json").stdout)["totals"]["spiral"]["fired"] == 1


@pytest.mark.parametrize("log", ["chat.jsonl", "logs"])
def test_judge_asks_the_model_that_is_named(log, monkeypatch):
    helper = ScriptedModel(lambda request: "yes")
    monkeypatch.setattr(replay, "load_model", {"acme:small": helper}.get)
    write_runs()
    Path("ask.toml").write_text(
        "[[reminder]]\nname = 'calm'\ntext = 'Be calm.'\nwhen = 'judge(\"Is the user cross?\")'"
    )

    skipped, asked = (
        json.loads(run("ask.toml", log, "--json", *flag).stdout) for flag in ([], ["--model", "acme:small"])
    )

    assert [(each["totals"]["calm"]["fired"], each["model_calls"]) for each in (skipped, asked)] == [(0, 0), (2, 2)]
    assert len(helper.requests) == 2


@pytest.mark.parametrize("log", ["chat.jsonl", "logs"])
def test_the_runs_can_be_given_a_context(log):
    Path("plan.toml").write_text(
        "[[reminder]]\nname = 'pro'\ntext = 'Pro.'\nwhen = 'context_matches(\"plan\", \"free\")'"
    )
    Path("logs").mkdir()
    Path("logs/chat.jsonl").write_text(Path("chat.jsonl").read_text())
    result = run("plan.toml", log, "--json", "--context", '{"plan": "free"}')
    assert json.loads(result.stdout)["totals"]["pro"]["fired"] == 2


@pytest.mark.parametrize("context", ["plan=free", "[1]"])
def test_a_context_that_is_no_json_object_is_refused(context):
    result = run("set", "chat.jsonl", "--context", context)
    assert (result.exit_code, "JSON object" in result.stderr) == (2, True)
