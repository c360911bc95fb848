import _thread
import gzip
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest
from langchain_core.messages import convert_to_messages
from typer.testing import CliRunner

from langgraph_reminders import visible_messages
from langgraph_reminders._tools.cli import app
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import assert_prefixes, follow, new_notes, notes

pytest.importorskip("langchain")

CONFIG = Path("config/langgraph-reminders/config.toml")
ADD = call("calculate", operation="add", a=2, b=3)
RULES = """
[[reminder]]
name = "hello"
text = "Greet."
when = 'once("hello")'

[[reminder]]
name = "brief"
text = "Be brief."
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    Path("rules.toml").write_text(RULES)
    CONFIG.parent.mkdir(parents=True)


@pytest.fixture
def chat(monkeypatch):
    """Type some lines into a new run of the command. The result has the model's `requests` and their `notes`."""

    def chat(*lines, script=lambda _: "ok", options=("-r", "rules.toml")):
        model = ScriptedModel(script)
        monkeypatch.setattr("langgraph_reminders._tools.cli.chat.load_model", lambda name: model)
        typed = "".join(f"{line}\n" for line in lines)
        result = CliRunner().invoke(app, ["chat", "-m", "a:b", *options], input=typed, catch_exceptions=False)
        result.requests, result.notes = model.requests, list(map(new_notes, model.requests))
        return result

    return chat


def said(request):
    return [message.text for message in visible_messages(request[1:])]


def test_it_shows_reminders_tools_and_the_answer_in_order(chat):
    result = chat("2 + 3?", script=[ADD, "It is 5."])
    assert result.exit_code == 0
    assert result.stdout.splitlines()[2:-1] == [
        "you> 2 + 3?",
        "  ◆ hello (user, step 1): Greet.",
        "  ◆ brief (user, step 1): Be brief.",
        '  → calculate {"operation": "add", "a": 2, "b": 3}',
        "  ← 5",
        "It is 5.",
    ]


def test_the_starter_set_notices_failing_tools(chat):
    script = [call("calculate", operation="divide", a=a, b=0) for a in (1, 2)] + [call("roll_die", sides=1), "No."]
    result = chat("Divide by zero", script=script, options=())
    assert "has failed 2 times" in result.notes[2][0]
    assert "at least 2 sides" in result.requests[3][-1].text


def test_a_thread_survives_a_restart_and_others_start_afresh(chat):
    before, after = chat("one"), chat("two")
    assert "resumed after turn 1" in after.stdout
    assert after.notes == [["Be brief."]]
    assert said(after.requests[0]) == ["one", "ok", "two"]
    assert_prefixes(before.requests + after.requests)
    assert Path("data/langgraph-reminders/chat.sqlite").is_file()
    for option in ("--thread", "--db"):
        assert said(chat("three", options=(option, "other")).requests[0]) == ["three"]


def test_a_thread_of_the_last_release_goes_on(chat):
    """The sample is the chat of 0.3.0 after "2 + 3?", and a second turn whose last model call failed."""
    with closing(sqlite3.connect("old.sqlite")) as database:
        database.executescript(gzip.decompress((Path(__file__).parent / "chat-0.3.0.sql.gz").read_bytes()).decode())

    result = chat("/why", "again", options=("-r", "rules.toml", "--db", "old.sqlite"))

    assert "resumed after turn 1" in result.stdout
    assert "'hello' is latched" in result.stdout
    assert said(result.requests[0]) == ["2 + 3?", "", "5", "It is 5.", "again"]
    assert notes(result.requests[0]) == ["Greet.", "Be brief.", "Be brief."]


def test_a_held_call_and_a_withdrawn_answer_are_not_shown(chat):
    Path("rules.toml").write_text(
        '[[reminder]]\nname = "dice"\ntext = "No dice."\ntarget = "tool-call"\nwhen = \'tool_requested("roll_die")\'\n'
        '[[reminder]]\nname = "more"\ntext = "More."\ntarget = "finish"\nwhen = \'last_assistant_matches("Nope")\''
    )
    result = chat("Roll.", script=[call("roll_die"), "Nope.", "I may not roll."])
    assert result.stdout.splitlines()[3:-1] == [
        "  ◆ dice (tool-call, step 1): No dice.",
        "  ◆ more (finish, step 1): More.",
        "I may not roll.",
    ]


def test_a_rule_that_asks_does_not_end_the_turn_in_silence(chat):
    Path("rules.toml").write_text(
        '[[prebuilt]]\nuse = "tool_rule"\ntool = "calculate"\ntext = "No."\nrequire = "args.a > 5"\nenforce = "ask"'
    )
    assert "A rule asks a person" in chat("2 + 3?", script=lambda _: ADD).stdout


def test_mute_and_why(chat):
    result = chat("hi", "/mute brief", "/why", "again", "/unmute brief", "again")
    assert result.notes == [["Greet.", "Be brief."], [], ["Be brief."]]
    assert "· brief: is muted" in result.stdout
    assert "'hello' is latched" in result.stdout


def test_why_judges_a_message_without_sending_it(chat):
    Path("rules.toml").write_text('[[reminder]]\ntext = "Test first."\nwhen = \'content_includes("ship")\'')
    result = chat("/why hello", "/why ship it")
    assert result.stdout.index("content_includes('ship') is false") < result.stdout.index("◆ rules: fires")
    assert not result.requests


def test_remind_switches_now_and_is_remembered(chat):
    script = follow([ADD] * 4)
    result = chat("go", "/remind First", "go on", script=script)
    assert result.notes[4] == []
    assert "go on" in result.notes[9][0]
    assert "once more" in chat("once more", "/remind off", script=script).notes[4][0]
    assert chat("last", script=script).notes[4] == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            b'# Mine\r\nperiodic_reminder = false\r\nreminder_mode = "off"  # why\r\n',
            b'# Mine\r\nperiodic_reminder = true\r\nreminder_mode = "context"  # why\r\n',
        ),
        (b"# Tone\n[[reminder]]\ntext = 'a'", b"reminder_mode = \"context\"\n# Tone\n[[reminder]]\ntext = 'a'"),
        ("# Café\n".encode("utf-16"), 'reminder_mode = "context"\n# Café\n'.encode()),
    ],
)
def test_remind_keeps_the_rest_of_a_linked_config_file(chat, before, after):
    dotfile = Path("dotfile.toml").absolute()
    dotfile.write_bytes(before)
    CONFIG.symlink_to(dotfile)
    chat("/remind context")
    assert dotfile.read_bytes() == after
    assert CONFIG.is_symlink()


def test_remind_never_leaves_a_file_that_would_not_load(chat):
    CONFIG.write_text(text := '[[prebuilt]]\nuse = "periodic_reminder"')
    result = chat("/remind off", "go", script=follow([ADD] * 4))
    assert "could not be remembered" in result.stdout
    assert CONFIG.read_text() == text
    assert result.notes[4] == []


def test_mistyped_commands_get_a_hint_and_reach_no_model(chat):
    result = chat("/mut", "/mute breif", "/mute", "/remind contxt", "/remind", "", "/help", "//etc", "/quit", "unread")
    for hint in ("'/mute'?", "'brief'?", "one of hello, brief", "'context'?", "one of off, first", "/why [MESSAGE]"):
        assert hint in result.stdout
    assert list(map(said, result.requests)) == [["/etc"]]


@pytest.mark.parametrize(
    ("failure", "shown"), [(RuntimeError("overloaded"), "RuntimeError: overloaded"), (KeyboardInterrupt(), "Stopped.")]
)
def test_a_failed_turn_leaves_no_trace(chat, failure, shown):
    result = chat("one", "two", "three", script=[ADD, failure, "ok", failure])
    assert (result.exit_code, result.stdout.count(shown)) == (0, 2)
    assert said(result.requests[2]) == ["two"]
    assert result.notes[2] == ["Greet.", "Be brief."]
    assert said(chat("four").requests[0]) == ["two", "ok", "four"]


def test_a_ctrl_c_that_does_not_wake_a_waiting_thread_still_stops_the_answer(chat):
    released = Event()
    returned = []

    def ctrl_c():
        time.sleep(0.2)
        _thread.interrupt_main()  # Like a signal that came just before the wait, this ends no system call.

    def silent_provider(request):
        Thread(target=ctrl_c).start()
        try:
            released.wait(20)
        finally:
            returned.append(True)
        return "Too late."

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = chat("hi", script=silent_provider)
        assert returned == []  # The provider is still silent.
    finally:
        signal.signal(signal.SIGINT, before)
        released.set()
    assert "Stopped." in result.stdout
    assert "Too late." not in result.stdout


def test_a_vague_error_is_shown_with_its_cause(chat):
    failure = RuntimeError("Connection error.")
    failure.__cause__ = OSError("Connection refused")
    assert "Connection error. (Connection refused)" in chat("hi", script=[failure]).stdout


def test_a_model_that_never_finishes_is_stopped(chat):
    result = chat("go", script=lambda _: ADD)
    assert "had not finished after 50 steps" in result.stdout
    assert len(result.requests) == 50


def test_a_broken_file_in_a_folder_stops_the_start(chat):
    Path("rules").mkdir()
    Path("rules/a.toml").write_text("=")
    result = chat("hi", options=("-r", "rules"))
    assert (result.exit_code, result.requests) == (1, [])
    assert "a.toml: line 1" in result.stderr


def test_a_failing_reminder_is_shown_without_a_traceback(chat):
    Path("rules").mkdir()
    Path("rules/b.py").write_text("from langgraph_reminders import reminder\nreminders = reminder(lambda ctx: 1 / 0)")
    result = chat("hi", options=("-r", "rules"))
    assert "! b (user, step 1) failed: ZeroDivisionError" in result.stdout
    assert "Traceback" not in result.output
    assert len(result.requests) == 1


def test_the_model_s_text_stays_text(chat):
    assert r"[/red] \x1b[2J :smile:" in chat("hi", script=["[/red] \x1b[2J :smile:"]).stdout


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("-r", "rule.toml"), "Did you mean 'rules.toml'?"),
        (("-r", "window.toml"), "--context-window"),
        (("--db", "rules.toml"), "file is not a database"),
        (("--db", "rules.toml/a.sqlite"), "Choose another file with --db"),
        (("--thread", " "), "--thread is blank"),
    ],
)
def test_a_bad_start_is_one_clear_error(chat, options, complaint):
    Path("window.toml").write_text('[[prebuilt]]\nuse = "token_usage"')
    result = chat("hi", options=options)
    assert result.exit_code == 1
    assert complaint in result.stderr
    assert Path("rules.toml").read_text() == RULES


class Provider(BaseHTTPRequestHandler):
    """Speaks OpenAI's streaming chat API. The user's first word picks the behaviour."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        self.server.requests.append(messages)
        last = convert_to_messages(messages)[-1]
        word = "result" if last.type == "tool" else last.text.split()[0]
        self.send_response(401 if word == "refuse" else 200)
        self.end_headers()
        if word == "refuse":
            self.wfile.write(b'{"error": {"message": "Incorrect API key"}}')
        elif word == "result":
            self.send(content="It is ")
            self.send(content=f"{last.text}.")
        elif word == "stall":
            self.send(content="Thinking\n")
            self.server.closing.wait()
        else:
            arguments = "{]" if word == "garble" else json.dumps(ADD["args"])
            self.send(tool_calls=[{"index": 0, "id": "c1", "function": {"name": "calculate", "arguments": arguments}}])

    def send(self, **delta):
        chunk = {
            "id": f"r{len(self.server.requests)}",
            "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}],
        }
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *arguments):
        """Keep the test's output clean."""


@pytest.fixture
def provider(monkeypatch):
    pytest.importorskip("langchain_openai")
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests, server.closing = [], Event()
        for variable in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.mark.skipif(os.name == "nt", reason="Windows can't send SIGINT to one process.")
def test_the_real_command_against_a_provider(provider):
    # A shell's background job starts with Ctrl-C ignored, and would pass that on.
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    command = [sys.executable, "-c", start + "from langgraph_reminders._tools.cli import main; main()", "chat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen([*command, "-m", "openai:mock"], **pipes) as process:
        try:
            print("stall", file=process.stdin, flush=True)
            assert "Thinking\n" in iter(process.stdout.readline, "")  # Shown while the response is still open.
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate("refuse\ngarble\nadd them\n", timeout=120)
        finally:
            process.kill()
    assert process.returncode == 0
    for shown in ("Stopped.", "Incorrect API key", "malformed tool call", "It is 5."):
        assert shown in output
    assert "Traceback" not in output
    system, user, assistant, tool = provider.requests[-1]
    assert [one["role"] for one in (system, assistant, tool)] == ["system", "assistant", "tool"]
    assert user["content"][0]["text"].startswith('add them\n\n<system-reminder name="welcome">')
