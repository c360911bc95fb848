"""What each reminder came to over many runs."""

from abc import abstractmethod
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from langgraph_reminders._tools.replay import report_page
from langgraph_reminders._tools.replay.calls import CallScore
from langgraph_reminders._tools.replay.sheet import Example, Sheet
from langgraph_reminders._tools.replay.shown import Shown
from langgraph_reminders._tools.replay.text import counted
from langgraph_reminders._tools.replay.totals import Total

if TYPE_CHECKING:
    from rich.console import RenderableType

EXAMPLES = 3


class ShownAsSheet(Shown):
    @abstractmethod
    def _sheet(self) -> Sheet: ...

    def _summary(self) -> str:
        return self._sheet().summary

    def _body(self) -> str:
        return report_page.body(self._sheet())

    def __rich__(self) -> "RenderableType":
        from langgraph_reminders._tools.replay import report_terminal

        return report_terminal.rendered(self._sheet())


@dataclass(frozen=True, kw_only=True)
class Usage:
    """One reminder over all the runs."""

    label: str
    runs: int
    """The number of runs in which it fired."""
    fired: int
    tokens: int
    fired_per_run: float
    """The mean over all runs, silent ones included. So is `tokens_per_run`."""
    tokens_per_run: float
    rate_in_successful: float | None
    """The share of successful runs in which it fired, or `None` if there are none."""
    rate_in_failed: float | None
    dropped: int
    errors: int
    examples: list[Example]
    """The runs in which it fired most."""
    calls: CallScore | None = None
    """The wrong and the right calls that it held, if calls were labelled."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ReplayReport(ShownAsSheet):
    """What a set of reminders would have done in many runs. It prints as a table."""

    runs: int
    """The number of runs that were replayed."""
    successful: int
    failed: int
    totals: dict[str, Usage]
    """By reminder name, for those that never fired too."""
    skipped: int
    """The number of rows that couldn't be read."""
    problems: list[str]
    """The place and the cause for each of the first 100 of those."""
    notes: list[str]
    """What to know before trusting the totals."""
    calls: CallScore | None = None
    """The wrong and the right calls that any reminder held, if calls were labelled."""
    model_calls: int = 0
    """How often a helper model was called."""

    def as_dict(self) -> dict[str, Any]:
        """Return the report as plain JSON."""
        return asdict(self)

    @property
    def summary(self) -> str:
        verdicts = f" ({self.successful:,} successful, {self.failed:,} failed)" if self.successful + self.failed else ""
        skipped = f", {counted(self.skipped, 'row')} skipped" if self.skipped else ""
        return f"{counted(self.runs, 'run')}{verdicts}{skipped}"

    def _sheet(self) -> Sheet:
        usages = self.totals.values()
        totals = {
            "Reminder": [usage.label for usage in usages],
            "Runs fired in": [f"{usage.runs:,}" for usage in usages],
            "Of successful": [f"{usage.rate_in_successful:.1%}" for usage in usages if self.successful],
            "Of failed": [f"{usage.rate_in_failed:.1%}" for usage in usages if self.failed],
            "Firings a run": [f"{usage.fired_per_run:,.2f}" for usage in usages],
            "Tokens a run": [f"{usage.tokens_per_run:,.1f}" for usage in usages],
            "Dropped": [f"{usage.dropped:,}" for usage in usages if any(other.dropped for other in usages)],
            "Errors": [f"{usage.errors:,}" for usage in usages if any(other.errors for other in usages)],
        }
        scores = [(usage.label, usage.calls) for usage in usages if usage.calls]
        scores += [("All together", self.calls)] if self.calls else []
        calls = {
            "Reminder": [label for label, _ in scores],
            "Wrong calls held": [f"{score.wrong_held:,} of {score.wrong:,}" for _, score in scores],
            "Right calls held": [f"{score.right_held:,} of {score.right:,}" for _, score in scores],
            "Refused anyway, held": [f"{s.refused_held:,} of {s.refused:,}" for _, s in scores if s.refused],
        }
        examples = [(usage.label, usage.examples) for usage in usages if usage.examples]
        return Sheet(
            summary=self.summary, tables=[totals, calls], notes=self.notes, examples=examples, problems=self.problems
        )


@dataclass
class Tally:
    """One reminder's counts while the runs go by. Its size doesn't grow with their number."""

    label: str
    runs: Counter[bool | None] = field(default_factory=Counter)
    """Those in which it fired, by their `success`."""
    fired: int = 0
    tokens: int = 0
    dropped: int = 0
    errors: int = 0
    examples: list[Example] = field(default_factory=list)

    def add(self, total: Total, run: Example) -> None:
        self.fired += total.fired
        self.tokens += total.tokens
        self.dropped += total.dropped
        self.errors += total.errors
        if total.fired:
            self.runs[run.success] += 1
            self.examples = sorted([*self.examples, run], key=lambda example: -example.fired)[:EXAMPLES]

    def among(self, runs: Counter[bool | None], calls: CallScore | None) -> Usage:
        return Usage(
            label=self.label,
            runs=self.runs.total(),
            fired=self.fired,
            tokens=self.tokens,
            fired_per_run=self.fired / (runs.total() or 1),
            tokens_per_run=self.tokens / (runs.total() or 1),
            rate_in_successful=self.runs[True] / runs[True] if runs[True] else None,
            rate_in_failed=self.runs[False] / runs[False] if runs[False] else None,
            dropped=self.dropped,
            errors=self.errors,
            examples=self.examples,
            calls=calls,
        )
