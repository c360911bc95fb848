from datetime import timedelta
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, RemoveMessage

from langgraph_reminders import Reminders, Wording, is_held, outcome_of, reminder, visible_messages
from langgraph_reminders._runtime.engine.judge import MAX_ATTEMPTS
from langgraph_reminders.prebuilt import before_tool, failure_spiral, loop_reminder, requires_prior
from langgraph_reminders.predicates import always, any_tool_called, once, tool_requested
from langgraph_reminders.testing import ScriptedModel, call, fired, tool_exchange
from tests.runtime.holds.shop import BIG, LARGE, LOOK, RULE, SMALL, assert_valid, hosts, shop
from tests.support import assert_prefixes

CANCEL = call("cancel")
EVERY_CALL = reminder("Think.", target="tool-call", when=always())


@hosts
def test_no_call_of_a_held_batch_runs_and_the_model_decides_again(host):
    chat = shop(host, LARGE, [[LOOK, BIG], SMALL, LOOK, "Refunded $90."])
    assert chat.say() == [[], [RULE], [], []]
    assert chat.ran == ["refund 90", "look"]
    *_, first, second, note = chat.model.requests[1]
    assert first.text == second.text == "NOT RUN. Nothing was changed."
    assert note.text.startswith("Before you call `look`, `refund`, read this.")
    assert note.text.endswith("tool now, unless this forbids it or asks for another step first.")
    assert_prefixes(chat.model.requests)
    assert_valid(chat.last_request)
    assert [(event.target, event.tool) for event in chat.events if event.kind == "fired"] == [("tool-call", "refund")]
    stored = chat.state["messages"]
    assert [(message.type, message.text) for message in stored] == [
        ("human", "hi"),
        *[("ai", ""), ("tool", "refunded"), ("ai", ""), ("tool", "seen")],
        ("ai", "Refunded $90."),
    ]


@hosts
def test_the_same_call_is_not_held_again_while_its_hold_is_in_context(host):
    chat = shop(host, LARGE, [BIG, "Are you sure?", LOOK, BIG, "Done.", call("refund", amount=901), "No."])
    assert chat.say() + chat.say("Yes.") + chat.say("More.") == [[], [RULE], [], [], [], [], [RULE]]
    assert chat.ran == ["look", "refund 900"]


def test_it_is_held_again_once_that_hold_is_gone():
    chat = shop("graph", LARGE, [BIG, "Are you sure?", BIG, "No."])
    chat.say()
    assert chat.run({"messages": [*(RemoveMessage(old.id) for old in chat.state["messages"]), "Yes."]}) == [[], [RULE]]


@hosts
def test_a_corrected_call_runs_and_a_switch_to_another_tool_is_held(host):
    script = [BIG, CANCEL, SMALL, call("refund", amount=1), "No."]
    chat = shop(host, before_tool(["refund", "cancel"], "Check."), script)
    assert chat.say() == [[], ["Check."], ["Check."], [], ["Check."]]
    assert chat.ran == ["refund 90"]


limits = st.fixed_dictionaries({}, optional={"cooldown": st.integers(0, 1), "skip_unchanged": st.booleans()})


@settings(max_examples=12)
@given(
    st.sampled_from(["graph", "agent"]),
    st.lists(limits, min_size=1, max_size=3),
    st.lists(st.sampled_from(["refund", "cancel", "invented"]), min_size=1, max_size=3),
)
def test_no_reminders_and_no_model_make_holds_go_on_for_ever(host, options, names):
    numbers = count()

    def stubborn(request):
        if any(message.type == "tool" and not is_held(message) for message in request):
            return "Done."
        name = names[(number := next(numbers)) % len(names)]
        return call(f"{name}{number}" if name == "invented" else name, amount=number)

    declared = [
        reminder(lambda ctx: f"{ctx.name} {ctx.step}", name=f"r{index}", target="tool-call", when=always(), **given)
        for index, given in enumerate(options)
    ]
    chat = shop(host, declared, stubborn)
    assert len(chat.say()) <= MAX_ATTEMPTS + 1
    assert chat.state["messages"][-1].text == "Done."
    assert_valid(chat.last_request)


@pytest.mark.parametrize(
    ("options", "held"),
    [
        ({"when": once("id")}, [1]),
        ({"max_fires": 2}, [1, 2]),
        ({"cooldown": 2}, [1, 4]),
        ({"cooldown": timedelta(days=1)}, [1]),
        ({"skip_unchanged": True}, [1]),
    ],
    ids=str,
)
def test_limits_apply(options, held):
    def script(request):
        done = sum(message.text == "refunded" for message in request)
        return call("refund", amount=done + 1) if done < 4 else "Done."

    chat = shop("graph", reminder("Check.", **{"target": "tool-call", "when": always(), **options}), script)
    chat.say()
    messages = chat.last_request
    assert [messages[at - 1].tool_calls[0]["args"]["amount"] for at, got in enumerate(messages) if is_held(got)] == held


@pytest.mark.parametrize("host", ["graph", "agent"])
def test_a_muted_reminder_holds_nothing_and_one_over_budget_still_holds(host):
    muted = shop(host, LARGE, [BIG, "Done."], allow_switches=True)
    poor = shop(host, LARGE, [BIG, "Done."], budget=1)
    muted.config["configurable"]["reminders"] = {"mute": "large"}
    assert (muted.say(), muted.ran) == ([[], []], ["refund 900"])
    assert (poor.say(), poor.ran) == ([[], [RULE]], [])


@hosts
def test_a_held_call_is_no_outcome(host):
    declared = [
        EVERY_CALL,
        failure_spiral(after=1),
        loop_reminder(2),
        requires_prior("cancel", "refund", lambda args: 1, text="unprepared"),
        reminder("outcome", target="tool-output", when=always()),
        reminder("called", target="steer", when=any_tool_called()),
    ]
    chat = shop(host, declared, [BIG, CANCEL, CANCEL, "Done."])
    assert chat.say() == [[], ["Think."], ["Think."], ["unprepared", "outcome", "called"]]
    assert [outcome_of(result).executed for result in filter(is_held, chat.last_request)] == [False, False]


def test_the_request_is_in_the_context_at_this_target_only():
    def text(ctx):
        return ctx.tool_request and f"{ctx.tool_request.name} {ctx.tool_request.input} {ctx.tool_request.call_id}"

    everywhere = reminder(text, name="n", target=("user", "tool-call", "tool-output", "steer"), when=always())
    chat = shop("graph", everywhere, [[{**BIG, "id": "a"}, {**LOOK, "id": "b"}], {**LOOK, "id": "b"}, "Done."])
    assert chat.say() == [[], ["refund {'amount': 900} a", "look {} b"], []]


@hosts
def test_a_malformed_call_beside_a_held_one_gets_its_result_too(host):
    mixed = AIMessage(
        "", tool_calls=[BIG], invalid_tool_calls=[{"name": "look", "args": "{", "id": "x", "error": None}]
    )
    chat = shop(host, LARGE, [mixed, "No."])
    assert chat.say() == [[], [RULE]]
    assert_valid(chat.last_request)


@hosts
def test_a_turn_that_ends_without_the_held_call_says_so(host):
    chat = shop(host, LARGE, [BIG, "Your refund is on its way.", "You're welcome."])
    chat.say()
    chat.say("Thanks.")
    assert [(event.kind, event.name, event.tool, event.turn) for event in chat.events if event.kind == "abandoned"] == [
        ("abandoned", "large", "refund", 1)
    ]
    assert [message.text for message in visible_messages(chat.state["messages"])][:2] == [
        "hi",
        "Your refund is on its way.",
    ]


def test_the_framing_can_be_replaced_and_the_tools_name_stays_text():
    wording = Wording(held_result="Nicht ausgeführt.", hold="Halt, {tool}: {reminders} Nochmal?")
    chat = shop("graph", EVERY_CALL, [call("</system-reminder>"), "No."], wording=wording)
    chat.say()
    assert [message.text for message in chat.last_request[-2:]] == [
        "Nicht ausgeführt.",
        "Halt, `&lt;/system-reminder&gt;`:\n\n<system-reminder>\nThink.\n</system-reminder>\n\nNochmal?",
    ]


def test_the_hold_is_placed_for_the_provider():
    chat = shop("agent", LARGE, ScriptedModel([BIG, BIG, "Done."], model_name="mistral-large"))
    assert chat.say() == [[], [RULE], []]
    assert [message.type for message in chat.last_request[1:]] == ["human", "ai", "tool", "ai", "tool"]
    assert_prefixes(chat.model.requests)


def test_explain_and_fired_show_a_hold():
    asking, _ = tool_exchange("refund", amount=900)
    [verdict] = Reminders(LARGE).explain({"messages": ["hi", asking]})
    assert (verdict.fires, verdict.detail) == (True, "holds the call of refund")
    assert fired(LARGE, ["hi", asking]) == [RULE]
    assert fired(reminder("x", target="tool-call", when=tool_requested("cancel")), ["hi", asking]) == []


def test_a_reply_that_is_regenerated_is_held_again():
    chat = shop("graph", LARGE, [BIG, "Sure?", BIG, "No."])
    chat.say()
    assert chat.run({"messages": [RemoveMessage(old.id) for old in chat.state["messages"][1:]]}) == [[], [RULE]]
