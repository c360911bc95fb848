"""Where `policy_reminder` and the airline example would have held the calls of recorded support conversations."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from langchain_core.messages import BaseMessage

from langgraph_reminders import Reminders, ToolRequest, load_reminders, replay, replay_many
from langgraph_reminders._tools.logs.runs import rows_in, run_of
from langgraph_reminders.prebuilt import before_tool, policy_reminder

READS_ONLY = re.compile(r"(get|list|search|find|check|can|run|calculate|think|transfer|done)(_|$)")
AIRLINE_TIME = datetime(2024, 5, 15, 15, tzinfo=UTC)
MIN_WRONG_HELD, MAX_SUCCESSFUL_HELD = 22 / 35, 16 / 54


@cache
def guard(policy: str, tools: tuple[str, ...]) -> Reminders:
    """Guard each tool that the policy has a section for, as a user must."""

    def has_section(tool: str) -> bool:
        try:
            return bool(policy_reminder(policy, [tool]))
        except ValueError:
            return False

    guarded = list(filter(has_section, tools))
    return Reminders(policy_reminder(policy, guarded) if guarded else [])


def writes(messages: list[BaseMessage]) -> Iterator[tuple[int, str, dict]]:
    for index, message in enumerate(messages):
        for call in getattr(message, "tool_calls", ()):
            if not READS_ONLY.match(call["name"]):
                yield index, call["name"], call["args"]


def print_holds(sources: dict[str, Path]) -> None:
    print(
        "| Source | Runs | Holds per run | Extra model calls | Failed runs held at or before their first wrong call |"
    )
    print("|---|" + "--:|" * 4)
    for name, path in sources.items():
        counts: Counter[str] = Counter()
        for row in rows_in(path, "messages"):
            messages, expected = run_of(row, "messages").recording.messages, row.value.get("expected")
            if expected is None:
                continue
            made = list(writes(messages))
            events = replay(guard(messages[0].text, tuple(sorted({tool for _, tool, _ in made}))), messages).events
            held = {after for after, event in events if event.kind == "fired"}
            counts.update(runs=1, holds=len(held), calls=sum(message.type == "ai" for message in messages))
            wrong = next((at for at, tool, args in made if {"name": tool, "args": args} not in expected), None)
            if not row.value["success"]:
                counts.update(failed=1, by=wrong is not None and any(at <= wrong for at in held))
        if counts:
            failed = f"{counts['by']} of {counts['failed']} ({counts['by'] / counts['failed']:.0%})"
            cost = f"{counts['holds'] / counts['runs']:.1f} | {counts['holds'] / counts['calls']:.0%}"
            print(f"| {name} | {counts['runs']} | {cost} | {failed} |")


def verdict(call: ToolRequest, row: dict, *, in_successful_runs: bool) -> bool | None:
    """Label a state-changing call. Every such call of a successful run counts as right."""
    if READS_ONLY.match(call.name) or row["success"] != in_successful_runs:
        return None
    if in_successful_runs:
        return True
    return None if row.get("expected") is None else {"name": call.name, "args": call.input} in row["expected"]


def print_airline(paths: list[Path]) -> bool:
    rules = load_reminders(Path(__file__).parents[2] / "examples/airline/rules.toml")
    every_write = before_tool(lambda name: not READS_ONLY.match(name), "Check the policy.")
    rows = [row.value for row in rows_in(paths, "messages")]
    rows = [row for row in rows if row["messages"][0]["content"].startswith("# Airline")]
    print(f"| Held in {len(rows)} airline runs | Wrong calls | Calls of successful runs | Right calls of failed runs |")
    print("|---|--:|--:|--:|")
    for name, declared in {"Hold every write": every_write, "`rules.toml`": rules}.items():
        reminders = Reminders(declared, clock=lambda: AIRLINE_TIME)
        bad, good = (
            replay_many(reminders, rows, label_call=partial(verdict, in_successful_runs=success)).calls
            for success in (False, True)
        )
        cells = [(bad.wrong_held, bad.wrong), (good.right_held, good.right), (bad.right_held, bad.right)]
        print(f"| {name} |", *(f"{held} of {made} |" for held, made in cells))
    return bad.wrong_held >= MIN_WRONG_HELD * bad.wrong and good.right_held <= MAX_SUCCESSFUL_HELD * good.right
