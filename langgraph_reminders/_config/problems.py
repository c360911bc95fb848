"""Saying what is wrong in a file."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path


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
    """Every mistake in one file, a line each."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def nearest(given: object, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    names = {name.casefold(): name for name in valid}
    return next((names[near] for near in get_close_matches(str(given)[:100].casefold(), names, 1, cutoff)), None)


def unknown(kind: str, given: object, valid: Iterable[str]) -> str:
    """Return a complaint about a name, with the nearest valid one, or all of them if none is near."""
    names = sorted(valid)
    if near := nearest(given, names):
        fix = f"Did you mean {near!r}?"
    else:
        fix = f"Choose from {', '.join(names)}." if names else "There are none to choose from."
    return f"unknown {kind} {given!r:.80}. {fix}"
