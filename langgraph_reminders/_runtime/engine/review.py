"""Asking a person about the calls that the model insists on, in the words of LangChain's approval middleware."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import ToolCall, ToolMessage
from langgraph.types import interrupt

from langgraph_reminders._compat.langchain import reviewer_metadata
from langgraph_reminders._compat.langgraph import forget_resume_value
from langgraph_reminders._runtime.engine.holds import call_key
from langgraph_reminders._runtime.engine.last_check import LastCheck
from langgraph_reminders._runtime.transcript.outcomes import mark_denied
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.fragments import unquoted
from langgraph_reminders._support.steps import Steps

_DECISIONS = ("approve", "edit", "reject", "respond")


class Reviewed(NamedTuple):
    calls: list[ToolCall]
    """The calls that are still to run, as the person has left them."""
    answers: list[ToolMessage]
    """The results that the person gave in the others' place."""


def review(check: LastCheck, calls: Sequence[ToolCall]) -> Steps[Reviewed]:
    """Interrupt until each question about these calls is decided. `check` then knows what was approved."""
    reviewed = Reviewed(list(calls), [])
    edited: set[str] = set()
    while asked := [call for call in reviewed.calls if call_key(call) in check.questions]:
        decisions = _decisions(check, interrupt(_payload(asked, check.questions)), len(asked))
        for call, decision in zip(asked, decisions, strict=True):
            key = call_key(call)
            check.questions.pop(key, None)
            if decision["type"] == "approve":
                check.approved[key] = key in edited
            elif decision["type"] == "edit":
                action = decision["edited_action"]
                changed: ToolCall = {**call, "name": action["name"], "args": action["args"]}
                reviewed.calls[reviewed.calls.index(call)] = changed
                edited.add(call_key(changed))
                if question := (yield from check.question_about(changed)):
                    check.questions[call_key(changed)] = question
                else:
                    check.approved[call_key(changed)] = True
            else:
                reviewed.calls.remove(call)
                reviewed.answers.append(_answer(check, call, decision))
    return reviewed


def _payload(asked: Sequence[ToolCall], questions: Mapping[str, str]) -> dict[str, Any]:
    return {
        "action_requests": [
            {"name": call["name"], "args": call["args"], "description": unquoted(questions[call_key(call)])}
            for call in asked
        ],
        "review_configs": [{"action_name": call["name"], "allowed_decisions": list(_DECISIONS)} for call in asked],
    }


def _decisions(check: LastCheck, response: object, count: int) -> Sequence[Mapping[str, Any]]:
    decisions = read(response, "decisions")
    if isinstance(decisions, list | tuple) and len(decisions) == count and all(map(_is_sound, decisions)):
        return decisions
    forget_resume_value(check.run.config)
    raise ValueError(
        f'Resume with {{"decisions": [...]}} and one decision for each of the {count} action requests, not with '
        f'{response!r:.200}. A decision is {{"type": "approve"}}, {{"type": "reject"}} or {{"type": "respond"}} with a '
        '"message", or {"type": "edit"} with an "edited_action" that has a "name" and "args".'
    )


def _is_sound(decision: object) -> bool:
    kind = decision.get("type") if isinstance(decision, Mapping) else None
    if kind == "edit":
        action = read(decision, "edited_action")
        return (
            isinstance(action, Mapping) and isinstance(action.get("name"), str) and isinstance(action.get("args"), dict)
        )
    if kind == "respond":
        return isinstance(read(decision, "message"), str)
    return kind in _DECISIONS


def _answer(check: LastCheck, call: ToolCall, decision: Mapping[str, Any]) -> ToolMessage:
    """Return the result that a person gives in the tool's place."""
    message = decision.get("message")
    is_rejected = decision["type"] == "reject"
    rejection = f"A person rejected this call, so it did not run. Don't make it again. {message or ''}".strip()
    result = ToolMessage(
        rejection if is_rejected else message,
        id=f"decision-{call_key(call)}-{len(check.run.messages)}",
        name=call["name"],
        tool_call_id=call["id"] or "",
        additional_kwargs=reviewer_metadata(decision["type"]),
    )
    return mark_denied(result, str(message) if message else None) if is_rejected else result
