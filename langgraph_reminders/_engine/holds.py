"""Holding a batch of tool calls: what stands in for their results, and why holds can't go on for ever."""

from langchain_core.messages import AIMessage, ToolMessage

from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._core.outcome import ToolRequest
from langgraph_reminders._core.tallies import tool_key
from langgraph_reminders._engine.boundary import Boundary
from langgraph_reminders._engine.events import Reason
from langgraph_reminders._messages.held import held_result
from langgraph_reminders._messages.history import mark_of
from langgraph_reminders._messages.record import record_of, strings

MAX_IN_A_ROW = 20

UNWIRED = """\
A tool ran before the "tool-call" reminders could hold it. After your model node, add `post_model`, and use `route`
in place of `tools_condition`:

    builder.add_node("post_model", reminders.post_model)
    builder.add_edge("model", "post_model")
    builder.add_conditional_edges("post_model", reminders.route)  # to "tools", "model" or END"""


class UnwiredError(ValueError):
    """The graph runs its tools without asking the reminders that are meant to come first."""


def call_digest(key: str, request: ToolRequest) -> str:
    return fingerprint(key, request.name, request.input)


def lets_through(boundary: Boundary, key: str, request: ToolRequest) -> tuple[Reason, str] | None:
    """Return why a reminder whose condition holds must not hold this call. A hold is advice, never a lock."""
    section, history, digest = boundary.ledger.section, boundary.history, call_digest(key, request)
    if section.held_in_a_row >= MAX_IN_A_ROW:
        return "cap", f"lets the call run, after {MAX_IN_A_ROW} holds in a row"
    if any(hold["fresh"] and (hold["name"], hold["tool"]) == (key, tool_key(request.name)) for hold in section.holds):
        return "cap", "has held this tool already, and no call has run since"
    for index, message in history.backwards(stop=history.cutoff) if key in section.entries else ():
        record = record_of(message.additional_kwargs) or {}
        if (
            digest in strings(record.get("held"))
            and record.get("scope") == boundary.ledger.scope
            and history.in_view(index)
        ):
            return "unchanged", "has held this very call, and that hold is in context"
    return None


def held_results(boundary: Boundary, asking: AIMessage) -> list[ToolMessage]:
    """Answer every call that is waiting, malformed ones too, so that the transcript stays valid."""
    malformed = [
        ToolRequest(name=call["name"] or "", input={}, call_id=call["id"])
        for call in asking.invalid_tool_calls
        if call["id"]
    ]
    return [
        held_result(boundary.setup.held_result, request, seed=fingerprint(mark_of(asking), number))
        for number, request in enumerate([*boundary.news.requests, *malformed])
    ]
