"""What each prebuilt reminder expects."""

from functools import partial
from itertools import count

import pytest

from langgraph_reminders import parse_reminders
from langgraph_reminders.prebuilt import (
    coding_reminders,
    failure_spiral,
    file_changed,
    file_churn,
    file_truncated,
    loop_reminder,
    read_before_edit,
    repeated_failure,
    requires_prior,
    todo_reminder,
    verify_before_finish,
)
from langgraph_reminders.predicates import runs_command, tool_called
from tests.prebuilt.stage import CONDITIONS, Stage, use

READ, EDIT, WRITE = (use(name, file_path="/a.py") for name in ("read_file", "edit_file", "write_file"))
OTHER = use("read_file", file_path="/b.py")
CUT = use("read_file", "[Output was truncated", file_path="/a.py")
ANSWER = ()


def shell(command, failed=False, **args):
    return use("execute", "Oh no" if failed else "ok", failed=failed, command=command, **args)


MAKE = shell("make", failed=True)


def changed_once():
    versions = count()
    return lambda path: min(next(versions), 1)


def kinds(declare, steps, condition="sync"):
    """Take the steps, of which a list is one batch, and return the kinds of the events."""
    events = []
    chat = Stage(declare, condition, on_event=events.append)
    chat.say()
    for step in steps:
        chat.run(*step if isinstance(step, list) else [step]) if step else chat.answer()
    chat.say()  # The nodes learn of an answer only now.
    # A stage repeats the step that it stopped, and so its events.
    return [kind for kind, _ in dict.fromkeys((event.kind, event.firing_id) for event in events)]


# A reminder, what makes it fire, what follows it, and what doesn't.
CASES = {
    "verify": (verify_before_finish, [EDIT, ANSWER], [READ, shell("pytest", failed=True)], [shell("ls")]),
    "verify by predicate": (
        partial(verify_before_finish, verified=runs_command("tox")),
        [EDIT, ANSWER],
        [shell("tox")],
        [shell("pytest")],
    ),
    "read": (read_before_edit, [EDIT], [OTHER, READ], [OTHER, WRITE]),
    "read in the shell": (partial(read_before_edit, root="/src"), [shell("sed -i 1d a")], [shell("cat /src/a")], []),
    "read too late": (read_before_edit, [EDIT], [OTHER, OTHER, READ], [OTHER, OTHER, OTHER, READ]),
    "read, held": (partial(read_before_edit, hold=True), [EDIT], [READ, EDIT], [EDIT, READ]),
    "changed": (lambda: file_changed(changed_once()), [READ], [READ], [EDIT, OTHER]),
    "truncated": (file_truncated, [CUT], [use("read_file", file_path="a.py", offset=100)], [CUT, OTHER]),
    "truncated, searched": (file_truncated, [CUT], [shell("grep x a.py")], [shell("grep x b.py")]),
    "churn": (partial(file_churn, 2), [EDIT] * 2, [READ], [EDIT, OTHER]),
    "prior": (
        partial(requires_prior, "bash", "search", "id"),
        [use("bash", id=1)],
        [use("search", id=1)],
        [use("search", id=2), use("search", id=1, failed=True), use("bash", id=1)],
    ),
    "loop": (loop_reminder, [READ] * 3, [OTHER], [READ, OTHER]),
    "loop, answered": (loop_reminder, [READ] * 3, [], [use("read_file", "News", file_path="/a.py")]),
    "loop of two": (loop_reminder, [READ, OTHER] * 2, [EDIT], [READ]),
    "loop of batches": (loop_reminder, [[READ, OTHER]] * 3, [[EDIT, WRITE]], [[EDIT, READ]]),
    "loop, reworded": (loop_reminder, [shell("ls", note=n) for n in "abc"], [READ], [shell("ls", note="d")]),
    "spiral": (failure_spiral, [MAKE] * 3, [shell("make -B")], [shell("make"), READ]),
    "repeated": (repeated_failure, [MAKE, READ, MAKE], [EDIT, shell("make")], [MAKE, EDIT]),
    "todo": (partial(todo_reminder, after_steps=2), [READ] * 2, [use("write_todos")], [READ]),
}


@pytest.mark.parametrize("case", CASES)
def test_followed_and_ignored_are_told(case):
    declare, before, followed, ignored = CASES[case]
    assert kinds(declare, before + followed) == ["fired", "followed"]
    assert kinds(declare, before + ignored) == ["fired", "ignored"]


@pytest.mark.parametrize("condition", CONDITIONS[1:])
@pytest.mark.parametrize("case", ["read", "loop of batches", "prior"])
def test_a_verdict_outlasts_restarts_and_summaries(case, condition):
    declare, before, followed, ignored = CASES[case]
    assert [kinds(declare, before + after, condition)[1:] for after in (followed, ignored)] == [
        ["followed"],
        ["ignored"],
    ]


@pytest.mark.parametrize(
    ("options", "after", "verdict"),
    [
        ({"within": 2}, [READ, OTHER], "followed"),
        ({"expect": tool_called("search")}, [OTHER], "ignored"),
        ({"expect": tool_called("search")}, [READ, OTHER, use("search")], "followed"),
        ({"expect": tool_called("search"), "within": 1}, [OTHER, use("search")], "ignored"),
    ],
)
def test_ones_own_expectation_wins(options, after, verdict):
    assert kinds(partial(loop_reminder, **options), [READ] * 3 + after) == ["fired", verdict]


@pytest.mark.parametrize(("setting", "verdict"), [("", "ignored"), ("within = 2", "followed")])
def test_so_it_does_in_toml(setting, verdict):
    declare = partial(parse_reminders, f'[[prebuilt]]\nuse = "loop_reminder"\n{setting}')
    assert kinds(declare, [READ] * 4 + [OTHER]) == ["fired", verdict]


@pytest.mark.parametrize(("tool", "verdict"), [("search", "followed"), ("sleep", "ignored")])
def test_the_coding_set_knows_which_of_ones_own_tools_reads(tool, verdict):
    def declare():
        return coding_reminders(read="search", edit="sleep", version=changed_once())

    assert kinds(declare, [use("search", file_path="/a.py"), use(tool, file_path="/a.py")]) == ["fired", verdict]
