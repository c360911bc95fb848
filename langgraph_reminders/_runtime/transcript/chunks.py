"""What people see of one chunk of a stream, whatever its shape."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, is_dataclass, replace
from itertools import pairwise
from typing import Any, cast

from langchain_core.messages import BaseMessage

from langgraph_reminders._runtime.transcript.held import (
    call_in,
    has_calls,
    is_from_model,
    is_held,
    withdraws,
    without_calls,
    without_taken_back,
)
from langgraph_reminders._runtime.transcript.record import (
    FOLD_KEY,
    HIDDEN_PREFIX,
    is_synthetic_reminder,
    metadata_of,
    read,
    record_of,
    strings,
)
from langgraph_reminders._runtime.transcript.stream import (
    ANSWER_KEY,
    MAY_HOLD_KEY,
    MAY_WITHDRAW_KEY,
    PRIVATE_PREFIX,
    STREAM_EVENT_KEY,
)
from langgraph_reminders._runtime.transcript.strip import strip_reminders

HIDDEN: Any = object()
_HELPER_TAG = "reminder-helper"
_LEDGER_KEYS = {"version", "latches", "scopes"}
_EVENT_KEYS = {"kind", "name", "target", "turn", "step", "at"}


@dataclass
class Hidden:
    """The ids of the model's messages that were held or withdrawn."""

    wholly: set[str] = field(default_factory=set)
    but_for_tokens: set[str] = field(default_factory=set)
    """Their words had begun to stream, and are not cut off in mid-sentence."""


class ChunkFilter:
    """Takes what is ours out of a chunk, with the `hidden` messages, and notes what the gate needs."""

    def __init__(self, hidden: Hidden, ids: dict[str, str]) -> None:
        self._hidden = hidden
        self._ids = ids
        """The id of the message that each model run writes, which v3 gives only at the message's start."""
        self.messages: list[Any] = []
        self.metadata: Mapping[str, Any] = {}
        self.may_hold = self.may_withdraw = self.sends_back = False
        self.checked: set[str] = set()
        self.withdrawn: set[str] = set()

    def visible(self, value: Any) -> Any:
        """Return `value` without anything of ours, at any depth, or `HIDDEN` if nothing is left."""
        if isinstance(value, BaseMessage) or (isinstance(value, dict) and "additional_kwargs" in value):
            return self._message(value)
        if isinstance(value, dict):
            return self._dict(value)
        if isinstance(value, list | tuple):
            return self._sequence(value)
        if type(value).__name__.endswith("ChatModelStream"):  # v3's handle on a message that is being written.
            if str(value.message_id).startswith(HIDDEN_PREFIX):  # Older releases make one for any message.
                return HIDDEN
            self.messages.append({"type": "ai", "id": value.message_id})
            return HIDDEN if value.message_id in self._hidden.wholly else value
        if is_dataclass(value) and type(value).__module__.startswith("langgraph."):  # Overwrite, Command
            shown = {field.name: self.visible(getattr(value, field.name)) for field in fields(value) if field.init}
            return replace(cast(Any, value), **{key: None if item is HIDDEN else item for key, item in shown.items()})
        if any(map(_is_ledger, getattr(value, "__dict__", {}).values())):
            # A dataclass or pydantic state can't lose a field, so its ledger is emptied instead.
            state, shown = copy(value), {key: self.visible(item) for key, item in vars(value).items()}
            vars(state).update({key: {} if item is HIDDEN else item for key, item in shown.items()})
            return state
        return value

    def _message(self, message: Any) -> Any:
        self.messages.append(message)
        if is_synthetic_reminder(message):
            verdict = strings([read(record_of(metadata_of(message)), "checked")])
            self.checked.update(verdict)
            self.withdrawn.update(verdict if withdraws(message) else ())
            return HIDDEN
        if is_held(message) or read(message, "id") in self._hidden.wholly:
            return HIDDEN
        if read(message, "id") in self._hidden.but_for_tokens:
            return (read(message, "type") == "AIMessageChunk" and without_calls(message)) or HIDDEN
        return strip_reminders(message) if FOLD_KEY in metadata_of(message) else message

    def _is_hidden_piece(self, event: dict[str, Any], run: str) -> bool:
        """Note a v3 event as a piece of its message, and return whether to hide it."""
        id = self._ids.setdefault(run, event.get("id") or run)
        delta = event.get("delta")
        call = call_in(event.get("content") or read(delta, "fields", delta))
        self.messages.append({"type": "ai", "id": id, "tool_calls": [call] if call else []})
        return id in self._hidden.wholly or (bool(call) and id in self._hidden.but_for_tokens)

    def _dict(self, value: dict[Any, Any]) -> Any:
        self.may_hold |= value.get(MAY_HOLD_KEY) is True
        self.may_withdraw |= value.get(MAY_WITHDRAW_KEY) is True
        if "langgraph_node" in value:
            self.metadata = value
        if _is_ledger(value):
            for section in value["scopes"].values() if isinstance(value["scopes"], dict) else ():
                self.may_hold |= bool(read(section, "graph"))
                self.may_withdraw |= bool(read(section, "may_withdraw"))
                self.checked.update(strings([read(section, "checked")]))
            return HIDDEN
        if _is_event(value) or ("event" in value and _HELPER_TAG in strings(value.get("tags"))):
            return HIDDEN
        shown = {key: self.visible(item) for key, item in value.items() if not str(key).startswith(PRIVATE_PREFIX)}
        if ANSWER_KEY in value:
            self.checked.update({value[ANSWER_KEY]}.intersection(map(id_of, filter(has_calls, self.messages))))
        if any(_is_emptied(value.get(key), shown.get(key)) for key in ("data", "params")):  # An envelope.
            return HIDDEN
        return {key: item for key, item in shown.items() if item is not HIDDEN}

    def _sequence(self, value: list[Any] | tuple[Any, ...]) -> Any:
        shown = [self.visible(item) for item in value]
        # A tuple is an envelope, and so is the [message, metadata] pair that it becomes in JSON.
        is_pair = len(value) == 2 and isinstance(value[1], dict) and "langgraph_node" in value[1]
        if is_pair and isinstance(value[0], dict) and "event" in value[0]:
            return HIDDEN if self._is_hidden_piece(value[0], str(value[1].get("run_id"))) else value
        if not (is_pair or isinstance(value, tuple)):
            self._note_order(value)
            # A message that was taken back is known by what follows it, so that stays for now.
            kept = [one if visible is HIDDEN else visible for one, visible in zip(value, shown, strict=True)]
            hidden = {id(one) for one, visible in zip(value, shown, strict=True) if visible is HIDDEN}
            return [item for item in without_taken_back(kept) if id(item) not in hidden]
        if any(map(_is_emptied, value, shown)):
            return HIDDEN
        return shown if isinstance(value, list) else value._make(shown) if hasattr(value, "_make") else tuple(shown)

    def _note_order(self, items: Sequence[Any]) -> None:
        """A message that another follows has been checked. In an update, the ledger says which one is withdrawn."""
        self.checked.update(map(id_of, filter(is_from_model, items[:-1])))
        self.withdrawn.update(id_of(said) for said, after in pairwise(items) if withdraws(after) or is_held(after))
        self.sends_back |= any(map(withdraws, items[:1]))


def id_of(message: Any) -> str:
    return str(read(message, "id"))


def _is_emptied(payload: Any, shown: Any) -> bool:
    return shown is HIDDEN or (isinstance(payload, list) and bool(payload) and not shown)


def _is_event(value: dict[Any, Any]) -> bool:
    event = value.get(STREAM_EVENT_KEY)
    return len(value) == 1 and isinstance(event, dict) and event.keys() >= _EVENT_KEYS


def _is_ledger(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= _LEDGER_KEYS
