"""Outside events, delivered through LangGraph's store."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from typing import Annotated, Any, Unpack
from uuid import UUID, uuid4

from langgraph.store.base import BaseStore, PutOp, SearchOp

from langgraph_reminders import Reminder, ReminderContext, quote
from langgraph_reminders._arguments import Must, check, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named

_MAX_TEXT = 10_000
_MAX_DELIVERY = 50
_KEPT = 20  # Delivered events stay in the store this long, for a resume from an earlier checkpoint.
_EVERYTHING = 1_000_000


def _is_namespace(labels: Any) -> bool:
    return isinstance(labels, tuple | list) and len(labels) > 0 and all(map(str.strip, labels))


_LABELS = Must("a tuple of strings that aren't blank", (tuple, list), _is_namespace)
_Namespace = Annotated[Sequence[str], _LABELS]
_AnyNamespace = Annotated[
    Sequence[str] | Callable[[ReminderContext], Sequence[str]],
    Must("a tuple of strings, or a function of the context", object, lambda one: callable(one) or _is_namespace(one)),
]
_Event = Annotated[str, Must(f"1 to {_MAX_TEXT:,} characters", str, lambda text: 0 < len(text.strip()) <= _MAX_TEXT)]
_Thread = Annotated[str | int | UUID, Must("a thread's id", (str, int, UUID), lambda id: str(id).strip())]
_Store = Annotated[BaseStore, Must("a LangGraph store", BaseStore)]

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
    """Queue an event for a thread's `inbox_reminder`. Call it from anywhere, during a run or between runs."""
    store.put(_address(namespace, thread_id), _new_key(), _event(text), index=False)


@checked
async def anotify(store: _Store, thread_id: _Thread, text: _Event, *, namespace: _Namespace = _DEFAULT) -> None:
    """The async form of `notify`."""
    await store.aput(_address(namespace, thread_id), _new_key(), _event(text), index=False)


@checked
def inbox_reminder(namespace: _AnyNamespace = _DEFAULT, **options: Unpack[Options]) -> Reminder:
    """Deliver what `notify` queued for this thread at the next boundary, once and in order.

    Args:
        namespace: The one given to `notify`, or a function of the context, to put the tenant in it.
        **options: Those of `reminder()`.
    """

    def find(ctx: ReminderContext) -> Facts | Awaitable[Facts]:
        store = ctx.runtime.store if ctx.runtime else None
        if ctx.thread_id is None or ctx.dry_run:
            return None
        if store is None:
            raise ValueError("inbox_reminder needs a store. Compile the graph with store=.")
        labels = namespace(ctx) if callable(namespace) else namespace
        check("inbox_reminder", "namespace", labels, _LABELS)
        search = SearchOp(_address(labels, ctx.thread_id), limit=_EVERYTHING)
        if ctx.is_async:
            return _find_async(ctx, store, search)
        facts, deletions = _take(ctx, search, store.batch([search])[0])
        if deletions:
            store.batch(deletions)
        return facts

    return build(
        "New events from outside this conversation:\n{events}",
        options,
        found=finding("a real run found new events in the store", find),
        name=named("inbox", None if namespace == _DEFAULT else namespace),
        target=EVERY_CALL,
    )


async def _find_async(ctx: ReminderContext, store: BaseStore, search: SearchOp) -> Facts:
    facts, deletions = _take(ctx, search, (await store.abatch([search]))[0])
    if deletions:
        await store.abatch(deletions)
    return facts


def _take(ctx: ReminderContext, search: SearchOp, found: Any) -> tuple[Facts, list[PutOp]]:
    """Choose what to deliver and what to delete.

    Memory lists the delivered keys, since a high-water mark would skip a write that lands late. A key
    leaves the list only once the store is seen to be without it.
    """
    texts = {item.key: item.value.get("text", "") for item in found if item.namespace == search.namespace_prefix}
    delivered = [key for key in ctx.memory.get("delivered", []) if key in texts]
    deletions = [
        PutOp(search.namespace_prefix, key, None) for key in delivered[: -max(_KEPT, ctx.memory.get("last", 0))]
    ]
    lines: list[str] = []
    for key in sorted(texts.keys() - set(delivered))[:_MAX_DELIVERY]:
        if sum(map(len, lines)) > _MAX_TEXT * 4:
            break
        lines.append(f"- {quote(texts[key], _MAX_TEXT)}")
        delivered.append(key)
    ctx.memory.update(delivered=delivered, last=len(lines))
    return {"events": "\n".join(lines)} if lines else None, deletions
