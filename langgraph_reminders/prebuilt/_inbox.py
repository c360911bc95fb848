"""Outside events, delivered through LangGraph's store."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Annotated, Any, Unpack
from uuid import UUID

from langgraph.store.base import BaseStore, Item, PutOp
from langgraph_sdk.client import StoreClient, SyncStoreClient
from pydantic import AfterValidator, Field

from langgraph_reminders import Reminder, ReminderContext, quote
from langgraph_reminders._compat.deepagents import in_subagent
from langgraph_reminders._support.arguments import ListOf, Words, WrongTypeError, checked, source
from langgraph_reminders._support.steps import Steps, settled, start
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named
from langgraph_reminders.prebuilt._inbox_store import Mailbox

_MAX_TEXT = 10_000
_MAX_DELIVERY = 50
_KEPT = 20  # Delivered events stay in the store this long, for a resume from an earlier checkpoint.
_MAX_LISTED = 3 * _MAX_DELIVERY  # One delivery being deleted, one kept and one new.
_EVERYTHING = 1_000_000


def _is_namespace(labels: object) -> bool:
    if not isinstance(labels, tuple | list) or not labels:
        return False
    return all(isinstance(label, str) and label.strip() for label in labels)


def _fits(text: str) -> str:
    if not 0 < len(text.strip()) <= _MAX_TEXT:
        raise ValueError(f"1 to {_MAX_TEXT:,} characters")
    return text


def _sync_store(store: object) -> object:
    if not isinstance(store, BaseStore | SyncStoreClient):
        raise WrongTypeError("a LangGraph store, or the `store` of a sync SDK client")
    return store


def _async_store(store: object) -> object:
    if not isinstance(store, BaseStore | StoreClient):
        raise WrongTypeError("a LangGraph store, or the `store` of an async SDK client")
    return store


_LABELS = "a tuple of strings that aren't blank"
_Namespace = Annotated[ListOf[Words], Field(min_length=1, description=_LABELS)]
_AnyNamespace = Annotated[
    _Namespace | Callable[[ReminderContext], Sequence[str]],
    Field(description="a tuple of strings, or a function of the context"),
]
_Event = Annotated[str, AfterValidator(_fits)]
_Thread = Annotated[Words | int | UUID, Field(description="a thread's id")]
_Store = Annotated[Any, AfterValidator(_sync_store)]
_AsyncStore = Annotated[Any, AfterValidator(_async_store)]

_DEFAULT = ("reminders",)


@checked
def notify(
    store: _Store, thread_id: _Thread, text: _Event, *, namespace: _Namespace = _DEFAULT, secret: Words | None = None
) -> None:
    """Queue an event for a thread's `inbox_reminder`. Call it from anywhere, during a run or between runs.

    Args:
        store: The graph's store. From outside LangGraph Server, that is the SDK's `client.store`.
        thread_id: The thread to tell.
        text: What happened.
        namespace: That of the `inbox_reminder`.
        secret: That of the `inbox_reminder`. It signs the event, and is not stored.
    """
    mailbox = Mailbox(namespace, thread_id, secret)
    put = store.put if isinstance(store, BaseStore) else store.put_item
    put(mailbox.address, *mailbox.new_event(text), index=False)


@checked
async def anotify(
    store: _AsyncStore,
    thread_id: _Thread,
    text: _Event,
    *,
    namespace: _Namespace = _DEFAULT,
    secret: Words | None = None,
) -> None:
    """The async form of `notify`."""
    mailbox = Mailbox(namespace, thread_id, secret)
    put = store.aput if isinstance(store, BaseStore) else store.put_item
    await put(mailbox.address, *mailbox.new_event(text), index=False)


@checked
def inbox_reminder(
    namespace: _AnyNamespace = _DEFAULT, *, secret: Words | None = None, **options: Unpack[Options]
) -> Reminder:
    """Deliver what `notify` queued for this thread at the next boundary, once and in order.

    What is over `Reminders(budget=)` waits for the next boundary, and an event that is too long comes in parts.
    A fork of the thread gets the events that its own history lacks, as long as the store has them.

    Args:
        namespace: The one given to `notify`, or a function of the context, to put the tenant in it.
        secret: Deliver only what `notify` signed with this. Under a server that authenticates its users, the inbox
            refuses to run without one, since they may be able to write to the store.
        **options: Those of `reminder()`.
    """

    def find(ctx: ReminderContext) -> Steps[Facts]:
        store = ctx.runtime.store if ctx.runtime else None
        if ctx.thread_id is None or ctx.dry_run:
            return None
        if store is None:
            raise ValueError("inbox_reminder needs a store. Compile the graph with store=.")
        if secret is None and _server_authenticates(ctx):
            raise ValueError(
                "inbox_reminder needs a secret on a server with users, or one could write to another's inbox. "
                'Pass secret=os.environ["INBOX_SECRET"] to inbox_reminder and to notify.'
            )
        labels = namespace(ctx) if callable(namespace) else namespace
        if not _is_namespace(labels):
            kind = ValueError if isinstance(labels, tuple | list) else TypeError
            raise kind(f"inbox_reminder(): namespace must be {_LABELS}, not {source(labels):.80}.")
        events = yield from _stored_events(ctx, store, Mailbox(labels, ctx.thread_id, secret))
        if secret is None:
            _forget_deleted(ctx, events)
        return (yield from _waiting(ctx, store, events))

    inbox = build(
        "New events from outside this conversation:\n{events}",
        options,
        found=finding("a real run found new events in the store", lambda ctx: start(find(ctx))),
        name=named("inbox", None if namespace == _DEFAULT else namespace),
        target=EVERY_CALL,
    )
    return replace(inbox, text=lambda ctx: start(_what_fits(ctx, inbox.text)))


def _server_authenticates(ctx: ReminderContext) -> bool:
    server = ctx.runtime.server_info if ctx.runtime else None
    if server is None:
        return False
    # A run that the server starts by itself has no user, but the store is as open as in any other.
    return bool(getattr(server.user, "identity", None) or os.environ.get("LANGGRAPH_AUTH"))


def _stored_events(ctx: ReminderContext, store: BaseStore, mailbox: Mailbox) -> Steps[list[Item]]:
    """Return the events that the mailbox accepts. The others stay in the store, in case the secret is just mistyped."""
    search: Any = store.asearch if ctx.is_async else store.search
    accepted: list[Item] = []
    refused = 0
    for address in mailbox.addresses():
        for item in (yield from settled(search(address, limit=_EVERYTHING))):
            if item.namespace != address:  # A search also finds what is in longer namespaces.
                continue
            if mailbox.accepts(item):
                accepted.append(item)
            elif not _was_delivered(ctx, item.key):
                refused += 1
    if refused and ctx.boundary == "user":
        complaint = f"{refused} of this thread's events lack the inbox's signature, and are not delivered."
        ctx.report_error(ValueError(f"{complaint} Give notify the same secret= as inbox_reminder."))
    return accepted


def _was_delivered(ctx: ReminderContext, key: str) -> bool:
    """Memory lists the `delivered` keys, since a high-water mark alone would skip a write that lands late.

    Only when the list overflows do its oldest keys become such a mark, `up_to`.
    """
    return key <= ctx.memory.get("up_to", "") or key in ctx.memory.get("delivered", ())


def _forget_deleted(ctx: ReminderContext, events: list[Item]) -> None:
    """Drop from memory what has left the store. A signed inbox can't: a user may have kept a copy to put back."""
    stored = {event.key for event in events}
    ctx.memory["delivered"] = [key for key in ctx.memory.get("delivered", []) if key in stored]
    if all(key > ctx.memory.get("up_to", "") for key in stored):
        ctx.memory.pop("up_to", None)


def _waiting(ctx: ReminderContext, store: BaseStore, events: list[Item]) -> Steps[Facts]:
    """Find the events that wait, and delete old ones that were delivered."""
    kept = ctx.memory.get("delivered", [])[-max(_KEPT, ctx.memory.get("last", 0)) :]
    old = [event for event in events if _was_delivered(ctx, event.key) and event.key not in kept]
    # Another agent of this thread may read the same inbox, and be further behind.
    may_be_shared = bool(ctx.scope) or in_subagent(ctx.config)
    if old and not (ctx.is_withheld or may_be_shared):
        batch: Any = store.abatch if ctx.is_async else store.batch
        try:
            yield from settled(batch([PutOp(event.namespace, event.key, None) for event in old]))
        except Exception as error:
            ctx.report_error(error)
    texts = {event.key: event.value.get("text", "") for event in events if not _was_delivered(ctx, event.key)}
    oldest = sorted(texts)[:_MAX_DELIVERY]
    return {"waiting": {key: str(texts[key]).strip() for key in oldest}} if oldest else None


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
        opening = "…" if sent else ""
        rest = waiting[keys[0]][sent:_MAX_TEXT]
        # If not even one character fits, the engine drops this text and reports that. Its memory is then not kept.
        size, text = yield from _longest(len(rest), lambda size: say([f"- {quote(f'{opening}{rest[:size]}…', None)}"]))
        begun = {**begun, keys[0]: sent + size}
    delivered = [*ctx.memory.get("delivered", []), *keys[:taken]]
    if overflow := sorted(delivered)[:-_MAX_LISTED]:
        ctx.memory["up_to"] = overflow[-1]
    ctx.memory.update(delivered=[key for key in delivered if key not in overflow], last=taken, begun=begun)
    return text


def _longest(most: int, say: Callable[[int], Steps[tuple[Any, bool]]]) -> Steps[tuple[int, Any]]:
    """Return the largest size whose text fits, with that text, or else zero and the shortest text."""
    text, fits = yield from say(most)
    if fits:
        return most, text
    longest_that_fits = 0
    shortest_too_long = most
    while shortest_too_long - longest_that_fits > 1:
        size = (longest_that_fits + shortest_too_long) // 2
        tried, fits = yield from say(size)
        if fits or not longest_that_fits:
            text = tried
        if fits:
            longest_that_fits = size
        else:
            shortest_too_long = size
    return longest_that_fits, text
