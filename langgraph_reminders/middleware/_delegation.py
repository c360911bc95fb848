"""Noting on a subagent's result which tools it used, since none of its messages reach the parent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.tracers.context import register_configure_hook

from langgraph_reminders._compat.deepagents import SUBAGENT_TOOL
from langgraph_reminders._runtime.transcript.outcomes import DELEGATED_KEY
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.tallies import MAX_TOOLS


class _ToolNames(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self.names: set[str] = set()

    def on_tool_start(self, serialized: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        self.names.add(str(serialized.get("name")))


_LISTENING: ContextVar[_ToolNames | None] = ContextVar("langgraph_reminders_tool_names", default=None)
register_configure_hook(_LISTENING, inheritable=True)


@contextmanager
def listening(tool: str) -> Iterator[set[str] | None]:
    """Collect the names of the tools that run inside, if `tool` starts a subagent."""
    if tool != SUBAGENT_TOOL:
        yield None
        return
    listener = _LISTENING.get() or _ToolNames()  # A subagent's own subagents count towards its result.
    token = _LISTENING.set(listener)
    try:
        yield listener.names
    finally:
        _LISTENING.reset(token)


def noted(result: Any, names: set[str] | None) -> Any:
    """Take a tool's new result, which is a message or a `Command` that holds one."""
    for message in read(read(result, "update"), "messages", [result]) if names and len(names) <= MAX_TOOLS else ():
        if isinstance(message, ToolMessage):
            message.additional_kwargs[DELEGATED_KEY] = sorted((names or set()) - {SUBAGENT_TOOL})
    return result
