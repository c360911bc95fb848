"""Stored messages as the rows of a timeline: what people see, and what was added for the model."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from langgraph_reminders._migration import withdraws
from langgraph_reminders._runtime.transcript.aside import unpacked
from langgraph_reminders._runtime.transcript.fold import Content, Piece, text_of_block, unfold
from langgraph_reminders._runtime.transcript.held import has_calls, is_held
from langgraph_reminders._runtime.transcript.history import History, mark_of
from langgraph_reminders._runtime.transcript.outcomes import outcome_of
from langgraph_reminders._runtime.transcript.record import is_synthetic_reminder, record_of, strings
from langgraph_reminders._runtime.transcript.render import estimate_tokens
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier
from langgraph_reminders._runtime.words.reminder import abridged
from langgraph_reminders._tools.replay.text import printable
from langgraph_reminders._tools.replay.totals import Total

_UNNAMED = "(added by a tool or the host)"
_TAGS = re.compile(r"</?system-reminder[^<>]*>")
_STATUS = {"output-available": "", "output-error": "failed", "output-denied": "denied"}
_ABANDONED = "held, and never called again"
_WITHDRAWN = "withdrawn"
_SPEAKERS = {"ai": "model", "tool": "tool", "system": "system"}


@dataclass(frozen=True)
class Mark:
    """A text that was added for the model."""

    text: str
    target: Target
    names: Sequence[str]
    """The reminders that asked for it. The words around a hold or a `"finish"` reminder have none."""
    tokens: int
    before: bool
    verdict: str = ""
    """`followed` or `ignored`, where its firing has been judged."""


@dataclass(frozen=True)
class Row:
    """One stored message. Its texts hold no control characters."""

    turn: int
    speaker: str
    """`user`, `model`, `tool`, `system`, `app` for a human message that is no turn, or blank for reminders alone."""
    text: str
    calls: Sequence[str]
    status: str
    """`failed`, `denied`, `held` or `held, and never called again`, for such a tool result, or `withdrawn`."""
    marks: Sequence[Mark]
    held: bool = False
    """Whether it is a held call or its result."""

    def as_shown(self) -> "Row":
        """Return the part of it that people see."""
        is_hidden = self.speaker == "system" or self.held or self.status == _WITHDRAWN
        return replace(self, text="", calls=(), status="") if is_hidden else self


def rows_of(
    messages: Sequence[BaseMessage],
    is_user_turn: Callable[[BaseMessage], bool] | None = None,
    classify: OutcomeClassifier | None = None,
    verdicts: Mapping[tuple[str, str], str] = {},
) -> list[Row]:
    """`verdicts` are by reminder and message."""
    messages = unpacked(list(messages))
    history, rows, turn = History(messages, is_user_turn=is_user_turn, classify=classify), [], 0
    statuses = {id(outcome.message): _STATUS[outcome.state] for outcome in history.outcomes(history.backwards())}
    for index, message in enumerate(messages):
        record = record_of(message.additional_kwargs)
        content, pieces = unfold(message.content, record) if record else (message.content, [])
        if history.starts_turn(index):
            turn, speaker = turn + 1, "user"
        else:
            speaker = _SPEAKERS.get(message.type, "app")
        if is_synthetic_reminder(message):
            if leftover := _text(content):  # Hidden from people, whether or not the record accounts for it.
                pieces.insert(0, Piece(leftover, {"side": "after"}))
            speaker, content = "", ""
        marks = [_mark(piece, speaker, _framed(pieces)) for piece in _in_reading_order(pieces)]
        for number, mark in enumerate(marks if verdicts else ()):
            found = (verdicts.get((name, mark_of(message))) for name in mark.names)
            marks[number] = replace(mark, verdict=next(filter(None, found), ""))
        held = any(map(is_held, messages[index : index + 1 + has_calls(message)]))
        text, calls = printable(_text(content)), list(_calls(message))
        status = statuses[id(message)] if id(message) in statuses else _status(history, index)
        rows.append(Row(turn, speaker, text, calls, status, marks, held))
    return rows


def _status(history: History, index: int) -> str:
    result = history[index]
    if isinstance(result, AIMessage) and any(map(withdraws, history.entries[index + 1 : index + 2])):
        return _WITHDRAWN
    if not isinstance(result, ToolMessage):
        return ""
    if not is_held(result):
        return _STATUS[outcome_of(result).state]
    has_ended = False
    for later in range(index + 1, len(history)):
        if isinstance(message := history[later], AIMessage):
            if any(call["name"] == result.name for call in message.tool_calls):
                return "held"
            has_ended |= not message.tool_calls
        has_ended |= history.starts_turn(later)
    return _ABANDONED if has_ended else "held"


def _framed(pieces: Sequence[Piece]) -> Any:
    """Return the target that brought words of its own, if one did."""
    return next((target for _, part in pieces if (target := part.get("target")) in ("finish", "tool-call")), None)


def _in_reading_order(pieces: Sequence[Piece]) -> list[Piece]:
    """Pieces are recorded from the inside out."""
    ahead = [piece for piece in reversed(pieces) if piece.part.get("side") == "before"]
    return ahead + [piece for piece in pieces if piece.part.get("side") != "before"]


def _mark(piece: Piece, speaker: str, framed: Target | None) -> Mark:
    text, part = piece.text.strip("\n"), piece.part
    target: Any = part.get("target")
    names = strings(part.get("names"))
    if framed and not names:
        target = framed
    else:
        names = names or [_UNNAMED]
    if target not in get_args(Target):
        target = {"user": "user", "tool": "tool-output"}.get(speaker, "steer")
    return Mark(printable(text), target, names, estimate_tokens(text), part.get("side") == "before")


def _text(content: Content) -> str:
    return content if isinstance(content, str) else "\n".join(filter(None, map(_block, content)))


def _block(block: Any) -> str:
    if (text := text_of_block(block)) is not None:
        return text
    kind = block.get("type", "data")
    return "" if kind in ("tool_use", "tool_call", "function_call") else f"[{kind}]"  # Calls are listed apart.


def _calls(message: BaseMessage) -> Iterator[str]:
    if isinstance(message, AIMessage):
        for call in message.tool_calls:
            args = (
                f"{key}={json.dumps(value, ensure_ascii=False, default=str)}" for key, value in call["args"].items()
            )
            yield printable(" ".join([call["name"], *args]))
        for invalid in message.invalid_tool_calls:
            yield printable(f"{invalid['name']} {invalid['args']}")


def totals_of(rows: Iterable[Row]) -> dict[str, Total]:
    """Count what a stored thread was sent. A text that several reminders asked for is charged to the first."""
    totals: dict[str, Total] = {}
    for mark in (mark for row in rows for mark in row.marks):
        for name in mark.names:
            total = totals.setdefault(name, Total(_label(name, mark.text)))
            total.fired += 1
            total.tokens += mark.tokens if name == mark.names[0] else 0
            if mark.target not in total.targets:
                total.targets.append(mark.target)
    return totals


def _label(name: str, text: str) -> str:
    if not name.startswith("text:"):
        return name.removeprefix("function:")
    return abridged(_TAGS.sub("", text[:300]))
