"""Who is compared with whom, and what is claimed."""

import json
from math import sqrt
from statistics import stdev
from uuid import uuid4

import pytest

from langgraph_reminders import Reminders, effect, reminder
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import tool_requested
from langgraph_reminders.testing import Run, call
from tests.support import Chat
from tests.tools.effect.generated import draw, firing, successes, trial

NEW_FIELDS = ("firing_id", "rollout", "set_rollout", "call_id", "presumed")


def test_success_gets_newcombes_interval_at_the_width_for_repeated_looks():
    row = effect(*trial(successes(56, 70), successes(24, 80))).rows["r"]
    assert (row.treated, row.control, row.verdict, row.more_threads) == (70, 80, "helps", None)
    for found in row.followed, row.outcome:
        assert (found.treated, found.control, found.difference) == pytest.approx((0.8, 0.3, 0.5))
        assert found.interval == pytest.approx((0.256, 0.666), abs=1e-3)


def test_an_interval_for_numbers_ends_where_the_likelihood_ratio_is_twenty():
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    found = effect(*trial(first, [value + 1 for value in first])).rows["r"].outcome
    error = stdev(first) * sqrt(2 / 10)
    spread = sqrt(1 + 5 * 0.5**2)  # Of the t statistic, if effects have a standard deviation of 0.5.

    def density(t):
        return (1 + t**2 / 18) ** -9.5

    for end in found.interval:
        t = (found.difference - end) / error
        assert density(t / spread) / spread / density(t) == pytest.approx(20)
    assert (found.difference, found.verdict) == (pytest.approx(-1), "can't tell yet")


def test_a_negated_cost_gets_the_same_interval_negated():
    costs = [1, 2, 2, 3, 30] * 10, [1, 1, 2, 2, 9] * 10
    low, high = effect(*trial(*costs)).rows["r"].outcome.interval
    negated = effect(*trial(*([-cost for cost in group] for group in costs))).rows["r"].outcome
    assert negated.interval == pytest.approx((-high, -low))
    assert high - 4.6 > 4.6 - low


def test_the_outcome_decides_if_there_is_one():
    events, outcomes = trial(successes(45, 50), successes(10, 50))
    assert effect(events).rows["r"].verdict == "helps"
    row = effect(events, {thread: not success for thread, success in outcomes.items()}).rows["r"]
    assert (row.followed.verdict, row.verdict) == ("helps", "harms")


@pytest.mark.parametrize(
    ("treated", "control"),
    [([1] * 4, [0] * 4), ([9], [2]), ([1] * 50, [1] * 50), ([0.1] * 30, [0.1] * 70), ([5] * 80 + [1] * 20, [5] * 6)],
)
def test_nothing_is_claimed_from_a_tiny_or_uniform_group(treated, control):
    report = effect(*trial(treated, control))
    assert report.rows["r"].verdict == "can't tell yet"
    assert "can't tell yet" in str(report)
    json.dumps(report.as_dict(), allow_nan=False)


def test_with_no_control_group_there_are_counts_and_no_claim():
    report = effect(*trial(successes(30, 40), [], share=None))
    row = report.rows["r"]
    assert (row.treated, row.control, row.tokens, row.followed.treated) == (40, 0, 400, 0.75)
    assert (row.verdict, row.outcome.difference, row.outcome.interval, report.warnings) == (None, None, None, [])
    assert "no control group" in str(report)


def test_threads_without_an_outcome_are_counted_and_others_outcomes_are_not_used():
    events, outcomes = trial([True, True, None], [False, float("nan")])
    report = effect(events, outcomes | {"never came up": False})
    assert (report.rows["r"].no_outcome, report.rows["r"].outcome.treated, report.threads) == (2, 1, 5)
    assert "r 3 2 2 30 0" in " ".join(str(report).split())
    assert effect(events, {"other": 1}).warnings == ["No thread has an outcome. The events have ids such as 'c0'."]


def test_ids_need_not_be_strings():
    id = uuid4()
    assert effect([*firing(str(id)), *firing(7)], {id: 2, 7: 4}).rows["r"].outcome.treated == 3


def test_a_thread_counts_once_however_often_it_fires():
    busy = [event for step in range(99) for event in firing("busy", followed=False, step=step)]
    assert effect([*busy, *firing("calm", followed=True), *firing("pending")]).rows["r"].followed.treated == 0.5


def test_an_open_hold_counts_as_followed_until_it_is_ignored():
    kept, broken = firing("a", presumed="followed"), firing("b", followed=False, presumed="followed")
    assert effect([*kept, *broken, *broken[:1], *firing("c", presumed="ignored")]).rows["r"].followed.treated == 0.5


def test_a_user_counts_once_however_many_threads_they_have():
    events = [event for n in range(9) for event in firing(f"kim {n}", followed=False, user="kim")]
    row = effect([*events, *firing("ann", followed=True, user="ann")]).rows["r"]
    assert (row.treated, row.users, row.followed.treated) == (10, 2, 0.5)


def test_a_user_is_compared_by_their_first_thread_even_if_it_has_no_outcome():
    events = [
        *firing("ann 2", False, True, user="ann", minute=9),
        *firing("ann 1", False, False, user="ann"),
        *firing("bo 1", False, user="bo"),
        *firing("bo 2", False, True, user="bo"),
        *firing("kim 1", True, True, user="kim"),
    ]
    report = effect(events, {"ann 1": 2, "ann 2": 50, "bo 2": 50, "kim 1": 3})
    row = report.rows["r"]
    assert (row.control, row.users, row.no_outcome, row.outcome.control, row.followed.control) == (4, 3, 1, 2, 0)
    assert "Each user is compared by the first thread" in str(report)


def test_a_thread_is_compared_by_its_first_firing():
    again = [event for step in (1, 2, 3) for event in firing("c", False, step > 1, step=step)]
    assert effect([*again, *firing("t", True, False)]).rows["r"].followed.difference == 0


def test_the_set_is_followed_by_the_first_firing_that_expects_something():
    events = []
    for thread, treated in ("t", True), ("c", False):
        events += firing(thread, treated, name="date", set_rollout=draw(treated))
        events += firing(thread, treated, treated, name="check", step=2, set_rollout=draw(treated))
    assert effect(events).rows["(whole set)"].followed.difference == 1


@pytest.mark.parametrize("rollout_enforced", [False, True])
def test_a_set_of_enforced_rules_says_why_it_has_no_control_group(rollout_enforced):
    never = reminder("No refunds.", name="never", target="tool-call", when=tool_requested("refund"), enforce="deny")
    reminders = Reminders(never, rollout=0.5, rollout_enforced=rollout_enforced)
    runs = (Run(config={"configurable": {"thread_id": str(thread)}}) for thread in range(12))
    report = effect([event for run in runs for event in run.events(reminders, ["Refund it.", call("refund")])])
    assert bool(report.rows["never"].control) == rollout_enforced
    assert ("pass rollout_enforced=True" in "".join(report.warnings)) != rollout_enforced


def test_what_a_resume_repeated_counts_once_and_its_last_verdict_stands():
    lost, kept = (firing("t", followed=bool(minute), minute=minute, target="tool-call") for minute in (0, 1))
    for events in [*lost, *kept], [*kept, *lost]:
        row = effect(events).rows["r"]
        assert (row.treated, row.tokens, row.extra_calls, row.followed.treated) == (1, 10, 1, 1)


def test_cost_is_what_was_sent_and_what_a_helper_model_used():
    held = {"target": "tool-call", "set_rollout": draw(True)}
    usage = firing("t", name="a", kind="usage", usage={"total_tokens": 300})
    withheld = firing("c", False, name="a", target="finish", set_rollout=draw(False))
    rows = effect([*firing("t", name="a", **held), *firing("t", name="b", **held), *usage, *usage, *withheld]).rows
    costs = {name: (row.tokens, row.extra_calls) for name, row in rows.items()}
    assert costs == {"a": (310, 2), "b": (10, 1), "(whole set)": (320, 2)}


def test_the_set_has_a_row_and_a_reminder_with_its_own_rollout_is_compared_within_it():
    events, outcomes = [], {}
    for n in range(80):
        in_set, thread = n < 40, str(n)
        whole = {"set_rollout": draw(in_set)}
        events += firing(thread, in_set, name="useful", **whole)
        events += firing(thread, in_set and n % 2 == 0, name="idle", share=0.25, **whole)
        events += firing(thread, name="enforced", share=None, **whole)
        outcomes[thread] = in_set
    report = effect(events, outcomes)
    assert {name: (row.treated, row.control, row.verdict) for name, row in report.rows.items()} == {
        "enforced": (80, 0, None),
        "idle": (20, 20, "can't tell yet"),
        "useful": (40, 40, "helps"),
        "(whole set)": (40, 40, "helps"),
    }
    assert [warning.split(",")[0] for warning in report.warnings] == [
        "useful: Its control threads lacked the whole set"
    ]


def test_a_split_far_from_the_share_is_a_warning():
    assert effect(*trial([1] * 12, [1] * 88, share=0.1)).warnings == []
    [warning] = effect(*trial([1] * 70, [1] * 30)).warnings
    assert "70% were treated, not 50%" in warning


def test_threads_from_before_and_after_the_rollout_are_left_out():
    before, after = firing("before", False, share=0), [*firing("all", share=1), *firing("no rollout", share=None)]
    row = effect([*before, *trial([1], [1])[0], *after]).rows["r"]
    assert (row.treated, row.control, row.tokens) == (1, 1, 30)
    assert row.warnings[0].startswith("Left out 3 threads")
    assert effect([*before, *after]).rows["r"].verdict is None


def test_a_thread_stays_in_its_first_group():
    row = effect([*firing("t", True, True, step=2, share=0.9), *firing("t", False, False)]).rows["r"]
    assert (row.treated, row.control, row.followed.control) == (0, 1, 0)
    assert row.warnings[0].startswith("1 thread changed group")


def test_firings_with_no_thread_are_reported():
    report = effect(firing(None))
    assert (report.rows, report.warnings[0][:36]) == ({}, "Left out 1 firing with no thread id.")


def test_events_their_dicts_and_those_of_0_2_0_give_the_same_rows():
    events = []
    reminders = Reminders(reminder("Be brief.", name="r", rollout=0.5), on_event=events.append)
    for thread in range(20):
        reminders.pre_model.invoke({"messages": ["Hi"], "reminders": {}}, {"configurable": {"thread_id": thread}})
    outcomes = {event.thread_id: event.kind == "fired" for event in events}
    dicts = [event.as_dict() for event in events]
    released = [{key: value for key, value in event.items() if key not in NEW_FIELDS} for event in dicts]
    first, *others = (effect(given, outcomes).rows for given in (events, iter(dicts), released * 2))
    assert others == [first, first]
    assert (first["r"].treated + first["r"].control, first["r"].verdict) == (20, "helps")


def test_events_of_0_1_0_are_counted():
    fields = ("kind", "name", "target", "turn", "step", "at", "thread_id", "text", "tokens")
    events = [{field: event[field] for field in fields} for event in [*firing("a"), *firing("a"), *firing("b")]]
    row = effect(events, {"a": 1, "b": 0}).rows["r"]
    assert (row.treated, row.tokens, row.outcome.treated, row.verdict) == (2, 20, 0.5, None)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([firing("t")[0]], "events must be a file, or a list"),
        ([[{"role": "user"}]], r"Event 1: this is not a reminder's event \(kind: field required\)"),
        ([[], [True]], "outcomes must be a file or a mapping"),
        ([[], {"t": "great"}], "the outcome of thread 't' is 'great'"),
        ([[], {"t": float("inf")}], "the outcome of thread 't' is inf"),
    ],
)
def test_a_mistake_is_named(arguments, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        effect(*arguments)


def test_the_page_plots_each_interval_and_names_stay_text():
    report = effect(*trial(successes(40, 50), successes(10, 50), name="<script>[red]\x1b"))
    for html in report.to_html(), report._repr_html_():
        assert html.count("<circle") == 2
        assert "<script" not in html
        assert r"&lt;script&gt;[red]\x1b" in html
    assert "\x1b" not in str(report)


def test_each_attempt_of_a_step_is_an_extra_call_and_a_batch_is_one():
    events = []
    rule = tool_rule("echo", "No.", name="no", require='args.text == "ok"', enforce="deny")
    Chat(
        rule, [[call("echo", text="a"), call("echo", text="b")], call("echo", text="c"), "No."], on_event=events.append
    ).say()
    assert effect(events).rows["no"].extra_calls == 2
