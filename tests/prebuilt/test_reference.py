"""The reference pages say what the code does."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage
from langgraph.store.memory import InMemoryStore

from langgraph_reminders import prebuilt
from tests.prebuilt.stage import Stage, usage, use

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "prebuilt.md").read_text(encoding="utf-8")
TEXTS = dict(re.findall(r"^- `(\w+)`: (.*)$", PAGE, re.MULTILINE))
ROWS = sorted(TEXTS)


def test_the_texts_are_found():
    assert len(ROWS) >= 30


@pytest.fixture(scope="module")
def sent():
    """What each reminder says, by its function's name, in a run where everything goes wrong."""
    versions, store, events = {"/a": 1}, InMemoryStore(), []
    arguments = {
        "requires_prior": {"tool": "edit_file", "prior": "search", "key": "file_path"},
        "file_changed": {"version": versions.get},
        "budget_reminder": {"steps": 2},
    }
    declared = [getattr(prebuilt, name)(name=name, **arguments.get(name, {})) for name in ROWS]
    chat = Stage(lambda: declared, store=store, context_window=200_000, on_event=events.append)
    prebuilt.notify(store, "t", "Saved.")
    chat.say(HumanMessage("hi", additional_kwargs={"locale": "ja"}), todos=["Ship it"])
    chat.run(*[use("edit_file", file_path="/a")] * 5, *[use("write_file", file_path="/b")] * 3)
    chat.run(*[use("read_file", "", file_path="/c", limit=1)] * 3, use("read_file", "[Output was truncated"))
    versions["/a"] = 2
    chat.run(use("search", denied="No."), response_metadata={"model_name": "other"}, **usage(160_000))
    chat.steps([use("bash", failed=True)] * 3)
    chat.answer()
    chat.answer()
    chat.compact()
    chat.clock.advance(timedelta(days=400))
    chat.say()
    chat.answer()
    return {event.name: " ".join(event.text.split()) for event in reversed(events) if event.kind == "fired"}


@pytest.mark.parametrize("name", ROWS)
def test_the_documented_text_is_the_one_sent(sent, name):
    pattern = ".*".join(map(re.escape, re.split(r" ?\{\w+\}", TEXTS[name])))
    assert re.fullmatch(pattern, sent[name])


def test_the_documented_texts_of_plan_mode_and_of_the_goal():
    chat = Stage(lambda: [prebuilt.plan_mode(), prebuilt.periodic_reminder(first_after=2)])
    notes = [chat.say(plan_mode=on)[0] for on in (True, True, False, True)]
    chat.say("Now ship it.")
    assert [note for note in notes + chat.run(use("bash")) if note not in PAGE] == []
