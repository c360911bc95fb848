"""Whom a shared latch is for, how long it holds, and how it is deleted."""

import asyncio
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from langgraph_reminders import Reminders, aforget_latches, authenticated_user, forget_latches, reminder, replay
from langgraph_reminders.predicates import once
from langgraph_reminders.testing import Run
from tests.agents import Agent
from tests.support import Chat

hosts = pytest.mark.parametrize("host", [Chat, Agent])


def welcoming(store, host=Chat, per="user", ttl=None, **options):
    """Return a function that says whether a run in a new thread is welcomed."""
    chat = host(reminder("hi", when=once("hi", per=per, ttl=ttl)), graph={"store": store}, strict=True, **options)

    def is_welcomed(user="kim", signed_in=None):
        chat.config["configurable"] = {"thread_id": len(chat.model.requests), "langgraph_auth_user": signed_in}
        return chat.run({"messages": ["Hi"]}, context={"user": user, "identity": user}) == [["hi"]]

    return is_welcomed


@pytest.mark.parametrize("key", [(None, None), ("acme", None), ("", "kim"), (), ("acme", (None,)), " ", None, True])
def test_a_key_with_a_part_missing_is_an_error_and_takes_no_latch(key):
    store = InMemoryStore()
    with pytest.raises((TypeError, ValueError), match=r"The key that per= gives must be .* with no part missing"):
        welcoming(store, per=lambda ctx: key)()
    assert store.search(()) == []


@pytest.mark.parametrize("key", [0, ("acme", 0), ("kim", date(2026, 1, 1))])
def test_any_whole_key_latches(key):
    async def per(ctx):
        return key

    is_welcomed = welcoming(InMemoryStore(), per=per)
    assert [is_welcomed(), is_welcomed()] == [True, False]


@hosts
@pytest.mark.parametrize("is_async", [False, True])
def test_the_context_has_no_say_in_who_is_authenticated(host, is_async):
    is_welcomed = welcoming(InMemoryStore(), host, authenticated_user, is_async=is_async)
    kim, ann = SimpleNamespace(identity="kim"), SimpleNamespace(identity="ann")
    assert [is_welcomed("ann", kim), is_welcomed("bob", kim), is_welcomed("kim", ann)] == [True, False, True]


@pytest.mark.parametrize(
    "user",
    [None, {"identity": "kim"}, SimpleNamespace(identity=""), SimpleNamespace(identity="a", is_authenticated=False)],
)
def test_without_an_authenticated_user_nothing_stands_in(user):
    with pytest.raises(ValueError, match="no authenticated user"):
        welcoming(InMemoryStore(), per=authenticated_user)(signed_in=user)


def test_a_test_can_name_the_user_and_a_missing_field_is_an_error():
    run = Run(config={"configurable": {"langgraph_auth_user": SimpleNamespace(identity="kim", tenant="acme")}})
    assert run.fired(reminder(lambda ctx: authenticated_user(ctx, "tenant")), "Hi") == ["acme"]
    with pytest.raises(ValueError, match="has no 'plan'"):
        run.fired(reminder(lambda ctx: authenticated_user(ctx, "plan")), "Hi")


@pytest.fixture
def expiring():
    with SqliteStore.from_conn_string(":memory:", ttl={"default_ttl": 60}) as store:
        store.setup()
        yield store


@pytest.mark.parametrize(("ttl", "minutes"), [(None, None), ("store", 60), (timedelta(days=1), 1440)])
def test_the_store_is_told_when_a_latch_expires(expiring, ttl, minutes):
    is_welcomed = welcoming(expiring, ttl=ttl)
    assert [is_welcomed(), is_welcomed()] == [True, False]
    assert expiring.conn.execute("SELECT ttl_minutes FROM store").fetchall() == [(minutes,)]


def test_a_latch_ends_on_time_in_a_store_that_never_deletes():
    now = datetime(2026, 1, 1, tzinfo=UTC)
    is_welcomed, said = welcoming(InMemoryStore(), ttl=timedelta(days=2), clock=lambda: now), []
    for _ in range(5):
        said.append(is_welcomed())
        now += timedelta(days=1)
    assert said == [True, False, True, False, True]


@pytest.mark.parametrize(
    "options", [{"ttl": "store"}, *({"per": "a", "ttl": ttl} for ttl in (60, "never", timedelta()))]
)
def test_a_bad_ttl_is_refused(options):
    with pytest.raises((TypeError, ValueError), match=r"once\(\): ttl"):
        once("hi", **options)


@pytest.mark.parametrize("forget", [forget_latches, lambda *given: asyncio.run(aforget_latches(*given))])
def test_one_users_latches_are_deleted_and_nobody_elses(forget):
    store, users = InMemoryStore(), ["kim", "kim2", "hi", 'x", "kim', ("acme", "kim"), "キム"]
    is_welcomed = welcoming(store)
    assert all(map(is_welcomed, users))
    # As 0.2.0 stored the latch of a reminder that was outside its rollout.
    store.put(("reminders", "once"), 'per:["tour", "kim"] (withheld)', {"thread": "a", "at": "2026-01-01T00:00:00Z"})

    assert [forget(store, key) for key in ("kim", "kim", ("acme", "kim"), "キム")] == [2, 0, 1, 1]
    assert list(map(is_welcomed, users)) == [True, False, False, False, True, True]


def test_deleting_one_users_latches_prolongs_no_other(expiring):
    welcoming(expiring, ttl="store")("ann")
    expiring.conn.execute("UPDATE store SET expires_at = '2999-01-01 00:00:00'")
    assert forget_latches(expiring, "kim") == 0
    assert expiring.conn.execute("SELECT expires_at FROM store").fetchone()[0].startswith("2999")


KIM = "kim@example.org"
WELCOME = reminder("hi", when=once("hi", per="user"))


@pytest.mark.parametrize(("host", "graph"), [(Chat, {}), (Chat, {"wiring": "wrap"}), (Agent, {})])
def test_neither_the_store_nor_the_messages_name_the_user(host, graph):
    store = InMemoryStore()
    chat = host(WELCOME, graph={"store": store, **graph}, thread=f"chat of {KIM}", strict=True)
    assert chat.run({"messages": ["Hi"]}, context={"user": KIM}) == [["hi"]]
    [latch] = store.search(())
    assert "kim" not in repr([latch.dict(), chat.state["messages"]])


@hosts
def test_a_latch_with_the_users_name_in_its_key_still_holds(host):
    store = InMemoryStore()
    store.put(("reminders", "once"), f'per:["hi", "{KIM}"]', {"thread": "old", "at": "2026-01-01T00:00:00+00:00"})
    is_welcomed = welcoming(store, host)
    assert [is_welcomed(KIM), is_welcomed("ann")] == [False, True]


@pytest.mark.parametrize(("host", "graph"), [(Chat, {"wiring": "wrap"}), (Agent, {})])
def test_a_regenerated_reply_has_its_users_latch_again_and_no_other_thread_does(host, graph):
    chat = host(WELCOME, graph={"store": InMemoryStore(), **graph}, strict=True)
    chat.run({"messages": ["Hi"]}, context={"user": KIM})
    assert chat.run({"messages": [RemoveMessage(chat.state["messages"][-1].id)]}, context={"user": KIM}) == [["hi"]]
    chat.config = {"configurable": {"thread_id": "another"}}
    assert chat.run({"messages": ["Hi"]}, context={"user": KIM}) == [[]]


def test_a_dry_run_heeds_the_stores_latches_and_writes_none():
    store = InMemoryStore()
    given = {"context": {"user": KIM}, "store": store}

    def would_fire():
        [verdict] = Reminders(WELCOME).explain({"messages": ["Hi"]}, **given)
        return verdict.fires, replay(WELCOME, ["Hi"], **given).totals[WELCOME.key].fired

    assert would_fire() == (True, 1)
    assert store.search(()) == []
    assert welcoming(store)(KIM)
    assert would_fire() == (False, 0)
