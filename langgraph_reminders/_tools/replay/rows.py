"""Stored messages as the rows of a timeline: what people see, and what was added for the model."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from langgraph_reminders._migration import withdraws
from langgraph_reminders._runtime.transcript.aside import is_reply
from langgraph_reminders._runtime.transcript.fold import Content, Piece, text_of_block, unfold
from langgraph_reminders._runtime.transcript.held import is_held
from langgraph_reminders._runtime.transcript.history import History, mark_of
from langgraph_reminders._runtime.transcript.outcomes import outcome_of
from langgraph_reminders._runtime.transcript.record import Record, is_synthetic_reminder, record_of, strings
from langgraph_reminders._runtime.transcript.render import estimate_tokens
from langgraph_reminders._runtime.transcript.synthesize import folded_in
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier
from langgraph_reminders._runtime.words.reminder import abridged
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.replay.conversation import as_sent, sends_back
from langgraph_reminders._tools.replay.text import counted, printable
from langgraph_reminders._tools.replay.totals import Total

_UNNAMED = "(added by a tool or the host)"
_TAGS = re.compile(r"</?system-reminder[^<>]*>")
_STATUS = {"output-available": "", "output-error": "failed", "output-denied": "denied"}
_ABANDONED = "held, and never called again"
_WITHDRAWN = "withdrawn"
_SENT_BACK = "sent back"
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

    @property
    def details(self) -> str:
        return ", ".join(filter(None, [counted(self.tokens, "token"), self.verdict]))


@dataclass(frozen=True)
class Row:
    """One message, as the model was sent it. Its texts hold no control characters."""

    turn: int
    speaker: str
    """`user`, `model`, `tool`, `system`, `app` for a human message that is no turn, or blank for reminders alone."""
    text: str
    calls: Sequence[str]
    status: str
    """For a result: `failed`, `denied`, `held` or `held, and never called again`. An answer that did not stand is
    `withdrawn`, or `sent back` if people still see it."""
    marks: Sequence[Mark]
    held: bool = False
    """Whether it is a held call or its result."""
    was_read: bool = False
    """Whether people read the words of an attempt that did not stand."""

    def as_shown(self) -> "Row":
        """Return the part of it that people see."""
        if self.speaker == "system" or self.held or self.status in (_WITHDRAWN, _SENT_BACK):
            return replace(self, text=self.text if self.was_read else "", calls=(), status="")
        return self


def rows_of(
    recording: Recording,
    is_user_turn: Callable[[BaseMessage], bool] | None = None,
    classify: OutcomeClassifier | None = None,
    verdicts: Mapping[tuple[str, str], str] = {},
) -> list[Row]:
    """`verdicts` are by reminder and message."""
    messages, displayed = _as_the_model_read(recording, History([], is_user_turn=is_user_turn).is_user)
    history = History(messages, is_user_turn=is_user_turn, classify=classify)
    statuses = {id(outcome.message): _STATUS[outcome.state] for outcome in history.outcomes(history.backwards())}
    rows = []
    turn = 0
    for index, message in enumerate(messages):
        after = messages[index + 1] if index + 1 < len(messages) else None
        speaker = "user" if history.starts_turn(index) else _SPEAKERS.get(message.type, "app")
        turn += speaker == "user"
        text, marks = _taken_apart(message, speaker, verdicts)
        status = statuses[id(message)] if id(message) in statuses else _result_status(history, index)
        row = Row(turn, speaker, text, list(_calls(message)), status, marks, held=is_held(message))
        if is_synthetic_reminder(message):
            row = replace(row, speaker="")
        elif isinstance(message, AIMessage) and after and sends_back(after):
            was_read = message.id in displayed or _left_in_place(after)
            status = "" if is_held(after) else (_SENT_BACK if was_read else _WITHDRAWN)
            row = replace(row, status=status, held=is_held(after), was_read=was_read)
        rows.append(row)
    return rows


def _as_the_model_read(
    recording: Recording, is_user: Callable[[BaseMessage], bool]
) -> tuple[list[BaseMessage], set[str | None]]:
    """Return the model's messages, and the ids of the attempts whose words were stored for people as well."""
    messages: list[BaseMessage] = []
    displayed = set()
    last_user = None
    for message, _ in as_sent(recording):
        if isinstance(message, AIMessage) and not is_reply(message):
            displayed.add(message.id)
        elif is_synthetic_reminder(message) and _record(message).get("folds") and last_user is not None:
            messages[last_user] = folded_in(messages[last_user], message)
        else:
            last_user = len(messages) if is_user(message) else last_user
            messages.append(message)
    return messages, displayed


def _record(message: BaseMessage) -> Record:
    return record_of(message.additional_kwargs) or {}


def _left_in_place(objection: BaseMessage) -> bool:
    """Format 1 kept an answer that was sent back among the messages, and showed it unless it was withdrawn."""
    return _record(objection).get("version") == 1 and not (is_held(objection) or withdraws(objection))


def _taken_apart(message: BaseMessage, speaker: str, verdicts: Mapping[tuple[str, str], str]) -> tuple[str, list[Mark]]:
    """Return a message's own text, and what was added to it."""
    record = _record(message)
    content, pieces = unfold(message.content, record)
    text = _text(content)
    if is_synthetic_reminder(message) and text:  # Hidden from people, whether or not the record accounts for it.
        pieces.insert(0, Piece(text, {"side": "after"}))
        text = ""
    deliveries = [mark_of(message), *strings(record.get("carries"))]
    marks = []
    for piece in _in_reading_order(pieces):
        mark = _mark(piece, speaker, _framed(pieces))
        found = (verdicts.get((name, delivery)) for name in mark.names for delivery in deliveries)
        marks.append(replace(mark, verdict=next(filter(None, found), "")))
    return printable(text), marks


def _result_status(history: History, index: int) -> str:
    """Return the status of a result that has no call, or whose call was held."""
    result = history[index]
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
    return _ABANDONED if has_ended and result.name else "held"


def _framed(pieces: Sequence[Piece]) -> Any:
    """Return the target that brought words of its own, if one did."""
    return next((target for _, part in pieces if (target := part.get("target")) in ("finish", "tool-call")), None)


def _in_reading_order(pieces: Sequence[Piece]) -> list[Piece]:
    """Pieces are recorded from the inside out."""
    ahead = [piece for piece in reversed(pieces) if piece.part.get("side") == "before"]
    return ahead + [piece for piece in pieces if piece.part.get("side") != "before"]


def _mark(piece: Piece, speaker: str, framed: Target | None) -> Mark:
    text = piece.text.strip("\n")
    part = piece.part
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
