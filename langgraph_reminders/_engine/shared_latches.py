"""Latches that hold across threads, in LangGraph's store.

The store only says which thread took a latch. Within that thread the ledger decides, as for any other latch, so a
step that is retried or resumed after the store was written does the same again.
"""

import json
from collections.abc import Iterable
from typing import Any
from uuid import uuid4

from langgraph.store.base import GetOp, Op, PutOp

from langgraph_reminders._engine.boundary import Boundary
from langgraph_reminders._engine.deadline import Deadline
from langgraph_reminders._steps import Steps, settled

NAMESPACE = ("reminders", "once")
_PREFIX = "per:"


def shared_id(id: str, key: object) -> str:
    return _PREFIX + json.dumps([id, str(key)])


def is_taken_elsewhere(boundary: Boundary, ids: Iterable[str]) -> Steps[bool]:
    items = yield from _batch(boundary, [GetOp(NAMESPACE, id) for id in ids])
    return any(item and item.value.get("thread") != _owner(boundary) for item in items)


def take(boundary: Boundary, latches: Iterable[str]) -> Steps[None]:
    value = {"thread": _owner(boundary), "at": boundary.run.now.isoformat()}
    try:
        yield from _batch(
            boundary, [PutOp(NAMESPACE, id, value, index=False) for id in latches if id.startswith(_PREFIX)]
        )
    except Exception as error:  # The reminder is on its way, so the worst is that another thread gets it too.
        boundary.report(kind="error", name="store", target=boundary.call_target, error=error)


def _owner(boundary: Boundary) -> str:
    if boundary.run.dry_run and not boundary.run.thread_id:  # Replays number their messages alike.
        return str(uuid4())
    first = boundary.ledger.section.first_request
    return boundary.run.thread_id or (first["place"]["mark"] if first else "")


def _batch(boundary: Boundary, operations: list[Op]) -> Steps[list[Any]]:
    run = boundary.run
    store = run.runtime.store if run.runtime else None
    if not operations or (store is None and run.dry_run):
        return []
    if store is None:
        raise ValueError("once(..., per=) keeps its latch in the store. Compile the graph with store=.")
    deadline = Deadline(boundary.setup.timeout)
    return (
        yield from settled(deadline.wait_for(store.abatch(operations)) if run.is_async else store.batch(operations))
    )
