"""What we need from LangGraph's internals.

Each is looked up by duck typing and has a fallback, so a release that moves one costs an early
error message, a filtered chunk or some speed, never a run.
The tests of schemas and streams pin them.
"""

from collections.abc import Mapping
from typing import Any, Literal

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import BaseChannel
from langgraph.runtime import Runtime, get_runtime


def runtime_of(running: RunnableConfig) -> Runtime[Any] | None:
    """Return the runtime in the current config. `get_runtime` is slow, since it subscripts a generic at each call."""
    configurable = running.get("configurable")
    return (configurable.get("__pregel_runtime") or get_runtime()) if configurable else None


def channels_of(config: RunnableConfig) -> Mapping[str, BaseChannel[Any, Any, Any]]:
    """Return the running graph's channels, which a node's input doesn't reveal: none, if they can't be found."""
    reader = config.get("configurable", {}).get("__pregel_read")
    for argument in getattr(reader, "args", ()):
        if isinstance(argument, dict) and isinstance(next(iter(argument.values()), None), BaseChannel):
            return argument
    return {}


def has_node(config: RunnableConfig, name: str) -> bool:
    return f"branch:to:{name}" in channels_of(config)


def write_behaviour(
    channel: BaseChannel[Any, Any, Any] | None,
) -> Literal["replaces", "appends", "overwrites"]:
    """Try a scratch copy of a message channel, to see what it does with a message that it already has."""
    if channel is None:
        return "replaces"
    try:
        scratch = channel.from_checkpoint([])
        scratch.update([[HumanMessage("a", id="a"), HumanMessage("b", id="b")]])
        scratch.update([[HumanMessage("b", id="b")]])
        size = len(scratch.get())
    except Exception:  # A custom reducer may refuse the probe. It then gets the benefit of the doubt.
        return "replaces"
    return "appends" if size > 2 else "replaces" if hasattr(channel, "operator") or size == 2 else "overwrites"


def keep_out_of_message_stream(config: RunnableConfig, message_id: str) -> None:
    """Mark a message as streamed already. A parent graph would otherwise emit it when its subgraph ends."""
    for handler in getattr(config.get("callbacks"), "handlers", ()):
        seen = getattr(handler, "seen", None)
        if isinstance(seen, set) and type(handler).__module__.startswith("langgraph."):
            seen.add(message_id)
