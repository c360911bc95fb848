"""What each of the model's messages adds to the counts."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage

from langgraph_reminders._runtime.ledger.schema import Counts
from langgraph_reminders._runtime.transcript.fold import text_of
from langgraph_reminders._runtime.transcript.tokens import reported_usage
from langgraph_reminders._runtime.words.outcome import ToolOutcome
from langgraph_reminders._runtime.words.reminder import MAX_NAME
from langgraph_reminders._runtime.words.tallies import MAX_TOOLS, ToolTallies, tool_key
from langgraph_reminders._support.fingerprint import storable_text

_REPLIES = 8


def count_step(counts: Counts, reply: AIMessage, outcomes: Sequence[ToolOutcome]) -> None:
    counts.turn_steps += 1
    if reply.tool_calls or outcomes:
        counts.batches += 1
    else:
        counts.answers += 1
    if usage := reported_usage(reply):
        counts.context_tokens = usage["total_tokens"]
    model = reply.response_metadata.get("model_name") or reply.response_metadata.get("model")
    if model and isinstance(model, str):
        counts.model = storable_text(model[:MAX_NAME])

    if not counts.replies or counts.replies[-1]["turn"] != counts.turn:
        counts.replies = [*counts.replies[1 - _REPLIES :], {"turn": counts.turn, "length": 0, "calls": {}}]
    tally = counts.replies[-1]
    tallies = ToolTallies(counts.tallies)
    tally["length"] += len(text_of(reply.content))
    for outcome in outcomes:
        if count_outcome(tally["calls"], outcome):
            tallies.record(outcome.name, outcome.input, outcome.state, turn=counts.turn, step=counts.steps)


def count_usage(counts: Counts, attempt: AIMessage) -> None:
    """Add the tokens of one model call, whether or not what it wrote stands."""
    if usage := reported_usage(attempt):
        for kind in ("input_tokens", "output_tokens", "total_tokens"):
            counts.usage[kind] = counts.usage.get(kind, 0) + usage[kind]
        for kind in filter(usage.get, ("cache_read", "cache_creation")):
            counts.cached[kind] = counts.cached.get(kind, 0) + usage[kind]


def count_outcome(calls: dict[str, Any], outcome: ToolOutcome) -> bool:
    """Add an outcome to a count by tool and state. One that was cancelled says nothing about the tool, and is none."""
    if outcome.state == "output-error" and not outcome.executed:
        return False
    if (name := tool_key(outcome.name)) in calls or len(calls) < MAX_TOOLS:
        states = calls.setdefault(name, {})
        states[storable_text(outcome.state)] = states.get(outcome.state, 0) + 1
    return True
