"""An aside: all that only the model saw before one reply. It travels in that reply's `response_metadata`.

So `messages` holds what the user should see, and the next request can still start with this one.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard, TypeVar, cast

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from langgraph_reminders import _migration
from langgraph_reminders._runtime.transcript.held import has_calls
from langgraph_reminders._runtime.transcript.record import FOLD_KEY, VERSION, is_synthetic_reminder, read

T = TypeVar("T")

OURS = "langgraph_reminders"
_KINDS: dict[object, type[BaseMessage]] = {"human": HumanMessage, "ai": AIMessage, "tool": ToolMessage}


def label_of(message: BaseMessage, field: str) -> Any:
    """Read a field of what we keep on a model's message. A client can send anything there."""
    ours = message.response_metadata.get(OURS)
    return ours.get(field) if isinstance(ours, dict) else None


def labelled(reply: AIMessage, **fields: Any) -> AIMessage:
    earlier = reply.response_metadata.get(OURS)
    ours = {**(earlier if isinstance(earlier, dict) else {}), "version": VERSION, **fields}
    return reply.model_copy(update={"response_metadata": {**reply.response_metadata, OURS: ours}})


def carrying(reply: AIMessage, aside: Sequence[BaseMessage], scope: str) -> AIMessage:
    """Return a copy of a reply with its aside. Each message is kept whole, as providers send their reasoning back."""
    if not aside:
        return reply
    packed = [{"type": message.type, **message.model_dump(exclude_defaults=True)} for message in aside]
    return labelled(reply, aside=packed, scope=scope)


def aside_of(reply: BaseMessage, scope: str | None = None) -> list[BaseMessage]:
    """Return a reply's aside: whoever's it is, or only if it is this scope's. One that is malformed counts as none."""
    if FOLD_KEY in reply.additional_kwargs:
        return _migration.carried_by(reply)
    packed = label_of(reply, "aside")
    if not packed or not isinstance(reply, AIMessage) or scope not in (None, label_of(reply, "scope")):
        return []
    try:
        aside = [_KINDS[item["type"]](**item) for item in packed]
    except (KeyError, TypeError, ValueError, AttributeError):
        return []
    # Nobody but the user may speak in the user's role.
    return aside if all(message.type != "human" or is_synthetic_reminder(message) for message in aside) else []


def for_display(attempt: BaseMessage) -> AIMessage:
    """Return the words that people have seen of an attempt which did not stand. The model has them in an aside."""
    words = AIMessage(attempt.text, id=attempt.id, name=attempt.name)
    return labelled(words, display_only=True, length=len(words.text))


def is_for_display(message: BaseMessage) -> bool:
    """`merge_message_runs` joins such words to the reply after them, under their labels. That must still be sent."""
    if not label_of(message, "display_only"):
        return False
    length = label_of(message, "length")
    has_grown = isinstance(length, int) and len(message.text) > length
    return not (has_grown or has_calls(message))


def is_reply(message: BaseMessage) -> TypeGuard[AIMessage]:
    """Return whether the model wrote a message, and it stands."""
    return isinstance(message, AIMessage) and not is_for_display(message)


class Unpacked(NamedTuple):
    """Messages as the model was sent them: each reply after its aside, and nothing that is for display."""

    transcript: list[BaseMessage]
    annotated: list[BaseMessage]
    """Those of them that have `additional_kwargs`, as each that holds a reminder does. This saves a second search."""


def unpack(messages: list[BaseMessage], scope: str | None = None, after: str = "") -> Unpacked:
    """Put the asides back, but for those up to the reply whose id is `after`."""
    marked = [
        index
        for index, message in enumerate(messages)
        if message.additional_kwargs or OURS in message.response_metadata
    ]
    last_bare = next((index for index in marked if messages[index].id == after), -1) if after else -1
    transcript: list[BaseMessage] = []
    annotated: list[BaseMessage] = []
    start = 0
    for index in marked:
        message = messages[index]
        if OURS in message.response_metadata or FOLD_KEY in message.additional_kwargs:
            transcript += messages[start:index]
            if is_for_display(message):
                start = index + 1
                continue
            start = index
            aside = aside_of(message, scope) if index > last_bare else []
            transcript += aside
            annotated += [one for one in aside if one.additional_kwargs]
        if message.additional_kwargs:
            annotated.append(message)
    transcript += messages[start:]
    return Unpacked(transcript, annotated)


def without_aside(message: T) -> T:
    """Return a message, or its dict form, without its aside."""
    metadata = read(message, "response_metadata")
    if not isinstance(metadata, dict) or not read(metadata.get(OURS), "aside"):
        return message
    changes = {"response_metadata": {key: value for key, value in metadata.items() if key != OURS}}
    if isinstance(message, BaseMessage):
        return message.model_copy(update=changes)
    return cast(T, {**message, **changes}) if isinstance(message, Mapping) else message
