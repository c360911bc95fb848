from dataclasses import FrozenInstanceError
from datetime import datetime, timedelta

import pytest
from pydantic import BaseModel

from langgraph_reminders import Reminders, fragment, hint, reminder, workflow
from langgraph_reminders.predicates import always, context_exceeds, first, once, state_changed
from langgraph_reminders.testing import ScriptedModel, fired
from tests.support import Chat


@pytest.mark.parametrize(
    ("arguments", "error", "fix"),
    [
        ({"text": "  \n"}, ValueError, "text is empty"),
        ({"text": {}}, ValueError, "text is empty"),
        ({"text": 3}, TypeError, "a string, a fragment or a function"),
        ({"text": "x" * 100_001}, ValueError, "limit is 100,000"),
        ({"text": lambda: "x"}, TypeError, "exactly one argument"),
        ({"text": first()}, TypeError, "Pass it as when="),
        ({"target": "tool_output", "when": always()}, ValueError, "'tool-output'"),
        ({"target": ()}, ValueError, "choose from"),
        ({"target": "steer"}, ValueError, "when=always()"),
        ({"target": ("user", "finish")}, ValueError, "'finish' needs `when`"),
        ({"when": True}, TypeError, "function of the context"),
        ({"when": first}, TypeError, "Call it: first(...)"),
        ({"when": once}, TypeError, "Call it: once(...)"),
        ({"cooldown": 1.5}, TypeError, "timedelta"),
        ({"cooldown": True}, TypeError, "timedelta"),
        ({"cooldown": -1}, ValueError, "negative"),
        ({"cooldown": timedelta(seconds=-1)}, ValueError, "negative"),
        ({"max_fires": 0}, ValueError, "greater than 0"),
        ({"max_fires_per_turn": "2"}, TypeError, "max_fires_per_turn"),
        ({"position": "top"}, ValueError, "'before' or 'after'"),
        ({"position": "before", "target": "steer", "when": always()}, ValueError, "only apply to the 'user'"),
        ({"style": "xml"}, ValueError, "'compact'"),
        ({"skip_unchanged": "yes"}, TypeError, "True or False"),
        ({"priority": None}, TypeError, "priority"),
        ({"needs": ["gpu"]}, ValueError, "'context_window'"),
    ],
)
def test_a_mistake_names_the_reminder_and_the_fix(arguments, error, fix):
    with pytest.raises(error) as raised:
        reminder(**{"text": "Be brief.", "name": "brief", **arguments})
    assert "Reminder 'brief'" in str(raised.value)
    assert fix in str(raised.value)


@pytest.mark.parametrize("name", ["", "two\nlines", "n" * 201, 7])
def test_a_bad_name_is_refused(name):
    with pytest.raises((ValueError, TypeError), match="name must be"):
        reminder("Be brief.", name=name)


@pytest.mark.parametrize(
    "option", [{"cooldown": 1}, {"max_fires": 1}, {"skip_unchanged": True}, {"when": state_changed("k")}]
)
def test_a_function_that_needs_an_identity_is_asked_for_a_name(option):
    with pytest.raises(ValueError, match="Pass name="):
        reminder(lambda ctx: "x", **option)


@pytest.mark.parametrize(
    ("reminders", "options", "fix"),
    [
        ([reminder("a", name="n"), [reminder("b", name="n")]], {}, "Two reminders are named 'n'"),
        ([reminder("a", max_fires=1), reminder("a", max_fires=2)], {}, "Give each its own name"),
        ([reminder("a", when=context_exceeds(0.5))], {}, "context_window="),
        ([reminder("a", needs=["model"])], {}, "model="),
        (["Be brief."], {}, "Wrap it in reminder"),
        ([first], {}, "Call it first"),
        ([], {"budget": 0}, "budget"),
        ([], {"scope": " "}, "scope"),
        ([], {"clock": datetime.min}, "clock must be a function"),  # noqa: DTZ901
        ([], {"model": 4}, "provider:name"),
        ([], {"state_key": "messages"}, "two different"),
    ],
)
def test_a_set_is_checked_as_a_whole(reminders, options, fix):
    with pytest.raises((ValueError, TypeError), match=fix):
        Reminders(reminders, **options)


def test_the_window_can_come_from_the_models_profile():
    model = ScriptedModel([], profile={"max_input_tokens": 100})
    reminders = Reminders(reminder("full", when=context_exceeds(0.5)), model=model)
    assert fired(reminders, ["short"]) == []
    assert fired(reminders, ["long " * 50]) == ["full"]


def test_a_naive_clock_is_refused():
    with pytest.raises(ValueError, match="aware datetime"):
        Chat([], clock=datetime.now).say()


def test_a_reminder_is_frozen():
    with pytest.raises(FrozenInstanceError):
        reminder("a").cooldown = 3


class Policy(BaseModel):
    tone: str
    avoid: list[str]


@pytest.mark.parametrize(
    ("text", "xml"),
    [
        (hint("a < b & c"), "<hint>a &lt; b &amp; c</hint>"),
        ({"limit": 0, "none": None, 'my "key"': "v"}, '<limit>0</limit>\n<entry key="my &quot;key&quot;">v</entry>'),
        (Policy(tone="dry", avoid=["puns"]), "<tone>dry</tone>\n<avoid>\n  <item>puns</item>\n</avoid>"),
        (fragment("rules", "Always:", hint("x")), "<rules>\n  Always:\n  <hint>x</hint>\n</rules>"),
        (
            workflow("Ship", ["Test"]),
            "<workflow>\n  <task>Ship</task>\n  <steps>\n    <step>Test</step>\n  </steps>\n</workflow>",
        ),
        ({"system-reminder": "x"}, "&lt;system-reminder>x&lt;/system-reminder>"),
    ],
)
def test_fragments_reach_the_model_as_escaped_xml(text, xml):
    assert Chat(reminder(text)).say() == [[xml]]


@pytest.mark.parametrize(
    "make", [lambda: hint(" "), lambda: fragment("a"), lambda: fragment("a b", "x"), lambda: workflow("t", [])]
)
def test_an_empty_or_misnamed_fragment_is_refused(make):
    with pytest.raises(ValueError, match=r"fragment|workflow"):
        make()
