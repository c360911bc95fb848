"""Keeping the tables that reminders use up to date with the tools' results."""

from collections.abc import Iterable, Sequence
from functools import cache

from langchain_core.messages import ToolMessage

from langgraph_reminders._migration import move_to_table
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.transcript.aside import is_reply
from langgraph_reminders._runtime.transcript.held import missing_result
from langgraph_reminders._runtime.transcript.outcomes import read_outcome
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest
from langgraph_reminders._runtime.words.tables import ResultTable, Rows, StoredTable


def update_tables(boundary: Boundary) -> None:
    """A table that no reminder uses here is dropped, since it would miss these results and be wrong afterwards."""
    section, news, history = boundary.ledger.section, boundary.news, boundary.history
    if not (boundary.roster.tables or section.tables):
        return
    batches = [batch for step in news.steps if (batch := _batch(step.outcomes, step.unanswered))]
    # Users delete and redact between turns, so that is when the history is searched.
    may_have_changed = news.deleted or section.counts.turn != news.turn_before

    @cache
    def results() -> dict[str, ToolMessage]:
        messages = (message for _, message in history.backwards())
        return {message.tool_call_id: message for message in messages if isinstance(message, ToolMessage)}

    def updated(table: ResultTable, stored: StoredTable | None) -> StoredTable:
        if stored is None:
            rows = _first_rows(boundary, table)
        elif news.missed:
            rows = Rows(stored if table.tolerates_gaps else None)
            rows.is_whole = False
        elif batches or may_have_changed:
            rows = Rows(stored)
        else:
            return stored
        if may_have_changed:
            table.forget(rows, results, deleted=news.deleted)
        return _fed(boundary, table, rows, batches).dump(table.max_bytes)

    section.tables = {name: updated(table, section.tables.get(name)) for name, table in boundary.roster.tables.items()}


def _batch(outcomes: Sequence[ToolOutcome], unanswered: Sequence[ToolRequest]) -> list[ToolOutcome]:
    """A call with no result may have done its work before it raised, so it counts as one that was cancelled."""
    calls = ({"name": request.name, "args": request.input, "id": request.call_id} for request in unanswered)
    return [*outcomes, *(read_outcome(call, missing_result(call)) for call in calls)]  # type: ignore[arg-type]


def _first_rows(boundary: Boundary, table: ResultTable) -> Rows:
    """Read the results that were observed before the thread had this table, as far as they are still there."""
    history, section = boundary.history, boundary.ledger.section
    rows = Rows()
    first = section.user.first_request
    rows.is_whole = first is None or history.locate(first["place"]) is not None
    earlier = ((index, history[index]) for index in range(boundary.news.start))
    batches = (history.batch(index, message) for index, message in earlier if is_reply(message))
    rows = _fed(boundary, table, rows, filter(None, (_batch(batch.outcomes, batch.unanswered) for batch in batches)))
    for reminder in boundary.roster.all:
        key = boundary.key_of(reminder)
        for own in reminder.using:
            if own.name == table.name and key in section.memory:
                section.memory[key] = memory = dict(section.memory[key])
                rows.is_whole |= move_to_table(own, rows, memory)
    return rows


def _fed(boundary: Boundary, table: ResultTable, rows: Rows, batches: Iterable[Sequence[ToolOutcome]]) -> Rows:
    for batch in batches:
        try:
            table.update(rows, batch)
        except Exception as error:
            if boundary.setup.strict:
                raise
            boundary.report(kind="error", name=table.name, target="tool-output", error=error)
            rows = Rows()
            rows.is_whole = False
    return rows
