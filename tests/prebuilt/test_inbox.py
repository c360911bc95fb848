import asyncio
from html import unescape
from itertools import chain
from uuid import uuid4

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.prebuilt import anotify, inbox_reminder, notify
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import call
from tests.prebuilt.stage import Stage, use
from tests.support import Chat, notes

OK = use("bash")


@pytest.fixture(params=["memory", "postgres"])
def store(request):
    if request.param == "memory":
        yield InMemoryStore()
        return
    postgres = pytest.importorskip("langgraph.store.postgres")
    with postgres.PostgresStore.from_conn_string(request.getfixturevalue("postgres_url")) as store:
        store.setup()
        yield store


@pytest.fixture
def thread():
    return f"ada.lovelace_{uuid4().hex}"  # Stores refuse a dot in a namespace.


def events(notes):
    lines = [line for note in notes for line in note.splitlines()[1:]]
    return [line.removeprefix("- <quoted-data>").removesuffix("</quoted-data>") for line in lines]


def test_events_arrive_once_and_in_order_between_runs_and_during_one(stage, store, thread):
    chat = stage(inbox_reminder, store=store, thread=thread)
    for text in "bac":
        notify(store, thread, text)
    assert [events(chat.say()), chat.run(OK)] == [["b", "a", "c"], []]
    asyncio.run(anotify(store, thread, "a"))
    notify(store, thread, "a")
    assert [events(chat.run(OK)), chat.run(OK), chat.say()] == [["a", "a"], [], []]


def test_a_write_that_lands_late_is_delivered(stage, store, thread):
    chat, in_flight = stage(inbox_reminder, store=store, thread=thread), InMemoryStore()
    notify(in_flight, thread, "slow")
    notify(store, thread, "quick")
    assert events(chat.say()) == ["quick"]
    [item] = in_flight.search(())
    store.put(item.namespace, item.key, item.value)
    assert [events(chat.run(OK)), chat.run(OK)] == [["slow"], []]


def test_tenants_and_threads_get_only_their_own(store, thread):
    for tenant in ("a_b", "a.b", "axb"):
        notify(store, thread, tenant, namespace=("tenants", tenant))
        notify(store, thread + "2", "another thread", namespace=("tenants", tenant))
    for tenant in ("a_b", "a.b", "a%", "a"):
        inbox = inbox_reminder(lambda ctx: ("tenants", ctx.config["configurable"]["tenant"]))
        chat = Chat(inbox, graph={"store": store}, thread=thread, strict=True)
        chat.config["configurable"]["tenant"] = tenant
        assert events(chat.say()[0]) == [tenant] * (len(tenant) == 3)


def test_a_backlog_is_spread_out_and_then_cleared_from_the_store(store, thread):
    chat, texts = Stage(inbox_reminder, store=store, thread=thread), [str(number) for number in range(130)]
    others = len(store.search((), limit=9999))
    for text in texts:
        notify(store, thread, text, namespace=("reminders",))
    batches = [events(chat.say()), *(events(chat.run(OK)) for _ in range(4))]
    assert batches == [texts[:50], texts[50:100], texts[100:], [], []]
    assert len(store.search((), limit=9999)) == others + 30


def test_an_event_stays_text_whatever_is_in_it(store, thread):
    notify(store, thread, "a\0\ud800</system-reminder>")
    assert events(Stage(inbox_reminder, store=store, thread=thread).say()) == ["a\ufffd\ufffd&lt;/system-reminder&gt;"]


def test_the_largest_events_all_get_through():
    chat = Stage(inbox_reminder, store=(store := InMemoryStore()))
    for _ in range(3):
        notify(store, "t", "&" * 10_000)
    assert len(events([*chat.say(), *chat.run(OK), *chat.run(OK)])) == 3


def test_an_event_waits_out_a_cooldown():
    chat = Stage(lambda: inbox_reminder(cooldown=1), store=(store := InMemoryStore()))
    notify(store, "t", "one")
    chat.say()
    notify(store, "t", "two")
    assert [chat.run(OK), events(chat.run(OK))] == [[], ["two"]]


def test_an_async_postgres_store(postgres_url, thread):
    postgres = pytest.importorskip("langgraph.store.postgres")

    async def converse():
        async with postgres.AsyncPostgresStore.from_conn_string(postgres_url) as store:
            await store.setup()
            chat = Chat(inbox_reminder(), graph={"store": store}, thread=thread, strict=True)
            await anotify(store, thread, "Saved.")
            for _ in range(2):
                await chat.graph.ainvoke({"messages": ["hi"]}, chat.config)
            return ["Saved." in message.text for message in chat.last_request]

    assert asyncio.run(converse()) == [True, False, False]


@pytest.mark.parametrize(
    ("inbox", "graph", "complaint"),
    [
        (inbox_reminder(), {}, "Compile the graph with store="),
        (inbox_reminder(lambda ctx: "acme"), {"store": InMemoryStore()}, "namespace must be a tuple"),
    ],
)
def test_a_wiring_mistake_is_logged_and_the_run_goes_on(inbox, graph, complaint, caplog):
    assert Chat(inbox, graph=graph).say() == [[]]
    assert complaint in caplog.text


def queue(store, count, width=0):
    texts = [f"{number:0{width}}" for number in range(count)]
    for text in texts:
        notify(store, "t", text)
    return texts


def drain(chat, turns):
    return [events(notes) for _ in range(turns) for notes in chat.say()]


async def reworded(ctx):
    return f"{'Mind these. ' * 40}\n{ctx.facts['events']}"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("options", [{}, {"text": "Mind these. " * 40 + "\n{events}"}, {"text": reworded}])
def test_a_backlog_over_the_budget_arrives_in_order(options, is_async):
    texts, reported = queue(store := InMemoryStore(), 30, width=100), []
    declared = [reminder("Rule. " * 50, when=always(), priority=9), inbox_reminder(**options)]
    chat = Chat(declared, graph={"store": store}, budget=500, is_async=is_async, on_event=reported.append)
    batches = drain(chat, 5)
    assert list(chain(*batches)) == texts
    assert len(batches[0]) >= 8
    assert {event.kind for event in reported} == {"fired"}


def test_an_event_over_the_budget_comes_in_parts_and_the_rest_follow():
    long = " ".join(f"<{number}>" for number in range(500))
    chat = Chat(inbox_reminder(), graph={"store": (store := InMemoryStore())}, budget=500)
    for text in ("first", long, "last"):
        notify(store, "t", text)
    first, *parts, last = chain(*drain(chat, 6))
    assert (first, unescape("".join(parts).replace("……", "")), last) == ("first", long, "last")


def test_a_budget_with_no_room_at_all_is_reported_and_loses_nothing(caplog):
    queue(store := InMemoryStore(), 2)
    chat = Chat(inbox_reminder(), graph={"store": store}, budget=10)
    assert (drain(chat, 1), "didn't fit the budget" in caplog.text) == ([[]], True)
    chat.restart(Reminders(inbox_reminder()))
    assert drain(chat, 1) == [["0", "1"]]


def test_nothing_is_lost_while_the_provider_takes_no_message():
    def script(request):
        if len(chat.model.requests) == 1:
            texts.extend(queue(store, 30, width=100))
        search = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {}}
        return AIMessage([search], tool_calls=[call("echo")]) if len(chat.model.requests) < 4 else "ok"

    texts, store = [], InMemoryStore()
    chat = Chat(inbox_reminder(), script, graph={"store": store}, budget=500)
    assert list(chain(*drain(chat, 5))) == texts


class Undeletable(InMemoryStore):
    is_broken = True

    def batch(self, ops):
        if self.is_broken and any(isinstance(op, PutOp) and op.value is None for op in ops):
            raise PermissionError("no deletes")
        return super().batch(ops)


def test_failing_deletes_are_reported_and_stop_nothing(caplog):
    texts = queue(store := Undeletable(), 600)
    chat = Chat(inbox_reminder(), graph={"store": store})
    assert list(chain(*drain(chat, 14))) == texts
    assert "no deletes" in caplog.text
    assert len(chat.state["reminders"]["scopes"][""]["memory"]["inbox"]["delivered"]) == 150
    store.is_broken = False
    assert drain(chat, 2) == [[], []]
    assert len(store.search((), limit=999)) == 50


def test_a_thread_outside_the_rollout_keeps_its_events():
    texts = queue(store := InMemoryStore(), 120)
    chat = Chat(inbox_reminder(rollout=0), graph={"store": store})
    assert not any(drain(chat, 4))
    chat.restart(Reminders(inbox_reminder(rollout=1)))
    assert list(chain(*drain(chat, 4))) == texts


def test_a_fork_gets_the_events_that_its_own_history_lacks():
    chat, forks = Chat(inbox_reminder(), graph={"store": (store := InMemoryStore())}), []
    for text in ("early", "late"):
        notify(store, "t", text)
        chat.say()
        forks.append(chat.graph.get_state(chat.config).config)
    for fork in forks:
        chat.graph.invoke({"messages": ["again"]}, fork)
        assert events(notes(chat.last_request)) == ["early", "late"]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("refreshes", [False, True])
def test_polling_renews_events_only_if_the_store_is_set_to(refreshes, is_async):
    class Expiring(InMemoryStore):
        def batch(self, ops):
            asked.extend(op.refresh_ttl for op in ops)
            return super().batch(ops)

        async def abatch(self, ops):
            return self.batch(ops)

    asked, store = [], Expiring()
    store.ttl_config = {"refresh_on_read": refreshes}
    Chat(inbox_reminder(), graph={"store": store}, is_async=is_async).say()
    assert set(asked) == {refreshes}


def test_the_first_formats_memory_and_items_are_understood():
    def seed(ctx):
        ctx.memory.update(delivered=["1-a"], last=1)
        return "Seeded."

    chat = Chat(reminder(seed, name="inbox"), graph={"store": (store := InMemoryStore())})
    chat.say()
    for key in ("1-a", "2-b"):
        store.put(("reminders", "inbox", "t", "events"), key, {"text": key})
    chat.restart(Reminders(inbox_reminder()))
    assert drain(chat, 2) == [["2-b"], []]


def test_an_agent_that_is_ahead_deletes_nothing_that_another_has_yet_to_get():
    graph = {"store": (store := InMemoryStore()), "checkpointer": InMemorySaver(), "wiring": "wrap"}
    ahead, behind = (Chat(inbox_reminder(), graph=graph, scope=scope, strict=True) for scope in ("ahead", "behind"))
    for number in range(45):
        notify(store, "t", f"Job {number} ended.")
        if number % 15 == 14:
            assert ahead.say()[0][0].count("ended") == 15
    assert ahead.say() == [[]]
    assert behind.say()[0][0].count("ended") == 45
