"""Deciding what becomes of each reminder's offer at a boundary: it fires, it waits, or it is dropped."""

from collections.abc import Collection, Iterable, Iterator

from langgraph_reminders._runtime.engine import expectations
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context, Subject
from langgraph_reminders._runtime.engine.deliver import Firing
from langgraph_reminders._runtime.engine.holds import Passes
from langgraph_reminders._runtime.engine.limits import Budget, refusal
from langgraph_reminders._runtime.engine.offer import Offer, ask, objection, offer_of
from langgraph_reminders._runtime.engine.targets import TARGETS, Phase
from langgraph_reminders._runtime.ledger.schema import Deferred
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.fingerprint import storable_text
from langgraph_reminders._runtime.words.outcome import ToolOutcome
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.steps import Steps

MAX_DEFERRED = 64

Order = tuple[int, ...]


def run_observers(boundary: Boundary, phase: Phase) -> Steps[None]:
    """Let each `observe` function see the new outcomes, or the boundary if there are none. What it writes is kept.

    An answer that ends the turn is a boundary only to the reminders that judge it, as not every graph looks there.
    """
    outcomes: list[ToolOutcome | None] = [*boundary.news.outcomes] or [None]
    for reminder in boundary.roster.observing:
        if reminder in boundary.observed or not (
            outcomes[0] or phase == "before_model" or "finish" in reminder.targets
        ):
            continue
        boundary.observed.add(reminder)
        ctx = Context(boundary, reminder, "tool-output" if outcomes[0] else reminder.targets[0])
        for ctx.tool_outcome in outcomes:
            for observer in reminder.observers:
                try:
                    yield from ctx.call(observer)
                except Exception as error:
                    ctx.fail(error)
        try:
            boundary.ledger.spend(ctx.key, (), ctx.changed_memory())
        except Exception as error:
            ctx.fail(error)


def due(
    boundary: Boundary, phase: Phase, among: Collection[Reminder] | None = None
) -> Iterable[tuple[Reminder, Target, Subject, Order]]:
    """Return the evaluations that a boundary calls for. With a budget, the highest priority goes first."""

    def in_order() -> Iterator[tuple[Reminder, Target, Subject, Order]]:
        for rank, (target, rule) in enumerate(TARGETS.items()):
            listed = boundary.roster.at[target] if rule.phase == phase else []
            listed = listed if among is None else [item for item in listed if item in among]
            if listed and (rival := rule.gives_way_to) and TARGETS[rival].subjects(boundary):
                listed = [item for item in listed if rival not in item.targets]
            for number, subject in enumerate(rule.subjects(boundary) if listed else ()):
                for position, reminder in enumerate(listed):
                    yield reminder, target, subject, (rank, number, position)

    if boundary.setup.budget is None:
        return in_order()
    return sorted(in_order(), key=lambda item: Budget(boundary).precedence(item[0]))


class Evaluation:
    """Asks the reminders at one boundary.

    Attributes:
        firings: What is to be delivered, by text.
        withheld: What would be, by text, if this thread were in its reminders' rollout.
        waiting: What must be added to the request itself, since a guard would take it for the user's message.
        standing: The offers of the reminders that `skip_unchanged`, whether or not they were needed.
        unheeded: The offers about what the model wrote that did not stop it.
    """

    def __init__(self, boundary: Boundary) -> None:
        self.boundary = boundary
        self.firings: dict[str, Firing] = {}
        self.withheld: dict[str, Firing] = {}
        self.waiting: list[Offer] = []
        self.standing: dict[Reminder, Offer] = {}
        self.unheeded: list[Offer] = []
        self._fired: dict[str, int] = {}
        self._budget, self._passes = Budget(boundary), Passes(boundary)

    def evaluate(self, phase: Phase) -> Steps[None]:
        boundary = self.boundary
        if phase == "before_model" and boundary.ledger.section.deferred:
            self._resume_deferred()
        for reminder, target, subject, order in due(boundary, phase):
            if refused := refusal(boundary, reminder, target, self._fired.get(reminder.key, 0)):
                boundary.explain(reminder, *refused)
                if refused[0] == "muted" or not _is_watched(boundary, reminder, target):
                    continue
            ctx = Context(boundary, reminder, target, subject)
            ctx.tokens_left = self._budget.left(reminder)
            if offer := (yield from ask(ctx)):
                if refused:
                    self.unheeded.append(offer)
                else:
                    self._place(offer, order)
        for source in boundary.lost_rules if phase == "after_model" else ():
            for number, request in enumerate(boundary.news.requests):
                self._fire(objection(Context(boundary, source, "tool-call", request)), (len(TARGETS), number))

    def _place(self, offer: Offer, order: Order) -> None:
        boundary, ctx, reminder = self.boundary, offer.ctx, offer.ctx.reminder
        entry = boundary.ledger.section.entries.get(ctx.key)
        if reminder.skip_unchanged:
            self.standing[reminder] = offer
        if ctx.tool_request and (passed := self._passes.lets_by(offer)):
            self.unheeded.append(offer)
            boundary.explain(reminder, *passed)
        elif reminder.skip_unchanged and entry and entry["digest"] == offer.digest and ctx.in_context:
            boundary.explain(reminder, "unchanged", "has the same text in context already", offer.text)
        elif ctx.is_withheld or ctx.target in ("finish", "tool-call"):
            self._fire(offer, order)
        elif boundary.takes_only_results and not boundary.held:
            self._defer(offer)
        elif boundary.would_hide_the_user(ctx.target):
            self._wait(offer)
        else:
            self._fire(offer, order)

    def _fire(self, offer: Offer, order: Order) -> None:
        boundary, ctx, reminder = self.boundary, offer.ctx, offer.ctx.reminder
        firings = self.withheld if ctx.is_withheld else self.firings
        tokens = 0 if offer.text in firings else offer.tokens
        if not self._affords(offer, tokens):
            return
        firing = firings.setdefault(offer.text, Firing(order))
        is_new = ctx.key not in firing.keys
        firing.offers.append(offer)
        self._fired[reminder.key] = self._fired.get(reminder.key, 0) + is_new
        if is_new or ctx.verdict:
            expectations.report_firing(ctx, offer.text, tokens, order)
        is_folded = firing.target == "user" and not ctx.is_withheld and boundary.fold_index is not None
        boundary.ledger.spend(ctx.key, ctx._draft.latches, offer.memory, revocably=is_folded)
        if ctx.is_withheld:
            self.unheeded.append(offer)
            what = f"is withheld: this thread is outside rollout={boundary.groups[reminder]['rollout']['share']:g}"
        else:
            what = f"holds the call of {ctx.tool_request.name}" if ctx.tool_request else f"fires at {ctx.target}"
        boundary.explain(reminder, "withheld" if ctx.is_withheld else "fires", what, offer.text)

    def _affords(self, offer: Offer, tokens: int) -> bool:
        """Take a text's tokens from the budget, or drop it. A call must not run because its hold is long."""
        ctx = offer.ctx
        if fits := self._budget.spend(ctx.reminder, tokens, regardless=ctx.tool_request is not None):
            return fits
        ctx.report("dropped", text=offer.text, tokens=tokens)
        left = self._budget.left(ctx.reminder)
        self.boundary.explain(ctx.reminder, "budget", f"needs {tokens} tokens, and {left} are left", offer.text)
        return False

    def _wait(self, offer: Offer) -> None:
        ctx, earlier = offer.ctx, self.waiting
        is_latched = any(id in other.ctx._draft.latches for other in earlier for id in ctx._draft.latches)
        is_said = any(other.text == offer.text for other in earlier)
        if not is_latched and self._affords(offer, 0 if is_said else offer.tokens):
            self.waiting.append(offer)

    def _defer(self, offer: Offer) -> None:
        """Keep the text for a later boundary. Its latches and limits are spent only when it is delivered."""
        ctx, ledger = offer.ctx, self.boundary.ledger
        item = Deferred(key=ctx.key, target=ctx.target, text=storable_text(offer.text), once_ids=ctx._draft.latches)
        if item not in ledger.section.deferred:
            if len(ledger.section.deferred) >= MAX_DEFERRED:
                return ctx.report("dropped", text=offer.text, tokens=offer.tokens)
            if not self._affords(offer, offer.tokens):  # All that waits is to go out together.
                return None
            ledger.section.deferred.append(item)
        ledger.spend(ctx.key, (), offer.memory)  # Or it would make the same offer at each boundary until then.
        return self.boundary.explain(
            ctx.reminder, "deferred", "waits, as the provider takes no message of ours here", offer.text
        )

    def _resume_deferred(self) -> None:
        boundary, section = self.boundary, self.boundary.ledger.section
        deferred, section.deferred = section.deferred, []
        for number, item in enumerate(deferred):
            reminder = boundary.roster.by_key.get(item["key"])
            if reminder is None or refusal(boundary, reminder, item["target"], self._fired.get(reminder.key, 0)):
                continue
            ctx = Context(boundary, reminder, item["target"])
            ctx._draft.memory = item.get("memory")
            try:
                if all(map(ctx.once, item["once_ids"])):
                    self._place(offer_of(ctx, item["text"]), (-1, number))
            except Exception as error:
                ctx.fail(error)


def _is_watched(boundary: Boundary, reminder: Reminder, target: Target) -> bool:
    """Return whether to ask a reminder that has reached a limit, so as to report what it could no longer stop."""
    return (target == "finish" and reminder.withdraw) or (target == "tool-call" and boundary.setup.verdicts)
