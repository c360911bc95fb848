"""Scoring holds by the calls that they stop, and what else a replay of many runs must not get wrong."""

from datetime import UTC, datetime

import pytest

from langgraph_reminders import Reminders, records, reminder, reminders_from, replay, replay_many
from langgraph_reminders._tools.replay.calls import CallScore
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import tool_requested


def hold(name, test):
    return reminder("Check the amount.", name=name, target="tool-call", when=tool_requested("refund", input=test))


LARGE, ODD = hold("large", lambda args: args["amount"] > 100), hold("odd", lambda args: args["amount"] % 2 == 1)


def row(*batches, **fields):
    """Every batch numbers its calls from 0, as some providers do."""
    messages = [{"role": "user", "content": "Refund me."}]
    for batch in batches:
        calls = [{"id": f"call_{n}", "name": name, "args": args} for n, (name, args) in enumerate(batch)]
        messages.append({"role": "assistant", "content": "", "tool_calls": calls})
        messages += [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in calls]
    return {"messages": [*messages, {"role": "assistant", "content": "Done."}], **fields}


def refund(amount):
    return "refund", {"amount": amount, "reason": "late"}


def figures(score):
    return score.wrong_held, score.wrong, score.right_held, score.right


ROWS = [
    row([("look", {})], [refund(20), refund(501)], expected=[{"name": "refund", "args": {"amount": 20.0}}]),
    row([refund(500)], [refund(8)], expected=[{"name": "refund", "kwargs": {"amount": 500}}]),
    row([refund(7)], expected=[]),
    row([refund(900)]),
]


def test_expected_actions_score_each_reminder_and_the_set():
    report = replay_many([LARGE, ODD], ROWS)

    assert figures(report.totals["large"].calls) == (1, 3, 1, 2)
    assert figures(report.totals["odd"].calls) == (2, 3, 0, 2)
    assert figures(report.calls) == (2, 3, 1, 2)
    assert report.as_dict()["calls"] == {
        "wrong": 3,
        "wrong_held": 2,
        "right": 2,
        "right_held": 1,
        "refused": 0,
        "refused_held": 0,
    }
    assert '"expected" scores 3 of 4 runs, for these tools: refund.' in report.notes
    assert "All together 2 of 3 1 of 2" in " ".join(str(report).split())
    assert "<td>All together</td><td>2 of 3</td>" in report._repr_html_()


@pytest.mark.parametrize(
    "action",
    [
        {"type": "function", "function": {"name": "refund", "arguments": '{"amount": 500}'}},
        {"name": "refund", "arguments": '{"amount": 500}'},
        {"name": "refund", "parameters": {"amount": 500}},
        {"name": "refund", "args": {"amount": "500"}},
    ],
)
def test_an_expected_action_is_read_as_a_logged_call_is(action):
    assert figures(replay_many(LARGE, [row([refund(500)], [refund(900)], expected=[action])]).calls) == (1, 1, 1, 1)


@pytest.mark.parametrize(
    "rule",
    [LARGE, *(tool_rule("refund", "No.", require="args.amount <= 100", enforce=each) for each in ("advise", "deny"))],
)
def test_each_call_of_a_batch_is_scored_though_their_texts_are_the_same(rule):
    rows = [row([refund(500), refund(5), refund(700)], [refund(900)], expected=[])]
    assert figures(replay_many(rule, rows).calls) == (3, 4, 0, 0)


def test_a_function_labels_calls_in_place_of_expected():
    def label(call, row):
        return call.input["amount"] <= row.get("limit", 100) if call.name == "refund" else None

    report = replay_many(LARGE, [*ROWS, row([refund(900)], limit=1000)], label_call=label)
    assert figures(report.calls) == (3, 3, 1, 4)
    with pytest.raises(TypeError, match="label_call must return True, False or None, not 'wrong'"):
        replay_many(LARGE, ROWS, label_call=lambda call, row: "wrong")


def test_label_call_gets_the_very_row():
    given, got = row([refund(500)], limit=1000), []
    replay_many(LARGE, [given, given["messages"]], label_call=lambda call, row: got.append(row))
    assert got[0] is given
    assert got[1] is given["messages"]


@pytest.mark.parametrize("result", [{"content": "Too much.", "status": "error"}, {"content": "Error: over the limit"}])
@pytest.mark.parametrize("label_call", [None, lambda call, row: False])
def test_calls_that_the_tool_refused_are_counted_apart(result, label_call):
    given = row([refund(500), refund(600)], [refund(5)], expected=[])
    given["messages"][3] |= result
    given["messages"][5] |= result

    report = replay_many(LARGE, [given], label_call=label_call)

    assert report.calls == CallScore(wrong=1, wrong_held=1, right=0, right_held=0, refused=2, refused_held=1)
    assert "All together 1 of 1 0 of 0 1 of 2" in " ".join(str(report).split())


def test_the_calls_that_are_scored_do_not_depend_on_the_rules():
    look, cancel = ("look", {}), ("cancel", {})
    rows = [
        row([look], [refund(20)], success=True, expected=["look", "refund"]),
        row([look], [look], [cancel], success=True, expected=["cancel"]),
        row([look], [refund(500)], [cancel], [("wipe", {})], success=False, expected=[]),
    ]
    holds = {
        tool: reminder("Wait.", target="tool-call", when=tool_requested(tool)) for tool in ("refund", "wipe", "look")
    }
    reports = {tool: replay_many(hold, rows) for tool, hold in holds.items()}

    scores = {tool: figures(report.calls) for tool, report in reports.items()}
    assert scores == {"refund": (1, 3, 1, 2), "wipe": (1, 3, 0, 2), "look": (0, 3, 0, 2)}
    assert any(note.startswith("Calls of look were held, but are not scored") for note in reports["look"].notes)


def test_a_call_that_waits_for_a_look_up_beside_it_counts_as_held():
    rule = tool_rule("refund", "Look first.", using=records("order", tools=["look"], key="amount"))
    rows = [row([("look", {"amount": 5}), refund(5)], expected=["look", "refund"])]
    assert figures(replay_many(rule, rows).calls) == (0, 0, 1, 2)


def test_there_is_no_score_without_labels_or_without_holds():
    assert replay_many(LARGE, ROWS[3:]).calls is None
    assert replay_many(reminder("Be brief."), ROWS).calls is None


def test_an_expected_that_is_no_list_of_actions_is_noted_and_its_run_is_still_replayed():
    report = replay_many(LARGE, [row([refund(500)], expected="It is refunded.")])
    assert (report.totals["large"].fired, report.calls) == (1, None)
    assert "Row 1 has 'It is refunded.'" in report.notes[-1]


def test_rollouts_are_ignored_for_a_source_too():
    def half(name):
        return reminder(f"Be {name}.", name=name, rollout=0.5)

    async def later(ctx):
        return half("calm")

    reminders = Reminders(
        [half("brief"), reminders_from(lambda ctx: [half("kind")]), reminders_from(later)], rollout=0.5
    )
    report = replay_many(reminders, [[f"Question {number}"] for number in range(12)])

    assert {name: usage.runs for name, usage in report.totals.items()} == {"brief": 12, "kind": 12, "calm": 12}
    assert next(iter(reminders)).rollout == 0.5


def test_a_log_with_no_times_is_replayed_by_the_sets_clock():
    then = datetime(2024, 5, 15, 15, tzinfo=UTC)
    reminders = Reminders(reminder("Old.", name="old", when=lambda ctx: ctx.now == then), clock=lambda: then)
    timed = [{"role": "user", "content": "Hi", "timestamp": "2030-01-01T00:00:00Z"}]

    assert [event.at for _, event in replay(reminders, ["Hi"]).events] == [then]
    assert [run.number for run in replay_many(reminders, [timed, ["Hi"]]).totals["old"].examples] == [2]
