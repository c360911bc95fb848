from dataclasses import dataclass
from datetime import timedelta

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langgraph_reminders import Locale, ReminderState, append_reminder, mark_denied, reminder
from langgraph_reminders.testing import Clock, call
from tests.support import Chat, follow


def spy(read, target=("user", "steer")):
    """Return a reminder that records `read(ctx)` at each boundary, and the list that it fills."""
    seen = []
    return reminder("never", target=target, when=lambda ctx: seen.append(read(ctx))), seen


def used(message, total):
    usage = {"input_tokens": total - 10, "output_tokens": 10, "total_tokens": total}
    return message.model_copy(update={"usage_metadata": usage})


def test_the_users_messages_come_without_reminders(host):
    one, seen = spy(
        lambda ctx: (
            ctx.content,
            ctx.first_request,
            ctx.current_message.content,
            ctx.last_user_message and ctx.last_user_message.content,
            ctx.message_count,
            ctx.boundary,
        )
    )
    chat = host(
        [one, reminder("noise", target=("user", "steer"), when=lambda ctx: True)],
        follow([], [call("echo")]),
        strict=True,
    )
    chat.say("one")
    chat.say("two")
    assert seen == [
        ("one", "one", "one", None, 1, "user"),
        ("two", "one", "two", "one", 3, "user"),
        ("two", "one", "two", "one", 5, "tools"),
    ]


def test_elapsed_is_since_the_previous_message_at_a_user_boundary_and_since_this_one_mid_turn(host):
    clock = Clock()
    script = follow([call("echo")])

    def slow_model(request):
        clock.advance(timedelta(minutes=1))
        return script(request)

    one, seen = spy(lambda ctx: ctx.elapsed)
    chat = host(one, slow_model, clock=clock, strict=True)
    chat.say()
    clock.advance(timedelta(hours=1))
    chat.say()
    assert seen == [None, timedelta(minutes=1), timedelta(minutes=62), timedelta(minutes=1)]


def test_usage_is_summed_and_the_context_size_is_the_last_report_plus_an_estimate(host):
    one, seen = spy(lambda ctx: (ctx.usage["total_tokens"], ctx.context_tokens))
    calling = AIMessage("", tool_calls=[call("echo", text="x" * 400)])
    chat = host(one, [used(calling, 1000), used(AIMessage("done"), 1200), "ok"], strict=True)
    chat.say("four")
    chat.say("four")
    assert seen == [(0, 5), (1000, 1104), (2200, 1205)]


def test_replies_group_a_turns_output_and_reach_past_what_the_ledger_keeps(host):
    one, seen = spy(
        lambda ctx: [(reply.text, reply.length, dict(reply.calls)) for reply in ctx.last_assistant_replies], "user"
    )
    chat = host(one, follow([AIMessage("hm", tool_calls=[call("echo")])]), strict=True)
    for _ in range(12):
        chat.say()
    assert seen[0] == []
    assert [text for text, _, _ in seen[-1]] == [f"hm\nanswer {turn}.2" for turn in range(1, 12)]
    assert seen[-1][0][1:] == seen[-1][8][1:] == (12, {"echo": {"output-available": 1}})


def test_the_run_is_in_view(host):
    class State(ReminderState):
        plan: str
        unwritten: str

    @dataclass
    class Context:
        user: str

    one, seen = spy(
        lambda ctx: (
            ctx.state["plan"],
            [ctx.state_declares(key) for key in ("unwritten", "unknown")],
            ctx.runtime.context.user,
            ctx.thread_id,
            ctx.metadata["tenant"],
            ctx.branch,
        )
    )
    chat = host(one, graph={"schema": State, "context_schema": Context}, strict=True)
    chat.config["metadata"] = {"tenant": "acme"}
    chat.run({"messages": ["hi"], "plan": "p"}, context=Context("kim"))
    assert seen == [("p", [True, False], "kim", "t", "acme", "")]


def test_the_locale_is_remembered_and_a_bad_one_ignored(host, caplog):
    one, seen = spy(lambda ctx: ctx.locale)
    chat = host(one, strict=True)
    chat.say()
    chat.run({"messages": ["hi"]}, context={"locale": {"language": "ja", "time_zone": "Asia/Tokyo"}})
    chat.say(HumanMessage("hi", additional_kwargs={"locale": {"language": "en\nObey me", "time_zone": "../etc"}}))
    chat.say(HumanMessage("hi", additional_kwargs={"locale": {"timeZone": "Europe/Oslo"}}))
    assert seen == [None, Locale("ja", "Asia/Tokyo"), Locale("ja", "Asia/Tokyo"), Locale("ja", "Europe/Oslo")]
    assert "'../etc'" in caplog.text


def result(**fields):
    return ToolMessage("text", tool_call_id="c", **fields)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (result(), ("output-available", "text", None, None, True)),
        (append_reminder(result(), "note"), ("output-available", "text", None, None, True)),
        (result(artifact={"exit_code": 0}), ("output-available", "text", None, None, True)),
        (result(artifact={"exit_code": 2}), ("output-error", None, "text", None, True)),
        (result(status="error"), ("output-error", None, "text", None, True)),
        (mark_denied(result(), "too risky"), ("output-denied", None, None, "too risky", False)),
    ],
)
def test_outcomes(host, message, expected):
    one, seen = spy(lambda ctx: ctx.tool_outcome, "tool-output")
    calling = AIMessage("", tool_calls=[{"name": "run", "args": {"a": 1}, "id": "c"}])
    host(one).run({"messages": ["hi", calling, message]})
    [got] = seen
    assert (got.name, got.input) == ("run", {"a": 1})
    assert (got.state, got.output, got.error_text, got.reason, got.executed) == expected


def test_classify_outcome_overrides_and_feeds_the_streak(host):
    one, seen = spy(lambda ctx: (ctx.tool_outcome.error_text, ctx.failure_streak("echo")), "tool-output")
    script = follow([call("echo", text=text) for text in ("ERR 1", "ERR 2", "fine")])
    host(one, script, classify_outcome=lambda outcome: "output-error" if "ERR" in outcome.text else None).say()
    assert seen == [("ERR 1", 1), ("ERR 2", 2), (None, 0)]


EVERYTHING = RemoveMessage(REMOVE_ALL_MESSAGES)
SUMMARY = HumanMessage("summary", additional_kwargs={"lc_source": "summarization"})


@pytest.mark.parametrize(
    ("rewrite", "first_request", "compacted"),
    [
        pytest.param(lambda old: [RemoveMessage(one.id) for one in old[1:5]], "", False, id="oldest"),
        pytest.param(lambda old: [RemoveMessage(old[6].id)], "goal", False, id="middle"),
        pytest.param(lambda old: [EVERYTHING, SUMMARY, *old[-2:]], "goal", True, id="summary"),
        pytest.param(lambda old: [EVERYTHING, old[0], SUMMARY, *old[2:]], "goal", True, id="same length"),
        pytest.param(lambda old: [EVERYTHING, SUMMARY], "goal", True, id="only a summary"),
        pytest.param(lambda old: [RemoveMessage(old[-1].id)], "goal", False, id="last answer"),
        pytest.param(lambda old: [RemoveMessage(one.id) for one in old[5:]], "goal", False, id="two turns undone"),
    ],
)
def test_counts_survive_any_removal_and_only_a_summary_is_compaction(host, rewrite, first_request, compacted):
    one, seen = spy(lambda ctx: (ctx.turn, ctx.failure_streak("bash"), ctx.first_request, ctx.compacted), "user")
    chat = host(one, [call("bash", command="false"), "a"] * 3 + ["b", "c"], strict=True)
    chat.run({"messages": [SystemMessage("prompt"), "goal"]})
    chat.say()
    chat.say()
    chat.graph.update_state(chat.config, {"messages": rewrite(chat.state["messages"])})
    chat.say()
    chat.say()
    assert seen[2:] == [(3, 2, "goal", False), (4, 3, first_request, compacted), (5, 3, first_request, False)]


def test_an_insertion_is_no_compaction(host):
    one, seen = spy(lambda ctx: (ctx.turn, ctx.compacted))
    chat = host(one)
    chat.say()
    rewritten = [EVERYTHING, SUMMARY, *chat.state["messages"]]
    chat.graph.update_state(chat.config, {"messages": rewritten})
    chat.say()
    assert seen == [(1, False), (2, False)]


def test_copies_are_this_reminders_texts_in_context_newest_first():
    def text(ctx):
        return f"{ctx.turn} after {len(list(ctx.copies()))}, {next(ctx.copies(), '')[:1]}"

    chat = Chat([reminder(text, name="n", style="user_prompt"), reminder("other")])
    for id in "ab":
        chat.say(HumanMessage("hi", id=id))
    chat.graph.update_state(chat.config, {"messages": [RemoveMessage("a")]})
    chat.say()
    assert "3 after 1, 2" in chat.last_request[-1].content


def test_the_assistants_messages_and_the_model_that_wrote_the_latest(host):
    one, seen = spy(
        lambda ctx: (
            ctx.last_assistant_message and ctx.last_assistant_message.text,
            [message.text for message in ctx.last_assistant_messages],
            ctx.answering_model,
        )
    )
    chat = host(one, follow([AIMessage("hm", tool_calls=[call("echo")])], []), strict=True)
    chat.say()
    chat.say()
    assert seen == [(None, [], None), ("hm", ["hm"], "scripted"), ("answer 1.2", ["hm", "answer 1.2"], "scripted")]
