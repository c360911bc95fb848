"""Failures that tools return as text, and text that only mentions one."""

import re
from itertools import count

import pytest
from langchain_core.messages import AIMessage, ToolMessage

from langgraph_reminders import Reminders, errors_in_text, mark_denied, outcome_of, reminder, replay
from langgraph_reminders.predicates import always, tool_output
from langgraph_reminders.testing import call, fired
from tests.support import follow

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    main()\nKeyError: 7\n'


def is_error(text, *patterns, name="run", artifact=None, **arguments):
    failed = reminder("Read it.", target="tool-output", when=tool_output(state="output-error"))
    reminders = Reminders(failed, classify_outcome=errors_in_text(*patterns) if patterns else None)
    asked = AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "1"}])
    return fired(reminders, ["Go.", asked, ToolMessage(text, tool_call_id="1", artifact=artifact)]) == ["Read it."]


@pytest.mark.parametrize(
    "text",
    [
        "Error: no such booking",
        "\n error: pathspec 'x' did not match",
        "ERROR could not connect",
        "Error executing tool 'pay':\n no card",
        "Error 404",
        "Error",
        "[Error] quota",
        "**Error:** quota",
        "❌ Error: quota",
        "<tool_use_error>No such file</tool_use_error>",
        "An error occurred while running the tool.",
        "requests.exceptions.ConnectionError: refused",
        "ValueError('no')",
        "fatal: not a git repository",
        '{"error": "no such user"}',
        '{\n "id": 7,\n "Error": {"code": 429}\n}',
        '{"content": [], "isError": true}',
        "{'error': 'no such user'}",
        "{'error': ConnectionError('refused')}",
        "{'error': 'no such user', 'id': 7}",
        '{"stdout": "", "exit_code": 2}',
        TRACEBACK,
        "Starting\n" + TRACEBACK,
        ("Starting\n" + TRACEBACK).replace("\n", "\r\n"),
        "<returncode>1</returncode>\n<output>\n</output>",
        "<returncode>-9</returncode>\n<output>\nexit code: 0\n</output>",
        "2 failed\n\nExit code: 1",
        "Exit code 127\nbash: x: command not found",
        "no\n[Command failed with exit code 2]\n[Output was truncated]",
        "Wall time: 1s\nProcess exited with code 1\nOutput:\na\nb\nc",
        "Command 'make' returned non-zero exit status 2.",
        "exitcode: 1 (execution failed)\nCode output:",
        "FAIL\nexit status 1",
        "returncode=3",
    ],
    ids=count(),
)
def test_a_reported_failure_is_an_error(text):
    assert is_error(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Errors: 0",
        "Error: None",
        "Error rate: 0.2%",
        "Error handling in Python, a guide",
        "error.log\nmain.py",
        "errors.py",
        "# Error\nThis page lists them.",
        "The last line said Error: none of it matters.",
        '{"error": null, "id": 7}',
        '{"error": "", "rows": [{"error": "old"}]}',
        '{"error": "a warning on stderr", "exit_code": 0}',
        '{"error": "cut o',
        "{'error': None}",
        "{'error': '', 'id': 7}",
        '[{"error": "a row of a table"}]',
        f"<returncode>0</returncode>\n<output>\n{TRACEBACK}</output>",
        f"{TRACEBACK}\n[Command succeeded with exit code 0]",
        "Exit code: 0\nOutput:\nProcess completed with exit code 1.",
        f"09:00 started\n{TRACEBACK}09:01 recovered",
        "def main():\n    exit_code = 1",
        "exit_code = 1",
        "#!/bin/sh\nexit 1",
        "Exit code 2 means that it was misused.",
    ],
    ids=count(),
)
def test_a_mention_is_no_error(text):
    assert not is_error(text)


@pytest.mark.parametrize(
    "contents", [TRACEBACK, "Error: disk full\nRetrying", '{\n  "error": "a fixture"\n}'], ids=count()
)
@pytest.mark.parametrize(
    "reading",
    [
        {"name": "read_file"},
        {"name": "Read"},
        {"name": "getFileContents"},
        {"command": "cd /app && tail -n 50 app.log"},
        {"artifact": {"exit_code": 0}},
    ],
    ids=count(),
)
def test_the_contents_of_a_file_are_no_error(contents, reading):
    assert is_error(contents)
    assert not is_error(contents, **reading)


def test_a_read_can_still_fail():
    assert is_error("Error: File 'a.log' not found", name="read_file")
    assert is_error("cat: a.log: No such file\n\nExit code: 1", command="cat a.log")
    assert is_error(TRACEBACK, command="cat a.txt && python a.py")


def test_extra_patterns_add_to_the_usual_ones():
    patterns = ("^Declined", re.compile("timed out", re.IGNORECASE))
    texts = ["Declined: card", "It Timed Out", "Error: no", "Not Declined"]
    assert [is_error(text, *patterns) for text in texts] == [True, True, True, False]


@pytest.mark.parametrize("pattern", ["(", "", "x|", 7, ["a"], re.compile(b"a")])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises((TypeError, ValueError), match=r"errors_in_text\(\): patterns must be regular expressions"):
        errors_in_text(pattern)


def test_a_denial_stays_a_denial():
    denied = mark_denied(ToolMessage("Error: not allowed", tool_call_id="1"), "Error: not allowed")
    assert errors_in_text("allowed")(outcome_of(denied)) is None


STATE = reminder(lambda ctx: ctx.tool_outcome.state, target="tool-output", when=always())


@pytest.mark.parametrize("is_async", [False, True])
def test_a_graph_sees_an_error_in_text_with_no_option(host, is_async):
    chat = host(STATE, follow([call("echo", text="Error: no card"), call("echo", text="Paid.")]), is_async=is_async)
    assert chat.say() == [[], ["output-error"], ["output-available"]]


def test_classify_outcome_overrides_the_text_only_where_it_has_a_verdict(host):
    def classify(outcome):
        return "output-available" if "expected" in outcome.text else None

    script = follow([call("echo", text="Error: as expected"), call("echo", text="Error: no card")])
    assert host(STATE, script, classify_outcome=classify).say() == [[], ["output-available"], ["output-error"]]


def test_replay_sees_an_error_in_text_with_no_option():
    failed = reminder("Read it.", name="failed", target="tool-output", when=tool_output(state="output-error"))
    conversation = [
        "Pay.",
        {"role": "ai", "tool_calls": [{"name": "pay", "args": {}, "id": "1"}]},
        ToolMessage("Error: no card", tool_call_id="1"),
    ]
    assert replay(failed, conversation).totals["failed"].fired == 1
