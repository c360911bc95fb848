"""A record is what the tool returned, in a run and in its replay alike."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from uuid import UUID

import pytest
from deepagents import create_deep_agent
from pydantic import BaseModel

from langgraph_reminders import records, replay
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import call, fired, tool_exchange
from tests.catalogue.rules.library import Library, kept, look, renew, twice_at_most


class Shelf(Enum):
    FICTION = "fiction"


EXTRAS = {
    "due": datetime(2031, 3, 1, 12, tzinfo=UTC),
    "day": date(2031, 3, 1),
    "fine": Decimal("1.10"),
    "copy_id": UUID(int=5),
    "shelf": Shelf.FICTION,
    "title": "It's a=b, (c)",
}
READS_THE_EXTRAS = """loan.renewals < 2 && timestamp(loan.due).getHours() == 12 && loan.day == "2031-03-01"
    && loan.fine == 1.1 && loan.copy_id.endsWith("05") && loan.shelf == "fiction" && loan.title.endsWith("(c)")"""


@dataclass
class Plain:
    loan_id: int
    renewals: int
    due: datetime
    day: date
    fine: Decimal
    copy_id: UUID
    shelf: Shelf
    title: str


class Model(BaseModel):
    __annotations__ = Plain.__annotations__


def without_key(loan):
    return {field: value for field, value in loan.items() if field != "loan_id"}


SHAPES = {
    "dict": lambda loan: loan,
    "dataclass": lambda loan: Plain(**loan),
    "model": lambda loan: Model(**loan),
    "list of one model": lambda loan: [Model(**loan)],
    "data": lambda loan: {"ok": True, "data": without_key(loan)},
    "twice wrapped": lambda loan: {"result": {"loan": Plain(**loan)}},
    "key outside": lambda loan: {"loan_id": loan["loan_id"], "data": without_key(loan)},
    "another name": lambda loan: {"took": 3, "loanDetails": loan},
    "own data": lambda loan: loan | {"data": {"pages": 3}},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("source", [{"tools": "get_loan"}, {"fetch": "get_loan"}], ids=["kept", "fetched"])
def test_a_run_and_its_replay_read_the_same_record(shape, source):
    rule = twice_at_most(records("loan", key="loan_id", **source), require=READS_THE_EXTRAS)
    script = [[look(1), look(2)], renew(2), renew(1)]
    guarded = Library(lambda loan: SHAPES[shape](loan | EXTRAS))
    guarded.open("agent", rule, script).say()
    assert (guarded.renewed, guarded.errors) == ([1], [])

    unguarded = Library(lambda loan: SHAPES[shape](loan | EXTRAS)).open("agent", [], script)
    unguarded.say()
    replayed = [event for _, event in replay(rule, unguarded.state["messages"]).events]
    live_texts, replayed_texts = (
        [event.text for event in events if event.kind == "fired"] for events in (guarded.events, replayed)
    )
    assert live_texts == replayed_texts != []


def test_a_result_that_deepagents_moved_to_a_file():
    library = Library(lambda loan: loan | {"history": "borrowed " * 12_000})
    script = [[look(1), look(2)], renew(2), renew(1)]
    chat = library.open("agent", twice_at_most(kept()), script, factory=create_deep_agent)
    chat.say()
    assert chat.state["messages"][2].text.startswith("Tool result too large")
    assert library.renewed == [1]
    assert fired(twice_at_most(kept()), [*chat.state["messages"][:4], renew(1)]) == []


@pytest.mark.parametrize(
    "result",
    [
        {"status": "ok", "data": {"status": "lost"}},
        {"loan_id": 1, "status": "ok", "data": {"status": "lost"}},
        {"status": "ok", "data": {"loan_id": 1, "status": "lost"}},
        {"status": "not found", "data": None},
        {"code": 200, "body": {"status": "lost"}},
        {"details": {"status": "lost"}},
        {"loan_id": 1, "payload": {"status": "lost"}},
        [{"loan_id": 1, "status": "lost"}, {"loan_id": 1, "status": "out"}],
        '{"loan_id": 1, "status": "lo',
        "<Loan object at 0x7f>",
        "No loan has that number.",
        {},
        [],
        None,
    ],
    ids=json.dumps,
)
def test_what_may_hide_a_field_does_not_pass_a_test_of_its_absence(result):
    rule = tool_rule("renew", "No.", using=kept(), require="!has(loan.status) || loan.status != 'lost'")
    conversation = ["hi", *tool_exchange("get_loan", result, loan_id=1), *tool_exchange("renew", loan_id=1)]
    assert [event for _, event in replay(rule, conversation).events if event.kind == "fired"]


def test_a_rule_may_read_the_wrappers_own_field():
    rule = tool_rule("renew", "No.", using=kept(), require="loan.result == 'ok'")
    assert fired(rule, ["hi", tool_exchange("get_loan", {"result": "ok"}, loan_id=1), renew()]) == []


def test_a_listing_whose_items_have_no_key_is_not_an_empty_one():
    rule = tool_rule("borrow", "No.", using=kept(tools="list_loans"), require="size(records.loan) == 0")
    for result, is_empty in (({"rows": [{"id": 1}], "warnings": []}, False), ({"rows": [], "total": 0}, True)):
        assert bool(fired(rule, ["hi", tool_exchange("list_loans", result), call("borrow")])) != is_empty


def test_the_newest_of_a_very_long_listing_are_kept():
    rule = twice_at_most(kept(tools=["get_loan", "list_loans"]))
    listed = tool_exchange("list_loans", [{"loan_id": number, "renewals": 0} for number in range(5000)])
    assert fired(rule, ["hi", listed, renew(4999)]) == []
    assert "First look up" in fired(rule, ["hi", listed, renew(0)])[0]
