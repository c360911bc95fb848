from copy import deepcopy

import pytest
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage

from langgraph_reminders import ReminderState, reminder, visible_messages
from langgraph_reminders.middleware import without_reminders
from langgraph_reminders.prebuilt import before_tool, pinned, plan_mode, recall_requests, todo_reminder
from langgraph_reminders.predicates import after_turn, always
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.runtime.holds.shop import assert_valid
from tests.runtime.long_runs.compactors import ALL, SUMMARISERS, WRAPPED, cases, compacting
from tests.support import Chat, assert_prefixes, follow, notes

ECHOES = [call("echo", text=str(number)) for number in range(7)]


async def tenant_rule(ctx):
    return "by function"


@cases(ALL)
def test_every_request_has_all_standing_text_once(case):
    declared = [pinned("constant"), pinned("conditional", when=after_turn(0)), pinned(tenant_rule), recall_requests()]
    chat = compacting(case, declared, ["Noted.", *ECHOES, "Done.", "Again."])
    for message in "Don't touch the migrations.", "Go on.", "And on.":
        chat.say(message)
    assert len(chat.last_request) < 10
    for request in chat.model.requests:
        assert sorted(note for note in notes(request) if "\n" not in note) == ["by function", "conditional", "constant"]
        assert "".join(message.text for message in request).count("Don't touch the migrations.") == 1
        assert_valid(request)


@pytest.mark.parametrize("case", [("deep", "after", False), ("langchain", "after", True)], ids=str)
def test_that_holds_in_an_async_run_and_with_tool_placement(case):
    chat = compacting(case, pinned(tenant_rule), [*ECHOES, "Done."], is_async=True, ours={"placement": "tool"})
    chat.say()
    assert [notes(request) for request in chat.model.requests] == [["by function"]] * 8
    assert {request[-1].type for request in chat.model.requests[1:]} == {"tool"}


@cases([(*case, False) for case in SUMMARISERS[:-1]])
def test_open_todos_return_at_once(case):
    todos = [{"content": "Plan", "status": "completed"}, {"content": "Build", "status": "pending"}]
    script = [call("write_todos", todos=todos), *ECHOES, "Done."]
    chat = compacting(case, todo_reminder(after_steps=99), script, more=[lc.TodoListMiddleware()])
    chat.say()
    assert all("Build" in repr(request) for request in chat.model.requests[1:])
    assert notes(chat.model.requests[1]) == []
    assert notes(chat.last_request) == [
        "Your `write_todos` list still stands, with 1 of 2 items done.\nOpen items:\n- <quoted-data>Build</quoted-data>"
    ]


@pytest.mark.parametrize("side", ["before", "after"])
def test_clearing_a_tool_result_does_not_erase_the_reminder_in_it(side):
    editor = lc.ContextEditingMiddleware(edits=[lc.ClearToolUsesEdit(trigger=1, keep=1)])
    rule = pinned("rule", when=lambda ctx: ctx.step > 1)
    agent = Agent(rule, [*ECHOES[:3], "Done."], ours={"placement": "tool"}, **{side: [editor]})
    agent.say()
    assert [notes(request) for request in agent.model.requests] == [[], ["rule"], ["rule"], ["rule"]]
    assert agent.last_request[3].text.startswith("[cleared]")


@cases(WRAPPED)
def test_a_wrapped_summariser_sees_no_reminder_and_no_held_call(case):
    passing = reminder("PASSING", target=("user", "steer"), when=always())
    chat = compacting(case, [passing, before_tool("bash", "HOLD")], [call("bash"), *ECHOES, "Done.", "Again."])
    chat.say("The goal.")
    chat.say()
    assert len(chat.writer.requests) >= 2
    assert "The goal." in repr(chat.writer.requests[0])
    assert [word for word in ("PASSING", "HOLD", "NOT RUN", "bash") if word in repr(chat.writer.requests)] == []
    assert all("PASSING" in request[-1].text for request in chat.model.requests)
    summaries = [sum("SUMMARY" in message.text for message in request) for request in chat.model.requests]
    assert summaries == sorted(summaries)


@cases(WRAPPED)
def test_the_prefix_holds_between_the_summaries_of_a_wrapped_summariser(case):
    chat = compacting(case, [pinned("rule"), reminder("x", target="steer", when=always())], [*ECHOES[:4], "Done."])
    chat.say()
    assert len(chat.writer.requests) == 1
    assert_prefixes([request for request in chat.model.requests if "SUMMARY" in request[1].text])


def test_wrapping_changes_nothing_in_the_other_middleware_and_keeps_what_it_offers():
    todo, limit = lc.TodoListMiddleware(), lc.ModelCallLimitMiddleware(run_limit=2)
    before = deepcopy(vars(limit))
    script = [call("write_todos", todos=[{"content": "Plan", "status": "pending"}]), call("echo"), "Never reached."]
    agent = Agent(pinned("rule"), script, before=[without_reminders(todo), without_reminders(limit)])
    assert agent.say() == [["rule"], []]
    assert agent.state["todos"][0]["content"] == "Plan"
    assert "limits exceeded" in visible_messages(agent.state["messages"])[-1].text
    assert vars(limit) == before
    with pytest.raises(TypeError, match="other must be a middleware"):
        without_reminders(lc.TodoListMiddleware)


def test_a_view_of_some_other_conversation_gets_nothing_added():
    def script(request):
        seen.append(chat.reminders.view(["Summarise this."]))
        return AIMessage("ok")

    seen, chat = [], Chat(pinned("rule"), ScriptedModel(script))
    chat.say()
    assert notes(seen[0]) == []


@pytest.mark.parametrize(("make", "key"), [(plan_mode, "plan_mode"), (todo_reminder, "todos")])
@pytest.mark.parametrize("host", [Chat, Agent])
def test_a_missing_state_key_is_said_once(host, make, key, caplog):
    events = []
    chat = host(make(), follow([call("echo")]), on_event=events.append, strict=True)
    assert chat.say() + chat.say() == [[]] * 4
    [event] = events
    assert (event.kind, f"no {key!r} key" in event.text) == ("warning", True)
    assert caplog.text.count(event.text) == 1
    assert chat.reminders.explain(chat.state)[0].detail == event.text


def test_a_key_that_is_only_unwritten_is_not_missing():
    class State(ReminderState):
        plan_mode: bool

    events = []
    chat = Chat(plan_mode(), graph={"schema": State}, on_event=events.append)
    chat.say()
    assert events == []
    assert "key" not in chat.reminders.explain(chat.state)[0].detail
