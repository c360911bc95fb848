"""One boundary, from top to bottom: read the messages, observe, evaluate, deliver, commit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._compat.providers import is_paused
from langgraph_reminders._runtime.engine import expectations, holds, shared_latches, standing, wiring
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.deliver import Delivery, Outbox
from langgraph_reminders._runtime.engine.evaluate import Evaluation, run_observers
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.rollouts import assign
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.engine.sources import ask_sources
from langgraph_reminders._runtime.engine.tables import update_tables
from langgraph_reminders._runtime.engine.targets import TARGETS, Phase
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.held import REFUSAL_PREFIX
from langgraph_reminders._runtime.transcript.history import mark_of
from langgraph_reminders._runtime.words.fingerprint import fingerprint
from langgraph_reminders._support.patterns import renew_search_time
from langgraph_reminders._support.steps import Steps


@dataclass
class Result:
    """What to store with the ledger, and what to report."""

    replaced: tuple[int, BaseMessage] | None = None
    """An index in the history, and the message to put there."""
    added: Sequence[BaseMessage] = ()
    events: Sequence[ReminderEvent] = ()

    def then(self, later: "Result | None") -> "Result":
        later = later or Result()
        return Result(later.replaced or self.replaced, [*self.added, *later.added], [*self.events, *later.events])

    def applied_to(self, run: RunInputs) -> RunInputs:
        """Return the run as it will be once this is stored."""
        messages = [*run.messages, *self.added]
        if self.replaced:
            messages[self.replaced[0]] = self.replaced[1]
        return replace(run, messages=messages)


def step(setup: Setup, run: RunInputs, ledger: Ledger, phase: Phase) -> Steps[Result | None]:
    """Handle the boundary that the messages end on, and update `ledger`. Return nothing if nothing is to be stored."""
    boundary = open_boundary(setup, run, ledger)
    news = boundary.news
    wiring.check_past_calls(boundary)
    if not _is_due(boundary, phase):
        # A rewind must be stored now: after the next call, it would look like a trim.
        if not (news.rewound or boundary.events) or news.outcomes or news.restored:
            return None
        ledger.end_boundary(boundary.history)
        return Result(events=boundary.events)

    yield from prepare(boundary, phase)
    wiring.check(boundary)
    evaluation = Evaluation(boundary)
    call_follows = phase == "before_model"
    if phase == "after_model":
        yield from evaluation.evaluate(phase)
        call_follows = _settle(evaluation)
    if call_follows:  # After the model, `route` may go straight back to it, so that call is prepared now.
        if not boundary.held:
            yield from run_observers(boundary, "before_model")
        yield from evaluation.evaluate("before_model")
        ledger.mark_handled(run.now.timestamp())
    ledger.end_boundary(boundary.history)
    result = _deliver(evaluation)
    expectations.note_places(boundary)
    if call_follows:
        ledger.section.standing = yield from standing.work_out(evaluation)
    elif boundary.held:
        answer = AIMessage(setup.refusal_answer, id=REFUSAL_PREFIX + fingerprint(mark_of(boundary.held[0])))
        result.added = [*result.added, answer]
        _end_turn(boundary)
    yield from shared_latches.take(boundary, ledger.drain_latches())
    return result


def close_run(setup: Setup, run: RunInputs, ledger: Ledger) -> Steps[Result | None]:
    """Give the verdicts that are due where a run ends without an answer. The rest is left to the next boundary."""
    if not (ledger.section.expected or ledger.section.passing):
        return None
    boundary = open_boundary(setup, run, Ledger(ledger.dump(), ledger.scope))
    yield from prepare(boundary, None)
    _end_turn(boundary)
    section, closed = ledger.section, boundary.ledger.section
    section.expected, section.judged, section.passing, section.seq = closed.expected, closed.judged, [], section.seq + 1
    return Result(events=[event for event in boundary.events if event.kind in ("followed", "ignored", "bypassed")])


def open_boundary(setup: Setup, run: RunInputs, ledger: Ledger) -> Boundary:
    boundary = Boundary.of(setup, run, ledger)
    if repaired := boundary.news.repaired:
        error = ValueError(
            f"The stored ledger was damaged in {', '.join(repaired)}. "
            "The rest of it was kept, and that part was counted again from the messages, as far as they tell."
        )
        boundary.report(kind="error", name="ledger", target=boundary.call_target, error=error)
    holds.catch_up(boundary)
    return boundary


def prepare(boundary: Boundary, phase: Phase | None) -> Steps[None]:
    """Find out which reminders this run has, and bring all that they know up to date with the new messages."""
    renew_search_time()
    yield from ask_sources(boundary)
    yield from assign(boundary)
    boundary.ledger.forget_strays(map(boundary.key_of, boundary.roster.all))
    update_tables(boundary)
    if phase:
        standing.report_restored(boundary)
    yield from expectations.give_verdicts(boundary)
    if phase and (boundary.news.outcomes or not boundary.news.requests):
        yield from run_observers(boundary, phase)


def _is_due(boundary: Boundary, phase: Phase) -> bool:
    if phase == "before_model":
        return boundary.news.pending
    return holds.needs_check(boundary) or (boundary.news.pending and boundary.ledger.section.boundary == "answer")


def _settle(evaluation: Evaluation) -> bool:
    """Act on what the reminders made of the model's message, and return whether the model is to be called again."""
    boundary, section = evaluation.boundary, evaluation.boundary.ledger.section
    said, objections = boundary.last_said, [offer for firing in evaluation.firings.values() for offer in firing.offers]
    if said is None:
        return False
    if boundary.news.requests or boundary.roster.withdraws:
        section.checked = mark_of(said)
    if boundary.news.requests:
        holds.remember(boundary, [*objections, *(offer for offer in evaluation.unheeded if offer.ctx.is_withheld)])
        if objections or section.refusals >= holds.MAX_REFUSALS:
            holds.hold(boundary, said, objections)
            return section.refusals < holds.MAX_REFUSALS
        holds.clear(boundary, evaluation.unheeded)
        expectations.watch_calls(boundary, evaluation.unheeded)
    elif not objections and not is_paused(said):
        for ctx, text, *_ in evaluation.unheeded:
            if not ctx.is_withheld:
                ctx.report("unresolved", text=text)
        _end_turn(boundary)
    return bool(objections)


def _end_turn(boundary: Boundary) -> None:
    holds.end_turn(boundary)
    expectations.end_turns(boundary, boundary.ledger.section.turn, boundary.ledger.section.total_steps)


def _deliver(evaluation: Evaluation) -> Result:
    boundary, ledger, history = evaluation.boundary, evaluation.boundary.ledger, evaluation.boundary.history
    if not (evaluation.firings or evaluation.withheld):
        return Result(added=boundary.held, events=boundary.events)
    outbox = Outbox(boundary)
    for firing in sorted(evaluation.firings.values(), key=lambda firing: firing.order):
        TARGETS[firing.target].deliver(outbox, firing)
    fold, synthetic, added = outbox.fold(), outbox.synthesize(), list[BaseMessage](boundary.held)
    if fold:
        ledger.section.context_tokens += sum(firing.first.tokens for firing in fold.firings)
    if synthetic:
        ledger.expect_message(synthetic.message)
        added = [*(message for message in added if message.id != synthetic.message.id), synthetic.message]
    withheld = Delivery(history[-1], history.place(len(history) - 1), list(evaluation.withheld.values()))
    for _, place, firings in filter(None, (fold, synthetic, withheld)):
        for firing in firings:
            for key in firing.keys:
                ledger.count_delivery(key, firing.first.digest, place, boundary.run.now.timestamp())
    return Result((fold.place["index"], fold.message) if fold else None, added, boundary.events)
