"""The store of what tools returned."""

import pytest
from langchain_core.messages import RemoveMessage

from langgraph_reminders import Reminders, ResultTable, reminder
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import call
from tests.support import follow


def keep(rows, batch):
    for outcome in batch:
        rows[outcome.input["text"]] = rows.get(outcome.input["text"], 0) + 1


def showing(table, name="show"):
    def text(ctx):
        return f"{dict(table.rows(ctx))} {table.rows(ctx).is_whole}"

    return reminder(text, name=name, target="steer", when=always(), using=[table])


def echoes(*texts):
    return [call("echo", text=text) for text in texts]


def test_rows_outlive_the_messages_and_are_kept_once_for_all_readers(host):
    table, odd = ResultTable("seen", keep), 'a\t"b"\n\u2028é'
    chat = host([showing(table), showing(table, "too")], follow(echoes(odd, odd)), strict=True)
    chat.say()
    chat.graph.update_state(chat.config, {"messages": [RemoveMessage(old.id) for old in chat.state["messages"][:-1]]})
    chat.restart()
    assert chat.say()[-1] == [f"{ {odd: 4} } True"]


def test_the_rows_written_longest_ago_go_first_and_a_huge_one_pushes_out_none(host):
    chat = host(showing(ResultTable("seen", keep, max_bytes=8)), follow(echoes("a", "b", "a", "c", "x" * 99)))
    assert chat.say()[3:] == [["{'b': 1, 'a': 2} True"], ["{'a': 2, 'c': 1} False"], ["{'a': 2, 'c': 1} False"]]


def test_a_table_that_missed_results_is_filled_again_from_the_history(host):
    declared = showing(ResultTable("seen", keep))
    chat = host(declared, follow(echoes("a")))
    for reminders in [], declared:
        chat.say()
        chat.restart(Reminders(reminders))
    assert chat.say()[-1] == ["{'a': 3} True"]


def test_an_update_that_raises_is_reported_and_leaves_nothing_stale(host):
    events = []
    chat = host(showing(ResultTable("seen", keep)), follow([*echoes("a"), call("bash")]), on_event=events.append)
    assert chat.say()[-1] == ["{} False"]
    assert [event.name for event in events if event.error] == ["seen"]


def test_reading_a_table_that_is_not_kept_names_the_fix(host):
    with pytest.raises(ValueError, match="using="):
        host(reminder(lambda ctx: str(ResultTable("seen", keep).rows(ctx))), strict=True).say()
