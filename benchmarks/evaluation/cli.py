"""Measure whether reminders help a real model that calls real tools."""

import argparse
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from benchmarks.evaluation import report
from benchmarks.evaluation.case import CONTROLS, VARIANTS
from benchmarks.evaluation.models import EvaluationError, StoredModel, load_model
from benchmarks.evaluation.run import Slot, plan, run
from benchmarks.evaluation.scenarios import SCENARIOS
from benchmarks.evaluation.trial import Trial


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0, or 2 on an error and 130 on Ctrl-C."""
    args = _parse(argv)
    logging.getLogger("langgraph_reminders").addHandler(logging.NullHandler())  # A dropped hold is a result here.
    errors = Console(stderr=True, markup=False, highlight=False, emoji=False)
    trials: dict[Slot, Trial] = {}
    status = 0
    try:
        _run(args, trials, errors)
    except (EvaluationError, OSError) as error:
        # A server wrote part of this, so it may hold control characters.
        errors.print(
            "".join(char if char.isprintable() or char == "\n" else " " for char in str(error)), soft_wrap=True
        )
        status = 2
    except KeyboardInterrupt:
        errors.print("Stopped. Run the same command again to resume.")
        status = 130
    if groups := report.paired(trials, args.skip):
        Console(width=200).print(*report.tables(groups))
    return status


def _run(args: argparse.Namespace, trials: dict[Slot, Trial], console: Console) -> None:
    settings = {"max_tokens": args.max_tokens, "temperature": args.temperature}
    replies = args.output / "replies"
    model = StoredModel(load_model(args.model, args.base_url, **settings), [args.model, settings], replies)
    replies.mkdir(parents=True, exist_ok=True)
    cases = plan(args.only, args.seed, args.cases, args.skip)
    played: dict[Slot, Trial] = {}
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
        bar = progress.add_task("Trials", total=len(cases))

        def record(slot: Slot, trial: Trial) -> None:
            played[slot] = trial
            progress.advance(bar)

        try:
            run(cases, model, args.parallel, record)
        finally:
            trials.update((slot, played[slot]) for slot in cases if slot in played)
            lines = [json.dumps(report.transcript(slot, trial)) + "\n" for slot, trial in trials.items()]
            (args.output / "transcripts.jsonl").write_text("".join(lines), encoding="utf-8")


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation", description=__doc__)
    add = parser.add_argument
    add("--model", required=True, help="provider:name, or with --base-url the endpoint's name for the model")
    add("--base-url", metavar="URL", help="an OpenAI-compatible endpoint; its key, if any, goes in EVAL_API_KEY")
    add("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), help="the scenarios to play (default: all)")
    add("--skip", nargs="+", choices=[*CONTROLS[1:], *VARIANTS], default=[], help="arms to leave out")
    add("--cases", type=int, default=24, metavar="N", help="for each scenario, twice for policy (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="another seed makes other cases (default: %(default)s)")
    add("--parallel", type=int, default=4, metavar="N", help="requests at a time (default: %(default)s)")
    add("--max-tokens", type=int, default=300, metavar="N", help="the cap on a reply (default: %(default)s)")
    add("--temperature", type=float, default=0, metavar="T", help="(default: %(default)s)")
    add("--output", type=Path, default=".evaluation", metavar="FOLDER", help="for replies (default: %(default)s)")
    args = parser.parse_args(argv)
    if args.base_url is None and ":" not in args.model:
        parser.error(f"say where {args.model!r} runs: add --base-url, or write --model provider:name")
    if args.base_url is not None and not args.base_url.startswith(("http://", "https://")):
        parser.error("--base-url must start with http:// or https://, and usually ends in /v1")
    for option in ("cases", "parallel", "max_tokens"):
        if getattr(args, option) < 1:
            parser.error(f"--{option.replace('_', '-')} must be at least 1")
    return args
