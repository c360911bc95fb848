"""Holding tool calls: which calls a hold lets by, and why holds can't go on for ever."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._compat.langchain import reviewer_decision
from langgraph_reminders._migration import earlier_hold
from langgraph_reminders._runtime.engine.arguments import request_for
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.events import Refusal
from langgraph_reminders._runtime.engine.offer import Offer
from langgraph_reminders._runtime.transcript.outcomes import REFUSED_KEY
from langgraph_reminders._runtime.transcript.record import parts_of, strings
from langgraph_reminders._runtime.words.outcome import Objection, ToolRequest
from langgraph_reminders._runtime.words.tallies import MAX_TOOLS, tool_key
from langgraph_reminders._support.fingerprint import fingerprint, storable_text

MAX_REFUSALS = 5
"""The turn ends when one step, or one call, has been refused this often."""
MAX_REFUSALS_OF_A_TOOL = 25
"""It also ends when a tool has been refused this often without running, whatever its arguments were."""
_AT_THE_TOOL = "*"


def call_digest(key: str, request: ToolRequest) -> str:
    return fingerprint(key, request.name, request.input)


def call_key(call: Mapping[str, Any]) -> str:
    """Identify a call as it is stored. An edit of it, or the same call made again, is another."""
    return fingerprint(call.get("id") or "", call["name"], call["args"])


class _Hold(NamedTuple):
    key: str
    tool: str
    said: str
    call: str


def _hold_of(offer: Offer, request: ToolRequest) -> _Hold:
    # A rule that asks goes on to the person, whatever it has to say by then.
    said = "" if offer.ctx.reminder.enforce == "ask" else offer.digest
    return _Hold(offer.ctx.key, request.name, said, call_digest(offer.ctx.key, request))


class Holds:
    """The holds of one step.

    A hold is advice, so it lets one call by: the one that it held or, unless it knows that a call breaks its rule,
    another call of that tool. It lets none by if it now has something else to say.
    """

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._held: Counter[_Hold] = Counter()
        self._used: Counter[_Hold] = Counter()
        self._refusals = 0

    def lets_by(self, offer: Offer) -> Refusal | None:
        """Return why a call is not held. For a rule that asks, that means that a person must decide."""
        ctx = offer.ctx
        request = offer.ctx.tool_request
        if request is None or ctx.reminder.enforce == "deny":
            return None
        if ctx.reminder.enforce == "ask" and self._was_rejected(request):
            ctx.objection = Objection(final=True)
            return None
        hold = _hold_of(offer, request)
        allowed = self._held[hold]
        as_written = earlier_hold(hold.key, self._boundary.last_said, request.call_id)
        if self._is_in_context(hold) or self._is_in_context(hold._replace(call=as_written)):
            allowed = max(allowed, 1)
        if self._used[hold] < allowed:
            self._used[hold] += 1
            return "unchanged", "has held this very call, and that hold is in context"
        if ctx.objection is None and (spare := self._spare_hold(hold)):
            self._used[spare] += 1
            return "cap", "has held this tool already, and no call has run since"
        return None

    def _spare_hold(self, hold: _Hold) -> _Hold | None:
        """Return a hold of the same tool whose own call the model has not made again: it has corrected it."""
        reply = self._boundary.last_said
        calls = reply.tool_calls if reply else ()
        made_again = Counter(call_digest(hold.key, request_for(self._boundary, call)) for call in calls)
        for earlier, count in self._held.items():
            is_alike = earlier._replace(call=hold.call) == hold
            if is_alike and count > max(self._used[earlier], made_again[earlier.call]):
                return earlier
        return None

    def _is_in_context(self, hold: _Hold) -> bool:
        return any(
            hold.call in strings(record.get("held"))
            and (not hold.said or any(part.get("digest") == hold.said for part in parts_of(record)))
            for _, record in self._boundary.context.records()
        )

    def _was_rejected(self, request: ToolRequest) -> bool:
        """A person's "no" settles a call for the turn."""
        history = self._boundary.history
        turn = takewhile(lambda item: not history.starts_turn(item[0]), history.backwards())
        for outcome in history.outcomes(turn):
            if outcome.name == request.name and reviewer_decision(outcome.message.additional_kwargs) == "reject":
                rejected = request_for(self._boundary, {"name": outcome.name, "args": outcome.input})
                if rejected.input == request.input:
                    return True
        return False

    def note(self, objections: Sequence[Offer], requests: Sequence[ToolRequest]) -> None:
        """Remember what became of an attempt's calls."""
        calls = self._boundary.ledger.section.calls
        held = [(offer, request) for offer in objections if (request := offer.ctx.tool_request)]
        self._used.clear()
        self._held.update(_hold_of(offer, request) for offer, request in held)
        for request in requests:
            calls.open.pop(tool_key(request.name), None)
        for offer, request in held:
            calls.open.setdefault(
                tool_key(request.name), [storable_text(offer.ctx.key), storable_text(request.call_id)]
            )
        if held and not waits_only_for_its_batch(objections, requests):
            for request in requests[:MAX_TOOLS]:  # The rest of the batch is held with them.
                first = storable_text(held[0][0].ctx.key)
                calls.open.setdefault(tool_key(request.name), [first, storable_text(request.call_id)])

        refused = {_refusal_mark(request): request for offer, request in held if offer.ctx.enforces}
        self._refusals += bool(refused)
        for mark, request in list(refused.items())[:MAX_REFUSALS]:
            calls.refused.setdefault(tool_key(request.name), []).append(mark)

    def must_give_up(self, objections: Sequence[Offer], requests: Sequence[ToolRequest]) -> bool:
        """Return whether the model is going round in circles, in this step or over several with look-ups between."""
        refused = self._boundary.ledger.section.calls.refused
        stopped = [offer.ctx.tool_request for offer in objections if offer.ctx.enforces]
        for request in requests:
            marks = refused.get(tool_key(request.name), [])
            if marks.count(_AT_THE_TOOL) >= MAX_REFUSALS:
                return True
            is_stopped = any(other and other.call_id == request.call_id for other in stopped)
            if is_stopped and (
                marks.count(_refusal_mark(request)) >= MAX_REFUSALS or len(marks) >= MAX_REFUSALS_OF_A_TOOL
            ):
                return True
        return self._refusals >= MAX_REFUSALS


def _refusal_mark(request: ToolRequest) -> str:
    return fingerprint(request.input)[:6]


def out_of_attempts(offer: Offer) -> Refusal | None:
    """At a step's last attempt, only an enforced rule can still stop it."""
    return None if offer.ctx.enforces else ("cap", "stops objecting, as the step has no attempt left")


def waits_only_for_its_batch(objections: Sequence[Offer], requests: Sequence[ToolRequest]) -> bool:
    """Return whether each call that is held waits for a look-up, and the batch makes one that nothing objects to."""
    held = {offer.ctx.tool_request.call_id for offer in objections if offer.ctx.tool_request}
    allowed = {request.name for request in requests if request.call_id not in held}
    return all(offer.ctx.objection and allowed.intersection(offer.ctx.objection.waits_for) for offer in objections)


def note_questions(boundary: Boundary, reply: AIMessage, unheeded: Sequence[Offer]) -> list[str]:
    """Store what a person must be asked about the reply's calls, and return the keys of the calls that may just run.

    A node runs again from its start on resume. A rule that no longer asked by then would lose the person's "no".
    """
    questions: dict[str, list[str]] = {}
    for offer in unheeded:
        if offer.ctx.enforces and offer.ctx.tool_request:
            questions.setdefault(offer.ctx.tool_request.call_id, []).append(storable_text(offer.text))
    calls = boundary.ledger.section.calls
    calls.approved = {}
    calls.questions = {
        call_key(call): "\n".join(questions[id]) for call in reply.tool_calls if (id := call["id"]) in questions
    }
    if not boundary.setup.can_enforce:
        return []
    return [call_key(call) for call in reply.tool_calls if call["id"] not in questions]


def catch_up(boundary: Boundary) -> None:
    """Bring the holds up to date with what was just observed."""
    section = boundary.ledger.section
    turn = boundary.news.turn_before
    if boundary.news.rewound and section.counts.turn_steps == 0:
        section.calls.open = {}
        section.calls.refused = {}
    for step in boundary.news.steps:
        if step.turn != turn:
            end_turn(boundary)
        turn = step.turn
        for outcome in step.outcomes:
            if outcome.executed:
                section.calls.refused.pop(tool_key(outcome.name), None)
            elif REFUSED_KEY in outcome.message.additional_kwargs:
                section.calls.refused.setdefault(tool_key(outcome.name), []).append(_AT_THE_TOOL)
    if section.counts.turn != turn:
        end_turn(boundary)


def end_turn(boundary: Boundary) -> None:
    """Report each tool that was never called again, under the reminder that first held it."""
    calls = boundary.ledger.section.calls
    for tool, (name, call_id) in calls.open.items():
        boundary.report(kind="abandoned", name=name, target="tool-call", tool=tool, call_id=call_id or None)
    calls.open = {}
    calls.refused = {}
