"""The step as a dry run that gives a verdict on every reminder."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from langgraph_reminders._core.reminder import Reminder
from langgraph_reminders._engine.boundary import Boundary
from langgraph_reminders._engine.evaluate import Evaluation
from langgraph_reminders._engine.events import Verdict
from langgraph_reminders._engine.limits import refusal
from langgraph_reminders._engine.run import Run
from langgraph_reminders._engine.setup import Setup
from langgraph_reminders._engine.step import open_boundary
from langgraph_reminders._engine.targets import Phase
from langgraph_reminders._ledger.ledger import Ledger
from langgraph_reminders._steps import Steps


def explain(setup: Setup, run: Run, stored: Any, next_message: str | None) -> Steps[list[Verdict]]:
    """Judge the boundary that the messages end on. After an answer, judge the user's next message too."""
    verdicts: dict[Reminder, Verdict] = {}
    boundary = open_boundary(setup, run, Ledger(stored, setup.scope or ""))
    at_rest = boundary.ledger.section.boundary in (None, "answer") and not boundary.news.requests
    if next_message is None and boundary.history:
        verdicts |= yield from _judge(boundary, "after_model")
    if at_rest or next_message is not None:
        run = replace(run, messages=[*run.messages, HumanMessage(next_message or "")])
        boundary = open_boundary(setup, run, Ledger(stored, setup.scope or ""))
    history, news = boundary.history, boundary.news
    if boundary.ledger.section.boundary == "tools" and not news.batch:  # It was handled already.
        calls = ((index, message) for index, message in history.backwards() if isinstance(message, AIMessage))
        news.batch = next((history.batch(*call).outcomes for call in calls), [])
    if not news.requests:
        verdicts |= yield from _judge(boundary, "before_model")

    elsewhere = Evaluation(boundary, explaining=True)
    for reminder in setup.reminders:
        refused = refusal(boundary, reminder, reminder.targets[0])
        elsewhere.judge(reminder, *(refused or ("target", f"is only evaluated at {' and '.join(reminder.targets)}")))
    return list(((elsewhere.verdicts or {}) | verdicts).values())


def _judge(boundary: Boundary, phase: Phase) -> Steps[dict[Reminder, Verdict]]:
    evaluation = Evaluation(boundary, explaining=True)
    yield from evaluation.run_observers()
    yield from evaluation.evaluate(phase)
    return evaluation.verdicts or {}
