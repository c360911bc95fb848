"""The step as a dry run that gives a verdict on every reminder."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.evaluate import Evaluation
from langgraph_reminders._runtime.engine.events import Verdict
from langgraph_reminders._runtime.engine.limits import refusal
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.engine.step import open_boundary, prepare
from langgraph_reminders._runtime.engine.wiring import missing_keys
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.ledger.schema import Section
from langgraph_reminders._runtime.transcript.placement import Choice
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.steps import Steps


def explain(setup: Setup, run: RunInputs, stored: Any, next_message: str | None) -> Steps[list[Verdict]]:
    """Judge the boundary that the messages end on. After an answer, judge the user's next message too."""
    boundary = yield from _prepared(setup, run, stored)
    roster, verdicts = boundary.roster, boundary.verdicts or {}
    present = boundary.ledger.section.model_copy(deep=True)  # Before anything is imagined.
    at_rest = boundary.ledger.section.boundary in (None, "answer") and not boundary.news.requests
    if next_message is None and boundary.history:
        yield from Evaluation(boundary).evaluate("after_model")
        verdicts = boundary.verdicts or {}
    if at_rest or next_message is not None:
        run = replace(run, messages=[*run.messages, HumanMessage(next_message or "")])
        boundary = yield from _prepared(replace(setup, reminders=tuple(roster.all)), run, stored)
        boundary.roster = roster
    if not boundary.news.requests:
        boundary.verdicts = {
            item: verdict for item, verdict in (boundary.verdicts or {}).items() if verdict.reason == "error"
        }
        yield from Evaluation(boundary).evaluate("before_model")
        verdicts |= boundary.verdicts

    boundary.verdicts = {}
    for reminder in roster.all:
        refused = refusal(boundary, reminder, reminder.targets[0])
        boundary.explain(reminder, *(refused or ("target", f"is only evaluated at {' and '.join(reminder.targets)}")))
    return [_completed(boundary, present, *judged) for judged in (boundary.verdicts | verdicts).items()]


def _prepared(setup: Setup, run: RunInputs, stored: Any) -> Steps[Boundary]:
    boundary = open_boundary(setup, run, Ledger(stored, setup.scope or ""))
    history, news, boundary.verdicts = boundary.history, boundary.news, {}
    if boundary.ledger.section.boundary == "tools" and not news.batch:  # It was handled already.
        calls = ((index, message) for index, message in history.backwards() if isinstance(message, AIMessage))
        news.batch = next((history.batch(*call).outcomes for call in calls), [])
    yield from prepare(boundary, "before_model")
    return boundary


def with_placement(verdicts: list[Verdict], choice: Choice) -> list[Verdict]:
    return [replace(verdict, placement=choice.placement, placement_reason=choice.reason) for verdict in verdicts]


def _completed(boundary: Boundary, section: Section, reminder: Reminder, verdict: Verdict) -> Verdict:
    """Add what came of the last firing, and a state key that the graph lacks.

    A state leaves out the keys that were never written, so where a graph has run, go by what it found.
    """
    is_suspect = not verdict.fires and (reminder.key in section.warned or section.seq == 0)
    detail = next(missing_keys(boundary, reminder), verdict.detail) if is_suspect else verdict.detail
    if reminder in boundary.withheld:  # Its verdicts are on what the model did without it.
        return replace(verdict, detail=detail)
    if any(item["key"] == reminder.key for item in section.expected):
        detail += "; a firing waits for its verdict"
    elif last := next((kind for key, _, kind in reversed(section.judged) if key == reminder.key), None):
        detail += f"; its last firing was {last}"
    return replace(verdict, detail=detail)
