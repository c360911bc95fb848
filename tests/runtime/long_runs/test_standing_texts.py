"""What must be in every request is there, once, however the request was cut."""

from itertools import pairwise

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState

from langgraph_reminders import Reminders, ReminderState, reminder
from langgraph_reminders.matching import Skill
from langgraph_reminders.prebuilt import (
    before_tool,
    date_reminder,
    pinned,
    plan_mode,
    post_compaction,
    recall_requests,
    skills_reminder,
    todo_reminder,
)
from langgraph_reminders.predicates import after_turn, always, once, state_matches
from langgraph_reminders.testing import Clock, ScriptedModel, call
from tests.agents import Agent
from tests.prebuilt.stage import Stage, use
from tests.runtime.holds.shop import assert_valid
from tests.runtime.long_runs.compactors import (
    CLEARERS,
    SHORTENERS,
    SUMMARISERS,
    TRIMMERS,
    Edit,
    Wrapped,
    cases,
    compacting,
    trimmed,
)
from tests.support import Chat, assert_prefixes, follow, notes

ECHOES = [call("echo", text=f"Result number {number} of the work so far.") for number in range(9)]
WITHDRAWN = "This earlier reminder no longer applies: <quoted-data>{}</quoted-data>"


def last(messages, size):
    """Keep the last messages, with the call of any result among them."""
    start = max(len(messages) - size, 0)
    while messages[start].type == "tool":
        start -= 1
    return messages[start:]


def editing(host, edit, *arguments, **options):
    if host is Agent:
        return Agent(*arguments, before=[Edit(edit)], **options)
    return Wrapped(*arguments, edit=edit, **options)


async def tenant_rule(ctx):
    return "by function"


@cases(SHORTENERS + CLEARERS)
def test_every_request_has_each_pinned_rule_once(case):
    declared = [pinned("constant"), pinned("conditional", when=after_turn(0)), pinned(tenant_rule)]
    chat = compacting(case, declared, ["Noted.", *ECHOES[:7], "Done.", "Again."])
    for message in "Hello.", "Go on.", "And on.":
        chat.say(message)
    assert ECHOES[0]["args"]["text"] not in [message.text for message in chat.last_request]
    for request in chat.model.requests:
        assert sorted(notes(request)) == ["by function", "conditional", "constant"]
        assert_valid(request)


@pytest.mark.parametrize("kind", ["deep", "langchain", "clear"])
def test_that_holds_in_an_async_run_and_with_tool_placement(kind):
    rule = pinned(tenant_rule, when=lambda ctx: ctx.step > 1)
    chat = compacting((kind, "after"), rule, [*ECHOES[:7], "Done."], is_async=True, ours={"placement": "tool"})
    chat.say()
    assert [notes(request) for request in chat.model.requests] == [[], *[["by function"]] * 7]
    assert {request[-1].type for request in chat.model.requests[1:]} == {"tool"}


@pytest.mark.parametrize("host", [Wrapped, Agent])
def test_a_request_that_is_longer_than_the_last_has_no_second_copy(host):
    sizes = iter([9, 1, 9, 9, 1, 1, 99, 99])
    declared = [pinned("Rule."), reminder("Only now.", when=lambda ctx: ctx.turn == 2), pinned("Other rule.")]
    chat = editing(host, lambda messages: last(messages, next(sizes)), declared, strict=True)
    for _ in range(8):
        chat.say()
    sent = [notes(request) for request in chat.model.requests]
    assert [(texts.count("Rule."), texts.count("Other rule.")) for texts in sent] == [(1, 1)] * 8
    assert sent[-1][0] == "Only now."
    assert_prefixes(chat.model.requests[-2:])


def test_a_node_that_trims_before_the_view_gets_the_rule_back():
    chat = Chat(pinned("Rule."), [*ECHOES[:6], "Done."], strict=True)
    view = chat.reminders.view
    chat.reminders.view = lambda messages: view(trimmed(messages))
    chat.say()
    assert [notes(request) for request in chat.model.requests] == [["Rule."]] * 7


def test_a_view_of_some_other_conversation_gets_nothing_added():
    def script(request):
        seen.append(chat.reminders.view(["Summarise this."]))
        return AIMessage("ok")

    seen = []
    chat = Chat(pinned("rule"), ScriptedModel(script))
    chat.say()
    assert notes(seen[0]) == []


@cases(SHORTENERS + CLEARERS)
def test_a_rule_whose_condition_has_ended_is_withdrawn_or_gone(case):
    chat = compacting(case, pinned("Frozen.", when=lambda ctx: ctx.step < 3), [*ECHOES[:7], "Done."])
    chat.say()
    sent = [notes(request) for request in chat.model.requests]
    withdrawal = WITHDRAWN.format("Frozen.")
    assert sent[:3] == [["Frozen."], ["Frozen."], ["Frozen.", withdrawal]]
    assert [texts for texts in sent[3:] if texts not in (["Frozen.", withdrawal], [withdrawal], [])] == []


def phase():
    return pinned(lambda ctx: f"Phase {ctx.state_value('phase')}.", when=state_matches("phase", bool))


@pytest.mark.parametrize("wiring", ["post", "wrap"])
def test_a_changed_text_replaces_the_old_one_and_an_ended_one_is_withdrawn(whole_stage, wiring):
    chat = whole_stage(phase, wiring=wiring)
    said = [chat.say(phase=value) for value in (None, 1, 1, 2, 2, None, None, 2)]
    assert said == [
        [],
        ["Phase 1."],
        [],
        ["This replaces the earlier version of this reminder.\nPhase 2."],
        [],
        [WITHDRAWN.format("Phase 2.")],
        [],
        ["Phase 2."],
    ]
    assert_prefixes(chat.model.requests)


def test_after_compaction_the_standing_text_returns_plain_and_a_withdrawn_one_stays_away():
    chat = Stage(phase)
    chat.say(phase=1)
    chat.say(phase=2)
    chat.compact()
    assert chat.run(use("bash")) == ["Phase 2."]
    chat.say(phase=None)
    chat.compact()
    assert chat.run(use("bash")) == []


def test_explain_names_the_false_condition_of_a_pinned_rule():
    rule = pinned("Read only.", when=state_matches("env", "prod"))
    [verdict] = Reminders([rule]).explain({"messages": ["hi"], "env": "dev"})
    assert (verdict.reason, verdict.detail) == ("predicate", "state_matches('env', 'prod') is false")


@cases([case for case in SUMMARISERS + TRIMMERS if case[1] in ("before", "after")])
def test_open_todos_return_at_once(case):
    todos = [{"content": "Plan", "status": "completed"}, {"content": "Build", "status": "pending"}]
    script = [call("write_todos", todos=todos), *ECHOES[:7], "Done."]
    chat = compacting(case, todo_reminder(after_steps=99), script, more=[lc.TodoListMiddleware()])
    chat.say()
    assert all("Build" in repr(request) for request in chat.model.requests[1:])
    assert notes(chat.model.requests[1]) == []
    assert notes(chat.last_request) == [
        "Your `write_todos` list still stands, with 1 of 2 items done.\nOpen items:\n- <quoted-data>Build</quoted-data>"
    ]


@cases(SUMMARISERS)
def test_a_summariser_sees_no_reminder_and_no_held_call(case):
    passing = reminder("PASSING", target=("user", "steer"), when=always())
    script = [call("bash"), *ECHOES[:7], "Done.", "Again."]
    chat = compacting(case, [passing, before_tool("bash", "HOLD")], script)
    chat.say("The goal.")
    chat.say()
    read = "".join(message.text for request in chat.writer.requests for message in request)
    assert len(chat.writer.requests) >= 2
    assert "The goal." in read
    assert [word for word in ("PASSING", "HOLD", "NOT RUN", "bash") if word in read] == []


@cases(SUMMARISERS)
def test_the_prefix_holds_between_summaries(case):
    chat = compacting(case, [pinned("rule"), reminder("x", target="steer", when=always())], [*ECHOES[:4], "Done."])
    chat.say()
    summarised = [request for request in chat.model.requests if "SUMMARY" in request[1].text]
    assert (len(chat.writer.requests), len(summarised)) == (1, 2)
    assert_prefixes(summarised)


@cases(SUMMARISERS)
def test_the_first_request_after_a_summary_is_warned_once(case):
    def script(request):
        summaries.append(len(chat.writer.requests))
        return [*ECHOES, "Done."][len(summaries) - 2]

    summaries = [0]
    chat = compacting(case, post_compaction(text="Cut."), script)
    assert chat.say() == [["Cut."] * (now - before) for before, now in pairwise(summaries)]
    assert summaries[-1] > 1


@cases(TRIMMERS)
def test_under_a_trimmer_each_request_that_was_cut_has_one_warning(case):
    chat = compacting(case, post_compaction(text="Cut."), [*ECHOES, "Done."])
    chat.say()
    assert [notes(request) for request in chat.model.requests] == [[]] * 3 + [["Cut."]] * 7


@cases(CLEARERS)
def test_a_cleared_result_is_a_cut(case):
    chat = compacting(case, post_compaction(text="Cut."), [*ECHOES[:3], "Done."])
    assert chat.say() == [[], [], ["Cut."], []]


@tool
def read_file(file_path: str) -> str:
    """Read a file."""
    return "Tag the commit, build the wheel, and upload it."


@cases(CLEARERS)
def test_a_skill_is_hinted_again_once_its_read_is_cleared(case):
    skill = Skill("release", "Publish a package", path="/skills/release/SKILL.md")
    script = [call("read_file", file_path=skill.path), "Read.", call("read_file", file_path="/a"), "Done.", "Again."]
    chat = compacting(case, skills_reminder([skill]), script, tools=[read_file])
    chat.say("Look around.")
    assert chat.say("Publish the package.") == [[], []]
    [[hint]] = chat.say("Publish the package.")
    assert "- release" in hint


@pytest.mark.parametrize("host", [Wrapped, Agent])
def test_a_placeholder_of_the_applications_own_is_a_cut(host):
    def blank(messages):
        old = [one.model_copy(update={"content": "[…]"}) if one.type == "tool" else one for one in messages[:-1]]
        return [*old, messages[-1]]

    chat = editing(host, blank, post_compaction(text="Cut."), [*ECHOES[:2], "Done."], strict=True)
    assert chat.say() == [[], [], ["Cut."]]


@pytest.mark.parametrize("host", [Wrapped, Agent])
def test_what_is_sent_again_is_counted_and_reported(host):
    events = []
    declared = reminder("Rule.", name="r", skip_unchanged=True, max_fires=2)
    chat = editing(host, lambda messages: messages[-1:], declared, on_event=events.append, strict=True)
    for turn in range(5):
        chat.say(f"Turn {turn}.")
    assert [notes(request) for request in chat.model.requests] == [["Rule."]] * 2 + [[]] * 3
    assert [(event.kind, event.turn, event.text) for event in events] == [("fired", n, "Rule.") for n in (1, 2)]


DECLARATIONS = [
    pinned("Never push."),
    pinned("A long rule. " * 40, style="compact"),
    pinned(lambda ctx: f"Phase {ctx.turn // 2}."),
    reminder("Capped.", name="capped", skip_unchanged=True, max_fires=3),
    reminder("Cooled.", target=("user", "steer"), when=always(), skip_unchanged=True, cooldown=2),
    reminder("Hello.", when=once("hello"), skip_unchanged=True),
    reminder("Check.", target="finish", when=lambda ctx: ctx.turn == 2),
    reminder("Held.", target="tool-call", when=lambda ctx: ctx.total_steps % 3 == 0),
    date_reminder(),
    recall_requests(),
    post_compaction(),
]


@settings(max_examples=20, phases=[Phase.generate])
@given(
    declared=st.lists(st.sampled_from(DECLARATIONS), min_size=1, max_size=4, unique=True),
    size=st.sampled_from([1, 2, 3, 5, 99]),
    turns=st.lists(st.integers(0, 3), min_size=2, max_size=4),
)
def test_both_adapters_send_the_same_requests_and_events_under_trimming(declared, size, turns):
    def happened(host):
        events = []
        lines = iter([line for calls in turns for line in (*ECHOES[:calls], "Done.")])
        reminders = Reminders(declared, on_event=events.append, clock=Clock(), strict=True)
        chat = editing(host, lambda messages: last(messages, size), reminders, lambda request: next(lines, "Done."))
        for turn in range(len(turns)):
            chat.say(f"Turn {turn}.")
        sent = [[(message.type, message.content) for message in request] for request in chat.model.requests]
        return sent, [(e.kind, e.name, e.target, e.turn, e.step, e.text, e.tokens) for e in events]

    assert happened(Wrapped) == happened(Agent)


@pytest.mark.parametrize("host", [Chat, Wrapped, Agent])
def test_plan_mode_without_its_key_raises_before_the_model_is_called(host):
    chat = host(plan_mode())
    with pytest.raises(ValueError, match=r"(?s)no 'plan_mode' key.*plan_mode: NotRequired"):
        chat.say(plan_mode=True)
    assert chat.model.requests == []


@pytest.mark.parametrize(("host", "base"), [(Chat, ReminderState), (Wrapped, MessagesState), (Agent, lc.AgentState)])
def test_a_key_that_is_only_unwritten_is_not_missing(host, base):
    class State(base):
        plan_mode: bool

    chat = host(plan_mode(), graph={"state_schema" if host is Agent else "schema": State}, strict=True)
    assert chat.say() == [[]]
    assert chat.say(plan_mode=True)[0][0].startswith("Plan mode is on.")


def test_a_todo_reminder_in_an_agent_without_the_tool_warns_once():
    events = []
    chat = Agent(todo_reminder(after_steps=1), follow(ECHOES[:2]), on_event=events.append, strict=True)
    assert chat.say() + chat.say() == [[]] * 6
    assert [(event.kind, "'write_todos'" in event.text) for event in events] == [("warning", True)]
