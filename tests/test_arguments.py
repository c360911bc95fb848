"""What every checked function promises about its arguments, whichever version of pydantic does the checking."""

import inspect
from collections import namedtuple
from decimal import Decimal
from enum import StrEnum

import pytest
from langchain_core.tools import tool
from pydantic import BaseModel

from langgraph_reminders import Reminders, prebuilt, predicates, records, reminder
from langgraph_reminders.matching import BM25Classifier


@tool
def refund(order: str) -> str:
    """Refund an order."""
    return order


@pytest.mark.parametrize(
    "function",
    [
        function
        for module in (predicates, prebuilt)
        for name in module.__all__
        if inspect.isfunction(function := getattr(module, name))
    ],
    ids=lambda function: function.__name__,
)
def test_each_signature_can_be_checked(function):
    """A validator is built at the first call, so importing doesn't show an annotation that pydantic can't read."""
    with pytest.raises(TypeError):
        function(*[None] * 20, no_such_argument=1)


def test_a_reminder_keeps_the_callers_own_list():
    tables = [records("order", key="id", tools="get_order")]
    assert reminder("a", using=tables).using is tables


def test_checking_takes_nothing_from_an_iterator():
    classifier = BM25Classifier(iter(["deploy the site", "write tests"]), stop_words=iter(["the"]))
    assert repr(classifier) == "BM25Classifier(<2 items>)"
    assert reminder("a", needs=iter(["model"])).needs == {"model"}


def test_what_stands_for_the_declared_type_is_taken():
    Side = StrEnum("Side", ["before"])
    Levels = namedtuple("Levels", "warn stop")

    class Done(BaseModel):
        pass

    assert reminder("a", position=Side.before).position is Side.before
    assert reminder("a", rollout=1).rollout == 1
    assert prebuilt.token_usage(Levels(0.5, 1)).name == prebuilt.token_usage([0.5, 1]).name
    assert repr(predicates.tool_called([refund])) == "tool_called(['refund'])"
    Reminders([], finish_tools=Done, trusted_tools=refund)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: predicates.within_last_n(201, len), ValueError, "within_last_n(): n must be at most 200, not 201."),
        (lambda: predicates.first_n(n="2"), TypeError, "first_n(): n must be a whole number, not '2'."),
        (lambda: predicates.all_of(len, len, 7), TypeError, "all_of(): predicates must be a predicate such as"),
        (lambda: Reminders([], strict="no"), TypeError, "Reminders(): strict must be True or False, not 'no'."),
        (lambda: Reminders([], placements={"gpt": "system"}), ValueError, "Reminders(): placements must be a dict"),
        (lambda: prebuilt.mode_reminder("mode", {"enter": " "}), ValueError, "mode_reminder(): texts must be a"),
        (lambda: prebuilt.budget_reminder(cost=Decimal(5)), TypeError, "budget_reminder(): cost must be an int or a"),
    ],
)
def test_a_mistake_is_one_line_in_an_ordinary_exception(call, kind, message):
    with pytest.raises(kind) as raised:
        call()
    assert type(raised.value) is kind
    assert str(raised.value).startswith(message)
    assert "\n" not in str(raised.value)
