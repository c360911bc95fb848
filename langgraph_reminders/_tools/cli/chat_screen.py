"""What the playground prints. All text from a user, a file, a tool or a model goes through `plain`."""

import json
import logging
from collections.abc import Iterable

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from langgraph_reminders import Reminder, ReminderEvent
from langgraph_reminders._tools.cli.common import console, plain

_MAX_LINE = 300


class Screen:
    def __init__(self, reminders: Iterable[Reminder]) -> None:
        self._labels = {item.key: item.label for item in reminders}
        self._mid_line = False

    def stream(self, text: str) -> None:
        if text:
            console.print(plain(text), end="", soft_wrap=True)
            self._mid_line = not text.endswith("\n")

    def end_line(self) -> None:
        if self._mid_line:
            console.print()
        self._mid_line = False

    def line(self, text: object, style: str = "") -> None:
        self.end_line()
        console.print(plain(text, style), soft_wrap=True)

    def message(self, message: BaseMessage) -> None:
        """Show the calls or the result in a message. Its text has been streamed."""
        self.end_line()
        if isinstance(message, AIMessage):
            for call in message.tool_calls:
                self.line(_short(f"  → {call['name']} {json.dumps(call['args'], ensure_ascii=False)}"), "dim")
        elif isinstance(message, ToolMessage):
            self.line(_short(f"  ← {message.text}"), "red" if message.status == "error" else "dim")

    def event(self, event: ReminderEvent) -> None:
        where = f"{self._labels.get(event.name, event.name)} ({event.target}, step {event.step})"
        if event.kind == "fired":
            self.line(_short(f"  ◆ {where}: {event.text}"), "yellow")
        elif event.kind == "error":
            self.line(_short(f"  ! {where} failed: {event.error!r}"), "red")

    def warning(self, record: logging.LogRecord) -> None:
        if not hasattr(record, "reminder_event"):
            self.line(f"  ! {record.getMessage()}", "red")


def _short(text: str) -> str:
    line = " ".join(text.split())
    return "  " + (line if len(line) <= _MAX_LINE else line[: _MAX_LINE - 1] + "…")
