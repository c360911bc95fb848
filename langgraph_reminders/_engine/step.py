"""The step itself: observe, evaluate, deliver."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage

from langgraph_reminders._core.steps import Steps
from langgraph_reminders._engine.deliver import Fold, deliver
from langgraph_reminders._engine.evaluate import Evaluation
from langgraph_reminders._engine.events import ReminderEvent
from langgraph_reminders._engine.moment import Inputs, Moment
from langgraph_reminders._engine.setup import Due, Setup
from langgraph_reminders._ledger.history import excerpt_of

Phase = Literal["before_model", "after_model"]


@dataclass(slots=True)
class Result:
    """What to write, and what to report. Without a ledger, there is nothing to write."""

    ledger: dict[str, Any] | None = None
    fold: Fold | None = None
    synthetic: dict[str, Any] | None = None
    events: Sequence[ReminderEvent] = ()


def step(setup: Setup, inputs: Inputs, phase: Phase) -> Steps[Result]:
    """Handle the boundary that the messages end on, unless that is done already. Changes no input."""
    moment = Moment(setup, inputs)
    section = moment.section
    if not is_pending(moment) or (phase == "after_model" and section["boundary"] != "answer"):
        # A rewind must be stored now: after the next call, it would look like a trim.
        return Result(moment.close()) if moment.seen.rewound and not moment.seen.outcomes else Result()

    memory = section["memory"]
    evaluation = Evaluation(moment)
    yield from evaluation.observe()
    if phase == "after_model" and may_finish(moment):
        yield from evaluation.evaluate([(setup.slots["finish"], None)])
    # A finish reminder leads to another call, and `route` may go straight there: steer for it now.
    if phase == "before_model" or evaluation.firings:
        yield from evaluation.evaluate(due_before_call(moment))
        moment.book.mark_handled(moment.timestamp)
    elif not moment.seen.outcomes:
        section["memory"] = memory  # No call follows, and a graph without `post_model` wouldn't have looked.
    fold, synthetic = deliver(moment, evaluation) if evaluation.firings else (None, None)
    return Result(moment.close(), fold, synthetic, moment.events)


def is_pending(moment: Moment) -> bool:
    section = moment.section
    if moment.seen.waiting or section["boundary"] is None or not moment.history.entries:
        return False
    return not section["handled"] or _reopen_if_replaced(moment)


def _reopen_if_replaced(moment: Moment) -> bool:
    """A client that retries or edits sends the pending message again, which erases our fold."""
    section, history, request = moment.section, moment.history, moment.section["request"]
    index = history.locate(request["place"]) if request and section["boundary"] == "user" else None
    if request is None or index is None or moment.book.scope in history.scopes_delivered(index):
        return False
    if section["undo"] is None and excerpt_of(history[index]) == request["excerpt"]:
        return False
    section["request"] = {**request, "excerpt": excerpt_of(history[index])}
    moment.book.take_back()
    return True


def may_finish(moment: Moment) -> bool:
    answer = moment.history[-1]
    return isinstance(answer, AIMessage) and not answer.invalid_tool_calls


def due_before_call(moment: Moment) -> list[Due]:
    """Return the evaluations to make before a model call, in the order of delivery."""
    section, setup = moment.section, moment.setup
    is_first_step = section["boundary"] == "user"
    joins = not is_first_step and setup.scope is not None and section["handled_turn"] < section["turn"]
    due: list[Due] = [(setup.slots["user"], None)] if is_first_step or joins else []
    for outcome in moment.seen.batch:
        due.append((setup.slots["tool-output"], outcome))
    if joins:
        due.append(([slot for slot in setup.slots["steer"] if "user" not in slot.reminder.targets], None))
    elif not is_first_step:
        due.append((setup.slots["steer"], None))
    return due
