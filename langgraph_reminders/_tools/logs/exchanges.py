"""A request with its response, as logs and tracers keep them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, HumanMessage

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._tools.logs.files import decoded
from langgraph_reminders._tools.logs.formats import Skipped
from langgraph_reminders._tools.logs.messages import class_for, usage_of
from langgraph_reminders._tools.logs.recording import Recording, is_message, numbered
from langgraph_reminders._tools.logs.times import TIME_KEYS, first_time

# Each side is under a key or two of these.
REQUEST = ("inputs", "request", "body", "params", "input")
RESPONSE = ("outputs", "response", "body", "output", "generations", "choices")
FAILED = "the outputs of runs or model calls that failed"
_STARTS_AS_MESSAGES = re.compile(r"""\s*(\[+\s*\{\s*["'](role|lc)["']|\{\s*["']messages["']\s*:\s*\[)""")


class Side(NamedTuple):
    entries: list[Any]
    holders: list[Any]
    """What the entries were in, from the outside in. These have the time and the usage."""

    def values(self, *names: str) -> Iterator[Any]:
        return filter(None, (read(holder, name) for holder in reversed(self.holders) for name in names))


def exchange_of(value: Any, key: str, name: str) -> Recording | None:
    """Read a request and its response, or return `None` if `value` has no messages on either side."""
    try:
        asked = side_of(value, key, REQUEST, "user")
        answered = side_of(value, key, RESPONSE, "assistant")
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if "response.compaction" in answered.values("object"):  # It repeats the user's messages, and answers nothing.
        answered = Side([Skipped("compacted copies of the history")], [])
    output = Recording()
    output.extend(numbered(f"{name}, output", answered.entries))

    # A graph answers with its whole state, and a model with its own messages alone.
    if any(isinstance(message, HumanMessage) for message in output.messages):
        recording = output
        starts_after = {"human"}
    elif asked.entries:
        # What a failed call recorded is an error's text, or a stream that broke off. Whole steps are kept.
        if any(answered.values("error")) and len(output.messages) <= 1:
            answered = Side([Skipped(FAILED)], [])
        recording = _answered(asked, answered, name)
        starts_after = {"tool", "human"}
    else:
        return output if output.skipped and not output.messages else None

    if starts := [index for index, message in enumerate(recording.messages) if message.type in starts_after]:
        recording.times[starts[-1]] = recording.times[starts[-1]] or first_time(*asked.values("start_time", *TIME_KEYS))
    is_stored = any(str(read(each, "id", each)).startswith("conv_") for each in asked.values("conversation"))
    recording.is_partial = is_stored or any(any(side.values("previous_response_id")) for side in (asked, answered))
    return recording


def _answered(asked: Side, answered: Side, name: str) -> Recording:
    """Join a model's answer to what it was sent, with the usage and the time that stand beside the answer."""
    recording = Recording(is_model_input=True)
    recording.extend(numbered(name, asked.entries + answered.entries))
    has_answer = not all(isinstance(entry, Skipped) for entry in answered.entries)
    if has_answer and recording.messages and isinstance(answer := recording.messages[-1], AIMessage):
        usage = answer.usage_metadata or next(map(usage_of, answered.values("usage_metadata", "usage")), None)
        recording.messages[-1] = answer.model_copy(update={"usage_metadata": usage})
        recording.times[-1] = recording.times[-1] or first_time(*answered.values(*TIME_KEYS))
    elif not answered.entries and any(answered.holders[1:]):
        recording.skipped["outputs with no message in them"] += 1
    return recording


def side_of(exchange: Any, key: str, wrappers: tuple[str, ...], role: str) -> Side:
    """Find the messages of a request or a response, inside whichever of `wrappers` hold them."""
    holders = [exchange]
    name = None
    while not is_message(holders[-1]) and (
        inner := next((name for name in (key, *wrappers) if read(holders[-1], name)), None)
    ):
        holders.append(unpacked(read(holders[-1], inner), key))
        name = inner
    entries: list[Any]
    match value := holders[-1]:
        case _ if name is None:
            entries = []
        case str():
            entries = [(role, value)]
        case [first, *_] if name in ("generations", "choices"):
            answers = first if isinstance(first, list) else value
            entries = [*answers[:1], *(Skipped("alternative answers") for _ in answers[1:])]
        case [[Mapping(), *_] as batch] | [*batch]:
            entries = list(batch)
        case _:
            entries = [value] if is_message(value) or is_message(read(value, "message")) else []
    return Side(entries, holders)


def unpacked(value: Any, key: str) -> Any:
    """Return the messages that a string holds as JSON. Any other text stays text, as does an answer in JSON."""
    if not isinstance(value, str):
        return value
    if isinstance(inner := decoded(value), str):
        if _STARTS_AS_MESSAGES.match(inner):
            raise ValueError(f"the text {inner!r:.60} looks like messages, but is not valid JSON. Was it cut off?")
        return value
    return inner if _has_message(inner, key) else value


def _has_message(value: Any, key: str, depth: int = 8) -> bool:
    match value:
        case _ if not depth:
            return False
        case list():
            return any(_has_message(each, key, depth - 1) for each in value)
        case {"lc": 1, "id": [*_, role]} | {"role": role} | {"type": role} if class_for(role):
            return not value.keys().isdisjoint(("content", "parts", "tool_calls", "kwargs", "data"))
        case {"type": str(), "call_id": _} | {"generations": [[]]}:  # The last is LangChain's result with no answer.
            return True
        case dict():
            return any(_has_message(value.get(name), key, depth - 1) for name in (key, "message", *REQUEST, *RESPONSE))
    return False
