"""A dry run that gives a verdict on every reminder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import HumanMessage

from langgraph_reminders._compat.deepagents import SUMMARY_KEY, summary_cutoff
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.events import Verdict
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
    roster, firings = boundary.roster, boundary.ledger.section.verdicts
    setup = replace(setup, reminders=tuple(roster.all))  # The sources have been asked.
    verdicts = dict(boundary.verdicts or {})
    last = messages[-1] if messages else None

    if next_message is None and last and is_reply(last):
        judging = yield from _prepared(setup, run, stored, messages[:-1])
        judging.roster, judging.failing_sources = roster, boundary.failing_sources
        judging.context.added += aside_of(last, judging.ledger.scope)
        yield from Judge(judging).rule_on(Attempt(last))
        verdicts |= judging.verdicts or {}
    if next_message is not None or (boundary.kind in (None, "answer") and not boundary.news.requests):
        boundary = yield from _prepared(setup, run, stored, [*messages, HumanMessage(next_message or "")])
        boundary.roster = roster
    if not boundary.news.requests:
        if boundary.kind == "tools":  # A node may have handled it already.
            boundary.news.batch = next(boundary.history.batch(*reply).outcomes for reply in boundary.history.replies())
        boundary.ledger.section.boundary.handled = ""
        yield from remind(boundary)
        verdicts |= boundary.verdicts or {}

    boundary.verdicts = {}
    for reminder in roster.all:
        refused = refusal(boundary, reminder, reminder.targets[0])
        boundary.explain(reminder, *(refused or ("target", f"is only evaluated at {' and '.join(reminder.targets)}")))
    return [_completed(boundary, firings, *judged) for judged in (boundary.verdicts | verdicts).items()]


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
    is_suspect = not verdict.fires and boundary.ledger.is_new
    detail = next(missing_keys(boundary, reminder), verdict.detail) if is_suspect else verdict.detail
    if reminder in boundary.withheld:  # Its verdicts are on what the model did without it.
        return replace(verdict, detail=detail)
    if any(item["key"] == reminder.key for item in firings.expected):
        detail += "; a firing waits for its verdict"
    elif last := next((kind for key, _, kind in reversed(firings.judged) if key == reminder.key), None):
        detail += f"; its last firing was {last}"
    return replace(verdict, detail=detail)
