"""Writing events, and reading them and outcomes back, through the command too."""

import asyncio
import gzip
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from langgraph_reminders import EventLog, Reminders, effect, reminder
from langgraph_reminders._tools.cli import app
from tests.support import Chat
from tests.tools.effect.generated import firing, successes, trial

STATE, CONFIG = {"messages": ["Hi"], "reminders": {}}, {"configurable": {"thread_id": "t"}}
WRITERS = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from langgraph_reminders import EventLog, ReminderEvent

log = EventLog(sys.argv[1], text=True)
children = [os.fork(), os.fork()]

def write(n):
    where = {"thread_id": f"{os.getpid()}.{n}", "target": "user", "turn": 1, "step": 1, "at": datetime.now(UTC)}
    log(ReminderEvent(kind="fired", name="r", text="\\u2028\\ud800é\\n" * 30 * n, **where))

with ThreadPoolExecutor(8) as threads:
    list(threads.map(write, range(100)))
for child in children if all(children) else filter(None, children[1:]):
    os.waitpid(child, 0)
"""


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def node(on_event):
    return Reminders(reminder("Be brief.", name="r"), on_event=on_event, strict=True).pre_model


def test_four_processes_of_eight_threads_spoil_no_line(tmp_path):
    path = tmp_path / "new folder" / "events.jsonl"
    subprocess.run([sys.executable, "-c", WRITERS, path], check=True, timeout=300)
    report = effect(path)
    assert (report.rows["r"].treated, report.skipped, path.read_bytes().count(b"\n")) == (400, 0, 400)


@pytest.mark.parametrize("is_async", [True, False], ids=["ainvoke", "invoke in a notebook"])
def test_the_line_is_there_when_the_node_returns_and_the_loop_did_not_write_it(tmp_path, monkeypatch, is_async):
    path, writers, opened = tmp_path / "events.jsonl", [], Path.open
    monkeypatch.setattr(Path, "open", lambda *args: writers.append(threading.current_thread()) or opened(*args))

    async def run():
        logged = node(EventLog(path))
        await logged.ainvoke(STATE, CONFIG) if is_async else logged.invoke(STATE, CONFIG)

    asyncio.run(run())
    monkeypatch.undo()
    assert [writer is threading.current_thread() for writer in writers] == [False]
    assert {"name": "r", "text": None}.items() <= json.loads(path.read_text()).items()


@pytest.mark.parametrize("options", [{}, {"text": True}])
def test_a_users_words_are_written_only_if_text_is_asked_for(tmp_path, options):
    path = tmp_path / "events.jsonl"
    declared = [reminder(lambda ctx: ctx.content, name="echo"), reminder(lambda ctx: int(ctx.content), name="parse")]
    Chat(declared, on_event=EventLog(path, **options)).say("My PIN is QX-seven")
    written = {json.loads(line)["kind"]: line for line in path.read_text().splitlines()}
    assert ["QX-seven" in written[kind] for kind in ("fired", "error")] == [bool(options)] * 2
    assert json.loads(written["error"])["error"].startswith("ValueError")


def test_a_handler_that_wraps_it_need_not_await_it(tmp_path):
    log = EventLog(path := tmp_path / "events.jsonl")
    asyncio.run(node(lambda event: log(event) and None).ainvoke(STATE, CONFIG))
    deadline = time.monotonic() + 60
    while not (path.exists() and path.read_text()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert effect(path).rows["r"].treated == 1


def test_a_write_that_fails_is_not_silent(tmp_path):
    with pytest.raises(OSError, match=tmp_path.name):
        asyncio.run(node(EventLog(tmp_path)).ainvoke(STATE, CONFIG))


def test_rotated_and_compressed_files_are_read_together(tmp_path):
    fired, followed = firing("t", followed=True)
    (tmp_path / "old.jsonl.gz").write_bytes(gzip.compress(lines([fired]).encode()))
    (tmp_path / "new.jsonl").write_text(lines([followed]) + "\n", encoding="utf-16", newline="\r\n")
    report = effect(tmp_path.iterdir())
    assert (report.rows["r"].followed.treated, report.warnings) == (1, [])


@pytest.mark.parametrize("first", ["[INFO] started", "[2026-05-01 10:00:00] started", "[1] 4242"])
def test_a_stray_first_line_in_brackets_is_skipped_and_reported(tmp_path, first):
    (path := tmp_path / "events.jsonl").write_text(f"{first}\n{lines(firing('a', followed=True))}")
    report = effect(path)
    assert report.rows["r"].followed.treated == 1
    assert "line 1" in "".join(report.warnings)


@pytest.mark.parametrize("indent", [None, 2])
def test_events_may_be_saved_as_one_array(tmp_path, indent):
    events, path = [*firing("a", followed=True), *firing("b", False)], tmp_path / "events.json"
    path.write_text(json.dumps(events, indent=indent), encoding="utf-8-sig")
    assert effect(path).rows == effect(events).rows
    path.write_text(json.dumps([*events, 7], indent=indent))
    with pytest.raises(ValueError, match=f"event {len(events) + 1}: this is not a reminder's event"):
        effect(path)


@pytest.mark.parametrize(
    "text",
    [
        "thread_id,outcome\n7,1\nb,0\nc,\n",
        "\ufeffThread ID,Agent,Success\r\n7,x,TRUE\r\n\r\n,,\r\nb,x,No\r\nc,x,N/A\r\n",
        "thread_id,outcome\n7,1\nb,0\nTotal,52\n",
        "Last week\n\nthread;CSAT\n7;1,0\nb;0,0\n",
        'id\tnote\tresolved\n7\t"two\nlines, quoted"\t yes \nb\t\tf\n7\t\t1\n',
        '{"thread_id": 7, "outcome": true}\n{"threadId": "b", "outcome": 0}\n{"thread_id": "c", "outcome": null}\n',
        '[\n{"id": "x", "thread_id": "7", "success": true},\n{"id": "y", "thread_id": "b", "success": "false"}]',
        '{"7": true, "b": false}',
    ],
)
def test_outcomes_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "outcomes").write_bytes(text.encode())
    row = effect([*firing("7"), *firing("b", False), *firing("c")], tmp_path / "outcomes").rows["r"]
    assert (row.outcome.treated, row.outcome.control, row.no_outcome, row.outcome.is_share) == (1, 0, 1, True)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["7,415.06", "-12.5", "3,100"], [7415.06, -12.5, 3100]),
        (["3.100", "7.415,06", "\u221212,5"], [3100, 7415.06, -12.5]),
        (["3,100", "0,25"], [3.1, 0.25]),
        (["3.100", "12"], [3.1, 12]),
        (["1,200,300", "4,500"], [1200300, 4500]),
        (["1.200.300", "4.500"], [1200300, 4500]),
        (["7\u202f415,06", "7 415", "1,5E+03"], [7415.06, 7415, 1500]),
        (["7'415.06", "12,34,567.5"], [7415.06, 1234567.5]),
    ],
)
def test_numbers_are_read_with_the_files_own_separators(tmp_path, cells, numbers):
    rows = "".join(f'{thread},"{cell}"\n' for thread, cell in enumerate(cells))
    (path := tmp_path / "outcomes.csv").write_text("thread_id,amount\n" + rows, encoding="utf-8")
    events = [event for thread in range(len(cells)) for event in firing(thread, name=str(thread))]
    assert [row.outcome.treated for row in effect(events, path).rows.values()] == numbers


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a,1\nb,0\n", "has no column of thread ids"),
        ("thread_id,success,score\na,1,4\n", r"among \['success', 'score'\]. Name one of them with column="),
        ("thread_id;amount\na;1,234\n", "line 2: the outcome of thread 'a' is '1,234', which can be read in two ways"),
        ("thread_id;amount\na;15\nb;4.100\n", "line 3: .* two ways"),
        ("thread_id;amount\na;1.5\nb;1,5\nc;1.500\n", "line 4: .* two ways"),
        ("thread_id;amount\na;1,23.4\n", "line 2: the outcome of thread 'a' is '1,23.4'. Write"),
        ("thread_id;amount\na;31.12.2024\n", "line 2: the outcome of thread 'a'"),
        ("thread_id,amount\na,1,5\n", "line 2 has more cells than the header"),
        ("thread_id,outcome\na,1\na,0\n", "line 3: thread 'a' has another outcome already"),
        ('{"thread_id": "a", "outcome": 1}\n{"outcome": 1}', "line 2: .* no thread_id"),
        ('{"thread_id": "a", "outcome": 1}\n{"thread_id": ', "line 2, column"),
    ],
)
def test_outcomes_that_could_be_misread_are_refused(tmp_path, text, complaint):
    (tmp_path / "outcomes").write_text(text)
    with pytest.raises(ValueError, match=complaint):
        effect([], tmp_path / "outcomes")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events, outcomes = trial(successes(40, 50), successes(20, 50))
    Path("events.jsonl").write_text(lines(events))
    rows = (f"{thread},{success},{n % 5}\n" for n, (thread, success) in enumerate(outcomes.items()))
    Path("outcomes.csv").write_text("thread_id,resolved,stars\n" + "".join(rows))
    return lambda *arguments: CliRunner().invoke(app, ["effect", *arguments])


def test_the_command_prints_a_table_and_saves_the_page(command):
    result = command("events.jsonl", "--outcomes", "outcomes.csv", "--html", "effect.html")
    assert result.exit_code == 0
    assert "outcome 80.0% 40.0% +40.0% +10.2% to +61.4% helps" in " ".join(result.stdout.split())
    assert Path("effect.html").read_text("utf-8") == effect("events.jsonl", "outcomes.csv").to_html()


def test_the_command_prints_json_for_a_chosen_column(command):
    result = command("events.jsonl", "--outcomes", "outcomes.csv", "--column", "Stars", "--json")
    row = json.loads(result.stdout)["rows"]["r"]
    assert (row["outcome"]["treated"], row["verdict"]) == (2, "can't tell yet")


def test_a_spoilt_line_is_reported_and_stops_no_other(command):
    Path("events.jsonl").write_text('{"kind": "fir\n' + Path("events.jsonl").read_text())
    result = command("events.jsonl")
    assert result.exit_code == 1
    assert "100 threads" in result.stdout
    assert "Skipped 1 line. The first: events.jsonl, line 1" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["missing.jsonl"], "missing.jsonl: No such file"),
        (["outcomes.csv"], "Each line must hold one event"),
        (["events.jsonl", "--html", "events.jsonl"], "would overwrite"),
    ],
)
def test_the_command_names_a_mistake(command, arguments, complaint):
    result = command(*arguments)
    assert (result.exit_code, complaint in result.stderr) == (1, True)
