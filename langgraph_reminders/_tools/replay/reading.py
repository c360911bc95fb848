"""One pass over many runs: its progress, and the rows that had to be skipped."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from os import PathLike
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator

from langgraph_reminders._support.arguments import WrongTypeError
from langgraph_reminders._tools.logs.runs import RecordedRun, Source, rows_in, run_of
from langgraph_reminders._tools.replay.progress import OnProgress
from langgraph_reminders._tools.replay.text import printable

logger = logging.getLogger("langgraph_reminders")

_SOME_RUNS = "a folder, a file or an iterable of rows"


def _runs(source: object) -> object:
    if not isinstance(source, PathLike | Iterable):
        raise WrongTypeError(_SOME_RUNS)
    if source == "" or isinstance(source, Mapping | bytes):
        raise ValueError(_SOME_RUNS)
    return source


Runs = Annotated[Source, PlainValidator(_runs)]
OnSkip = Callable[[str], object]

_MAX_PROBLEMS = 100


class Reading:
    """The runs of a source, one in memory at a time."""

    def __init__(self, source: Source, key: str, on_progress: OnProgress | None, on_skip: OnSkip | None) -> None:
        self.skipped = 0
        self.problems: list[str] = []
        self.left_out: Counter[str] = Counter()
        """The parts of runs that the readers skipped, by kind."""
        self._key = key
        self._on_progress = on_progress
        self._on_skip = on_skip or _warn
        self._rows = rows_in(source, key)
        self._total = _size(source, key) if on_progress else None

    def __iter__(self) -> Iterator[RecordedRun]:
        for done, row in enumerate(self._rows, 1):
            try:
                run = run_of(row, self._key)
            except ValueError as error:
                self._skip(str(error))
            else:
                self.left_out += run.recording.skipped
                yield run
            if self._on_progress:
                self._on_progress(done, self._total)

    def _skip(self, problem: str) -> None:
        self.skipped += 1
        if self.skipped <= _MAX_PROBLEMS:
            self.problems.append(problem)
        self._on_skip(problem)


def _size(source: Source, key: str) -> int | None:
    """Count the rows in a pass of their own, unless that would use them up."""
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        can_repeat = path.is_file() or path.is_dir()
    else:
        can_repeat = isinstance(source, Sized)
    return sum(1 for _ in rows_in(source, key)) if can_repeat else None


def _warn(problem: str) -> None:
    logger.warning("Skipped a run. %s", printable(problem))
