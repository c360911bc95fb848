"""Reminders that a function supplies for each run."""

from langgraph_reminders._core.reminder import Reminder
from langgraph_reminders._engine.context import Context
from langgraph_reminders._engine.evaluate import Evaluation
from langgraph_reminders._engine.setup import flatten
from langgraph_reminders._steps import Steps


def ask_sources(evaluation: Evaluation) -> Steps[None]:
    """Put each source's reminders in its place. What fails or clashes is reported, and the rest go on."""
    boundary, supplied = evaluation.boundary, evaluation.boundary.run.supplied
    if not boundary.setup.has_sources:
        return
    known = {reminder.key: reminder for reminder in boundary.setup.reminders if not reminder.is_source}
    boundary.reminders = reminders = list[Reminder]()
    for declared in boundary.setup.reminders:
        if not declared.is_source:
            reminders.append(declared)
            continue
        ctx = Context(boundary, evaluation.drafts, declared, boundary.call_target, None)
        if declared not in supplied:
            supplied[declared] = []
            try:
                if callable(declared.text) and not boundary.run.switches.silences(declared.key):
                    supplied[declared] = list(flatten((yield from ctx.call_in_thread(declared.text)) or ()))
            except Exception as error:
                evaluation.failed(ctx, error)
        for reminder in supplied[declared]:
            try:
                if reminder.is_source:
                    raise ValueError("A source must return reminders, and not another source.")
                boundary.setup.admit(reminder, known)
                reminders.append(reminder)
            except Exception as error:
                evaluation.failed(ctx, error)
