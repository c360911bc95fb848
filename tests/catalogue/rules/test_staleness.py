"""A record that may be out of date is unknown, and so is a list that may lack one."""

import pytest
from deepagents import create_deep_agent
from langchain_core.messages import RemoveMessage
from langchain_core.tools import tool

from langgraph_reminders import records
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import call, fired, tool_exchange
from tests.catalogue.rules.library import Library, hosts, kept, look, renew, told, twice_at_most
from tests.catalogue.rules.test_records import batch


@hosts
def test_the_guarded_tool_needs_no_declaring(host):
    library = Library()
    chat = library.open(host, twice_at_most(kept()), [[look(1), look(3)], renew(1), renew(3), renew(1)])
    chat.say()
    assert library.renewed == [1, 3]
    assert "First look up" in told(chat)


@hosts
def test_a_write_that_raised_may_have_done_its_work(host):
    library = Library()

    @tool
    def extend(loan_id: int) -> str:
        """Extend a loan."""
        library.renewals[loan_id] += 1
        raise TimeoutError

    rule = twice_at_most(kept(stale_after="extend"))
    chat = library.open(host, rule, [look(), call("extend", loan_id=1), renew()], tools=[extend])
    with pytest.raises(TimeoutError):
        chat.say()
    chat.say("Renew it, then.")
    assert library.renewed == []


def test_what_a_subagent_wrote_is_noticed():
    library = Library()
    task = call("task", description="Renew it.", subagent_type="general-purpose")
    script = [look(), task, renew(), "Renewed.", renew()]
    chat = library.open("agent", twice_at_most(kept()), script, factory=create_deep_agent)
    chat.say()
    assert library.renewed == [1]
    assert "First look up" in told(chat)


@pytest.mark.parametrize("other", [call("extend", loan_id=1), look(3)], ids=["write", "read"])
def test_a_look_up_that_another_branch_made_counts_only_if_nothing_was_written(other):
    """A join lists each branch whole, so the look-up comes last here, whenever it ran."""
    library = Library()
    extend = tool(lambda loan_id: "Extended.", description="Extend a loan.").model_copy(update={"name": "extend"})
    chat = library.open("graph", twice_at_most(kept(stale_after="extend")), [other, "Done.", renew()], tools=[extend])
    chat.say()
    chat.run({"messages": [*tool_exchange("get_loan", {"loan_id": 1, "renewals": 1}, loan_id=1), "Renew it."]})
    assert library.renewed == ([] if other["name"] == "extend" else [1])


RULE = twice_at_most(kept(tools=["get_loan", "merge"], stale_after="extend"))


def is_believed(key, *later):
    looked = tool_exchange("get_loan", {"loan_id": key, "renewals": 0}, loan_id=key)
    return not fired(RULE, ["hi", looked, *later, renew(key)])


@pytest.mark.parametrize(
    ("key", "arguments"),
    [
        (12, {"loan_id": "0012"}),
        (12, {"loan_id": "#12 "}),
        (12, {"loan_id": "L-12"}),
        (12, {"loan_id": "newest"}),
        (12, {"loan_id": 13, "like": 12}),
        (12, {"loan_id": 13, "days": {"12": 5}}),
        (12, {"loan_id": [12, 13]}),
        (12, {"member": "kim"}),
        ("Zo-5", {"loan_id": "zo5"}),
    ],
)
def test_a_write_may_name_its_record_in_any_way(key, arguments):
    assert not is_believed(key, tool_exchange("extend", **arguments))


def test_a_write_to_another_record_changes_nothing():
    assert is_believed(12, tool_exchange("extend", loan_id=13), tool_exchange("extend", loan_id="120"))


def test_an_alias_stays_one_after_it_was_looked_up():
    by_alias = tool_exchange("get_loan", {"loan_id": 12, "renewals": 0}, loan_id="newest")
    assert not is_believed(12, by_alias, tool_exchange("extend", loan_id="newest"))


def test_a_write_that_returns_one_record_may_have_changed_another():
    assert not is_believed(12, tool_exchange("merge", {"loan_id": 13, "renewals": 0}, source=12, into=13))
    assert is_believed(12, tool_exchange("merge", {"loan_id": 13, "renewals": 0}, source=11, into=13))


def test_a_subagent_that_was_not_watched_may_have_changed_anything():
    assert not is_believed(12, tool_exchange("task", description="Tidy up."))


@pytest.mark.parametrize("require", ["!has(loan.recalled)", lambda ctx: "recalled" not in LOAN(ctx)])
def test_what_a_write_leaves_unsaid_is_not_known(require):
    rule = tool_rule("renew", "No.", using=LOAN, require=require)
    assert "First look up" in fired(rule, ["hi", tool_exchange("recall", {"ok": True}, loan_id=1), renew()])[0]


LOAN = kept(tools=["get_loan", "recall"])


def test_two_answers_of_one_batch_with_no_key_leave_the_record_unknown():
    rule = tool_rule("renew", "No.", using=records("member", tools="get_member"), require="member.fines == 0")
    both = batch(tool_exchange("get_member", {"fines": 9}), tool_exchange("get_member", {"fines": 0}))
    assert "First look up" in fired(rule, ["hi", both, renew()])[0]


# Lists

BORROW = call("borrow", title="Emma")


def two_loans(**options):
    return tool_rule("borrow", "Two at most.", using=kept(**options), require="size(records.loan) < 2")


def listed(*numbers):
    return tool_exchange("list_loans", [{"loan_id": number} for number in numbers])


def test_a_kind_that_was_never_looked_up_is_not_empty():
    rule = two_loans(tools="list_loans")
    assert "with `list_loans`" in fired(rule, ["hi", BORROW])[0]
    assert fired(rule, ["hi", listed(), BORROW]) == []


def test_a_write_may_have_added_to_a_list_even_to_an_empty_one():
    rule = two_loans(tools=["get_loan", "list_loans"])
    borrowed = ["hi", listed(), tool_exchange("borrow", "Enjoy it.", title="Emma")]
    assert "with `list_loans`" in fired(rule, [*borrowed, BORROW])[0]
    assert fired(rule, [*borrowed, tool_exchange("get_loan", {"loan_id": 1}, loan_id=1), BORROW])
    assert fired(rule, [*borrowed, listed(1), BORROW]) == []
    assert fired(rule, [*borrowed, listed(1, 2), BORROW]) == ["Two at most."]


def test_a_new_listing_makes_a_list_whole_again():
    rule = two_loans(tools="list_loans", stale_after="give_back")
    assert fired(rule, ["hi", listed(1, 2), tool_exchange("give_back", loan_id=2), listed(1), BORROW]) == []
    garbled = tool_exchange("list_loans", '[{"loan_id": 1}, {"loa')
    assert "can't be checked" in fired(rule, ["hi", garbled, BORROW])[0]
    assert fired(rule, ["hi", garbled, listed(1), BORROW]) == []


def test_receipts_are_counted_from_none_until_one_is_lost():
    rule = two_loans(tools="borrow")
    first = tool_exchange("borrow", {"loan_id": 1}, title="Emma")
    assert fired(rule, ["hi", BORROW]) == fired(rule, ["hi", first, BORROW]) == []
    assert fired(rule, ["hi", first, tool_exchange("borrow", {"loan_id": 2}, copies=1), BORROW]) == ["Two at most."]
    for lost in (tool_exchange("borrow", "Enjoy it."), tool_exchange("borrow", "Timed out.", failed=True)):
        assert "no tool looks it up" in fired(rule, ["hi", lost, BORROW])[0]


# The first record


def members(host, script, **options):
    @tool
    def sign_in(card: str) -> dict | str | list:
        """Find a member."""
        return {"bad": "Error: no such card", "none": []}.get(card, {"loans": {"kim": [1], "lee": [3]}.get(card)})

    member = records("member", tools="sign_in", keep="first", stale_after="renew")
    rule = tool_rule("renew", "That is not your loan.", using=member, require="args.loan_id in member.loans")
    library = Library()
    return library, library.open(host, rule, script, tools=[sign_in], **options)


def sign_in(card):
    return call("sign_in", card=card)


@hosts
def test_the_first_good_result_is_kept_for_good(host):
    script = [sign_in("bad"), sign_in("none"), renew(1), [sign_in("kim"), sign_in("bad")], renew(1)]
    library, chat = members(host, [*script, sign_in("lee"), renew(3), renew(1)])
    chat.say()
    assert library.renewed == [1, 1]


def test_of_two_at_once_neither_is_first():
    library, chat = members("agent", [[sign_in("kim"), sign_in("lee")], renew(1), renew(3), sign_in("lee"), renew(3)])
    chat.say()
    assert library.renewed == [3]


@pytest.mark.parametrize("is_redacted", [False, True])
def test_removing_the_first_result_makes_no_room_for_another(is_redacted):
    library, chat = members("agent", [sign_in("kim"), "Hello, Kim.", sign_in("lee"), renew(3)])
    chat.say()
    asking, result = chat.state["messages"][1:3]
    redacted = [result.model_copy(update={"content": "[removed]"})]
    chat.run({"messages": [*(redacted if is_redacted else [RemoveMessage(asking.id), RemoveMessage(result.id)]), "Hi"]})
    assert library.renewed == []
    assert "First look up" not in told(chat)
