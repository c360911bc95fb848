"""What a user deletes or redacts is forgotten, what a summary replaces is not, and the ledger keeps little."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage
from langgraph.graph import MessagesState
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langgraph_reminders import ReminderState, ResultTable, reminder
from langgraph_reminders.prebuilt import failure_spiral, periodic_reminder, pinned
from langgraph_reminders.predicates import always, compacted
from langgraph_reminders.testing import call
from tests.support import Chat, follow

SECRET = "Book it on card 4012 8888, please."
EVERYTHING = RemoveMessage(REMOVE_ALL_MESSAGES)
RECALL = reminder(lambda ctx: f"first: {ctx.first_request}", when=lambda ctx: ctx.content == "And now?")
NOTICE = reminder("compacted", when=compacted())


def newest_checkpoint(chat):
    return chat.graph.checkpointer.get(chat.config)["channel_values"]


def told_a_secret(chat, then="Thanks, that is all for today."):
    chat.say(HumanMessage(SECRET, id="secret"))
    chat.say(then)
    return chat


def change(chat, *messages, **state):
    return chat.run({"messages": [*messages, "And now?"], **state})[0]


@pytest.mark.parametrize(
    ("edit", "left"),
    [
        (HumanMessage("Book it on card [gone].", id="secret"), "Book it on card [gone]."),
        (RemoveMessage("secret"), ""),
        (EVERYTHING, ""),
    ],
    ids=["redacted", "deleted", "cleared"],
)
def test_words_that_were_taken_back_are_in_no_request_and_not_in_the_checkpoint(host, edit, left):
    chat = told_a_secret(host([RECALL, NOTICE, periodic_reminder(first_after=99)], strict=True))
    assert "4012" in repr(newest_checkpoint(chat)["reminders"])
    assert change(chat, edit) == [f"first: {left}"]
    assert "4012" not in repr([chat.last_request, newest_checkpoint(chat)])


@pytest.mark.parametrize(
    "summary",
    [
        HumanMessage("They booked.", additional_kwargs={"lc_source": "summarization"}),
        SystemMessage("Summary of the conversation so far: they booked."),
        AIMessage("In summary, they booked."),
    ],
    ids=["marked", "system", "assistant"],
)
def test_a_summary_keeps_the_first_request_until_it_is_deleted_too(host, summary):
    chat = told_a_secret(host([RECALL, NOTICE], strict=True))
    kept = chat.state["messages"][-2:]
    summary = summary.model_copy(update={"id": "summary"})
    assert change(chat, EVERYTHING, summary, *kept) == [f"first: {SECRET}", "compacted"]
    assert change(chat, *(RemoveMessage(one.id) for one in kept)) == [f"first: {SECRET}"]
    assert change(chat, RemoveMessage("summary")) == ["first: "]


class Summarising(ReminderState):
    summary: str


def test_a_state_key_is_a_summary_only_when_it_changes_with_the_removal(host):
    fresh = told_a_secret(host([RECALL, NOTICE], graph={"schema": Summarising}))
    assert change(fresh, RemoveMessage("secret"), summary="They booked.") == [f"first: {SECRET}", "compacted"]

    stale = host([RECALL, NOTICE], graph={"schema": Summarising})
    stale.say(HumanMessage(SECRET, id="secret"), summary="Of an earlier visit.")
    assert change(stale, RemoveMessage("secret")) == ["first: "]


def test_talk_of_summaries_does_not_make_a_deletion_compaction(host):
    chat = host([RECALL, NOTICE], lambda _: "Here is a summary.")
    chat.run({"messages": [SystemMessage("You summarise bookings."), HumanMessage(SECRET, id="secret")]})
    chat.say("Summarise my bookings.")
    assert change(chat, RemoveMessage("secret")) == ["first: "]


def test_the_ledger_has_counts_memory_tables_and_verdicts_only_for_reminders_that_use_them():
    def section_with(*declared, **options):
        chat = Chat(declared, follow([call("bash", command="false")] * 3), graph=hidden, **options)
        assert any(chat.say())
        return newest_checkpoint(chat)["reminders"]["scopes"][""]

    hidden = {"wiring": "wrap", "schema": MessagesState}
    optional = {"entries", "memory", "tables", "verdicts", "undo", "calls"}
    plain = [pinned("rule"), reminder("Go on.", target="steer", when=always())]
    assert section_with(*plain, on_event=repr).keys() & optional == set()
    assert list(section_with(*plain, reminder("x", name="capped", max_fires=1))["entries"]) == ["capped"]
    table = ResultTable("seen", lambda rows, batch: rows.update(last=batch[-1].name))
    assert list(section_with(*plain, reminder("x", using=[table]))["tables"]) == ["seen"]
    assert "verdicts" not in section_with(failure_spiral(after=2))
    assert "verdicts" in section_with(failure_spiral(after=2), on_event=repr)
