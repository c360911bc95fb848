"""Running reminders over many recorded conversations, one in memory at a time."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.store.base import BaseStore
from pydantic import SkipValidation

from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.engine.setup import Declarations
from langgraph_reminders._support.arguments import checked
from langgraph_reminders._tools.logs.runs import RecordedRun
from langgraph_reminders._tools.replay.calls import CallCounts, CallLabeller
from langgraph_reminders._tools.replay.notes import NOTES, calls_note, skip_notes, uncalled_tools
from langgraph_reminders._tools.replay.progress import OnProgress, watching
from langgraph_reminders._tools.replay.reading import OnSkip, Reading, Runs
from langgraph_reminders._tools.replay.replay import Replay, built_with, replay_recording
from langgraph_reminders._tools.replay.report import ReplayReport, Tally
from langgraph_reminders._tools.replay.report_page import Site
from langgraph_reminders._tools.replay.sheet import Example
from langgraph_reminders._tools.replay.store import ScratchStore
from langgraph_reminders._tools.replay.text import counted
from langgraph_reminders._tools.replay.timeline import timeline
from langgraph_reminders.predicates._helper import ChatModel


@checked
def replay_many(
    reminders: SkipValidation[Reminders | Declarations],
    source: Runs,
    *,
    label_call: CallLabeller | None = None,
    model: ChatModel | None = None,
    html: str | PathLike[str] | None = None,
    state: Mapping[str, Any] | None = None,
    config: SkipValidation[RunnableConfig | None] = None,
    context: Any = None,
    store: BaseStore | None = None,
    on_progress: OnProgress | None = None,
    on_skip: OnSkip | None = None,
) -> ReplayReport:
    """Replay reminders over many runs, and say for each how often it fires, at what cost, and in which runs.

    Rollouts are ignored, so every run gets every reminder.

    Args:
        reminders: A `Reminders`, a reminder or a list.
        source: A folder, a JSON Lines file with a run on each line, or an iterable of rows or paths. A row is a
            conversation in any form that `replay` reads. Beside its messages it may have an `id`, `success`,
            and the `expected` actions, by which its calls are scored as right or wrong.
        label_call: Scores calls in place of `expected`. It takes a `ToolRequest` and its row, as you gave it, and
            returns `True` for a right call, `False` for a wrong one, and `None` for one that isn't to be counted.
        model: The model for `judge` to ask, as in `replay`.
        html: Write the report to this page, and a timeline for each run to the folder `<name>-runs` beside it.
        state: Other keys of the graph's state, the same for every run.
        config: The config of every run, for its switches and locale.
        context: The context of every run.
        store: The graph's store, which is only read. What the runs write, such as `once(per=)`, stays in memory.
        on_progress: Called after each row with the number done and the number in all, if that can be known.
        on_skip: Called with the place and the cause for each row that can't be read. The default logs a warning.

    Raises:
        OSError: `source` doesn't exist, or `html` can't be written.

    Example:
        >>> from langgraph_reminders import reminder
        >>> rows = [{"messages": ["Hi"], "success": True}, {"messages": ["Help"], "success": False}]
        >>> replay_many(reminder("Be brief.", name="brief"), rows).totals["brief"].rate_in_failed
        1.0
    """
    built = built_with(reminders, model, heeds_rollouts=False)
    setup = built._runner.setup
    counts = _Counts(built, label_call)
    inputs: dict[str, Any] = {
        "state": state,
        "config": config,
        "context": context,
        "store": store and ScratchStore(store),
    }
    asks = model is not None
    with ExitStack() as stack:
        watch = stack.enter_context(watching("runs", on_progress, is_slow=asks))
        reading = Reading(source, built._runner.messages_key, watch.on_progress, on_skip)
        site = html and Site(Path(html).expanduser(), stack.enter_context(TemporaryFile("w+", encoding="utf-8")))
        for run in reading:
            result = replay_recording(built, run.recording, may_call_helpers=asks, **inputs)
            counts.add(run, result)
            if setup.roster.at["tool-call"] or setup.has_sources:
                counts.calls.add(run, result)
            if site:
                site.add(counts.runs.total(), run, timeline(result))
        report = counts.report(reading, watch.calls)
        if site:
            site.save(report._sheet())
    return report


class _Counts:
    """The report so far."""

    def __init__(self, reminders: Reminders, label_call: CallLabeller | None) -> None:
        self.runs: Counter[bool | None] = Counter()
        self.calls = CallCounts(label_call)
        self._tallies = {reminder.key: Tally(reminder.label) for reminder in reminders if not reminder.is_source}
        self._reminders = reminders
        self._called = set[str]()
        self._lacks: Counter[str] = Counter()
        self._first_errors: dict[str, str] = {}

    def add(self, run: RecordedRun, result: Replay) -> None:
        self.runs[run.success] += 1
        for name, total in result.totals.items():  # A source's reminders are only known once they have run.
            tally = self._tallies.setdefault(name, Tally(total.label))
            tally.add(total, Example(run.id, run.place, self.runs.total(), run.success, total.fired))
        for _, event in result.events:
            if event.error:
                label = self._tallies[event.name].label
                self._first_errors.setdefault(event.name, f"{label} raised {event.error!r}, first in {run.id}.")
        self._called.update(call["name"] for said in result.conversation for call in getattr(said, "tool_calls", ()))
        self._lacks.update(note for note in result.notes if note in NOTES)

    def report(self, reading: Reading, model_calls: int) -> ReplayReport:
        lacks = [f"In {counted(runs, 'run')}: {note[0].lower()}{note[1:]}" for note, runs in self._lacks.items()]
        nothing = (
            [] if self.runs else ["No run was replayed. A folder is searched for .json, .jsonl and .ndjson files."]
        )
        return ReplayReport(
            runs=self.runs.total(),
            successful=self.runs[True],
            failed=self.runs[False],
            totals={name: tally.among(self.runs, self.calls.score({name})) for name, tally in self._tallies.items()},
            skipped=reading.skipped,
            problems=reading.problems,
            notes=[
                *nothing,
                *lacks,
                *uncalled_tools(self._reminders, self._called),
                *skip_notes(reading.left_out),
                *self.calls.notes(self.runs.total()),
                *self._first_errors.values(),
                *calls_note(model_calls),
            ],
            model_calls=model_calls,
            calls=self.calls.score(self._tallies),
        )
