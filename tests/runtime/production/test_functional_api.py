"""The guide's recipe for `@entrypoint`, run as it is printed."""

import re

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import add_messages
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


def test_a_wrapped_model_in_an_entrypoint_keeps_its_latches_in_the_messages():
    scripted = ScriptedModel(lambda request: "ok")
    model = Reminders([reminder("hello", when=once("id")), pinned("rule")], strict=True).wrap(scripted)

    @entrypoint(checkpointer=InMemorySaver())
    def chat(text, *, previous=None):
        messages = add_messages(previous or [], HumanMessage(text))
        return [*messages, model.invoke(messages)]

    for text in "one", "two":
        messages = chat.invoke(text, {"configurable": {"thread_id": "t"}})
    assert [message.text for message in messages] == ["one", "ok", "two", "ok"]
    assert list(map(new_notes, scripted.requests)) == [["hello", "rule"], []]
    assert_prefixes(scripted.requests)
