"""Asking what fires, with no graph."""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from langgraph_reminders._engine.setup import Declarations
from langgraph_reminders._graph.reminders import Reminders
from langgraph_reminders._inspection.replay import replay


def tool_exchange(name: str, result: str = "ok", /, *, failed: bool = False, **args: Any) -> list[BaseMessage]:
    """Return a tool call and its result, for a conversation given to `fired`."""
    id = f"call_{uuid4().hex[:12]}"
    return [
        AIMessage("", tool_calls=[{"name": name, "args": args, "id": id}]),
        ToolMessage(result, name=name, tool_call_id=id, status="error" if failed else "success"),
    ]


def fired(reminders: Reminders | Declarations, conversation: Iterable[Any], **state: Any) -> list[str]:
    """Return the texts that fire at the end of a conversation, after replaying all that leads up to it.

    A reminder that raises fails the test, instead of being logged.

    Args:
        reminders: A reminder, a list, or a `Reminders`.
        conversation: Messages in any form that LangChain takes; a string is the user's. Lists are flattened.
        **state: Other keys of the graph's state.

    Example:
        >>> from langgraph_reminders.prebuilt import failure_spiral
        >>> fired(failure_spiral(after=2), ["Build it.", *[tool_exchange("make", failed=True) for _ in "12"]])
        ['`make` has failed 2 times in a row. Read the error, and change your approach before you try again.']
    """
    messages = list(_flat([conversation] if isinstance(conversation, str) else conversation))
    result = replay(reminders, messages, state=state)
    for _, event in result.events:
        if event.error:
            raise event.error
    last = len(result.conversation) - 1
    texts = (event.text for after, event in result.events if after == last and event.kind == "fired")
    return list(dict.fromkeys(text for text in texts if text))


def _flat(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        yield from _flat(item) if isinstance(item, list) else [item]
