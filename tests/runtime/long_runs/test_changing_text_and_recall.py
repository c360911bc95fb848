import json

import pytest
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage

from langgraph_reminders import Reminders
from langgraph_reminders.middleware import without_reminders
from langgraph_reminders.prebuilt import pinned, recall_requests
from langgraph_reminders.predicates import state_matches
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.prebuilt.stage import Stage, use
from tests.runtime.long_runs.compactors import neighbour
from tests.support import ScriptedModel, assert_prefixes, notes

OK = use("bash")


def phase():
    return pinned(lambda ctx: f"Phase {ctx.state_value('phase')}.", supersede=True, when=state_matches("phase", bool))


def test_a_changed_text_replaces_the_old_one_and_an_ended_one_is_withdrawn(whole_stage):
    chat = whole_stage(phase)
    said = [chat.say(phase=value) for value in (None, 1, 1, 2, None, None, 2)]
    assert said == [
        [],
        ["Phase 1."],
        [],
        ["This replaces the earlier version of this reminder.\nPhase 2."],
        ["This earlier reminder no longer applies: <quoted-data>Phase 2.</quoted-data>"],
        [],
        ["Phase 2."],
    ]
    assert_prefixes(chat.model.requests)


def test_after_compaction_the_standing_text_returns_plain_and_a_withdrawn_one_stays_away():
    chat = Stage(phase)
    chat.say(phase=1)
    chat.say(phase=2)
    chat.compact()
    assert chat.run(OK) == ["Phase 2."]
    chat.say(phase=None)
    chat.compact()
    assert chat.run(OK) == []


def test_a_rule_that_was_pinned_without_it_is_not_sent_again():
    options = {}
    chat = Stage(lambda: pinned("rule", **options))
    chat.say()
    options["supersede"] = True
    chat.restart()
    assert chat.say() == []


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
def test_the_budget_and_the_ledger_hold_over_2000_turns_and_the_middle_goes_first(filler):
    reminders, ledger, sizes = Reminders(recall_requests(tokens=200), strict=True), {}, []
    for turn in range(2000):
        text = {0: "A pasted log. " * 40, 1: "Don't push."}.get(turn, f"{filler} {turn:04}")
        update = reminders.pre_model(
            {"messages": [AIMessage("ok", id=f"a{turn}"), HumanMessage(text, id=f"u{turn}")], "reminders": ledger}
        )
        ledger = update["reminders"]
        sizes.append(len(json.dumps(ledger)))
    sent = update["messages"][0].text.removeprefix(text)
    assert len(sent) <= 4 * 200
    assert ("Don't push." in sent, "1998" in sent, "1000" in sent, "pasted" in sent) == (True, True, False, False)
    assert sizes[-1] < 1.1 * sizes[200]


@pytest.mark.parametrize("order", ["pus", "psu", "ups", "sup", "usp"])
@pytest.mark.parametrize("wrap", [without_reminders, lambda other: other], ids=["wrapped", "bare"])
def test_nothing_that_was_redacted_comes_back(order, wrap):
    others = {"p": wrap(lc.PIIMiddleware("email")), "s": neighbour("langchain", ScriptedModel(lambda _: "SUMMARY"))}
    before, after = ([others[letter] for letter in side] for side in order.split("u"))
    agent = Agent(recall_requests(), ["ok", *[call("echo")] * 4, "ok"], before=before, after=after, strict=True)
    agent.run({"messages": [*["Ask ann@example.com.", ("ai", "ok")] * 4, "Write to kim@example.com."]})
    agent.say("Go on.")
    assert "@example.com" not in repr(agent.model.requests)
    assert "Write to [REDACTED_EMAIL]." in "".join(notes(agent.last_request))


def test_a_message_that_was_deleted_from_the_middle_is_not_recalled():
    chat = Agent([recall_requests()])
    for text in "hello", "drop the database", "go on":
        chat.say(text)
    chat.graph.update_state(chat.config, {"messages": [RemoveMessage(chat.state["messages"][2].id)]})
    assert chat.say("list the tables") == [[]]
    chat.graph.update_state(chat.config, {"messages": [RemoveMessage(old.id) for old in chat.state["messages"][:2]]})
    [[recalled]] = chat.say("and then?")
    assert "hello" in recalled
    assert "database" not in recalled


def test_explain_names_the_false_condition_of_a_rule_that_supersedes():
    rule = pinned("Read only.", when=state_matches("env", "prod"), supersede=True)
    [verdict] = Reminders([rule]).explain({"messages": ["hi"], "env": "dev"})
    assert (verdict.reason, verdict.detail) == ("predicate", "state_matches('env', 'prod') is false")
