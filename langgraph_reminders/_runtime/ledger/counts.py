"""What each kind of message adds to a section's counts. Only observation calls these."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from langchain_core.messages import AIMessage

from langgraph_reminders._runtime.ledger import cursor
from langgraph_reminders._runtime.ledger.schema import Request, Section
from langgraph_reminders._runtime.transcript.fold import text_of
from langgraph_reminders._runtime.transcript.tokens import reported_usage
from langgraph_reminders._runtime.words.context import BoundaryKind
from langgraph_reminders._runtime.words.fingerprint import storable_text
from langgraph_reminders._runtime.words.outcome import ToolOutcome
from langgraph_reminders._runtime.words.reminder import MAX_NAME
from langgraph_reminders._runtime.words.tallies import MAX_TOOLS, ToolTallies, tool_key

_REPLIES = 8


def open_boundary(section: Section, kind: BoundaryKind) -> None:
    if section.handled:
        section.notices = []
    section.boundary, section.handled, section.undo = kind, False, None


def count_turn(section: Section, request: Request) -> None:
    open_boundary(section, "user")
    section.deferred = [item for item in section.deferred if item["target"] != "user"]
    section.turn, section.turn_steps = section.turn + 1, 0
    section.previous_request = section.request["place"] if section.request else None
    section.request, section.first_request = request, section.first_request or deepcopy(request)


def count_model_call(section: Section, message: AIMessage, outcomes: Sequence[ToolOutcome]) -> bool:
    """Count an assistant message with its outcomes, and return whether another model wrote it than the last."""
    section.calls = cursor.with_call(section.calls, message)
    section.continued += section.boundary == "answer"
    section.turn_steps += 1
    if message.tool_calls or outcomes:
        section.batches += 1
        open_boundary(section, "tools")
    else:
        section.answers += 1
        open_boundary(section, "answer")
    if usage := reported_usage(message):
        section.context_tokens = usage["total_tokens"]
        for kind in ("input_tokens", "output_tokens", "total_tokens"):
            section.usage[kind] += usage[kind]
        for kind in filter(usage.get, ("cache_read", "cache_creation")):
            section.cached[kind] = section.cached.get(kind, 0) + usage[kind]
    _count_reply(section, message, outcomes)

    before, model = section.model, message.response_metadata.get("model_name")
    if isinstance(model := model or message.response_metadata.get("model"), str) and model:
        section.model = storable_text(model[:MAX_NAME])
    return before not in (None, section.model)


def _count_reply(section: Section, message: AIMessage, outcomes: Sequence[ToolOutcome]) -> None:
    if not section.replies or section.replies[-1]["turn"] != section.turn:
        section.replies = [*section.replies[1 - _REPLIES :], {"turn": section.turn, "length": 0, "calls": {}}]
    reply, tallies = section.replies[-1], ToolTallies(section.tallies)
    reply["length"] += len(text_of(message.content))
    for outcome in outcomes:
        if count_outcome(reply["calls"], outcome):
            tallies.record(outcome.name, outcome.input, outcome.state, turn=section.turn, step=section.total_steps)


def count_outcome(calls: dict[str, Any], outcome: ToolOutcome) -> bool:
    """Add an outcome to a count by tool and state. One that was cancelled says nothing about the tool, and is none."""
    if outcome.state == "output-error" and not outcome.executed:
        return False
    if (name := tool_key(outcome.name)) in calls or len(calls) < MAX_TOOLS:
        states = calls.setdefault(name, {})
        states[storable_text(outcome.state)] = states.get(outcome.state, 0) + 1
    return True
