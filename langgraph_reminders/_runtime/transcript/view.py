"""What the provider gets: stored messages, made safe and valid to send."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import Any

from langchain_core.messages import BaseMessage

from langgraph_reminders._compat.providers import has_reasoning, is_blank
from langgraph_reminders._runtime.transcript.ahead import unpacked
from langgraph_reminders._runtime.transcript.defuse import defuse_content
from langgraph_reminders._runtime.transcript.fold import Content, Note, live_record, refold, text_of, unfold
from langgraph_reminders._runtime.transcript.history import mark_of
from langgraph_reminders._runtime.transcript.placement import Placing, opens_turn
from langgraph_reminders._runtime.transcript.record import (
    FOLD_KEY,
    as_message,
    is_human,
    is_synthetic_reminder,
    record_of,
    strings,
)
from langgraph_reminders._runtime.transcript.seal import is_intact
from langgraph_reminders._runtime.transcript.synthesize import folded


@dataclass(frozen=True)
class Viewer:
    """Maps each message on its own, so a longer history gives a longer view with the same start.

    Attributes:
        scope: Whose view this is. Other scopes' reminders are left out.
        defuses: Whether to disarm tags that we did not write.
        trusted_tools: The tools whose results are never defused.
        shares: Tells another scope that runs in the same agent, and so stays in.
    """

    scope: str
    defuses: bool
    trusted_tools: frozenset[str]
    shares: Callable[[str], bool] = lambda scope: False

    def view(self, messages: Iterable[Any], placement: Placing) -> list[BaseMessage]:
        shown: list[BaseMessage] = []
        moves, is_after_hold = placement == "tool", False
        for message in unpacked(messages):
            if message.type == "tool" and is_after_hold:
                continue  # A neighbour has answered a call that was held, which has its result already.
            is_after_hold = is_synthetic_reminder(message) and "held" in (record_of(message.additional_kwargs) or {})
            content = self._content(message) if message.type == "tool" or is_human(message) else message.content
            if placement == "auto":
                moves = not opens_turn(message) if moves else has_reasoning(message)
            if not is_synthetic_reminder(message):
                shown.append(message if content is message.content else _with_content(message, content))
            elif content:
                system = _pop_system(shown)
                # Never into an assistant message: that would put our words in the model's mouth.
                has_host = moves and shown and shown[-1].type in ("tool", "human")
                shown += [_carrying(shown.pop(), message) if has_host else message, *system]
        return shown

    def _content(self, message: BaseMessage) -> Content:
        stored, record = message.content, record_of(message.additional_kwargs)
        is_trusted = not self.defuses or (message.type == "tool" and message.name in self.trusted_tools)
        defused: Callable[[Content], Content] = (lambda content: content) if is_trusted else defuse_content
        if record is None:
            return defused(stored)
        scope = record.get("scope", self.scope)
        is_foreign = scope != self.scope and not self.shares(str(scope))
        if is_synthetic_reminder(message):
            return "" if is_foreign else stored
        original, pieces = unfold(stored, record)
        if not all(is_intact(*piece) for piece in pieces):  # It was edited, so all of it is the user's.
            return defused(stored)
        safe = defused(original)
        return safe if is_foreign else stored if safe is original else refold(safe, pieces)


def with_folds_of(earlier: Sequence[Any], messages: Sequence[Any]) -> list[BaseMessage]:
    """Fold our texts back into messages whose content was replaced for one request, by a preview or a placeholder."""
    wholes = {whole.id: whole for whole in map(as_message, earlier) if FOLD_KEY in whole.additional_kwargs}

    def mended(message: BaseMessage) -> BaseMessage:
        whole = wholes.get(message.id) if FOLD_KEY in message.additional_kwargs else None
        if whole is None or whole.content == message.content or live_record(message):
            return message
        return _with_content(message, refold(message.content, unfold(whole.content, live_record(whole) or {})[1]))

    return [mended(as_message(message)) for message in messages]


def marks_in(messages: Sequence[BaseMessage]) -> set[str]:
    """Return the marks of a request's messages, and of those whose text the view has moved into them."""
    carried = (strings((record_of(message.additional_kwargs) or {}).get("carries")) for message in messages)
    return {*map(mark_of, messages), *chain.from_iterable(carried)}


def _pop_system(shown: list[BaseMessage]) -> list[BaseMessage]:
    """Take the system messages off the end, unless they are the prompt. Claude refuses a user message after them."""
    closing = list(takewhile(lambda message: message.type == "system" or is_blank(message), reversed(shown)))
    system = [message for message in reversed(closing) if message.type == "system"]
    if not system or len(closing) == len(shown):
        return []
    del shown[-len(closing) :]
    return system


def _carrying(host: BaseMessage, ours: BaseMessage) -> BaseMessage:
    carried = strings((record_of(host.additional_kwargs) or {}).get("carries"))
    # Existing blocks stay as they are: one may carry a cache marker.
    note = Note(text_of(ours.content), block=not isinstance(host.content, str))
    return folded(host, [note], {"carries": [*carried, mark_of(ours)]})


def _with_content(message: BaseMessage, content: Content) -> BaseMessage:
    return message.model_copy(update={"content": content})
