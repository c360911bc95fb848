"""Keeping events in a file."""

import asyncio
import json
from collections.abc import Awaitable, Generator
from concurrent.futures import Future
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from pydantic import Field

from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._support.arguments import checked
from langgraph_reminders._support.steps import in_thread, running_loop


class EventLog:
    """A handler for `on_event` that appends each event to a JSON Lines file, which `effect` reads.

    Threads can share it, and processes can share its file, except on Windows or a network drive. The line is written
    before the step is stored, and never on an event loop's thread.

    Args:
        path: The file. It and its folder are made when needed, so it can be rotated at any time.
        text: Also write each event's text and each error's message. Both may quote the user, so by default a line has
            no text, and only the class of an error.
    """

    @checked
    def __init__(self, path: Annotated[str | PathLike[str], Field(description="a path")], *, text: bool = False):
        self._path = Path(path).expanduser()
        self._writes_text = text
        self._lock = Lock()

    def __call__(self, event: ReminderEvent) -> Awaitable[None] | None:
        line = json.dumps(self._fields(event)) + "\n"
        if running_loop():
            return _Started(in_thread(lambda: self._append(line)))
        self._append(line)
        return None

    def _fields(self, event: ReminderEvent) -> dict[str, Any]:
        fields = event.as_dict()
        if not self._writes_text:
            fields["text"] = None
            if event.error is not None:
                fields["error"] = type(event.error).__name__
        return fields

    def _append(self, line: str) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock, self._path.open("ab") as file:
            file.write(line.encode())  # One system call, which POSIX doesn't interleave with other appends.


@dataclass
class _Started:
    """Unlike a coroutine, the write happens even if a handler that wraps ours doesn't await it."""

    write: Future[None]

    def __await__(self) -> Generator[Any, None, None]:
        return asyncio.wrap_future(self.write).__await__()
