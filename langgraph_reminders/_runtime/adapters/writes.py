"""Writing a boundary's messages in the form that the graph's channel takes."""

from typing import Any, Literal

from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.channels import BaseChannel
from langgraph.types import Overwrite

from langgraph_reminders._compat.langgraph import has_reducer, keep_out_of_message_stream
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.step import Result
from langgraph_reminders._runtime.transcript.record import as_message, is_synthetic_reminder


def messages_update(run: RunInputs, key: str, result: Result) -> Any:
    _check_channel(run.channels.get(key), key, folds=result.replaced is not None)
    added = [_unstreamed(message, run) if is_synthetic_reminder(message) else message for message in result.added]
    if result.replaced is None:
        return added
    index, message = result.replaced
    if as_message(run.messages[index]).id:
        return [message, *added]
    # Some channels leave a message without an id, and then nothing short of the whole list replaces it.
    keep_out_of_message_stream(run.config, str(message.id))
    return Overwrite([*run.messages[:index], message, *run.messages[index + 1 :], *map(as_message, added)])


def _unstreamed(message: BaseMessage, run: RunInputs) -> Any:
    """LangGraph stores a dict as it would the message, but leaves it out of the `messages` stream."""
    keep_out_of_message_stream(run.config, str(message.id))
    return {"role": "user", **message.model_dump(include={"content", "id", "additional_kwargs"})}


def _check_channel(channel: BaseChannel[Any, Any, Any] | None, key: str, *, folds: bool) -> None:
    behaviour = "replaces" if channel is None or (has_reducer(channel) and not folds) else _write_behaviour(channel)
    declaration = f"`{key}: Annotated[list, add_messages]`"
    if behaviour == "overwrites":
        raise ValueError(
            f"The {key!r} key has no reducer, so a reminder would replace the whole history. "
            f"Declare it as {declaration}."
        )
    if behaviour == "appends" and folds:
        raise ValueError(
            f"The reducer of {key!r} can't replace a message by id, so a user reminder would duplicate the user's "
            f'message. Declare it as {declaration}, or pass Reminders(..., user_delivery="message").'
        )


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
