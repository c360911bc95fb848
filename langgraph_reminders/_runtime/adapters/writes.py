"""Writing messages in the form that a graph takes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, Literal

from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.channels import BaseChannel
from langgraph.types import Command, Overwrite

from langgraph_reminders._compat.langgraph import has_reducer, keep_out_of_message_stream
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.transcript.record import as_message


def can_replace(run: RunInputs, key: str) -> bool:
    """Return whether the graph's channel replaces a message by its id."""
    return key not in run.channels or _write_behaviour(run.channels[key]) == "replaces"


def messages_update(
    run: RunInputs, key: str, added: Sequence[BaseMessage], replaced: tuple[int, BaseMessage] | None
) -> Any:
    channel = run.channels.get(key)
    if channel is not None and not has_reducer(channel) and _write_behaviour(channel) == "overwrites":
        raise ValueError(
            f"The {key!r} key has no reducer, so a reminder would replace the whole history. "
            f"Declare it as `{key}: Annotated[list, add_messages]`."
        )
    unstreamed = [_unstreamed(message, run) for message in added]
    if replaced is None:
        return unstreamed
    index, message = replaced
    if as_message(run.messages[index]).id:
        return [message, *unstreamed]
    # Some channels leave a message without an id, and then nothing short of the whole list replaces it.
    keep_out_of_message_stream(run.config, str(message.id))
    return Overwrite([*run.messages[:index], message, *run.messages[index + 1 :], *added])


def map_messages(
    output: Any, change: Callable[[BaseMessage], Sequence[BaseMessage]], single: Collection[str] = ()
) -> Any:
    """Return what a node or a tool returned, with each message in it replaced by those that `change` gives for it.

    A state key in `single` holds one message, so it gets only the last of those.
    """
    if isinstance(output, BaseMessage):
        changed = change(output)
        return changed[0] if len(changed) == 1 else list(changed)
    if isinstance(output, Command):
        return replace(output, update=map_messages(output.update, change, single))
    if type(output) is dict:
        update = dict(output)
        for key, value in output.items():
            if key in single and isinstance(value, BaseMessage):
                update[key] = change(value)[-1]
            elif not isinstance(value, dict):
                update[key] = map_messages(value, change)
        return update
    if type(output) is list and any(isinstance(item, BaseMessage | Command) for item in output):
        changed_items = (
            change(item) if isinstance(item, BaseMessage) else [map_messages(item, change, single)] for item in output
        )
        return [item for items in changed_items for item in items]
    return output


def _unstreamed(message: BaseMessage, run: RunInputs) -> Any:
    """LangGraph stores a dict as it would the message, but leaves it out of the `messages` stream."""
    keep_out_of_message_stream(run.config, str(message.id))
    return {"role": "user", **message.model_dump(include={"content", "id", "additional_kwargs"})}


def _write_behaviour(channel: BaseChannel[Any, Any, Any]) -> Literal["replaces", "appends", "overwrites"]:
    """Try a scratch copy of a message channel, to see what it does with a message that it already has."""
    try:
        scratch = channel.from_checkpoint([])
        scratch.update([[HumanMessage("a", id="a"), HumanMessage("b", id="b")]])
        scratch.update([[HumanMessage("b", id="b")]])
        size = len(scratch.get())
    except Exception:  # A custom reducer may refuse the probe. It then gets the benefit of the doubt.
        return "replaces"
    return "appends" if size > 2 else "replaces" if has_reducer(channel) or size == 2 else "overwrites"
