"""The report on an agent that was killed at every point is the report on one that never was."""

import json
import subprocess
import sys

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from langgraph_reminders import effect
from tests.deployment.scenario import TURNS, connect
from tests.deployment.test_crashes import finish
from tests.tools.effect.crash import deployment


@pytest.mark.parametrize(("mode", "adapter"), [("sync", "nodes"), ("async", "middleware")])
def test_kills_and_resumes_on_postgres_change_nothing(postgres_url, tmp_path, pytestconfig, mode, adapter):
    killed, calm = tmp_path / "killed.jsonl", tmp_path / "calm.jsonl"
    command = [sys.executable, "-m", "tests.tools.effect.crash", postgres_url, killed, mode, adapter]
    crashes = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=600)
    assert crashes.returncode == 0, crashes.stderr
    threads, outcomes = range(1, int(crashes.stdout) + 1), {}

    undisturbed = deployment((InMemorySaver(), None), adapter, calm)
    with connect(postgres_url, mode == "async") as connection:
        resumed = deployment(connection, adapter, killed)
        for thread in threads:
            finish(resumed, thread)
            outcomes[thread] = any(message.text == "ran pytest" for message in resumed.state(thread)["messages"])
            for turn in TURNS:
                undisturbed.say(turn, thread)

    report, treated = effect(killed, outcomes), sum(outcomes.values())
    assert len(firing_ids(killed)) > len(firing_ids(calm)), "Some kills should fall between an event and its write."
    assert len(set(firing_ids(killed))) == len(firing_ids(calm)) == 2 * len(threads)
    assert report.as_dict() == effect(calm, outcomes).as_dict()
    assert {name: row.extra_calls for name, row in report.rows.items()} == {
        "tests": 0,
        "no-echo": treated,
        "(whole set)": treated,
    }
    for row in report.rows.values():
        assert (row.treated, row.control, row.verdict) == (treated, len(threads) - treated, "helps")
        assert (row.followed.treated, row.followed.control) == (1, 0)


def firing_ids(path):
    events = map(json.loads, path.read_text().splitlines())
    return [event["firing_id"] for event in events if event["kind"] in ("fired", "withheld")]
