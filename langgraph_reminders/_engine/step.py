"""One boundary, from top to bottom: read the messages, observe, evaluate, deliver, commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._compat.providers import is_paused
from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._engine.boundary import Boundary, read_history
from langgraph_reminders._engine.deliver import Delivery, Outbox
from langgraph_reminders._engine.evaluate import Evaluation
from langgraph_reminders._engine.events import ReminderEvent
from langgraph_reminders._engine.holds import UNWIRED, UnwiredError, held_results
from langgraph_reminders._engine.run import Run
from langgraph_reminders._engine.setup import Setup
from langgraph_reminders._engine.targets import TARGETS, Phase
from langgraph_reminders._ledger import cursor
from langgraph_reminders._ledger.ledger import Ledger
from langgraph_reminders._ledger.observe import News, observe
from langgraph_reminders._messages.history import History, mark_of
from langgraph_reminders._messages.render import estimate_tokens
from langgraph_reminders._steps import Steps


@dataclass
class Result:
    """What to store with the ledger, and what to report."""

    fold: Delivery | None = None
    """The user's message, to replace the one in its place."""
    added: Sequence[BaseMessage] = ()
    events: Sequence[ReminderEvent] = ()


def step(setup: Setup, run: Run, ledger: Ledger, phase: Phase) -> Steps[Result | None]:
    """Handle the boundary that the messages end on, and update `ledger`. Return nothing if nothing is to be stored."""
    boundary = open_boundary(setup, run, ledger)
    news = boundary.news
    _check_wiring(boundary)
    if not _is_due(boundary, phase):
        # A rewind must be stored now: after the next call, it would look like a trim.
        if not (news.rewound or boundary.events) or news.outcomes:
            return None
        ledger.end_boundary(boundary.history, setup.keys)
        return Result(events=boundary.events)

    evaluation = Evaluation(boundary)
    if news.outcomes or not news.requests:
        yield from evaluation.run_observers()
    yield from evaluation.evaluate(phase)
    if news.requests:
        _settle_requests(evaluation)
    call_follows = phase == "before_model" or bool(evaluation.firings)
    if phase == "after_model" and call_follows:  # `route` may go straight to the model, so prepare that call now.
        yield from evaluation.evaluate("before_model")
    elif phase == "after_model" and not news.requests and not (boundary.last_said and is_paused(boundary.last_said)):
        _report_abandoned(boundary, ledger.end_holds())
    return _commit(evaluation, _deliver(evaluation), call_follows=call_follows)


def _is_due(boundary: Boundary, phase: Phase) -> bool:
    news, section = boundary.news, boundary.ledger.section
    if phase == "before_model":
        return news.pending
    if news.requests and (asking := boundary.last_said):
        return boundary.setup.can_hold and section.checked != mark_of(asking)
    return news.pending and section.boundary == "answer"


def _check_wiring(boundary: Boundary) -> None:
    graph = boundary.run.graph if boundary.setup.can_hold else ""
    if graph and graph == boundary.ledger.section.graph and boundary.news.unchecked:
        if boundary.ledger.section.boundary == "tools":
            raise UnwiredError(UNWIRED)
        boundary.report(kind="error", name="wiring", target="tool-call", error=UnwiredError(UNWIRED))
    boundary.ledger.watch_graph(graph)


def _settle_requests(evaluation: Evaluation) -> None:
    """Let the calls run, or answer them all and move on to the boundary after those answers."""
    boundary, ledger = evaluation.boundary, evaluation.boundary.ledger
    asking, requests = cast(AIMessage, boundary.last_said), boundary.news.requests
    ledger.mark_checked(asking)
    if holds := [(key, request.name) for firing in evaluation.firings.values() for key, request in firing.holds]:
        boundary.held = held_results(boundary, asking)
        boundary.history = replace(boundary.history, entries=[*boundary.history.entries, *boundary.held])
        boundary.news = observe(ledger, boundary.history, boundary.run.now.timestamp(), None, None)
        ledger.count_hold(
            dict.fromkeys(holds), sorted({(holds[0][0], request.name) for request in requests}.difference(holds))
        )


def _report_abandoned(boundary: Boundary, abandoned: Mapping[str, str]) -> None:
    for tool, name in abandoned.items():
        boundary.report(kind="abandoned", name=name, target="tool-call", tool=tool)


def top_up(setup: Setup, run: Run, ledger: Ledger) -> Steps[Result | None]:
    """Ask the standing reminders again if the request was cut after its boundary was handled. Nothing is observed."""
    standing = [reminder for reminder in setup.reminders if reminder.skip_unchanged or "context" in reminder.needs]
    if not standing or not ledger.section.handled:
        return None
    history = read_history(setup, run)
    boundary = Boundary(setup, run, history, ledger, News(cut=_is_cut(history, ledger)), standing)
    if not boundary.news.cut:
        return None
    boundary.reminders = [item for item in standing if "context" in item.needs or not boundary.in_context(item.key)]

    evaluation = Evaluation(boundary)
    yield from evaluation.evaluate("before_model")
    return _commit(evaluation, _deliver(evaluation), call_follows=True)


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
    _report_abandoned(boundary, news.abandoned)
    return boundary


def _deliver(evaluation: Evaluation) -> Outbox:
    outbox = Outbox(evaluation.boundary)
    for firing in sorted(evaluation.firings.values(), key=lambda firing: firing.order):
        TARGETS[firing.target].deliver(outbox, firing)
    return outbox


def _commit(evaluation: Evaluation, outbox: Outbox, *, call_follows: bool) -> Result:
    boundary, drafts, fold, synthetic = evaluation.boundary, evaluation.drafts, outbox.fold(), outbox.synthesize()
    ledger, now, added = boundary.ledger, boundary.run.now.timestamp(), list[BaseMessage](boundary.held)
    if call_follows:
        ledger.mark_handled(now)
    if call_follows or boundary.news.outcomes:  # Otherwise a graph without `post_model` wouldn't have looked.
        ledger.remember(drafts.observed)
    if fold:
        keys = [key for firing in fold.firings for key in firing.keys]
        latches = [id for firing in fold.firings for id in firing.once_ids]
        ledger.expect_fold(keys, latches, sum(estimate_tokens(firing.rendered) for firing in fold.firings))
    if synthetic:
        ledger.expect_message(synthetic.message)
        added = [*(message for message in added if message.id != synthetic.message.id), synthetic.message]
    ledger.end_boundary(boundary.history, boundary.setup.keys)
    ledger.remember(drafts.fired)
    ledger.latch(drafts.latches)
    for _, place, firings in filter(None, [fold, synthetic]):
        for firing in firings:
            for key in firing.keys:
                ledger.count_delivery(key, fingerprint(firing.text), place, now)
    return Result(fold, added, boundary.events)
