"""A call that should have come after another."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Annotated, Any, NamedTuple, Unpack

from pydantic import Field

from langgraph_reminders import (
    Predicate,
    Reminder,
    ReminderContext,
    ResultTable,
    Rows,
    ToolOutcome,
    is_synthetic_reminder,
    quote,
)
from langgraph_reminders._migration import was_prepared
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named, tool_name
from langgraph_reminders.prebuilt._expects import concerns, subject_of
from langgraph_reminders.prebuilt._results import ROW_BYTES, key_of
from langgraph_reminders.predicates import tool_output, tool_requested
from langgraph_reminders.predicates._arguments import Tools, name_test
from langgraph_reminders.predicates._toolset import Call

_Key = Annotated[
    Words | Callable[[Mapping[str, Any]], object],
    Field(description="an argument's name, or a function of the arguments"),
]
_KEYS = 3000
_SHOWN = 10
_KNOWN = 0
_MISSED = 1


class Use(NamedTuple):
    """A key that a call prepares, or that it needs to have been prepared."""

    value: object
    needs_prior: bool
    group: object = None
    """Another key that prepares this one too."""


@checked
def requires_prior(tool: Tools, prior: Tools, key: _Key, *, hold: bool = False, **options: Unpack[Options]) -> Reminder:
    """Speak up, once for each key, when `tool` ran with no earlier successful `prior` call for the same key.

    Args:
        tool: The tool that has a prerequisite.
        prior: The tool that should have come first.
        key: The argument that ties the two together, or a function of the arguments. `None` is ignored.
        hold: Hold the call before it runs, in place of speaking up afterwards.
        **options: Those of `reminder()`.
    """
    template = "You ran {tool} for {key} without {prior} first. Do that now, and check your work against it."
    if hold:
        template = "{tool} for {key} needs {prior} first. Do that now, and check the call against it."
    needs_prior = name_test(tool)
    is_prior = name_test(prior)

    def uses(call: Call) -> Iterator[Use]:
        if needs_prior(call.name) or (is_prior(call.name) and isinstance(call, ToolOutcome) and call.succeeded):
            value = key(call.input) if callable(key) else call.input.get(key)
            if value is not None:
                yield Use(value, bool(needs_prior(call.name)))

    name = named("requires-prior", tool, prior, key)
    known = KnownKeys(options.get("name") or name, uses, _KEYS)
    prior_name = tool_name(prior) if isinstance(prior, str) else "the step that it depends on"
    expects = concerns(lambda outcome: [use.value for use in known.uses(outcome) if not use.needs_prior])
    return missed_prior(name, template, known, tool, prior_name, hold, expects, options)


def missed_prior(
    name: str,
    template: str,
    known: "KnownKeys",
    tool: Tools | None,
    prior_name: str,
    hold: bool,
    expects: Predicate,
    options: Options,
) -> Reminder:
    def find(ctx: ReminderContext) -> Facts:
        call = ctx.tool_request or ctx.tool_outcome
        if call is None or not (values := known.unprepared(ctx, call)):
            return None
        shown = ", ".join(quote(value, 200) for value in values[:_SHOWN])
        subject = subject_of(values)
        return {"tool": tool_name(call.name), "prior": prior_name, "key": shown, "path": shown, "subject": subject}

    found = finding("no earlier call prepared for this one", find)
    when, target = (tool_requested(tool), "tool-call") if hold else (tool_output(tool), "tool-output")
    own = None if hold else expects  # A hold is judged by whether the call runs unprepared after all.
    return build(template, options, when=when, found=found, expects=own, using=[known], name=name, target=target)


class KnownKeys(ResultTable):
    """The keys that calls have used. A row says whether the last batch to use its key came unprepared."""

    tolerates_gaps = True

    def __init__(self, name: str, uses: Callable[[Call], Iterable[Use]], capacity: int) -> None:
        super().__init__(f"known:{name}", self._note, max_bytes=capacity * ROW_BYTES)
        self._uses = uses

    def uses(self, outcome: ToolOutcome) -> list[Use]:
        if outcome.succeeded:
            return list(self._uses(outcome))
        with suppress(Exception):  # A model's bad arguments mustn't cost the table. `unprepared` reports them.
            return list(self._uses(outcome)) if outcome.executed else []
        return []

    def _note(self, rows: Rows, batch: Sequence[ToolOutcome]) -> None:
        noted: dict[str, int] = {}
        for use in (use for outcome in batch for use in self.uses(outcome)):
            key = key_of(use.value)
            is_missed = use.needs_prior and not any(known in rows for known in _keys(use))
            rows[key] = noted.setdefault(key, _MISSED if is_missed else _KNOWN)

    def unprepared(self, ctx: ReminderContext, call: Call) -> list[object]:
        """Return the keys that a call needs, and that are sure to have had no earlier use."""
        uses = list(self._uses(call)) if not isinstance(call, ToolOutcome) or call.executed else []
        if not any(use.needs_prior for use in uses):
            return []
        rows = self.rows(ctx)
        missed = []
        earlier = set[str]()
        for use in uses:
            key = key_of(use.value)
            keys = _keys(use)
            is_new = (
                rows.get(key) == _MISSED if isinstance(call, ToolOutcome) else not any(map(rows.__contains__, keys))
            )
            if use.needs_prior and is_new and earlier.isdisjoint(keys) and not was_prepared(ctx.memory, use.value):
                missed.append(use)
            earlier.add(key)
        if missed and not rows.is_whole:
            used = self._in_history(ctx, call)
            missed = [use for use in missed if used is not None and used.isdisjoint(_keys(use))]
        return [use.value for use in missed]

    def _in_history(self, ctx: ReminderContext, call: Call) -> set[str] | None:
        """Return the keys that were used before a call, or `None` if some of the history is gone."""
        if sum(not is_synthetic_reminder(message) for message in ctx.messages) < ctx.message_count:
            return None
        outcomes = ctx.outcomes()
        if isinstance(call, ToolOutcome):
            id = call.message.tool_call_id
            outcomes = islice(dropwhile(lambda other: other.message.tool_call_id != id, outcomes), 1, None)
        return {key_of(use.value) for outcome in outcomes for use in self.uses(outcome)}


def _keys(use: Use) -> list[str]:
    return [key_of(value) for value in (use.value, use.group) if value is not None]
