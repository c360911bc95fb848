"""Keeping the tables that reminders use up to date with the tools' results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from langchain_core.messages import ToolMessage

from langgraph_reminders._migration import move_to_table
from langgraph_reminders._runtime.engine.arguments import as_received
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.ledger.observe import SeenStep
from langgraph_reminders._runtime.transcript.aside import is_reply, label_of
from langgraph_reminders._runtime.transcript.held import missing_result
from langgraph_reminders._runtime.transcript.outcomes import read_outcome
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest
from langgraph_reminders._runtime.words.tables import ResultTable, Rows, StoredTable

T = TypeVar("T")


def update_tables(boundary: Boundary) -> None:
    """A table that no reminder uses here is dropped, since it would miss these results and be wrong afterwards."""
    section = boundary.ledger.section
    news = boundary.news
    if not (boundary.roster.tables or section.tables):
        return
    turn = section.counts.turn
    # Users delete and redact between turns, so that is when the history is searched.
    may_have_changed = news.deleted or turn != news.turn_before

    @cache
    def results() -> dict[str, ToolMessage]:
        """Where a provider has used one id twice, the later result stands."""
        found: dict[str, ToolMessage] = {}
        for _, message in boundary.history.backwards():
            if isinstance(message, ToolMessage):
                found.setdefault(message.tool_call_id, message)
        return found

    def updated(table: ResultTable, stored: StoredTable | None) -> StoredTable:
        if stored is None:
            rows = _first_rows(boundary, table)
        elif news.missed:
            rows = Rows(stored if table.tolerates_gaps else None)
            rows.is_whole = False
        elif may_have_changed or any(step.outcomes or step.unanswered for step in news.steps):
            rows = Rows(stored)
        else:
            return stored

        ordered, unordered = _split_by_order(boundary, is_new=stored is None)
        rows = _fed(boundary, table, rows, _batches(step for step in ordered if step.turn != turn))
        if may_have_changed:
            table.forget(rows, results, deleted=news.deleted)
        rows = _fed(boundary, table, rows, _batches(step for step in ordered if step.turn == turn))
        if batches := [_for_table(boundary, table, batch) for batch in _batches(unordered)]:
            rows = _updated(boundary, table, rows, table.update_unordered, batches)
        return rows.dump(table.max_bytes)

    section.tables = {name: updated(table, section.tables.get(name)) for name, table in boundary.roster.tables.items()}


def _split_by_order(boundary: Boundary, *, is_new: bool) -> tuple[Sequence[SeenStep], Sequence[SeenStep]]:
    """Return the new steps that ran in their order in the history, and then those that may have run side by side."""
    steps = boundary.news.steps
    if boundary.run.request is None:  # This is no model call, so others' steps are expected: a subagent's, for one.
        return steps, []
    if boundary.news.missed:
        return [], steps
    if not is_new:  # The ledger is written with each of our replies, so only the first of these can be ours.
        return steps[:1], steps[1:]
    subgraphs = {str(label_of(boundary.history[step.at], "ledger_in")) for step in steps if step.outcomes}
    return ([], steps) if len(subgraphs) > 1 else (steps, [])


def _batches(steps: Iterable[SeenStep]) -> list[list[ToolOutcome]]:
    return [batch for step in steps if (batch := _batch(step.outcomes, step.unanswered))]


def _batch(outcomes: Sequence[ToolOutcome], unanswered: Sequence[ToolRequest]) -> list[ToolOutcome]:
    """A call with no result may have done its work before it raised, so it counts as one that was cancelled."""
    calls = ({"name": request.name, "args": request.input, "id": request.call_id} for request in unanswered)
    return [*outcomes, *(read_outcome(call, missing_result(call)) for call in calls)]  # type: ignore[arg-type]


def _first_rows(boundary: Boundary, table: ResultTable) -> Rows:
    """Read the results that were observed before the thread had this table, as far as they are still there."""
    history = boundary.history
    section = boundary.ledger.section
    rows = Rows()
    first = section.user.first_request
    rows.is_whole = first is None or history.locate(first["place"]) is not None
    earlier = ((index, history[index]) for index in range(boundary.news.start))
    batches = (history.batch(index, message) for index, message in earlier if is_reply(message))
    rows = _fed(boundary, table, rows, (_batch(batch.outcomes, batch.unanswered) for batch in batches))
    for reminder in boundary.roster.all:
        key = boundary.key_of(reminder)
        for own in reminder.using:
            if own.name == table.name and key in section.memory:
                section.memory[key] = memory = dict(section.memory[key])
                rows.is_whole |= move_to_table(own, rows, memory)
    return rows


def _fed(boundary: Boundary, table: ResultTable, rows: Rows, batches: Iterable[Sequence[ToolOutcome]]) -> Rows:
    for batch in filter(None, batches):
        outcomes = _for_table(boundary, table, batch)
        rows = _updated(boundary, table, rows, table.update, outcomes)
    return rows


def _for_table(boundary: Boundary, table: ResultTable, batch: Sequence[ToolOutcome]) -> Sequence[ToolOutcome]:
    if not table.converts_arguments:
        return batch
    tools = boundary.run.tools
    return [replace(outcome, input=as_received(tools.get(outcome.name), outcome.input)) for outcome in batch]


def _updated(boundary: Boundary, table: ResultTable, rows: Rows, update: Callable[[Rows, T], None], given: T) -> Rows:
    """An update that raises may have left the rows half changed, so they are dropped."""
    try:
        update(rows, given)
    except Exception as error:
        if boundary.setup.strict:
            raise
        boundary.report(kind="error", name=table.name, target="tool-output", error=error)
        rows = Rows()
        rows.is_whole = False
    return rows
