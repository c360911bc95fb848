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
from langgraph_reminders._runtime.ledger.news import ModelCall, Moment
from langgraph_reminders._runtime.ledger.schema import Expected
from langgraph_reminders._runtime.transcript.fold import text_of
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.words.context import Reply
from langgraph_reminders._runtime.words.fingerprint import fingerprint, storable_text
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest, ToolState
from langgraph_reminders._runtime.words.predicate import Predicate
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._runtime.words.tallies import tool_key
from langgraph_reminders._support.steps import Skipped, Steps

MAX_PENDING = 64
_MAX_SUBJECT = 500


def _expectation(boundary: Boundary, reminder: Reminder) -> Predicate | None:
    own = reminder.default_expect if boundary.setup.verdicts else None
    return own if reminder.expect is None else reminder.expect


def _expects_restraint(ctx: Context) -> bool:
    """A hold that objects to a call's arguments is heeded as long as no such call runs."""
    is_about_the_call = ctx.tool_request is not None and bool(ctx.heeds_input or ctx.verdict)
    return is_about_the_call and ctx._boundary.setup.verdicts and _expectation(ctx._boundary, ctx.reminder) is None


def report_firing(ctx: Context, text: str, tokens: int, order: Sequence[int], at: Moment | None = None) -> None:
    """The id follows from where the firing is in the thread, so that a step which is run again gives the same."""
    boundary, ledger, request = ctx._boundary, ctx._boundary.ledger, ctx.tool_request
    at, first = at or Moment.of(ledger.section), ledger.section.first_request
    # A subagent's tasks have their parent's thread id, and no two have the same namespace.
    thread = (boundary.run.thread_id, ctx.branch) if boundary.run.thread_id else first and first["place"]["mark"]
    id = fingerprint(thread, ledger.scope, ledger.reset, ctx.name, f"{at.turn}.{at.total_steps} {order[:2]}")
    restrains, presumed = _expects_restraint(ctx), None
    if restrains or _expectation(boundary, ctx.reminder) is not None:
        # The call that is held is not something that happened afterwards. Where the hold is withheld, it is.
        since = at.total_steps + bool(request and not ctx.is_withheld)
        until = at.total_steps + bool(request) + ctx.reminder.within
        expected = Expected(
            id=id, key=storable_text(ctx.name), target=ctx.target, turn=at.turn, since=since, until=until
        )
        if restrains and request:
            expected["tool"] = tool_key(request.name)
        if isinstance(subject := ctx.facts.get("subject"), str):
            expected["subject"] = storable_text(subject[:_MAX_SUBJECT])
        presumed = _presumed(expected)
        _add(boundary, expected)
    details = {"firing_id": id, "presumed": presumed, "turn": at.turn, "step": at.step}
    ctx.report("withheld" if ctx.is_withheld else "fired", text=text, tokens=tokens, **details)


def _presumed(expected: Expected) -> Literal["followed", "ignored"]:
    return "followed" if "tool" in expected else "ignored"


def _add(boundary: Boundary, expected: Expected) -> None:
    section = boundary.ledger.section
    section.expected = [*(other for other in section.expected if other["id"] != expected["id"]), expected]
    if len(section.expected) > MAX_PENDING:
        _close(boundary, section.expected[0], _presumed(section.expected[0]))


def _close(boundary: Boundary, expected: Expected, kind: str, **details: Any) -> None:
    section = boundary.ledger.section
    section.expected.remove(expected)
    section.judged = [*section.judged[1 - MAX_PENDING :], [expected["key"], expected.get("mark", ""), kind]]
    reminder = boundary.roster.by_key.get(expected["key"])
    details |= boundary.groups.get(reminder, {}) if reminder else {}
    boundary.report(kind=kind, name=expected["key"], target=expected["target"], firing_id=expected["id"], **details)


def note_places(boundary: Boundary) -> None:
    """Note the message of each new firing, once it is delivered."""
    section = boundary.ledger.section
    for expected in (item for item in section.expected if "mark" not in item):
        entry = section.entries.get(expected["key"])
        is_sent = entry and boundary.roster.by_key.get(expected["key"]) not in boundary.withheld
        expected["mark"] = entry["place"]["mark"] if entry and is_sent else ""


def watch_calls(boundary: Boundary, unheeded: Sequence[Offer]) -> None:
    """Note the calls that go by a hold which matches them, to report those that then run."""
    boundary.ledger.section.passing = [
        [storable_text(ctx.name), storable_text(ctx.tool_request.call_id)]
        for ctx, *_ in unheeded
        if ctx.tool_request and _expects_restraint(ctx)
    ]


def give_verdicts(boundary: Boundary) -> Steps[None]:
    """Give the verdicts that the new model calls decide, taking those in order."""
    section = boundary.ledger.section
    for call in boundary.news.calls if section.expected or section.passing else ():
        if call.step == 1:
            end_turns(boundary, call.turn - 1, call.number - 1)
        _judge_holds(boundary, call)
        for expected in [item for item in section.expected if "tool" not in item and item["since"] < call.number]:
            if (yield from _comes_true(boundary, expected, call)):
                _close(boundary, expected, "followed")
            elif call.number >= expected["until"]:
                _close(boundary, expected, "ignored")
    if section.turn_steps == 0:
        end_turns(boundary, section.turn - 1, section.total_steps)


def end_turns(boundary: Boundary, turn: int, total_steps: int) -> None:
    """Close what ends with `turn`. A hold stays open into later turns, where the user may talk the model round."""
    for expected in list(boundary.ledger.section.expected):
        has_lasted = expected["turn"] < turn and total_steps >= expected["until"]
        if expected["turn"] <= turn and ("tool" not in expected or expected.get("calls") or has_lasted):
            _close(boundary, expected, _presumed(expected))


def _judge_holds(boundary: Boundary, call: ModelCall) -> None:
    section = boundary.ledger.section
    passing, section.passing = section.passing, []
    for outcome in (outcome for outcome in call.outcomes if outcome.executed):
        details = {"tool": outcome.name, "call_id": outcome.message.tool_call_id}
        for key in dict.fromkeys(key for key, call_id in passing if call_id == details["call_id"]):
            holds = [item for item in section.expected if item["key"] == key and "tool" in item]
            for expected in holds:
                _close(boundary, expected, "ignored", **details)
            if not holds:
                boundary.report(kind="bypassed", name=key, target="tool-call", **details)
        for expected in section.expected:
            if expected.get("tool") == tool_key(outcome.name):  # The model has made a call that the hold accepts.
                count_outcome(expected.setdefault("calls", {}), outcome)


def _comes_true(boundary: Boundary, expected: Expected, call: ModelCall) -> Steps[bool]:
    reminder = boundary.roster.by_key.get(expected["key"])
    expect = _expectation(boundary, reminder) if reminder else None
    if reminder is None or expect is None:
        return False
    for outcome in call.outcomes:
        count_outcome(expected.setdefault("calls", {}), outcome)
    subjects: list[ToolOutcome | None] = [*call.outcomes] or [None]
    for subject in subjects:
        ctx = _Aftermath(boundary, reminder, expected, call, subject)
        try:
            if (yield from ctx.call(expect.test)):
                return True
        except Skipped:
            pass
        except Exception as error:
            ctx.fail(error)
    return False


class _Aftermath(Context):
    """A context whose only reply is what the model has done since a firing, up to one of its calls."""

    def __init__(
        self, boundary: Boundary, reminder: Reminder, expected: Expected, call: ModelCall, outcome: ToolOutcome | None
    ) -> None:
        super().__init__(boundary, reminder, expected["target"], outcome)
        if outcome:
            self.tool_request = ToolRequest(
                name=outcome.name, input=outcome.input, call_id=outcome.message.tool_call_id
            )
        self.facts["subject"] = expected.get("subject")
        self._call, self._as_of = (
            call,
            _Since(_Span(boundary.history, call.at, call.number - expected["since"]), expected),
        )

    batch = computed(lambda self: self._call.outcomes)

    def replies(self) -> Iterator[Reply]:
        return filter(None, [self._as_of])

    def outcomes(self) -> Iterator[ToolOutcome]:
        return (outcome for reply in self.replies() for outcome in reply.outcomes())


class _Span(NamedTuple):
    """The last `size` model calls up to an index, as far as the history still has them."""

    history: History
    last: int
    size: int

    def newest_first(self) -> list[tuple[int, AIMessage]]:
        said = ((at, one) for at, one in self.history.backwards(self.last + 1) if isinstance(one, AIMessage))
        return list(islice(said, self.size))


class _Since(Reply):
    def __init__(self, span: _Span, expected: Expected) -> None:
        self._span = span
        self.calls: Mapping[str, Mapping[ToolState, int]] = expected.get("calls", {})
        self.messages = [message for _, message in reversed(span.newest_first())]
        self.text = "\n".join(filter(None, (text_of(message.content) for message in self.messages)))
        self.length = len(self.text)

    def outcomes(self) -> Iterator[ToolOutcome]:
        return self._span.history.outcomes(self._span.newest_first())
