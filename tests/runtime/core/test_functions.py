"""Users' functions: sync and async, failing, interrupting, remembering."""

import asyncio
import logging
from dataclasses import dataclass
from functools import reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
from langgraph.types import Command, interrupt

from langgraph_reminders import reminder
from langgraph_reminders.predicates import always, first, once, predicate
from langgraph_reminders.testing import call
from tests.support import Chat, follow

both_ways = pytest.mark.parametrize("is_async", [False, True], ids=["invoke", "ainvoke"])


async def yes(ctx):
    await asyncio.sleep(0)
    return True


async def async_text(ctx):
    await asyncio.sleep(0)
    return f"turn {ctx.turn}"


def broken(ctx):
    raise KeyError("boom")


async def broken_later(ctx):
    await asyncio.sleep(0)
    raise KeyError("boom")


@both_ways
def test_async_functions_work_under_either_call(host, is_async):
    chat = host(reminder(async_text, when=yes & once("id") & ~(yes & ~predicate(yes))), is_async=is_async)
    assert chat.say() + chat.say() == [["turn 1"], []]


def test_async_functions_work_under_invoke_inside_a_running_loop():
    async def notebook_cell():
        return Chat(reminder(async_text, when=yes)).say()

    assert asyncio.run(notebook_cell()) == [["turn 1"]]


def test_a_predicate_has_no_truth_value():
    with pytest.raises(TypeError, match="`&`, `|` and `~`"):  # noqa: RUF043
        first() and always()


@both_ways
@pytest.mark.parametrize(
    "arguments",
    [
        {"text": "x", "when": once("id") & broken},
        {"text": "x", "when": once("id") & broken_later},
        {"text": "x", "when": lambda ctx: once("id")},
        {"text": broken, "when": once("id")},
        {"text": broken_later, "when": once("id")},
        {"text": lambda ctx: 3, "when": once("id")},
        {"text": lambda ctx: "x" * 100_001, "when": once("id")},
        {"text": "x", "when": once("id"), "style": lambda text: None},
    ],
)
def test_a_failure_is_logged_spends_nothing_and_stops_nothing(host, arguments, is_async, caplog):
    chat = host([reminder(**arguments, name="faulty"), reminder("fine", when=once("id"))], is_async=is_async)
    assert chat.say() == [["fine"]]
    [record] = [record for record in caplog.records if record.levelno == logging.ERROR]
    assert "'faulty'" in record.getMessage()


@both_ways
def test_strict_raises_and_names_the_reminder(host, is_async):
    with pytest.raises(KeyError) as raised:
        host(reminder(broken_later, name="faulty"), strict=True, is_async=is_async).say()
    assert "'faulty'" in raised.value.__notes__[0]


@pytest.mark.parametrize("hook", ["is_user_turn", "classify_outcome", "on_event"])
def test_a_failing_hook_never_fails_the_run(host, hook, caplog):
    chat = host(reminder("x"), follow([call("echo")]), **{hook: broken})
    assert chat.say() == [["x"], []]
    assert hook in caplog.text


@both_ways
def test_an_interrupt_passes_through(is_async):
    chat = Chat(reminder(lambda ctx: interrupt("which text?"), when=once("id")), is_async=is_async)
    assert chat.say() == []
    assert chat.run(Command(resume="this one")) == [["this one"]]


@pytest.mark.parametrize("wrapped", [False, True])
def test_cancellation_passes_through(wrapped):
    async def run():
        started = asyncio.Event()

        async def slow(ctx):
            started.set()
            await asyncio.Event().wait()

        chat = Chat(reminder("x", when=always() & slow))
        if wrapped:
            task = asyncio.create_task(chat.reminders.wrap(chat.model).ainvoke("hi"))
        else:
            task = asyncio.create_task(chat.graph.ainvoke({"messages": ["hi"]}, chat.config))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return chat.model.requests

    assert asyncio.run(run()) == []


def count_outcomes(ctx):
    ctx.memory["seen"] = ctx.memory.get("seen", 0) + (ctx.tool_outcome is not None)


def test_memory_sees_every_outcome_during_a_cooldown_too_and_survives_a_restart(host):
    one = reminder(
        lambda ctx: str(ctx.memory["seen"]), name="n", target="steer", when=always(), cooldown=1, observe=count_outcomes
    )
    chat = host(one, follow([[call("echo"), call("echo")]] * 2))
    assert chat.say() == [[], ["2"], []]
    chat.restart()
    assert chat.say() == [[], ["6"], []]


def test_what_is_written_while_firing_is_kept_only_on_delivery(host):
    def text(ctx):
        ctx.memory["tries"] = [*ctx.memory.get("tries", []), ctx.content[:4]]
        if ctx.content == "fail":
            raise RuntimeError
        return None if ctx.content == "mute" else f"{ctx.content} {ctx.memory['tries']}"

    chat = host(reminder(text, name="n"), budget=30)
    said = [chat.say(content)[0] for content in ("a", "mute", "fail", "long" * 50, "b")]
    assert said == [["a ['a']"], [], [], [], ["b ['a', 'b']"]]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({1, 2}, "plain JSON"),
        (2**70, "64 bits"),
        (reduce(lambda inner, _: [inner], range(300), []), "plain JSON"),
        ("x" * 20_000, "the limit is 16,384"),
        ("😀" * 4_100, "the limit is 16,384"),
        ("\x00" * 3_000, "the limit is 16,384"),
        ([""] * 6_000, "the limit is 16,384"),
    ],
    ids=["set", "int", "deep", "big", "wide characters", "escapes", "many items"],
)
def test_memory_that_cant_be_stored_is_reported_and_the_run_goes_on(host, value, cause, caplog):
    def observe(ctx):
        ctx.memory[f"turn {ctx.turn}"] = value if ctx.turn == 2 else "fine"

    chat = host(reminder(lambda ctx: ", ".join(ctx.memory), name="n", observe=observe))
    assert chat.say() + chat.say() + chat.say() == [["turn 1"], ["turn 1"], ["turn 1, turn 3"]]
    assert cause in caplog.text


def test_memory_keeps_no_link_to_a_list_that_was_put_in_it(host):
    mine = ["kept"]

    def observe(ctx):
        ctx.memory.setdefault("list", mine)

    one = reminder(lambda ctx: mine.append("later") or str(ctx.memory["list"]), name="n", observe=observe)
    assert host(one).say() == [["['kept']"]]


def test_memory_asks_an_unnamed_function_for_a_name(host, caplog):
    assert host(reminder(lambda ctx: str(ctx.memory))).say() == [[]]
    assert "name=" in caplog.text


def test_an_exception_that_is_frozen_fails_no_run(host):
    @dataclass(frozen=True)
    class RefusedError(Exception):
        status: int

    def refuse(ctx):
        raise RefusedError(503)

    assert host([reminder(refuse), reminder("fine")]).say() == [["fine"]]


def test_an_observer_sees_an_answer_only_if_a_call_follows_it(host):
    def count(ctx):
        ctx.memory["n"] = ctx.memory.get("n", 0) + 1

    chat = host(reminder(lambda ctx: str(ctx.memory["n"]), name="n", observe=count))
    assert chat.say() + chat.say() == [["1"], ["2"]]


class Greeting(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # The connection stays open, so the client tries to use it again.

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "5")
        self.end_headers()
        self.wfile.write(b"hello")


def test_one_async_http_client_serves_every_turn_of_a_sync_graph(host):
    with ThreadingHTTPServer(("127.0.0.1", 0), Greeting) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        client = httpx.AsyncClient(base_url=f"http://127.0.0.1:{server.server_port}", trust_env=False)

        async def fetched(ctx):
            response = await client.get("/")
            if ctx.turn == 3:
                await client.aclose()
            return response.text

        chat = host(reminder(fetched), strict=True)
        said = [chat.say() for _ in range(3)]
        server.shutdown()
    assert said == [[["hello"]]] * 3
