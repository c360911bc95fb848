"""Before the model is called: bring all that the reminders know up to date, and ask which of them fire."""

from collections.abc import Iterator

from langchain_core.messages import BaseMessage

from langgraph_reminders._runtime.engine import expectations, holds, needs
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.deliver import deliver
from langgraph_reminders._runtime.engine.evaluate import Due, Evaluation, run_observers
from langgraph_reminders._runtime.engine.framing import follow_ups
from langgraph_reminders._runtime.engine.rollouts import assign
from langgraph_reminders._runtime.engine.sources import ask_sources
from langgraph_reminders._runtime.engine.tables import update_tables
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._support.patterns import renew_search_time
from langgraph_reminders._support.steps import Steps


def prepare(boundary: Boundary) -> Steps[None]:
    """Find out which reminders this run has, and let all that they know catch up with the new messages."""
    renew_search_time()
    holds.catch_up(boundary)
    yield from ask_sources(boundary)
    needs.check(boundary)
    yield from assign(boundary)
    boundary.ledger.forget_strays(map(boundary.key_of, boundary.roster.all))
    update_tables(boundary)
    yield from expectations.give_verdicts(boundary, boundary.news.steps)
    if boundary.news.outcomes or boundary.is_pending:
        yield from run_observers(boundary, boundary.roster.observing)
    boundary.ledger.start_spending()


def remind(boundary: Boundary) -> Steps[list[BaseMessage]]:
    """Return the messages that take the reminders which fire now to the model."""
    pending = boundary.ledger.section.boundary
    evaluation = Evaluation(boundary)
    evaluation.resume_deferred()
    if pending.handled:
        yield from evaluation.evaluate(_lost_since_handled(boundary))
        messages = deliver(boundary, evaluation)
    else:
        yield from evaluation.evaluate(_due(boundary))
        messages = deliver(boundary, evaluation, follow_ups(boundary))
    pending.handled_turn = boundary.ledger.section.counts.turn
    pending.handled_at = boundary.run.now.timestamp()
    return messages


def _due(boundary: Boundary) -> Iterator[Due]:
    section = boundary.ledger.section
    at = boundary.roster.at
    # An agent that takes over in mid-turn has yet to meet this turn's user message.
    joins = boundary.setup.scope is not None and section.boundary.handled_turn < section.counts.turn
    meets_user = section.boundary.kind == "user" or joins
    if meets_user:
        yield from (Due(reminder, "user") for reminder in at["user"])
    for number, outcome in enumerate(boundary.news.batch):
        yield from (Due(reminder, "tool-output", outcome, number) for reminder in at["tool-output"])
    if section.boundary.kind != "user":
        yield from (
            Due(reminder, "steer") for reminder in at["steer"] if not (meets_user and "user" in reminder.targets)
        )


def _lost_since_handled(boundary: Boundary) -> Iterator[Due]:
    """A node has asked the reminders here. If the request was cut after that, ask those that keep a text in context."""
    if not boundary.context.left_out:
        return
    target: Target = boundary.call_target
    said = boundary.context.said_since_last_reply()
    for reminder in boundary.roster.at[target]:
        is_standing = reminder.skip_unchanged or {"user", "steer"} <= set(reminder.targets)
        if is_standing and reminder.key not in said and reminder not in boundary.withheld:
            yield Due(reminder, target)
