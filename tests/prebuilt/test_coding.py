"""The coding reminders' own logic. `test_deep_agent.py` runs them against real tools."""

import json
from itertools import chain

import pytest

from langgraph_reminders import Reminders
from langgraph_reminders.prebuilt import (
    coding_reminders,
    file_changed,
    file_churn,
    file_empty,
    file_truncated,
    partial_reads,
    prefer_edit,
    read_before_edit,
    temporal_reminder,
    untrusted_content,
    verify_after_change,
)
from langgraph_reminders.testing import tool_exchange
from tests.prebuilt.stage import Stage, use

TEST = use("execute")
CUT = "[Output was truncated due to size limits.]\n@@ lines 1-9 of 99 @@\ntext"


def read(path="/a.py", result="text", **args):
    return use("read_file", result, file_path=path, **args)


def edit(path="/a.py", **args):
    return use("edit_file", file_path=path, **args)


def write(path="/a.py", **args):
    return use("write_file", file_path=path, **args)


@pytest.mark.parametrize(
    ("declare", "uses", "fires_after"),
    [
        (read_before_edit, [read(), write("/b"), edit(), edit("/b"), edit("/c"), edit("/c")], [5]),
        (read_before_edit, [read("src/a"), edit("/src//x/../a"), edit(".\\src\\a"), edit("/a")], [4]),
        (read_before_edit, [read(failed=True), edit(denied=""), edit()], [3]),
        (lambda: read_before_edit(root="/repo"), [read("a"), edit("/repo/a"), edit("/a")], [3]),
        (file_churn, [*[edit()] * 4, edit("/b"), edit(failed=True), edit("a.py"), edit()], [7]),
        (lambda: file_churn(2), [edit(), TEST] * 3 + [edit(), edit()], [3, 8]),
        (prefer_edit, [write(), write("/b"), write(), edit(), write(), write()], [5]),
        (
            file_empty,
            [read(), read("/b", ""), read("/b", " \n"), read("/c", "\n"), read("/d", "", failed=True)],
            [2, 4],
        ),
        (file_truncated, [read(), read("/b", CUT), read("/b", CUT), read("/c", f"print('{CUT}')")], [2]),
        (partial_reads, [read(limit=20), read(), read("/b", limit=5), read(limit="20"), read(limit=5)], [5]),
        (partial_reads, [read(limit=20), edit()] * 3, []),
        (verify_after_change, [read(), edit(), write(), TEST, edit(failed=True)], [2, 3, 4]),
        (untrusted_content, [edit(), *[read()] * 22], [2, 23]),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_when_each_fires(stage, declare, uses, fires_after):
    chat = stage(declare)
    chat.say()
    assert list(chat.steps(uses)) == fires_after


@pytest.mark.parametrize("is_async", [False, True])
def test_a_changed_file_is_reported_once_until_it_is_read_again(stage, is_async):
    versions = {"/a.py": 1, "/b.py": 1}

    def version(path):
        if path not in versions:
            raise FileNotFoundError(path)
        return versions[path]

    async def async_version(path):
        return version(path)

    chat = stage(lambda: file_changed(async_version if is_async else version))
    assert [chat.say(), chat.run(read(), read("/b.py"))] == [[], []]
    versions["/a.py"] = 2
    assert chat.run(edit()) == []
    versions["/a.py"] = 3
    assert "<quoted-data>/a.py</quoted-data>." in chat.run(TEST)[0]
    versions["/a.py"] = 4
    assert [chat.run(TEST), chat.run(read()), chat.answer()] == [[], [], []]
    versions.clear()
    assert "<quoted-data>/b.py</quoted-data>, <quoted-data>/a.py</quoted-data>." in chat.say()[0]


@pytest.mark.parametrize(
    ("declare", "uses"),
    [
        (read_before_edit, lambda path: [edit(path)]),
        (lambda: file_churn(2), lambda path: [edit(path)] * 2),
        (lambda: prefer_edit(2), lambda path: [write(path)] * 2),
        (lambda: partial_reads(2), lambda path: [read(path, limit=5)] * 2),
        (file_empty, lambda path: [read(path, "")]),
        (file_truncated, lambda path: [read(path, CUT)]),
    ],
    ids=["unread", "churn", "rewritten", "partial", "empty", "truncated"],
)
def test_no_path_of_a_large_batch_is_overlooked(declare, uses):
    chat = Stage(declare)
    chat.say()
    assert len(chat.run(*chain.from_iterable(uses(f"/{number}") for number in range(200)))) == 200


def test_a_file_that_was_read_long_ago_and_compacted_away_counts_as_read():
    chat = Stage(read_before_edit, "compacted")
    chat.say()
    for start in 0, 150, 300:
        chat.run(*(read(f"/{number}") for number in range(start, start + 150)))
    [note] = chat.run(edit("/0"), edit("/220"), edit("/new"), read("/new"), edit("/449"))
    assert "/new" in note


def test_the_work_for_an_edit_does_not_grow_with_the_history():
    outcomes_read = []
    reminders = Reminders(coding_reminders(), classify_outcome=outcomes_read.append, strict=True)
    state, work = {"messages": [("user", "Refactor everything.")], "reminders": {}}, []
    for step in range(400):
        state["messages"] += tool_exchange("edit_file", file_path=f"/{step}.py")
        outcomes_read.clear()
        update = reminders.pre_model.invoke(state)
        assert f"/{step}.py" in str(update["messages"])
        state["reminders"] = update["reminders"]
        work.append(len(outcomes_read))
    assert sum(work[300:]) == sum(work[:100])


def test_other_tools_and_argument_names():
    chat = Stage(lambda: coding_reminders(read="search", edit=["bash"], path_key="path", root="/repo"))
    chat.say()
    assert list(chat.steps([use("search", path="a"), use("bash", path="/repo/a"), use("bash", path="b"), edit()])) == [
        3
    ]


@pytest.mark.parametrize(
    "odd", [None, 7, 1.5, "", "\0", "²", "é" * 9999, ["/a"], {"a": {}}], ids=lambda odd: ascii(odd)[:9]
)
def test_odd_arguments_raise_nothing(odd):
    chat = Stage(lambda: coding_reminders(version=len))  # A stage is strict.
    chat.say()
    chat.run(*(one(odd, limit=odd) for one in (edit, write, read)), read(odd, ""), read(odd, CUT), use("edit_file"))
    assert len(json.dumps(chat.state["reminders"])) < 5000


def test_the_ledger_stays_small_and_flat_over_thousands_of_files():
    reminders = Reminders([temporal_reminder(), coding_reminders(version=len)], strict=True)
    state, sizes = {"messages": [("user", "Refactor everything.")], "reminders": {}}, []
    for step in range(1, 1001):
        name, result = [("read_file", ""), ("read_file", CUT), ("edit_file", "ok"), ("write_file", "ok")][step % 4]
        exchanges = [tool_exchange(name, result, file_path=f"/{folder}/{step}.py", limit=9) for folder in "abc"]
        state["messages"] = [*state["messages"][-12:], *chain.from_iterable(exchanges)]
        state["reminders"] = reminders.pre_model.invoke(state)["reminders"]
        if step % 500 == 0:
            sizes.append(len(json.dumps(state["reminders"])))
    assert max(sizes) < min(32_000, 1.05 * sizes[0])
