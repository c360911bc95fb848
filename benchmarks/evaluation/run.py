"""Playing every case in every arm, in an order that suits a prompt cache."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event
from typing import NamedTuple

from benchmarks.evaluation.case import Case
from benchmarks.evaluation.models import StoredModel
from benchmarks.evaluation.scenarios import generate, size
from benchmarks.evaluation.trial import NONE, SYSTEM, Trial, arms, play


class Slot(NamedTuple):
    """A trial's place in the results."""

    scenario: str
    number: int
    arm: str


def plan(scenarios: Sequence[str], seed: int, cases: int) -> dict[Slot, Case]:
    """Give each arm its own copy of each case, since a trial changes the case's world."""
    return {
        Slot(scenario, number, arm): generate(scenario, seed, number)
        for scenario in scenarios
        for number in range(size(scenario, cases))
        for arm in arms(generate(scenario, seed, number))
    }


def run(cases: dict[Slot, Case], model: StoredModel, parallel: int, record: Callable[[Slot, Trial], None]) -> None:
    """Play trials whose requests start alike one after another, and up to `parallel` such queues at once."""
    queues = defaultdict(list)
    for slot, case in cases.items():
        queues[slot.scenario, case.kind, slot.arm if slot.arm in (NONE, SYSTEM) else "reminded"].append(slot)
    stopped = Event()

    def work(queue: list[Slot]) -> None:
        for slot in queue:
            if not stopped.is_set():
                record(slot, play(cases[slot], slot.arm, model))

    with ThreadPoolExecutor(parallel) as pool:
        try:
            for done in as_completed([pool.submit(work, queue) for queue in queues.values()]):
                done.result()
        finally:
            stopped.set()
