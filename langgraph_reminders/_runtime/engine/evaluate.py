"""Deciding what becomes of each reminder's offer: it fires, it waits, or it is dropped."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from langgraph_reminders._runtime.engine import expectations
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context, Subject
from langgraph_reminders._runtime.engine.events import Refusal
from langgraph_reminders._runtime.engine.limits import Budget, refusal
from langgraph_reminders._runtime.engine.offer import Offer, ask, offer_of, unchecked
from langgraph_reminders._runtime.ledger.schema import Deferred
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.fingerprint import storable_text
from langgraph_reminders._support.steps import Steps

MAX_DEFERRED = 64


class Due(NamedTuple):
    """One evaluation that is called for. `number` is its subject's place in the batch."""

    reminder: Reminder
    target: Target
    subject: Subject = None
    number: int = 0


@dataclass
class Firing:
    """A text to deliver, and every offer of it. The first one's style and position apply."""

    order: int
    offers: list[Offer] = field(default_factory=list)

    @property
    def first(self) -> Offer:
        return self.offers[0]

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(offer.ctx.key for offer in self.offers))


def run_observers(boundary: Boundary, reminders: Iterable[Reminder]) -> Steps[None]:
    """Let each `observe` function see the new outcomes, or the moment if there are none. What it writes is kept."""
    outcomes: Sequence[ToolOutcome | None] = ([] if boundary.attempt else boundary.news.outcomes) or [None]
    for reminder in reminders:
        ctx = Context(boundary, reminder, "tool-output" if outcomes[0] else reminder.targets[0])
        for ctx.tool_outcome in outcomes:
            for observer in reminder.observers:
                try:
                    yield from ctx.call(observer)
                except Exception as error:
                    ctx.fail(error)
        try:
            if (memory := ctx.changed_memory()) is not None:
                boundary.ledger.section.memory[ctx.key] = memory
        except Exception as error:
            ctx.fail(error)


class Evaluation:
    """Asks the reminders at one moment: before a model call, or about one attempt.

    Args:
        lets_by: Says why an objection to an attempt doesn't stop it, if it doesn't.

    Attributes:
        firings: What is to be delivered, by text.
        withheld: What would be, by text, if this thread were in its reminders' rollout.
        unheeded: The offers about what the model wrote that did not stop it.
    """

    def __init__(self, boundary: Boundary, lets_by: Callable[[Offer], Refusal | None] | None = None) -> None:
        self.boundary = boundary
        self.firings: dict[str, Firing] = {}
        self.withheld: dict[str, Firing] = {}
        self.unheeded: list[Offer] = []
        self._lets_by = lets_by
        self._fired: dict[str, int] = {}
        self._budget = Budget(boundary)

    @property
    def offers(self) -> list[Offer]:
        return [offer for firing in self.in_order() for offer in firing.offers]

    def in_order(self) -> list[Firing]:
        return sorted(self.firings.values(), key=lambda firing: firing.order)

    def evaluate(self, due: Iterable[Due]) -> Steps[None]:
        boundary = self.boundary
        numbered: Iterable[tuple[int, Due]] = enumerate(due)
        if boundary.setup.budget is not None:  # The highest priority is served first, and keeps its place.
            numbered = sorted(numbered, key=lambda item: self._budget.precedence(item[1].reminder))
        for order, (reminder, target, subject, number) in numbered:
            if refused := refusal(boundary, reminder, target, self._fired.get(reminder.key, 0)):
                boundary.explain(reminder, *refused)
                if refused[0] == "muted" or not _is_watched(boundary, reminder, target):
                    continue
            ctx = Context(boundary, reminder, target, subject)
            ctx.tokens_left = self._budget.left(reminder)
            ctx.number = number
            if offer := (yield from ask(ctx)):
                if refused:
                    self.unheeded.append(offer)
                else:
                    self._place(offer, order)

    def stop_for_failing_sources(self, requests: Sequence[ToolRequest]) -> None:
        for source in self.boundary.failing_sources:
            for request in requests:
                self._fire(unchecked(Context(self.boundary, source, "tool-call", request)), order=0)

    def resume_deferred(self) -> None:
        boundary = self.boundary
        pending = self.boundary.ledger.section.boundary
        deferred = pending.deferred
        pending.deferred = []
        for order, item in enumerate(deferred, -len(deferred)):
            reminder = boundary.roster.by_key.get(item["key"])
            if reminder is None or refusal(boundary, reminder, item["target"], self._fired.get(reminder.key, 0)):
                continue
            ctx = Context(boundary, reminder, item["target"])
            ctx.number = order
            ctx._draft.memory = item.get("memory")
            try:
                if all(map(ctx.once, item["once_ids"])):
                    self._place(offer_of(ctx, item["text"]), order)
            except Exception as error:
                ctx.fail(error)

    def _place(self, offer: Offer, order: int) -> None:
        boundary = self.boundary
        ctx = offer.ctx
        reminder = offer.ctx.reminder
        if self._lets_by and (passed := self._lets_by(offer)):
            self.unheeded.append(offer)
            boundary.explain(reminder, *passed)
        elif reminder.skip_unchanged and ctx.has_said(offer.text):
            boundary.explain(reminder, "unchanged", "has the same text in context already", offer.text)
        elif not (boundary.attempt or ctx.is_withheld) and boundary.takes_only_results:
            self._defer(offer)
        else:
            self._fire(offer, order)

    def _fire(self, offer: Offer, order: int) -> None:
        boundary = self.boundary
        ctx = offer.ctx
        reminder = offer.ctx.reminder
        firings = self.withheld if ctx.is_withheld else self.firings
        tokens = 0 if offer.text in firings else offer.tokens
        if not self._affords(offer, tokens):
            return
        firing = firings.setdefault(offer.text, Firing(order))
        is_new = ctx.key not in firing.keys
        firing.offers.append(offer)
        self._fired[reminder.key] = self._fired.get(reminder.key, 0) + is_new
        if is_new or ctx.objection:
            expectations.report_firing(ctx, offer.text, tokens)
        boundary.ledger.spend(ctx.key, ctx._draft.latches, offer.memory)
        if ctx.is_withheld:
            self.unheeded.append(offer)
            share = read(read(boundary.groups.get(reminder), "rollout"), "share")
            what = "is withheld: " + (
                "its rollout has no key" if share is None else f"this thread is outside rollout={share:g}"
            )
        else:
            what = f"holds the call of {ctx.tool_request.name}" if ctx.tool_request else f"fires at {ctx.target}"
        boundary.explain(reminder, "withheld" if ctx.is_withheld else "fires", what, offer.text)

    def _affords(self, offer: Offer, tokens: int) -> bool:
        """Take a text's tokens from the budget, or drop it. A call must not run because its hold is long."""
        ctx = offer.ctx
        if self._budget.spend(ctx.reminder, tokens, regardless=ctx.tool_request is not None):
            return True
        ctx.report("dropped", text=offer.text, tokens=tokens)
        left = self._budget.left(ctx.reminder)
        self.boundary.explain(ctx.reminder, "budget", f"needs {tokens} tokens, and {left} are left", offer.text)
        return False

    def _defer(self, offer: Offer) -> None:
        """Keep the text for a later boundary. Its latches and limits are spent only when it is delivered."""
        ctx = offer.ctx
        section = self.boundary.ledger.section
        item = Deferred(key=ctx.key, target=ctx.target, text=storable_text(offer.text), once_ids=ctx._draft.latches)
        if item not in section.boundary.deferred:
            if len(section.boundary.deferred) >= MAX_DEFERRED:
                ctx.report("dropped", text=offer.text, tokens=offer.tokens)
                return
            if not self._affords(offer, offer.tokens):  # All that waits is to go out together.
                return
            section.boundary.deferred.append(item)
        if offer.memory is not None:  # Or it would make the same offer at each boundary until then.
            section.memory[ctx.key] = offer.memory
        detail = "waits, as the provider takes no message of ours here"
        self.boundary.explain(ctx.reminder, "deferred", detail, offer.text)


def _is_watched(boundary: Boundary, reminder: Reminder, target: Target) -> bool:
    """Return whether to ask a reminder that has reached a limit, so as to report what it could no longer stop."""
    if target == "finish":
        return reminder.withdraw is True  # One that fires at every answer would otherwise be reported at every turn.
    return target == "tool-call" and boundary.setup.verdicts
