"""Reading tool results: success, error or denial, and what really ran."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage
from pydantic import InstanceOf

from langgraph_reminders._compat import deepagents, langchain
from langgraph_reminders._runtime.transcript.errors_in_text import reports_failure
from langgraph_reminders._runtime.transcript.fold import own_text
from langgraph_reminders._runtime.transcript.held import NO_RESULT, is_held
from langgraph_reminders._runtime.transcript.record import read, strings
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier, ToolOutcome, ToolState
from langgraph_reminders._support.arguments import checked

DELEGATED_KEY = "langgraph_reminders_delegated"
_DENIED_KEY = "langgraph_reminders_denied"
RAN_KEY = "langgraph_reminders_ran"
"""On a result: the `name` and `args` that the tool ran with, where someone had changed the model's."""
REFUSED_KEY = "langgraph_reminders_refused"
"""On a result: a rule stopped the call as its tool started. The model is given the denial's reason in a reminder."""


@checked
def mark_denied(
    message: InstanceOf[ToolMessage],
    reason: str | None = None,
) -> ToolMessage:
    """Return a copy of a tool result that counts as `"output-denied"`, for your own approval step."""
    metadata = {**message.additional_kwargs, _DENIED_KEY: {"reason": reason}}
    return message.model_copy(update={"status": "error", "additional_kwargs": metadata})


def outcome_of(message: ToolMessage) -> ToolOutcome:
    """Read a tool result as the nodes do. Without its call, `input` is empty."""
    return classified(read_outcome({}, message), None)


def classified(outcome: ToolOutcome, classify: OutcomeClassifier | None) -> ToolOutcome:
    """Apply the application's verdict on an outcome. Where it has none, see whether the text reports a failure."""
    verdict = classify(outcome) if classify else None
    if isinstance(verdict, ToolOutcome):
        return verdict
    if verdict is None and outcome.succeeded and reports_failure(outcome):
        verdict = "output-error"
    return with_state(outcome, verdict or outcome.state)


def read_outcome(
    call: Mapping[str, Any], message: ToolMessage, edit: object = None, *, is_reviewed: bool = False
) -> ToolOutcome:
    """Join a call with its result. `edit` is what a reviewer put in the call's place, if known."""
    noticed, text = langchain.split_edit_notice(own_text(message), is_reviewed=is_reviewed)
    edit = message.additional_kwargs.get(RAN_KEY, edit)
    ran = edit if isinstance(edit, Mapping) else noticed or call
    arguments = ran.get("args")
    decision = langchain.reviewer_decision(message.additional_kwargs)

    state: ToolState = "output-error" if message.status == "error" or _exited_badly(message) else "output-available"
    reason = None
    if isinstance(denial := message.additional_kwargs.get(_DENIED_KEY), dict):
        state = "output-denied"
        reason = denial.get("reason")
    elif decision == "reject":
        state = "output-denied"
        reason = langchain.rejection_reason(text)
    elif message.status == "error" and (langchain.DENIED.match(text) or deepagents.DENIED.match(text)):
        state = "output-denied"
        reason = text
    is_cancelled = (
        is_held(message) or text == NO_RESULT or deepagents.CANCELLED.match(text) or langchain.CANCELLED.match(text)
    )
    delegated = message.additional_kwargs.get(DELEGATED_KEY)
    return ToolOutcome(
        name=str(ran.get("name") or message.name or "unknown"),
        input=arguments if isinstance(arguments, Mapping) else {},
        state=state,
        output=text if state == "output-available" else None,
        error_text=text if state == "output-error" else None,
        reason=reason,
        artifact=message.artifact,
        executed=state != "output-denied" and decision != "respond" and not (is_cancelled and state == "output-error"),
        delegated=None if delegated is None else strings(delegated),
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


def _exited_badly(message: ToolMessage) -> bool:
    code = read(message.artifact, "exit_code")
    return isinstance(code, int) and code != 0
