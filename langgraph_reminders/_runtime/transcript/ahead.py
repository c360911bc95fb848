"""Reminders that were added to a request inside the model's node.

A node can't store a message ahead of the one that it returns, so the model's message carries them in its metadata,
and the view puts them back where the model saw them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from langgraph_reminders._runtime.transcript.record import FOLD_KEY, SOURCE, VERSION, as_message, read


def carrying(answer: BaseMessage, ahead: Sequence[BaseMessage]) -> BaseMessage:
    """Return a copy of the model's message that carries these synthetic ones, before any that it has."""
    stored = [
        {"id": message.id, "content": message.content, "record": message.additional_kwargs["lc_data"]}
        for message in {message.id: message for message in [*ahead, *carried_by(answer)]}.values()
    ]
    metadata = {**answer.additional_kwargs, FOLD_KEY: {"version": VERSION, "ahead": stored}}
    return answer.model_copy(update={"additional_kwargs": metadata}) if ahead else answer


def carried_by(message: BaseMessage) -> list[BaseMessage]:
    record = message.additional_kwargs.get(FOLD_KEY)
    ahead = read(record, "ahead") if record and message.type == "ai" else None
    return [
        HumanMessage(item["content"], id=item["id"], additional_kwargs={"lc_source": SOURCE, "lc_data": item["record"]})
        for item in (ahead if isinstance(ahead, list) else ())
        if all(isinstance(read(item, key), kind) for key, kind in (("id", str), ("content", str), ("record", dict)))
    ]


def unpacked(messages: Iterable[Any]) -> Iterator[BaseMessage]:
    """Yield the messages as the model was sent them, with what each carries ahead of it."""
    for message in map(as_message, messages):
        if FOLD_KEY in message.additional_kwargs and message.type == "ai":
            yield from carried_by(message)
            metadata = {key: value for key, value in message.additional_kwargs.items() if key != FOLD_KEY}
            message = message.model_copy(update={"additional_kwargs": metadata})
        yield message
