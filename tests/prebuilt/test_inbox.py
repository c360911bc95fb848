import asyncio
from uuid import uuid4

import pytest
from langgraph.store.memory import InMemoryStore

from langgraph_reminders.prebuilt import anotify, inbox_reminder, notify
from tests.prebuilt.stage import Stage, use
from tests.support import Chat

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
    for text in texts:
        notify(store, thread, text, namespace=("reminders",))
    batches = [events(chat.say()), *(events(chat.run(OK)) for _ in range(4))]
    assert batches == [texts[:50], texts[50:100], texts[100:], [], []]
    [namespace] = [labels for labels in store.list_namespaces() if labels[2].endswith(thread[-32:])]
    assert len(store.search(namespace, limit=999)) == 30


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
