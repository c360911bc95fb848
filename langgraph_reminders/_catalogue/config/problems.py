"""Saying what is wrong in a file."""

from dataclasses import dataclass
from pathlib import Path

MAX_SHOWN = 20


@dataclass(frozen=True)
class Problem:
    """One mistake, and where it is."""

    path: Path
    entry: str | None
    """The table or line, unless the whole file is at fault."""
    cause: str

    def __str__(self) -> str:
        return ": ".join(filter(None, [str(self.path), self.entry, self.cause]))


class BrokenFileError(ValueError):
    """The mistakes in one or more files. Its message has a line for each of the first few."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        lines = [f"{problem!s:.2000}" for problem in self.problems[:MAX_SHOWN]]
        if left_out := self.problems[MAX_SHOWN:]:
            files = ", ".join(dict.fromkeys(str(problem.path) for problem in left_out))
            lines.append(f"{files:.2000}: and {len(left_out):,} more.")
        return "\n".join(lines)
