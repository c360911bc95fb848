"""The inputs of one step, and what observation makes of them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, get_args

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from langgraph_reminders._core.outcome import ToolOutcome, ToolState
from langgraph_reminders._engine.events import ReminderEvent, logger
from langgraph_reminders._engine.setup import Setup
from langgraph_reminders._engine.switches import NO_SWITCHES, Switches
from langgraph_reminders._ledger.book import Book
from langgraph_reminders._ledger.history import History
from langgraph_reminders._ledger.observe import Observation
from langgraph_reminders._messages.fold import live_record, unfold
from langgraph_reminders._messages.record import record_of, strings


@dataclass(slots=True)
class Inputs:
    """All that a step reads. The first three decide what it does; the rest is for reminders to look at."""

    messages: Sequence[Any]
    ledger: Any
    now: datetime
    state: Any = None
    config: RunnableConfig = field(default_factory=RunnableConfig)
    runtime: Runtime[Any] | None = None
    declared_keys: Callable[[RunnableConfig], Collection[str]] | None = None
    switches: Switches = NO_SWITCHES
    is_async: bool = False
    dry_run: bool = False
    has_listeners: bool = True
    """Whether anything but the log takes events."""

    def setting(self, key: str) -> Any:
        """Read a key of the run's context, else of its config."""
        configured = self.config.get("configurable", {}).get(key)
        if self.runtime is None or self.runtime.context is None:
            return configured
        value = read(self.runtime.context, key)
        if isinstance(value, dict) and isinstance(configured, dict):  # A context's default must not hide the config.
            return configured | value
        return configured if value is None else value


def read(source: Any, key: str, default: Any = None) -> Any:
    """Read from a TypedDict, a dataclass or a pydantic model alike."""
    return source.get(key, default) if isinstance(source, (dict, Mapping)) else getattr(source, key, default)


class Moment:
    """One boundary of one thread: the history, the updated ledger, and the events so far."""

    def __init__(self, setup: Setup, inputs: Inputs) -> None:
        self.setup, self.inputs = setup, inputs
        self.timestamp = inputs.now.timestamp()
        thread_id = inputs.config.get("configurable", {}).get("thread_id")
        self.thread_id = None if thread_id is None else str(thread_id)
        self.history = _history(setup, inputs)
        self.book = Book(inputs.ledger, setup.scope or "", inputs.runtime is not None)
        self.section = self.book.section
        self.seen = Observation(self.book, self.history, self.timestamp, self.thread_id, inputs.setting("locale"))
        self.step = self.section["turn_steps"] + 1
        self.last_boundary_at = self.section["handled_at"]
        self.events: list[ReminderEvent] = []
        self.cache: dict[str, Any] = {}
        self._names_in: dict[str, list[str]] = {}

    def close(self) -> dict[str, Any]:
        """Return the ledger to write."""
        return self.book.close(self.setup.keys, self.history.moved)

    def report(self, **details: Any) -> None:
        self.events.append(
            ReminderEvent(
                turn=self.section["turn"],
                step=self.step,
                at=self.inputs.now,
                scope=self.setup.scope,
                thread_id=self.thread_id,
                **details,
            )
        )

    def in_context(self, key: str) -> bool:
        """Return whether the model will be sent a reminder's last delivery."""
        entry = self.section["entries"].get(key)
        if entry is None:
            return False
        place = entry["place"]
        names = self._names_in.get(place["mark"])
        if names is None:
            index = self.history.locate(place)
            # The message can outlive the copy: a client that resends or edits it erases the fold.
            record = None if index is None or index < self.history.cutoff else live_record(self.history[index])
            names = self._names_in[place["mark"]] = strings(record.get("names")) if record else []
        return key in names

    def copies(self, key: str) -> Iterator[str]:
        history, entry = self.history, self.section["entries"].get(key)
        if entry is None:
            return
        last = history.locate(entry["place"])
        for _, message in history.backwards(None if last is None else last + 1, history.cutoff):
            record = record_of(message.additional_kwargs) if message.additional_kwargs else None
            if record and record.get("scope") == self.book.scope and key in strings(record.get("names")):
                for text, part in reversed(unfold(message.content, record)[1]):
                    if key in strings(part.get("names")):
                        yield text.strip()


def _history(setup: Setup, inputs: Inputs) -> History:
    # deepagents' summariser and LangChain's reviewer keep these facts in state keys of their own.
    state, messages = inputs.state, inputs.messages
    summary, edits = read(state, "_summarization_event"), read(state, "hitl_edited_tool_calls")
    history = History(messages)
    if summary is not None and type(cutoff := read(summary, "cutoff_index")) is int:
        history.cutoff = min(max(cutoff, 0), len(messages))
    if isinstance(edits, dict):
        history.edits = edits
    if setup.is_user_turn:
        history.is_user_turn = _guarded(setup.is_user_turn, "is_user_turn", True, setup.strict)
    if setup.classify_outcome:
        history.classify = _guarded(_checking_verdicts(setup.classify_outcome), "classify_outcome", None, setup.strict)
    return history


def _checking_verdicts(classify: Callable[[ToolOutcome], object]) -> Callable[[ToolOutcome], object]:
    def checked(outcome: ToolOutcome) -> object:
        verdict = classify(outcome)
        state = verdict.state if isinstance(verdict, ToolOutcome) else verdict
        if verdict is None or state in get_args(ToolState):
            return verdict
        raise ValueError(f"classify_outcome returned {state!r}. Return None or one of {get_args(ToolState)}.")

    return checked


def _guarded(hook: Callable[[Any], object], name: str, default: object, strict: bool) -> Callable[[Any], object]:
    def call(argument: Any) -> object:
        try:
            return hook(argument)
        except Exception:
            logger.exception("%s failed, so the default applies.", name)
            return default

    return hook if strict else call
