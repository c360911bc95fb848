"""Reporting a firing, and later whether the model did what it said."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.engine.offer import Offer
from langgraph_reminders._runtime.engine.replies import computed
from langgraph_reminders._runtime.ledger.counts import count_outcome
from langgraph_reminders._runtime.ledger.observe import SeenStep
from langgraph_reminders._runtime.ledger.schema import Expected
from langgraph_reminders._runtime.transcript.fold import text_of
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.words.details import Reply
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest, ToolState
from langgraph_reminders._runtime.words.predicate import Predicate
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._runtime.words.tallies import tool_key
from langgraph_reminders._support.fingerprint import fingerprint, storable_text
from langgraph_reminders._support.steps import Skipped, Steps

MAX_PENDING = 64
_MAX_SUBJECT = 500


def _expectation(boundary: Boundary, reminder: Reminder) -> Predicate | None:
    if reminder.expect is not None:
        return reminder.expect
    return reminder.default_expect if _wants_verdicts(boundary, reminder) else None


def _wants_verdicts(boundary: Boundary, reminder: Reminder) -> bool:
    """A source's reminder may bring a rollout that the set knew nothing of when it was built."""
    return boundary.setup.verdicts or reminder.rollout is not None


def _expects_restraint(ctx: Context) -> bool:
    """A hold that objects to a call's arguments is heeded as long as no such call runs."""
    if ctx.tool_request is None or not (ctx.heeds_input or ctx.objection):
        return False
    return _wants_verdicts(ctx._boundary, ctx.reminder) and _expectation(ctx._boundary, ctx.reminder) is None


def report_firing(ctx: Context, text: str, tokens: int) -> None:
    """Report a firing and, if it expects something of the model, open its verdict."""
    id = _firing_id(ctx)
    presumed = None
    counts = ctx._boundary.ledger.section.counts
    restrains = _expects_restraint(ctx)
    if restrains or _expectation(ctx._boundary, ctx.reminder) is not None:
        since = counts.steps
        if ctx.is_withheld and ctx.target == "finish":
            since += 1  # This answer isn't sent back, so it becomes a step. But it came before the firing.
        until = counts.steps + ctx.reminder.within
        key = storable_text(ctx.name)
        expected = Expected(id=id, key=key, target=ctx.target, turn=counts.turn, since=since, until=until)
        if restrains and ctx.tool_request:
            expected["tool"] = tool_key(ctx.tool_request.name)
        if isinstance(ctx.subject, str):
            expected["subject"] = storable_text(ctx.subject[:_MAX_SUBJECT])
        presumed = _presumed(expected)
        _add(ctx._boundary, expected)
    ctx.report("withheld" if ctx.is_withheld else "fired", text=text, tokens=tokens, firing_id=id, presumed=presumed)


def _firing_id(ctx: Context) -> str:
    """The id follows from where the firing is in the thread, so that a step which is run again gives the same."""
    boundary = ctx._boundary
    ledger = boundary.ledger
    counts = ledger.section.counts
    thread: object = None
    if boundary.run.thread_id:
        # A subagent's tasks have their parent's thread id, and no two have the same namespace.
        thread = (boundary.run.thread_id, ctx.branch)
    elif first := ledger.section.user.first_request:
        thread = first["place"]["mark"]
    place = f"{counts.turn}.{counts.steps}.{boundary.attempt} {ctx.target} {ctx.number}"
    return fingerprint(thread, ledger.scope, ledger.reset, ctx.name, place)


def _is_hold(expected: Expected) -> bool:
    """Return whether all that a firing expects is that no call which it matches runs."""
    return "tool" in expected


def _presumed(expected: Expected) -> Literal["followed", "ignored"]:
    return "followed" if _is_hold(expected) else "ignored"


def _add(boundary: Boundary, expected: Expected) -> None:
    verdicts = boundary.ledger.section.verdicts
    verdicts.expected = [*(other for other in verdicts.expected if other["id"] != expected["id"]), expected]
    if len(verdicts.expected) > MAX_PENDING:
        _close(boundary, verdicts.expected[0], _presumed(verdicts.expected[0]))


def _close(boundary: Boundary, expected: Expected, kind: str, **details: Any) -> None:
    verdicts = boundary.ledger.section.verdicts
    verdicts.expected.remove(expected)
    verdicts.judged = [*verdicts.judged[1 - MAX_PENDING :], [expected["key"], expected.get("mark", ""), kind]]
    if reminder := boundary.roster.by_key.get(expected["key"]):
        details |= boundary.groups.get(reminder, {})
    boundary.report(kind=kind, name=expected["key"], target=expected["target"], firing_id=expected["id"], **details)


def note_message(boundary: Boundary, name: str, mark: str) -> None:
    """Note the message that has delivered a reminder's new firings."""
    for expected in boundary.ledger.section.verdicts.expected:
        if expected["key"] == name:
            expected.setdefault("mark", mark)


def watch_calls(boundary: Boundary, unheeded: Sequence[Offer]) -> None:
    """Note the calls that go by a hold which matches them, to report those that then run."""
    boundary.ledger.section.verdicts.passing = [
        [storable_text(ctx.name), storable_text(ctx.tool_request.call_id)]
        for ctx, *_ in unheeded
        if ctx.tool_request and _expects_restraint(ctx)
    ]


def give_verdicts(boundary: Boundary, steps: Sequence[SeenStep]) -> Steps[None]:
    """Give the verdicts that these steps decide, taking those in order."""
    verdicts = boundary.ledger.section.verdicts
    counts = boundary.ledger.section.counts
    if not (verdicts.expected or verdicts.passing):
        return
    for step in steps:
        if step.step == 1:
            end_turns(boundary, step.turn - 1, step.number - 1)
        _judge_holds(boundary, step)
        waiting = [item for item in verdicts.expected if not _is_hold(item) and item["since"] < step.number]
        for expected in waiting:
            if (yield from _comes_true(boundary, expected, step)):
                _close(boundary, expected, "followed")
            elif step.number >= expected["until"]:
                _close(boundary, expected, "ignored")
    if counts.turn_steps == 0:
        end_turns(boundary, counts.turn - 1, counts.steps)


def end_with_answer(boundary: Boundary) -> Steps[None]:
    """Give the verdicts that the answer being judged decides. The thread may never have another boundary."""
    counts = boundary.ledger.section.counts
    answer = SeenStep(len(boundary.history) - 1, [], counts.turn, boundary.step, counts.steps + 1)
    yield from give_verdicts(boundary, [answer])
    end_turns(boundary, answer.turn, answer.number)


def end_turns(boundary: Boundary, turn: int, total_steps: int) -> None:
    """Close what ends with `turn`. A hold stays open into later turns, where the user may talk the model round."""
    for expected in list(boundary.ledger.section.verdicts.expected):
        if expected["turn"] > turn:
            continue
        was_corrected = bool(expected.get("calls"))
        has_lasted = expected["turn"] < turn and total_steps >= expected["until"]
        if not _is_hold(expected) or was_corrected or has_lasted:
            _close(boundary, expected, _presumed(expected))


def _judge_holds(boundary: Boundary, step: SeenStep) -> None:
    verdicts = boundary.ledger.section.verdicts
    passing = verdicts.passing
    verdicts.passing = []
    for outcome in (outcome for outcome in step.outcomes if outcome.executed):
        details = {"tool": outcome.name, "call_id": outcome.message.tool_call_id}
        matching = [key for key, call_id in passing if call_id == outcome.message.tool_call_id]
        for key in dict.fromkeys(matching):
            holds = [item for item in verdicts.expected if item["key"] == key and _is_hold(item)]
            for expected in holds:
                _close(boundary, expected, "ignored", **details)
            if not holds:
                boundary.report(kind="bypassed", name=key, target="tool-call", **details)
        for expected in verdicts.expected:
            if expected.get("tool") == tool_key(outcome.name):  # The model has made a call that the hold accepts.
                count_outcome(expected.setdefault("calls", {}), outcome)


def _comes_true(boundary: Boundary, expected: Expected, step: SeenStep) -> Steps[bool]:
    reminder = boundary.roster.by_key.get(expected["key"])
    expect = _expectation(boundary, reminder) if reminder else None
    if reminder is None or expect is None:
        return False
    for outcome in step.outcomes:
        count_outcome(expected.setdefault("calls", {}), outcome)
    subjects: list[ToolOutcome | None] = [*step.outcomes] or [None]
    for subject in subjects:
        ctx = _Aftermath(boundary, reminder, expected, step, subject)
        try:
            if (yield from ctx.call(expect.test)):
                return True
        except Skipped:
            pass
        except Exception as error:
            ctx.fail(error)
    return False


class _Aftermath(Context):
    """A context whose only reply is what the model has done since a firing, up to one of its steps."""

    def __init__(
        self, boundary: Boundary, reminder: Reminder, expected: Expected, step: SeenStep, outcome: ToolOutcome | None
    ) -> None:
        super().__init__(boundary, reminder, expected["target"], outcome)
        if outcome:
            self.tool_request = ToolRequest(
                name=outcome.name, input=outcome.input, call_id=outcome.message.tool_call_id
            )
        self.subject = expected.get("subject")
        self._step = step
        self._as_of = _Since(_Span(boundary.history, step.at, step.number - expected["since"]), expected)

    batch = computed(lambda self: self._step.outcomes)

    def replies(self) -> Iterator[Reply]:
        return filter(None, [self._as_of])

    def outcomes(self) -> Iterator[ToolOutcome]:
        return (outcome for reply in self.replies() for outcome in reply.outcomes())


class _Span(NamedTuple):
    """The last `size` steps up to an index, as far as the history still has them."""

    history: History
    last: int
    size: int

    def newest_first(self) -> list[tuple[int, AIMessage]]:
        return list(islice(self.history.replies(self.last + 1), self.size))


class _Since(Reply):
    def __init__(self, span: _Span, expected: Expected) -> None:
        self._span = span
        self.calls: Mapping[str, Mapping[ToolState, int]] = expected.get("calls", {})
        self.messages = [message for _, message in reversed(span.newest_first())]
        self.text = "\n".join(filter(None, (text_of(message.content) for message in self.messages)))
        self.length = len(self.text)

    def outcomes(self) -> Iterator[ToolOutcome]:
        return self._span.history.outcomes(self._span.newest_first())
