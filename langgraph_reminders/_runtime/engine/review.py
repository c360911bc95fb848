"""Asking a person about the calls that the model insists on, in the words of LangChain's approval middleware."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.types import interrupt

from langgraph_reminders._compat.langchain import EDITS_KEY, reviewer_metadata
from langgraph_reminders._compat.langgraph import forget_resume_value
from langgraph_reminders._runtime.engine.evaluate import Evaluation
from langgraph_reminders._runtime.engine.holds import clearance_of, is_enforcing
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.engine.step import Result, open_boundary, prepare, step
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.held import REFUSAL_PREFIX
from langgraph_reminders._runtime.transcript.history import History, mark_of
from langgraph_reminders._runtime.transcript.outcomes import mark_denied
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.fingerprint import fingerprint
from langgraph_reminders._runtime.words.fragments import unquoted
from langgraph_reminders._runtime.words.outcome import ToolRequest
from langgraph_reminders._support.steps import Steps

_DECISIONS = ("approve", "edit", "reject", "respond")


def has_questions(run: RunInputs, ledger: Ledger) -> bool:
    batch = History(run.messages).open_batch() if any(ledger.section.cleared.values()) else None
    return bool(batch and _questions(ledger, batch[2]))


def review(setup: Setup, run: RunInputs, ledger: Ledger) -> Steps[Result | None]:
    """Interrupt until each open question about the last batch is decided. The calls then meet the rules again."""
    if not has_questions(run, ledger):
        return None
    result = Result()
    while (batch := History(result.applied_to(run).messages).open_batch()) and (asked := _questions(ledger, batch[2])):
        index, original, _ = batch
        said, decisions = original, _decisions(run, interrupt(_payload(asked)), len(asked))
        for (request, _), decision in zip(asked, decisions, strict=True):
            if decision["type"] == "approve":
                ledger.section.cleared[clearance_of(request)] = ""
            elif decision["type"] == "edit":
                said = _edited(said, request, decision["edited_action"])
            else:
                result = result.then(Result(added=[_answer(said, request, decision)]))
        if said is not original:
            result = result.then(Result(replaced=(index, said)))
        later = replace(result.applied_to(run), rechecks=True)
        if History(later.messages).open_batch():
            result = result.then((yield from step(setup, later, ledger, "after_model")))
    ledger.section.seq += 1
    return result


def recheck(setup: Setup, run: RunInputs, ledger: Ledger, request: ToolRequest) -> Steps[Result | None]:
    """Refuse a call that is about to run, if an enforced rule objects to it by now. The ledger is not to be stored.

    That can be so if someone has edited or added it since the model wrote it, or it has waited for an approver.
    """
    is_cleared = ledger.section.cleared.get(clearance_of(request)) == ""
    if not is_enforcing(setup, ledger) or (is_cleared and EDITS_KEY not in run.channels):
        return None
    boundary = open_boundary(setup, replace(run, rechecks=True), ledger)
    boundary.news.requests = [request]
    yield from prepare(boundary, "after_model")
    yield from (evaluation := Evaluation(boundary)).evaluate("after_model")
    offers = [offer for firing in evaluation.firings.values() for offer in firing.offers]
    offers += () if is_cleared else evaluation.unheeded
    if not (reason := "\n".join(offer.text for offer in offers if offer.ctx.enforces)):
        return None
    id = REFUSAL_PREFIX + fingerprint(clearance_of(request), len(run.messages))
    refusal = ToolMessage(f"{setup.held_result}\n{reason}", id=id, name=request.name, tool_call_id=request.call_id)
    events = [event for event in boundary.events if event.target == "tool-call" and event.kind != "withheld"]
    return Result(added=[mark_denied(refusal, reason)], events=events)


def _questions(ledger: Ledger, requests: Sequence[ToolRequest]) -> list[tuple[ToolRequest, str]]:
    return [(request, text) for request in requests if (text := ledger.section.cleared.get(clearance_of(request)))]


def _payload(asked: Sequence[tuple[ToolRequest, str]]) -> dict[str, Any]:
    return {
        "action_requests": [
            {"name": call.name, "args": call.input, "description": unquoted(text)} for call, text in asked
        ],
        "review_configs": [{"action_name": call.name, "allowed_decisions": list(_DECISIONS)} for call, _ in asked],
    }


def _decisions(run: RunInputs, response: object, count: int) -> Sequence[Mapping[str, Any]]:
    decisions = read(response, "decisions")
    if isinstance(decisions, list | tuple) and len(decisions) == count and all(map(_is_sound, decisions)):
        return decisions
    forget_resume_value(run.config)
    raise ValueError(
        f'Resume with {{"decisions": [...]}} and one decision for each of the {count} action requests, not with '
        f'{response!r:.200}. A decision is {{"type": "approve"}}, {{"type": "reject"}} or {{"type": "respond"}} with a '
        '"message", or {"type": "edit"} with an "edited_action" that has a "name" and "args".'
    )


def _is_sound(decision: object) -> bool:
    kind, action = decision.get("type") if isinstance(decision, Mapping) else None, read(decision, "edited_action")
    if kind == "edit":
        return (
            isinstance(action, Mapping) and isinstance(action.get("name"), str) and isinstance(action.get("args"), dict)
        )
    return kind in _DECISIONS and (kind != "respond" or isinstance(read(decision, "message"), str))


def _edited(said: AIMessage, request: ToolRequest, action: Mapping[str, Any]) -> AIMessage:
    calls, asked = list(said.tool_calls), (request.call_id, request.name, request.input)
    number = [(call["id"] or "", call["name"], call["args"]) for call in calls].index(asked)  # type: ignore[arg-type]
    calls[number] = {**calls[number], "name": action["name"], "args": action["args"]}
    return said.model_copy(update={"tool_calls": calls})


def _answer(said: AIMessage, request: ToolRequest, decision: Mapping[str, Any]) -> BaseMessage:
    """Return the result that a person gives in the tool's place."""
    message, is_rejected = decision.get("message"), decision["type"] == "reject"
    rejection = f"A person rejected this call, so it did not run. Don't make it again. {message or ''}".strip()
    result = ToolMessage(
        rejection if is_rejected else message,
        id=f"decision-{fingerprint(mark_of(said), clearance_of(request))}",
        name=request.name,
        tool_call_id=request.call_id,
        additional_kwargs=reviewer_metadata(decision["type"]),
    )
    return mark_denied(result, str(message) if message else None) if is_rejected else result
