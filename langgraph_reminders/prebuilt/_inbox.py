"""Outside events, delivered through LangGraph's store."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, count
from typing import Annotated, Any, Unpack
from uuid import UUID, uuid4

from langgraph.store.base import BaseStore, PutOp
from langgraph_sdk.client import StoreClient, SyncStoreClient

from langgraph_reminders import Reminder, ReminderContext, quote
from langgraph_reminders._support.arguments import Must, check, checked
from langgraph_reminders._support.steps import Steps, settled, start
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named

_MAX_TEXT = 10_000
_MAX_DELIVERY = 50
_KEPT = 20  # Delivered events stay in the store this long, for a resume from an earlier checkpoint.
_MAX_LISTED = 3 * _MAX_DELIVERY  # One delivery being deleted, one kept and one new.
_EVERYTHING = 1_000_000


def _is_namespace(labels: Any) -> bool:
    return isinstance(labels, tuple | list) and len(labels) > 0 and all(map(str.strip, labels))


_LABELS = Must("a tuple of strings that aren't blank", (tuple, list), _is_namespace)
_Namespace = Annotated[Sequence[str], _LABELS]
_AnyNamespace = Annotated[
    Sequence[str] | Callable[[ReminderContext], Sequence[str]],
    Must("a tuple of strings, or a function of the context", object, lambda got: callable(got) or _is_namespace(got)),
]
_Event = Annotated[str, Must(f"1 to {_MAX_TEXT:,} characters", str, lambda text: 0 < len(text.strip()) <= _MAX_TEXT)]
_Thread = Annotated[str | int | UUID, Must("a thread's id", (str, int, UUID), lambda id: str(id).strip())]
_Store = Annotated[Any, Must("a LangGraph store, or the `store` of a sync SDK client", (BaseStore, SyncStoreClient))]
_AsyncStore = Annotated[Any, Must("a LangGraph store, or the `store` of an async SDK client", (BaseStore, StoreClient))]

_DEFAULT = ("reminders",)
_tiebreak = count()


def _address(namespace: Sequence[str], thread_id: object) -> tuple[str, ...]:
    # Stores refuse "." in a label, and some match a prefix as text, so the last label is a fixed one.
    labels = (*namespace, "inbox", str(thread_id), "events")
    return tuple(label.replace("~", "~0").replace(".", "~1") for label in labels)


def _new_key() -> str:
    return f"{time.time_ns():020d}-{next(_tiebreak) % 1_000_000:06d}-{uuid4().hex[:8]}"


def _event(text: str) -> dict[str, str]:
    # Postgres refuses NUL, and a lone surrogate can't be encoded at all.
    return {"text": re.sub("[\0\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)}


@checked
def notify(store: _Store, thread_id: _Thread, text: _Event, *, namespace: _Namespace = _DEFAULT) -> None:
    """Queue an event for a thread's `inbox_reminder`. Call it from anywhere, during a run or between runs.

    From outside LangGraph Server, `store` is the SDK's `client.store`.
    """
    put = store.put if isinstance(store, BaseStore) else store.put_item
    put(_address(namespace, thread_id), _new_key(), _event(text), index=False)


@checked
async def anotify(store: _AsyncStore, thread_id: _Thread, text: _Event, *, namespace: _Namespace = _DEFAULT) -> None:
    """The async form of `notify`."""
    put = store.aput if isinstance(store, BaseStore) else store.put_item
    await put(_address(namespace, thread_id), _new_key(), _event(text), index=False)


@checked
def inbox_reminder(namespace: _AnyNamespace = _DEFAULT, **options: Unpack[Options]) -> Reminder:
    """Deliver what `notify` queued for this thread at the next boundary, once and in order.

    What is over `Reminders(budget=)` waits for the next boundary, and an event that is too long comes in parts.
    A fork of the thread gets the events that its own history lacks, as long as the store has them.

    Args:
        namespace: The one given to `notify`, or a function of the context, to put the tenant in it.
        **options: Those of `reminder()`.
    """

    def find(ctx: ReminderContext) -> Steps[Facts]:
        store = ctx.runtime.store if ctx.runtime else None
        if ctx.thread_id is None or ctx.dry_run:
            return None
        if store is None:
            raise ValueError("inbox_reminder needs a store. Compile the graph with store=.")
        labels = namespace(ctx) if callable(namespace) else namespace
        check("inbox_reminder", "namespace", labels, _LABELS)
        return (yield from _poll(ctx, store, _address(labels, ctx.thread_id)))

    inbox = build(
        "New events from outside this conversation:\n{events}",
        options,
        found=finding("a real run found new events in the store", lambda ctx: start(find(ctx))),
        name=named("inbox", None if namespace == _DEFAULT else namespace),
        target=EVERY_CALL,
    )
    return replace(inbox, text=lambda ctx: start(_what_fits(ctx, inbox.text)))


def _poll(ctx: ReminderContext, store: BaseStore, address: tuple[str, ...]) -> Steps[Facts]:
    """Find the events that wait, and delete old ones that were delivered.

    Memory lists the `delivered` keys, since a high-water mark would skip a write that lands late. A key leaves the
    list once the store is seen to be without it. Only if deletes fail does the list overflow into such a mark.
    """
    search: Any = store.asearch if ctx.is_async else store.search
    found = yield from settled(search(address, limit=_EVERYTHING))
    texts = {item.key: item.value.get("text", "") for item in found if item.namespace == address}
    passed = {key for key in texts if key <= ctx.memory.get("up_to", "")}
    if not passed:
        ctx.memory.pop("up_to", None)
    delivered = ctx.memory["delivered"] = [key for key in ctx.memory.get("delivered", []) if key in texts]
    old = [*passed, *delivered[: -max(_KEPT, ctx.memory.get("last", 0))]]
    if old and not ctx.is_withheld:
        batch: Any = store.abatch if ctx.is_async else store.batch
        try:
            yield from settled(batch([PutOp(address, key, None) for key in old]))
        except Exception as error:
            ctx.report_error(error)
    waiting = sorted(texts.keys() - passed - set(delivered))[:_MAX_DELIVERY]
    return {"waiting": {key: str(texts[key]).strip() for key in waiting}} if waiting else None


def _what_fits(ctx: ReminderContext, wording: Any) -> Steps[Any]:
    """Return the text for as many whole events as fit the budget, or else for as much of the first as does."""
    waiting: dict[str, str] = ctx.facts.pop("waiting")
    keys = list(waiting)
    begun = ctx.memory.get("begun", {})  # The characters that were sent of an event which came in parts.
    events = [f"…{text[begun[key] :]}" if key in begun else text for key, text in waiting.items()]
    lines = [f"- {quote(event, _MAX_TEXT + 1)}" for event in events]
    most = 1 + sum(size <= _MAX_TEXT * 4 for size in accumulate(map(len, lines[:-1])))

    def say(chosen: list[str]) -> Steps[Any]:
        ctx.facts["events"] = "\n".join(chosen)
        text = yield from settled(wording(ctx))
        return text, not isinstance(text, str) or ctx.fits(text)

    taken, text = yield from _longest(most, lambda number: say(lines[:number]))
    if taken:
        begun = {key: sent for key, sent in begun.items() if key in keys[taken:]}
    else:
        sent = begun.get(keys[0], 0)
        opening, rest = "…" * bool(sent), waiting[keys[0]][sent:_MAX_TEXT]
        # If not even one character fits, the engine drops this text and reports that. Its memory is then not kept.
        size, text = yield from _longest(len(rest), lambda size: say([f"- {quote(f'{opening}{rest[:size]}…', None)}"]))
        begun = {**begun, keys[0]: sent + size}
    delivered = [*ctx.memory["delivered"], *keys[:taken]]
    if overflow := sorted(delivered)[:-_MAX_LISTED]:
        ctx.memory["up_to"] = overflow[-1]
    ctx.memory.update(delivered=[key for key in delivered if key not in overflow], last=taken, begun=begun)
    return text


def _longest(most: int, say: Callable[[int], Steps[tuple[Any, bool]]]) -> Steps[tuple[int, Any]]:
    """Return the largest size whose text fits, with that text, or else zero and the shortest text."""
    low, high, size, best = 0, most, most, None
    while True:
        text, fits = yield from say(size)
        low, high, best = (size, high, text) if fits else (low, size - 1, best)
        if low >= high:
            return low, best if low else text
        size = (low + high + 1) // 2
