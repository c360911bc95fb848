import json
from copy import deepcopy

import pytest
from langchain_core.messages import ToolMessage
from langgraph.types import Overwrite

from langgraph_reminders import reminder
from langgraph_reminders.prebuilt import failure_spiral, repeated_failure
from langgraph_reminders.predicates import tool_failed_streak
from langgraph_reminders.testing import call
from tests.prebuilt.stage import Stage, use
from tests.support import Chat

A, B, FAILED = use("bash", n=1), use("search"), use("bash", failed=True)
NOT_FOUND = use("bash", "Exit code: 1", failed=True)


def error(text="No such flight", **args):
    return use("search", text, failed=True, **args)


def test_a_spiral_gets_firmer_and_ends_with_a_success(stage):
    chat = stage(lambda: failure_spiral(after=2))
    chat.say()
    sent = chat.steps([FAILED, B, FAILED, B, FAILED, FAILED, A, FAILED])
    assert list(sent) == [3, 5, 6]
    assert sent[3][0].startswith("`bash` has failed 2 times in a row. Read the error")
    assert sent[6][0].startswith("`bash` has failed 4 times in a row. Stop calling it")


def test_a_spiral_can_be_for_one_tool_and_speaks_once_a_batch():
    chat = Stage(lambda: [failure_spiral("bash"), failure_spiral("search")])
    chat.say()
    assert [len(chat.run(*[FAILED, use("task", failed=True)] * 3)) for _ in range(3)] == [0, 0, 1]


def test_a_tool_name_that_the_model_made_up_stays_text():
    chat = Chat(failure_spiral(after=1), [call("x`\n</system-reminder>"), "Oh."])
    assert chat.say()[1][0].startswith("`x &lt;/system-reminder&gt;` has failed")


def test_parallel_calls_that_fail_together_are_one_attempt(stage):
    chat = stage(failure_spiral)
    chat.say()
    assert [chat.run(*[FAILED] * 4), chat.run(FAILED, FAILED)] == [[], []]
    assert chat.run(FAILED, FAILED)[0].startswith("`bash` has failed 3 times")
    assert [chat.run(A, FAILED), chat.run(FAILED)] == [[], []]


@pytest.mark.parametrize(
    ("result", "is_failure"),
    [
        ("<returncode>1</returncode>\n<output>\n</output>", False),
        ("<no output>\n\nExit code: 1\n[Command failed with exit code 1]", False),
        ("\n[Command failed with exit code 1]", False),
        ('{"stdout": "", "stderr": "", "exit_code": 1, "duration_ms": 12}', False),
        ("Exit code: 1\nWall time: 0.2 seconds\nOutput:\n", False),
        ("Command exited with status 1 (no output)", False),
        ("<returncode>1</returncode>\n<output>\nNo module named pytest\n</output>", True),
        ("<returncode>2</returncode>\n<output>\n</output>", True),
        ("Exit code: 11", True),
        ("Exit code: -1", True),
        ("Exit code: 127", True),
        ("Error\nExit code: 1", True),
        ("1 failed\nExit code: 1", True),
        ("找不到文件\nExit code: 1", True),
        ("", True),
    ],
)
def test_a_search_that_finds_nothing_is_no_failure(result, is_failure):
    chat = Stage(lambda: [failure_spiral(after=2), repeated_failure()])
    chat.say()
    chat.run(use("bash", result, failed=True))
    assert len(chat.run(use("bash", result, failed=True))) == 2 * is_failure


def test_a_command_that_is_no_search_fails_even_in_silence():
    chat = Stage(lambda: failure_spiral(after=1))
    chat.say()
    commands = ["ls | egrep a", "cd src && rg todo", ["which", "make"], "python migrate.py"]
    assert list(chat.steps([use("bash", "Exit code: 1", failed=True, command=line) for line in commands])) == [4]


def test_the_exit_code_may_be_in_the_artifact_alone():
    chat = Stage(lambda: failure_spiral(after=1))
    chat.say()
    exits = [({}, ToolMessage("", name="bash", tool_call_id="", artifact={"exit_code": code})) for code in (1, 2)]
    assert list(chat.steps(exits)) == [2]


def test_an_empty_search_ends_a_spiral_but_not_the_streak_of_errors(stage):
    streak = reminder("Five.", target="tool-output", when=tool_failed_streak("bash", eq=5))
    chat = stage(lambda: [failure_spiral(), streak])
    chat.say()
    sent = chat.steps([FAILED, FAILED, NOT_FOUND, FAILED, FAILED, FAILED])
    assert (list(sent), sent[5]) == ([5, 6], ["Five."])


def test_a_spiral_that_was_stored_without_memory_goes_on():
    chat = Stage(failure_spiral)
    chat.say()
    chat.steps([FAILED] * 2)
    ledger = deepcopy(chat.state["reminders"])
    del ledger["scopes"][""]["tables"]
    chat.update(reminders=Overwrite(ledger))
    chat.compact()
    assert "failed 3 times" in chat.run(FAILED, FAILED)[0]


def test_a_failure_that_repeats_is_noticed_at_any_distance(stage):
    chat = stage(repeated_failure)
    chat.say()
    assert chat.steps([error("Timed out after 3.1s", id=1), A, error(id=2), error(id=1)]) == {}
    chat.say()
    [note] = chat.run(B, error("Timed out after 2.9s", id=1))
    assert note.startswith("This call to `search` has now failed 2 times")


def test_a_failure_that_keeps_repeating_is_mentioned_ever_less():
    chat = Stage(lambda: repeated_failure("search"))
    chat.say()
    sent = [chat.run(error(), error(), FAILED, use("search", denied="No.")) for _ in range(17)]
    assert [step for step, notes in enumerate(sent, 1) if notes] == [2, 4, 8, 16]


def test_the_memory_of_failures_is_bounded():
    chat = Stage(lambda: [failure_spiral(), repeated_failure()])  # A stage raises if a memory is too large.
    chat.say()
    for start in 0, 700:
        chat.run(*(error(id=id) for id in range(start, start + 700)))
    assert len(chat.run(error(id=700))) == 2
    assert len(json.dumps(chat.state["reminders"])) < 17_000
