"""A report on many runs as HTML: one page of totals, which links to a timeline for each run."""

from html import escape
from pathlib import Path
from shutil import copyfileobj
from typing import IO
from urllib.parse import quote

from langgraph_reminders._tools.logs.runs import RecordedRun
from langgraph_reminders._tools.replay.page import document, line, small_print, table
from langgraph_reminders._tools.replay.sheet import Example, Sheet
from langgraph_reminders._tools.replay.text import printable
from langgraph_reminders._tools.replay.timeline import Timeline

_VERDICTS = {True: "successful", False: "failed", None: ""}
_EVERY_RUN = "<!-- every run -->"


class Site:
    """The report's files. A timeline is written as its run ends, and its line waits in `spool`, not in memory."""

    def __init__(self, path: Path, spool: IO[str]) -> None:
        self._path = path
        self._spool = spool
        self._folder = path.with_name(f"{path.stem}-runs")
        path.touch()  # Fail before the work, if it can't be written.
        self._folder.mkdir(exist_ok=True)

    def add(self, number: int, run: RecordedRun, timeline: Timeline) -> None:
        summary = ", ".join(filter(None, [printable(run.id), _VERDICTS[run.success], timeline._summary()]))
        page = document(summary, timeline._body(), timeline._title)
        (self._folder / f"{number}.html").write_text(page, encoding="utf-8")
        firings = ", ".join(f"{total.label} ({total.fired:,})" for total in timeline.totals.values() if total.fired)
        self._spool.write(
            line([_link(run.id, run.place, number, self._folder), _VERDICTS[run.success], _text(firings)])
        )

    def save(self, sheet: Sheet) -> None:
        runs = "<h2>Every run</h2>" + table(["Run", "Outcome", "Firings"], [_EVERY_RUN])
        before, after = document(sheet.summary, body(sheet, self._folder) + runs, "Replay report").split(_EVERY_RUN)
        self._spool.seek(0)
        with self._path.open("w", encoding="utf-8") as file:
            file.write(before)
            copyfileobj(self._spool, file)
            file.write(after)


def body(sheet: Sheet, folder: Path | None = None) -> str:
    parts = [table(header, (line(map(_text, row)) for row in rows), "lgr-rates") for header, *rows in sheet.grids()]
    parts.append(small_print(sheet.notes))
    if examples := [line([_text(label), *(_example(run, folder) for run in runs)]) for label, runs in sheet.examples]:
        parts += ["<h2>Runs to open</h2>", table([], examples)]
    if sheet.problems:
        parts += ["<h2>Skipped</h2>", *(f"<p>{_text(problem)}</p>" for problem in sheet.problems)]
    return "".join(parts)


def _example(run: Example, folder: Path | None) -> str:
    details = ", ".join(filter(None, [f"fired {run.fired:,}", _VERDICTS[run.success]]))
    return f"{_link(run.id, run.place, run.number, folder)} <small>{details}</small>"


def _link(name: str, place: str, number: int, folder: Path | None) -> str:
    target = f' href="{quote(folder.name)}/{number}.html"' if folder else ""
    return f'<a{target} title="{_text(place)}">{_text(name)}</a>'


def _text(text: str) -> str:
    return escape(printable(text))
