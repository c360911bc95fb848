"""Keeping the tables that reminders use up to date with the tools' results."""

from collections.abc import Iterable, Sequence

from langchain_core.messages import AIMessage

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.words.outcome import ToolOutcome
from langgraph_reminders._runtime.words.tables import PARTIAL, ResultTable, Rows, StoredTables


def update_tables(boundary: Boundary) -> None:
    """A table that no reminder uses here is dropped, since it would miss these results and be wrong afterwards."""
    used, stored = boundary.roster.tables, boundary.ledger.section.tables
    if used or stored:
        current = {name: _updated(boundary, table, stored.get(name)) for name, table in used.items()}
        boundary.ledger.section.tables, boundary.tables = current, StoredTables(current)


def _updated(boundary: Boundary, table: ResultTable, stored: str | None) -> str:
    batches = [call.outcomes for call in boundary.news.calls if call.outcomes]
    if stored is None:
        rows = _first_rows(boundary, table)
    elif boundary.news.missed:
        rows = Rows(stored if table.tolerates_gaps else "")
        rows.is_whole = False
    elif batches:
        rows = Rows(stored)
    else:
        return stored
    return _fed(boundary, table, rows, batches).dump(table.max_bytes)


def _first_rows(boundary: Boundary, table: ResultTable) -> Rows:
    """Read the results that were observed before the thread had this table, as far as they are still there."""
    history, section = boundary.history, boundary.ledger.section
    is_whole = section.first_request is None or history.locate(section.first_request["place"]) is not None
    said = ((index, history[index]) for index in range(boundary.news.start))
    batches = (history.batch(index, message).outcomes for index, message in said if isinstance(message, AIMessage))
    rows = _fed(boundary, table, Rows("" if is_whole else PARTIAL), filter(None, batches))
    for reminder in boundary.roster.all:
        memory = section.memory.get(boundary.key_of(reminder))
        for own in (own for own in reminder.using if memory and own.name == table.name):
            own.inherit(rows, memory or {})
    return rows


def _fed(boundary: Boundary, table: ResultTable, rows: Rows, batches: Iterable[Sequence[ToolOutcome]]) -> Rows:
    for batch in batches:
        try:
            table.update(rows, batch)
        except Exception as error:
            if boundary.setup.strict:
                raise
            boundary.report(kind="error", name=table.name, target="tool-output", error=error)
            rows = Rows(PARTIAL)
    return rows
