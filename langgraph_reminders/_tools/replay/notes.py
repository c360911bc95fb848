"""What to know about a recording before trusting its replay."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from langchain_core.messages import AIMessage, ToolMessage

from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.transcript.outcomes import outcome_of
from langgraph_reminders._runtime.words.outcome import ToolOutcome
from langgraph_reminders._support.names import nearest
from langgraph_reminders._tools.logs.messages import blocks_of
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.replay.text import counted

_NO_TIMES = "The recording has no times, so all of it is replayed at the clock's time."
_NO_STATUSES = 'The tool results have no "status", so each counts as a success unless its text reports an error.'
_NO_CALLS = "The recording has no tool calls, so reminders about tools can't fire. Calls written as text aren't read."
_SKIPPED = "A reminder was skipped wherever its condition came to judge(). To try it, pass model=, or --model."
_NO_FETCH = "A replay fetches nothing, so a rule with fetch= was skipped wherever the log has no current record."
_NO_HISTORY = (
    "Earlier history is missing: the recording continues a conversation that it doesn't hold, "
    "so its turns and steps are counted from the middle."
)
NOTES = (_NO_HISTORY, _NO_TIMES, _NO_STATUSES, _NO_CALLS, _SKIPPED, _NO_FETCH)
_MAX_KINDS = 10


def notes_on(recording: Recording, reminders: Reminders, *, has_times: bool, has_model: bool) -> Iterator[str]:
    """Say what the recording lacks. Those of `NOTES` have the same words for every recording."""
    yield from reading_notes(recording)
    if not has_times:
        yield _NO_TIMES
    if reminders._runner.setup.classify_outcome is None and recording.statuses == {False}:
        yield _NO_STATUSES
    has_calls = any(
        isinstance(each, AIMessage) and (each.tool_calls or each.invalid_tool_calls) for each in recording.messages
    )
    if not has_calls and any("user" not in reminder.targets for reminder in reminders):
        yield _NO_CALLS
    if not has_model and any("helper" in reminder.needs for reminder in reminders):
        yield _SKIPPED
    if any(getattr(table, "fetch", None) for reminder in reminders for table in reminder.using):
        yield _NO_FETCH


def reading_notes(recording: Recording) -> Iterator[str]:
    """Say what the messages leave out, whichever reminders they are shown with."""
    if recording.is_partial or _starts_midway(recording):
        yield _NO_HISTORY
    yield from skip_notes(recording.skipped)


def skip_notes(skipped: Counter[str]) -> Iterator[str]:
    """Count what was skipped, in one recording or in the sum of many."""
    kinds = [f"{kind} ({count:,})" for kind, count in skipped.most_common(_MAX_KINDS)]
    if rest := sum(count for _, count in skipped.most_common()[_MAX_KINDS:]):
        kinds.append(f"others ({rest:,})")
    if kinds:
        yield f"Skipped in reading: {', '.join(kinds)}."


def calls_note(model_calls: int) -> list[str]:
    return [f"The replay made {counted(model_calls, 'model call')}."] if model_calls else []


def uncalled_tools(reminders: Reminders, called: Collection[str]) -> Iterator[str]:
    """Name the tools that holds and records rely on, and that no run calls, since they may be misspelt."""
    named = {need.removeprefix("tool:") for one in reminders for need in one.needs if need.startswith("tool:")}
    tables = (table for one in reminders for table in one.using)
    named.update(tool for table in tables for tool in table.tool_names())
    for tool in sorted(named.difference(called)) if called else ():
        near = nearest(tool, set(called) - named, cutoff=0.8)
        yield f"No run calls {tool!r}." + (f" Did you mean {near!r}?" if near else "")


def _starts_midway(recording: Recording) -> bool:
    """Say whether a result, or a provider's summary, comes before anything that the model did."""
    first = next((message for message in recording.messages if isinstance(message, AIMessage | ToolMessage)), None)
    return isinstance(first, ToolMessage) or bool(first and blocks_of({"content": first.content[:1]}, "compaction"))


def outcomes_in(recording: Recording) -> Iterator[ToolOutcome]:
    """Yield each tool result, joined with its call."""
    calls = {}
    for message in recording.messages:
        if isinstance(message, AIMessage):
            calls = {call["id"]: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage):
            call = calls.get(message.tool_call_id)
            yield replace(outcome_of(message), name=call["name"], input=call["args"]) if call else outcome_of(message)
