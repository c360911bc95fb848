"""Against `pydantic-ai-harness`'s `SystemReminders`, on one set: 29 cadences, a rule kept in context, and the goal.

Each side is timed inside a real run of its own framework, so both work with cold CPU caches.
"""

import warnings
from collections.abc import Iterator
from statistics import mean, median
from time import thread_time

from pydantic_ai import Agent, UsageLimits
from pydantic_ai import messages as theirs
from pydantic_ai.models.function import FunctionModel
from pydantic_ai_harness.system_reminders import GoalReanchor, Reminder, SystemReminders

from benchmarks.speed.agents import ADAPTERS, PROMPT, Stopwatch, task
from benchmarks.speed.measures import Row, compare
from benchmarks.speed.workload import RESULT, race, short_turns
from langgraph_reminders import Reminders, reminder
from langgraph_reminders.prebuilt import periodic_reminder, pinned
from langgraph_reminders.predicates import every_n_steps

CADENCES = range(5, 34)
RULE = "Never push to main."
STEPS = 20
TARGETS = {100: 4, 1_000: 2, 10_000: 1}
REPEATS = {100: 15, 1_000: 5, 10_000: 3}


def _reminders() -> Reminders:
    cadences = [reminder(f"Cadence {n}.", target="steer", when=every_n_steps(n)) for n in CADENCES]
    return Reminders([cadences, pinned(RULE), periodic_reminder(every_n_steps=1, first_after=1)], strict=True)


def _say(graph, state: dict, *messages) -> dict:
    return graph.invoke({**state, "messages": [*state["messages"], *messages]}, {"recursion_limit": 9999})


def _timed_turn(graph, watch: Stopwatch, state: dict):
    def run() -> float:
        watch.seconds = 0
        _say(graph, state, task(STEPS))
        return watch.seconds / (STEPS + 1)

    return run


def _ours(adapter, size: int):
    """The rule is said in the first turn, which is the furthest to look for it. The ledger has seen the history."""
    watch = Stopwatch()
    graph = adapter(_reminders(), watch)
    state = _say(graph, {"messages": []}, task(0))
    return _timed_turn(graph, watch, _say(graph, state, *short_turns(size - 4), task(0)))


def _ours_always_reminded(adapter, size: int):
    """The history repeats one turn that was made under these reminders, so each of its steps has one."""
    watch = Stopwatch()
    graph = adapter(_reminders(), watch)
    state = _say(graph, {"messages": []}, task(0))
    turn = _say(graph, state, task(1))["messages"][len(state["messages"]) :]
    history = [one.model_copy(update={"id": f"{one.id}.{n}"}, deep=True) for n in range(size // 4) for one in turn]
    return _timed_turn(graph, watch, _say(graph, state, *history, task(0)))


def _peer(size: int):
    times = []

    class Timed(SystemReminders):
        async def before_model_request(self, ctx, request_context):
            start = thread_time()
            result = await super().before_model_request(ctx, request_context)
            times.append(thread_time() - start)
            return result

    def model(messages, info):
        call = theirs.ToolCallPart("read_file", {"file_path": f"/src/new_{len(times)}.py"})
        return theirs.ModelResponse([theirs.TextPart("Done.") if len(times) > STEPS else call])

    def read_file(file_path: str) -> str:
        return RESULT

    with warnings.catch_warnings(action="ignore"):
        declared = [Reminder(f"Cadence {n}.", interval=n) for n in CADENCES]
        declared.append(Reminder(RULE, scope="conversation", skip_unchanged=True))
        hook = Timed(reminders=declared, dynamic_reminders=[GoalReanchor()])
    peer = Agent(FunctionModel(model), instructions=PROMPT, tools=[read_file], capabilities=[hook])
    history = []
    for number in range(size // 4):
        history += [
            theirs.ModelRequest([theirs.UserPromptPart("And the next one?")]),
            theirs.ModelResponse([theirs.ToolCallPart("read_file", {"file_path": "/src/a.py"}, f"call_{number}")]),
            theirs.ModelRequest([theirs.ToolReturnPart("read_file", RESULT, f"call_{number}")]),
            theirs.ModelResponse([theirs.TextPart("Done.")]),
        ]

    def run() -> float:
        times.clear()
        peer.run_sync("Go on.", message_history=history, usage_limits=UsageLimits(request_limit=None))
        return mean(times)

    return run


def against_peer() -> Iterator[Row]:
    for size, at_most in TARGETS.items():
        ours = {name: _ours(adapter, size) for name, adapter in ADAPTERS.items()}
        yield from _rows(ours, size, f"{size:,} messages", at_most)


def always_reminded() -> Iterator[Row]:
    size = 1_000
    ours = {name: _ours_always_reminded(adapter, size) for name, adapter in ADAPTERS.items()}
    return _rows(ours, size, f"{size:,} messages with a reminder at every step")


def _rows(ours: dict, size: int, history: str, at_most: float | None = None) -> Iterator[Row]:
    seconds = race({**ours, "peer": _peer(size)}, REPEATS[size])
    for name in ours:
        sides = {"ours": seconds[name], "against": seconds["peer"]}
        yield compare(f"A model call with {name}, against the peer's hook, after {history}", sides, at_most)


def plot(rows: list[Row], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    for number, name in enumerate(ADAPTERS):
        own_rows = rows[number :: len(ADAPTERS)]
        axes.loglog(list(TARGETS), [median(row.ours) for row in own_rows], "o-", label=f"Ours, with {name}")
    peer = [median(row.against) for row in own_rows]
    axes.loglog(list(TARGETS), peer, "o--", color="#888888", label="pydantic-ai-harness")
    axes.set(xlabel="Messages in the history", ylabel="Milliseconds", title="31 reminders, for one model call")
    axes.set_xticks(list(TARGETS), [f"{size:,}" for size in TARGETS])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path)
