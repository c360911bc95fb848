"""What a predicate or a text function can see. The engine provides the implementation."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from langgraph_reminders._runtime.words.draft import Draft
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest, ToolState
from langgraph_reminders._runtime.words.tables import StoredTables
from langgraph_reminders._runtime.words.tallies import ToolTallies

Target = Literal["user", "tool-output", "steer", "finish", "tool-call"]
BoundaryKind = Literal["user", "tools", "answer"]
Mode = Literal["off", "first", "context", "llm"]
Lifetime = timedelta | Literal["store"] | None


@dataclass(frozen=True)
class Locale:
    """The user's language and IANA time zone, as far as they are known."""

    language: str | None = None
    time_zone: str | None = None


class Reply(ABC):
    """All assistant output of one turn."""

    length: int
    """The number of characters that the assistant wrote."""
    calls: Mapping[str, Mapping[ToolState, int]]
    """How many outcomes each tool had, by state."""
    messages: Sequence[AIMessage]
    """Its messages that are still in the history, oldest first."""
    text: str
    """The text of those messages, one to a line."""

    @abstractmethod
    def outcomes(self) -> Iterator[ToolOutcome]:
        """Yield its tool outcomes that are still in the history, newest first."""


class ReminderContext(ABC):
    """The conversation at one boundary, as one reminder sees it. Fields are computed when read."""

    name: str
    """The identity of the reminder being evaluated."""
    target: Target
    """The target that it is being evaluated for."""
    boundary: BoundaryKind
    """What the model is about to respond to: a user's message, a batch of tool results, or its answer."""
    turn: int
    """The user's turn, from 1 over the thread."""
    step: int
    """The model call about to be made, from 1 in each turn."""
    total_steps: int
    """The model calls made so far, over the thread."""

    content: str
    """This turn's user text, without reminders. Once that message is gone, its first 500 characters."""
    first_request: str
    """The user text of the first turn. Once that message is gone, its first 500 characters."""
    current_message: BaseMessage | None
    """This turn's user message, without reminders."""
    last_user_message: BaseMessage | None
    """The user message before this turn's."""
    messages: Sequence[BaseMessage]
    """The stored history, reminders included. Don't change it."""
    messages_in_context: Sequence[BaseMessage]
    """Those of them that the model will be sent. Reading it walks the history."""
    message_count: int
    """The messages seen over the thread, synthetic reminders aside. Trimming doesn't lower it."""

    reply: Reply | None
    """The latest reply. Mid-turn, that is the unfinished one. At `"finish"`, it lacks the text that was sent back."""
    last_assistant_message: AIMessage | None
    last_assistant_messages: Sequence[AIMessage]
    """Every assistant message in the history, oldest first. Reading it walks the history."""
    last_assistant_replies: Sequence[Reply]
    """Every reply, oldest first. `replies()` is the lazy form."""

    tool_request: ToolRequest | None
    """The call being evaluated, for the `"tool-call"` target."""
    tool_outcome: ToolOutcome | None
    """The outcome being evaluated, for the `"tool-output"` target and in an `observe` function."""
    batch: Sequence[ToolOutcome]
    """The outcomes of the batch that has just finished, in call order."""
    tools: ToolTallies
    available_tools: Sequence[str] | None
    """The tools that the model was last offered. Only the middleware knows them, at `"finish"`."""

    now: datetime
    elapsed: timedelta | None
    """The time since `last_message_at`."""
    last_message_at: datetime | None
    """When the previous user message came, at a user boundary; when this turn's came, mid-turn."""
    last_boundary_at: datetime | None
    locale: Locale | None
    time_zone: tzinfo
    """The locale's zone, else UTC."""

    usage: UsageMetadata
    """Reported token usage, summed over the thread, with the cache's share in `input_token_details`."""
    context_tokens: int
    """The size of the context: the last reported usage, plus an estimate for what came after."""
    context_window: int | None
    """`Reminders(context_window=)`, else the window in the profile of `Reminders(model=)`."""
    model: Any
    """`Reminders(model=)`: a chat model, a `provider:name` string or `None`."""
    answering_model: str | None
    """The name of the model that wrote the latest assistant message."""

    compacted: bool
    """Whether history was summarised or trimmed since the last boundary."""
    model_changed: bool
    """Whether another model has answered since the last boundary."""
    forked: bool
    """Whether the state was copied to this thread since the last boundary."""

    memory: dict[str, Any]
    """This reminder's own checkpointed JSON.

    What an `observe` function writes is always kept. What a predicate or a text function writes is
    kept only if the text is delivered.
    """
    facts: dict[str, Any]
    """What `when` found out, for the text function to use. A part of it that is false leaves nothing here.

    The engine reads three keys, `"verdict"`, `"subject"` and `"passages"`, which `docs/writing-reminders.md` explains.
    """
    in_context: bool
    """Whether this reminder's last delivered text is still among what the model will be sent."""

    state: Any
    """The whole graph state, in the form that nodes get it."""
    config: RunnableConfig
    runtime: Runtime[Any] | None
    thread_id: str | None
    metadata: Mapping[str, Any]
    """The run's metadata."""
    branch: str
    """The checkpoint namespace of the graph: empty at the root."""
    scope: str | None
    mode: Mode | None
    """The mode that this run asked for, if any."""
    is_async: bool
    """Whether the graph runs under `ainvoke` or `astream`, where blocking calls do harm."""
    dry_run: bool
    """True under `explain` and `replay`, and where a standing text is worked out: change nothing outside `memory`."""
    is_withheld: bool
    """True outside the reminder's `rollout`: the text won't be sent, so change nothing outside `memory`."""

    _draft: Draft
    _tables: StoredTables

    @abstractmethod
    def once(self, id: str) -> bool:
        """Return whether `id` is still unlatched, and latch it if this evaluation ends in a delivery."""

    @abstractmethod
    def once_for(self, id: str, key: object, *, ttl: Lifetime = None) -> bool | Awaitable[bool]:
        """Do as `once`, with a latch in the store that all threads with this `key` share. Await it if `is_async`.

        The key may be a function of the context. `ttl` is that of the predicate `once`.
        """

    @abstractmethod
    def fits(self, text: str) -> bool:
        """Return whether this text, once styled, is within what is left of `Reminders(budget=)` at this boundary."""

    @abstractmethod
    def user_messages(self) -> Iterator[BaseMessage]:
        """Yield the user's messages in the history, newest first, but none that a redactor has yet to see."""

    @abstractmethod
    def extend_timeout(self, by: timedelta) -> None:
        """Allow this evaluation more than `Reminders(timeout=)`, for a call that has a limit of its own."""

    @abstractmethod
    def outcomes(self) -> Iterator[ToolOutcome]:
        """Yield the tool outcomes in the history, newest first."""

    @abstractmethod
    def replies(self) -> Iterator[Reply]:
        """Yield the replies, newest first."""

    @abstractmethod
    def as_of(self, reply: Reply) -> "ReminderContext":
        """Return this context with `reply` standing in as the latest one."""

    @abstractmethod
    def copies(self) -> Iterator[str]:
        """Yield this reminder's delivered texts that are still in context, as rendered, newest first."""

    @abstractmethod
    def state_value(self, key: str, default: Any = None) -> Any:
        """Read a key of the graph state, whatever kind of schema it has."""

    def context_value(self, key: str, default: Any = None) -> Any:
        """Read a key of the run's context, whether that is a dict, a dataclass or a pydantic model."""
        context = self.runtime.context if self.runtime else None
        return context.get(key, default) if isinstance(context, Mapping) else getattr(context, key, default)

    @abstractmethod
    def state_declares(self, key: str) -> bool:
        """Return whether the graph's schema has this key, even if nothing was written to it yet."""

    @abstractmethod
    def report_usage(self, usage: UsageMetadata) -> None:
        """Report the tokens that a helper model used, as a `"usage"` event."""

    @abstractmethod
    def report_error(self, error: Exception) -> None:
        """Report a failure that the reminder has recovered from, as an `"error"` event."""

    def failure_streak(self, name: str) -> int:
        """Return a tool's consecutive errors after the whole batch, across turns."""
        tally = self.tools.get(name)
        return tally.failure_streak if tally else 0
