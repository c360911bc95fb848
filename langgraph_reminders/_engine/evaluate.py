"""Deciding what fires at a boundary.

Each reminder is evaluated without side effects, and spends its latches, limits and memory only once
its text is sure of a place in the message.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import isawaitable
from logging import INFO
from typing import Any

from langgraph.errors import GraphBubbleUp

from langgraph_reminders._core import fragments
from langgraph_reminders._core.context import Target
from langgraph_reminders._core.outcome import ToolOutcome
from langgraph_reminders._core.predicate import AllOf, AnyOf, Predicate
from langgraph_reminders._core.reminder import MAX_TEXT, Reminder
from langgraph_reminders._core.steps import Steps
from langgraph_reminders._engine.context import Context, context_for
from langgraph_reminders._engine.events import Reason, Verdict, logger
from langgraph_reminders._engine.limits import Refusal, capped, cooling
from langgraph_reminders._engine.moment import Moment
from langgraph_reminders._engine.setup import Due, Slot, Wording
from langgraph_reminders._engine.switches import NO_SWITCHES
from langgraph_reminders._ledger.schema import Place, Undo, plain


@dataclass
class Firing:
    """A text to deliver, and every reminder that asked for it."""

    order: tuple[int, int]
    slot: Slot
    wording: Wording
    keys: list[str]
    once_ids: list[str]
    place: Place
    """Shared with the ledger's entries, and filled in on delivery."""


class Evaluation:
    def __init__(self, moment: Moment, *, explaining: bool = False) -> None:
        self.firings: dict[str, Firing] = {}
        self.verdicts: dict[Reminder, Verdict] | None = {} if explaining else None
        self.undo: Undo = {"latches": [], "entries": {}, "memory": {}}
        self._moment = moment
        self._groups = 0
        self._switched = moment.inputs.switches is not NO_SWITCHES
        self._tokens_left = moment.setup.budget

    def observe(self) -> Steps[None]:
        """Let each `observe` function see the new outcomes, or the boundary if there are none."""
        moment = self._moment
        outcomes: Sequence[ToolOutcome | None] = moment.seen.outcomes or [None]
        for one in moment.setup.observing:
            ctx = context_for(moment, one, "tool-output" if outcomes[0] else one.targets[0], None)
            for ctx.tool_outcome in outcomes:
                for observer in one.observers:
                    try:
                        if (result := observer(ctx)) is not None and isawaitable(result):
                            yield result
                    except Exception as error:
                        self._failed(one, ctx.target, error)
            try:
                if (memory := ctx.changed_memory()) is not None:
                    moment.book.remember(one.key, memory)
            except ValueError as error:
                self._failed(one, ctx.target, error)

    def evaluate(self, due: Sequence[Due]) -> Steps[None]:
        moment, switched, explaining = self._moment, self._switched, self.verdicts is not None
        numbered: Iterable[tuple[int, Due]] = enumerate(due, self._groups)
        self._groups += len(due)
        if moment.setup.budget:
            numbered = _by_priority(numbered)

        for group, (slots, outcome) in numbered:
            for slot in slots:
                one, target = slot.reminder, slot.target
                if (slot.limited or switched) and (refusal := self.refusal(one, target)):
                    self.judge(one, *refusal)
                    continue
                ctx = context_for(moment, one, target, outcome)
                try:
                    for test in slot.tests:
                        passed = test(ctx)
                        if passed is False or (passed is not True and not (yield from _settled(passed))):
                            if explaining and one.when is not None:
                                self.judge(one, *(yield from _blame(one.when, ctx)))
                            break
                    else:
                        text = one.text if isinstance(one.text, str) else one.text(ctx)
                        if not slot.fixed:
                            if not isinstance(text, str) and isawaitable(text):
                                text = yield text
                            text = _checked_text(text)
                        self._fire(group, slot, ctx, str(text))
                except Exception as error:
                    self._failed(one, target, error)

    def refusal(self, one: Reminder, target: Target) -> Refusal | None:
        """Return why a reminder isn't even asked, if there is a reason."""
        moment = self._moment
        if self._switched and moment.inputs.switches.silences(one.key):
            return "muted", "is muted for this run"
        entry = moment.section["entries"].get(one.key)
        if entry is None:
            return None
        refusal = capped(one, target, entry, moment)
        # A batch is one boundary, so firing on its first outcome doesn't cool a reminder for its second.
        earlier = self.undo["entries"].get(one.key, entry)
        return refusal or (cooling(one, earlier, moment) if one.cooldown and earlier else None)

    def _fire(self, group: int, slot: Slot, ctx: Context, text: str) -> None:
        moment, one = self._moment, slot.reminder
        if not text or text.isspace():
            return self.judge(one, "blank", "has nothing to say")
        wording = slot.fixed or moment.setup.wording(one, text)
        firing = self.firings.get(text)
        if one.skip_unchanged and not (firing and one.key in firing.keys):
            entry = moment.section["entries"].get(one.key)
            if entry and entry["digest"] == wording.digest and moment.in_context(one.key):
                return self.judge(one, "unchanged", "has the same text in context already", text)
        memory = ctx.changed_memory()

        tokens = 0 if firing else wording.tokens
        if self._tokens_left is not None:
            if tokens > self._tokens_left:
                moment.report(kind="dropped", name=one.key, target=slot.target, text=text, tokens=tokens)
                return self.judge(one, "budget", f"needs {tokens} tokens, and {self._tokens_left} are left", text)
            self._tokens_left -= tokens
        if firing is None:
            firing = self.firings[text] = Firing(
                (group, slot.position), slot, wording, [], [], {"mark": "", "index": 0}
            )
        if one.key not in firing.keys and (moment.inputs.has_listeners or logger.isEnabledFor(INFO)):
            moment.report(kind="fired", name=one.key, target=slot.target, text=text, tokens=tokens)
        self._spend(plain(one.key), firing, ctx._claims, memory)
        return self.judge(one, "fires", f"fires at {slot.target}", text)

    def _spend(self, key: str, firing: Firing, claims: list[str], memory: dict[str, Any] | None) -> None:
        moment, section, undo = self._moment, self._moment.section, self.undo
        if claims:
            firing.once_ids += claims
            undo["latches"] += claims
            moment.book.latch(claims)
        if memory is not None:
            undo["memory"].setdefault(key, section["memory"].get(key, {}))
            moment.book.remember(key, memory)
        if key not in firing.keys:
            firing.keys.append(key)
            undo["entries"].setdefault(key, section["entries"].get(key))
            moment.book.count_delivery(key, firing.wording.digest, firing.place, moment.timestamp)

    def _failed(self, one: Reminder, target: Target, error: Exception) -> None:
        if isinstance(error, GraphBubbleUp):  # An interrupt, or a command for the parent graph.
            raise error
        with suppress(Exception):  # A frozen exception takes no note.
            error.add_note(f"Raised by reminder {one.label!r}.")
        if self._moment.setup.strict and self.verdicts is None:
            raise error
        self._moment.report(kind="error", name=one.key, target=target, error=error)
        self.judge(one, "error", f"raised {error!r}")

    def judge(self, one: Reminder, reason: Reason, detail: str, text: str | None = None) -> None:
        """Keep a verdict, under `explain`. A reminder fires if any of its evaluations does."""
        if self.verdicts is not None and not (one in self.verdicts and self.verdicts[one].fires):
            self.verdicts[one] = Verdict(name=one.key, label=one.label, reason=reason, detail=detail, text=text)


def _by_priority(numbered: Iterable[tuple[int, Due]]) -> list[tuple[int, Due]]:
    """Split the groups into single evaluations, with the highest priority first."""
    singly = [(slot, group, outcome) for group, (slots, outcome) in numbered for slot in slots]
    singly.sort(key=lambda item: -item[0].reminder.priority)
    return [(group, ([slot], outcome)) for slot, group, outcome in singly]


def _settled(answer: Any) -> Steps[bool]:
    """Return the truth of an answer that is no plain `bool`."""
    if isawaitable(answer):
        answer = yield answer
    if isinstance(answer, Predicate):
        raise TypeError(f"`when` returned the predicate {answer!r}. Pass it as when= itself.")
    return bool(answer)


def _checked_text(text: object) -> str:
    if text is None:
        return ""
    if not isinstance(text, str):
        if not isinstance(text, fragments.STRUCTURED):
            raise TypeError(f"A text function must return a string or None, not {type(text).__name__}.")
        text = fragments.render(text)
    if len(text) > MAX_TEXT:
        raise ValueError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT:,}. Shorten it.")
    return text


def _blame(failed: Predicate, ctx: Context) -> Steps[Refusal]:
    """Return the smallest part of a false predicate that made it so."""
    if isinstance(failed, AllOf):
        for part in failed.parts:
            ctx.refused_id = None
            result = part.test(ctx)
            if not ((yield result) if isawaitable(result) else result):
                return (yield from _blame(part, ctx))
    if not isinstance(failed, AnyOf) and ctx.refused_id is not None:
        return "latch", f"{failed!r} is false: {ctx.refused_id!r} is latched"
    return "predicate", f"{failed!r} is false"
