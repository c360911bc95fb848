"""After the model has written: whether its attempt stands, and what it is told if not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._compat.providers import has_open_server_call, is_paused, is_refusal, signs_any
from langgraph_reminders._runtime.engine import expectations, holds
from langgraph_reminders._runtime.engine.arguments import request_for
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.deliver import send_back, settle
from langgraph_reminders._runtime.engine.evaluate import Due, Evaluation, run_observers
from langgraph_reminders._runtime.engine.framing import ECHO, waited_for_look_up
from langgraph_reminders._runtime.engine.limits import refusal
from langgraph_reminders._runtime.engine.offer import Offer
from langgraph_reminders._runtime.ledger.counts import count_usage
from langgraph_reminders._runtime.ledger.schema import Deferred
from langgraph_reminders._runtime.transcript.echo import has_echo, without_echo
from langgraph_reminders._runtime.transcript.fold import Note, own_text
from langgraph_reminders._runtime.transcript.held import held_results, with_call_ids, without_calls
from langgraph_reminders._runtime.transcript.render import wrap_reminder
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.outcome import ToolRequest
from langgraph_reminders._support.fingerprint import storable_text
from langgraph_reminders._support.steps import Steps

MAX_ATTEMPTS = 10
"""The most model calls of one step. Advice no longer objects to the last, and an enforced rule ends the turn."""

Secrecy = Literal["nothing", "calls", "all"]
"""What of an attempt people must not see until it stands."""


class Attempt(NamedTuple):
    """What one model call came to."""

    message: AIMessage
    is_structured: bool = False
    """It is a structured answer, so a call in it that has that form is no call of a tool."""
    answered: frozenset[str] = frozenset()
    """The ids of its calls that no tool will get."""
    is_stored: bool = True
    """Whether the caller gets the message, and not only what was parsed from it."""


@dataclass
class Ruling:
    """
    Attributes:
        reply: What stands, if the step ends here.
        sent_back: The attempt that did not stand, a result for each of its calls, and the objections.
        leaves_answer: People are to go on seeing the answer that was sent back.
        passed: A digest of each call that no enforced rule objects to.
    """

    reply: AIMessage | None = None
    sent_back: list[BaseMessage] = field(default_factory=list)
    leaves_answer: bool = False
    passed: list[str] = field(default_factory=list)


class Judge:
    """Asks the `"tool-call"` and `"finish"` reminders about each attempt of one step."""

    def __init__(self, boundary: Boundary) -> None:
        self.boundary = boundary
        self._holds = holds.Holds(boundary)
        self._has_echoed = False
        self._unjudged: set[str] = set()

    def secrecy(self) -> Secrecy:
        boundary = self.boundary
        targets: tuple[Target, ...] = ("finish", "tool-call")
        armed = [
            (reminder, target)
            for target in targets
            for reminder in boundary.roster.at[target]
            if reminder not in boundary.withheld and not refusal(boundary, reminder, target)
        ]
        if any(reminder.withdraws_at(target) for reminder, target in armed):
            return "all"
        return "calls" if armed or boundary.failing_sources else "nothing"

    def rule_on(self, attempt: Attempt) -> Steps[Ruling]:
        boundary = self.boundary
        count_usage(boundary.ledger.section.counts, attempt.message)
        reply = self._tidied(attempt.message)
        calls = [call for call in reply.tool_calls if call["id"] not in attempt.answered]
        self._unjudged = {holds.call_key(call) for call in reply.tool_calls if call not in calls}
        is_answer = attempt.is_structured or self._is_answer(reply)
        boundary.judge(reply, is_answer=is_answer)
        may_retry = boundary.attempt < MAX_ATTEMPTS

        only_echoed = attempt.message.text and not reply.text and not reply.tool_calls
        if only_echoed and may_retry and not self._has_echoed:
            self._has_echoed = True
            return Ruling(sent_back=[attempt.message, send_back(boundary, [], [Note(wrap_reminder(ECHO))])])

        requests = [request_for(boundary, call) for call in calls] if boundary.can_hold else []
        if is_answer:
            yield from run_observers(boundary, [one for one in boundary.roster.at["finish"] if one.observers])
        evaluation = Evaluation(boundary, lets_by=self._holds.lets_by if may_retry else holds.out_of_attempts)
        yield from evaluation.evaluate(self._due(requests, is_answer))
        evaluation.stop_for_failing_sources(requests)
        objections = evaluation.offers
        self._holds.note(objections, requests)

        if self._holds.must_give_up(objections, requests) or (objections and not may_retry):
            return (yield from self._give_up(reply, evaluation))
        if not objections:
            return (yield from self._accept(reply, evaluation, ends_turn=is_answer and not calls))
        if holds.waits_only_for_its_batch(objections, requests) and self._can_lose_calls(reply, objections):
            return (yield from self._run_look_ups(reply, evaluation))
        answered = [offer.ctx for offer in objections if offer.ctx.target == "finish"]
        leaves_answer = bool(answered and reply.text) and not any(
            ctx.reminder.withdraws_at("finish") for ctx in answered
        )
        return Ruling(sent_back=self._sent_back(reply, evaluation), leaves_answer=leaves_answer)

    def _tidied(self, reply: AIMessage) -> AIMessage:
        boundary = self.boundary
        tidied = without_echo(reply)
        if tidied is not reply:
            request = boundary.ledger.section.user.request
            index = boundary.history.locate(request["place"]) if request else None
            if index is not None and has_echo(own_text(boundary.history[index])):
                tidied = reply  # The user is asking about these tags.
        # A result must find its call, and an enforced rule must tell the calls apart.
        return with_call_ids(tidied, unique=boundary.enforces) if boundary.can_hold else tidied

    def _is_answer(self, reply: AIMessage) -> bool:
        if reply.tool_calls or reply.invalid_tool_calls:
            return any(call["name"] in self.boundary.setup.finish_tools for call in reply.tool_calls)
        return not is_paused(reply)

    def _due(self, requests: Sequence[ToolRequest], is_answer: bool) -> Iterator[Due]:
        roster = self.boundary.roster
        reply = self.boundary.last_said
        if is_answer and reply and not is_refusal(reply):
            yield from (Due(reminder, "finish") for reminder in roster.at["finish"])
        for number, request in enumerate(requests):
            yield from (Due(reminder, "tool-call", request, number) for reminder in roster.at["tool-call"])

    def _accept(self, reply: AIMessage, evaluation: Evaluation, *, ends_turn: bool) -> Steps[Ruling]:
        boundary = self.boundary
        settle(boundary, evaluation)
        passed = holds.note_questions(boundary, reply, evaluation.unheeded)
        expectations.watch_calls(boundary, evaluation.unheeded)
        for offer in evaluation.unheeded:
            if offer.ctx.target == "finish" and not offer.ctx.is_withheld:
                offer.ctx.report("unresolved", text=offer.text)
        if ends_turn:
            yield from self._end_turn()
        return Ruling(reply, passed=[key for key in passed if key not in self._unjudged])

    def _sent_back(self, reply: AIMessage, evaluation: Evaluation) -> list[BaseMessage]:
        boundary = self.boundary
        results = held_results(reply, boundary.setup.wording.held_result, boundary.seed)
        # While one of its own calls is open, the provider takes nothing but results.
        host = results.pop() if results and has_open_server_call(reply) else None
        told = [send_back(boundary, evaluation.in_order(), host=host)] if evaluation.firings or host else []
        settle(boundary, evaluation, told[0] if told else None)
        return [reply, *results, *told]

    def _can_lose_calls(self, reply: AIMessage, objections: Sequence[Offer]) -> bool:
        """Return whether the provider would take the reply back without the calls that are objected to."""
        held = [offer.ctx.tool_request.call_id for offer in objections if offer.ctx.tool_request]
        return not (self.boundary.run.provider_keeps_replies or signs_any(reply, held))

    def _run_look_ups(self, reply: AIMessage, evaluation: Evaluation) -> Steps[Ruling]:
        """The model sent the look-ups beside the calls that wait for them, so let it make just those."""
        boundary = self.boundary
        deferred = self.boundary.ledger.section.boundary.deferred
        waiting = {offer.ctx.tool_request.call_id: offer for offer in evaluation.offers if offer.ctx.tool_request}
        text = storable_text(waited_for_look_up([offer.ctx for offer in waiting.values()]))
        deferred.append(Deferred(key=evaluation.offers[0].ctx.name, target="steer", text=text, once_ids=[]))
        rest = without_calls(reply, waiting)
        boundary.judge(rest, is_answer=False)
        return (yield from self._accept(rest, evaluation, ends_turn=False))

    def _give_up(self, reply: AIMessage, evaluation: Evaluation) -> Steps[Ruling]:
        answer = self.boundary.setup.wording.last_answer
        if not isinstance(answer, str):
            raise answer
        ruling = Ruling(AIMessage(answer, id=f"refusal-{self.boundary.seed}"), self._sent_back(reply, evaluation))
        self.boundary.judge(AIMessage(answer), is_answer=True)
        yield from self._end_turn()
        return ruling

    def _end_turn(self) -> Steps[None]:
        """Nothing of ours runs after an answer, so what ends with the turn is reported now."""
        holds.end_turn(self.boundary)
        yield from expectations.end_with_answer(self.boundary)
