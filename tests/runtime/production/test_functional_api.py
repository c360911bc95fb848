"""The guide's recipe for `@entrypoint`, run as it is printed."""

import re

import pytest
from langgraph.store.memory import InMemoryStore

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.prebuilt import pinned
from langgraph_reminders.predicates import once
from langgraph_reminders.testing import ScriptedModel
from tests.support import assert_prefixes, new_notes


def count(ctx):
    ctx.memory["count"] = ctx.memory.get("count", 0) + 1
    return f"{ctx.context_value('user')} {ctx.memory['count']}"


def test_the_recipe_keeps_the_ledger_across_runs_and_a_resume(pytestconfig):
    guide = (pytestconfig.rootpath / "docs/production.md").read_text("utf-8")
    recipe = re.search(r"## The Functional API.*?```python\n(.*?)```", guide, re.DOTALL)[1]
    model = ScriptedModel(["a", ConnectionError(), "b", "c"])
    declared = [reminder("hello", when=once("id", per="user")), pinned("rule"), reminder(count, name="count")]
    names = {"reminders": Reminders(declared, strict=True), "model": model, "store": InMemoryStore()}
    exec(recipe, names)

    def say(text):
        return names["chat"].invoke(text, {"configurable": {"thread_id": "t"}}, context={"user": "kim"})

    assert say("one") == "a"
    with pytest.raises(ConnectionError):
        say("two")
    assert (say(None), say("three")) == ("b", "c")
    assert list(map(new_notes, model.requests)) == [["hello", "rule", "kim 1"], ["kim 2"], ["kim 2"], ["kim 3"]]
    assert_prefixes(model.requests)
