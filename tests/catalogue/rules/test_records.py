"""What records keep, and that what they can't be sure of is unknown."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from pydantic import BaseModel

from langgraph_reminders import Reminders, mark_denied, records, reminder
from langgraph_reminders.prebuilt import before_tool, tool_rule
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import call, fired, tool_exchange
from tests.agents import Agent
from tests.support import Chat

ORDER = records("order", tools=["get_order", "list_orders", "cancel_order"], key="order_id", stale_after="refund")
PENDING, SHIPPED = {"order_id": 7, "status": "pending"}, {"order_id": 7, "status": "shipped"}
LOOK = tool_exchange("get_order", PENDING, order_id=7)


def known(*conversation, kind=ORDER, **arguments):
    """Return the record that a reminder finds for a call at the end of the conversation."""
    probe = reminder(lambda ctx: json.dumps(kind(ctx)), name="probe", target="tool-call", when=always(), using=[kind])
    return json.loads(fired(probe, ["hi", *conversation, call("probe", **(arguments or {"order_id": 7}))])[0])


def result(content, artifact=None, name="get_order", **arguments):
    asking, answer = tool_exchange(name, **arguments)
    return [asking, ToolMessage(content, artifact=artifact, name=name, tool_call_id=answer.tool_call_id)]


def batch(*exchanges):
    calls = [asking.tool_calls[0] for asking, _ in exchanges]
    return [AIMessage("", tool_calls=calls), *(answer for _, answer in exchanges)]


class Order(BaseModel):
    order_id: int
    status: str


@pytest.mark.parametrize(
    ("content", "artifact"),
    [
        (json.dumps(PENDING), None),
        ("\ufeff" + json.dumps(PENDING, indent=2).replace("\n", "\r\n"), None),
        (repr(PENDING), None),
        (repr((True, PENDING)), None),
        (json.dumps([{"order_id": 8}, PENDING, PENDING]), None),
        (json.dumps([[PENDING], []]), None),
        (json.dumps({"data": {"orders": [PENDING], "next": None}}), None),
        ([{"type": "text", "text": json.dumps(PENDING)}], None),
        ([{"type": "text", "text": text} for text in ("Found:", '{"order_id": 8}', json.dumps(PENDING))], None),
        ([{"type": "json", "json": PENDING}], None),
        ("One order.", PENDING),
        ("One order.", Order(**PENDING)),
        ("One order.", {"structured_content": {"result": [PENDING]}}),
        (json.dumps(PENDING), object()),
    ],
)
def test_a_record_is_found_however_the_tool_returns_it(content, artifact):
    assert known(result(content, artifact, "list_orders")) == PENDING


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ('{"status": "pending"}', {"status": "pending"}),
        ("(True, 3)", [True, 3]),
        ("False", False),
        ("shipped\n", "shipped"),
        ("None", None),
        ("[" * 5000, "[" * 5000),
        ('{"n": 1e999, "big": 100000000000000000000}', {"n": "inf", "big": "100000000000000000000"}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_result_without_the_key_is_kept_under_the_argument(content, kept):
    assert known(LOOK, result(content, order_id=7)) == kept


@pytest.mark.parametrize("returned", [7, "7", 7.0])
@pytest.mark.parametrize("asked", [7, "7", 7.0])
def test_a_number_and_its_text_are_one_key(returned, asked):
    assert known(tool_exchange("list_orders", [{"order_id": returned, "a": 1}]), order_id=asked)["a"] == 1


def test_the_parts_of_a_record_are_not_taken_for_records():
    kind = records("order", tools=["get_order", "search"], key="id")
    whole = {"status": "pending", "items": [{"id": 7}]}
    assert known(tool_exchange("get_order", whole, id=3), kind=kind, id=7) is None
    assert known(tool_exchange("get_order", whole, id=3), kind=kind, id=3) == whole
    assert known(tool_exchange("search", {"orders": [{"id": 1}], "users": [{"id": 7}]}), kind=kind, id=7) is None


def test_only_a_success_of_a_listed_tool_is_believed():
    asking, answer = tool_exchange("get_order", SHIPPED, order_id=7)
    for other in (tool_exchange("fetch_page", SHIPPED, order_id=7), [asking, mark_denied(answer)]):
        assert (known(other), known(LOOK, other)) == (None, PENDING)


def test_a_look_up_that_fails_leaves_its_record_unknown():
    """The error may well say that the order is gone."""
    failed = tool_exchange("get_order", SHIPPED, failed=True, order_id=7)
    assert (known(failed), known(LOOK, failed), known(batch(failed, LOOK))) == (None, None, PENDING)


def test_an_exchange_has_json_as_a_real_tool_has():
    assert tool_exchange("t", {"a": True, "é": None})[1].content == '{"a": true, "é": null}'


def test_the_latest_wins():
    assert known(LOOK, tool_exchange("cancel_order", SHIPPED, order_id=7)) == SHIPPED
    latest = records("cart", tools="get_cart")
    assert known(tool_exchange("get_cart", [1]), tool_exchange("get_cart", [2]), kind=latest) == [2]


@pytest.mark.parametrize(
    ("later", "kept"),
    [
        (tool_exchange("refund", order_id="7"), None),
        (tool_exchange("refund", failed=True, order_id=7), None),
        (tool_exchange("refund", everything=True), None),
        (tool_exchange("refund", order_id=8), PENDING),
        ([*tool_exchange("refund", order_id=7), *tool_exchange("get_order", SHIPPED, order_id=7)], SHIPPED),
        (batch(tool_exchange("refund", order_id=7), tool_exchange("get_order", PENDING, order_id=7)), None),
        (batch(tool_exchange("cancel_order", SHIPPED), tool_exchange("get_order", PENDING)), None),
        (batch(tool_exchange("list_orders", [{"order_id": 7}]), tool_exchange("get_order", SHIPPED)), SHIPPED),
        (tool_exchange("cancel_order", {"order_id": 8}, order_id=7), None),
        (tool_exchange("get_order", {**SHIPPED, "notes": "x" * 20_000}), None),
    ],
)
def test_a_record_that_may_have_changed_is_unknown(later, kept):
    assert known(LOOK, later) == kept


def test_a_key_may_have_several_fields_and_come_from_another_argument():
    flight = records("flight", tools="search", key=["number", "date"])
    found = tool_exchange("search", [{"number": "A1", "seats": 2}], date="05-20")
    assert known(found, kind=flight, number="A1", date="05-20")["seats"] == 2
    assert known(found, kind=flight, number="A1", date="05-21") is None
    assert known(LOOK, kind=ORDER.by("id"), id=7, order_id=8) == PENDING


def test_the_oldest_records_are_dropped():
    small = records("order", tools="list_orders", key="order_id", max_bytes=256)
    listed = tool_exchange("list_orders", [{"order_id": number} for number in range(100)])
    assert (known(listed, kind=small), known(listed, kind=small, order_id=99)) == (None, {"order_id": 99})


def test_two_declarations_of_one_name_stay_apart():
    theirs = records("order", tools="fetch_page", key="order_id")
    rules = [tool_rule("cancel_order", "No.", using=ORDER, require='order.status == "pending"')]
    rules.append(tool_rule("other", "No.", using=theirs))
    page = tool_exchange("fetch_page", PENDING)
    assert fired(rules, ["hi", tool_exchange("get_order", SHIPPED), page, call("cancel_order", order_id=7)]) == ["No."]


def get_order(order_id: int) -> dict:
    """Look up an order."""
    return {"order_id": order_id, "status": "shipped", "total": 40, "address": "1 Private Road"}


def cancel_order(order_id: int) -> str:
    """Cancel an order."""
    return "Cancelled."


def rule(require):
    return tool_rule("cancel_order", f"Broke {require}.", using=ORDER, require=require)


@pytest.mark.parametrize("adapter", [Chat, Agent])
def test_records_outlast_a_summary_a_restart_and_a_fork_and_only_what_is_read_is_stored(adapter):
    rules = [rule("order.status == 'pending'"), rule("order.total < 10")]
    script = [call("get_order", order_id=7), "Found.", *[call("cancel_order", order_id=7), "No."] * 3]
    chat = adapter(rules, script, tools=[get_order, cancel_order])
    chat.say()
    summary = HumanMessage("Earlier, an order was found.", additional_kwargs={"lc_source": "summarization"})
    chat.graph.update_state(chat.config, {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), summary]})
    chat.restart()
    told = "".join(chat.say("Cancel it.")[1])
    assert "Broke order.status" in told
    assert "Broke order.total" in told

    stored = chat._arguments["checkpointer"].get(chat.config)["channel_values"]
    ledger = json.dumps({key: value for key, value in stored.items() if "reminder" in key})
    assert (ledger.count("shipped"), ledger.count("Private Road")) == (1, 0)

    fork = {"configurable": {"thread_id": "fork"}}
    chat.graph.update_state(fork, {key: value for key, value in stored.items() if ":" not in key}, "tools")
    chat.config = fork
    assert "Broke order.status" in "".join(chat.say("Cancel it, I said.")[1])

    chat.restart(Reminders(rule("!has(order.address)")))
    assert "First look up" in "".join(chat.say("And now?")[1])


def test_a_reminder_that_may_read_anything_has_whole_records_kept():
    narrow = rule("order.status == 'pending'")
    whole = before_tool("cancel_order", lambda ctx: ORDER(ctx)["note"], using=[ORDER])
    conversation = ["hi", tool_exchange("get_order", {**PENDING, "note": "Fragile."}), call("cancel_order", order_id=7)]
    assert fired([narrow, whole], conversation) == fired([whole, narrow], conversation) == ["Fragile."]


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("my order", {}, "a word such as"),
        ("args", {}, "rules don't already use"),
        ("order", {"tools": []}, "at least one name"),
        ("order", {"key": 7}, "a name or a list"),
        ("order", {"max_bytes": 1}, "at least 256"),
    ],
)
def test_a_wrong_declaration_is_refused(name, arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        records(name, **{"tools": "get_order", **arguments})
