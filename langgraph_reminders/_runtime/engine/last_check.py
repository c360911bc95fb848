"""Checking the enforced rules once more as a tool starts, on the arguments that it really gets."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import takewhile

from langchain_core.messages import ToolCall, ToolMessage

from langgraph_reminders._runtime.engine.arguments import request_for
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.holds import call_key
from langgraph_reminders._runtime.engine.offer import Offer, ask, unchecked
from langgraph_reminders._runtime.engine.remind import prepare
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.outcomes import REFUSED_KEY, mark_denied
from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._support.steps import Steps


class LastCheck:
    """Judges the calls of one batch. Its ledger is a copy, which is never stored.

    Args:
        passed: The calls that the rules passed earlier in this very run, as they were then. A call that has been
            edited since is not among them. After a pause for a person, none is.

    Attributes:
        questions: What a person has yet to be asked about each call.
        approved: The calls that a person has allowed, and whether they edited each.
        events: What has yet to be reported.
    """

    def __init__(self, setup: Setup, run: RunInputs, ledger: Ledger, passed: Collection[str] = ()) -> None:
        self.setup = setup
        self.run = run
        self._ledger = ledger
        self._passed = passed
        self._offers: dict[str, list[Offer]] = {}
        self._is_prepared = False
        self.questions = dict(ledger.section.calls.questions)
        self.approved = dict(ledger.section.calls.approved)
        self.events: list[ReminderEvent] = []

    @cached_property
    def _boundary(self) -> Boundary:
        return Boundary(self.setup, self.run, self._ledger)

    def awaits_last_reply(self) -> bool:
        """Return whether the last reply is the one with which our last step ended, and it makes calls."""
        cursor = self._ledger.section.cursor
        since = takewhile(lambda found: found[0] >= cursor.seen, History(self.run.messages).replies())
        return cursor.awaited == "calls" and len(list(since)) <= 1

    def find_questions(self, calls: Sequence[ToolCall]) -> Steps[None]:
        """A node between the model and the tools may have changed or added a call. A question that was put stands."""
        if any(call_key(call) in self.questions for call in calls):
            return
        for call in calls:
            if question := (yield from self.question_about(call)):
                self.questions[call_key(call)] = question

    def question_about(self, call: ToolCall) -> Steps[str]:
        """Return what a person would have to allow, unless a rule denies the call whatever they say."""
        objections = yield from self._objections(call)
        if any(offer.ctx.reminder.enforce == "deny" for offer in objections):
            return ""
        return "\n".join(offer.text for offer in objections)

    def reason_against(self, call: ToolCall, asked_elsewhere: Collection[str] = ()) -> Steps[str]:
        """Return why the call must not run, or nothing. A subagent asks about the rules in `asked_elsewhere`."""
        is_approved = call_key(call) in self.approved
        standing = [
            offer
            for offer in (yield from self._objections(call))
            if offer.ctx.reminder.enforce == "deny" or not (is_approved or offer.ctx.name in asked_elsewhere)
        ]
        for offer in standing:
            id = fingerprint(self.run.thread_id, offer.ctx.name, call_key(call))
            offer.ctx.report("fired", text=offer.text, tokens=offer.tokens, firing_id=id)
        self._collect_events()
        return "\n".join(dict.fromkeys(offer.text for offer in standing))

    def refusal(self, call: ToolCall, reason: str) -> ToolMessage:
        """Return a result that says nothing of the rule, as people see it. The next aside gives the reason."""
        result = ToolMessage(
            self.setup.wording.held_result,
            id=f"refusal-{fingerprint(call_key(call), len(self.run.messages))}",
            name=call["name"],
            tool_call_id=call["id"] or "",
            additional_kwargs={REFUSED_KEY: True},
        )
        return mark_denied(result, reason)

    def _objections(self, call: ToolCall) -> Steps[list[Offer]]:
        key = call_key(call)
        if key in self._passed or not self.setup.can_enforce:
            return []
        if key not in self._offers:
            self._offers[key] = yield from self._ask_rules(call)
        return self._offers[key]

    def _ask_rules(self, call: ToolCall) -> Steps[list[Offer]]:
        boundary = self._boundary
        if not self._is_prepared:
            yield from prepare(boundary)
            self._is_prepared = True
            # The next step observes these messages again, and reports what they decide.
            boundary.events[:] = [event for event in boundary.events if event.kind == "error"]
        request = request_for(boundary, call)
        offers = [unchecked(Context(boundary, source, "tool-call", request)) for source in boundary.failing_sources]
        for reminder in boundary.roster.at["tool-call"]:
            ctx = Context(boundary, reminder, "tool-call", request)
            if ctx.enforces and (offer := (yield from ask(ctx))):
                offers.append(offer)
        self._collect_events()
        return offers

    def _collect_events(self) -> None:
        if self._is_prepared:
            self.events += self._boundary.events
            self._boundary.events.clear()
