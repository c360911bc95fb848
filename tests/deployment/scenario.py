"""One conversation that uses every target, and the checkpointers to hold it."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager

import aiosqlite
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import date_reminder, tool_rule
from langgraph_reminders.predicates import always, first, once, tool_failed_streak, tool_output, tool_requested
from langgraph_reminders.testing import Clock, ScriptedModel, call
from tests.support import TOOLS, build_graph, follow, new_notes

TURNS = ["Build it 🦉", "Once more."]
ADAPTERS = ["nodes", "wrap", "middleware"]
FIRST_BATCH = [call("echo"), call("bash", command="false")]
HELD = call("bash", command="rm")
SECOND_FAILURE = call("bash", command="false again")

# What is new to each model call. The second turn depends on a latch, a cap, a streak and a memory from the first.
_EXPECTED = [
    ["Welcome.", "Be brief.", "Today is Tuesday, 2030-01-15 (UTC)."],
    ["Note 1.", "Stay on task."],
    ["Check your work."],
    ["Be brief."],
    ["Delete nothing."],
    ["Note 2.", "Failed twice."],
]


def expected_of(adapter):
    """The nodes can neither send an answer back nor hold a call."""
    objections = [["Check your work."], ["Delete nothing."]] if adapter == "nodes" else []
    return [texts for texts in _EXPECTED if texts not in objections]


def numbered(ctx):
    ctx.memory["count"] = ctx.memory.get("count", 0) + 1
    return f"Note {ctx.memory['count']}."


def make_reminders(adapter):
    on_bash = tool_output(name="bash")
    declared = [
        reminder("Welcome.", when=once("welcome"), position="before"),
        reminder("Be brief."),
        date_reminder(),
        reminder(numbered, name="numbered", target="tool-output", when=on_bash),
        reminder("Failed twice.", target="tool-output", when=on_bash & tool_failed_streak("bash", eq=2)),
        reminder("Stay on task.", target="steer", when=always(), max_fires=1),
    ]
    if adapter != "nodes":
        declared += [
            tool_rule("bash", "Use no sudo.", require="args.command != 'sudo'"),  # A resumed call is checked again.
            reminder("Check your work.", target="finish", when=first()),
            reminder(
                "Delete nothing.", target="tool-call", when=tool_requested(input=lambda args: args == HELD["args"])
            ),
        ]
    return Reminders(declared, clock=Clock(), strict=True)


class Deployment:
    """A graph on an open checkpointer, driven alike whether it is sync or async."""

    def __init__(self, checkpointer, loop, adapter, *, reminders=None, script=None, tools=TOOLS):
        self.checkpointer = checkpointer
        self.loop = loop
        self.expected = expected_of(adapter)
        self.reminders = reminders or make_reminders(adapter)
        second_turn = [SECOND_FAILURE] if adapter == "nodes" else [HELD, SECOND_FAILURE]
        self.model = ScriptedModel(script or follow([FIRST_BATCH], second_turn))
        if adapter == "middleware":
            middleware = [ReminderMiddleware(self.reminders)]
            self.graph = create_agent(self.model, tools, middleware=middleware, checkpointer=checkpointer)
        else:
            wiring = {"wiring": "wrap", "schema": MessagesState} if adapter == "wrap" else {}
            self.graph = build_graph(self.reminders, self.model, tools, checkpointer=checkpointer, **wiring)

    def call(self, method, *args, **kwargs):
        """Call a method of the graph, or its async twin."""
        if self.loop:
            return self.loop.run(getattr(self.graph, f"a{method}")(*args, **kwargs))
        return getattr(self.graph, method)(*args, **kwargs)

    def say(self, text, thread="t", **options):
        self.call("invoke", {"messages": [text]}, config_of(thread), **options)

    def state(self, thread="t"):
        return self.call("get_state", config_of(thread)).values

    def ledger(self, thread="t"):
        """Read it from the checkpoint, as `wire` keeps it out of the state."""
        config = config_of(thread)
        saved = self.loop.run(self.checkpointer.aget(config)) if self.loop else self.checkpointer.get(config)
        return saved["channel_values"]["reminders"]

    def history(self, thread="t"):
        """Return the thread's snapshots, oldest first."""

        async def collect():
            return [one async for one in self.graph.aget_state_history(config_of(thread))]

        return (self.loop.run(collect()) if self.loop else list(self.graph.get_state_history(config_of(thread))))[::-1]

    @property
    def sent(self):
        return [new_notes(request) for request in self.model.requests]


def config_of(thread):
    return {"configurable": {"thread_id": str(thread)}}


def strict_serializer():
    """What `LANGGRAPH_STRICT_MSGPACK=true` gives, which is read too early for a test to set."""
    return JsonPlusSerializer(allowed_msgpack_modules=None)


@contextmanager
def connect(where, is_async):
    """Yield a checkpointer and, if it is async, its loop. `where` is a saver, a Postgres URL or an SQLite file."""
    if not is_async:
        with _sync_saver(where) as saver:
            yield saver, None
        return
    with asyncio.Runner() as loop:
        opened = _async_saver(where)
        try:
            yield loop.run(_next(opened)), loop
        finally:
            loop.run(_next(opened))


async def _next(generator):
    return await anext(generator, None)


@contextmanager
def _sync_saver(where):
    if isinstance(where, InMemorySaver):
        yield where
    elif where.startswith("postgresql:"):
        with PostgresSaver.from_conn_string(where) as saver:
            saver.serde = strict_serializer()
            saver.setup()
            yield saver
    else:
        with closing(sqlite3.connect(where, check_same_thread=False)) as connection:
            connection.execute("PRAGMA synchronous = OFF")  # Only the process dies here, never the machine.
            yield SqliteSaver(connection, serde=strict_serializer())


async def _async_saver(where):
    if isinstance(where, InMemorySaver):
        yield where
    elif where.startswith("postgresql:"):
        async with AsyncPostgresSaver.from_conn_string(where, serde=strict_serializer()) as saver:
            await saver.setup()
            yield saver
    else:
        async with aiosqlite.connect(where) as connection:
            await connection.execute("PRAGMA synchronous = OFF")
            yield AsyncSqliteSaver(connection, serde=strict_serializer())
