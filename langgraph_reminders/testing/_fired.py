"""Asking what fires, with no graph."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.prebuilt.tool_node import msg_content_output
from langgraph.store.base import BaseStore

from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.setup import Declarations
from langgraph_reminders._tools.logs.loading import load
from langgraph_reminders._tools.replay.replay import replay_recording

Conversation = BaseMessage | Iterable[Any]


def tool_exchange(name: str, result: Any = "ok", /, *, failed: bool = False, **args: Any) -> list[BaseMessage]:
    """Return a tool call and its result, for a conversation given to `fired`.

    A result that is neither text nor content blocks becomes JSON, as that of a real tool does.
    """
    id = _call_id()
    content = cast(Any, msg_content_output(result))
    return [
        AIMessage("", tool_calls=[{"name": name, "args": args, "id": id}]),
        ToolMessage(content, name=name, tool_call_id=id, status="error" if failed else "success"),
    ]


def fired(reminders: Reminders | Declarations, conversation: Conversation, **state: Any) -> list[str]:
    """Return the texts that fire at the end of a conversation, after replaying all that leads up to it.

    A reminder that raises fails the test, instead of being logged. `Run` passes a context, a store or a config.

    Args:
        reminders: A reminder, a list, or a `Reminders`.
        conversation: One message or several, in any form that LangChain takes; a string is the user's. Lists are
            flattened. End it with a `call()` to see what holds that call.
        **state: Other keys of the graph's state.

    Example:
        >>> from langgraph_reminders.prebuilt import failure_spiral
        >>> fired(failure_spiral(after=2), ["Build it.", *[tool_exchange("make", failed=True) for _ in "12"]])
        ['`make` has failed 2 times in a row. Read the error, and change your approach before you try again.']
    """
    return Run().fired(reminders, conversation, **state)


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a graph's run would be given, for testing reminders that read it.

    Attributes:
        context: The run's context.
        store: The graph's store. Calls that share it share their `once(per=)` latches.
        config: The run's config. Without a `thread_id`, each call is a thread of its own.

    Example:
        >>> from langgraph_reminders import reminder
        >>> from langgraph_reminders.predicates import context_matches
        >>> Run(context={"plan": "free"}).fired(reminder("Mention Pro.", when=context_matches("plan", "free")), "Hi")
        ['Mention Pro.']
    """

    context: Any = None
    store: BaseStore | None = None
    config: RunnableConfig | None = None

    def fired(self, /, reminders: Reminders | Declarations, conversation: Conversation, **state: Any) -> list[str]:
        """Return the texts that fire at the end of a conversation, as `fired` does."""
        events = self.events(reminders, conversation, **state)
        return list(dict.fromkeys(event.text for event in events if event.kind == "fired" and event.text))

    def events(
        self, /, reminders: Reminders | Declarations, conversation: Conversation, **state: Any
    ) -> list[ReminderEvent]:
        """Return all the events at the end of a conversation, such as what was withheld or which tool was held."""
        messages = list(_flat([conversation] if isinstance(conversation, str | BaseMessage | dict) else conversation))
        built = reminders if isinstance(reminders, Reminders) else Reminders(reminders)
        run: dict[str, Any] = {"state": state, "config": self.config, "context": self.context, "store": self.store}
        result = replay_recording(built, load(messages, built._runner.messages_key), **run)
        for _, event in result.events:
            if event.error:
                raise event.error
        return [event for after, event in result.events if after == len(result.conversation) - 1]


def _flat(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, dict) and item.get("type") == "tool_call":
            yield AIMessage("", tool_calls=[{**item, "id": item.get("id") or _call_id()}])
        else:
            yield from _flat(item) if isinstance(item, list) else [item]


def _call_id() -> str:
    return f"call_{uuid4().hex[:12]}"
