"""One boundary, from top to bottom: read the messages, observe, evaluate, deliver, commit."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage

from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._engine.boundary import Boundary, read_history
from langgraph_reminders._engine.deliver import Delivery, Outbox
from langgraph_reminders._engine.evaluate import Evaluation
from langgraph_reminders._engine.events import ReminderEvent
from langgraph_reminders._engine.run import Run
from langgraph_reminders._engine.setup import Setup
from langgraph_reminders._engine.targets import TARGETS, Phase
from langgraph_reminders._ledger import cursor
from langgraph_reminders._ledger.ledger import Ledger
from langgraph_reminders._ledger.observe import News, observe
from langgraph_reminders._messages.history import History
from langgraph_reminders._messages.render import estimate_tokens
from langgraph_reminders._messages.view import marks_in
from langgraph_reminders._steps import Steps


@dataclass
class Result:
    """What to store with the ledger, and what to report."""

    fold: Delivery | None = None
    synthetic: Delivery | None = None
    events: Sequence[ReminderEvent] = ()


def step(setup: Setup, run: Run, ledger: Ledger, phase: Phase) -> Steps[Result | None]:
    """Handle the boundary that the messages end on, and update `ledger`. Return nothing if nothing is to be stored."""
    boundary = open_boundary(setup, run, ledger)
    news = boundary.news
    if not news.pending or (phase == "after_model" and ledger.section.boundary != "answer"):
        # A rewind must be stored now: after the next call, it would look like a trim.
        if not (news.rewound or news.repaired) or news.outcomes:
            return None
        ledger.end_boundary(boundary.history, setup.keys)
        return Result(events=boundary.events)

    evaluation = Evaluation(boundary)
    yield from evaluation.run_observers()
    yield from evaluation.evaluate(phase)
    call_follows = phase == "before_model" or bool(evaluation.firings)
    if phase == "after_model" and call_follows:  # `route` may go straight to the model, so prepare that call now.
        yield from evaluation.evaluate("before_model")

    result = _deliver(boundary, evaluation)
    _commit(boundary, evaluation, result, call_follows=call_follows)
    return result


def top_up(setup: Setup, run: Run, ledger: Ledger, request: Sequence[BaseMessage]) -> Steps[Result | None]:
    """Ask the standing reminders again if `request` was cut after its boundary was handled. Nothing is observed."""
    standing = [reminder for reminder in setup.reminders if reminder.skip_unchanged or "context" in reminder.needs]
    if not standing or not ledger.section.handled:
        return None
    history = read_history(setup, run)
    history.sent = marks_in(request)
    boundary = Boundary(setup, run, history, ledger, News(cut=_is_cut(history, ledger)), standing)
    if not boundary.news.cut:
        return None
    boundary.reminders = [item for item in standing if "context" in item.needs or not boundary.in_context(item.key)]

    evaluation = Evaluation(boundary)
    yield from evaluation.evaluate("before_model")
    result = _deliver(boundary, evaluation)
    _commit(boundary, evaluation, result, call_follows=True)
    return result


def _is_cut(history: History, ledger: Ledger) -> bool:
    return cursor.resume(ledger.section, history).removed or not all(
        map(history.in_view, range(history.cutoff, len(history)))
    )


def open_boundary(setup: Setup, run: Run, ledger: Ledger) -> Boundary:
    history = read_history(setup, run)
    news = observe(ledger, history, run.now.timestamp(), run.thread_id, run.setting("locale"))
    boundary = Boundary(setup, run, history, ledger, news, setup.reminders)
    if news.repaired:
        error = ValueError(
            f"The stored ledger was damaged in {', '.join(news.repaired)}. "
            "The rest of it was kept, and that part was counted again from the messages, as far as they tell."
        )
        boundary.report(kind="error", name="ledger", target="user" if boundary.step == 1 else "steer", error=error)
    return boundary


def _deliver(boundary: Boundary, evaluation: Evaluation) -> Result:
    outbox = Outbox(boundary)
    for firing in sorted(evaluation.firings.values(), key=lambda firing: firing.order):
        TARGETS[firing.target].deliver(outbox, firing)
    return Result(outbox.fold(), outbox.synthesize(), boundary.events)


def _commit(boundary: Boundary, evaluation: Evaluation, result: Result, *, call_follows: bool) -> None:
    ledger, drafts, now = boundary.ledger, evaluation.drafts, boundary.run.now.timestamp()
    if call_follows:
        ledger.mark_handled(now)
    if call_follows or boundary.news.outcomes:  # Otherwise a graph without `post_model` wouldn't have looked.
        ledger.remember(drafts.observed)
    if fold := result.fold:
        keys = [key for firing in fold.firings for key in firing.keys]
        latches = [id for firing in fold.firings for id in firing.once_ids]
        ledger.expect_fold(keys, latches, sum(estimate_tokens(firing.rendered) for firing in fold.firings))
    if result.synthetic:
        ledger.expect_message(result.synthetic.message)
    ledger.end_boundary(boundary.history, boundary.setup.keys)
    ledger.remember(drafts.fired)
    ledger.latch(drafts.latches)
    for _, place, firings in filter(None, [result.fold, result.synthetic]):
        for firing in firings:
            for key in firing.keys:
                ledger.count_delivery(key, fingerprint(firing.text), place, now)
