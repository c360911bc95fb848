"""Reading a log, and writing what was read as short lines."""

import json
from datetime import UTC, datetime

from langgraph_reminders import replay
from langgraph_reminders._tools.logs.runs import rows_in, run_of

BUILD = ["human: Build it.", "ai: bash({'command': 'make'})", "tool: no compiler", "ai: It fails."]
FAILED_BUILD = [*BUILD[:2], "tool error: no compiler", BUILD[3]]
NOON = datetime(2030, 1, 15, 12, tzinfo=UTC)


def lines(messages):
    def line(message):
        calls = [f"{call['name']}({call['args']})" for call in getattr(message, "tool_calls", ())]
        failed = " error" * (getattr(message, "status", None) == "error")
        return f"{message.type}{failed}: {' '.join(filter(None, [message.text, *calls]))}"

    return list(map(line, messages))


def read(source):
    return lines(replay([], source).conversation)


def notes(source):
    return " ".join(replay([], source).notes)


def runs(source):
    return [run_of(row, "messages") for row in rows_in(source, "messages")]


def saved(tmp_path, values):
    (path := tmp_path / "log.jsonl").write_text("".join(json.dumps(value) + "\n" for value in values))
    return path
