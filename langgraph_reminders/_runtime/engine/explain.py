"""A dry run that gives a verdict on every reminder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import HumanMessage

from langgraph_reminders._compat.deepagents import SUMMARY_KEY, summary_cutoff
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.events import Refusal, Verdict
from langgraph_reminders._runtime.engine.judge import Attempt, Judge
from langgraph_reminders._runtime.engine.limits import refusal
from langgraph_reminders._runtime.engine.needs import missing_keys
from langgraph_reminders._runtime.engine.remind import prepare, remind
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.ledger.schema import Verdicts
from langgraph_reminders._runtime.transcript.aside import aside_of, is_reply
from langgraph_reminders._runtime.transcript.placement import Choice
from langgraph_reminders._runtime.transcript.record import as_messages, read
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.steps import Steps


def explain(setup: Setup, run: RunInputs, stored: Any, next_message: str | None) -> Steps[list[Verdict]]:
    """Judge the moment that the messages end on. After an answer, judge the user's next message too."""
    messages = as_messages(run.messages)
    boundary = yield from _prepared(setup, run, stored, messages)
    roster = boundary.roster
    firings = boundary.ledger.section.verdicts
    setup = replace(setup, reminders=tuple(roster.all))  # The sources have been asked, and once is enough.
    verdicts = dict(boundary.verdicts or {})

    # What the model wrote last is judged as the attempt that it was.
    if next_message is None and messages and is_reply(reply := messages[-1]):
        judging = yield from _prepared(setup, run, stored, messages[:-1])
        judging.roster = roster
        judging.failing_sources = boundary.failing_sources
        judging.context.added += aside_of(reply, judging.ledger.scope)
        yield from Judge(judging).rule_on(Attempt(reply))
        verdicts |= judging.verdicts or {}

    # Then comes the next model call, unless tools have yet to run before it.
    is_users_move = boundary.kind in (None, "answer") and not boundary.news.requests
    if next_message is not None or is_users_move:
        boundary = yield from _prepared(setup, run, stored, [*messages, HumanMessage(next_message or "")])
        boundary.roster = roster
    if not boundary.news.requests:
        _reopen(boundary)
        yield from remind(boundary)
        verdicts |= boundary.verdicts or {}

    verdicts = _before_being_asked(boundary) | verdicts
    return [_completed(boundary, firings, reminder, verdict) for reminder, verdict in verdicts.items()]


def _reopen(boundary: Boundary) -> None:
    """A node may have handled this boundary already."""
    boundary.ledger.section.boundary.handled = ""
    if boundary.kind == "tools" and (last := next(boundary.history.replies(), None)):
        boundary.news.batch = boundary.history.batch(*last).outcomes


def _before_being_asked(boundary: Boundary) -> dict[Reminder, Verdict]:
    """Return for each reminder, in order, what to say if this moment didn't ask it: a limit, or its target."""
    boundary.verdicts = {}
    for reminder in boundary.roster.all:
        elsewhere: Refusal = ("target", f"is only evaluated at {' and '.join(reminder.targets)}")
        boundary.explain(reminder, *(refusal(boundary, reminder, reminder.targets[0]) or elsewhere))
    return boundary.verdicts


def _prepared(setup: Setup, run: RunInputs, stored: Any, messages: Sequence[Any]) -> Steps[Boundary]:
    run = replace(run, messages=messages)
    if cutoff := summary_cutoff(read(run.state, SUMMARY_KEY)):  # `deepagents` leaves what it summarised in the state.
        run.request = messages[cutoff:]
    boundary = Boundary(setup, run, Ledger(stored, setup.scope or ""))
    boundary.verdicts = {}
    yield from prepare(boundary)
    return boundary


def with_placement(verdicts: list[Verdict], choice: Choice) -> list[Verdict]:
    return [replace(verdict, placement=choice.placement, placement_reason=choice.reason) for verdict in verdicts]


def _completed(boundary: Boundary, firings: Verdicts, reminder: Reminder, verdict: Verdict) -> Verdict:
    """Add what came of the last firing, and a state key that is missing."""
    # A state leaves out the keys that were never written, and a graph that lacked one would have been refused.
    detail = verdict.detail
    if boundary.ledger.is_new and not verdict.fires:
        detail = next(missing_keys(boundary, reminder), detail)
    if reminder in boundary.withheld:  # Its verdicts are on what the model did without it.
        return replace(verdict, detail=detail)
    if any(item["key"] == reminder.key for item in firings.expected):
        detail += "; a firing waits for its verdict"
    elif last := next((kind for key, _, kind in reversed(firings.judged) if key == reminder.key), None):
        detail += f"; its last firing was {last}"
    return replace(verdict, detail=detail)
