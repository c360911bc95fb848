"""Latches that hold across threads, in LangGraph's store.

The store only says which thread took a latch. Within that thread the ledger decides, as for any other latch, so a
step that is retried or resumed after the store was written does the same again.
"""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any
from uuid import uuid4

from langgraph.store.base import BaseStore, Item

from langgraph_reminders._migration import earlier_shared_id
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.deadline import Deadline
from langgraph_reminders._runtime.words.details import Lifetime
from langgraph_reminders._support.steps import Steps, run_async, run_sync, settled

NAMESPACE = ("reminders", "once")
_PREFIX = "per:"
_PAGE = 100_000


def shared_id(id: str, key: str) -> str:
    """On a server whose store is open, anyone can list the latches, so they must not name the user."""
    return _PREFIX + json.dumps([id, _digest(key)])


def _digest(text: str) -> str:
    return "#" + sha256(text.encode("utf-8", "replace")).hexdigest()[:32]


def is_taken_elsewhere(boundary: Boundary, ids: Iterable[str], ttl: Lifetime) -> Steps[bool]:
    for id in ids:
        item = yield from _ask(boundary, "get", id, refresh_ttl=None if ttl == "store" else False)
        if not item or _is_this_threads(boundary, item):
            continue
        # A store deletes what has expired only when it next sweeps, and some stores never do.
        if not isinstance(ttl, timedelta) or boundary.run.now - datetime.fromisoformat(item.value["at"]) < ttl:
            return True
    return False


def _is_this_threads(boundary: Boundary, latch: Item) -> bool:
    """A thread's id may be its user's name, so it is stored as a digest. Earlier releases stored it as it is."""
    owner = _owner(boundary)
    return latch.value.get("thread") in (_digest(owner), owner)


def take(boundary: Boundary) -> Steps[None]:
    """Write the shared latches that this boundary has spent to the store."""
    spent = [id for id in boundary.ledger.drain_latches() if id in boundary.lifetimes]
    try:
        for id in spent:
            value = {"thread": _digest(_owner(boundary)), "at": boundary.run.now.isoformat()}
            yield from _ask(boundary, "put", id, value=value, index=False, **_expiry(boundary, id))
    except Exception as error:  # The reminder is on its way, so the worst is that another thread gets it too.
        boundary.report(kind="error", name="store", target=boundary.call_target, error=error)


def forget_latches(store: BaseStore, key: object) -> int:
    """Delete every `once(per=)` latch of one key from the store, and return how many there were.

    Args:
        store: The graph's store.
        key: What `per` gave for the user, such as an id or a tuple.
    """
    return run_sync(_forget(store.search, store.delete, key))


async def aforget_latches(store: BaseStore, key: object) -> int:
    """The async form of `forget_latches`."""
    return await run_async(_forget(store.asearch, store.adelete, key))


def _forget(search: Any, delete: Any, key: object) -> Steps[int]:
    items: list[Item] = []
    # A search that refreshed would keep everybody else's latches from expiring.
    while page := (yield from settled(search(NAMESPACE, limit=_PAGE, offset=len(items), refresh_ttl=False))):
        items += page
    # A latch's key is a JSON pair of its id and its user, so all of one user's have the same second half.
    halves = ["," + spell("", str(key)).partition(",")[2] for spell in (shared_id, earlier_shared_id)]
    latches = {item.key for item in items if item.namespace == NAMESPACE}
    theirs = [id for id in latches if any(half in id for half in halves)]
    for id in theirs:
        yield from settled(delete(NAMESPACE, id))
    return len(theirs)


def _expiry(boundary: Boundary, id: str) -> dict[str, float | None]:
    ttl = boundary.lifetimes[id]
    store = _store(boundary)
    if isinstance(ttl, timedelta) and store and store.supports_ttl:
        return {"ttl": ttl / timedelta(minutes=1)}
    if ttl == "store":
        return {}
    return {"ttl": None}  # Left out, the store's default would apply.


def _owner(boundary: Boundary) -> str:
    if boundary.run.dry_run and not boundary.run.thread_id:  # Replays number their messages alike.
        return str(uuid4())
    first = boundary.ledger.section.user.first_request
    return boundary.run.thread_id or (first["place"]["mark"] if first else "")


def _store(boundary: Boundary) -> BaseStore | None:
    store = boundary.run.runtime.store if boundary.run.runtime else None
    if store is None and not boundary.run.dry_run:
        raise ValueError("once(..., per=) keeps its latch in the store. Compile the graph with store=.")
    return store


def _ask(boundary: Boundary, method: str, id: str, **arguments: Any) -> Steps[Any]:
    if (store := _store(boundary)) is None:
        return None
    if not boundary.run.is_async:
        return getattr(store, method)(NAMESPACE, id, **arguments)
    return (yield Deadline(boundary.setup.timeout).wait_for(getattr(store, f"a{method}")(NAMESPACE, id, **arguments)))
