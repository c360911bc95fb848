"""Reminders from text that is data."""

import subprocess
import sys
from inspect import signature
from itertools import count

import pytest
from langchain_core.tools import tool

from langgraph_reminders import load_reminders, parse_reminders, reminder, reminders_from
from langgraph_reminders._catalogue.config.data import PREBUILT
from langgraph_reminders._catalogue.config.toml_file import FACTORIES
from langgraph_reminders.predicates import after_turn, first, once
from langgraph_reminders.testing import call, fired, tool_exchange
from tests.agents import Agent
from tests.support import Chat

SLOW, BAIT = "(a|aa)+$", "a" * 60 + "!"
TEXT = """
periodic_reminder = true
[[reminder]]
text = "Cite the policy."
when = 'content_pattern(r"(?i)\\brefunds?\\b") & once("policy")'
[[prebuilt]]
use = "before_tool"
tool = "refund_*"
text = "Check the order."
when = 'tool_requested(input={"id": regex(r"^\\(?\\d{4}(-\\d{4}){3}", ignore_case=true)})'
"""


def entry(when, target="user", name="theirs"):
    return f"[[reminder]]\nname = '{name}'\ntext = 'x'\ntarget = '{target}'\nwhen = '''{when}'''\n"


def test_it_reads_what_a_file_would_hold():
    for text in TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"):
        assert fired(parse_reminders(text), "A Refund, please") == ["Cite the policy."]
        assert fired(parse_reminders(text), ["Hi", call("refund_all", id="1111-2222-3333-4444")]) == [
            "Check the order."
        ]
        assert fired(parse_reminders(text), ["Hi", call("refund_all", id=7)]) == []
    assert parse_reminders("") == []


def test_the_same_text_is_read_once_and_a_caller_cannot_spoil_it():
    first = parse_reminders(TEXT)
    kept = list(first)
    first.clear()
    assert parse_reminders(TEXT) == kept


def test_identities_are_the_same_in_another_process_and_nothing_of_the_command_line_loads(tmp_path):
    (tmp_path / "reminders.toml").write_text(TEXT)
    program = f"""
import sys, langgraph.graph, langchain.agents.middleware
before = set(sys.modules)
import langgraph_reminders.middleware, langgraph_reminders.prebuilt, langgraph_reminders.predicates
from langgraph_reminders import load_reminders, parse_reminders, testing
testing.fired(load_reminders({str(tmp_path)!r}), "Hi")
print([declared.key for declared in parse_reminders({TEXT!r})])
theirs = "rich", "typer", "click", "tomlkit", "platformdirs", "aiosqlite", "langgraph.checkpoint.sqlite"
print([name for name in set(sys.modules) - before if name.startswith((*theirs, "langgraph_reminders._tools.cli"))])
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [str([declared.key for declared in parse_reminders(TEXT)]), "[]"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("reminder_model = 'a:b'", "reminder_model is not allowed"),
        ("reminder_mode = 'LLM'", '"llm" is not allowed'),
        ("errors_in_text = true", "errors_in_text is not allowed"),
        ("[[prebuilt]]\nuse = 'periodic_reminder'\nmode = 'llm'", '"llm" is not allowed'),
        ("[[prebuilt]]\nuse = 'skills_reminder'\nskills = 'skills'", "skills is not allowed"),
        ("[prebuilt]\nuse = 'inbox_reminder'", "inbox_reminder is not allowed"),
        ("[[prebuilt]]\nuse = 'pined'", "Did you mean 'pinned'"),
        ("[[prebuilt]]\nuse = 'date_reminder'\nzt = 'UTC'", "unknown argument 'zt'"),
        (f"[[prebuilt]]\nuse = 'file_empty'\npattern = '[{'ab' * 2000}]{{9000}}'", "too large"),
        ("[[prebuilt]]\nuse = 'rule_files'", "rule_files is not allowed"),
        ("prebuilt = [1]", "must be a table"),
        (entry("once('id', per='user')"), "can't reach the store"),
        (entry("__import__('os')"), "unknown predicate"),
        (entry("content_pattern('(')"), "not a valid regular expression"),
        (entry("content_pattern('a{99999999}')"), "too large"),
        (entry("content_pattern('((a{99}){99}){99}')"), "too large"),
        (entry(f"content_pattern('{'(' * 30}a{')+' * 30}')"), "too large"),
        (entry("content_pattern('(?x)a{9 9 9 9 9 9}')"), "not allowed"),
        (entry("content_pattern('(?R)')"), "not allowed"),
        ("".join(entry("content_pattern('a{9000}')", name=name) for name in "abc"), r"3 \('c'\).*too large"),
        ("".join(entry("within_last_n(200, first())", name=name) for name in "abcdefghijk"), "too many tests"),
        ("[[reminder]]\ntext = 'x'\n" * 201, "the limit is 200"),
        ("#" * 100_001, "the limit is 100,000"),
        ("a" + ".a" * 40_000 + " = 1", "32 dots"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_what_data_may_not_do_is_refused_each_time(text, cause):
    for _ in range(2):
        with pytest.raises(ValueError, match=cause):
            parse_reminders(text)


def test_the_allowed_arguments_exist():
    for name, arguments in PREBUILT.items():
        assert set(arguments.split()) <= set(signature(FACTORIES[name]).parameters), name


@pytest.mark.parametrize(
    "text",
    [
        entry(f"content_pattern('{SLOW}')"),
        entry(f"content_pattern(regex('{SLOW}', ignore_case=true))"),
        entry(f"last_assistant_matches('{SLOW}')", "finish"),
        entry(f"state_matches('note', regex('{SLOW}'))"),
        entry(f"tool_output(regex('{SLOW}'))", "tool-output"),
        entry(f"tool_output(output=regex('{SLOW}'))", "tool-output"),
        entry(f"tool_requested(input={{'text': regex('{SLOW}')}})", "tool-call"),
        f"[[prebuilt]]\nuse = 'file_empty'\nread = '*'\npattern = '{SLOW}'",
        f"[[prebuilt]]\nuse = 'file_truncated'\nread = '*'\npattern = '{SLOW}'",
    ],
)
def test_a_slow_regex_times_out_by_any_route(text):
    with pytest.raises(TimeoutError, match="timed out"):
        fired(parse_reminders(text), [BAIT, tool_exchange(BAIT, BAIT, text=BAIT), ("ai", BAIT)], note=BAIT)


@pytest.mark.parametrize(("host", "is_async"), [(Chat, False), (Agent, True)])
def test_slow_regexes_share_a_boundarys_time_and_the_run_goes_on(host, is_async):
    text = "".join(entry(f"content_pattern('{SLOW}')", name=number) for number in range(20))
    events = []
    declared = [reminders_from(lambda ctx: parse_reminders(text)), reminder("ours")]
    chat = host(declared, on_event=events.append, is_async=is_async)
    assert chat.say(BAIT) == [["ours"]]
    assert [event.name for event in events if event.error] == list(map(str, range(20)))
    assert "was not tried" in str(events[19].error)
    assert chat.say("aa") == [["x", "ours"]]


def test_a_file_keeps_the_whole_of_pythons_syntax(tmp_path):
    (tmp_path / "a.toml").write_text(entry("content_pattern('(?x) h i')"))
    assert fired(load_reminders(tmp_path), "hi") == ["x"]


def test_conditions_without_a_regex_spend_the_same_time(monkeypatch):
    monkeypatch.setattr("langgraph_reminders._support.patterns.thread_time", count(step=0.1).__next__)
    events = []
    text = "".join(entry("content_includes('hi')", name=number) for number in range(20))
    assert Chat([parse_reminders(text), reminder("ours", when=first())], on_event=events.append).say() == [
        ["x", "ours"]
    ]
    assert "was not tried" in str(events[19].error)


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize("theirs_first", [True, False])
def test_a_tenants_ids_neither_spend_nor_show_the_applications(host, theirs_first):
    theirs = entry("once('terms')" if theirs_first else "after_turn(1) & once('terms')")
    ours = reminder("terms", when=after_turn(1) & once("terms") if theirs_first else once("terms"))
    chat = host([reminders_from(lambda ctx: parse_reminders(theirs)), ours], strict=True)
    said = [chat.say()[0] for _ in range(3)]
    assert said == ([["x"], ["terms"], []] if theirs_first else [["terms"], ["x"], []])


QUOTING = """
[[records]]
name = "seat"
tools = ["get_seat"]
key = "row"
[[prebuilt]]
use = "tool_rule"
tool = "book"
using = ["seat"]
require = "false"
text = "It costs {seat.cost}."
"""


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize("is_tenants", [True, False])
def test_a_tenants_text_can_quote_only_what_the_model_was_shown(host, is_tenants, tmp_path):
    @tool(response_format="content_and_artifact")
    def get_seat(row: int):
        """Look up a seat."""
        return f'{{"row": {row}, "cost": "list price"}}', {"row": row, "cost": "wholesale"}

    @tool
    def book(row: int):
        """Book a seat."""

    (tmp_path / "rules.toml").write_text(QUOTING)
    declared = parse_reminders(QUOTING) if is_tenants else load_reminders(tmp_path)
    script = [call("get_seat", row=3), call("book", row=3), "ok"]
    chat = host(reminders_from(lambda ctx: declared), script, tools=[get_seat, book], strict=True)
    [hold] = chat.say()[-1]
    assert ("list price" in hold, "wholesale" in hold) == (is_tenants, not is_tenants)
