"""A call that should have come after another."""

from collections.abc import Callable, Iterator, Mapping
from itertools import dropwhile, islice
from typing import Annotated, Any, Unpack

from langgraph_reminders import Reminder, ReminderContext, ToolOutcome, ToolRequest, fingerprint, quote
from langgraph_reminders._arguments import Flag, Must, checked
from langgraph_reminders.prebuilt._bloom import BloomFilter
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named, on_outcome, tool_name
from langgraph_reminders.prebuilt._recent import Recent
from langgraph_reminders.predicates import tool_output, tool_requested
from langgraph_reminders.predicates._arguments import Tools, name_test

_Key = Annotated[
    str | Callable[[Mapping[str, Any]], object],
    Must("an argument's name, or a function of the arguments", (str, Callable), bool),
]


@checked
def requires_prior(tool: Tools, prior: Tools, key: _Key, *, hold: Flag = False, **options: Unpack[Options]) -> Reminder:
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
    return missed_prior(named("requires-prior", tool, prior, key), template, tool, prior, key, hold, options)


def missed_prior(
    name: str, template: str, tool: Tools, prior: Tools, key: _Key, hold: bool, options: Options
) -> Reminder:
    needs_prior, is_prior = name_test(tool), name_test(prior)
    prior_name = tool_name(prior) if isinstance(prior, str) else "the step that it depends on"

    def key_of(call: ToolOutcome | ToolRequest) -> object:
        return key(call.input) if callable(key) else call.input.get(key)

    def prepares(outcome: ToolOutcome) -> bool:
        return outcome.succeeded and bool(is_prior(outcome.name))

    def prepared_before(ctx: ReminderContext, outcome: ToolOutcome) -> Iterator[str]:
        earlier = dropwhile(lambda other: other.message.tool_call_id != outcome.message.tool_call_id, ctx.outcomes())
        return (fingerprint(key_of(other)) for other in islice(earlier, 1, None) if prepares(other))

    @on_outcome
    def watch(ctx: ReminderContext, outcome: ToolOutcome) -> None:
        if ctx.batch and outcome is ctx.batch[0]:
            ctx.memory.pop("missed", None)
        ran = outcome.executed and needs_prior(outcome.name)
        if not (ran or prepares(outcome)) or (value := key_of(outcome)) is None:
            return
        recent, prepared = Recent(ctx, "known"), BloomFilter(ctx, "prepared")
        if recent.is_full and not prepared:  # The history is read this once, for what `recent` has dropped.
            prepared.update([*recent, *prepared_before(ctx, outcome)])
        is_known = recent.renew(value) or (bool(prepared) and fingerprint(value) in prepared)
        if prepared and prepares(outcome):
            prepared.update([fingerprint(value)])
        if ran and not is_known:
            ctx.memory["missed"] = f"{_missed(ctx) | _bit(ctx, outcome):x}"

    def is_unprepared(ctx: ReminderContext, call: ToolOutcome | ToolRequest) -> bool:
        if isinstance(call, ToolOutcome):
            return bool(_missed(ctx) & _bit(ctx, call))
        value, prepared = key_of(call), BloomFilter(ctx, "prepared")
        return not (value is None or Recent(ctx, "known").count(value) or (prepared and fingerprint(value) in prepared))

    def find(ctx: ReminderContext) -> Facts:
        call = ctx.tool_request or ctx.tool_outcome
        if call is None or not is_unprepared(ctx, call):
            return None
        shown = quote(key_of(call), 200)
        return {"tool": tool_name(call.name), "prior": prior_name, "key": shown, "path": shown}

    found = finding("no earlier call prepared for this one", find)
    when, target = (tool_requested(tool), "tool-call") if hold else (tool_output(tool), "tool-output")
    return build(template, options, when=when, found=found, observe=watch, name=name, target=target)


def _missed(ctx: ReminderContext) -> int:
    """Return the calls of this batch that came unprepared. At a bit for each, a batch of 10,000 fits in memory."""
    return int(ctx.memory.get("missed", "0"), 16)


def _bit(ctx: ReminderContext, outcome: ToolOutcome) -> int:
    return next((1 << place for place, other in enumerate(ctx.batch) if other is outcome), 0)
