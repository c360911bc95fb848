"""What an expression in CEL means, and which are refused."""

import decimal
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgraph_reminders._catalogue.rules.expression import Expression
from langgraph_reminders._catalogue.rules.syntax import KNOWN, Use
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import ScriptedModel, call

NOW = datetime(2025, 3, 2, 1, 30, 15, 250_000, tzinfo=UTC)  # A Sunday.


def holds(source, **variables):
    return Expression(source, [*variables, "now"])({**variables, "now": NOW})


@pytest.mark.parametrize(
    "source",
    [
        "a.two * 1.5 == 3 && a.price * 3 == 59.97 && 7 / 2 == 3.5 && -7 % 2 == -1",
        "size(a.list) * 0.5 == 1 && a.list[size(a.list) - 1] == 2.5 && sum(a.list) == 3.5",
        "a.list.map(x, x > 1, x * 2) == [5] && max(0, a.two - 5) == 0 && (a.two > 1 ? 1 + 1 : 2) * 2 == 4",
        "'1+2' + \"-\" == r'1+2-' && [1] + [2] == [1, 2] && 1e-3 * 1000 == 1 // a + b",
        "timestamp('2024-05-15T00:00:00Z') + duration('1h') > timestamp('2024-05-15T00:30:00' + 'Z')",
        "a.id == 9007199254740993 && a.id - 1 != a.id",
    ],
)
def test_numbers_are_of_one_kind(source):
    assert Expression(source, ["a"])({"a": {"two": 2, "price": 19.99, "list": [1, 2.5], "id": 2**53 + 1}})


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.recursive(
        st.sampled_from(["1", "2", "0.5", "-3", "x", "-x"]),
        lambda parts: st.tuples(parts, st.sampled_from("+-*"), parts).map(" ".join) | parts.map("({})".format),
        max_leaves=8,
    )
)
def test_arithmetic_keeps_its_precedence(source):
    assert Expression(f"{source} == expected", ["x", "expected"])({"x": 4, "expected": eval(source, {"x": 4})})


@pytest.mark.parametrize(
    "source",
    [
        "many.all(a, many.all(b, many.all(c, true)))",
        "size(['abc']" + ".map(x, x + x)" * 60 + ") > 0",
        "size([many]" + ".map(x, [x, x, x])" * 60 + ") > 0",
        "many.exists(a, many.exists(b, many.exists(c, c.missing))) || true",
        "['abcdefghij']" + ".map(x, x + x)" * 14 + ".all(x, x.matches('[a-j]{1000}z'))",
    ],
    ids=["time", "text", "lists", "not-forgiven-as-an-error", "search"],
)
def test_an_expression_cannot_run_away(source):
    with pytest.raises(TimeoutError, match="too much time or memory"):
        Expression(source, ["many"])({"many": list(range(1000))})


def test_a_long_list_is_well_within_the_limits():
    lines = [{"count": 2, "note": "n" * 200}] * 8000
    assert holds("sum(lines.map(line, line.count)) == 16000", lines=lines)


def test_the_applications_decimal_precision_changes_nothing():
    with decimal.localcontext(prec=2):
        assert holds("499.5 + 1.25 == 500.75")


@pytest.mark.parametrize(
    "source",
    [
        "size('日本語') == 3 && '🙂é'.size() == 2 && size(bytes('é')) == 2",
        r"""'\u00e9\x41\101\n' == "éAA" + '\012' && r'\d' == '\\d' && b'\xc3\xa9' == bytes('é')""",
        "'Éa'.upperAscii() == 'ÉA' && 'ÉA'.lowerAscii() == 'Éa' && ' a\\u3000'.trim() == 'a'",
        "'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'añb'.split('') == ['a', 'ñ', 'b'] && 'añb'.substring(1, 2) == 'ñ'",
        r"matches('ab12', r'\d+$') && !'12\n'.matches(r'^\d+$') && !'१२'.matches(r'^\d+$')",
        "int('-12') == -12 && int(-2.9) == -2 && double('1e3') == 1000 && bool('True') && uint(3) == 3u",
        "string(2.0) == '2' && string(0.00001) == '0.00001' && string(true) == 'true' && string(b'a') == 'a'",
        "type(1) == int && type(1.5) == double && type(null) == null_type && type([]) != map && type(int) == type",
        "min(3, 1.5) == 1.5 && max(['a', 'b']) == 'b' && sum([]) == 0 && 0x1F == 31 && -9223372036854775808 < 0",
        "null != 'a' && null != 0 && [1] != null && {'a': [1]} == {'a': [1.0]} && {'a': 1} != {'b': 1} && 2.0 in [2]",
        "(false ? 1 : true ? 2 : 3) == 2 && !!true && --1 == 1 && (true || false && false)",
        "duration('1h30m') == duration('1.5h') && duration('-90s').getMinutes() == -1",
        "duration('1ns') > duration('0') && duration('2.25s').getMilliseconds() == 250",
        "string(duration('1m500ms')) == '60.5s' && sum([duration('1h'), duration('1h')]).getHours() == 2",
        "now.getDayOfWeek() == 0 && now.getMonth() == 2 && now.getDate() == 2 && now.getMilliseconds() == 250",
        "now.getHours('America/Chicago') == 19 && now.getDayOfWeek('-06:00') == 6 && now.getMinutes('+05:45') == 15",
        "timestamp('2025-01-01T03:00:00+09:00').getFullYear() == 2024 && timestamp(int(now)) < now",
        "string(timestamp('2025-01-01 03:00:00.000000001+09:00')) == '2024-12-31T18:00:00.000000001Z'",
    ],
)
def test_standard_meanings(source):
    assert holds(source)


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("x != false", "false"),
        ("x == 'yes'", True),
        ("x != 40", "40"),
        ("x != '40'", 40.5),
        ("x != true", 1),
        ("x != now", "2025-03-02T01:30:15.250Z"),
        ("!(x in [4, 5])", "4"),
        ("!(x in ['4', null])", 4),
        ("!(x in {'4': 'four'})", 4),
        ("!(x in [0, 1])", False),
        ("x != [4, 5]", [4, "5"]),
        ("x != {'force': true}", {"force": "true"}),
        ("!x.exists(id, id == 4)", ["4"]),
        ("x <= 500", "90"),
        ("max(x, 1) == 1", True),
        ("x.all(letter, true)", "text"),
        ("!has(x.coupon)", None),
        ("x && true", "true"),
        ("x != 'delivered'", ["delivered"]),
        ("x != 'delivered'", {"state": "delivered"}),
    ],
)
def test_values_of_different_types_give_no_answer(source, value):
    with pytest.raises(TypeError, match="has no answer"):
        holds(source, x=value)


@pytest.mark.parametrize(
    ("source", "value"),
    [
        *(("duration(x) < duration('9h')", text) for text in ["2mo", "1h 5m", "1d", "5", "", "1h\n", "٣h", "9" * 99]),
        *(("timestamp(x) < now", text) for text in ["2020-01-01", "2020-01-01T00:00:00", "2020-02-30T00:00:00Z"]),
        *(("!(double(x) > 5)", text) for text in ["NaN", "-inf", "1_0", " 1", "-1e999"]),
        *(("int(x) < 50", text) for text in ["1.5", "1_0", "٣", "9" * 20]),
        ("now.getHours(x) < 24", "Mars/Olympus"),
        ("'a'.matches(x)", "(?=a)"),
        ("[1][x] == 1", -1),
        ("'abc'.substring(x) == 'c'", -1),
        ("1 / x > 0", 0),
        ("x + 1 > 0", 2**63 - 1),
        ("min(x) < 1", []),
    ],
)
def test_a_value_is_read_whole_or_gives_no_answer(source, value):
    with pytest.raises(RuntimeError, match="has no answer"):
        holds(source, x=value)


@pytest.mark.parametrize("source", ["x.to == 1", "x.map[x.to] == 1", "duration(x.to) > now", "int(x.to) > 0"])
def test_an_error_quotes_no_value(source):
    with pytest.raises((KeyError, TypeError, RuntimeError)) as raised:
        holds(source, x={"to": "ann@example.com", "map": {}})
    assert "ann@" not in str(raised.value)


def test_a_failure_is_forgiven_only_where_the_rest_settles_the_answer():
    rows = [{}, {"n": "2"}, {"n": 2}]
    assert holds("rows.exists(row, row.n == 2) && !rows.all(row, row.n == 3)", rows=rows)
    assert holds("(rows[0].n == 1 || true) && !(rows[0].n == 1 && false) && 2 in ['2', 2]", rows=rows)
    for source in ["rows.exists(row, row.n == 3)", "rows.exists_one(row, row.n == 2)", "rows[0].n == 1 || false"]:
        with pytest.raises(KeyError, match="the field 'n', which is missing"):
            holds(source, rows=rows)


def test_two_lists_are_walked_in_step():
    assert holds("old.all(i, price, new[i] >= price)", old=[5, 9], new=[6, 9])
    assert not holds("old.all(i, price, new[i] >= price)", old=[5, 9], new=[9, 6])
    assert holds("old.transformList(i, price, i > 0, new[i] - price) == [-3]", old=[5, 9], new=[9, 6])
    assert holds("stock.existsOne(sku, count, sku != 'a' && count > 0)", stock={"a": 1, "b": 2, "c": 0})
    with pytest.raises(RuntimeError, match="outside a list of 1"):
        holds("old.all(i, price, new[i] >= price)", old=[5, 9], new=[6])


def test_known_records_answer_only_what_they_settle():
    def among_some(source):
        return Expression(source, ["records"])({"records": {}, KNOWN: {"order": [{"paid": True}]}})

    assert among_some("records.order.exists(one, one.paid)")
    assert not among_some("records.order.all(one, !one.paid)")
    for source in ["records.order.all(one, one.paid)", "records.order.exists(i, one, i == 0)"]:
        with pytest.raises(KeyError):
            among_some(source)


def test_the_fields_that_are_read_are_listed():
    source = "has(a.b.c) && a.rows.all(i, row, row.id == a['k'].id) && a.name.startsWith('a.x')"
    assert Expression(source, ["a"]).uses == [
        Use(("a", "b", "c")),
        Use(("a", "rows"), "all", "row"),
        Use(("row", "id")),
        Use(("a",)),
        Use(("a", "name")),
    ]


def test_a_word_that_cel_reserves_may_name_a_record():
    assert holds("package.for == 'Ann'", package={"for": "Ann"})


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("x.a == 1 and\nx.b", "line 1, column 10: 'and' is not expected"),
        ("x.a &&\n  (x.b", "line 2, column 7: it ends too soon"),
        ("", "ends too soon"),
        ("x == 'open", "not valid CEL"),
        ("x.?a", "not valid CEL"),
        (r"x.matches('\d')", "Double the backslash"),
        (r"x == '\ud800'", "is no character"),
        ("x < 9223372036854775808", "out of range"),
        ("x > duration('2weeks')", 'such as "48h"'),
        ("x > timestamp('2025-01-01')", "with its zone"),
        ("x.getHours('Paris') > 8", '"Europe/Paris"'),
        ("matches(x, '(a)\\\\1')", "RE2"),
        ("x.startsWith()", "wrong number of arguments"),
        ("x.all(y > 1)", "takes a name and an expression"),
        ("x.all(y, y, true)", "takes a name and an expression"),
        ("x.all(y, true) && y", "unknown name 'y'"),
        ("x.exist(y, true)", "Did you mean 'exists'?"),
        ("has(x['a'])", "has() takes a field"),
        ("x" + " + 1" * 400 + " > 0", "more than 100 operations"),
        ("!" * 1900 + "x", "more than 100 operations"),
        ("x?x:" * 490 + "x", "more than 100 operations"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_refused_when_declared(source, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        Expression(source, ["x"])


def test_a_long_list_of_alternatives_is_not_too_deep():
    assert holds("||".join(f"x=={number}" for number in range(240)), x=239)


@pytest.mark.parametrize(("options", "runs"), [({"depth": 2}, True), ({"depth": 0}, False), ({"depth": "0"}, False)])
def test_a_comparison_with_no_answer_stops_an_agents_call(options, runs):
    agents = pytest.importorskip("langchain.agents")
    from langgraph_reminders.middleware import ReminderMiddleware

    ran = []

    def crawl(options: dict) -> str:
        """Crawl the site."""
        ran.append(options)
        return "Crawled."

    rule = tool_rule("crawl", "Set a depth.", require="args.options.depth != 0")
    model = ScriptedModel([call("crawl", options=options), "Done."])
    agents.create_agent(model, [crawl], middleware=[ReminderMiddleware([rule])]).invoke({"messages": "Crawl it."})
    assert ran == ([options] if runs else [])
