"""What a condition or a text function can see. The engine provides the implementation."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from langgraph_reminders._runtime.words.details import ContextDetails, Reply
from langgraph_reminders._runtime.words.outcome import Objection, ToolOutcome, ToolRequest

Target = Literal["user", "tool-output", "steer", "finish", "tool-call"]


class ReminderContext(ContextDetails):
    """The conversation at one moment, as one reminder sees it. Fields are computed when read.

    These are what most reminders need. `ContextDetails` has the rest.
    """

    # The moment
    name: str
    """The identity of the reminder being evaluated."""
    target: Target
    """The target that it is being evaluated for."""
    turn: int
    """The user's turn, from 1 over the thread."""
    step: int
    """The step under way, from 1 in each turn."""
    now: datetime

    # The conversation
    content: str
    """This turn's user text, without reminders. After a summary, its first 500 characters."""
    messages: Sequence[BaseMessage]
    """The stored history. At `"tool-call"` and `"finish"`, it ends with what is being judged. Don't change it."""
    last_assistant_message: AIMessage | None
    reply: Reply | None
    """All that the model has written in its latest turn. Mid-turn, that is the unfinished one."""
    tool_request: ToolRequest | None
    """The call being evaluated, for the `"tool-call"` target."""
    tool_outcome: ToolOutcome | None
    """The outcome being evaluated, for the `"tool-output"` target and in an `observe` function."""

    # This reminder
    memory: dict[str, Any]
    """This reminder's own checkpointed JSON.

    What an `observe` function writes is always kept. What a condition or a text function writes is
    kept only if the text is delivered.
    """
    facts: dict[str, Any]
    """What `when` found out, for the text function to use. A part of it that is false leaves nothing here."""
    objection: Objection | None
    """Set it in a hold's condition to say that the call is to be given up, or what it waits for."""
    subject: str | None
    """Set it to a short string, such as a path, and `expect=` finds it here again."""
    in_context: bool
    """Whether a text of this reminder's is among what the model will be sent."""

    # The run
    state: Any
    """The whole graph state, in the form that nodes get it."""
    config: RunnableConfig
    runtime: Runtime[Any] | None
    thread_id: str | None
    dry_run: bool
    """True where nothing is stored, as under `explain` and `replay`: change nothing outside `memory`."""

    @abstractmethod
    def once(self, id: str) -> bool:
        """Return whether `id` is still unlatched, and latch it if this evaluation ends in a delivery."""

    @abstractmethod
    def outcomes(self) -> Iterator[ToolOutcome]:
        """Yield the tool outcomes in the history, newest first."""

    @abstractmethod
    def state_value(self, key: str, default: Any = None) -> Any:
        """Read a key of the graph state, whatever kind of schema it has."""

    def context_value(self, key: str, default: Any = None) -> Any:
        """Read a key of the run's context, whether that is a dict, a dataclass or a pydantic model."""
        context = self.runtime.context if self.runtime else None
        return context.get(key, default) if isinstance(context, Mapping) else getattr(context, key, default)
