"""Where `policy_reminder` would have held the state-changing calls of recorded support conversations."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from langchain_core.messages import BaseMessage

from langgraph_reminders import Reminders, replay
from langgraph_reminders._inspection.readers.runs import rows_in, run_of
from langgraph_reminders.prebuilt import policy_reminder

READS_ONLY = re.compile(r"(get|list|search|find|check|can|run|calculate|think|transfer|done)(_|$)")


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
    print("| Source | Runs | Holds per run | Extra model calls | Wrong call | Held at or before it | Held at it |")
    print("|---|" + "--:|" * 6)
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
                counts.update(failed=1, wrong=wrong is not None, at=wrong in held)
                counts.update(by=wrong is not None and any(at <= wrong for at in held))
        if counts:
            failed = (
                f"{counts[key]} of {counts['failed']} ({counts[key] / counts['failed']:.0%})"
                for key in ("wrong", "by", "at")
            )
            cost = f"{counts['holds'] / counts['runs']:.1f} | {counts['holds'] / counts['calls']:.0%}"
            print(f"| {name} | {counts['runs']} | {cost} | {' | '.join(failed)} |")
