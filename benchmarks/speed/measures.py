"""The measurements. Each yields rows, and takes its two sides in the same run."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from statistics import median
from uuid import uuid4

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.speed.workload import (
    advance,
    agent,
    exchange,
    mixed_reminders,
    race,
    request,
    thread,
    timed,
)
from langgraph_reminders import Reminders, merge_reminders, reminder, wrap_reminder
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import Clock

ROUNDS = 5


@dataclass
class Row:
    """Two sides' samples. The nth of each were taken back to back."""

    what: str
    ours: list[float]
    against: list[float]
    at_most: float | None = None
    unit: str = "ms"

    @property
    def ratio(self) -> float:
        """The median over pairs. A ratio of two medians jumps when the machine changes speed during a run."""
        return median(ours / against for ours, against in zip(self.ours, self.against, strict=True))

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.ratio > self.at_most


def compare(what: str, seconds: dict[str, list[float]], at_most: float | None = None) -> Row:
    ours, against = ([one * 1000 for one in seconds[side]] for side in ("ours", "against"))
    return Row(what, ours, against, at_most)


def within(what: str, seconds: list[float], milliseconds: float) -> Row:
    return compare(what, {"ours": seconds, "against": [milliseconds / 1000] * len(seconds)}, 1)


def quiet_boundary() -> Iterator[Row]:
    reminders, slowest = mixed_reminders(), [0.0]

    def boundary(state: dict) -> None:
        update = reminders.pre_model(state)
        merge_reminders(state["reminders"], update["reminders"])
        assert "messages" not in update

    for shape, one_turn in ("many short turns", False), ("one long turn", True):
        small, large = (thread(reminders, size, one_turn=one_turn) for size in (100, 10_000))
        for kind, new in ("after a tool", exchange(-1)), ("after a user", [AIMessage("Done.", id="a"), request()]):
            states = {"ours": large, "against": small}
            runs = {
                side: timed(partial(boundary, {**state, "messages": state["messages"] + new}), 20)
                for side, state in states.items()
            }
            seconds = race(runs, 20)
            yield compare(f"Quiet boundary {kind}, {shape}: 10,000 messages against 100", seconds, 1.5)
            slowest = max(slowest, seconds["ours"], key=median)
    yield within("The slowest of those boundaries, against its limit", slowest, 1.5)


def _round(node, state: dict):
    """Time a run of a few rounds on a fresh thread that holds `state`."""

    def run() -> float:
        graph, config = agent(node, ROUNDS, InMemorySaver()), {"configurable": {"thread_id": "t"}}
        graph.update_state(config, state, as_node="model")
        return timed(lambda: graph.invoke({"messages": [request("Go on.")]}, config))() / ROUNDS

    return run


def whole_round() -> Iterator[Row]:
    reminders = mixed_reminders()
    state = thread(reminders, 100, one_turn=False)
    runs = {
        "ours": _round(reminders.pre_model, state),
        "against": _round(lambda state: {}, {"messages": state["messages"]}),
    }
    yield compare("A whole round at 100 messages with an instant model, against a no-op node", race(runs, 100))


def firing_round() -> Iterator[Row]:
    reminders = Reminders([*mixed_reminders(), reminder("Keep going.", target="steer", when=always())], clock=Clock())
    state = thread(mixed_reminders(), 100, one_turn=False)

    def by_hand(state):
        if state["messages"][-1].type != "tool":
            return {}
        return {"messages": [{"role": "user", "content": wrap_reminder("Keep going."), "id": uuid4().hex}]}

    runs = {"ours": _round(reminders.pre_model, state), "against": _round(by_hand, {"messages": state["messages"]})}
    yield compare("A round that fires, against a hand-written node that adds the message", race(runs, 100))


def view() -> Iterator[Row]:
    reminders = Reminders([*mixed_reminders(), reminder("Keep answers short.")], clock=Clock())
    large, small = (thread(reminders, size, one_turn=False)["messages"] for size in (10_000, 1_000))
    seconds = race(
        {"ours": timed(partial(reminders.view, large)), "against": timed(partial(reminders.view, small))}, 20
    )
    yield within(
        "The view of 1,000 messages, a reminder in every user message, against its limit", seconds["against"], 5
    )
    yield compare("The view of 10,000 such messages, against 1,000", seconds, 15)


def ledger_size() -> Iterator[Row]:
    reminders, state, sizes = mixed_reminders(), {"messages": [], "reminders": {}}, {}
    advance(reminders, state, [request()])
    for step in range(1, 10_001):
        advance(reminders, state, exchange((step - 1) // 2, "read_file" if step % 2 else "edit_file"))
        if step in (1_000, 10_000):
            sizes[step] = [len(json.dumps(state["reminders"])) / 1000]
    yield Row(
        "The ledger after 10,000 steps over 5,000 files, against 1,000 steps", sizes[10_000], sizes[1_000], 1.2, "kB"
    )
    yield Row("The same ledger, against 32 kB", sizes[10_000], [32], 1, "kB")


def import_time() -> Iterator[Row]:
    program = (
        "from time import perf_counter as now; a = now(); import langgraph.graph; b = now();"
        "import langgraph_reminders; print(now() - b, b - a)"
    )
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    # The first run compiles the bytecode, and isn't counted.
    runs = [subprocess.check_output([sys.executable, "-c", program], text=True, env=env).split() for _ in range(12)][1:]
    ours, against = (list(map(float, column)) for column in zip(*runs, strict=True))
    yield compare(
        "Importing the package, against importing langgraph.graph before it", {"ours": ours, "against": against}
    )


def huge_text() -> Iterator[Row]:
    reminders = mixed_reminders()

    def handle(text: str):
        call, result = exchange(0)
        messages = [request(), call, ToolMessage(text, id="r", tool_call_id=result.tool_call_id)]
        return timed(lambda: (reminders.pre_model({"messages": messages, "reminders": {}}), reminders.view(messages)))

    for what, unit, size in ("A 10 MB tool result", "a <b>line</b>\n", 10**7), ("A million `<`", "<", 10**6):
        runs = {
            side: handle(unit * (length // len(unit)) + "reminder")
            for side, length in (("ours", size), ("against", size // 10))
        }
        yield compare(f"{what}, node and view, against a tenth of it", race(runs, 5), 15)


def postgres_throughput() -> Iterator[Row]:
    from langgraph.checkpoint.postgres import PostgresSaver
    from psycopg_pool import ConnectionPool

    from tests.postgres import MISSING, find_binaries, postgres_server

    if find_binaries() is None:
        print(f"Skipping the Postgres figure. {MISSING}", file=sys.stderr)
        return
    with (
        postgres_server() as server,
        ConnectionPool(server.create_database(), min_size=10, kwargs={"autocommit": True}) as pool,
        ThreadPoolExecutor(50) as threads,
    ):
        saver = PostgresSaver(pool)
        saver.setup()

        def fifty(node):
            graph = agent(node, ROUNDS, saver)

            def one(_):
                graph.invoke({"messages": [request("Go on.")]}, {"configurable": {"thread_id": uuid4().hex}})

            return timed(lambda: list(threads.map(one, range(50))))

        seconds = race({"ours": fifty(mixed_reminders().pre_model), "against": fifty(lambda state: {})}, 5)
    ours, against = ([50 * ROUNDS / one for one in seconds[side]] for side in ("ours", "against"))
    yield Row("Throughput of 50 concurrent threads on Postgres, against a no-op node", ours, against, unit="rounds/s")
