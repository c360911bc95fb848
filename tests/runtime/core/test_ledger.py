import json
from copy import deepcopy
from datetime import timedelta
from pprint import pformat

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage

from langgraph_reminders import Reminders, merge_reminders, reminder, synthesize_reminder_message
from langgraph_reminders.prebuilt import failure_spiral, loop_reminder
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import Clock, call, tool_exchange
from tests.support import Chat, follow, notes

WELCOME = reminder("welcome", when=once("welcome"))


def real_ledgers():
    found = []
    for scope, latch in (None, "a"), (None, "b"), ("worker", "c"):
        chat = Chat(reminder("x", when=once(latch)), follow([call("echo")]), scope=scope, clock=Clock())
        chat.say(HumanMessage("hi", id="m"))
        found += [snapshot.values["reminders"] for snapshot in chat.graph.get_state_history(chat.config)]
    return found


def paths(value, path=()):
    yield path
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from paths(item, (*path, key))


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.binary(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["version", "latches", "scopes", "reset", "seq", "", 1]), inner, max_size=4)
    ),
    max_leaves=8,
)
REAL = real_ledgers()
JUNK_SECTIONS = [{"version": 2, "scopes": {"": {"seq": 1, "junk": junk}}} for junk in (b"a", b"b")]
SPECIAL = [
    {"version": 3, "latches": {"new": "shape"}},
    {"version": 3, "other": 1},
    {"version": 1, "latches": [], "flips": {"a": 1}},
    {"version": 2, "latches": [], "flips": {"a": 2, "b": 3}},
    {"version": 1, "reset": "2030-01-01T00:00:00.000000Z", "latches": ["z"]},
    Reminders([]).reset()["reminders"],
]


@st.composite
def damaged(draw):
    root = {"ledger": deepcopy(draw(st.sampled_from(REAL)))}
    *parents, key = draw(st.sampled_from([path for path in paths(root) if path]))
    holder = root
    for parent in parents:
        holder = holder[parent]
    holder[key] = draw(junk)
    return root["ledger"]


ledgers = st.sampled_from(REAL) | st.sampled_from(SPECIAL) | damaged() | junk


def same(a, b):
    return pformat(a) == pformat(b)  # It sorts keys, and takes a NaN for itself.


@given(ledgers, ledgers, ledgers)
@example(*SPECIAL[:2], {})
@example(*SPECIAL[-2:], SPECIAL[0])
@example(REAL[0], *SPECIAL[2:4])
@example(*JUNK_SECTIONS, {})
def test_the_reducer_is_pure_idempotent_commutative_and_associative(a, b, c):
    before = repr((a, b, c))
    ab = merge_reminders(a, b)
    assert same(ab, merge_reminders(b, a))
    assert same(merge_reminders(ab, ab), ab)
    assert same(merge_reminders(ab, b), ab)
    assert same(merge_reminders(ab, c), merge_reminders(a, merge_reminders(b, c)))
    assert repr((a, b, c)) == before


def test_latches_merge_by_union_and_sections_by_sequence_number():
    old, new = min(filter(None, REAL), key=seq), max(REAL[:8], key=seq)
    merged = merge_reminders({**old, "latches": ["only-old"]}, new)
    assert merged["latches"] == ["a", "only-old"]
    assert merged["scopes"] == new["scopes"] != old["scopes"]


def seq(ledger):
    return ledger.get("scopes", {}).get("", {}).get("seq", 99 if ledger else 0)


def is_newer(value):
    return isinstance(value, dict) and type(value.get("version")) is int and value["version"] > 2


@given((damaged() | junk).filter(lambda value: not is_newer(value)))
def test_junk_loses_no_latch_and_never_breaks_the_thread(value):
    reminders = Reminders([WELCOME, reminder("x", cooldown=1)], strict=True)
    first = reminders.pre_model({"messages": [HumanMessage("hi", id="1")], "reminders": {}})
    ledger = merge_reminders(first["reminders"], value)
    second = reminders.pre_model({"messages": [HumanMessage("again", id="2")], "reminders": ledger})
    assert "welcome" in second["reminders"]["latches"]
    assert "welcome" not in str([message.content for message in second.get("messages", [])])


@pytest.mark.parametrize(
    "value",
    [
        None,
        "text",
        [1],
        {"latches": 5},
        {"version": 1, "scopes": {"": {"seq": 99}}},
        {"version": 1, "latches": [1, ["a"], None]},
        {"version": 1, "reset": "yes"},
    ],
)
def test_junk_from_a_client_changes_nothing(host, value):
    chat = host([WELCOME, reminder(lambda ctx: f"turn {ctx.turn}")])
    chat.say()
    chat.graph.update_state(chat.config, {"reminders": value})
    assert chat.say(reminders=value) == [["turn 2"]]
    assert chat.state["reminders"]["latches"] == ["welcome"]


@pytest.mark.parametrize("part", ["seq", "cursor", "counts", "user", "boundary", "entries", "memory", "undo"])
def test_a_damaged_section_keeps_its_latches_is_counted_again_and_is_reported_once(host, part, caplog):
    events = []
    declared = [WELCOME, reminder("capped", name="capped", max_fires=1), reminder(lambda ctx: f"turn {ctx.turn}")]
    first = host(declared)
    first.say()
    state = first.state
    state["reminders"]["scopes"][""][part] = "junk"

    second = host(declared, on_event=events.append)
    assert second.run({**state, "messages": [*state["messages"], "again"]}) + second.say() == [["turn 2"], ["turn 3"]]
    [error] = [event.error for event in events if event.kind == "error"]
    assert "damaged" in str(error)
    assert str(error) in caplog.text


def test_a_newer_format_is_kept_intact_and_nothing_is_sent(host, caplog):
    newer = {"version": 3, "anything": ["at", "all"]}
    chat = host(reminder("x"))
    chat.say()
    assert chat.say(reminders=newer) == [[]]
    assert chat.state["reminders"] == newer
    assert "Upgrade langgraph-reminders" in caplog.text
    chat.restart(Reminders(reminder("x"), strict=True))
    with pytest.raises(ValueError, match="format 3"):
        chat.say()


def test_reset_clears_for_good(host):
    chat = host([WELCOME, reminder("capped", max_fires=1)])
    chat.say()
    for _ in range(2):
        stale = chat.state["reminders"]
        chat.graph.update_state(chat.config, chat.reminders.reset())
        assert chat.say(reminders=stale) + chat.say() == [["welcome", "capped"], []]


def test_a_hosts_latch_that_comes_with_a_reset_is_kept(host):
    chat = host(WELCOME)
    chat.say()
    host = synthesize_reminder_message("hello", once_ids=["welcome"])
    assert chat.run({"messages": [host, "hi"], **chat.reminders.reset()}) == [["hello"]]


def test_without_a_checkpointer_the_messages_alone_give_the_same_reminders(host):
    reminders = [
        WELCOME,
        reminder("capped", max_fires=2),
        reminder("cooled", cooldown=2),
        reminder("rule", skip_unchanged=True),
        reminder(
            lambda ctx: f"{ctx.turn}: {ctx.failure_streak('bash')}", name="n", target="steer", when=always(), cooldown=1
        ),
    ]
    script = follow([call("bash", command="false")])
    stateful, stateless = host(reminders, script), host(reminders, script, graph={"checkpointer": None})
    history = []
    for _ in range(5):
        stateful.say()
        history = [one.model_dump() for one in stateless.graph.invoke({"messages": [*history, "hi"]})["messages"]]
    assert list(map(notes, stateless.model.requests)) == list(map(notes, stateful.model.requests))


def test_an_existing_thread_adopts_the_library_without_its_history_being_touched(host):
    chat = host(reminder(lambda ctx: f"turn {ctx.turn}"))
    chat.run({"messages": ["one", ("ai", "a"), "two", ("ai", "b"), "three"]})
    assert [message.content for message in chat.last_request[-5:-1]] == ["one", "a", "two", "b"]
    assert "turn 3" in chat.last_request[-1].content


def test_the_ledger_stays_bounded_as_tools_and_texts_come_and_go():
    messages, ledger, sizes = [], {}, []
    for number in range(400):
        name = f"tool{number:03}"
        messages += [
            HumanMessage("x" * 2000, id=f"u{number}"),
            {"role": "ai", "content": "", "id": f"a{number}", "tool_calls": [{"name": name, "args": {}, "id": "c"}]},
            {"role": "tool", "content": "", "id": f"t{number}", "tool_call_id": "c"},
        ]
        reminders = Reminders(reminder(name, target="steer", when=always(), max_fires=1), clock=Clock())
        ledger = reminders.pre_model({"messages": messages, "reminders": ledger})["reminders"]
        sizes.append(len(json.dumps(ledger)))
    assert sizes[-1] <= sizes[200] * 1.02


def test_only_the_oldest_of_the_reminders_that_are_no_longer_declared_are_forgotten(host):
    def counter(name):
        return reminder(name, name=name, max_fires=1, observe=lambda ctx: ctx.memory.update(seen=True))

    clock, names = Clock(), [f"r{number}" for number in range(70)]
    chat = host(counter("kept"), clock=clock)
    for name in names:
        clock.advance(timedelta(seconds=1))
        chat.restart(Reminders([counter("kept"), counter(name)], clock=clock))
        chat.say()
    section = chat.state["reminders"]["scopes"][""]
    assert list(section["entries"]) == list(section["memory"]) == ["kept", *names[-65:]]


class Counting(list):
    reads = 0

    def __getitem__(self, index):
        self.reads += 1
        return super().__getitem__(index)

    def __iter__(self):
        raise AssertionError("A boundary walked the whole history.")


@pytest.mark.parametrize("one_long_turn", [False, True])
def test_a_boundary_reads_the_same_few_messages_at_any_length(one_long_turn):
    def reads(rounds):
        # None of these asks what is in context or quotes the user, either of which takes a walk.
        declared = [WELCOME, loop_reminder(), failure_spiral(), reminder("x", cooldown=9999)]
        reminders = Reminders(declared, clock=Clock(), strict=True)
        update = reminders.pre_model({"messages": [HumanMessage("goal", id="goal")], "reminders": {}})
        messages = update["messages"]
        for number in range(rounds):
            messages += tool_exchange("echo", str(number)) + (
                [] if one_long_turn else [HumanMessage("more", id=f"u{number}")]
            )
        ledger = reminders.pre_model({"messages": messages, "reminders": update["reminders"]})["reminders"]
        counted = Counting(messages + tool_exchange("echo"))
        assert list(reminders.pre_model({"messages": counted, "reminders": ledger})) == ["reminders"]
        return counted.reads

    assert reads(10) == reads(500)
