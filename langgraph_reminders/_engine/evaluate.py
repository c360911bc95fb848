"""Deciding what fires at a boundary. Nothing here changes the ledger: it all stays a draft until the commit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from langgraph.errors import GraphBubbleUp

from langgraph_reminders._core import fragments
from langgraph_reminders._core.context import Target
from langgraph_reminders._core.fingerprint import fingerprint
from langgraph_reminders._core.outcome import ToolOutcome
from langgraph_reminders._core.predicate import AllOf, AnyOf, Predicate
from langgraph_reminders._core.reminder import MAX_TEXT, Reminder
from langgraph_reminders._engine.boundary import Boundary
from langgraph_reminders._engine.context import Context, Drafts
from langgraph_reminders._engine.deliver import Firing
from langgraph_reminders._engine.events import Reason, Verdict
from langgraph_reminders._engine.holds import lets_through
from langgraph_reminders._engine.limits import Refusal, refusal
from langgraph_reminders._engine.targets import TARGETS, Phase, Subject
from langgraph_reminders._messages.render import estimate_tokens, render
from langgraph_reminders._steps import Steps, settled


class Evaluation:
    """Asks the reminders at one boundary.

    Attributes:
        firings: What is to be delivered, by text.
        drafts: The latches and memory that go with it.
        verdicts: Under `explain`, why each reminder fires or doesn't.
    """

    def __init__(self, boundary: Boundary, *, explaining: bool = False) -> None:
        self.firings: dict[str, Firing] = {}
        self.drafts = Drafts()
        self.verdicts: dict[Reminder, Verdict] | None = {} if explaining else None
        self.boundary = boundary
        self._tokens_left = boundary.setup.budget

    def run_observers(self) -> Steps[None]:
        """Let each `observe` function see the new outcomes, or the boundary if there are none."""
        outcomes: Sequence[ToolOutcome | None] = self.boundary.news.outcomes or [None]
        for reminder in self.boundary.reminders:
            if not reminder.observers:
                continue
            target = "tool-output" if outcomes[0] else reminder.targets[0]
            ctx = Context(self.boundary, self.drafts, reminder, target, None)
            for ctx.tool_outcome in outcomes:
                for observer in reminder.observers:
                    try:
                        yield from settled(observer(ctx))
                    except Exception as error:
                        self._failed(ctx, error)
            try:
                self.drafts.observed |= ctx.changed_memory()
            except ValueError as error:
                self._failed(ctx, error)

    def evaluate(self, phase: Phase) -> Steps[None]:
        """Ask each reminder that is due. With a budget, the highest priority goes first."""
        due = list(self._due(phase))
        if self._tokens_left is not None:
            due.sort(key=lambda item: -item[0].priority)
        for reminder, target, subject, order in due:
            fired_now = sum(reminder.key in firing.keys for firing in self.firings.values())
            if refused := refusal(self.boundary, reminder, target, fired_now):
                self.judge(reminder, *refused)
                continue
            ctx = Context(self.boundary, self.drafts, reminder, target, subject)
            try:
                yield from self._ask(ctx, order)
            except Exception as error:
                self._failed(ctx, error)

    def _due(self, phase: Phase) -> Iterator[tuple[Reminder, Target, Subject, tuple[int, ...]]]:
        subjects = {target: rule.subjects(self.boundary) for target, rule in TARGETS.items() if rule.phase == phase}
        for rank, (target, rule) in enumerate(TARGETS.items()):
            rival = rule.gives_way_to if rule.gives_way_to and subjects.get(rule.gives_way_to) else None
            for number, subject in enumerate(subjects.get(target, ())):
                for position, reminder in enumerate(self.boundary.reminders):
                    if target in reminder.targets and rival not in reminder.targets:
                        yield reminder, target, subject, (rank, number, position)

    def _ask(self, ctx: Context, order: tuple[int, ...]) -> Steps[None]:
        reminder = ctx.reminder
        if reminder.when is not None and not (yield from _holds(reminder.when, ctx)):
            if self.verdicts is not None:
                self.judge(reminder, *(yield from _blame(reminder.when, ctx)))
            return
        if ctx.tool_request and (refused := lets_through(self.boundary, reminder.key, ctx.tool_request)):
            self.judge(reminder, *refused)
            return
        text = _checked_text((yield from settled(reminder.text(ctx))) if callable(reminder.text) else reminder.text)
        if not text or text.isspace():
            self.judge(reminder, "blank", "has nothing to say")
        elif reminder.skip_unchanged and self._is_unchanged(reminder, text):
            self.judge(reminder, "unchanged", "has the same text in context already", text)
        else:
            self._fire(ctx, text, order)

    def _is_unchanged(self, reminder: Reminder, text: str) -> bool:
        entry = self.boundary.ledger.section.entries.get(reminder.key)
        return entry is not None and entry["digest"] == fingerprint(text) and self.boundary.in_context(reminder.key)

    def _fire(self, ctx: Context, text: str, order: tuple[int, ...]) -> None:
        boundary, reminder, memory = self.boundary, ctx.reminder, ctx.changed_memory()
        rendered = render(text, reminder.style or boundary.setup.style, reminder.name)
        tokens = 0 if text in self.firings else estimate_tokens(rendered)
        if self._tokens_left is not None:
            if tokens > self._tokens_left:
                ctx.report("dropped", text=text, tokens=tokens)
                return self.judge(reminder, "budget", f"needs {tokens} tokens, and {self._tokens_left} are left", text)
            self._tokens_left -= tokens
        firing = self.firings.setdefault(text, Firing(reminder, ctx.target, order, text, rendered))
        if reminder.key not in firing.keys:
            firing.keys.append(reminder.key)
            ctx.report("fired", text=text, tokens=tokens)
        if ctx.tool_request:
            firing.holds.append((reminder.key, ctx.tool_request))
        firing.once_ids += ctx._claims
        self.drafts.latches.update(ctx._claims)
        self.drafts.fired |= memory
        return self.judge(
            reminder,
            "fires",
            f"holds the call of {ctx.tool_request.name}" if ctx.tool_request else f"fires at {ctx.target}",
            text,
        )

    def _failed(self, ctx: Context, error: Exception) -> None:
        if isinstance(error, GraphBubbleUp):  # An interrupt, or a command for the parent graph.
            raise error
        with suppress(Exception):  # A frozen exception takes no note.
            error.add_note(f"Raised by reminder {ctx.reminder.label!r}.")
        if self.boundary.setup.strict and self.verdicts is None:
            raise error
        ctx.report_error(error)
        self.judge(ctx.reminder, "error", f"raised {error!r}")

    def judge(self, reminder: Reminder, reason: Reason, detail: str, text: str | None = None) -> None:
        """Keep a verdict, under `explain`. A reminder fires if any of its evaluations does."""
        if self.verdicts is not None and not (reminder in self.verdicts and self.verdicts[reminder].fires):
            verdict = Verdict(name=reminder.key, label=reminder.label, reason=reason, detail=detail, text=text)
            self.verdicts[reminder] = verdict


def _holds(when: Predicate, ctx: Context) -> Steps[bool]:
    answer: object = yield from settled(when.test(ctx))
    if isinstance(answer, Predicate):
        raise TypeError(f"`when` returned the predicate {answer!r}. Pass it as when= itself.")
    return bool(answer)


def _checked_text(text: object) -> str:
    if isinstance(text, fragments.STRUCTURED) or text is None:
        text = fragments.render(text)
    if not isinstance(text, str):
        raise TypeError(f"A text function must return a string or None, not {type(text).__name__}.")
    if len(text) > MAX_TEXT:
        raise ValueError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT:,}. Shorten it.")
    return text


def _blame(failed: Predicate, ctx: Context) -> Steps[Refusal]:
    """Return the smallest part of a false predicate that made it so."""
    if isinstance(failed, AllOf):
        for part in failed.parts:
            ctx.refused_id = None
            if not (yield from _holds(part, ctx)):
                return (yield from _blame(part, ctx))
    if not isinstance(failed, AnyOf) and ctx.refused_id is not None:
        return "latch", f"{failed!r} is false: {ctx.refused_id!r} is latched"
    return "predicate", f"{failed!r} is false"
