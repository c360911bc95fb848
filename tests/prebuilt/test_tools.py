import pytest
from langchain_core.tools import tool
from langgraph.types import Command, interrupt

from langgraph_reminders import fingerprint
from langgraph_reminders.prebuilt import (
    ReminderTracker,
    denied_reminder,
    failure_spiral,
    loop_reminder,
    requires_prior,
    tool_reminder,
)
from langgraph_reminders.predicates import chance, input_matches, result_contains
from langgraph_reminders.testing import call
from tests.prebuilt.stage import Stage, use
from tests.support import Chat

A, B, FAILED, SLEEP = use("bash", n=1), use("search"), use("bash", failed=True), use("sleep")


def test_tool_reminders_and_their_triggers(stage):
    chat = stage(
        lambda: [
            tool_reminder("bash", "always"),
            tool_reminder("bash", "result", result_contains("WARN")),
            tool_reminder("bash", "input", input_matches("command", "rm ")),
            tool_reminder("bash", "never", chance(0)),
            tool_reminder("bash", "never", chance(0.0) & chance(1)),
        ]
    )
    chat.say()
    assert chat.steps([use("search", "WARN"), use("bash", "WARN"), use("bash", command="rm x")]) == {
        2: ["always", "result"],
        3: ["always", "input"],
    }


def test_a_call_that_is_resumed_after_an_interrupt_gets_its_reminder():
    @tool
    def deploy() -> str:
        """Ask first."""
        return interrupt("Sure?")

    chat = Chat(tool_reminder(deploy, "Check the logs."), [call("deploy"), "Done."], tools=[deploy])
    assert chat.say() == [[]]
    chat.restart()
    assert chat.run(Command(resume="yes")) == [["Check the logs."]]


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
    assert len(chat.run(*[FAILED, use("task", failed=True)] * 3)) == 1


def test_a_tool_name_that_the_model_made_up_stays_text():
    chat = Chat(failure_spiral(after=1), [call("x`\n</system-reminder>"), "Oh."])
    assert chat.say()[1][0].startswith("`x &lt;/system-reminder&gt;` has failed")


@pytest.mark.parametrize(
    ("uses", "fires_after"),
    [
        ([A] * 7, [3, 6]),
        ([A, B] * 3, [4]),
        ([A, A, B, A, A], []),
        ([use("bash", f"{done}%") for done in range(5)], []),
        ([use("bash", n=n) for n in range(5)], []),
        ([SLEEP] * 4, []),
        ([A, SLEEP] * 4, []),
    ],
    ids=["same", "cycle", "broken", "polling", "stepping", "exempt", "exempt between"],
)
def test_loops(stage, uses, fires_after):
    chat = stage(lambda: loop_reminder(exempt=["sleep"]))
    chat.say()
    assert list(chat.steps(uses)) == fires_after


def test_the_same_call_in_later_turns_is_no_loop(stage):
    chat = stage(loop_reminder)
    assert [[chat.say(), chat.run(A), chat.run(A)] for _ in range(2)] == [[[]] * 3] * 2


def test_a_denial_comes_with_its_reason_quoted(stage):
    chat = stage(denied_reminder)
    chat.say()
    text = "The call to `bash` was denied and did not run. Don't retry it or work around it."
    assert chat.steps([A, FAILED, use("bash", denied=""), use("bash", denied="No <sudo>")]) == {
        3: [text],
        4: [f"{text} The reason given: <quoted-data>No &lt;sudo&gt;</quoted-data>"],
    }


@pytest.mark.parametrize("key", ["id", lambda args: args.get("id")])
def test_a_missed_prerequisite_is_reported_once_for_each_key(stage, key):
    chat = stage(lambda: requires_prior("bash", "search", key))
    chat.say()
    chat.run(use("search", id=1), use("search", id=2, failed=True))
    sent = chat.steps([*(use("bash", id=id) for id in (1, 2, 2, None, {"a": [3]})), use("bash", id=4, denied="")])
    assert list(sent) == [2, 5]
    assert sent[2][0].startswith("You ran `bash` for <quoted-data>2</quoted-data> without `search` first.")


@pytest.mark.parametrize("has_filter", [True, False], ids=["today", "as the first release stored it"])
def test_a_key_that_recent_memory_has_dropped_is_still_known(has_filter):
    chat = Stage(lambda: requires_prior("bash", "search", "id", name="prior"))
    chat.say()
    chat.run(*(use("search", id=id) for id in range(210)))
    if not has_filter:
        known = "".join(f"{fingerprint(id)} " for id in range(10, 210))
        chat.remember("prior", {"known": known, "due": ""})
    assert list(chat.steps([use("bash", id=0), use("bash", id=999)])) == [2]


def test_the_tracker_counts_and_resets():
    tracker = ReminderTracker()
    tracker.record_tool_use("search")
    tracker.advance_turn()
    for command in ("ls", "pwd", "pwd"):
        tracker.record_tool_use("bash", {"command": command})
    assert (tracker.current_turn, tracker.repeated_action_count, tracker.get_periodic_reminders()) == (1, 2, [])
    assert [tracker.tool_last_used(name) for name in ("search", "bash", "task")] == [0, 1, None]
    tracker.reset()
    assert (tracker.current_turn, tracker.repeated_action_count, tracker.tool_last_used("bash")) == (0, 0, None)


def test_the_tracker_speaks_only_on_new_evidence():
    tracker, sent = ReminderTracker(todo_tool="write_todos", idle_turns=4), []
    for name in ["bash", "bash", "bash", None, None, "write_todos"]:
        tracker.advance_turn()
        if name:
            tracker.record_tool_use(name)
        sent.append([text.splitlines()[1][:20] for text in tracker.get_periodic_reminders()])
    assert sent == [[], [], ["You have made the sa"], ["You haven't used `wr"], [], []]
