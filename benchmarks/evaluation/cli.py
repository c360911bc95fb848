"""Measure what reminders do to a real model: to its prompt cache, and to its answers."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from benchmarks.evaluation import behaviour, cache
from benchmarks.evaluation.models import EvaluationError, ModelSpec
from benchmarks.evaluation.report import Results
from benchmarks.evaluation.scenarios import CASES, SCENARIOS

PARTS = ("cache", *SCENARIOS)


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0, or 1 if the cache check ran and did not pass, 2 on an error and 130 on Ctrl-C."""
    args = _parse(argv)
    results = Results(ModelSpec(args.model, args.base_url, args.max_tokens, args.temperature))
    errors = Console(stderr=True, markup=False, highlight=False, emoji=False)
    try:
        _run(args, results, errors)
        status = int(results.cache_conclusion is not None and results.cache_conclusion[0] != "pass")
    except EvaluationError as error:
        # A server wrote part of this, so it may hold control characters.
        text = "".join(char if char.isprintable() or char == "\n" else " " for char in str(error))
        errors.print(text, soft_wrap=True)
        status = 2
    except KeyboardInterrupt:
        errors.print("Stopped. The tables count the cases that had finished.")
        status = 130
    results.show(Console(markup=False, highlight=False))
    return status


def _run(args: argparse.Namespace, results: Results, console: Console) -> None:
    def save() -> None:
        if args.json:
            try:
                args.json.write_text(json.dumps(results.as_json(), indent=1) + "\n", encoding="utf-8")
            except OSError as error:
                raise EvaluationError(f"Can't write {args.json}: {error.strerror}. Give --json another path.") from None

    model = results.model()
    trials = behaviour.plan([name for name in SCENARIOS if name in args.only], args.cases)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
        if "cache" in args.only:
            for arm in progress.track(cache.ARMS, description="Cache"):
                results.calls[arm] = cache.run_arm(results.model, arm)
                save()
        if trials:
            for trial in progress.track(trials, description="Behaviour"):
                results.trials.append(behaviour.run_trial(model, *trial))
                save()
    results.complete = True
    save()


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation", description=__doc__)
    add = parser.add_argument
    add("--model", required=True, help="provider:name, or with --base-url the endpoint's name for the model")
    add("--base-url", metavar="URL", help="an OpenAI-compatible endpoint; its key, if any, goes in EVAL_API_KEY")
    add("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=f"any of: {', '.join(PARTS)}")
    add("--cases", type=int, default=CASES, metavar="N", help="cases of each scenario (default and most: %(default)s)")
    add("--max-tokens", type=int, default=200, metavar="N", help="the cap on a reply (default: %(default)s)")
    add("--temperature", type=float, default=0, metavar="T", help="(default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="write every reminder, reply and token count here, as they come")
    args = parser.parse_args(argv)
    if args.base_url is None and ":" not in args.model:
        parser.error(f"say where {args.model!r} runs: add --base-url, or write --model provider:name")
    if args.base_url is not None and not args.base_url.startswith(("http://", "https://")):
        parser.error("--base-url must start with http:// or https://, and usually ends in /v1")
    if not 1 <= args.cases <= CASES:
        parser.error(f"--cases must be from 1 to {CASES}")
    if args.max_tokens < 1:
        parser.error("--max-tokens must be at least 1")
    if args.json and (args.json.is_dir() or not args.json.parent.is_dir()):
        parser.error(f"--json must name a file in a folder that exists, not {args.json}")
    return args
