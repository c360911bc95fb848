"""Replaying many runs."""

import bz2
import gc
import gzip
import json
import lzma
import re
from itertools import count
from urllib.parse import unquote

import pytest
from langchain_core.messages import HumanMessage

from langgraph_reminders import records, reminder, replay, replay_many
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import content_includes, once
from langgraph_reminders.testing import tool_exchange

REFUNDS = reminder("Refunds need approval.", name="refunds", when=content_includes("refund"))


def row(name, success, *said):
    turns = [[{"role": "user", "content": text}, {"role": "assistant", "content": "Très bien."}] for text in said]
    return {"id": name, "success": success, "messages": [message for turn in turns for message in turn]}


ROWS = [
    row("a", True, "Hello"),
    row("b", False, "A refund?"),
    row("c", True, "A refund?", "The refund!"),
    row("d", None, "Bye"),
]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in ROWS)


def test_each_reminder_gets_its_rates_its_cost_and_runs_to_open():
    report = replay_many([REFUNDS, reminder("Never.", name="dead", when=content_includes("zebra"))], ROWS)
    refunds, tokens = report.totals["refunds"], replay(REFUNDS, ROWS[1]).totals["refunds"].tokens

    assert (report.runs, report.successful, report.failed, report.skipped) == (4, 2, 1, 0)
    assert (refunds.runs, refunds.fired, refunds.fired_per_run, refunds.tokens_per_run) == (2, 3, 0.75, 0.75 * tokens)
    assert (refunds.rate_in_successful, refunds.rate_in_failed) == (0.5, 1)
    assert [(run.id, run.fired) for run in refunds.examples] == [("c", 2), ("b", 1)]
    assert report.totals["dead"].runs == 0
    assert json.loads(json.dumps(report.as_dict()))["totals"]["refunds"]["examples"][0]["place"] == "Row 3"
    assert f"refunds 2 50.0% 100.0% 0.75 {0.75 * tokens:.1f}" in " ".join(str(report).split())


def test_runs_share_no_state_and_need_no_verdict():
    report = replay_many(reminder("Welcome.", name="hello", when=once("hello")), [["Hi"], ["Hi"]])
    assert (report.totals["hello"].runs, report.totals["hello"].rate_in_failed) == (2, None)
    assert "failed" not in str(report)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("runs.jsonl", LINES.encode()),
        ("runs.JSONL", ("\n" + LINES).replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("runs.ndjson", LINES.replace("\n", "\n\ufeff").encode("utf-16")),
        ("runs.jsonl", LINES.replace("true", "1").replace("false", '"False"').encode()),
        ("runs.jsonl.xz", lzma.compress(LINES.encode())),
        ("runs.jsonl.gz", gzip.compress(LINES.encode("utf-16"))),
        ("runs.jsonl.bz2", bz2.compress(LINES.encode())),
        ("runs.json", json.dumps(ROWS).encode()),
        ("runs.json.gz", gzip.compress(json.dumps(ROWS, indent=2).encode())),
        ("runs.json", ("[\n" + ",\n".join(LINES.splitlines()) + "\n]").encode()),
        ("runs.json", "\n".join(json.dumps(each, indent=2) for each in ROWS).encode()),
    ],
    ids=count(),
)
def test_a_file_reads_the_same_however_it_was_saved(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    for source in (tmp_path / name, str(tmp_path), tmp_path.glob("*")):
        report = replay_many(REFUNDS, source)
        assert (report.summary, report.totals["refunds"].fired) == ("4 runs (2 successful, 1 failed)", 3)


def test_a_folder_may_mix_single_conversations_with_files_of_many(tmp_path):
    (tmp_path / "monday").mkdir()
    (tmp_path / "monday/chat.jsonl").write_text("\n".join(map(json.dumps, ROWS[2]["messages"])))
    (tmp_path / "chat.json").write_text(json.dumps(ROWS[1]["messages"]))
    (tmp_path / "runs.jsonl").write_text(LINES, "utf-8")
    (tmp_path / "README.md").write_text("Our runs.")
    (tmp_path / "._chat.json").write_bytes(b"\x00\x05")

    report = replay_many(REFUNDS, tmp_path)

    assert (report.runs, report.skipped) == (6, 0)
    names = [str(tmp_path / "monday/chat.jsonl"), "c", str(tmp_path / "chat.json")]
    assert [run.id for run in report.totals["refunds"].examples] == names


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{", "cut off"),
        (b'{"messages": [{"role": "us', "cut off"),
        (b"Log started", "not valid JSON"),
        (b"7", "must be a list of messages"),
        (b"null", "must be a list of messages"),
        (b'"/etc/hostname"', "must be a list of messages"),
        (b'{"turns": []}', "no list of messages"),
        (b'{"messages": []}', "holds no messages"),
        (b'{"role": "user", "content": "hi"}', "one message, not a conversation"),
        (b'{"messages": [{"role": "robot", "content": ""}]}', "message 1: unknown role"),
        (b'{"messages": ["hi"], "success": "partly"}', "must be true, false or null"),
        (b'{"messages": ["caf\xe9"]}', "Save the file as UTF-8"),
        (b'{"a": ' * 100_000, "too deep"),
    ],
    ids=count(),
)
def test_a_bad_row_is_named_and_costs_no_other(line, cause, tmp_path, caplog):
    (path := tmp_path / "runs.jsonl").write_bytes(line + b"\n" + LINES.encode() + line)
    report = replay_many(REFUNDS, path)

    assert (report.runs, report.skipped) == (4, 2)
    for problem, number in zip(report.problems, (1, 6), strict=True):
        assert re.search(rf"runs\.jsonl, line {number}\b.*{cause}", problem)
        assert problem in caplog.text


@pytest.mark.parametrize("name", ["bad.json", "bad.jsonl.xz", "bad.jsonl.gz", "bad.jsonl.bz2"])
def test_a_bad_file_is_named_and_costs_no_other(name, tmp_path):
    (tmp_path / name).write_text("not what it says, and long enough to tell")
    (tmp_path / "runs.jsonl").write_text(LINES, "utf-8")
    report = replay_many(REFUNDS, tmp_path)
    assert (report.runs, [name in problem for problem in report.problems]) == (4, [True])


def test_an_archive_that_was_cut_off_gives_the_runs_that_it_has(tmp_path):
    (path := tmp_path / "runs.jsonl.gz").write_bytes(gzip.compress(LINES.encode() * 50)[:-8])
    report = replay_many([], path)
    assert report.runs > 100
    assert "can't be decompressed" in report.problems[0]


def test_every_bad_row_is_reported_though_only_the_first_are_kept():
    heard = []
    report = replay_many(REFUNDS, [7] * 150, on_skip=heard.append)
    assert (report.skipped, len(heard), report.problems) == (150, 150, heard[:100])


def test_a_source_that_is_none_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError):
        replay_many(REFUNDS, tmp_path / "nope")
    for source in (None, ROWS[0], ""):
        with pytest.raises((TypeError, ValueError), match="source must be a folder, a file or an iterable of rows"):
            replay_many(REFUNDS, source)


def test_a_reminder_that_raises_is_counted_and_noted_once():
    report = replay_many(reminder("x", name="broken", when=lambda ctx: 1 / 0), ROWS)
    assert report.totals["broken"].errors == 5
    assert [note for note in report.notes if "raised" in note] == [
        "broken raised ZeroDivisionError('division by zero'), first in a."
    ]


def test_progress_has_a_total_unless_counting_would_use_the_rows_up():
    heard = []
    for source in (ROWS[:2], iter(LINES.splitlines()[:2])):
        replay_many(REFUNDS, source, on_progress=lambda *progress: heard.append(progress))
    assert heard == [(1, 2), (2, 2), (1, None), (2, None)]


def test_finished_runs_are_not_kept(tmp_path):
    alive = []

    def rows():
        for _ in range(2):
            yield from ROWS * 10
            gc.collect()
            alive.append(sum(type(thing) is HumanMessage for thing in gc.get_objects()))

    replay_many(REFUNDS, rows(), html=tmp_path / "report.html")
    assert alive[1] <= alive[0]


def test_the_page_links_to_a_timeline_for_each_run_and_escapes_their_names(tmp_path):
    path = tmp_path / "my #1.html"
    report = replay_many(REFUNDS, [*ROWS, row("../<script>\ud800", False, "refund <b>"), "{<script>"], html=path)
    page = path.read_text("utf-8")
    timelines = [
        (tmp_path / unquote(link)).read_text("utf-8") for link in sorted(set(re.findall('href="(.*?)"', page)))
    ]

    assert ["Refunds need approval." in timeline for timeline in timelines] == [False, True, True, False, True]
    assert "The rows, line 6" in page
    assert "<script>" not in page + "".join(timelines) + report._repr_html_()


@pytest.mark.parametrize(
    ("tool", "look_up", "notes"),
    [
        ("renew", "ils-*", []),
        ("Renew", "ils-getLoan", ["No run calls 'Renew'. Did you mean 'renew'?"]),
        ("renew", "find", ["No run calls 'find'."]),
    ],
)
def test_a_tool_that_a_rule_relies_on_and_no_run_calls_is_named(tool, look_up, notes):
    rule = tool_rule(tool, "Look it up.", using=[records("loan", tools=look_up)])
    rows = [{"messages": ["Hi", *tool_exchange(name)]} for name in ("ils-getLoan", "renew")]
    assert [note for note in replay_many(rule, rows).notes if note.startswith("No run calls")] == notes
