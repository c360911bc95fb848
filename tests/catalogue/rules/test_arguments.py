"""Arguments are judged as the tool gets them."""

from datetime import date
from typing import Annotated

import pytest
from langchain_core.tools import StructuredTool, tool
from langgraph.prebuilt import ToolRuntime
from pydantic import AfterValidator, BaseModel

from langgraph_reminders import replay
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import call, tool_exchange
from tests.catalogue.rules.library import HOSTS, Library, hosts, kept, look, renew, twice_at_most


class Fee(BaseModel):
    cents: int
    waived: bool = False


def runs(host, require, arguments, schema=None):
    ran = []

    @tool
    def lend(
        runtime: ToolRuntime,
        days: int = 30,
        rare: bool = False,
        branch: Annotated[str, AfterValidator(str.lower)] = "main",
        fees: list[Fee] | None = None,
        start: date | None = None,
    ) -> str:
        """Lend a book."""
        ran.append(days)
        return "Lent."

    if schema:
        lend = StructuredTool.from_function(lambda **given: ran.append(given), name="lend", args_schema=schema)
    HOSTS[host](tool_rule("lend", "No.", require=require), [call("lend", **arguments), "Done."], tools=[lend]).say()
    return bool(ran)


@hosts
@pytest.mark.parametrize(
    ("require", "allowed", "forbidden"),
    [
        ("args.rare != true", {"rare": "no"}, {"rare": "yes"}),
        ("!(args.days in [0, 365])", {"days": "7"}, {"days": "365"}),
        ("args.days <= 14", {"days": 14.0}, {}),
        ("args.branch != 'vault'", {}, {"branch": "VAULT"}),
        ("args.fees.all(fee, !fee.waived)", {"fees": [{"cents": "5"}]}, {"fees": [{"cents": 5, "waived": 1}]}),
        ("!has(args.start) || args.start < '2031'", {}, {"start": "2031-01-01"}),
    ],
)
def test_the_schema_converts_them_and_fills_in_defaults(host, require, allowed, forbidden):
    assert (runs(host, require, allowed), runs(host, require, forbidden)) == (True, False)


SCHEMA = {
    "type": "object",
    "description": "Lend a book.",
    "properties": {
        "days": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 30},
        "fees": {"type": "array", "items": {"$ref": "#/$defs/Fee"}},
        "limits": {"type": "object", "additionalProperties": {"type": "number"}},
        "anything": True,
    },
    "$defs": {"Fee": Fee.model_json_schema()},
}


@pytest.mark.parametrize(
    ("require", "allowed", "forbidden"),
    [
        ("args.days <= 14", {"days": "14"}, {}),
        ("args.fees.all(fee, !fee.waived)", {"fees": '[{"cents": 5}]'}, {"fees": [{"cents": 5, "waived": "true"}]}),
        ("args.limits.dvd != 9", {"limits": {"dvd": "1.5"}}, {"limits": {"dvd": "9"}}),
        ("args.anything != true", {"anything": False}, {"anything": "true"}),
    ],
)
def test_so_does_a_json_schema(require, allowed, forbidden):
    assert (runs("agent", require, allowed, SCHEMA), runs("agent", require, forbidden, SCHEMA)) == (True, False)


@pytest.mark.parametrize("require", ["args.rare != true", "args.days != 365", "!(args.days in [365])"])
def test_with_no_schema_text_is_not_compared_with_a_number_or_a_boolean(require):
    result = replay(tool_rule("lend", "No.", require=require), ["hi", *tool_exchange("lend", rare="true", days="365")])
    assert "could not be checked" in next(event.text for _, event in result.events if event.kind == "fired")


@hosts
def test_a_result_without_its_key_is_kept_under_the_argument_that_the_tool_got(host):
    library = Library(lambda loan: {"renewals": loan["renewals"]})
    library.open(host, twice_at_most(kept()), [look("01"), renew("01")]).say()
    assert library.renewed == [1]
