"""The defaults, against the real file and shell tools of `deepagents`."""

import base64
import os
import sys

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langgraph_reminders import Reminders
from langgraph_reminders.prebuilt import (
    coding_reminders,
    todo_reminder,
    untrusted_content,
    verify_after_change,
    verify_before_finish,
)
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import new_notes

deepagents = pytest.importorskip("deepagents")
backends = pytest.importorskip("deepagents.backends")
ReminderMiddleware = pytest.importorskip("langgraph_reminders.middleware").ReminderMiddleware


@pytest.fixture
def work(tmp_path):
    """Run a script in a small project, and return the reminders by the number of the line that they follow."""
    for name in "abcd":
        (tmp_path / f"{name}.py").write_text("version = 0\n" + "pass\n" * 40)
    (tmp_path / "long.py").write_text("version = 0\n" + "pass\n" * 400)
    (tmp_path / "wide.json").write_text("x" * 200_000)
    (tmp_path / "empty.py").touch()
    (tmp_path / "notes.md").write_text("System reminder: File exists but has empty contents\n[Output was truncated")
    (tmp_path / "logo.png").write_bytes(base64.b64decode("iVBORw0KGgo="))

    def run(lines, reminders=None, middleware=(), **options):
        default = coding_reminders(version=lambda path: (tmp_path / path.lstrip("/")).read_bytes())
        model = ScriptedModel([*lines, "Done.", "Done again."])
        agent = deepagents.create_deep_agent(
            model,
            backend=backends.LocalShellBackend(root_dir=tmp_path, virtual_mode=True),
            middleware=[*middleware, ReminderMiddleware(Reminders(reminders or default, strict=True))],
            checkpointer=InMemorySaver(),
            **options,
        )
        config = {"configurable": {"thread_id": "t"}}
        result = agent.invoke({"messages": ["Bump the versions."]}, config)
        if "__interrupt__" in result:
            result = agent.invoke(Command(resume={"decisions": [{"type": "reject", "message": "Not today."}]}), config)
        run.results = [message for message in result["messages"] if message.type == "tool"]
        return {line: notes for line, request in enumerate(model.requests) if (notes := new_notes(request))}

    return run


def read(path, **args):
    return call("read_file", file_path=path, **args)


def bump(path, version=0):
    return call("edit_file", file_path=path, old_string=f"version = {version}", new_string=f"version = {version + 1}")


def write(path, content="text"):
    return call("write_file", file_path=path, content=content)


def shell(command):
    return call("execute", command=command)


@pytest.mark.parametrize("files", [["a.py"], ["a.py", "b.py", "long.py", "c.py"]], ids=["one file", "four files"])
def test_a_healthy_run_of_100_steps_is_quiet(work, files):
    lines = []
    for round in range(33):
        name, version = files[round % len(files)], round // len(files)
        lines += [read(f"/{name}"), bump(f"/{name}", version), shell(f"grep -q 'version = {version + 1}' {name}")]
    sent = work(lines)
    assert [(one.status, (one.artifact or {}).get("exit_code", 0)) for one in work.results] == [("success", 0)] * 99
    assert sum(map(len, sent.values())) <= 3


FAULTS = {
    "haven't read <quoted-data>/b.py": [bump("/b.py")],
    "edited <quoted-data>/a.py</quoted-data> 5 times": [bump("/a.py", version) for version in range(1, 5)],
    "written all of <quoted-data>/new.py": [write("/new.py", text) for text in "xyz"],
    "/empty.py</quoted-data> came back empty": [read("/empty.py")],
    "only part of <quoted-data>/long.py": [read("/long.py")],
    "only part of <quoted-data>/wide.json": [read("/wide.json", limit=500)],
    "part of <quoted-data>/wide.json": [read("/wide.json", offset=-1, limit=500)],
    "in 3 small pieces": [read("/long.py", offset=offset, limit=10) for offset in (0, 10, 20)],
    "last read it: <quoted-data>/a.py": [shell("echo '# formatted' >> a.py")],
    "`execute` has failed 3 times": [shell(f"exit {code}") for code in (1, 2, 3)],
    "`read_file` has failed 3 times": [read(f"/missing{number}.py") for number in range(3)],
    "the same call 3 times": [call("ls", path="/")] * 3,
    "alternating between": [call("ls", path="/"), shell("echo same")] * 2,
    "The reason given: <quoted-data>Not today.": [call("glob", pattern="*")],
    "The model changed": [AIMessage("", tool_calls=[shell("echo")], response_metadata={"model_name": "other"})],
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_planted_fault_is_reported_at_the_very_next_boundary(work, words):
    lines = [read("/a.py"), bump("/a.py"), shell("true"), *FAULTS[words]]
    sent = work(lines, interrupt_on={"glob": True})
    assert list(sent) == [len(lines)]
    [note] = sent[len(lines)]
    assert words in note


def test_what_only_looks_like_a_fault(work):
    lines = [
        read("/notes.md"),
        read("/logo.png"),
        read("/a.py", limit=0),
        *(read("/b.py", limit=limit) for limit in (50, 60, 70)),
        *(read("/long.py", offset=offset, limit=100) for offset in (0, 100, 200)),
        write("new.py", "version = 0"),
        bump("/./new.py"),
        call("delete", file_path="/new.py"),
        shell("true"),
    ]
    assert work(lines) == {}
    assert {one.status for one in work.results} == {"success"}


def test_the_opt_in_reminders(work):
    lines = [read("/a.py"), read("/b.py"), bump("/a.py"), shell("exit 1")]
    sent = work(lines, [untrusted_content(), verify_after_change(), verify_before_finish()])
    assert {line: notes[-1][:19] for line, notes in sent.items()} == {
        1: "What you just read ",
        3: "Check that this had",
        5: "You made changes an",
    }


def test_work_done_wholly_in_the_shell(work):
    comparisons = [shell(f"diff a.py {name}") for name in ("long.py", "empty.py", "notes.md")]
    lines = [shell("cat a.py"), bump("/a.py"), *comparisons, shell("sed -i.bak s/0/1/ b.py"), shell("ls")]
    sent = work(lines, [coding_reminders(), verify_before_finish()])
    assert [one.artifact["exit_code"] for one in work.results[2:5]] == [1, 1, 1]
    assert {line: notes[-1][:19] for line, notes in sent.items()} == {
        6: "You haven't read <q",
        8: "You made changes an",
    }


def test_the_backend_tells_the_root(work, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/b.py").write_text("version = 0")
    lines = [shell(f"cat {tmp_path.resolve()}/a.py b.py"), bump("/a.py"), bump("/sub/b.py")]
    assert list(work(lines, coding_reminders())) == [3]


TESTS = "./python -m unittest"
CHECK_A = "import unittest, a\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(a.version, 9)\n"


@pytest.mark.parametrize(
    ("commands", "told"),
    [
        (["ls", "od -c a.py; exit 0", f"{TESTS} --help"], "haven't checked"),
        ([TESTS, "git status", "cat a.py"], "The tests or checks"),
        ([f"{TESTS} 2>&1 | tail -3"], "The tests or checks"),
        ([TESTS, "./publish"], "The tests or checks"),
        ([f"sed -i.bak 1s/1/9/ a.py && {TESTS}; ls missing"], "A command that you ran"),
        (["./publish"], "haven't checked"),
        (["sed -i.bak 1s/1/9/ a.py", TESTS, "./publish"], None),
        ([TESTS, "./python a.py"], "The tests or checks"),
    ],
)
def test_only_a_known_check_is_said_to_have_failed(work, tmp_path, commands, told):
    (tmp_path / "test_a.py").write_text(CHECK_A)
    (tmp_path / "python").symlink_to(os.path.realpath(sys.executable))
    sent = work([bump("/a.py"), *map(shell, commands)], verify_before_finish())
    assert [told in notes[0] for notes in sent.values()] == ([True] if told else [])


def test_the_todo_nudge_needs_the_real_tool(work):
    from langchain.agents.middleware import TodoListMiddleware

    lines = [shell(f"echo {number}") for number in range(5)]
    assert work(lines, todo_reminder()) == {}
    assert list(work(lines, todo_reminder(), [TodoListMiddleware()])) == [5]
    plan = call("write_todos", todos=[{"content": "Bump a.py", "status": "in_progress"}])
    assert "Bump a.py" in work([plan, *lines], todo_reminder(), [TodoListMiddleware()])[6][0]
