"""A Claude Code session, which logs each block of a reply on a line of its own, among lines that are no messages."""

from collections.abc import Iterator, Mapping
from typing import Any

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._tools.logs.formats import Skipped
from langgraph_reminders._tools.logs.messages import blocks_of

Placed = tuple[str, Any]


def is_session_line(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value and ("parentUuid" in value or "leafUuid" in value)


def session(lines: list[Placed]) -> Iterator[Placed]:
    """Return the session's messages, one a reply, each after its place."""
    has_main = any(read(line, "isSidechain") is False for _, line in lines)  # Or it is a subagent's own file.
    entries: list[Placed] = []
    seen: set[str] = set()
    replies: dict[str, dict[str, Any]] = {}
    prompts: dict[str, int] = {}
    for place, line in lines:
        if not (isinstance(line, dict) and "type" in line):
            raise ValueError(f"{place}: {line!r:.60} is no line of a Claude Code session.")
        if kind := _left_out(line, seen, has_main=has_main):
            entries.append((place, Skipped(kind)))
            continue
        if not isinstance(line.get("message"), dict):
            raise ValueError(f'{place}: its "message" must be an object, not {line.get("message")!r:.60}.')
        message = {"timestamp": line.get("timestamp"), **line["message"]}
        if line["type"] == "assistant" and message.get("id") and isinstance(message.get("content"), list):
            reply = replies.setdefault(str(message["id"]), message)
            if reply is not message:  # Every line repeats the usage, and the last has the final count.
                reply.update(content=reply["content"] + message["content"], usage=message.get("usage"))
                continue
        elif _is_from_harness(line):
            message["additional_kwargs"] = {"lc_source": "claude_code"}  # So that it starts no turn.
        elif line["type"] == "user" and line.get("parentUuid") and not blocks_of(message, "tool_result"):
            start = prompts.setdefault(str(line["parentUuid"]), len(entries))  # Two prompts in one place are a rewind.
            entries[start:] = [(place, Skipped("lines that the user rewound"))] * (len(entries) - start)
        entries.append((place, message))
    return iter(entries)


def _left_out(line: Mapping[str, Any], seen: set[str], *, has_main: bool) -> str | None:
    if line["type"] not in ("user", "assistant"):
        return f"lines of the type {line['type']!r:.40}"
    if has_main and line.get("isSidechain"):
        return "lines of subagents"
    if read(line.get("message"), "model") == "<synthetic>":
        return "replies that no model wrote"
    if "uuid" in line and str(line["uuid"]) in seen:
        return "repeated lines"
    seen.add(str(line.get("uuid")))
    return None


def _is_from_harness(line: Mapping[str, Any]) -> bool:
    is_output = str(line["message"].get("content")).startswith(("<local-command-", "<bash-stdout>"))
    return bool(is_output or line.get("isMeta") or line.get("isCompactSummary"))
