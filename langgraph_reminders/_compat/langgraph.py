"""LangGraph's channels, tools and message stream, which a node's arguments don't reveal."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langgraph.channels import BaseChannel

Channels = Mapping[str, BaseChannel[Any, Any, Any]]
Send = Callable[[Any], None]
Divert = Callable[[Send], Send]

_NODE = "branch:to:"


def channels_of(config: RunnableConfig) -> Channels:
    """Return the running graph's channels: none, if they can't be found."""
    reader = config.get("configurable", {}).get("__pregel_read")
    for argument in getattr(reader, "args", ()):
        if isinstance(argument, dict) and isinstance(next(iter(argument.values()), None), BaseChannel):
            return argument
    return {}


def tools_of(config: RunnableConfig) -> dict[str, Any]:
    """Return the tools of the running graph's `ToolNode`s by name: none, if they can't be found."""
    with suppress(AttributeError, KeyError):
        nodes = config["configurable"]["__pregel_call"].keywords["schedule_task"].__self__.nodes
        return {name: tool for node in nodes.values() for name, tool in tools_in(node.bound).items()}
    return {}


def tools_in(node: object) -> Mapping[str, Any]:
    return getattr(node, "tools_by_name", {})


def messages_key_of(tool_node: object) -> str | None:
    return getattr(tool_node, "_messages_key", None)


def write(config: RunnableConfig, update: Mapping[str, Any]) -> None:
    """Add to what the running node writes, whatever it returns. It is stored with the rest, in one write."""
    config["configurable"]["__pregel_send"](list(update.items()))


def checkpointer_of(config: RunnableConfig) -> Any:
    return config.get("configurable", {}).get("__pregel_checkpointer")


def checkpoint_in(config: RunnableConfig, namespace: str) -> dict[str, Any]:
    """Return the address of the checkpoint at which the running graph, or one around it, now stands."""
    configurable = config["configurable"]
    checkpoint_id = configurable["checkpoint_map"].get(namespace)
    return {"thread_id": configurable["thread_id"], "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}


def saves_only_at_exit(config: RunnableConfig) -> bool:
    return config.get("configurable", {}).get("__pregel_durability") == "exit"


def add_hidden_channel(builder: Any, key: str, channel: BaseChannel[Any, Any, Any]) -> None:
    """Add a state key that is in no schema. `compile` makes a channel of it, and leaves it out of input and output."""
    builder.managed[key] = channel


def is_cached(builder: Any, node: str) -> bool:
    """Return whether a node has a cache policy, of its own or by `set_node_defaults`."""
    defaults = getattr(builder, "_node_defaults", None)
    return bool(builder.nodes[node].cache_policy or getattr(defaults, "cache_policy", None))


def with_runtime(config: RunnableConfig, runtime: object) -> RunnableConfig:
    return {**config, "configurable": {**config.get("configurable", {}), "__pregel_runtime": runtime}}


def forget_resume_value(config: RunnableConfig) -> None:
    """Drop what the last `interrupt` returned. It would be stored with the node's error, and returned for ever."""
    with suppress(AttributeError, KeyError, IndexError):
        config["configurable"]["__pregel_scratchpad"].resume.pop()


def is_state_graph(channels: Channels) -> bool:
    """The Functional API has channels too, but no nodes to go to."""
    return any(name.startswith(_NODE) for name in channels)


def has_reducer(channel: object) -> bool:
    return hasattr(channel, "operator")


def _is_message_stream(handler: object) -> bool:
    return type(handler).__module__.startswith("langgraph.") and hasattr(handler, "seen") and hasattr(handler, "stream")


def keep_out_of_message_stream(config: RunnableConfig, message_id: str) -> None:
    """Mark a message as streamed already. A parent graph would otherwise emit it when its subgraph ends."""
    for handler in filter(_is_message_stream, getattr(config.get("callbacks"), "handlers", ())):
        handler.seen.add(message_id)


def _is_event_stream(handler: object) -> bool:
    return type(handler).__name__ == "_AstreamEventsCallbackHandler" and hasattr(handler, "send_stream")


def divert_streams(config: RunnableConfig, messages: Divert, events: Divert) -> RunnableConfig:
    """Return a config under which each `messages` stream, and each `astream_events`, gets its items by a detour."""
    manager = config.get("callbacks")
    if not isinstance(manager, BaseCallbackManager):
        return config
    streams = [handler for handler in manager.handlers if _is_message_stream(handler) or _is_event_stream(handler)]
    if not streams:
        return config
    manager = manager.copy()
    for handler in streams:
        # The twin shares what the handler knows of runs and messages. A tracer's `copy` would be the tracer itself.
        diverted: Any = object.__new__(type(handler))
        vars(diverted).update(vars(handler))
        if _is_message_stream(handler):
            diverted.stream = messages(diverted.stream)
        else:
            diverted.send_stream = SimpleNamespace(send_nowait=events(diverted.send_stream.send_nowait))
        manager.remove_handler(handler)
        manager.add_handler(diverted)
    return {**config, "callbacks": manager}


class _State(dict[str, Any]):
    """Reads as a TypedDict state does, and as a dataclass or pydantic one."""

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in self else super().__getattribute__(name)


def state_in(channels: Channels) -> dict[str, Any]:
    """Return the state that the running node was given."""
    keys = [name for name in channels if not name.startswith((_NODE, "__", "join:"))]
    return _State({key: channels[key].get() for key in keys if channels[key].is_available()})
