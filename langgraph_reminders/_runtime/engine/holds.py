"""Holding a batch of tool calls: which calls a hold lets by, and why holds can't go on for ever."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from langchain_core.messages import AIMessage, ToolMessage

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.events import Refusal
from langgraph_reminders._runtime.engine.offer import Offer
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.ledger.schema import Hold
from langgraph_reminders._runtime.transcript.held import REFUSAL_PREFIX, held_result
from langgraph_reminders._runtime.transcript.history import mark_of
from langgraph_reminders._runtime.transcript.record import parts_of, record_of, strings
from langgraph_reminders._runtime.words.fingerprint import fingerprint, storable_text
from langgraph_reminders._runtime.words.outcome import ToolRequest
from langgraph_reminders._runtime.words.tallies import tool_key

MAX_IN_A_ROW = 20
MAX_REFUSALS = 5
_REMEMBERED = 100


def call_digest(key: str, request: ToolRequest) -> str:
    return fingerprint(key, request.name, request.input)


def clearance_of(request: ToolRequest) -> str:
    """Return what one call is cleared under. An edit of it, or the same call made again, is another."""
    return call_digest(request.call_id, request)


def _said(offer: Offer) -> str:
    """A rule that asks goes on to the person, whatever it has to say by then."""
    return "" if offer.ctx.reminder.enforce == "ask" else offer.digest


def _hold_mark(call: str, said: object) -> str:
    return fingerprint(call, said)[:8] + " "


class Passes:
    """Which calls of one batch may go by the reminders that object to them.

    A hold is advice, so it lets one call by: the one that it held or, unless it knows that a call breaks its rule,
    another call of that tool. It lets none by if it now has something else to say.
    """

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._used: Counter[tuple[str, str]] = Counter()

    def lets_by(self, offer: Offer) -> Refusal | None:
        """Return why a call is not held. For a rule that asks, that means that a person must decide."""
        boundary, section, ctx, said = self._boundary, self._boundary.ledger.section, offer.ctx, _said(offer)
        request = ctx.tool_request
        if request is None or ctx.reminder.enforce == "deny":
            return None
        if boundary.run.rechecks:
            return "unchanged", "has been asked about this batch already"
        if section.held_in_a_row >= MAX_IN_A_ROW:
            return "cap", f"stops holding, after {MAX_IN_A_ROW} holds in a row"
        call, tool = call_digest(ctx.key, request), tool_key(request.name)
        fresh = [
            hold.get("call", "")
            for hold in section.holds
            if hold["fresh"] and (hold["name"], hold["tool"], hold.get("said", said)) == (ctx.key, tool, said)
        ]
        if self._used[call, said] < max(fresh.count(call), _hold_mark(call, said) in _in_context(boundary)):
            self._used[call, said] += 1
            return "unchanged", "has held this very call, and that hold is in context"
        made_again = Counter(call_digest(ctx.key, other) for other in boundary.news.requests)
        if not ctx.verdict and self._used[ctx.key + tool, said] < (Counter(fresh) - made_again).total():
            self._used[ctx.key + tool, said] += 1
            return "cap", "has held this tool already, and no call has run since"
        return None


def _in_context(boundary: Boundary) -> str:
    """Return the marks of the latest holds that the model can see. The history is read only after it was cut."""
    section, history = boundary.ledger.section, boundary.history
    if not section.held and any(reminder.key in section.entries for reminder in boundary.roster.at["tool-call"]):
        records = (record_of(history[index].additional_kwargs) for index in range(history.cutoff, len(history)))
        _remember(
            boundary,
            [
                _hold_mark(call, part.get("digest"))
                for record in records
                if record and record.get("scope") == boundary.ledger.scope
                for call in strings(record.get("held"))
                for part in parts_of(record)
                if part.get("target") == "tool-call"
            ],
        )
    return section.held


def _remember(boundary: Boundary, marks: Sequence[str]) -> None:
    section = boundary.ledger.section
    section.held = " ".join([*section.held.split(), *map(str.strip, marks)][-_REMEMBERED:]) + " "


def catch_up(boundary: Boundary) -> None:
    """Bring the holds up to date with what was just observed."""
    section, news = boundary.ledger.section, boundary.news
    turn = news.turn_before
    if news.removed:
        section.held = ""
    if news.rewound and section.turn_steps == 0:
        section.holds, section.held_in_a_row, section.refusals = [], 0, 0
    for call in news.calls:
        if call.turn != turn:
            end_turn(boundary)
        turn, section.cleared = call.turn, {}
        has_run = any(outcome.executed for outcome in call.outcomes)
        for hold in section.holds:
            hold["fresh"] &= not has_run
            hold["open"] &= all(tool_key(outcome.name) != hold["tool"] for outcome in call.outcomes)
        section.holds = [hold for hold in section.holds if hold["fresh"] or hold["open"]]
        if has_run:
            section.held_in_a_row = section.refusals = 0
        else:
            section.refusals += any(str(outcome.message.id).startswith(REFUSAL_PREFIX) for outcome in call.outcomes)
    if section.turn != turn:
        end_turn(boundary)


def end_turn(boundary: Boundary) -> None:
    """Report each tool that was never called again, under the reminder that first held it."""
    section = boundary.ledger.section
    for tool, hold in {hold["tool"]: hold for hold in reversed(section.holds) if hold["open"]}.items():
        boundary.report(kind="abandoned", name=hold["name"], target="tool-call", tool=tool, call_id=hold.get("call_id"))
    section.holds, section.held_in_a_row, section.refusals = [], 0, 0


def is_enforcing(setup: Setup, ledger: Ledger) -> bool:
    """Return whether a call needs clearance. That a source has enforced rules is known only from the ledger."""
    sources = (item.key for item in setup.reminders if item.is_source) if setup.has_sources else ()
    return setup.roster.enforces or any(key in ledger.section.memory for key in sources)


def needs_check(boundary: Boundary) -> bool:
    """Return whether the history ends in calls to ask the reminders about. An enforced rule takes nothing on trust."""
    setup, ledger = boundary.setup, boundary.ledger
    asking = boundary.last_said if boundary.news.requests and setup.can_hold else None
    return asking is not None and (is_enforcing(setup, ledger) or ledger.section.checked != mark_of(asking))


def clear(boundary: Boundary, unheeded: Sequence[Offer]) -> None:
    """Record that the batch has passed the enforced rules, but for the calls that a person has yet to approve."""
    section, questions = boundary.ledger.section, dict[str, list[str]]()
    approved = section.cleared if boundary.run.rechecks else {}
    for ctx, text, *_ in unheeded:
        if ctx.tool_request and ctx.enforces and approved.get(clearance_of(ctx.tool_request)) != "":
            questions.setdefault(clearance_of(ctx.tool_request), []).append(storable_text(text))
    calls = map(clearance_of, boundary.news.requests if boundary.roster.enforces else ())
    section.cleared = {call: "\n".join(questions.get(call, ())) for call in calls}


def remember(boundary: Boundary, offers: Sequence[Offer]) -> None:
    """Note the calls that these offers held, or would have held if they were not withheld."""
    calls = [(offer, request) for offer in offers if (request := offer.ctx.tool_request)]
    if calls:
        _in_context(boundary)
        _remember(boundary, [_hold_mark(call_digest(offer.ctx.key, call), _said(offer)) for offer, call in calls])


def hold(boundary: Boundary, asking: AIMessage, offers: Sequence[Offer]) -> None:
    """Answer every call of the batch, and move on to the boundary after those answers."""
    section, requests = boundary.ledger.section, boundary.news.requests
    boundary.held = _held_results(boundary, asking)
    boundary.history = replace(boundary.history, entries=[*boundary.history.entries, *boundary.held])
    boundary.observe()
    catch_up(boundary)
    new = [
        _hold_of(offer.ctx.key, call, fresh=True, call=call_digest(offer.ctx.key, call), said=_said(offer))
        for offer in offers
        if (call := offer.ctx.tool_request)
    ]
    others = {call.name: call for call in requests if all(hold["tool"] != tool_key(call.name) for hold in new)}
    new += [_hold_of(new[0]["name"], others[tool], fresh=False) for tool in sorted(others) if new]
    section.holds = [*section.holds, *new][-max(_REMEMBERED, len(new)) :]
    section.held_in_a_row += 1
    section.refusals += any(offer.ctx.enforces for offer in offers)


def _hold_of(key: str, request: ToolRequest, **details: Any) -> Hold:
    hold: Any = {"name": key, "tool": tool_key(request.name), "open": True, "call_id": storable_text(request.call_id)}
    return cast(Hold, hold | details)


def _held_results(boundary: Boundary, asking: AIMessage) -> list[ToolMessage]:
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
