"""The speed benchmark's agents do the work that it says that they do."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.speed import measures
from benchmarks.speed.agents import ADAPTERS, Stopwatch, task
from langgraph_reminders import Reminders, reminder
from langgraph_reminders.predicates import always


@pytest.fixture
def clock(monkeypatch):
    """Stands still, but for what a test adds to it."""
    now = [0.0]
    monkeypatch.setattr("benchmarks.speed.agents.thread_time", lambda: now[0])
    return now


@pytest.mark.parametrize("adapter", ADAPTERS.values())
def test_the_stopwatch_counts_each_reminder_once_and_never_the_model(adapter, clock, monkeypatch):
    def slow_text(ctx):
        clock[0] += 1
        return "Keep going."

    def slow_numbers():
        while True:
            clock[0] += 100
            yield 0

    monkeypatch.setattr("benchmarks.speed.agents._NUMBERS", slow_numbers())
    watch = Stopwatch()
    graph = adapter(Reminders([reminder(slow_text, target="steer", when=always())]), watch, InMemorySaver())

    thread = graph.invoke({"messages": [task(3)]}, measures.THREAD)["messages"]

    assert [message.type for message in thread].count("tool") == 3
    assert (watch.seconds, clock[0]) == (3, 303)


def test_a_row_misses_on_either_side_of_its_target():
    assert measures.Row("time", [3], [2], at_most=1.3).missed
    assert measures.Row("rounds", [4], [5], at_least=0.85).missed
    assert not measures.Row("bytes", [5], [4], at_most=1.3).missed
