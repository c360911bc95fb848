"""From logged runs to rules that a person can review."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from tempfile import TemporaryFile
from typing import Any

from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders._tools.replay.notes import skip_notes
from langgraph_reminders._tools.replay.progress import OnProgress
from langgraph_reminders._tools.replay.reading import OnSkip, Reading, Runs
from langgraph_reminders._tools.replay.report import ShownAsSheet
from langgraph_reminders._tools.replay.sheet import Sheet
from langgraph_reminders._tools.replay.text import counted
from langgraph_reminders._tools.suggest.evidence import Collector, Entry, Evidence
from langgraph_reminders._tools.suggest.learning import Judged, learn, union
from langgraph_reminders._tools.suggest.writing import Writer, comment, table

MIN_OF_EACH = 10
MIN_TASKS = 3
MAX_ENDINGS = 5
_NO_CALL = "no call at all"


@dataclass(frozen=True)
class Held:
    """The runs in which a call would have been held, of how many."""

    failed_held: int
    failed: int
    successful_held: int
    successful: int

    def __str__(self) -> str:
        failed = _share(self.failed_held, self.failed)
        successful = _share(self.successful_held, self.successful)
        return f"{failed} failed runs and {successful} successful ones"


@dataclass(frozen=True, kw_only=True, repr=False)
class Suggestion(ShownAsSheet):
    """The rules that some runs suggest. It prints as their figures."""

    toml: str
    """A file for `load_reminders`, with the evidence in comments. With no rule, it has only comments."""
    rules: dict[str, Held]
    """By name, what each rule held on tasks that it was not learned from, among the runs that call its tools."""
    unseen: Held
    """What all the rules that were learned without a run's task held, among all runs."""
    ended_on: dict[str, int]
    """The tools that the failed runs called last, with the commonest first."""
    skipped: int
    """The number of rows that couldn't be read."""
    problems: list[str]
    """The place and the cause for each of the first 100 of those."""
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        """Return the suggestion as plain JSON."""
        return asdict(self)

    def _sheet(self) -> Sheet:
        rows = {**self.rules, "Together, in all runs": self.unseen} if self.rules else {}
        figures = {
            "Rule": list(rows),
            "Unseen failed runs held": [_share(held.failed_held, held.failed) for held in rows.values()],
            "Unseen successful runs held": [_share(held.successful_held, held.successful) for held in rows.values()],
        }
        runs = f"{self.unseen.successful:,} successful and {self.unseen.failed:,} failed runs"
        skipped = f", {counted(self.skipped, 'row')} skipped" if self.skipped else ""
        summary = f"{counted(len(self.rules), 'rule')} from {runs}{skipped}"
        return Sheet(summary=summary, tables=[figures], notes=self.notes, problems=self.problems)


@checked
def suggest(
    runs: Runs,
    *,
    messages_key: Words = "messages",
    on_progress: OnProgress | None = None,
    on_skip: OnSkip | None = None,
) -> Suggestion:
    """Find what successful runs did before a call and failed runs didn't, and write it as rules. No model is called.

    Args:
        runs: What `replay_many` takes, with a `success` in each row. Give runs of the same problem the same `task`,
            so that a rule is never judged on a problem that it was learned from.
        messages_key: The key of a row's messages.
        on_progress: Called after each row with the number done and the number in all, if that can be known.
        on_skip: Called with the place and the cause for each row that can't be read. The default logs a warning.

    Raises:
        OSError: `runs` doesn't exist.

    Example:
        >>> suggest([{"messages": ["Hi"], "success": False}])
        <Suggestion of 0 rules from 0 successful and 1 failed runs>
    """
    reading = Reading(runs, messages_key, on_progress, on_skip)
    unjudged = 0
    has_tasks = False
    with TemporaryFile() as spool:
        collector = Collector(spool)
        for run in reading:
            if run.success is None:
                unjudged += 1
            else:
                collector.add(run)
                has_tasks |= run.task is not None
        evidence = collector.evidence()

    lack = _lack(evidence)
    judged, held = ([], 0) if lack else learn(evidence)
    unseen = _held(evidence, held if judged else 0)
    notes = list(_verdict(evidence, judged, unseen, lack, has_tasks=has_tasks))
    if unjudged:
        notes.append(f'{counted(unjudged, "run")} had no "success", and played no part.')
    if collector.count > (sampled := len(evidence.runs) + evidence.copies):
        notes.append(f"The figures are from a random {sampled:,} of the {collector.count:,} runs.")
    if evidence.copies:
        notes.append(f"{counted(evidence.copies, 'run')} repeated another word for word, and played no part.")
    notes += skip_notes(reading.left_out)

    writer = Writer(evidence)
    rules = {}
    entries = []
    for each in judged:
        entry = writer.entry(each.rule)
        rules[entry["name"]] = _held(evidence, each.unseen, each.calling)
        entries.append(_evidence_for(evidence, each) + table("prebuilt", entry))
    return Suggestion(
        toml="\n".join([comment(*notes), *writer.records(), *entries]),
        rules=rules,
        unseen=unseen,
        ended_on={tool: count for tool, count in evidence.endings.most_common() if tool is not None},
        skipped=reading.skipped,
        problems=reading.problems,
        notes=notes,
    )


def _lack(evidence: Evidence) -> str | None:
    successful = evidence.successful.bit_count()
    failed = evidence.failed.bit_count()
    if min(successful, failed) < MIN_OF_EACH:
        return f"Too few runs: {successful:,} succeeded and {failed:,} failed, and it takes {MIN_OF_EACH} of each."
    if not evidence.calling:
        return "No run has a tool call. Calls written as text aren't read, so save each message with model_dump()."
    if (tasks := len({run.task for run in evidence.runs})) < MIN_TASKS:
        return f'Too few tasks: the rows have {tasks} different "task", and it takes {MIN_TASKS} to judge a rule.'
    return None


def _verdict(
    evidence: Evidence, judged: list[Judged], unseen: Held, lack: str | None, *, has_tasks: bool
) -> Iterator[str]:
    if judged:
        unit = "tasks" if has_tasks else "runs"
        yield f"On {unit} that were set aside, a tenth at a time, the rules learned from the rest held {unseen}."
        if not has_tasks:
            yield 'No row has a "task". If some runs repeat a problem, give them one, or these figures are too good.'
        yield "The logs show what goes with failure, and not what causes it. Keep only the rules that your policy has."
        return
    yield lack or "Nothing found: no earlier call or result tells the failed runs from the successful ones reliably."
    if endings := evidence.endings.most_common(MAX_ENDINGS):
        yield f"The failed runs ended on: {', '.join(f'{tool or _NO_CALL} ({count:,})' for tool, count in endings)}."


def _evidence_for(evidence: Evidence, judged: Judged) -> str:
    held = judged.rule.runs
    calling = union(evidence.calling[tool] for tool in judged.rule.held)
    broke = held & evidence.failed
    kept = calling & ~held & evidence.successful
    return comment(
        f"Of the runs that make such a call, it holds {_held(evidence, held, calling)}.",
        f"Judged on unseen runs, it held {_held(evidence, judged.unseen, judged.calling)}.",
        f"A failed run that breaks it: {_named(next(evidence.runs_in(broke)))}",
        f"A successful run that keeps it: {_named(next(evidence.runs_in(kept)))}",
    )


def _named(run: Entry) -> str:
    return run.place if run.id == run.place else f"{run.id:.200} ({run.place})"


def _held(evidence: Evidence, held: int, among: int = -1) -> Held:
    failed = evidence.failed & among
    successful = evidence.successful & among
    return Held(*(runs.bit_count() for runs in (held & failed, failed, held & successful, successful)))


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / (whole or 1):.1%})"
