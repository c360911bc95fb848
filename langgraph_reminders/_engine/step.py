"""The step itself: observe, evaluate, deliver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage

from langgraph_reminders._engine.deliver import Fold, deliver
from langgraph_reminders._engine.evaluate import Evaluation, Slot
from langgraph_reminders._engine.events import ReminderEvent
from langgraph_reminders._engine.moment import Inputs, Moment
from langgraph_reminders._engine.setup import Setup
from langgraph_reminders._ledger.schema import Ledger
from langgraph_reminders._messages.record import record_of
from langgraph_reminders._vocabulary.steps import Steps

Phase = Literal["before_model", "after_model", "after_run"]

# `ModelCallLimitMiddleware` ends a run with an assistant message that only its text tells from an answer.
_STOP_MESSAGE = "Model call limits exceeded"


@dataclass
class Result:
    """What to write, and what to report. Without a ledger, there is nothing to write."""

    ledger: Ledger | None = None
    fold: Fold | None = None
    synthetic: dict[str, Any] | None = None
    events: Sequence[ReminderEvent] = ()


def step(setup: Setup, inputs: Inputs, phase: Phase) -> Steps[Result]:
    """Handle the boundary that the messages end on, unless that is done already. Changes no input."""
    moment = Moment(setup, inputs)
    section = moment.section
    if not is_pending(moment) or (phase != "before_model" and section["boundary"] != "answer"):
        return Result()

    evaluation = Evaluation(moment)
    yield from evaluation.observe()
    if phase != "before_model" and may_finish(moment, phase):
        yield from evaluation.evaluate(Slot(one, "finish") for one in setup.by_target["finish"])
    # A finish reminder leads to another call, and `route` may go straight there: steer for it now.
    if phase == "before_model" or evaluation.firings:
        yield from evaluation.evaluate(slots(moment))
        section["handled"], section["handled_turn"], section["handled_at"] = (
            True,
            section["turn"],
            moment.timestamp,
        )
    fold, synthetic = deliver(moment, evaluation)
    return Result(moment.book.close(setup.keys), fold, synthetic, moment.events)


def is_pending(moment: Moment) -> bool:
    section = moment.section
    if moment.seen.waiting or section["boundary"] is None or not moment.history:
        return False
    return not section["handled"] or _reopen_erased_fold(moment)


def _reopen_erased_fold(moment: Moment) -> bool:
    """A client that retries resends the pending message, which erases our fold. Take back what it spent."""
    section = moment.section
    undo, request = section["undo"], section["request"]
    index = moment.history.locate(request["place"]) if undo and request else None
    if undo is None or index is None or record_of(moment.history[index].additional_kwargs):
        return False
    moment.book.latches.difference_update(undo["latches"])
    section["memory"].update(undo["memory"])
    for key, entry in undo["entries"].items():
        section["entries"].pop(key, None)
        if entry:
            section["entries"][key] = entry
    section["undo"] = None
    return True


def may_finish(moment: Moment, phase: Phase) -> bool:
    answer = moment.history[-1]
    if not isinstance(answer, AIMessage) or answer.invalid_tool_calls:
        return False
    # After a run, the last word may be a middleware's. A model's answer follows a boundary that we handled.
    return phase != "after_run" or (moment.section["prompted"] and not answer.text.startswith(_STOP_MESSAGE))


def slots(moment: Moment) -> Iterator[Slot]:
    """Yield the evaluations due before a model call, in the order of delivery."""
    section, by_target = moment.section, moment.setup.by_target
    joins = moment.setup.scope is not None and section["handled_turn"] < section["turn"]
    greets = section["boundary"] == "user" or joins
    if greets:
        yield from (Slot(one, "user") for one in by_target["user"])
    for outcome in moment.seen.batch:
        yield from (Slot(one, "tool-output", outcome) for one in by_target["tool-output"])
    if section["boundary"] != "user":
        for one in by_target["steer"]:
            if not (greets and "user" in one.targets):
                yield Slot(one, "steer")
