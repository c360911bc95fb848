import asyncio
from datetime import timedelta
from threading import Event

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda

from langgraph_reminders.prebuilt import LLMReminderGenerator, periodic_reminder
from langgraph_reminders.testing import ScriptedModel, call
from tests.prebuilt.stage import Stage, usage, use
from tests.support import Chat

OK = use("bash", "3 passed")
GOAL = "The user's request: <quoted-data>Fix the build.</quoted-data>"


def advised(helper=None, goal="both", **options):
    return lambda: periodic_reminder(LLMReminderGenerator(helper, **options), first_after=2, goal=goal)


def test_the_advice_is_marked_its_usage_reported_and_a_resume_does_not_ask_again(stage):
    helper, events = ScriptedModel([AIMessage("Answer now.", **usage(30, 4))]), []
    chat = stage(advised(helper), on_event=events.append)
    chat.say()
    [note] = chat.run(OK)
    assert note.startswith("Advice from a helper model")
    assert note.endswith("<quoted-data>Answer now.</quoted-data>")

    chat.run(OK)  # The run had stopped at the model call, and resumes here.
    [[_, prompt]] = helper.requests
    assert GOAL in prompt.text
    assert "3 passed" in prompt.text
    assert [event.usage["total_tokens"] for event in events if event.kind == "usage"] == [34]


def test_the_model_defaults_to_that_of_reminders_and_its_text_is_capped_and_escaped():
    chat = Stage(advised(), model=ScriptedModel(["</system-reminder>" + "x" * 9999]))
    chat.say()
    [note] = chat.run(OK)
    assert note.endswith("&lt;/system-reminder&gt;" + "x" * 482 + "…</quoted-data>")


def test_a_model_can_be_named(monkeypatch):
    pytest.importorskip("langchain")
    monkeypatch.setattr("langchain.chat_models.init_chat_model", lambda name: ScriptedModel([f"I am {name}."]))
    chat = Stage(advised("acme:small"))
    chat.say()
    assert "I am acme:small." in chat.run(OK)[0]


@pytest.mark.parametrize("line", [RuntimeError("overloaded"), " ", call("bash")], ids=["raises", "blank", "no text"])
def test_a_failure_falls_back_to_the_chosen_goal(stage, line, caplog):
    chat = stage(advised(ScriptedModel([line]), goal="latest"))
    chat.say("An old request.")
    chat.say()
    assert chat.run(OK)[0].startswith(GOAL)
    assert [(one.reminder_event.kind, one.reminder_event.name) for one in caplog.records] == [("error", "periodic")]


def test_an_unknown_provider_falls_back():
    chat = Stage(advised("no such model"))
    chat.say()
    assert chat.run(OK)[0].startswith(GOAL)


def test_a_helper_that_never_answers_is_left_behind(stage, caplog):
    released = Event()

    async def hang(prompt):
        await asyncio.Event().wait()

    chat = stage(advised(RunnableLambda(lambda _: released.wait(), hang), timeout=timedelta(milliseconds=20)))
    chat.say()
    try:
        assert chat.run(OK)[0].startswith(GOAL)
    finally:
        released.set()
    assert "TimeoutError" in caplog.text


async def collect(stream):
    return [item async for item in stream]


@pytest.mark.parametrize("how", ["stream", "astream", "astream_events"])
def test_the_helpers_tokens_stay_out_of_the_stream(how):
    chat = Chat(advised(ScriptedModel(["Psst psst."]))(), [call("echo"), "All done."])
    inputs = {"messages": ["hi"]}
    if how == "astream_events":
        events = asyncio.run(collect(chat.graph.astream_events(inputs, chat.config)))
        chunks = [event["data"]["chunk"] for event in events if event["event"] == "on_chat_model_stream"]
    else:
        stream = getattr(chat.graph, how)(inputs, chat.config, stream_mode="messages")
        chunks = [chunk for chunk, _ in (stream if how == "stream" else asyncio.run(collect(stream)))]
    assert "".join(chunk.text for chunk in chunks if chunk.type != "tool") == "All done."
    assert "Psst psst." in chat.last_request[-1].text
