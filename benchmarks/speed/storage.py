"""What reminders add to a checkpointer's database: the bytes that it stores, and the time that this takes."""

import sqlite3
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from random import Random
from uuid import uuid4

from deepagents import create_deep_agent
from deepagents.backends import StateBackend
from deepagents.middleware.summarization import SummarizationMiddleware as DeepSummariser
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from psycopg_pool import ConnectionPool

from benchmarks.speed.agents import Stopwatch, bare_agent, refund, task, with_middleware
from benchmarks.speed.measures import ROUNDS, Row
from benchmarks.speed.workload import five_reminders, race, request, timed
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.testing import ScriptedModel, call
from tests.postgres import MISSING, find_binaries, postgres_server

TURNS, CALLS_A_TURN = 12, 5
AGENTS = ("create_agent", "deepagents")
POSTGRES_TARGETS = {"create_agent": 1.3, "deepagents": 1.8}

# Every column that holds state. Postgres may compress a large value afterwards, which saves disk and no traffic.
_SQLITE_BYTES = """SELECT (SELECT sum(length(checkpoint) + length(metadata)) FROM checkpoints)
    + (SELECT sum(length(value)) FROM writes)"""
_POSTGRES_BYTES = """SELECT (SELECT sum(octet_length(checkpoint::text || metadata::text)) FROM checkpoints)
    + (SELECT sum(octet_length(blob)) FROM checkpoint_blobs)
    + (SELECT sum(octet_length(blob)) FROM checkpoint_writes)"""


@tool
def search(page: int) -> str:
    """Return a page of results."""
    return Random(page).randbytes(250).hex(" ", 3)


def converse(kind: str, saver, *, reminded: bool) -> None:
    """Hold one conversation. A summary replaces all but 10 messages whenever there are 40."""
    steps = count(1)
    model = ScriptedModel(lambda _: call("search", page=step) if (step := next(steps)) % CALLS_A_TURN else "Done.")
    settings = {"model": ScriptedModel(lambda _: "A summary."), "trigger": ("messages", 40), "keep": ("messages", 10)}
    if kind == "deepagents":
        create, summariser = create_deep_agent, DeepSummariser(backend=StateBackend(), **settings)
    else:
        create, summariser = create_agent, SummarizationMiddleware(**settings)
    ours = [ReminderMiddleware(five_reminders())] if reminded else []
    graph = create(model, [search, refund], middleware=[summariser, *ours], checkpointer=saver)
    for turn in range(TURNS):
        graph.invoke({"messages": [request(f"Find out why test {turn} fails.")]}, {"configurable": {"thread_id": "t"}})
    assert len(model.requests) == TURNS * CALLS_A_TURN


def _bytes_a_step(database: str, stored, targets: dict[str, float]) -> Iterator[Row]:
    for kind in AGENTS:
        at_most = targets.get(kind)
        ours, against = ([stored(kind, reminded) / 1000 / (TURNS * CALLS_A_TURN)] for reminded in (True, False))
        yield Row(
            f"Stored for each model call of {kind} on {database}, against no reminders", ours, against, at_most, "kB"
        )


def sqlite_bytes() -> Iterator[Row]:
    def stored(kind: str, reminded: bool) -> int:
        with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
            converse(kind, SqliteSaver(connection), reminded=reminded)
            return connection.execute(_SQLITE_BYTES).fetchone()[0]

    return _bytes_a_step("SQLite", stored, {})


def postgres_bytes() -> Iterator[Row]:
    def stored(kind: str, reminded: bool) -> int:
        with _empty_saver(server) as saver:
            converse(kind, saver, reminded=reminded)
            with saver.conn.connection() as connection:
                return connection.execute(_POSTGRES_BYTES).fetchone()[0]

    if _has_postgres():
        with postgres_server() as server:
            yield from _bytes_a_step("Postgres", stored, POSTGRES_TARGETS)


def postgres_throughput() -> Iterator[Row]:
    def fifty(graph):
        def one(_):
            graph.invoke({"messages": [task(ROUNDS - 1)]}, {"configurable": {"thread_id": uuid4().hex}})

        return timed(lambda: list(threads.map(one, range(50))))

    if not _has_postgres():
        return
    with postgres_server() as server, _empty_saver(server) as saver, ThreadPoolExecutor(50) as threads:
        reminded = with_middleware(five_reminders(), Stopwatch(), saver)
        seconds = race({"ours": fifty(reminded), "against": fifty(bare_agent(saver))}, 5)
    ours, against = ([50 * ROUNDS / one for one in seconds[side]] for side in ("ours", "against"))
    what = "Throughput of 50 concurrent threads of create_agent on Postgres, against no reminders"
    yield Row(what, ours, against, unit="rounds/s", at_least=0.85)


def _has_postgres() -> bool:
    if find_binaries() is None:
        print(f"Skipping a Postgres figure. {MISSING}", file=sys.stderr)
    return find_binaries() is not None


@contextmanager
def _empty_saver(server) -> Iterator[PostgresSaver]:
    with ConnectionPool(server.create_database(), min_size=10, kwargs={"autocommit": True}) as pool:
        saver = PostgresSaver(pool)
        saver.setup()
        yield saver
