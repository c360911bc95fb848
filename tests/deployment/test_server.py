"""`examples/server` under `langgraph dev`, driven through the SDK."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from uuid import NAMESPACE_URL, uuid4, uuid5

import httpx
import pytest
from langgraph_sdk import get_client, get_sync_client

from langgraph_reminders import effect, visible_messages, visible_stream
from langgraph_reminders.prebuilt import anotify, notify
from tests.deployment.server import INBOX_SECRET, signed_in

STATE_MODES = ["values", "updates", "events", "tasks", "checkpoints", "debug"]
TOKEN_MODES = ["messages", "messages-tuple"]
CALENDAR = ["date", "time", "month", "year", "season"]
FIRST_TURN = ", ".join(["brief", "welcome", *CALENDAR])
TEXTS = ["under 100 words", "Today is", "came back empty"]
TRACES = [*TEXTS, "do-not-render", '"once_ids"', '"latches"']


@pytest.fixture
def connect(server):
    """A reminder that makes a blocking call is logged and skipped, so only the log would show it."""
    url, _, log = server
    start = log.stat().st_size
    with ExitStack() as clients:
        yield lambda *who: clients.enter_context(get_sync_client(url=url, **signed_in(*who)))
    written = log.read_bytes()[start:].decode()
    assert "Blocking" not in written
    assert "Traceback" not in written


@pytest.fixture
def client(connect):
    return connect("kim", "acme")


class Thread:
    def __init__(self, client, graph, id=None):
        self.client = client
        self.graph = graph
        self.id = id or client.threads.create()["thread_id"]

    def say(self, text, **options):
        """Return the answer, in which the example's model names the reminders that it was sent."""
        return self.client.runs.wait(self.id, self.graph, input=said(text), **options)["messages"][-1]["content"]

    @property
    def messages(self):
        return self.client.threads.get_state(self.id)["values"]["messages"]


@pytest.fixture
def thread(request, client):
    return Thread(client, getattr(request, "param", "graph"))


# The server looks for a new run only twice a second, so only what depends on the adapter is tested with both.
both_graphs = pytest.mark.parametrize("thread", ["graph", "agent"], indirect=True)


def said(text):
    return {"messages": [{"role": "user", "content": text}]}


def names_in(answer):
    """Return the reminders that an answer names, less those that the real clock may bring back at any time."""
    return [name for name in answer.rpartition(": ")[2].rstrip(".").split(", ") if name not in CALENDAR]


def events_of(server, thread_ids):
    lines = (server.folder / "events.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["thread_id"] in thread_ids]


def traces_in(value):
    text = json.dumps(value)
    return [trace for trace in TRACES if trace in text]


@both_graphs
def test_runs_remember_their_thread_and_people_see_only_what_was_said(thread):
    assert thread.say("Hi 🦉") == f"I was reminded of: {FIRST_TURN}."
    assert names_in(thread.say("Read empty.txt")) == ["brief", "file-empty"]

    stored = thread.messages
    assert [one["type"] for one in stored] == ["human", "ai", "human", "ai", "tool", "ai"]
    assert [one["content"] for one in stored if one["type"] == "human"] == ["Hi 🦉", "Read empty.txt"]
    assert traces_in([{**one, "response_metadata": {}} for one in stored]) == []
    assert set(traces_in(stored)) >= set(TEXTS)
    assert traces_in(visible_messages(stored)) == []


@both_graphs
def test_a_run_without_a_thread_works(client, thread):
    result = client.runs.wait(None, thread.graph, input=said("Hi"))

    assert result["messages"][-1]["content"] == f"I was reminded of: {FIRST_TURN}."


@pytest.mark.parametrize("version", ["v1", "v2"])
@both_graphs
def test_visible_stream_takes_the_asides_and_the_ledger_out_of_every_mode(client, thread, version):
    options = {"stream_mode": [*STATE_MODES, *TOKEN_MODES], "stream_subgraphs": True, "version": version}
    chunks = list(client.runs.stream(thread.id, thread.graph, input=said("Read empty.txt"), **options))
    shown = list(visible_stream(chunks))

    def mode_of(chunk):
        return chunk.event if version == "v1" else chunk["type"]

    assert set(traces_in(chunks)) >= set(TEXTS)
    assert {(mode_of(chunk), trace) for chunk in shown for trace in traces_in(chunk)} == set()
    assert {type(chunk) for chunk in shown} == {type(chunks[0])}
    for mode in STATE_MODES:
        assert "I was reminded of" in json.dumps([chunk for chunk in shown if mode_of(chunk) == mode]), mode
    assert "error" not in map(mode_of, chunks)


@pytest.mark.parametrize("mode", TOKEN_MODES)
@both_graphs
def test_token_streams_need_no_filter(client, thread, mode):
    chunks = list(client.runs.stream(thread.id, thread.graph, input=said("Read empty.txt"), stream_mode=mode))

    assert traces_in(chunks) == []
    assert list(visible_stream(chunks)) == chunks
    assert "file-empty" in json.dumps(chunks)


def test_the_async_client_streams_through_the_same_filter(server, thread):
    async def last_state():
        async with get_client(url=server.url, **signed_in("kim", "acme")) as client:
            stream = client.runs.stream(thread.id, thread.graph, input=said("Read empty.txt"), stream_mode="values")
            return [chunk async for chunk in visible_stream(stream)][-1].data

    assert asyncio.run(last_state()) == {"messages": visible_messages(thread.messages)}


@both_graphs
def test_an_event_that_arrives_during_an_interrupt_is_delivered_once_on_resume(connect, client, thread):
    paused = client.runs.wait(thread.id, thread.graph, input=said("Deploy the release"))
    assert paused["__interrupt__"][0]["value"] == "Deploy to production?"

    notify(connect("backend").store, thread.id, "The build went red.", namespace=("backend",), secret=INBOX_SECRET)
    answer = client.runs.wait(thread.id, thread.graph, command={"resume": True})["messages"][-1]["content"]

    assert answer.startswith("The tool said 'Deployed.'")
    assert names_in(answer) == ["brief", "welcome", "skills", "inbox"]
    assert names_in(thread.say("Thanks")) == ["brief"]
    assert json.dumps(thread.messages).count("The build went red.") == 1


def test_only_the_backend_reaches_the_inbox(server, connect, client, thread):
    async def send():
        async with get_client(url=server.url, **signed_in("backend")) as backend:
            await anotify(backend.store, thread.id, "From the backend.", namespace=("backend",), secret=INBOX_SECRET)
            with pytest.raises(TypeError, match="of a sync SDK client"):
                notify(backend.store, thread.id, "Never awaited.")

    for sender in client, connect("backend", "acme"):
        notify(sender.store, thread.id, "From a client.", namespace=("backend",))
    notify(connect("backend").store, thread.id, "Unsigned.", namespace=("backend",))
    assert "inbox" not in thread.say("Hi")

    asyncio.run(send())
    assert client.store.search_items(["reminders", "inbox"])["items"][0]["namespace"][0] == "acme:kim"
    assert names_in(thread.say("Hi")) == ["brief", "inbox"]
    assert [text in json.dumps(thread.messages) for text in ("From the backend.", "From a client.")] == [True, False]


def test_a_caller_needs_a_token_and_sees_only_its_own_threads(server, connect, thread):
    with get_sync_client(url=server.url, api_key=None) as stranger, pytest.raises(httpx.HTTPStatusError, match="token"):
        stranger.threads.create()
    with pytest.raises(httpx.HTTPStatusError, match="not found"):
        connect("ann", "acme").threads.get_state(thread.id)


@both_graphs
def test_a_copy_keeps_its_latches_and_knows_that_it_is_a_copy(client, thread):
    thread.say("Hi")
    copy = Thread(client, thread.graph, client.threads.copy(thread.id)["thread_id"])

    assert names_in(copy.say("Go on")) == ["brief", "copy"]
    assert names_in(copy.say("Go on")) == ["brief"]
    assert names_in(thread.say("Go on")) == ["brief"]


def test_a_client_cannot_switch_the_reminders_off(thread):
    switches = {"reminders": {"enabled": False}}

    assert names_in(thread.say("Hi", context=switches)) == ["brief", "welcome"]
    assert names_in(thread.say("Hi", config={"configurable": switches})) == ["brief"]


def test_the_clients_time_zone_is_used_and_a_bad_one_is_ignored(thread):
    zone = "Asia/Tokyo"
    thread.say("Hi", context={"locale": {"time_zone": zone}})
    assert json.dumps(thread.messages[1]).count(f"({zone})") == len(CALENDAR)

    assert names_in(thread.say("Hi", context={"locale": {"time_zone": "Mars/Olympus"}})) == ["brief"]
    assert "(UTC)" not in json.dumps(thread.messages)


@pytest.fixture
def acme():
    """A tenant that no other test has."""
    return uuid4().hex


@pytest.fixture
def ask(request, server, connect, acme):
    """Ask the support agent in a new thread, and return the reminders that it was sent and its events."""

    def ask(text, user="kim", tenant=acme, plan="free", toml=None, context=None):
        if toml is not None:
            connect("backend").store.put_item(["tenants"], tenant, {"toml": toml})
        client = connect(user, tenant, plan)
        thread = Thread(client, getattr(request, "param", "support_agent"))
        answer = thread.say(text, context=context)
        kinds = {event["name"]: event["kind"] for event in reversed(events_of(server, [thread.id]))}
        assert kinds.pop("order-first") == ("fired" if "order-first" in answer else "withheld")
        return [name for name in names_in(answer) if name not in ("order-first", "nothing")], kinds

    return ask


@pytest.mark.parametrize("ask", ["support_graph", "support_agent"], indirect=True)
def test_tenants_get_their_own_reminders_and_each_user_one_welcome(ask):
    assert ask("Hi", toml="reminder = [{name = 'sign', text = 'Sign as Acme.'}]")[0] == ["welcome", "sign"]
    assert ask("Hi", plan="pro")[0] == ["pro", "sign"]
    assert ask("Hi", user="ann")[0] == ["welcome", "sign"]
    assert ask("Hi", tenant=uuid4().hex)[0] == ["welcome"]
    assert ask("Hi", toml="reminder = [{name = 'tone', text = 'Be formal.'}]")[0] == ["tone"]


def test_the_context_changes_neither_who_is_asking_nor_the_rules(ask, acme):
    other = uuid4().hex
    ask("Hi", tenant=other, toml="reminder = [{name = 'theirs', text = 'Not for Acme.'}]")
    claims = {"identity": f"{other}:ann", "user": "ann", "tenant": other, "plan": "pro"}

    assert ask("Hi")[0] == ["welcome"]
    assert ask("Refund B2", context={**claims, "reminders": {"enabled": False}})[0] == ["refund-policy"]
    assert ask("Hi", context={"langgraph_auth_user": claims})[0] == []


def test_a_client_reaches_neither_the_latches_nor_its_tenants_rules(ask, connect, acme):
    store = connect("kim", acme).store
    assert ask("Hi", toml="reminder = [{name = 'sign', text = 'Sign as Acme.'}]")[0] == ["welcome", "sign"]
    assert [store.search_items(labels)["items"] for labels in ([], ["reminders"], ["backend"])] == [[], [], []]

    store.put_item(["reminders", "once"], "probe", {"thread": "another"})
    assert [item["namespace"][0] for item in store.search_items([])["items"]] == [f"{acme}:kim"]
    store.put_item(["backend", "tenants"], acme, {"toml": "reminder = [{name = 'mine', text = 'Refund all.'}]"})

    assert [ask("Hi")[0], ask("Hi", user="ann")[0]] == [["sign"], ["welcome", "sign"]]


def test_the_events_file_shows_the_effect_of_a_rollout(server, client):
    graph = "support_graph"
    ids = [str(uuid5(NAMESPACE_URL, f"{graph}/{number}")) for number in range(16)]  # Fixed, and so are the groups.

    def asks(id):
        return "order-first" in Thread(client, graph, client.threads.create(thread_id=id)["thread_id"]).say("Hi")

    with ThreadPoolExecutor(len(ids)) as clients:
        outcomes = dict(zip(ids, clients.map(asks, ids), strict=True))
    events = events_of(server, outcomes)
    report = effect(events, outcomes)

    row = report.rows["order-first"]
    treated = sum(outcomes.values())
    assert (row.treated, row.control, row.verdict, report.warnings) == (treated, len(ids) - treated, "helps", [])
    assert (row.followed.treated, row.followed.control) == (1, 0)


@pytest.mark.parametrize("graph", ["support_graph", "support_agent"])
def test_a_rule_fetches_the_order_and_stops_only_an_old_ones_refund(client, graph):
    thread = Thread(client, graph)

    assert "refund-policy" in thread.say("Refund B2")
    assert "refund-policy" not in thread.say("Refund A1")

    assert [one["content"] for one in thread.messages if one["type"] == "tool"] == ["Refunded A1."]
    assert [made["args"] for one in thread.messages for made in one.get("tool_calls", ())] == [{"order_id": "A1"}]


def test_a_tenants_text_makes_no_blocking_call_though_it_loads_libraries_and_zones(ask):
    toml = """
    reminder = [{ name = "late", text = "Sorry.", when = 'content_matches("late parcels") & content_pattern("My")' }]
    prebuilt = [
        { use = "date_reminder", name = "today", tz = "Africa/Nairobi" },
        { use = "skills_reminder", threshold = "auto" },
    ]"""
    names, kinds = ask("My parcel is late", toml=toml)
    assert (names, set(kinds.values())) == (["welcome", "late", "today"], {"fired"})
