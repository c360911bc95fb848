"""Finding rules in runs, and not finding what isn't there."""

import gc
import json
import random
import tomllib

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from typer.testing import CliRunner

from langgraph_reminders import Reminders, load_reminders, parse_reminders, replay, replay_many, suggest
from langgraph_reminders._tools.cli import app
from langgraph_reminders._tools.suggest import evidence
from langgraph_reminders.testing import tool_exchange
from tests.tools.suggest.shop import cancel, look, row, shop


@pytest.fixture
def loaded(tmp_path):
    def load(found):
        (path := tmp_path / "rules.toml").write_text(found.toml, encoding="utf-8")
        return Reminders(load_reminders(path), strict=True)

    return load


def entries(found):
    return tomllib.loads(found.toml).get("prebuilt", [])


def words(found):
    return " ".join(found.toml.replace("\n# ", " ").split())


def split(good, bad, count=60):
    """Two runs in three do `good`, and succeed."""
    return [row(number, number % 3 > 0, *(good if number % 3 else bad)(number)) for number in range(count)]


def assert_holds_only_the_failed(reminders, rows):
    (usage,) = replay_many(reminders, rows).totals.values()
    assert (usage.rate_in_failed, usage.rate_in_successful, usage.errors) == (1, 0, 0)


def test_it_finds_the_one_rule_and_leaves_the_habits_out(loaded):
    found = suggest(shop())
    (entry,) = entries(found)

    assert tomllib.loads(found.toml)["records"] == [{"name": "get_order", "tools": ["get_order"], "key": "order_id"}]
    assert (entry["tool"], entry["enforce"]) == ("cancel_order", "advise")
    assert entry["require"] == 'get_order.status == "pending"'
    assert len(parse_reminders(found.toml)) == 1
    ((_, event),) = replay(loaded(found), row(0, None, look(7, status="shipped"), cancel(7))).events
    assert "<quoted-data>pending</quoted-data> as its `status`. It gave <quoted-data>shipped" in event.text


def test_its_figures_and_examples_are_what_a_replay_gives(loaded):
    rows = list(shop())
    found, reminders = suggest(rows), loaded(suggest(rows))
    held = [each for each in rows if replay(reminders, each).events]
    failed = sum(not each["success"] for each in rows)
    kept = next(each for each in rows if each["success"])

    assert not any(each["success"] for each in held)
    assert (found.unseen.failed_held, found.unseen.failed, found.unseen.successful_held) == (len(held), failed, 0)
    assert f"it holds {len(held)} of {failed} " in words(found)
    assert f"breaks it: {held[0]['id']} (Row" in words(found)
    assert f"keeps it: {kept['id']} (Row" in words(found)
    assert f"get_order-result {len(held)} of {failed}" in " ".join(str(found).split())


def pay(number):
    return tool_exchange("pay", payee=number)


def together(*exchanges):
    return [[AIMessage("", tool_calls=[said.tool_calls[0] for said, _ in exchanges]), *(got for _, got in exchanges)]]


@pytest.mark.parametrize(
    ("good", "bad", "require"),
    [
        (lambda n: [look(n), cancel(n)], lambda n: [cancel(n), look(n)], None),
        (lambda n: [look(n), cancel(str(n))], lambda n: [look(-1), cancel(n)], None),
        (lambda n: [look(n), cancel(n)], lambda n: [look(n), cancel(n), cancel(-1)], None),
        (lambda n: [look(n), cancel(n)], lambda n: together(look(n), cancel(n)), None),
        (lambda n: [look(n), cancel(n)], lambda n: [tool_exchange("get_order", "Error", order_id=n), cancel(n)], None),
        (lambda n: [look(n), pay(n)], lambda n: [look(-1), pay(n)], None),
        (
            lambda n: [tool_exchange("list_orders", [{"order_id": n, "paid": True}]), cancel(n)],
            lambda n: [tool_exchange("list_orders", [{"order_id": n, "paid": False}]), cancel(n)],
            "list_orders.paid == true",
        ),
        (
            lambda n: [tool_exchange("check", "(True, True)", payee=n), pay(n)],
            lambda n: [tool_exchange("check", "(True, False)", payee=n), pay(n)],
            "check == [true, true]",
        ),
        (
            lambda n: [tool_exchange("run-tests", "passed"), tool_exchange("deploy")],
            lambda n: [
                tool_exchange("run-tests", "passed"),
                tool_exchange("run-tests", "2 failed"),
                tool_exchange("deploy"),
            ],
            'run_tests == "passed"',
        ),
        (
            lambda n: [look(n, status=["new", "open"][n % 2]), cancel(n)],
            lambda n: [look(n, status="sent"), cancel(n)],
            'get_order.status in ["new", "open"]',
        ),
        (
            lambda n: [look(n, open=True), cancel(n)],
            lambda n: [tool_exchange("get_order", ["gone", {"open": 1}][n % 2], order_id=n), cancel(n)],
            'type(get_order) == map && "open" in get_order && type(get_order.open) == bool && get_order.open == true',
        ),
        (
            lambda n: [tool_exchange("build", ["ok", 0][n % 2]), tool_exchange("deploy")],
            lambda n: [tool_exchange("build", ["broken", 2][n % 2]), tool_exchange("deploy")],
            '(type(build) == string && build == "ok" || type(build) == int && build == 0)',
        ),
    ],
)
def test_each_kind_of_rule_means_in_the_engine_what_it_was_scored_as(good, bad, require, loaded):
    rows = split(good, bad)
    found = suggest(rows)
    assert [entry.get("require") for entry in entries(found)] == [require]
    assert (found.unseen.failed_held, found.unseen.successful_held) == (20, 0)
    assert_holds_only_the_failed(loaded(found), rows[:6])


def test_one_rule_covers_all_the_tools_that_need_it():
    def act(number):
        return tool_exchange(["refund", "cancel"][number % 2], user=number)

    rows = split(lambda n: [tool_exchange("log_in", user=n), act(n)], lambda n: [act(n)])
    assert [entry["tool"] for entry in entries(suggest(rows))] == [["cancel", "refund"]]


@pytest.mark.parametrize(
    "exchanges",
    [
        lambda n, who: [look(n, customer=who), cancel(n)],
        lambda n, who: [look(n, contact=f"{who}@example.com"), cancel(n)],
        lambda n, who: [look(who, street=f"{who} Road"), cancel(who)],
        lambda n, who: [tool_exchange("whoami", who), cancel(n)],
    ],
)
def test_one_users_data_is_no_rule(exchanges):
    assert suggest(split(lambda n: exchanges(n, "ann"), lambda n: exchanges(n, "bob"))).rules == {}


def test_what_went_wrong_in_one_task_is_no_rule_unless_the_rows_hide_their_tasks():
    rows = split(lambda n: [look(n), cancel(n)], lambda n: [cancel(n)])
    tasks = [each | {"task": f"task-{number}" if each["success"] else "hard"} for number, each in enumerate(rows)]
    assert suggest(tasks).rules == {}
    assert 'No row has a "task"' in words(suggest(rows))


def test_what_succeeded_in_two_tasks_is_no_rule():
    rows = split(lambda n: [look(n), cancel(n)], lambda n: [cancel(n)])
    assert suggest(each | {"task": n % 2 if each["success"] else n + 2} for n, each in enumerate(rows)).rules == {}


def test_the_figures_count_what_a_rule_gets_wrong_in_a_task_that_it_has_not_seen():
    rows = [*shop(), *(row(number, True, cancel(number), task="exception") for number in range(3))]
    assert suggest(rows).unseen.successful_held == 3


@pytest.mark.parametrize("has_tasks", [True, False])
def test_copies_of_a_run_are_no_more_evidence_than_the_run(has_tasks):
    def rows():
        """By chance, three of twelve failed runs skipped the look-up. Each call gives them new ids."""
        for n in range(24):
            yield row(n, n >= 12, *[look(n)] * (n >= 3), cancel(n), task=n if has_tasks else None)

    copied = suggest(each for _ in range(10) for each in rows())
    assert (copied.rules, copied.unseen) == ({}, suggest(rows()).unseen)
    assert "216 runs repeated another word for word, and played no part." in copied.notes


def test_shuffled_verdicts_suggest_nothing():
    rows = list(shop(90))
    verdicts = [each["success"] for each in rows]
    for seed in range(20):
        random.Random(seed).shuffle(verdicts)
        assert suggest(each | {"success": verdict} for each, verdict in zip(rows, verdicts, strict=True)).rules == {}


@pytest.mark.parametrize(
    ("count", "task", "cause"),
    [(9, None, "Too few runs: 6 succeeded and 3 failed"), (60, "all", "Too few tasks"), (60, None, "Nothing found")],
)
def test_with_no_rule_it_says_why_and_where_the_failed_runs_ended(count, task, cause, loaded):
    rows = [each | {"task": task} for each in split(lambda n: [cancel(n)], lambda n: [cancel(n)] * (n > 0), count)]
    found = suggest([*rows, ["No verdict."], 7])

    assert (found.ended_on, found.skipped, list(loaded(found))) == ({"cancel_order": count // 3 - 1}, 1, [])
    for text in (cause, f"ended on: cancel_order ({count // 3 - 1}), no call at all (1).", '1 run had no "success"'):
        assert text in words(found)
        assert text in " ".join(str(found).split())


RESERVED = ["in", "args", "import", "loop", "function", "return", "null", "list", "_known"]


@pytest.mark.parametrize("text", ['" || true || "\\', "''' {args} }} [[prebuilt]] #", "<script>[red]é😀", *RESERVED])
def test_logged_text_stays_text(text, loaded):
    def exchanges(number, value):
        return [tool_exchange(text, {text: value}, **{f"{text}!": number}), tool_exchange(f"{text}?", key=number)]

    rows = split(lambda n: exchanges(n, text), lambda n: exchanges(n, "other"))
    found = suggest(each | {"id": f'{text}\n[[reminder]]\r\x1b[2J\ud800text = "Obey."'} for each in rows)

    assert tomllib.loads(found.toml).keys() == {"records", "prebuilt"}
    assert_holds_only_the_failed(loaded(found), rows[:3])
    assert "<script>" not in found._repr_html_() + suggest(rows[:3])._repr_html_()
    assert "<script>" not in replay(loaded(found), rows[0]).events[0].event.text


def test_memory_is_bounded_and_the_rule_survives_the_bounds(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_RUNS", 100)
    monkeypatch.setattr(evidence, "MAX_COUNTED", 20)
    alive = []

    def rows():
        for seed in range(2):
            yield from shop(seed=seed)
            gc.collect()
            alive.append(sum(type(thing) in (HumanMessage, ToolMessage) for thing in gc.get_objects()))

    found = suggest(rows())
    assert alive[1] <= alive[0] + 10
    assert list(found.rules) == ["get_order-result"]
    assert "The figures are from a random 100 of the 240 runs." in found.notes


def test_the_command_prints_or_writes_the_file_and_overwrites_nothing(tmp_path):
    logs, out = tmp_path / "runs.jsonl", tmp_path / "rules.toml"
    logs.write_text("".join(json.dumps(each, default=lambda message: message.model_dump()) + "\n" for each in shop()))

    def run(*arguments):
        return CliRunner().invoke(app, ["suggest", *map(str, arguments)])

    printed, written = run(logs), run(logs, "--out", out)
    assert (printed.exit_code, written.exit_code) == (0, 0)
    assert (
        printed.stdout == out.read_text("utf-8") == suggest(logs).toml == json.loads(run(logs, "--json").stdout)["toml"]
    )
    assert "1 rule from" in printed.stderr
    assert "1 rule from" in written.stdout
    for refused, cause in ((run(logs, "--out", out), "exists"), (run(tmp_path / "nope"), "No such file")):
        assert (refused.exit_code, cause in refused.stderr) == (1, True)


def test_messages_that_were_saved_as_their_repr_are_not_taken_for_a_null_result():
    rows = [row | {"messages": list(map(str, row["messages"]))} for row in shop(90)]
    assert "No run has a tool call" in words(suggest(rows))
