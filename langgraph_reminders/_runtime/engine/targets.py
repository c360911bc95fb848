"""What each target is: when it is evaluated, what its cooldown counts, and where it is delivered."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._compat.providers import is_paused, is_refusal
from langgraph_reminders._runtime.engine import deliver
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Subject
from langgraph_reminders._runtime.transcript.held import REFUSAL_PREFIX
from langgraph_reminders._runtime.words.context import Target

Phase = Literal["before_model", "after_model"]
Count = Literal["turns", "batches", "continued", "final"]


def _once_if(condition: object) -> Sequence[Subject]:
    return [None] if condition else []


def _joins(boundary: Boundary) -> bool:
    """An agent that takes over in mid-turn has yet to meet this turn's user message."""
    section = boundary.ledger.section
    return boundary.setup.scope is not None and section.handled_turn < section.turn


def _new_request(boundary: Boundary) -> Sequence[Subject]:
    return _once_if(boundary.ledger.section.boundary == "user" or _joins(boundary))


def _each_outcome(boundary: Boundary) -> Sequence[Subject]:
    return boundary.news.batch


def _later_step(boundary: Boundary) -> Sequence[Subject]:
    return _once_if(boundary.ledger.section.boundary != "user")


def _answer(boundary: Boundary) -> Sequence[Subject]:
    last = boundary.history[-1]
    if not isinstance(last, AIMessage) or str(last.id).startswith(REFUSAL_PREFIX):
        return []
    return _once_if(not (last.tool_calls or last.invalid_tool_calls or is_paused(last) or is_refusal(last)))


def _each_request(boundary: Boundary) -> Sequence[Subject]:
    return boundary.news.requests


class TargetRule(NamedTuple):
    phase: Phase
    """`"after_model"` judges what the model wrote. If that fires, the model is called again."""
    subjects: Callable[[Boundary], Sequence[Subject]]
    """Its reminders are evaluated once for each of these."""
    counts: set[Count]
    """The boundaries that a cooldown counts. An answer is `"continued"` if its turn went on, else `"final"`."""
    deliver: Callable[[deliver.Outbox, deliver.Firing], None]
    gives_way_to: Target | None = None
    """Where both are due, a reminder that has both targets is evaluated only for that one."""


TARGETS: dict[Target, TargetRule] = {  # In the order of delivery.
    "finish": TargetRule("after_model", _answer, {"continued", "final"}, deliver.send_back),
    "user": TargetRule("before_model", _new_request, {"turns"}, deliver.fold_into_request),
    "tool-output": TargetRule("before_model", _each_outcome, {"batches"}, deliver.append),
    "steer": TargetRule("before_model", _later_step, {"batches", "continued"}, deliver.append, gives_way_to="user"),
    "tool-call": TargetRule("after_model", _each_request, {"batches"}, deliver.append),
}
