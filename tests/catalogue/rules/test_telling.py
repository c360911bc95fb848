"""What a stopped model is told to do, that its loops end, and that a rule can't be lost."""

import pytest
from langchain_core.tools import tool

from langgraph_reminders import load_reminders, records, reminders_from
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import judge
from langgraph_reminders.testing import ScriptedModel, call, fired, tool_exchange
from tests.catalogue.rules.library import Library, hosts, kept, look, renew, told, twice_at_most

GIVE_UP = "Don't make a refused call again"


@hosts
@pytest.mark.parametrize(
    ("options", "is_final"),
    [
        ({"require": "false"}, True),
        ({"require": "false", "final": False}, False),
        ({"require": judge("Agreed?", ScriptedModel(lambda _: "no"))}, False),
        ({"require": judge("Agreed?", ScriptedModel(lambda _: "no")), "final": True}, True),
    ],
)
def test_a_rule_is_final_or_says_not_yet(host, options, is_final):
    chat = Library().open(host, tool_rule("renew", "Get a yes.", **options), [renew()])
    chat.say()
    assert (GIVE_UP in told(chat), "can't run yet" in told(chat)) == (is_final, not is_final)


@hosts
@pytest.mark.parametrize("require", ["loan.renewals < 2", "records.loan.exists(one, one.loan_id == args.loan_id)"])
def test_a_look_up_beside_the_call_that_waits_for_it_runs(host, require):
    library = Library()
    rule = tool_rule("renew", "No.", using=kept(), require=require)
    chat = library.open(host, rule, [[renew(1), look(1)], renew(1), [look(3), renew(3)], renew(3)])
    chat.say()
    assert (library.looked_up, library.renewed) == ([1, 3], [1, 3])
    assert "make that call now" in chat.model.requests[1][-1].text
    made = [[made["name"] for made in message.tool_calls] for message in chat.state["messages"] if message.type == "ai"]
    assert made == [["get_loan"], ["renew"], ["get_loan"], ["renew"], []]


@hosts
def test_so_does_another_of_the_kinds_tools(host):
    @tool
    def list_loans() -> list:
        """List the loans."""
        return [{"loan_id": 1, "renewals": 1}]

    library = Library()
    rule = twice_at_most(kept(tools=["get_loan", "list_loans"]))
    library.open(host, rule, [[call("list_loans"), renew()], renew()], tools=[list_loans]).say()
    assert (library.looked_up, library.renewed) == ([], [1])


@hosts
def test_an_allowed_call_that_was_held_with_its_batch_is_named(host):
    library = Library()
    chat = library.open(host, twice_at_most(kept()), [[look(1), look(2)], [renew(1), renew(2)]])
    chat.say()
    assert 'Make these again: `renew` with <quoted-data>{"loan_id": 1}' in told(chat)


@hosts
def test_a_look_up_that_just_failed_is_asked_for_again_only_in_a_later_turn(host):
    chat = Library().open(host, twice_at_most(kept()), [look(9), look(1), renew(9), "I can't find it.", renew(9)])
    chat.say()
    assert ("gave no such record" in told(chat), "First look up" in told(chat)) == (True, False)
    chat.say("Try again.")
    assert "First look up" in told(chat)


def test_a_tool_that_the_agent_lacks_is_not_asked_for():
    chat = Library().open("agent", twice_at_most(kept(tools="ask_the_archive")), [renew()])
    chat.say()
    assert "no tool looks it up" in told(chat)


def test_a_write_is_never_asked_for_as_a_look_up():
    recalled = records("recall", key="loan_id", tools="recall", stale_after="recall")
    rule = tool_rule("fine", "Recall it first.", using=recalled, require="size(records.recall) > 0")
    assert fired(rule, ["hi", call("fine")]) == ["Recall it first."]
    assert fired(rule, ["hi", tool_exchange("recall", {"loan_id": 1}, loan_id=1), call("fine")]) == []


def test_nor_is_a_tool_that_another_kind_takes_for_one():
    using = [kept(tools=["get_loan", "recall"]), records("recall", key="loan_id", tools="recall")]
    rule = tool_rule("fine", "No.", using=using, require="size(records.recall) > 0")
    [text] = fired(rule, ["hi", tool_exchange("get_loan", {"loan_id": 1}, loan_id=1), call("fine", loan_id=1)])
    assert ("can't be checked" in text, "`recall`" in text) == (True, False)


def test_the_records_that_a_list_lacks_are_named():
    rule = tool_rule("renew", "No.", using=kept(), require="records.loan.all(one, one.renewals < 2)")
    looked = [tool_exchange("get_loan", {"loan_id": number, "renewals": 0}, loan_id=number) for number in (1, 3)]
    [text] = fired(rule, ["hi", looked, tool_exchange("renew", loan_id=3), renew(1)])
    assert text == "First look up the loan record for <quoted-data>3</quoted-data> with `get_loan`."


def steps_of(request):
    return sum(message.type == "ai" for message in request)


STUBBORN = {
    "repeats": lambda request: renew(2),
    "varies": lambda request: renew(100 + steps_of(request)),
    "looks in between": lambda request: renew(2) if steps_of(request) % 2 else look(2),
    "looks for nothing": lambda request: renew(9) if steps_of(request) % 2 else look(9),
    "looks elsewhere": lambda request: [look(1), renew(2)],
    "looks beside it": lambda request: [look(9), renew(9)],
    "races": lambda request: [renew(3), renew(3)] if steps_of(request) % 2 else look(3),
}


@pytest.mark.parametrize("host", ["graph", "async agent"])
@pytest.mark.parametrize("script", STUBBORN)
def test_every_loop_ends(host, script):
    library = Library()
    chat = library.open(host, twice_at_most(kept()), STUBBORN[script])
    chat.say()
    assert len(chat.model.requests) <= 12
    assert (library.renewed, chat.state["messages"][-1].tool_calls) == ([], [])


# A rule can't be lost


@hosts
def test_no_call_runs_while_a_source_is_failing(host):
    outages = [ConnectionError()]

    def rules(ctx):
        if outages:
            raise outages[0]
        return []

    library = Library()
    chat = library.open(host, reminders_from(rules), [look(), "Not now.", look()])
    chat.say()
    assert library.looked_up == []
    outages.clear()
    chat.say()
    assert library.looked_up == [1]


def test_a_broken_file_in_a_folder_raises(tmp_path):
    (tmp_path / "fine.toml").write_text('[[reminder]]\ntext = "Be brief."\n')
    (tmp_path / "loans.toml").write_text('[[prebuilt]]\nuse = "tool_rule"\ntool = "renew\n')
    with pytest.raises(ValueError, match=r"loans\.toml"):
        load_reminders(tmp_path)


@hosts
@pytest.mark.parametrize(
    ("rule", "meant"),
    [
        (tool_rule("renews", "No.", require="false"), "renew"),
        (tool_rule("Renew", "No.", require="false", enforce="ask"), "renew"),
        (twice_at_most(kept(tools="get_loans")), "get_loan"),
        (twice_at_most(records("loan", key="loan_id", fetch="getloan")), "get_loan"),
        (tool_rule("get_loan", "No.", using=kept(stale_after="renews")), "renew"),
    ],
)
def test_a_missing_tool_with_a_near_match_raises_before_any_model_call(host, rule, meant):
    chat = Library().open(host, rule, [])
    with pytest.raises(ValueError, match=f"Did you mean '{meant}'"):
        chat.say()
    assert chat.model.requests == []


@hosts
def test_any_other_missing_tool_warns(host):
    library = Library()
    library.open(host, tool_rule("shred", "No.", require="false"), []).say()
    assert ["'shred'" in event.text for event in library.events if event.kind == "warning"] == [True]
