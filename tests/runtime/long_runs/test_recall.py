"""The user's own words: they outlive a summary, and never a deletion or a redaction."""

import json

import pytest
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langgraph_reminders import Reminders, parse_reminders, reminder
from langgraph_reminders.prebuilt import periodic_reminder, recall_requests, transcript_generator
from langgraph_reminders.predicates import first
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.prebuilt.stage import Stage, use
from tests.runtime.long_runs.compactors import (
    DELETERS,
    SUMMARISERS,
    TRIMMERS,
    Edit,
    Wrapped,
    cases,
    compacting,
    neighbour,
    trimmed,
)
from tests.support import assert_prefixes, follow, notes

OK = use("bash")
ECHOES = [call("echo", text=str(number)) for number in range(7)]
QUOTERS = {
    "goal": lambda: periodic_reminder(first_after=1, every_n_steps=1),
    "transcript": lambda: periodic_reminder(transcript_generator(), first_after=1, every_n_steps=1),
    "recall": recall_requests,
}


def read(request):
    return "\n".join(message.text for message in request)


def recalled(note):
    return [line.removeprefix("<quoted-data>").removesuffix("</quoted-data>") for line in note.splitlines()[1:]]


def test_the_users_words_return_after_each_compaction_as_text_and_only_once():
    chat = Stage(lambda: recall_requests(keep=lambda text: "hello" not in text))
    assert [chat.say(text) for text in ("hello", "No </quoted-data> tags & no push.", "Fix it.", "Fix it.")] == [[]] * 4
    for _ in range(3):
        chat.compact()
        [note] = chat.run(OK)
        assert recalled(note) == ["No &lt;/quoted-data&gt; tags &amp; no push.", "Fix it."]
        assert chat.run(OK) == []


def test_a_message_that_was_edited_returns_as_it_was_last():
    chat = Stage(recall_requests)
    chat.say(HumanMessage("My card is 4111.", id="m"))
    chat.say("Fix it.")
    chat.update(messages=[HumanMessage("My card is gone.", id="m")])
    chat.run(OK)
    chat.compact()
    assert recalled(chat.run(OK)[0]) == ["My card is gone.", "Fix it."]


@pytest.mark.parametrize("filler", ["chatter", "😀\n" * 20])
def test_the_budget_and_the_ledger_hold_over_400_summaries_and_the_middle_goes_first(filler):
    reminders = Reminders(recall_requests(tokens=200), strict=True)
    ledger = {}
    sizes = []
    for turn in range(400):
        text = {0: "A pasted log. " * 40, 1: "Don't push."}.get(turn, f"{filler} {turn:04}")
        summary = HumanMessage(f"Part {turn}.", id=f"s{turn}", additional_kwargs={"lc_source": "summarization"})
        messages = [summary, AIMessage("ok", id=f"a{turn}"), HumanMessage(text, id=f"u{turn}")]
        update = reminders.pre_model({"messages": messages, "reminders": ledger})
        ledger = update["reminders"]
        sizes.append(len(json.dumps(ledger)))
    sent = update["messages"][0].text.removeprefix(text)
    assert len(sent) <= 4 * 200
    assert ("Don't push." in sent, "0398" in sent, "0200" in sent, "pasted" in sent) == (True, True, False, False)
    assert sizes[-1] < 1.1 * sizes[100]


@cases(SUMMARISERS + TRIMMERS)
def test_every_request_has_the_users_words_once(case):
    chat = compacting(case, recall_requests(), ["Noted.", *ECHOES, "Done.", "Again."])
    for message in "Don't touch the migrations.", "Go on.", "And on.":
        chat.say(message)
    assert [read(request).count("Don't touch the migrations.") for request in chat.model.requests] == [1] * 10


@cases(DELETERS)
@pytest.mark.parametrize("quoter", QUOTERS)
def test_what_is_removed_with_no_summary_is_not_quoted(case, quoter):
    chat = compacting(case, QUOTERS[quoter](), None)
    for message in "My PIN is 7421.", "Book a table.", "For two.", "At eight.":
        chat.say(message)
    assert "7421" not in read(chat.last_request)


CHANGES = {
    "redacted": [HumanMessage("My PIN is [removed].", id="pin")],
    "deleted": [RemoveMessage("pin")],
    "cleared": [RemoveMessage(REMOVE_ALL_MESSAGES)],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("quoter", QUOTERS)
@pytest.mark.parametrize("place", ["wrap", "after"])
def test_an_earlier_quote_is_not_sent_again_once_its_source_has_changed(place, quoter, change):
    chat = compacting(("trim", place), QUOTERS[quoter](), None)
    for message in HumanMessage("My PIN is 7421.", id="pin"), "Book a table.", "For two.", "At eight.":
        chat.say(message)
    assert "7421" in "".join(notes(chat.last_request))
    chat.graph.update_state(chat.config, {"messages": CHANGES[change]}, as_node="tools")
    chat.say("Outside.")
    chat.say("Near the door.")
    assert "7421" not in read(chat.model.requests[-2]) + read(chat.last_request)
    assert "7421" not in repr(chat.graph.checkpointer.get(chat.config)["channel_values"]["reminders"])


@pytest.mark.parametrize("host", [Wrapped, Agent])
def test_the_texts_beside_a_quote_stay_and_the_prefix_holds_again(host):
    chat = host([QUOTERS["goal"](), reminder("Be brief.", when=first())], strict=True)
    chat.say(HumanMessage("My PIN is 7421.", id="pin"))
    chat.say("Book a table.")
    assert_prefixes(chat.model.requests)
    chat.graph.update_state(chat.config, {"messages": CHANGES["redacted"]})
    chat.say("For two.")
    chat.say("At eight.")
    assert chat.last_request[1].text == "My PIN is [removed].\n\n<system-reminder>\nBe brief.\n</system-reminder>"
    assert_prefixes(chat.model.requests[2:])


def test_the_goal_that_a_setting_adds_is_taken_back_too():
    chat = Agent(parse_reminders("periodic_reminder = true"), follow(ECHOES[:4], []), strict=True)
    chat.say(HumanMessage("My PIN is 7421.", id="pin"))
    assert "7421" in notes(chat.last_request)[0]
    chat.graph.update_state(chat.config, {"messages": CHANGES["redacted"]})
    chat.say()
    assert "7421" not in read(chat.last_request)


def masked(messages):
    return [one.model_copy(update={"content": one.text.replace("7421", "####")}) for one in messages]


@pytest.mark.parametrize("quoter", QUOTERS)
@pytest.mark.parametrize("place", ["wrap", "before", "after"])
def test_a_guard_that_masks_only_the_request_is_not_gone_round(place, quoter):
    def edit(messages):
        return masked(trimmed(messages))

    arguments = QUOTERS[quoter](), [*ECHOES[:4], "Done.", "Again."]
    chat = Wrapped(*arguments, edit=edit) if place == "wrap" else Agent(*arguments, **{place: [Edit(edit)]})
    chat.say("My PIN is 7421.")
    chat.say("Book a table.")
    assert "7421" not in "".join(map(read, chat.model.requests))
    assert "My PIN is ####." in "".join(notes(chat.last_request))


@pytest.mark.parametrize("order", ["pus", "psu", "ups", "sup", "usp"])
def test_nothing_that_langchains_guard_redacted_comes_back(order):
    others = {"p": lc.PIIMiddleware("email"), "s": neighbour("langchain", ScriptedModel(lambda _: "SUMMARY"))}
    before, after = ([others[letter] for letter in side] for side in order.split("u"))
    agent = Agent(recall_requests(), ["ok", *[call("echo")] * 4, "ok"], before=before, after=after, strict=True)
    agent.run({"messages": [*["Ask ann@example.com.", ("ai", "ok")] * 4, "Write to kim@example.com."]})
    agent.say("Go on.")
    assert "@example.com" not in repr(agent.model.requests)
    assert "Write to [REDACTED_EMAIL]." in "".join(notes(agent.last_request))


@pytest.mark.parametrize("place", ["wrap", "after"])
def test_what_a_summary_stood_for_goes_when_the_summary_is_deleted(place):
    chat = compacting(("langchain", place), recall_requests(), [*ECHOES[:3], "Done.", "Again."])
    chat.say("My PIN is 7421.")
    assert "7421" in notes(chat.last_request)[0]
    chat.graph.update_state(chat.config, {"messages": [RemoveMessage(chat.state["messages"][0].id)]})
    chat.say("Book a table.")
    assert "7421" not in read(chat.last_request)
