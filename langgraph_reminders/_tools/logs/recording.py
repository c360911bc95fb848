"""A conversation as it was stored, built from a list of entries."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._tools.logs.formats import IS_PART, Skipped, flattened
from langgraph_reminders._tools.logs.messages import message_of
from langgraph_reminders._tools.logs.times import time_of


@dataclass
class Recording:
    """A conversation as it was stored, reminders included."""

    messages: list[BaseMessage] = field(default_factory=list)
    times: list[datetime | None] = field(default_factory=list)
    thread_id: str | None = None
    statuses: set[bool] = field(default_factory=set)
    """For each tool result, whether its format could say that it failed."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many things of each kind the log had that are not among the messages."""
    is_partial: bool = False
    """Whether the log points to earlier messages that the provider kept."""
    is_model_input: bool = False
    """Whether it is what a model was sent, and not what a graph stored."""
    state: Mapping[str, Any] = field(default_factory=dict)
    """What the messages were found in, which may hold a ledger."""
    _is_step_open: bool = False

    def extend(self, entries: Iterable[tuple[str, Any]]) -> None:
        """Add entries, each given after its place. A mistake raises `ValueError` with the place and the cause."""
        for place, entry in entries:
            try:
                for flat in flattened(entry):
                    self._add(flat)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"{place}: {error}") from None

    def _add(self, flat: BaseMessage | Mapping[str, Any] | Skipped) -> None:
        if isinstance(flat, Skipped):
            self.skipped[str(flat)] += 1
            return
        fields = {"status": True} if isinstance(flat, BaseMessage) else dict(flat)
        is_part = bool(fields.pop(IS_PART, False))
        message = flat if isinstance(flat, BaseMessage) else message_of(fields)
        match self.messages[-1:], message:
            case [AIMessage() as step], AIMessage() if is_part or self._is_step_open:
                self.messages[-1] = _joined(step, message)
                self.times[-1] = self.times[-1] or time_of(message, fields)
            case _:
                self.messages.append(message)
                self.times.append(time_of(message, fields))
        self._is_step_open = is_part
        if message.type == "tool":
            self.statuses.add(fields.get("status") is not None)


def _joined(step: AIMessage, part: AIMessage) -> AIMessage:
    lists = {key: getattr(step, key) + getattr(part, key) for key in ("tool_calls", "invalid_tool_calls")}
    others = {key: getattr(step, key) or getattr(part, key) for key in ("id", "content", "usage_metadata")}
    metadata = {key: getattr(step, key) | getattr(part, key) for key in ("additional_kwargs", "response_metadata")}
    if step.content and part.content:
        others["content"] = [*_as_blocks(step), *_as_blocks(part)]
    return step.model_copy(update=lists | others | metadata)


def _as_blocks(message: BaseMessage) -> list[Any]:
    return [{"type": "text", "text": message.content}] if isinstance(message.content, str) else message.content


def numbered(name: str, entries: Iterable[Any], noun: str = "message") -> list[tuple[str, Any]]:
    return [(f"{name}, {noun} {number}", entry) for number, entry in enumerate(entries, 1)]


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and (
        "role" in value or ("type" in value and bool({"content", "data", "kwargs"} & value.keys()))
    )
