"""Print the manual's figures from recorded runs, and exit with 1 if one misses its target.

The folder holds a `NAME.jsonl.xz` for each source. A row has `messages` in OpenAI's format, `success`, and `errors`:
the indexes of the tool messages that report a failure. Where it has `expected`, the right calls as `name` and `args`,
its first message is the policy.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from langchain_core.messages import ToolMessage

from benchmarks.runs.coding import print_coding
from benchmarks.runs.holds import print_airline, print_holds
from langgraph_reminders import Reminders, ToolOutcome, prebuilt, replay_many
from langgraph_reminders._runtime.transcript.outcomes import classified, read_outcome
from langgraph_reminders._tools.logs.runs import rows_in, run_of
from langgraph_reminders._tools.replay.notes import outcomes_in

DETECTORS = ("failure_spiral", "loop_reminder", "repeated_failure")
MIN_ERRORS_SEEN, MAX_OTHERS_FLAGGED, MIN_RUNS_A_SECOND = 0.95, 0.005, 200
REPEATS = 5


def detectors() -> Reminders:
    return Reminders([getattr(prebuilt, name)(name=name) for name in DETECTORS])


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / (whole or 1):.1%})"


def is_error(outcome: ToolOutcome) -> bool:
    """Read a result as an agent would: together with its call, which tells a file's contents from an error."""
    call = {"name": outcome.name, "args": outcome.input}
    return classified(read_outcome(call, outcome.message), None).state == "output-error"


def print_errors(sources: dict[str, Path]) -> bool:
    print("| Source | Marked errors seen | Other results taken for errors |\n|---|--:|--:|")
    met = True
    for name, path in sources.items():
        counts: Counter[tuple[bool, bool]] = Counter()
        for row in rows_in(path, "messages"):
            recording = run_of(row, "messages").recording
            results = [index for index, message in enumerate(recording.messages) if isinstance(message, ToolMessage)]
            for index, outcome in zip(results, outcomes_in(recording), strict=True):
                counts[index in row.value["errors"], is_error(outcome)] += 1
        seen, flagged = counts[True, True], counts[False, True]
        errors, others = seen + counts[True, False], flagged + counts[False, False]
        print(f"| {name} | {share(seen, errors)} | {share(flagged, others)} |")
        met &= seen >= MIN_ERRORS_SEEN * errors and flagged <= MAX_OTHERS_FLAGGED * others
    return met


def print_detectors(sources: dict[str, Path]) -> None:
    print("| Source | Runs | " + " | ".join(f"`{name}`" for name in DETECTORS) + " |")
    print("|---|---|" + "--:|" * len(DETECTORS))
    for name, source in {**sources, "All": list(sources.values())}.items():
        report = replay_many(detectors(), source)
        for verdict in ("failed", "successful"):
            rates = (f"{getattr(usage, f'rate_in_{verdict}') or 0:.1%}" for usage in report.totals.values())
            print(f"| {name} | {getattr(report, verdict):,} {verdict} | {' | '.join(rates)} |")


def print_speed(paths: list[Path]) -> bool:
    def reading() -> int:
        return sum(bool(run_of(row, "messages")) for row in rows_in(paths, "messages"))

    everything = [prebuilt.temporal_reminder(), prebuilt.periodic_reminder(), prebuilt.coding_reminders()]
    large = Reminders(everything)
    work = {
        "Reading alone": reading,
        "The detectors": lambda: replay_many(detectors(), paths).runs,
        f"{len(list(large))} prebuilt reminders": lambda: replay_many(large, paths).runs,
    }
    rates = {name: max(runs_a_second(job) for _ in range(REPEATS)) for name, job in work.items()}
    print("| Work | Runs a second of CPU time |\n|---|--:|")
    print(*(f"| {name} | {rate:,.0f} |" for name, rate in rates.items()), sep="\n")
    return rates["The detectors"] >= MIN_RUNS_A_SECOND


def runs_a_second(job: Callable[[], int]) -> float:
    start = time.process_time()
    return job() / (time.process_time() - start)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.runs", description=__doc__)
    parser.add_argument("folder", type=Path)
    sources = {path.name.partition(".")[0]: path for path in sorted(parser.parse_args().folder.glob("*.jsonl*"))}
    if not sources:
        parser.error("the folder has no .jsonl or .jsonl.xz file")
    sees_errors = print_errors(sources)
    print()
    print_detectors(sources)
    print()
    if "mini-swe" in sources:
        print_coding(sources["mini-swe"])
        print()
    print_holds(sources)
    print()
    rules_hold = print_airline(list(sources.values()))
    print()
    is_fast = print_speed(list(sources.values()))
    return int(not (sees_errors and rules_hold and is_fast))


if __name__ == "__main__":
    sys.exit(main())
