"""What a boundary is given by the run that it is part of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from langgraph_reminders._compat.langgraph import Channels
from langgraph_reminders._runtime.engine.switches import Switches
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.fingerprint import storable_text


@dataclass(kw_only=True)
class RunInputs:
    """The messages and the time decide what the engine does. The rest is for reminders to look at."""

    messages: Sequence[Any]
    now: datetime
    state: Any
    config: RunnableConfig
    runtime: Runtime[Any] | None
    channels: Channels
    """Those of the graph, or none outside one."""
    switches: Switches = field(default_factory=Switches)
    graph: str = ""
    """A digest of a `StateGraph`'s nodes, if its wiring is for us to check."""
    has_bypass: Callable[[], bool] = bool
    """Says whether that graph has a way to its tools that `route` doesn't guard."""
    tools: Sequence[str] | None = None
    in_agent: bool = False
    """Other middleware may come between this hook and the model, and take the last human message for the user's."""
    history_is_final: bool = False
    """Nothing can rewrite the stored messages between this hook and the model."""
    redactors_follow: bool = False
    warnings: Mapping[str, str] = field(default_factory=dict)
    """What the adapter has found wrong with the neighbours, by their names."""
    rechecks: bool = False
    """The calls were checked once, and someone has changed one since."""
    is_async: bool = False
    dry_run: bool = False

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
