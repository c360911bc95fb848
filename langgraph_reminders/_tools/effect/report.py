"""What each reminder did to the threads that got it."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from langgraph_reminders._tools.effect import display
from langgraph_reminders._tools.effect.statistics import Comparison, Finding
from langgraph_reminders._tools.replay.shown import Saved

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(frozen=True, kw_only=True)
class EffectRow:
    """One reminder, or the whole set. `docs/effect.md` explains each field."""

    treated: int
    control: int
    users: int
    followed: Comparison
    outcome: Comparison
    no_outcome: int | None
    tokens: int
    extra_calls: int
    warnings: list[str]

    @property
    def verdict(self) -> Finding | None:
        return self._decisive.verdict or ("can't tell yet" if self.treated and self.control else None)

    @property
    def more_threads(self) -> int | None:
        return self._decisive.more_threads

    @property
    def _decisive(self) -> Comparison:
        return self.followed if self.no_outcome is None else self.outcome


@dataclass(frozen=True, kw_only=True, repr=False)
class EffectReport(Saved):
    """What `effect` found. It prints as a table, and Jupyter displays it with a plot."""

    rows: dict[str, EffectRow]
    """By reminder name, and `"(whole set)"` if the set has a rollout."""
    threads: int
    """The number of threads in which any reminder came up."""
    skipped: int
    """The number of lines that couldn't be read."""
    warnings: list[str]
    """What to know before trusting the rows."""

    _title = "Is it helping?"

    def as_dict(self) -> dict[str, Any]:
        """Return the report as plain JSON."""
        rows = {name: asdict(row) | {"verdict": row.verdict} for name, row in self.rows.items()}
        return vars(self) | {"rows": rows}

    def _summary(self) -> str:
        return display.summary(self)

    def _body(self) -> str:
        return display.html(self)

    def __rich__(self) -> "RenderableType":
        return display.terminal(self)
