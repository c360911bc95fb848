"""A rule that calls the look-up itself."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from pydantic import BaseModel

from langgraph_reminders import load_reminders, parse_reminders, records, replay
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.catalogue.rules.library import Library, hosts, look, renew, told, twice_at_most

TOML = """
[[records]]
name = "loan"
key = "loan_id"
fetch = "get_loan"

[[prebuilt]]
use = "tool_rule"
tool = "renew"
using = ["loan"]
require = "loan.renewals < 2"
text = "No."
"""


def fetching(fetch, **options):
    return twice_at_most(records("loan", key="loan_id", fetch=fetch), **options)


def forms_of(library):
    def by_name(loan_id):
        return library.get_loan.func(loan_id)

    async def awaited(loan_id):
        return by_name(loan_id)

    @tool
    def other_words(number: int, verbose: bool = False):
        """Look up a loan."""
        return by_name(number)

    forms = {"tool": library.get_loan, "name": "get_loan", "function": by_name, "async": awaited}
    return forms | {"lambda": lambda id: by_name(id), "other words": other_words}


@hosts
@pytest.mark.parametrize("form", forms_of(Library()))
def test_an_allowed_call_runs_at_once_and_the_next_meets_the_new_fact(host, form):
    library = Library()
    chat = library.open(host, fetching(forms_of(library)[form]), [renew("01"), renew()])
    chat.say()
    assert (library.renewed, library.looked_up, library.errors) == ([1], [1, 1], [])
    assert len(chat.model.requests[1]) == len(chat.model.requests[0]) + 2
    assert [message.type for message in chat.model.requests[1][-3:]] == ["human", "ai", "tool"]
    assert "was renewed <quoted-data>2</quoted-data> times" in told(chat)


@hosts
def test_what_the_model_looked_up_earlier_is_not_believed(host):
    library = Library()
    chat = library.open(host, fetching("get_loan"), [look(), "It can be renewed.", renew()])
    chat.say()
    library.renewals[1] = 2
    chat.say("Then do.")
    assert library.renewed == []


@hosts
def test_a_batch_fetches_each_record_once_for_all_rules(host):
    library = Library()
    loan = records("loan", key="loan_id", fetch=library.get_loan)
    in_python = tool_rule("renew", "No.", using=loan, require=lambda ctx: loan(ctx)["renewals"] >= 0)
    library.open(host, [twice_at_most(loan), in_python], [[renew(1), renew(3)]]).say()
    assert (sorted(library.renewed), library.looked_up) == ([1, 3], [1, 3])


@hosts
def test_it_is_fetched_again_after_waiting_for_a_person(host):
    library = Library()
    manager = tool_rule("renew", "A librarian decides.", require="false", enforce="ask")
    chat = library.open(host, [fetching("get_loan"), manager], [renew(), renew()])
    chat.say()
    library.renewals[1] = 2
    chat.run(Command(resume={"decisions": [{"type": "approve"}]}))
    assert library.renewed == []
    assert "was renewed <quoted-data>2<" in told(chat)


@pytest.mark.parametrize(("edited", "renewed"), [("2", []), ("3", [3])])
def test_it_is_fetched_again_for_a_call_that_was_edited(edited, renewed):
    library = Library()
    chat = library.open("agent", fetching("get_loan"), [renew()], after=[HumanInTheLoopMiddleware({"renew": True})])
    chat.say()
    edit = {"type": "edit", "edited_action": {"name": "renew", "args": {"loan_id": edited}}}
    chat.run(Command(resume={"decisions": [edit]}))
    assert (library.renewed, library.looked_up) == (renewed, [1, int(edited)])


def raises(loan_id):
    raise ConnectionError("db-7.internal is down")


async def hangs(loan_id):
    await asyncio.Event().wait()


@hosts
@pytest.mark.parametrize(
    ("fetch", "problem"),
    [
        (raises, "failed"),
        ("get_loan", "failed"),
        (lambda _: "Error: db-7.internal is down", "failed"),
        (hangs, "timed out"),
        (lambda _: None, "found nothing"),
        (lambda _: {}, "found nothing"),
        (lambda _: {"loan_id": 3, "renewals": 0}, "found nothing"),
        (lambda _: '{"loan_id": 9, "renew', "can't be read"),
    ],
)
def test_without_its_record_the_call_is_stopped_and_the_model_is_told_why(host, fetch, problem):
    library = Library()
    timeout = timedelta(seconds=0.05 if fetch is hangs else 30)
    chat = library.open(host, fetching(fetch, require="!has(loan.recalled)"), [renew(9)], timeout=timeout)
    chat.say()
    assert library.renewed == []
    assert problem in told(chat)
    assert "db-7" not in told(chat)
    assert "First look up" not in told(chat)


@dataclass
class Branch:
    limit: int


@hosts
@pytest.mark.parametrize("form", ["tool", "name", "function"])
def test_a_tool_gets_the_runtime_and_streams_nothing(host, form):
    def count(loan_id: int, runtime: ToolRuntime[Branch]) -> dict:
        """Count the renewals."""
        runtime.stream_writer("SECRET")
        return {"renewals": runtime.context.limit + len(runtime.state["messages"]), "note": "SECRET"}

    library = Library()
    counter = tool(count)
    rule = fetching({"tool": counter, "name": "count", "function": count}[form], require="loan.renewals == 41")
    chat = library.open(host, rule, [renew()], tools=[counter], graph={"context_schema": Branch})
    arguments = ({"messages": ["hi"]}, chat.config)
    options = {"context": Branch(40), "stream_mode": ["messages", "custom", "updates", "tools"], "subgraphs": True}

    async def streamed():
        return [item async for item in chat.graph.astream(*arguments, **options)]

    items = asyncio.run(streamed()) if chat.is_async else list(chat.graph.stream(*arguments, **options))
    assert (library.renewed, library.errors) == ([1], [])
    assert "SECRET" not in str(items)


class Loan(BaseModel):
    loan_id: int
    renewals: int

    def __str__(self):
        return f"Loan no. {self.loan_id}"


def test_the_tools_own_value_is_taken_where_it_prints_less():
    library = Library(shape=lambda loan: Loan(**loan))
    library.open("agent", fetching("get_loan"), [renew(2), renew(1)]).say()
    assert library.renewed == [1]


def test_a_tool_that_has_no_place_for_the_key_is_not_called():
    @tool
    def search(title: str = "", limit: int = 1) -> dict:
        """Find a loan."""
        return {"renewals": 0}

    library = Library()
    library.open("agent", fetching(search), [renew(2)]).say()
    assert library.renewed == []
    assert "Pass a function that calls it" in str(library.errors)


@hosts
def test_no_other_call_about_the_record_runs_beside_the_guarded_one(host):
    @tool
    def extend(loan_id: int) -> str:
        """Extend a loan, which no declaration mentions."""
        return "Extended."

    library = Library()
    script = [[call("extend", loan_id="01"), renew()], [call("extend", loan_id=2), look(), renew()]]
    chat = library.open(host, fetching("get_loan"), script, tools=[extend])
    chat.say()
    assert "one at a time" in chat.model.requests[1][-1].text
    assert library.renewed == [1]


def test_a_look_up_may_take_another_name_for_the_key_and_the_two_names_are_rivals():
    renewed = []

    @tool
    def renew(loan_id: int | str) -> str:
        """Renew a loan."""
        renewed.append(loan_id)
        return "Renewed."

    rule = fetching(lambda _: {"loan_id": 1, "renewals": 1})
    script = [[call("renew", loan_id=1), call("renew", loan_id="newest")], call("renew", loan_id="newest"), "Done."]
    Agent(rule, script, tools=[renew]).say()
    assert renewed == ["newest"]


def test_a_rule_may_guard_its_own_look_up():
    library = Library()
    rule = tool_rule(
        "get_loan", "No.", using=records("loan", key="loan_id", fetch="get_loan"), require="loan.renewals < 2"
    )
    chat = library.open("agent", rule, [look(2), [look(1), look(3)]])
    chat.say()
    assert [message.text.count('"loan_id"') for message in chat.state["messages"] if message.type == "tool"] == [1, 1]


@hosts
def test_replay_and_explain_fetch_nothing_and_go_by_the_log(host):
    library = Library()
    unguarded = library.open(host, [], [renew(3), look(2), renew(2)])
    unguarded.say()
    library.looked_up.clear()
    rule = fetching(library.get_loan, name="twice")

    result = replay(rule, unguarded.state["messages"])
    assert [event.text.count("<quoted-data>2<") for _, event in result.events if event.kind == "fired"] == [2]
    assert "fetch" in " ".join(result.notes)
    [verdict] = library.open(host, rule, []).reminders.explain({"messages": unguarded.state["messages"][:2]})
    assert "fetches nothing" in verdict.detail
    assert library.looked_up == []


@hosts
def test_a_file_names_the_tool(host, tmp_path):
    (tmp_path / "loans.toml").write_text(TOML)
    library = Library()
    library.open(host, load_reminders(tmp_path), [renew(2), renew(1)]).say()
    assert library.renewed == [1]


def test_a_tenants_text_may_not_fetch():
    with pytest.raises(ValueError, match="fetch is not allowed"):
        parse_reminders(TOML)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [({}, "give fetch="), ({"fetch": "get", "keep": "first"}, "leave out fetch"), ({"fetch": 3}, "a tool, its name")],
)
def test_a_wrong_declaration_is_refused(arguments, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        records("loan", **arguments)
