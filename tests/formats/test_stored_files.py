"""Config files and event logs of earlier releases."""

import json
from pathlib import Path

import pytest

from langgraph_reminders import effect, load_reminders, parse_reminders
from langgraph_reminders.testing import call
from tests.formats.programs import STORED, App, newly_told

CONFIG = Path(__file__).parent / "config" / "0.3.0.toml"


def from_a_tenant(path):
    return parse_reminders(path.read_text("utf-8").replace("errors_in_text = true", ""))


@pytest.mark.parametrize("read", [load_reminders, from_a_tenant])
def test_a_config_file_with_options_that_are_defaults_now(read):
    script = [call("look_up", book="Emma"), call("renew", book="Emma"), "Sorry.", "It was due on Friday."]
    app = App(read(CONFIG), script).as_agent()
    app.say("Renew Emma.")
    told = [["Never name another reader."], [], ["That book is overdue."], ["Give the due date."]]
    assert list(map(newly_told, app.model.requests)) == told
    assert app.ran == []


@pytest.mark.parametrize("table", ['[[prebuilt]]\nuse = "no_echo"', '[[reminder]]\nname = "no-echo"'])
def test_a_later_file_may_still_turn_off_what_is_gone(table, tmp_path):
    (later := tmp_path / "later.toml").write_text(f"{table}\nenabled = false")
    assert [one.key for one in load_reminders(CONFIG, later)] == [one.key for one in load_reminders(CONFIG)]


@pytest.mark.parametrize("path", sorted(STORED.glob("*/events.jsonl")), ids=lambda path: path.parent.name)
def test_an_event_log_is_read_whole(path):
    kinds = [json.loads(line)["kind"] for line in path.read_text("utf-8").splitlines()]
    report = effect(path)
    assert (report.threads, report.skipped) == (12, 0)
    assert (report.rows["list"].treated, report.rows["list"].control) == (kinds.count("fired"), kinds.count("withheld"))
    assert "withheld" in kinds
