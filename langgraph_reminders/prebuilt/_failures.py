"""Tools that keep failing."""

from collections.abc import MutableMapping, Sequence
from typing import Any, NamedTuple, Unpack

from pydantic import PositiveInt

from langgraph_reminders import Effects, Reminder, ReminderContext, ResultTable, ToolOutcome
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders._support.arguments import checked
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named, on_outcome, tool_name
from langgraph_reminders.prebuilt._expects import NO_REPEAT, subject_of
from langgraph_reminders.prebuilt._results import (
    ROW_BYTES,
    call_of,
    exchange_mark,
    is_failure,
    key_of,
    without_times,
)
from langgraph_reminders.predicates import tool_output
from langgraph_reminders.predicates._arguments import Tools
from langgraph_reminders.predicates._toolset import EffectsOf, Toolset

_FAILURES = 1000
_ERRORS_OF_A_STREAK = 4


@checked
def failure_spiral(
    tool: Tools | None = None, after: PositiveInt = 3, *, effects: EffectsOf | None = None, **options: Unpack[Options]
) -> Reminder:
    """Speak up at each failure of a tool from its `after`th in a row, and more firmly from twice that.

    Failures in one batch count as one. Exit code 1 from a command such as `grep` or `diff` is no failure, and a
    check that fails behind a pipe is one. A new error after a change to a file is progress, and starts the count again.
    `effects` says what your own tools change.
    """
    name = named("failure-spiral", tool, None if after == 3 else after)
    streaks = _Streaks("shared" if effects is None else options.get("name") or name, effects)

    @on_outcome
    def find(ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        attempts = streaks.attempts(ctx, outcome.name)
        if attempts < after or not is_failure(outcome):
            return None
        advice = (
            "Read the error, and change your approach before you try again."
            if attempts < 2 * after
            else "Stop calling it this way. Take another route, or tell the user what is blocking you."
        )
        times = "once" if attempts == 1 else f"{attempts} times in a row"
        ctx.subject = subject_of(map(call_of, [outcome, *filter(is_failure, ctx.batch)]))
        return {"tool": tool_name(outcome.name), "count": attempts, "times": times, "advice": advice}

    return build(
        "{tool} has failed {times}. {advice}",
        options,
        when=tool_output(tool),
        found=finding("the tool has failed" + f" {after} times in a row" * (after > 1), find),
        placeholders=["tool", "count", "advice"],
        expects=NO_REPEAT,
        within=1,
        using=[streaks],
        name=name,
        target="tool-output",
    )


class _Streak(NamedTuple):
    attempts: int = 0
    """The batches running in which the tool failed."""
    outcomes: int | None = 0
    """The errors in them, or `None` if it is known that no earlier ones count."""
    errors: Sequence[str] = ()
    has_changed: bool = False
    """Whether a file was changed since the last of them."""


class _Streaks(ResultTable):
    """A `_Streak` for each tool whose last outcome was an error."""

    tolerates_gaps = True

    def __init__(self, name: str, effects: EffectsOf | None) -> None:
        super().__init__(f"streaks:{name}", self._count, max_bytes=4096)
        self._toolset = Toolset(shell=None, effects=effects)

    def attempts(self, ctx: ReminderContext, tool: str) -> int:
        rows = self.rows(ctx)
        streak = _Streak(*rows.get(key_of(tool), ()))
        if rows.is_whole or streak.outcomes is None:
            return streak.attempts
        return streak.attempts + max(ctx.failure_streak(tool) - streak.outcomes, 0)  # It is older than the table.

    def _count(self, rows: MutableMapping[str, Any], batch: Sequence[ToolOutcome]) -> None:
        waiting = {key: streak for key, row in rows.items() if not (streak := _Streak(*row)).has_changed}
        if waiting and any(_changes_files(step) for outcome in batch for step in self._toolset.done(outcome)):
            rows.update({key: streak._replace(has_changed=True) for key, streak in waiting.items()})
        by_tool: dict[str, list[ToolOutcome]] = {}
        for outcome in batch:
            if outcome.executed or outcome.state != "output-error":  # A cancelled call says nothing about the tool.
                by_tool.setdefault(key_of(outcome.name), []).append(outcome)
        for key, outcomes in by_tool.items():
            before = rows.pop(key, ())
            if outcomes[-1].state == "output-error" or is_failure(outcomes[-1]):
                rows[key] = _continued(_Streak(*before), outcomes)


def _changes_files(step: Effects) -> bool:
    return bool(step.changes or (isinstance(step, Step) and step.unresolved))


def _continued(streak: _Streak, outcomes: Sequence[ToolOutcome]) -> _Streak:
    failures = list(map(is_failure, outcomes))
    error = key_of(without_times(outcomes[-1].text))
    errors = [*streak.errors, error][-_ERRORS_OF_A_STREAK:]
    is_progress = streak.has_changed and streak.errors and error not in streak.errors
    if is_progress or not all(failures):
        return _Streak(int(failures[-1]), None, errors)
    return _Streak(streak.attempts + 1, None if streak.outcomes is None else streak.outcomes + len(outcomes), errors)


class _Failures(ResultTable):
    """How many batches had each call with each error."""

    tolerates_gaps = True

    def __init__(self) -> None:
        super().__init__("failures:shared", self._count, max_bytes=_FAILURES * ROW_BYTES)

    @staticmethod
    def _count(rows: MutableMapping[str, Any], batch: Sequence[ToolOutcome]) -> None:
        for key in dict.fromkeys(key_of(exchange_mark(outcome)) for outcome in batch if is_failure(outcome)):
            rows[key] = rows.get(key, 0) + 1


@checked
def repeated_failure(tool: Tools | None = None, **options: Unpack[Options]) -> Reminder:
    """Speak up when a call gets the error that it got before, however long ago: the 2nd time, the 4th, the 8th…

    Failures count as in `failure_spiral`, and results compare as in `loop_reminder`.
    """
    failures = _Failures()

    @on_outcome
    def find(ctx: ReminderContext, outcome: ToolOutcome) -> Facts:
        if not is_failure(outcome):
            return None
        count = failures.rows(ctx).get(key_of(exchange_mark(outcome)), 0)
        if count < 2 or count.bit_count() > 1:
            return None
        return {"tool": tool_name(outcome.name), "count": count, "subject": key_of(call_of(outcome))}

    return build(
        "This call to {tool} has now failed {count} times with the same arguments and the same error. "
        "Deal with the cause before you make it again, or tell the user what is blocking you.",
        options,
        when=tool_output(tool),
        found=finding("the same call got the same error before", find),
        expects=NO_REPEAT,
        within=1,
        using=[failures],
        name=named("repeated-failure", tool),
        target="tool-output",
    )
