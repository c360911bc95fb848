"""The measurements. Each yields rows, and takes its two sides in the same run."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import inf
from statistics import median

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.speed.agents import ADAPTERS, Stopwatch, bare_agent, bare_graph, task
from benchmarks.speed.workload import (
    advance,
    exchange,
    five_reminders,
    mixed_reminders,
    race,
    request,
    short_turns,
    timed,
)
from langgraph_reminders import Reminders, replay
from langgraph_reminders.prebuilt import before_tool, recall_requests

ROUNDS = 5
THREAD = {"configurable": {"thread_id": "t"}}


@dataclass
class Row:
    """Two sides' samples. The nth of each were taken back to back."""

    what: str
    ours: list[float]
    against: list[float]
    at_most: float | None = None
    unit: str = "ms"
    at_least: float | None = None

    @property
    def ratio(self) -> float:
        """The median over pairs. A ratio of two medians jumps when the machine changes speed during a run."""
        return median(ours / against for ours, against in zip(self.ours, self.against, strict=True))

    @property
    def missed(self) -> bool:
        return not (self.at_least or 0) <= self.ratio <= (self.at_most or inf)

    @property
    def target(self) -> str:
        bound = f"≤ {self.at_most:.3g}" if self.at_most else f"≥ {self.at_least:.3g}" if self.at_least else ""
        return bound and f"{bound}, {'**missed**' if self.missed else 'met'}"


def compare(what: str, seconds: dict[str, list[float]], at_most: float | None = None) -> Row:
    ours, against = ([one * 1000 for one in seconds[side]] for side in ("ours", "against"))
    return Row(what, ours, against, at_most)


def replayed_holds() -> Iterator[Row]:
    """Four times the calls take four times as long if replay is linear, and 16 times if it is quadratic."""

    def recording(calls: int) -> list:
        turns = ([request(f"Refund order {n}."), *exchange(n, "refund"), AIMessage("Done.")] for n in range(calls))
        return [message for turn in turns for message in turn]

    hold = before_tool("refund", "Check the order's date.")
    for what, declared in ("before_tool", [hold]), ("before_tool and recall_requests", [hold, recall_requests()]):
        reminders = Reminders(declared, strict=True)
        runs = {"ours": recording(800), "against": recording(200)}
        seconds = race({side: timed(partial(replay, reminders, messages)) for side, messages in runs.items()}, 1)
        yield compare(f"Replaying {what} over 800 calls, against 200", seconds, 6)


def _bare(adapter_name: str):
    return bare_agent if adapter_name == "the middleware" else bare_graph


def whole_round() -> Iterator[Row]:
    """This has what no stopwatch of ours can see: the work that LangGraph and its checkpointer do because of us."""

    def rounds(build):
        def run() -> float:
            graph = build(InMemorySaver())
            graph.invoke({"messages": [*short_turns(100), task(0)]}, THREAD)
            return timed(lambda: graph.invoke({"messages": [task(ROUNDS - 1)]}, THREAD))() / ROUNDS

        return run

    for name, adapter in ADAPTERS.items():
        reminders = mixed_reminders()
        seconds = race({"ours": rounds(partial(adapter, reminders, Stopwatch())), "against": rounds(_bare(name))}, 15)
        what = f"A whole round with {name} and {len(list(reminders))} reminders, after 100 messages, against none"
        yield compare(what, seconds)


def checkpoints() -> Iterator[Row]:
    """The nodes are a step of the user's graph, so they have no target."""

    def count(build) -> list[float]:
        saver = InMemorySaver()
        build(saver).invoke({"messages": [task(ROUNDS)]}, THREAD)
        return [len(list(saver.list(THREAD)))]

    for name, adapter in ADAPTERS.items():
        is_nodes = name == "the nodes"
        ours = count(partial(adapter, mixed_reminders() if is_nodes else five_reminders(), Stopwatch()))
        what = f"A turn of {ROUNDS} tool calls with {name}, against no reminders"
        yield Row(what, ours, count(_bare(name)), None if is_nodes else 1, "checkpoints")


def ledger_size() -> Iterator[Row]:
    reminders, state, sizes = mixed_reminders(), {"messages": [], "reminders": {}}, {}
    advance(reminders, state, [request()])
    for step in range(1, 3_001):
        advance(reminders, state, exchange((step - 1) // 2, "read_file" if step % 2 else "edit_file"))
        if step in (1_000, 3_000):
            sizes[step] = [len(json.dumps(state["reminders"])) / 1000]
    yield Row(
        "The ledger after 3,000 steps over 1,500 files, against 1,000 steps", sizes[3_000], sizes[1_000], 1.2, "kB"
    )
    yield Row("The same ledger, against 32 kB", sizes[3_000], [32], 1, "kB")


def import_time() -> Iterator[Row]:
    program = (
        "from time import perf_counter as now; a = now(); import langgraph.graph; b = now();"
        "import langgraph_reminders; print(now() - b, b - a)"
    )
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    # The first run compiles the bytecode, and isn't counted.
    runs = [subprocess.check_output([sys.executable, "-c", program], text=True, env=env).split() for _ in range(6)][1:]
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
