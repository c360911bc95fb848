"""What a boundary is given by the run that it is part of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from langgraph_reminders._compat.langgraph import Channels, tools_of
from langgraph_reminders._runtime.engine.switches import Switches
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._support.fingerprint import storable_text


@dataclass(kw_only=True)
class RunInputs:
    """The messages and the time decide what the engine does. The rest is for reminders to look at."""

    messages: Sequence[Any]
    """The stored history."""
    now: datetime
    state: Any
    config: RunnableConfig
    runtime: Runtime[Any] | None
    channels: Channels
    """Those of the graph, or none outside one."""
    request: Sequence[Any] | None = None
    """What the model is about to be sent, where we stand around its call."""
    offered: Sequence[Any] | None = None
    """The tools that the model is offered, where those are known."""
    window: int | None = None
    """The model's window in tokens, if its profile has it."""
    provider_keeps_replies: bool = False
    """Whether the provider goes on from its own copy of a reply, and would not learn of a change to it."""
    switches: Switches = field(default_factory=Switches)
    is_async: bool = False
    dry_run: bool = False
    may_call_helpers: bool = True

    @cached_property
    def tools(self) -> Mapping[str, Any]:
        """The agent's tools by name: those of its `ToolNode`s, and any others that the model is offered."""
        offered = {name: tool for tool in self.offered or () if (name := name_of(tool))}
        return offered | tools_of(self.config)

    @property
    def thread_id(self) -> str | None:
        thread_id = self.config.get("configurable", {}).get("thread_id")
        return None if thread_id is None else storable_text(str(thread_id))

    def declares(self, key: str) -> bool:
        """Return whether the graph's state has this key, even if nothing was written to it yet."""
        return key in self.channels or read(self.state, key, self) is not self

    def setting(self, key: str) -> Any:
        """Read a key of the run's context, else of its config."""
        configured = self.config.get("configurable", {}).get(key)
        value = read(self.runtime.context, key) if self.runtime else None
        if isinstance(value, dict) and isinstance(configured, dict):  # A context's default must not hide the config.
            return configured | value
        return configured if value is None else value


def name_of(tool: Any) -> str | None:
    """Read the name of a tool, a function or a provider's schema."""
    name = read(read(tool, "function", tool), "name") or getattr(tool, "__name__", None)
    return name if isinstance(name, str) else None
