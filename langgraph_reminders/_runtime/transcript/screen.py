"""Showing someone a conversation without our reminders, and putting them back into what comes of it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite

from langgraph_reminders._runtime.transcript.fold import live_record, refold, unfold
from langgraph_reminders._runtime.transcript.held import has_calls, is_from_model, is_held, withdraws
from langgraph_reminders._runtime.transcript.history import mark_of
from langgraph_reminders._runtime.transcript.record import FOLD_KEY, as_message, is_synthetic_reminder
from langgraph_reminders._runtime.transcript.strip import strip_reminders


class Screen:
    """A message of ours stays or goes with the shown message before it."""

    def __init__(self, messages: Sequence[Any]) -> None:
        self._stored = stored = list(map(as_message, messages))
        ours = set(_ours(stored))
        self._indexes = [index for index in range(len(stored)) if index not in ours]
        self.shown = [strip_reminders(m) if live_record(m) else m for m in (stored[index] for index in self._indexes)]
        self._numbers = {id(message): number for number, message in enumerate(self.shown)}
        self._by_mark = {mark_of(message): number for number, message in enumerate(self.shown)}

    def shown_index(self, stored_index: int) -> int:
        return bisect_left(self._indexes, stored_index)

    def stored_index(self, shown_index: int) -> int:
        return self._indexes[shown_index] if shown_index < len(self._indexes) else len(self._stored)

    def restore(self, messages: Sequence[Any]) -> list[BaseMessage]:
        """Return a whole conversation that was made from the shown one, with what is ours back in it."""
        restored: list[BaseMessage] = []
        for message in map(as_message, messages):
            number = self._number(message)
            restored += self._stored[: self.stored_index(0)] if number == 0 else []
            restored += [self._refolded(message), *self._followers(number)]
        return restored

    def restore_update(self, update: Any) -> Any:
        """Do the same for a write to the messages, which may replace, remove and add them, or replace them all."""
        if isinstance(update, Overwrite):
            return Overwrite(self.restore(update.value))
        written = list(map(as_message, update if isinstance(update, list) else [update]))
        restored: list[BaseMessage] = []
        for place, message in enumerate(written):
            if not isinstance(message, RemoveMessage):
                restored.append(self._refolded(message))
            elif message.id == REMOVE_ALL_MESSAGES:
                return [message, *self.restore(written[place + 1 :])]
            else:
                restored += [
                    message,
                    *(RemoveMessage(mark_of(ours)) for ours in self._followers(self._number(message))),
                ]
        return restored

    def _number(self, message: BaseMessage) -> int | None:
        return self._numbers.get(id(message), self._by_mark.get(mark_of(message)))

    def _followers(self, number: int | None) -> list[BaseMessage]:
        return [] if number is None else self._stored[self._indexes[number] + 1 : self.stored_index(number + 1)]

    def _refolded(self, message: BaseMessage) -> BaseMessage:
        number = self._number(message)
        original = message if number is None else self._stored[self._indexes[number]]
        if FOLD_KEY in message.additional_kwargs or not (record := live_record(original)):
            return message
        metadata = {**message.additional_kwargs, FOLD_KEY: record}
        content = refold(message.content, unfold(original.content, record)[1])
        return message.model_copy(update={"content": content, "additional_kwargs": metadata})


def _ours(messages: Sequence[BaseMessage]) -> Iterator[int]:
    """Yield the indexes of our messages, of withdrawn answers, and of each held batch as a whole."""
    starts = [index for index, message in enumerate(messages) if index == 0 or message.type != "tool"]
    for start, end in pairwise([*starts, len(messages)]):
        if any(map(is_held, messages[start:end])):
            yield from range(start if has_calls(messages[start]) else start + 1, end)
        if is_synthetic_reminder(messages[start]):
            yield start
        if is_from_model(messages[start]) and any(map(withdraws, messages[start + 1 : start + 2])):
            yield start
