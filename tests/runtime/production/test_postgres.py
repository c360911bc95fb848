"""The example's support agent, with Postgres as its checkpointer and its store."""

import asyncio
import runpy
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from langgraph_reminders import reminder
from langgraph_reminders.predicates import once
from tests.support import Chat, notes

WELCOME, POLICY = "This customer is new: say what you can do.", "Refund only orders from the last 30 days."


@pytest.mark.parametrize("name", ["graph", "agent"])
def test_tenants_latches_and_holds_survive_a_restart(name, postgres_url, pytestconfig, monkeypatch, caplog, tmp_path):
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
    from langgraph.store.postgres.aio import AsyncPostgresStore

    monkeypatch.delenv("MODEL", raising=False)
    monkeypatch.setenv("AUTH_SECRET", "unused, as nobody signs in over HTTP")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(folder := pytestconfig.rootpath / "examples" / "server")

    @asynccontextmanager
    async def deployment():
        app = runpy.run_path(str(folder / "support.py"))
        async with (
            AsyncPostgresSaver.from_conn_string(postgres_url) as saver,
            AsyncPostgresStore.from_conn_string(postgres_url) as store,
        ):
            await saver.setup()
            await store.setup()
            graph = app[name].copy({"checkpointer": saver, "store": store})

            async def ask(thread, tenant, text="Hi"):
                user = SimpleNamespace(identity=f"{tenant}:kim@example.com", tenant=tenant, plan="free")
                config = {"configurable": {"thread_id": thread, "langgraph_auth_user": user}}
                said = f"{text} ({thread})"
                await graph.ainvoke({"messages": [said]}, config)
                request = next(sent for sent in reversed(app["model"].requests) if said in repr(sent))
                return [note for note in notes(request) if "order number" not in note]

            yield store, ask

    async def scenario():
        tenants = [f"t{number}" for number in range(10)]
        async with deployment() as (store, ask):
            for tenant in tenants:
                toml = f"[[reminder]]\ntext = 'Sign as {tenant}.'\nwhen = 'once(\"sign\")'"
                await store.aput(("backend", "tenants"), tenant, {"toml": toml})
            seen = await asyncio.gather(*(ask(tenant, tenant) for tenant in tenants))
            assert seen == [[WELCOME, f"Sign as {tenant}."] for tenant in tenants]
        async with deployment() as (store, ask):
            assert await ask("new", "t0") == ["Sign as t0."]
            *earlier, hold = await ask("t0", "t0", "Refund B2")
            assert earlier == [WELCOME, "Sign as t0."]
            assert POLICY in hold

    asyncio.run(scenario())
    ours = [record for record in caplog.records if record.name.startswith("langgraph_reminders")]
    assert [record.message for record in ours if record.levelname == "ERROR"] == []


def test_a_sync_store_keeps_a_latch_for_each_user(postgres_url):
    from langgraph.store.postgres import PostgresStore

    def say(thread, user):
        with PostgresStore.from_conn_string(postgres_url) as store:
            store.setup()
            chat = Chat(reminder("hi", when=once("id", per="user")), graph={"store": store}, thread=thread, strict=True)
            return chat.run({"messages": ["Hi"]}, context={"user": user})[0]

    assert [say("a", "kim"), say("b", "kim"), say("c", "a.b%\0🦉")] == [["hi"], [], ["hi"]]
