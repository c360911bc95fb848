"""The playground's prompt, and its slash commands."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

from langgraph.errors import GraphRecursionError

from langgraph_reminders import visible_messages
from langgraph_reminders._runtime.words.details import Mode
from langgraph_reminders._support.names import unknown
from langgraph_reminders._tools.cli.chat_agent import MAX_STEPS, Agent
from langgraph_reminders._tools.cli.chat_screen import Screen
from langgraph_reminders._tools.cli.common import UserError
from langgraph_reminders._tools.cli.user_config import remember_mode

_PROMPT = "you> "
_DROPPED = "The thread is as it was before that message."
_HELP = """\
/remind off|first|context|llm  Set the periodic reminder's mode, and remember it
/mute NAME                     Silence a reminder until you quit
/unmute NAME                   Let it fire again
/why [MESSAGE]                 Say which reminders would fire next, and why the others wouldn't
/help                          Show this
/quit                          Leave; so does Ctrl-D. Ctrl-C stops an answer
//TEXT                         Send a message that starts with a slash"""


class Session:
    def __init__(self, agent: Agent, screen: Screen, *, has_paths: bool) -> None:
        self._agent = agent
        self._screen = screen
        self._has_paths = has_paths
        self._muted: set[str] = set()
        self._mode: str | None = None
        self._commands: dict[str, Callable[[str], None]] = {
            "/remind": self._remind,
            "/mute": self._mute,
            "/unmute": self._unmute,
            "/why": self._why,
            "/help": lambda _: screen.line(_HELP),
        }

    @property
    def _switches(self) -> dict[str, Any]:
        return {"mute": sorted(self._muted), "mode": self._mode}

    def run(self) -> None:
        if sys.stdin.isatty():
            with suppress(ImportError):  # Importing it gives `input` editing and history. Windows has its own.
                import readline  # noqa: F401
        self._greet()
        while (line := self._read()) is not None and line.lower() not in ("/quit", "/exit"):
            try:
                self._handle(line)
            except UserError as error:
                self._screen.line(error, "red")
            except KeyboardInterrupt:
                self._screen.line(f"Stopped. {_DROPPED}", "red")

    def _greet(self) -> None:
        earlier = visible_messages(self._agent.settled().values.get("messages", []))
        said = [message for message in earlier if message.type == "human"]
        state = f"resumed after turn {len(said)}" if said else "new"
        self._screen.line(f"Thread {self._agent.thread!r}, {state}. Type /help for commands.", "dim")
        self._screen.line(f"Reminders: {', '.join(item.label for item in self._agent.reminders)}", "dim")
        if said:
            self._screen.line(f"{_PROMPT}{said[-1].text}\n{earlier[-1].text}", "dim")

    def _read(self) -> str | None:
        try:
            line = input(_PROMPT).strip()
        except (EOFError, KeyboardInterrupt):
            self._screen.line("")
            return None
        except UnicodeDecodeError as error:
            raise UserError(f"The input is not valid {error.encoding}. Set your terminal to UTF-8.") from None
        if not sys.stdin.isatty():  # No terminal has echoed it.
            self._screen.line(line)
        return line

    def _handle(self, line: str) -> None:
        if line.startswith("/") and not line.startswith("//"):
            name, *argument = line.split(maxsplit=1)
            if name.lower() not in self._commands:
                raise UserError(_sentence(unknown("command", name, [*self._commands, "/quit"])))
            self._commands[name.lower()]("".join(argument))
        elif line:
            self._say(line.removeprefix("/"))

    def _say(self, text: str) -> None:
        try:
            for message in self._agent.say(text, self._switches):
                self._screen.message(message)
        except GraphRecursionError:
            raise UserError(f"The model had not finished after {MAX_STEPS} steps. {_DROPPED}") from None
        except Exception as error:  # Each provider has exceptions of its own.
            raise UserError(f"{_described(error)}\n{_DROPPED}") from None

    def _remind(self, given: str) -> None:
        if given.lower() not in get_args(Mode):
            usage = f"Write /remind and one of {', '.join(get_args(Mode))}."
            raise UserError(_sentence(unknown("mode", given, get_args(Mode))) if given else usage)
        self._mode = given.lower()
        self._screen.line(f"The periodic reminder's mode is now {self._mode}.")
        caveat = " At the next start, a mode in your --reminders files overrides it." if self._has_paths else ""
        self._screen.line(f"Remembered in {remember_mode(self._mode)}.{caveat}", "dim")

    def _mute(self, given: str) -> None:
        self._muted.add(self._key(given, "/mute"))
        self._screen.line(f"Muted {given} until you quit.")

    def _unmute(self, given: str) -> None:
        self._muted.discard(self._key(given, "/unmute"))
        self._screen.line(f"{given} can fire again.")

    def _key(self, given: str, command: str) -> str:
        keys = {item.label: item.key for item in self._agent.reminders}
        if not given:
            raise UserError(f"Write {command} and one of {', '.join(keys)}.")
        if given not in keys:
            raise UserError(_sentence(unknown("reminder", given, keys)))
        return keys[given]

    def _why(self, message: str) -> None:
        snapshot = self._agent.settled()
        config = self._agent.config(snapshot, self._switches)
        for verdict in self._agent.reminders.explain(snapshot, config, next_message=message or None):
            self._screen.line(f"  {'◆' if verdict.fires else '·'} {verdict}", "yellow" if verdict.fires else "")


def _described(error: Exception) -> str:
    """A client's "Connection error." says what failed only in its cause."""
    words = str(error)[:1000]
    cause = str(error.__cause__ or "")[:300]
    return f"{type(error).__name__}: {words}" + (f" ({cause})" if cause not in words else "")


def _sentence(complaint: str) -> str:
    return complaint[0].upper() + complaint[1:]
