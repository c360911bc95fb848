"""The part of the context that the catalogue is built on, and that few other reminders need."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any, Literal, Self

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata

from langgraph_reminders._runtime.words.draft import Draft
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolState
from langgraph_reminders._runtime.words.tables import ResultTable, Rows
from langgraph_reminders._runtime.words.tallies import ToolTallies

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


class ContextDetails(ABC):
    """What the predicates and the prebuilt reminders read besides. Every `ReminderContext` has these too."""

    # Where in the thread
    boundary: BoundaryKind
    """What the model is about to respond to: a user's message, a batch of tool results, or an answer."""
    total_steps: int
    """The steps so far, over the thread."""
    message_count: int
    """The messages seen over the thread, synthetic reminders aside. Trimming doesn't lower it."""
    compacted: bool
    """Whether the history was summarised, or more of it was cut from the request, since the last step."""
    deleted: bool
    """Whether messages were removed since the last step with no summary. Forget what you kept of those."""
    model_changed: bool
    """Whether another model wrote the last reply than the one before it."""
    forked: bool
    """Whether the state was copied to this thread since the last step."""

    # The conversation
    first_request: str
    """The user text of the first turn. After a summary, its first 500 characters, and once it is deleted, nothing."""
    current_message: BaseMessage | None
    """This turn's user message, without reminders."""
    last_user_message: BaseMessage | None
    """The user message before this turn's."""
    messages_in_context: Sequence[BaseMessage]
    """The messages that the model will be sent, but for results that were cleared to a placeholder."""
    last_assistant_messages: Sequence[AIMessage]
    """Every assistant message in the history, oldest first. Reading it walks the history."""
    last_assistant_replies: Sequence[Reply]
    """Every reply, oldest first. `replies()` is the lazy form."""
    batch: Sequence[ToolOutcome]
    """The outcomes of the batch that has just finished, in call order."""
    tools: ToolTallies
    available_tools: Sequence[str] | None
    """The tools that the model is offered, where those are known."""

    # Time and place
    elapsed: timedelta | None
    """The time since `last_message_at`."""
    last_message_at: datetime | None
    """When the previous user message came, at a user boundary; when this turn's came, mid-turn."""
    last_boundary_at: datetime | None
    locale: Locale | None
    time_zone: tzinfo
    """The locale's zone, else UTC."""

    # The model
    usage: UsageMetadata
    """Reported token usage, summed over the thread, with the cache's share in `input_token_details`."""
    context_tokens: int
    """The size of the context: the last reported usage, plus an estimate for what came after."""
    context_window: int | None
    """`Reminders(context_window=)`, else the window in the model's profile."""
    model: Any
    """`Reminders(model=)`: a chat model, a `provider:name` string or `None`."""
    answering_model: str | None
    """The name of the model that wrote the latest assistant message."""

    # The run
    metadata: Mapping[str, Any]
    """The run's metadata."""
    branch: str
    """The checkpoint namespace of the graph: empty at the root."""
    scope: str | None
    mode: Mode | None
    """The mode that this run asked for, if any."""
    timeout: float | None
    """`Reminders(timeout=)`, in seconds."""
    is_async: bool
    """Whether the graph runs under `ainvoke` or `astream`, where blocking calls do harm."""
    is_withheld: bool
    """True outside the reminder's `rollout`: the text won't be sent, so change nothing outside `memory`."""
    may_call_helpers: bool
    """Whether a helper model may be called: in a real run, and in a replay that was given one."""
    scratch: dict[Any, Any]
    """What all reminders share while they judge one batch of calls, so that a slow answer is worked out once."""

    _draft: Draft

    @abstractmethod
    def _rows(self, table: str) -> Rows | None: ...

    @abstractmethod
    def _table(self, name: str) -> ResultTable | None: ...

    @abstractmethod
    def once_apart(self, id: str) -> bool:
        """Do as `once`, for text that the application doesn't trust, whose ids must not spend or show its own."""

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
        """Yield the user's messages in the history, newest first."""

    @abstractmethod
    def replies(self) -> Iterator[Reply]:
        """Yield the replies, newest first."""

    @abstractmethod
    def as_of(self, reply: Reply) -> Self:
        """Return this context with `reply` standing in as the latest one."""

    @abstractmethod
    def copies(self) -> Iterator[str]:
        """Yield this reminder's delivered texts that are still in context, as rendered, newest first."""

    @abstractmethod
    def retract(self) -> None:
        """Leave this reminder's earlier texts out of this request and all later ones, as when they quote what is gone.

        That changes the request's start, so its cache is lost. What a node has stored in `messages` stays.
        """

    @abstractmethod
    def has_said(self, text: str) -> bool:
        """Return whether this is the reminder's latest text in context."""

    @abstractmethod
    def find_tool(self, name: str) -> Any:
        """Return the agent's tool of this name, or `None`."""

    @abstractmethod
    def read_result(self, arguments: Mapping[str, Any], result: ToolMessage) -> ToolOutcome:
        """Read the result of a tool that the reminder has called itself, as those in the history are read."""

    @abstractmethod
    def state_declares(self, key: str) -> bool:
        """Return whether the graph's schema has this key, even if nothing was written to it yet."""

    @abstractmethod
    def extend_timeout(self, by: timedelta) -> None:
        """Allow this evaluation more than `Reminders(timeout=)`, for a call that has a limit of its own."""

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
