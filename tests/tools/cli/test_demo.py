"""The demo, as a newcomer runs it."""

import json
import os
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from typer.testing import CliRunner

from langgraph_reminders._tools.cli import app, demo


def run_demo(folder, **environment):
    """Run it from an empty folder, which is also its home and its temporary directory."""
    places = dict.fromkeys(("HOME", "TMPDIR", "TEMP"), str(folder))
    done = subprocess.run(
        [sys.executable, "-m", "langgraph_reminders", "demo"],
        cwd=folder,
        env={**os.environ, **places, "COLUMNS": "80", "PYTHONIOENCODING": "utf-8", **environment},
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def column(output, index):
    return "\n".join(line.split("│")[index] for line in output.splitlines() if line.startswith("│"))


def test_it_shows_both_views_over_two_processes_and_leaves_nothing(tmp_path):
    output = run_demo(tmp_path)
    first, second, third = re.split(r"\n[23]\. ", output)

    assert "The model is scripted" in first
    assert "system-reminder" not in column(output, 2)
    assert re.findall(r"([a-z-]+) reminder, ", column(first, 3)) == ["user", "user", "tool-output", "steer"]
    assert re.findall(r'<system-reminder name="(\w+)">', column(first, 3)) == ["welcome", "brief", "lost", "cite"]
    assert "failed: No such file or directory" in column(first, 3)
    assert re.findall(r'<system-reminder name="(\w+)">', second) == ["brief"]
    assert "'welcome' is latched" in second
    assert ("delete_file" in column(third, 2), column(third, 3).count('name="keep"')) == (False, 2)
    assert "Files left in the project: prod.toml." in third
    assert len(set(re.findall(r"Process (\d+)", output))) == 2
    assert max(map(len, output.splitlines())) <= 80
    assert list(tmp_path.iterdir()) == []


def test_it_runs_in_a_terminal_that_has_only_ascii(tmp_path):
    output = run_demo(tmp_path, PYTHONIOENCODING="ascii")
    assert '| <system-reminder name="welcome">' in output
    assert "??" not in output


def test_the_check_fails_if_the_thread_is_lost_between_the_processes(monkeypatch):
    write_project, show, folders = demo.write_project, demo._show, []

    def show_then_lose_the_thread(*args):
        show(*args)
        for file in folders[0].glob("threads.sqlite*"):
            file.unlink()

    monkeypatch.setattr(demo, "write_project", lambda folder: folders.append(folder) or write_project(folder))
    monkeypatch.setattr(demo, "_show", show_then_lose_the_thread)
    monkeypatch.setattr(demo, "QUESTIONS", [demo.QUESTIONS[0]] * 3)  # The script can't start from the second.

    result = CliRunner().invoke(app, ["demo"])

    assert result.exit_code == 1
    assert "first turn only" in result.stderr
    assert "Checked" not in result.stdout


@pytest.fixture
def provider(monkeypatch):
    """A local server that speaks OpenAI's protocol: it gives its `replies` in turn, and then refuses."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            reply = server.replies.pop(0) if server.replies else None
            answer = {"choices": [{"message": {"role": "assistant", **reply}}]} if reply else {"error": "Wrong key."}
            self.send_response(200 if reply else 401)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(json.dumps(answer))))
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], []
        Thread(target=server.serve_forever, daemon=True).start()
        for variable in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        yield server
        server.shutdown()


def reading(path, id="c"):
    function = {"name": "read_file", "arguments": json.dumps({"path": str(path)})}
    return {"tool_calls": [{"id": id, "type": "function", "function": function}]}


def test_a_providers_model_gets_the_reminders_and_no_file_outside_the_project(provider, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    provider.replies += [reading(tmp_path / "private.txt"), {"content": "No idea."}, {"content": "Still none."}]

    result = CliRunner().invoke(app, ["demo", "--model", "openai:local"])

    assert result.exit_code == 0, result.output
    assert "scripted" not in result.stdout
    first, second, third = (request["messages"] for request in provider.requests)
    assert 'name="welcome"' in first[-1]["content"]
    assert second[-2]["content"] == "Outside the project"
    assert 'name="lost"' in second[-1]["content"]
    assert re.findall(r'name="(\w+)"', third[-1]["content"]) == ["brief"]


@pytest.mark.parametrize(
    ("replies", "error"),
    [
        ([], "AuthenticationError.*401"),
        ([{"content": "Only the first process gets an answer."}], "AuthenticationError.*401"),
        ([reading("prod.toml", f"c{step}") for step in range(50)], "kept calling tools"),
    ],
    ids=["first", "second", "endless"],
)
def test_a_model_that_fails_gets_an_error_and_no_traceback(provider, replies, error):
    provider.replies += replies
    result = CliRunner().invoke(app, ["demo", "--model", "openai:local"])
    assert isinstance(result.exception, SystemExit)
    assert re.search(f"Error: .*{error}", result.stderr)
