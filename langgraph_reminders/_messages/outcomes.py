"""Reading tool results: success, error or denial, and what really ran."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage

from langgraph_reminders._core.outcome import ToolOutcome, ToolState
from langgraph_reminders._messages.fold import own_text

_DENIED_KEY = "langgraph_reminders_denied"

# LangChain's human-in-the-loop middleware gives these two facts in its text only.
_REJECTION_REASON = re.compile(r"User rejected the tool call for `[^`]*` with reason: (.*)", re.DOTALL)
_EDIT_OPENING = "Note: a human reviewer replaced this tool call"
_EDIT_NOTICE = re.compile(_EDIT_OPENING + r"[^\n]{0,400}? Executed instead: (\S+) with arguments (.*)\.")
# What deepagents gives a call that was left without a result.
_CANCELLED = re.compile(r"Tool call \S+ with id \S+ (?:did not complete|was cancelled)")
_AFTER_NOTICE = re.compile(r"\s*(?:Tool response:\n?)?")


def mark_denied(message: ToolMessage, reason: str | None = None) -> ToolMessage:
    """Return a copy of a tool result that counts as `"output-denied"`, for your own approval step."""
    if not isinstance(message, ToolMessage):
        raise TypeError(f"mark_denied takes a ToolMessage, not {type(message).__name__}.")
    if reason is not None and not isinstance(reason, str):
        raise TypeError(f"mark_denied: reason must be a string or None, not {reason!r}.")
    metadata = {**message.additional_kwargs, _DENIED_KEY: {"reason": reason}}
    return message.model_copy(update={"status": "error", "additional_kwargs": metadata})


def outcome_of(message: ToolMessage) -> ToolOutcome:
    """Read a tool result as the nodes do. Without its call, `input` is empty."""
    return read_outcome({}, message)


def read_outcome(call: Mapping[str, Any], message: ToolMessage, edit: object = None) -> ToolOutcome:
    """Join a call with its result. `edit` is what a reviewer put in the call's place, if known."""
    metadata, text = message.additional_kwargs, own_text(message)
    if text.startswith(_EDIT_OPENING):
        noticed, text = _split_edit_notice(text)
        call = noticed or call
    ran = edit if edit is not None and isinstance(edit, Mapping) else call
    arguments = ran.get("args")

    failed = message.status == "error" or (message.artifact is not None and _exited_badly(message.artifact))
    state: ToolState = "output-error" if failed else "output-available"
    decision = reason = None
    if metadata:
        data = metadata.get("lc_data") if metadata.get("lc_source") == "hitl_interrupt_decision" else None
        decision = data.get("decision") if isinstance(data, dict) else None
        if isinstance(denial := metadata.get(_DENIED_KEY), dict):
            state, reason = "output-denied", denial.get("reason")
        elif decision == "reject":
            state, reason = "output-denied", (found := _REJECTION_REASON.match(text)) and found[1]
    cancelled = state == "output-error" and _CANCELLED.match(text)
    return ToolOutcome(
        name=str(ran.get("name") or message.name or "unknown"),
        input=arguments if isinstance(arguments, (dict, Mapping)) else {},  # `dict` is the quicker test.
        state=state,
        output=text if state == "output-available" else None,
        error_text=text if state == "output-error" else None,
        reason=reason,
        artifact=message.artifact,
        executed=state != "output-denied" and decision != "respond" and not cancelled,
        message=message,
    )


def with_state(outcome: ToolOutcome, state: ToolState) -> ToolOutcome:
    if state == outcome.state:
        return outcome
    text = outcome.text
    return replace(
        outcome,
        state=state,
        output=text if state == "output-available" else None,
        error_text=text if state == "output-error" else None,
        reason=text if state == "output-denied" else None,
        executed=outcome.executed and state != "output-denied",
    )


def _exited_badly(artifact: object) -> bool:
    code = artifact.get("exit_code") if isinstance(artifact, Mapping) else getattr(artifact, "exit_code", None)
    return isinstance(code, int) and code != 0


def _split_edit_notice(text: str) -> tuple[dict[str, Any] | None, str]:
    if notice := _EDIT_NOTICE.match(text):
        try:
            return {"name": notice[1], "args": json.loads(notice[2])}, _AFTER_NOTICE.sub("", text[notice.end() :], 1)
        except (ValueError, RecursionError):
            pass
    return None, text
