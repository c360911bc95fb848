"""What the provider gets: a transcript, made safe and valid to send."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage

from langgraph_reminders._compat.providers import has_reasoning, is_blank
from langgraph_reminders._runtime.transcript.defuse import defuse_content, has_tag
from langgraph_reminders._runtime.transcript.fold import Content, Note, refold, text_of, unfold
from langgraph_reminders._runtime.transcript.held import missing_result
from langgraph_reminders._runtime.transcript.history import mark_of
from langgraph_reminders._runtime.transcript.placement import Placing, opens_turn
from langgraph_reminders._runtime.transcript.record import is_human, is_synthetic_reminder, record_of, strings
from langgraph_reminders._runtime.transcript.seal import is_intact
from langgraph_reminders._runtime.transcript.synthesize import folded, folded_in


@dataclass(frozen=True)
class Viewer:
    """Maps each message by what stands before it, so a longer transcript gives a longer view with the same start.

    Attributes:
        scope: Whose view this is. Other scopes' reminders are left out.
        trusted_tools: The tools whose results are never defused.
        is_user: Tells the user's messages from other human ones.
    """

    scope: str
    trusted_tools: frozenset[str]
    is_user: Callable[[BaseMessage], bool]

    def view(self, transcript: Sequence[Any], placement: Placing) -> list[BaseMessage]:
        """Take messages whose asides have been put back."""
        shown: list[BaseMessage] = []
        placer = _Placer(shown, placement, self.is_user)
        asking = -1  # Where the last reply stands.
        unanswered = 0  # How many of its calls lack a result.
        for message in transcript:
            kind = message.type
            if kind == "ai":
                if unanswered:
                    _answer_each_call_once(shown, asking)
                asking = len(shown)
                unanswered = len(message.tool_calls)
                shown.append(message)
                continue
            if kind == "tool":
                unanswered -= 1
            content = message.content
            # This loop runs over the whole thread for every request, and most messages are done with here.
            is_bare_text = type(content) is str and not message.additional_kwargs
            if is_bare_text and (("<" not in content and content.isascii()) or not has_tag(content)):
                shown.append(message)
            elif not is_synthetic_reminder(message):
                shown.append(self._defused(message))
            elif content and self._is_ours(message):
                placer.place(message)
        if unanswered and any(map(is_human, shown[asking + 1 :])):
            _answer_each_call_once(shown, asking)
        return shown

    def _is_ours(self, message: BaseMessage) -> bool:
        return (record_of(message.additional_kwargs) or {}).get("scope", self.scope) == self.scope

    def _defused(self, message: BaseMessage) -> BaseMessage:
        if message.type != "tool" and not is_human(message):
            return message
        content = self._content(message)
        return message if content is message.content else message.model_copy(update={"content": content})

    def _content(self, message: BaseMessage) -> Content:
        stored = message.content
        record = record_of(message.additional_kwargs)
        is_trusted = message.type == "tool" and message.name in self.trusted_tools
        defused: Callable[[Content], Content] = (lambda content: content) if is_trusted else defuse_content
        if record is None:
            return defused(stored)
        original, pieces = unfold(stored, record)
        if not all(is_intact(*piece) for piece in pieces):  # It was edited, so all of it is the user's.
            return defused(stored)
        safe = defused(original)
        if not self._is_ours(message):
            return safe
        return stored if safe is original else refold(safe, pieces)


class _Placer:
    """Adds synthetic messages to a view, each where its provider takes it."""

    def __init__(self, shown: list[BaseMessage], placement: Placing, is_user: Callable[[BaseMessage], bool]) -> None:
        self._shown = shown
        self._placement = placement
        self._is_user = is_user
        self._moves = placement == "tool"
        self._read = 0

    def place(self, ours: BaseMessage) -> None:
        shown = self._shown
        folds = (record_of(ours.additional_kwargs) or {}).get("folds")
        if folds and (index := self._users_message()) is not None:
            shown[index] = folded_in(shown[index], ours)
            return
        moves = self._must_move()
        system = _pop_system(shown)
        # Never into an assistant message: that would put our words in the model's mouth.
        if moves and shown and shown[-1].type in ("tool", "human"):
            shown[-1] = _carrying(shown[-1], ours)
        else:
            shown.append(ours)
        shown += system

    def _users_message(self) -> int | None:
        """Return where the user's latest message is, unless the model has answered it."""
        for index in reversed(range(len(self._shown))):
            if self._shown[index].type == "ai":
                break
            if self._is_user(self._shown[index]):
                return index
        return None

    def _must_move(self) -> bool:
        """Under `"auto"`, a reminder moves wherever the turn so far carries reasoning."""
        if self._placement == "auto":
            for message in reversed(self._shown[self._read :]):
                if has_reasoning(message) or (message.type not in ("ai", "tool") and opens_turn(message)):
                    self._moves = message.type == "ai"
                    break
            self._read = max(len(self._shown) - 1, 0)
        return self._moves


def _answer_each_call_once(shown: list[BaseMessage], asking: int) -> None:
    """Providers refuse a call with no result, as when the user wrote while it waited for approval, or with two."""
    calls = getattr(shown[asking], "tool_calls", ()) if asking >= 0 else ()
    owed = [call["id"] for call in calls]
    answered = set()
    kept = []
    for message in shown[asking + 1 :] if calls else ():
        id = getattr(message, "tool_call_id", None)
        if id in owed:
            owed.remove(id)
            answered.add(id)
        elif id in answered:
            continue
        kept.append(message)
    if calls:
        results = list(takewhile(lambda message: message.type == "tool", kept))
        missing = [missing_result(call) for call in calls if call["id"] and call["id"] in owed]
        shown[asking + 1 :] = [*results, *missing, *kept[len(results) :]]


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
