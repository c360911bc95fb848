"""What the engine reports: events about what happened, and verdicts on what would."""

import logging
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, TypedDict

from langchain_core.messages.ai import UsageMetadata

from langgraph_reminders._runtime.transcript.placement import Placement
from langgraph_reminders._runtime.words.context import Target

logger = logging.getLogger("langgraph_reminders")

Kind = Literal[
    "fired",
    "withheld",
    "dropped",
    "followed",
    "ignored",
    "bypassed",
    "abandoned",
    "unresolved",
    "warning",
    "error",
    "usage",
]
Reason = Literal[
    "fires",
    "muted",
    "target",
    "cap",
    "cooldown",
    "latch",
    "predicate",
    "blank",
    "unchanged",
    "budget",
    "withheld",
    "deferred",
    "error",
]
Refusal = tuple[Reason, str]


class Assignment(TypedDict):
    """The group that a rollout put a thread in."""

    share: float
    unit: str | None
    """A digest of the key that `rollout_by` gave, or `None` where threads are assigned one by one."""
    treated: bool


@dataclass(frozen=True, kw_only=True)
class ReminderEvent:
    """Something that a reminder did."""

    kind: Kind
    """A hold is `"fired"` at the target `"tool-call"`. `docs/observability.md` explains each kind."""
    name: str
    """The reminder's identity: its name, if it has one."""
    target: Target
    turn: int
    step: int
    attempt: int = 0
    """Which of its step's model calls it is about, from 1. It is 0 before the first."""
    at: datetime
    scope: str | None = None
    thread_id: str | None = None
    text: str | None = None
    """The reminder's text, before styling, or the warning."""
    tokens: int = 0
    """An estimate for the styled text. Zero if another reminder had already sent the same."""
    tool: str | None = None
    """The tool that was held."""
    error: Exception | None = None
    usage: UsageMetadata | None = None
    call_id: str | None = None
    """The call that was held."""
    firing_id: str | None = None
    """What ties a firing to its verdict. It is the same if a resumed run reports the firing again."""
    presumed: Literal["followed", "ignored"] | None = None
    """On a firing that will get a verdict, the one that it gets if nothing more happens."""
    rollout: Assignment | None = None
    """The thread's group for this reminder, by its own rollout and the set's together."""
    set_rollout: Assignment | None = None
    """Its group by the set's rollout alone."""

    def as_dict(self) -> dict[str, Any]:
        """Return the event as plain JSON."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"at": self.at.isoformat(), "error": self.error and repr(self.error)}


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Whether a reminder would fire, and why not."""

    name: str
    """The reminder's identity: its name, if it has one."""
    label: str
    """Its name, else the start of its text."""
    reason: Reason
    detail: str
    """The reason in words: the part of the predicate that was false, the boundaries left, and so on."""
    text: str | None = None
    """What it would say, where it got as far as saying anything."""
    placement: Placement | None = None
    """The placement that is chosen for the model, if a model is known or the middleware has a fixed one."""
    placement_reason: str | None = None

    @property
    def fires(self) -> bool:
        return self.reason == "fires"

    def __str__(self) -> str:
        placed = f"; placement {self.placement!r}, as {self.placement_reason}" if self.fires and self.placement else ""
        return f"{self.label}: {self.detail}{placed}"


def log(event: ReminderEvent) -> None:
    """Log an event without its text, which may quote the user."""
    level = {
        "error": logging.ERROR,
        "dropped": logging.WARNING,
        "warning": logging.WARNING,
        "unresolved": logging.WARNING,
    }.get(event.kind, logging.INFO)
    if not logger.isEnabledFor(level):
        return
    what = {
        "fired": f"fired ({event.tokens} tokens)",
        "dropped": f"was dropped: its {event.tokens} tokens didn't fit the budget",
        "error": f"failed: {event.error!r}",
        "abandoned": f"held a call of {event.tool!r}, which the turn ended without making again",
        "withheld": "was withheld by its rollout",
        "followed": "was followed",
        "ignored": "was ignored",
        "bypassed": f"did not stop another call of {event.tool!r}",
        "unresolved": "still objects to the answer, and may not send it back again",
        "warning": event.text,
        "usage": f"used a helper model: {event.usage}",
    }[event.kind]
    where = f"{event.target}, turn {event.turn}, step {event.step}"
    logger.log(
        level,
        "Reminder %r (%s) %s",
        event.name,
        where,
        what,
        exc_info=event.error,
        extra={"reminder_event": event},
    )
