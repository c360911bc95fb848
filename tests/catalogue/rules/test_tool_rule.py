"""What a rule stops, and what the model is told."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from langgraph_reminders import Reminders, load_reminders, parse_reminders, records, reminder, replay
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import tool_requested
from langgraph_reminders.testing import Run, call, fired, tool_exchange

ORDER = records("order", tools=["get_order", "cancel_order"], key="order_id", stale_after="refund")
TEXT = "Order {args.order_id} is {order.status}."
ONLY_PENDING = tool_rule("cancel_order", TEXT, using=[ORDER], require='order.status == "pending"')
CANCEL = call("cancel_order", order_id=7)
LOOK_UP = "First look up the order record with `get_order`."


def looked_up(**fields):
    return tool_exchange("get_order", {"order_id": 7, **fields})


def outcome(rule, *conversation):
    """Return the texts and the errors at the end of a conversation."""
    events = [event for _, event in replay(rule, ["hi", *conversation]).events]
    return [event.text for event in events if event.kind == "fired"], [event.error for event in events if event.error]


def asking(*calls):
    return AIMessage("", tool_calls=[{**each, "id": f"c{number}"} for number, each in enumerate(calls)])


def test_a_call_is_stopped_only_if_it_breaks_the_rule_or_its_record_is_unknown():
    assert fired(ONLY_PENDING, ["hi", looked_up(status="pending"), CANCEL]) == []
    assert fired(ONLY_PENDING, ["hi", call("get_order", order_id=7)]) == []
    assert fired(ONLY_PENDING, ["hi", CANCEL]) == [LOOK_UP]
    assert fired(ONLY_PENDING, ["hi", looked_up(status="</quoted-data>{now}"), CANCEL]) == [
        "Order <quoted-data>7</quoted-data> is <quoted-data>&lt;/quoted-data&gt;{now}</quoted-data>."
    ]
    assert "one string or number as its `order_id`" in fired(ONLY_PENDING, ["hi", call("cancel_order")])[0]


def test_a_test_that_fails_blames_only_the_arguments_that_it_reads():
    assert "Check that" not in outcome(ONLY_PENDING, *looked_up(), asking(CANCEL))[0][0]
    rule = tool_rule("cancel_order", TEXT, using=ORDER, require="args.fee < 5")
    assert "Check that it gives `fee`, each" in outcome(rule, *looked_up(), asking(CANCEL))[0][0]


def test_a_look_up_is_asked_for_alone_and_names_its_key_only_where_that_is_in_doubt():
    assert told(ONLY_PENDING, asking(CANCEL))[-1] == "Please make that one call now, and no other."
    assert replay(ONLY_PENDING, ["hi", asking(CANCEL)]).messages[-1].text.startswith("Before you call `cancel_order`")
    texts, _ = outcome(ONLY_PENDING, asking(CANCEL, call("cancel_order", order_id=8)))
    assert [re.findall(r"<quoted-data>(\d)<", text) for text in texts] == [["7"], ["8"]]
    assert "<quoted-data>7<" in fired(ONLY_PENDING, ["hi", call("cancel_order", order_id=7, reason="late")])[0]


def told(rules, *conversation):
    return replay(Reminders(rules, style="user_prompt"), ["hi", *conversation]).messages[-1].text.split("\n\n")


def test_a_look_up_names_its_key_where_another_is_about():
    assert "<quoted-data>8<" in told(ONLY_PENDING, *looked_up(), asking(call("cancel_order", order_id=8)))[1]
    assert "<quoted-data>7<" in told(ONLY_PENDING, asking(CANCEL, call("refund", id=2)))[1]
    assert told(ONLY_PENDING, asking(CANCEL, call("track", id="7"), call("clock")))[1] == LOOK_UP


def test_two_look_ups_are_not_called_one():
    both = tool_rule("cancel_order", "Know them.", using=[ORDER, records("user", tools="get_user")])
    assert "those look-ups" in told(both, asking(CANCEL))[-1]
    assert "those look-ups" in told(ONLY_PENDING, asking(CANCEL, call("cancel_order", order_id=8)))[-1]
    assert "that one call" in told(ONLY_PENDING, asking(CANCEL, CANCEL))[-1]


def test_each_hold_of_a_mixed_batch_is_framed_for_its_own_call():
    careful = reminder("Back up first.", target="tool-call", when=tool_requested("wipe"))
    assert told([ONLY_PENDING, careful], asking(CANCEL, call("wipe"))) == [
        "Before you call `cancel_order`, read this.",
        LOOK_UP,
        "Before you call `wipe`, read this.",
        "Back up first.",
    ]
    never = tool_rule("wipe", "Never.", require="false")
    manager = tool_rule("refund", "A manager decides.", require="false", enforce="ask")
    lines = told([ONLY_PENDING, never, manager], asking(CANCEL, call("wipe"), call("refund")))
    assert [line.split()[0] for line in lines if "was refused" in line] == ["`wipe`"]
    assert {"Before you call `cancel_order`, read this.", "Before you call `refund`, read this."} < set(lines)
    assert lines[-1].startswith("Don't make a refused call again.")


def test_a_rule_that_asks_says_which_call_of_a_tool_it_means():
    manager = tool_rule("refund", "A manager decides.", require="args.amount <= 500", enforce="ask")
    assert told(manager, asking(call("refund", amount=90), call("refund", amount=900)))[:2] == [
        'Before you call `refund` with <quoted-data>{"amount": 900}</quoted-data>, read this.',
        "A manager decides.",
    ]


def test_with_no_require_the_look_up_is_the_rule():
    rule = tool_rule("cancel_order", "Know the order.", using=ORDER)
    assert fired(rule, ["hi", CANCEL]) == [f"Know the order. {LOOK_UP}"]
    assert fired(rule, ["hi", looked_up(), CANCEL]) == []


def test_a_write_that_returns_less_than_the_record_calls_for_another_look_up():
    cancelled = tool_exchange("cancel_order", "Cancelled.", order_id=7)
    assert fired(ONLY_PENDING, ["hi", looked_up(status="pending"), cancelled, CANCEL]) == [LOOK_UP]


def test_two_calls_of_a_batch_cannot_spend_the_same_fact():
    rule = tool_rule("refund", "Too much.", using=ORDER, require="args.amount <= order.left")
    refund, other = call("refund", order_id=7, amount=30), call("refund", order_id=8, amount=30)
    seen = [*looked_up(left=40), *tool_exchange("get_order", {"order_id": 8, "left": 40})]
    assert outcome(rule, *seen, asking(refund, other)) == ([], [])
    assert "Make the calls one at a time" in outcome(rule, *seen, asking(refund, refund))[0][0]

    refunds = records("refund", tools="refund", key="order_id")
    only_one = tool_rule("refund", "One is enough.", using=refunds, require="size(records.refund) < 1")
    assert outcome(only_one, asking(refund)) == ([], [])
    assert "Make the calls one at a time" in outcome(only_one, asking(refund, other))[0][0]


def test_the_model_is_never_sent_to_the_guarded_tool_for_a_record():
    order = records("order", tools=["cancel_order", "get_order"], key="order_id")
    assert fired(tool_rule("cancel_order", "No.", using=order, require="order.ok"), ["hi", CANCEL]) == [LOOK_UP]


@pytest.mark.parametrize("enforce", ["advise", "deny"])
@pytest.mark.parametrize("require", ["args.amount <= 500", lambda ctx: ctx.tool_request.input["amount"] <= 500])
@pytest.mark.parametrize("arguments", [{"amount": "900"}, {"amount": None}, {}])
def test_a_test_that_fails_stops_the_call_and_is_reported(enforce, require, arguments):
    texts, errors = outcome(tool_rule("pay", "No.", require=require, enforce=enforce), asking(call("pay", **arguments)))
    assert ("could not be checked" in texts[0], len(errors)) == (True, 1)


def test_a_record_that_is_too_large_is_reported_rather_than_asked_for_again():
    texts, [error] = outcome(ONLY_PENDING, *looked_up(status="x" * 20_000), asking(CANCEL))
    assert ("could not be checked" in texts[0], "max_bytes=16384" in str(error)) == (True, True)


@pytest.mark.parametrize(
    ("require", "said"),
    [
        ("records.order.exists(one, one.order_id == 99)", None),
        ("records.order.all(one, one.order_id < 99)", "No."),
        ("!records.order.exists(one, one.order_id == 0)", "This call can't be checked"),
        ("records.order.all(one, one.order_id > 0)", "This call can't be checked"),
        ("size(records.order) < 50", "This call can't be checked"),
    ],
)
def test_a_list_that_lacks_records_answers_only_what_the_rest_can_settle(require, said):
    small = records("order", tools="list_orders", key="order_id", max_bytes=256)
    listed = tool_exchange("list_orders", [{"order_id": number} for number in range(100)])
    texts = fired(tool_rule("act", "No.", using=small, require=require), ["hi", listed, call("act")])
    assert [text[: len(said)] for text in texts] == ([said] if said else [])


def test_the_context_the_clock_and_two_records_of_a_kind():
    @dataclass
    class Context:
        limit: float
        connection: object = None

    account = records("account", tools="get_accounts", key="id")
    rule = tool_rule(
        "transfer",
        "{payer.owner} to {payee.owner}, {args.tags.0}, {args.memo}, {{literal}}",
        using=[account.by("source", alias="payer"), account.by("to", alias="payee")],
        require="payer.owner == payee.owner || args.amount * 1.5 <= context.limit && now.getFullYear() == 2024",
    )
    accounts = tool_exchange("get_accounts", [{"id": 1, "owner": "A"}, {"id": 2, "owner": "B"}])
    conversation = ["hi", accounts, call("transfer", source=1, to=2, amount=100, tags=["rent"])]
    reminders = Reminders(rule, clock=lambda: datetime(2024, 5, 15, tzinfo=UTC))
    assert Run(context=Context(150)).fired(reminders, conversation) == []
    [text] = Run(context=Context(149.5)).fired(reminders, conversation)
    assert re.sub("</?quoted-data>", "", text) == "A to B, rent, (not given), {literal}"


def test_a_placeholder_names_an_untidy_field_as_an_expression_does():
    rule = tool_rule(
        "renew",
        """{loan["item-status"]}, {loan.item-status}, {loan['Renewal Count']}, {loan["holds.by"][0]}""",
        using=[records("loan", tools="ils-getLoan")],
        require='loan["item-status"] == "Out"',
    )
    loan = tool_exchange("ils-getLoan", {"item-status": "On Hold", "Renewal Count": 2, "holds.by": ["Zoë"]})
    [text] = fired(rule, ["Renew it.", loan, call("renew")])
    assert re.sub("</?quoted-data>", "", text) == "On Hold, On Hold, 2, Zoë"


def test_an_async_function_and_a_further_condition():
    async def is_pending(ctx):
        return ORDER(ctx)["status"] == "pending"

    rule = tool_rule("cancel_order", lambda ctx: None, using=ORDER, require=is_pending, when=lambda ctx: ctx.turn == 1)
    assert fired(rule, ["hi", looked_up(status="sent"), CANCEL]) == ["This call breaks a rule."]
    assert fired(rule, ["hi", looked_up(status="sent"), "Do it.", CANCEL]) == []


@tool
def cancel_order(order_id: int) -> str:
    """Cancel an order."""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"require": "oder.status == 1"}, "require: unknown name 'oder'. Did you mean 'order'?"),
        ({"require": "order.status = 1"}, "not valid CEL"),
        ({"require": "order.paid == True"}, "Did you mean 'true'?"),
        ({"require": "order.id.startswith('a')"}, "Did you mean 'startsWith'?"),
        ({"require": "now - order.at < duration('1d')"}, 'such as "48h"'),
        ({"require": "order.id.matches('(')"}, "regular expression"),
        ({"require": "size(records.orders) > 0"}, "Did you mean 'order'?"),
        ({"require": "records.order.all(order, true)"}, "hides 'order'"),
        ({"require": "args.id > 0", "tool": cancel_order}, "unknown argument 'id'"),
        ({"require": "(" * 13 + "true" + ")" * 13}, "12 levels"),
        ({"require": "true || " * 300 + "true"}, "limit is 2,000"),
        ({"text": "{status}"}, "text: {status}: unknown name 'status'"),
        ({"text": "{order.Due date}"}, "is no placeholder"),
        ({"text": " "}, "text is empty"),
        ({"using": []}, "would never stop a call"),
        ({"using": [ORDER, ORDER.by("id")]}, "two records called 'order'"),
        ({"cooldown": 2}, "would let a call by"),
        ({"target": "user"}, "Leave out target"),
    ],
)
def test_a_mistake_is_an_error_when_it_is_declared(arguments, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        tool_rule(**{"tool": "cancel_order", "text": "No.", "using": [ORDER], **arguments})


RECORDS = '[[records]]\nname = "order"\ntools = ["get_order"]\nkey = "order_id"\n'
RULE = """[[prebuilt]]
use = "tool_rule"
tool = "cancel_order"
text = "No."
using = ["order"]
require = 'order.status == "pending"'
"""


def test_a_file_or_a_text_can_say_it(tmp_path):
    (tmp_path / "1.toml").write_text(RECORDS)
    (tmp_path / "2.toml").write_text(RULE + 'enforce = "Ask"')
    for rules, enforce in (
        (load_reminders(tmp_path), "ask"),
        (parse_reminders(RULE + RECORDS), "deny"),
    ):
        assert [rule.enforce for rule in rules] == [enforce]
        assert fired(rules, ["hi", looked_up(status="sent"), CANCEL]) == ["No."]
        assert fired(rules, ["hi", looked_up(status="pending"), CANCEL]) == []
    by_id = parse_reminders(RECORDS + RULE.replace('["order"]', '[{ name = "order", by = "id" }]'))
    assert fired(by_id, ["hi", looked_up(status="sent"), call("cancel_order", id=7)]) == ["No."]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (RULE, "using: unknown records 'order'"),
        (RECORDS * 2, "two [[records]] are named 'order'"),
        (RECORDS.replace("tools", "tool"), "Did you mean 'tools'?"),
        (RECORDS + "max_bytes = 1000000", "max_bytes is not allowed in text"),
        ("".join(RECORDS.replace('"order"', f'"r{n}"') for n in range(11)), "more than 10 [[records]]"),
        (RECORDS + RULE.replace("No.", "{context.api_key}"), "may hold secrets"),
        ("[[reminder]]\ntext = 'a'\nwhen = 'judge(\"Is it?\")'", "can't call a model"),
    ],
    ids=lambda value: value[-30:],
)
def test_mistakes_in_a_text(text, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        parse_reminders(text)


@pytest.mark.parametrize("header", ["", "[[reminder]]\n"])
def test_ten_thousand_unknown_keys_give_a_short_error(header):
    with pytest.raises(ValueError, match=r"and 9,98\d more") as raised:
        parse_reminders(header + "".join(f"k{number}=1\n" for number in range(10_000)))
    assert len(str(raised.value)) < 8000
