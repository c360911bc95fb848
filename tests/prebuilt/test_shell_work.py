"""The coding reminders and the detectors, for an agent that works through the shell and patches."""

import pytest
from langchain.agents.middleware import before_model
from langchain_core.messages import RemoveMessage

from langgraph_reminders import Effects, Reminders, ResultTable, reminder
from langgraph_reminders.prebuilt import (
    coding_reminders,
    failure_spiral,
    file_changed,
    file_churn,
    loop_reminder,
    partial_reads,
    prefer_edit,
    read_before_edit,
    repeated_failure,
)
from langgraph_reminders.predicates import tool_requested
from langgraph_reminders.testing import call, fired, tool_exchange
from tests.agents import Agent
from tests.prebuilt.stage import Stage, use
from tests.support import Chat

SED = "sed -i s/1/2/ a.py"


def shell(command, result="ok", code=0):
    return use(
        "execute",
        f"{result}\n[Command failed with exit code {code}]" if code else result,
        failed=bool(code),
        command=command,
    )


def edit(path="/a.py"):
    return use("edit_file", file_path=path)


def steps_that_fire(declare, uses):
    chat = Stage(declare)
    chat.say()
    return list(chat.steps(uses))


@pytest.mark.parametrize(
    ("declare", "uses", "fires_after"),
    [
        (read_before_edit, [shell("cat conf.py"), edit("/conf.py")], []),
        (read_before_edit, [shell("cd src && head a.py"), edit("/src/a.py"), edit()], [3]),
        (read_before_edit, [shell("cat a.py missing", code=1), edit()], []),
        (read_before_edit, [shell("cat src/*.py"), edit("/src/a.py"), edit()], [3]),
        (read_before_edit, [shell("ls a.py"), shell(SED), shell(SED)], [2]),
        (read_before_edit, [shell(f"cat a.py && {SED}"), shell("echo x >> log"), shell("sed -i 1d *.c")], []),
        (lambda: read_before_edit(root="/repo"), [use("read_file", file_path="/repo/a.py"), shell(SED)], []),
        (read_before_edit, [shell("cd web && cat b.ts"), edit("/srv/shop/web/b.ts"), edit("/srv/shop/b.ts")], [3]),
        (read_before_edit, [use("read_file", file_path="/srv/shop/a.py"), shell(SED), shell(f"cd x; {SED}")], [3]),
        (read_before_edit, [use("read_file", file_path="/a.py"), edit("/web/a.py")], [2]),
        (lambda: file_churn(3), [shell(SED), edit(), shell(SED, code=1), shell(f"{SED} && pytest", code=1)], [4]),
        (lambda: file_churn(2), [shell(SED)] * 4 + [shell(SED), shell("pytest"), shell(SED)], [2, 4]),
        (prefer_edit, [shell("cat > a.py <<EOF\nx\nEOF")] * 3, [3]),
        (prefer_edit, [shell("pytest > out.log")] * 3, []),
        (partial_reads, [use("read_file", file_path="/a.py", limit=5), shell(SED)] * 3, []),
    ],
)
def test_files(stage, declare, uses, fires_after):
    chat = stage(declare)
    chat.say()
    assert list(chat.steps(uses)) == fires_after


def test_a_patch_is_held_for_each_file_that_was_not_read():
    patch = "".join(f"*** Update File: {name}\n@@\n" for name in "abc")
    script = [call("bash", command="cat b"), call("apply_patch", input=patch), "I will read them."]
    [note] = Chat(read_before_edit(hold=True), script).say()[2][-1:]
    assert "haven't read <quoted-data>/a</quoted-data>, <quoted-data>/c</quoted-data>, but" in note


def test_a_function_describes_a_tool_of_ones_own():
    def effects(call):
        return Effects(edits=[call.input["module"]]) if call.name == "refactor" else None

    [note] = fired(coding_reminders(effects=effects), ["Go.", tool_exchange("refactor", module="a.py")])
    assert "haven't read <quoted-data>/a.py" in note


def test_a_file_that_the_shell_shows_has_been_read_again():
    versions = {"/a.py": 1}
    chat = Stage(lambda: file_changed(versions.get))
    chat.say()
    chat.run(use("read_file", file_path="/a.py"))
    versions["/a.py"] = 2
    assert chat.run(shell(f"{SED} && cat a.py b.py")) == []
    versions["/a.py"] = 3
    assert len(chat.run(shell(SED))) == 1


@pytest.mark.parametrize(("condition", "fires_after"), [("sync", [2]), ("compacted", [])])
def test_a_read_that_the_table_dropped_is_looked_up_in_the_history_or_unknown(condition, fires_after):
    chat = Stage(read_before_edit, condition)
    chat.say()
    chat.run(shell("cat " + " ".join(map(str, range(700)))))
    assert list(chat.steps([edit("/0"), edit("/new"), edit("/699")])) == fires_after


@pytest.mark.parametrize(
    ("command", "output", "code", "is_failure"),
    [
        ("diff a b", "1c1\n< error: 1\n---\n> 2", 1, False),
        ("cd src && git diff --exit-code", "diff --git a/a b/a", 1, False),
        ("cmp a b", "a b differ: byte 1, line 1", 1, False),
        ("grep -c x a", "0", 1, False),
        ("[ -f a ] && echo yes", "", 1, False),
        ("pytest | grep FAILED", "", 1, False),
        ("diff a b", "diff: a: No such file or directory", 2, True),
        ("cd nowhere && diff a b", "[stderr] /bin/sh: 1: cd: can't cd to nowhere", 1, True),
        ("find nowhere", "find: 'nowhere': No such file or directory", 1, True),
        ("make && diff a b", "Undefined symbol", 1, True),
        ("diff a b; pytest", "1 failed", 1, True),
        ("python find.py", "", 1, True),
        ("go test ./... 2>&1 | tail", "--- FAIL: TestTax (0.00s)", 0, True),
        ("npx tsc | head -3", "a.ts(1,1): error TS2304: Cannot find name 'x'.", 0, True),
        ("pytest | tail -1", "4 passed, 1 xfailed in 0.1s", 0, False),
        ("cat ci.log | tail -1", "2 failed in 0.1s", 0, False),
    ],
)
def test_an_exit_code_may_mislead(command, output, code, is_failure):
    uses = [shell(command, output, code)] * 3
    assert steps_that_fire(lambda: [failure_spiral(), repeated_failure()], uses) == [2, 3] * is_failure


@pytest.mark.parametrize(
    ("between", "errors", "fires"),
    [
        (edit(), "abc", False),
        (shell(SED), "abc", False),
        (edit(), "aaa", True),
        (edit(), "abab", True),
        (use("read_file", file_path="/a.py"), "abc", True),
    ],
)
def test_a_new_error_after_a_change_is_progress(stage, between, errors, fires):
    chat = stage(failure_spiral)
    chat.say()
    tests = [
        use("bash", f"test_{error} failed in 0.{n}s", failed=True, command="pytest") for n, error in enumerate(errors)
    ]
    assert bool(chat.steps([one for test in tests for one in (between, test)])) is fires


def test_a_change_and_its_test_may_be_one_call():
    assert steps_that_fire(failure_spiral, [shell(f"{SED} && pytest", error, 1) for error in "abcd"]) == []


@pytest.mark.parametrize(
    ("declare", "one", "words"),
    [
        (lambda: failure_spiral(after=1), shell("make", code=2), "`execute` has failed once. Read"),
        (lambda: file_churn(1), edit(), "</quoted-data> once. Read"),
        (lambda: partial_reads(1), use("read_file", file_path="/a", limit=5), "in a small piece."),
    ],
)
def test_a_count_of_one_reads_well(declare, one, words):
    chat = Stage(declare)
    chat.say()
    assert words in chat.run(one)[0]


def test_tables_of_ones_own_go_beside_those_of_a_prebuilt():
    own = ResultTable("own", lambda rows, batch: rows.update(last=batch[-1].name))
    spiral = failure_spiral(after=1, using=[own], text=lambda ctx: own.rows(ctx)["last"])
    assert fired(Reminders(spiral, strict=True), ["Go.", tool_exchange("make", failed=True)]) == ["make"]


@pytest.mark.parametrize(
    ("tool", "arguments", "is_loop"),
    [
        ("check_status", lambda n: {"job": 7, "note": f"Checking, try {n}"}, True),
        ("bash", lambda n: {"command": "ls", "description": f"Look {n}"}, True),
        ("write_file", lambda n: {"file_path": f"/{n}", "note": "Next"}, False),
        ("write_file", lambda n: {"file_path": "/a", "content": str(n)}, False),
        ("task", lambda n: {"description": f"Fix fault {n}"}, False),
        ("takeNote", lambda n: {"note": f"Fact {n}"}, False),
        ("create_issue", lambda n: {"project": 7, "description": f"Fault {n}"}, False),
    ],
)
def test_a_reworded_remark_makes_no_new_call(tool, arguments, is_loop):
    calls = [tool_exchange(tool, "ok", **arguments(n)) for n in range(20)]
    assert [bool(fired(loop_reminder(), ["Go.", calls[:count]])) for count in (2, 3)] == [False, is_loop]


def test_counts_are_kept_when_a_batch_is_removed_unseen():
    def trim(state, runtime):
        gone = state["messages"][1:] if state["messages"][-1].text == "gone" else []
        return {"messages": [RemoveMessage(message.id) for message in gone]}

    guard = reminder("No.", target="tool-call", when=tool_requested("rm"), enforce="deny")
    script = [call("bash", command="false"), call("echo", text="gone"), call("bash", command="false"), "Done."]
    agent = Agent([guard, repeated_failure()], script, before=[before_model(trim)], strict=True)
    assert "has now failed 2 times" in agent.say()[-1][0]
