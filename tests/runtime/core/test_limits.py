from datetime import timedelta

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.predicates import after_turn, always, first, once
from langgraph_reminders.testing import Clock, call
from tests.support import Chat, follow


def firing(calls):
    """Return the model calls, from 1, that got a reminder."""
    return [number for number, notes in enumerate(calls, 1) if notes]


def turns(chat, count):
    return [notes for _ in range(count) for notes in chat.say()]


def test_a_cooldown_of_two_gives_one_four_seven(host):
    assert firing(turns(host(reminder("x", cooldown=2)), 8)) == [1, 4, 7]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("user", [1, 9]),
        ("steer", [2, 4, 7, 10, 12]),
        ("tool-output", [2, 4, 7, 10, 12]),
        (("tool-output", "steer"), [2, 4, 7, 10, 12]),
        (("user", "steer"), [1, 3, 5, 7, 9, 11]),
    ],
)
def test_a_cooldown_counts_the_boundaries_of_its_own_targets_and_a_batch_is_one(host, target, expected):
    script = follow([[call("echo"), call("bash")]] * 3)
    assert firing(turns(host(reminder("x", target=target, when=always(), cooldown=1), script), 3)) == expected


def test_a_finish_cooldown_counts_the_answers_that_stand():
    chat = Chat(reminder("x", target="finish", when=always(), cooldown=2))
    assert [len(chat.say()) for _ in range(4)] == [2, 1, 1, 2]


def test_there_is_no_steer_boundary_between_the_attempts_of_one_step():
    chat = Chat(
        [
            reminder("steer", target="steer", when=always()),
            reminder("finish", target="finish", when=always(), max_fires_per_turn=3),
        ]
    )
    assert chat.say() == [[], ["finish"], ["finish"], ["finish"]]


def test_a_steer_cooldown_doesnt_count_an_answer_that_was_sent_back():
    chat = Chat(
        [reminder("steer", target="steer", when=always(), cooldown=1), reminder("f", target="finish", when=once("f"))],
        [call("echo"), call("echo"), "answer", call("echo"), call("echo"), "answer"],
    )
    assert chat.say() == [[], ["steer"], [], ["f"], ["steer"], []]


def test_a_reminder_is_cooling_at_the_boundary_where_it_fired():
    chat = Chat(reminder("x", cooldown=1), graph={"interrupt_before": ["model"]})
    chat.say()
    assert chat.reminders.explain(chat.state)[0].reason == "cooldown"


def test_a_cooldown_in_time(host):
    clock = Clock()
    chat = host(reminder("x", cooldown=timedelta(minutes=10)), clock=clock)
    calls = []
    for _ in range(5):
        calls += chat.say()
        clock.advance(timedelta(minutes=5))
    assert firing(calls) == [1, 3, 5]


def test_caps_over_the_thread_and_the_turn(host):
    one = reminder("x", target="steer", when=always(), max_fires=3, max_fires_per_turn=2)
    assert firing(turns(host(one, follow([call("echo")] * 3)), 3)) == [2, 3, 6]


def test_a_cap_holds_within_a_batch_and_a_cooldown_starts_after_it(host):
    def result(ctx):
        return ctx.tool_outcome.text

    script = follow([[call("echo", text=text) for text in "abc"]] * 2)
    capped = reminder(result, name="r", target="tool-output", when=always(), max_fires=2)
    cooled = reminder(result, name="r", target="tool-output", when=always(), cooldown=1)
    assert host(capped, script).say() == [[], ["a", "b"], []]
    assert host(cooled, script).say() == [[], ["a", "b", "c"], []]


def test_identical_texts_appear_once_and_each_counts_as_fired(host):
    chat = host([reminder("x", name="a", max_fires=1), reminder("x", name="b", when=once("b"))])
    assert turns(chat, 2) == [["x"], []]


def test_a_static_text_is_its_own_identity_when_the_list_is_reordered(host):
    a, b = reminder("a", max_fires=1), reminder("b", max_fires=2)
    chat = host([a, b])
    chat.say()
    chat.restart(Reminders([reminder("new", max_fires=1), b, a]))
    assert turns(chat, 2) == [["new", "b"], []]


def test_skip_unchanged_returns_when_the_text_changes_or_its_copy_is_gone():
    chat = Chat(reminder(lambda ctx: ctx.content, name="echo", skip_unchanged=True))
    assert [chat.say(HumanMessage(text, id=str(i)))[0] for i, text in enumerate("aabb")] == [["a"], [], ["b"], []]
    chat.graph.update_state(chat.config, {"messages": [RemoveMessage("2")]})
    assert chat.say("b") + chat.say("b") == [["b"], []]


def test_a_copy_is_gone_when_a_client_resends_its_message():
    chat = Chat(reminder("rule", skip_unchanged=True))
    chat.say(HumanMessage("one", id="1"))
    assert chat.run({"messages": [HumanMessage("one", id="1"), "two"]}) == [["rule"]]


def test_priority_goes_first_into_the_budget_and_what_is_dropped_spends_nothing(host):
    events = []
    chat = host(
        [
            reminder("low " * 10, name="low", when=once("low"), max_fires=1, cooldown=5),
            reminder("tiny", name="tiny", max_fires=1),
            reminder("high " * 10, name="high", priority=1, max_fires=1),
        ],
        budget=45,
        on_event=events.append,
    )
    assert turns(chat, 2) == [["tiny", "high " * 10], ["low " * 10]]
    assert [event.name for event in events if event.kind == "dropped"] == ["low"]


def test_an_id_that_a_dropped_reminder_wanted_is_free_for_another(host):
    chat = host([reminder("long " * 50, when=once("id")), reminder("short", when=once("id"))], budget=20)
    assert turns(chat, 2) == [["short"], []]


def never(ctx):
    return False


async def later(ctx):
    return True


@pytest.mark.parametrize(
    ("when", "latched"),
    [
        (once("id"), True),
        (once("id") & first(), True),
        (never | once("id"), True),
        (~~once("id"), True),
        (once("id") & never, False),
        (first() | once("id"), False),
        ((once("id") & never) | first(), False),
        (~once("id") | first(), False),
        (~(once("id") & never), False),
        (~once("id") | later, False),
        (later & once("id"), True),
    ],
    ids=repr,
)
def test_once_latches_only_on_the_path_that_passed(host, when, latched):
    chat = host([reminder("first", when=first() & when), reminder("probe", when=after_turn(1) & once("id"))])
    chat.say()
    assert chat.say() == [[] if latched else ["probe"]]


def test_once_stays_open_until_a_text_is_delivered(host):
    chat = host(reminder(lambda ctx: "now" if ctx.turn > 1 else " ", when=once("id")))
    assert turns(chat, 3) == [[], ["now"], []]


def test_one_id_fires_once_across_parallel_outcomes_reminders_and_targets():
    chat = Chat(
        [
            reminder(lambda ctx: ctx.tool_outcome.text, target="tool-output", when=once("id")),
            reminder("other", target=("tool-output", "steer", "finish"), when=once("id")),
        ],
        follow([[call("echo", text="a"), call("echo", text="b")]]),
    )
    assert chat.say() == [[], ["a"]]


def test_each_id_has_its_own_latch_whatever_the_order_they_come_in(host):
    ids = ["m", "z", "a", "mm"]
    early = [reminder(f"{word} {id}", when=once(id)) for word in ("first", "again") for id in ids]
    chat = host([early, reminder("late", when=after_turn(1) & once("b"))])
    assert turns(chat, 3) == [[f"first {id}" for id in ids], ["late"], []]
    assert chat.state["reminders"]["latches"] == ["a", "b", "m", "mm", "z"]


def test_a_resent_message_reopens_only_the_latches_that_it_spent(host):
    chat = host(
        [reminder("a", when=once("a")), reminder("b", when=after_turn(1) & once("b"))], ["ok", ConnectionError(), "ok"]
    )
    assert chat.say() == [["a"]]
    with pytest.raises(ConnectionError):
        chat.say(HumanMessage("more", id="m"))
    assert chat.say(HumanMessage("more", id="m")) == [["b"]]


def test_threads_share_nothing(host):
    chat = host(reminder("x", when=once("id")))
    chat.say()
    chat.config["configurable"]["thread_id"] = "another"
    assert chat.say() == [["x"]]
