import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langgraph_reminders import predicates as p
from langgraph_reminders import reminder
from langgraph_reminders._catalogue.config.when import parse_when
from tests.support import Chat


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("first() | ~once('a') & after_turn(2)", p.first() | ~p.once("a") & p.after_turn(2)),
        ("\n  (first() | forked())  # either\n  & once('a')\n", (p.first() | p.forked()) & p.once("a")),
        ("all_of(first(), not_(any_of(forked(), compacted())))", p.first() & ~(p.forked() | p.compacted())),
        ("tool_failed_streak(('a', 'b'), gte=3)", p.tool_failed_streak(["a", "b"], gte=3)),
        ("elapsed_exceeds(timedelta(hours=1, minutes=30))", p.elapsed_exceeds(timedelta(minutes=90))),
        ("elapsed_exceeds('1h30m')", p.elapsed_exceeds(timedelta(minutes=90))),
        ("resumed(idle='2 days')", p.resumed(idle=timedelta(days=2))),
        (
            "tool_output(input={'cmd': regex('^rm', ignore_case=true)})",
            p.tool_output(input={"cmd": re.compile("^rm", re.I)}),
        ),
        (r"content_pattern('\d+')", p.content_pattern(r"\d+")),
        (
            "state_matches('on', false) | state_matches('n', -1)",
            p.state_matches("on", False) | p.state_matches("n", -1),
        ),
        ("within_last_n(p=tool_called('a'), n=3)", p.within_last_n(p=p.tool_called("a"), n=3)),
        (" | ".join(["first()"] * 100), p.any_of(*[p.first()] * 100)),
    ],
)
def test_a_condition_means_what_it_would_in_python(source, expected):
    assert repr(parse_when(source).predicate) == repr(expected)


def test_a_parsed_condition_decides_in_a_graph():
    when = parse_when(r'content_pattern(r"\bship\b") & once("ship")').predicate
    chat = Chat([reminder("Check the tests.", when=when)])
    assert [chat.say(text) for text in ("shipping", "ship it", "ship it")] == [[[]], [["Check the tests."]], [[]]]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("tool_faild('a')", "unknown predicate 'tool_faild'. Did you mean 'tool_failed'?"),
        ("First()", "Did you mean 'first'?"),
        ("first", "first must be called"),
        ("first() and forked()", "write &, | and ~"),
        ("not first()", "write &, | and ~"),
        ("tool_output(nam='a')", "unknown argument 'nam'. Did you mean 'name'?"),
        ("tool_called(bash)", 'put it in quotes: "bash"'),
        ("tool_called(first())", "`first()` is not a value"),
        ("all_of('first')", "is not a condition"),
        ("first_n()", "missing a required argument: 'n'"),
        ("first_n(0)", "n must be greater than 0"),
        ("first_n('2')", "n must be a whole number"),
        ("first_n(n=1, n=2)", "each of its arguments once"),
        ("elapsed_exceeds(60)", "Give it a unit"),
        ("elapsed_exceeds(timedelta(1))", "needs the unit"),
        ("elapsed_exceeds(timedelta(huors=1))", "Did you mean 'hours'?"),
        ("elapsed_exceeds(timedelta(days=1e999))", "too long"),
        ("tool_output(output=regex('('))", "not a valid regular expression"),
        (r"content_pattern('\bship\b')", "put an r before the string"),
        ("classifies('a')", "Use content_matches()"),
        ("first(", "can't read 'first('"),
        ("  ", "must be a condition"),
        (True, "must be a condition"),
        ("first() | " * 300 + "first()", "the limit is 2,000"),
        ("~" * 17 + "first()", "nested more than 16"),
        ("~" * 1900 + "first()", "nested more than 16"),
        ("tool_called(" + "[" * 50 + "]" * 50 + ")", "nested more than 16"),
        ("within_last_n(200, every_of_last_n(200, first()))", "over 1,000 tests"),
        ("within_last_n(n=40, p=~within_last_n(n=40, p=first()))", "over 1,000 tests"),
        ("within_last_n(200, within_last_n(200, all_of()))", "over 1,000 tests"),
        (" | ".join(["within_last_n(200, first())"] * 6), "over 1,000 tests"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_names_its_cause(source, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        parse_when(source)


@pytest.mark.parametrize(
    "source",
    [
        "open('ran', 'w')",
        "__import__('pathlib').Path('ran').touch()",
        "once(open('ran', 'w').name)",
        "once(f\"{open('ran', 'w')}\")",
        "predicate(lambda ctx: open('ran', 'w'))",
        "tool_called([open('ran', 'w') for _ in 'a'])",
        "once(*[open('ran', 'w')])",
        "tool_output(input={**open('ran', 'w')})",
        "first.__globals__",
    ],
)
def test_python_is_refused_and_never_run(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"is not a|unknown predicate"):
        parse_when(source)
    assert not list(tmp_path.iterdir())


_VALUES = st.sampled_from(
    ["1", "0.5", "-1", "'a'", "'1h'", "[]", "['a']", "{'a': 1}", "None", "true", "first()", "gte=1"]
)
_CALLS = st.builds(
    lambda name, args: f"{name}({', '.join(args)})", st.sampled_from(p.__all__), st.lists(_VALUES, max_size=3)
)


@given(_CALLS | st.text())
def test_any_text_gives_a_predicate_or_a_value_error(source):
    try:
        result = repr(parse_when(source).predicate)
    except ValueError as error:
        result = str(error)
    assert result.strip()
