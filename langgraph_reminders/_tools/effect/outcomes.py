"""Reading how each thread turned out: from a mapping, a spreadsheet's CSV, or JSON."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from langgraph_reminders._support.files import UnreadableFileError, read_text
from langgraph_reminders._tools.logs.files import opening_of, unreadable, values_in

Outcomes = Mapping[Any, Any] | str | PathLike[str]


class _Entry(NamedTuple):
    place: str
    thread: Any
    value: Any
    delimiter: str | None = None


_THREADS = ("threadid", "thread", "id")
_VALUES = ("outcome", "success", "resolved", "score", "reward", "value")
_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "success", "pass", "passed"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "failure", "fail", "failed"], 0.0),
    **dict.fromkeys(["", "-", "none", "null", "nan", "na", "n/a", "#n/a", "<na>"]),
}


def _number_pattern(point: str, separators: str) -> re.Pattern[str]:
    """Match `1234.5` and `1,234.5`, and India's `1,23,456.5`."""
    grouped = rf"[1-9]\d{{0,2}}(?P<by>[{separators}])(?:\d{{2,3}}(?P=by))*\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:\d+|{grouped})(?:[{point}]\d*)?|[{point}]\d+)(?:e[-+]?\d\d?)?")


_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_NUMBERS = {".": _number_pattern(".", "," + _GAPS), ",": _number_pattern(",", "." + _GAPS)}
"""By decimal mark."""


def read_outcomes(source: Outcomes, column: str | None) -> dict[str, float]:
    """Return a number for each thread that has an outcome. Success is 1 and failure is 0."""
    if isinstance(source, str | PathLike):
        entries = list(_in_file(Path(source).expanduser(), column))
    else:
        entries = [_Entry("outcomes", thread, value) for thread, value in source.items()]
    readings = [_readings(entry.value) for entry in entries]
    mark = _decimal_mark(entries, readings)

    outcomes: dict[str, float] = {}
    for (place, given, value, _), by_mark in zip(entries, readings, strict=True):
        thread = str(given).strip()
        meanings = {by_mark[mark]} if mark in by_mark else set(by_mark.values())
        if len(meanings) != 1:
            doubt = ", which can be read in two ways" if meanings else ""
            raise ValueError(
                f"{place}: the outcome of thread {thread!r:.60} is {value!r:.60}{doubt}. "
                "Write true, false, or a plain number such as 1234.5."
            )
        number = meanings.pop()
        if number is not None and outcomes.setdefault(thread, number) != number:
            raise ValueError(f"{place}: thread {thread!r:.60} has another outcome already. Keep one of them.")
    return outcomes


def _readings(value: object) -> dict[str, float | None]:
    """Return what a value means under each decimal mark with which it can be read."""
    text = str(value).strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in _WORDS:
        return dict.fromkeys(_NUMBERS, _WORDS[text])
    readings: dict[str, float | None] = {}
    marks = list(_NUMBERS) if isinstance(value, str) else ["."]
    for mark in marks:
        if found := _NUMBERS[mark].fullmatch(text):
            readings[mark] = float(text.replace(found["by"] or "", "").replace(mark, "."))
    return readings


def _decimal_mark(entries: list[_Entry], readings: list[dict[str, float | None]]) -> str | None:
    """`1,234` and `1.234` can each be read in two ways. Go by the values that can't, such as `2.282,89` or `0.5`."""
    shown = {mark for by_mark in readings if len(by_mark) == 1 for mark in by_mark}
    if shown:
        return shown.pop() if len(shown) == 1 else None
    # With nothing to go by, a point is the decimal mark, as programs write it. But a comma may be either, and
    # spreadsheets separate cells with semicolons in just those countries where a point sets off thousands.
    is_in_doubt = any("," in str(entry.value) or entry.delimiter == ";" for entry in entries)
    return None if is_in_doubt else "."


def _in_file(path: Path, column: str | None) -> Iterator[_Entry]:
    try:
        text = read_text(path)
        yield from (_in_json if opening_of(text) else _in_csv)(text, path, column)
    except UnreadableFileError as error:
        raise ValueError(unreadable(path, error)) from None
    except csv.Error as error:
        raise ValueError(f"{path} is not valid CSV: {error}.") from None


def _in_json(text: str, path: Path, column: str | None) -> Iterator[_Entry]:
    for line, value in values_in(text, path):
        place = f"{path}, line {line}"
        for row in value if isinstance(value, list) else [value]:
            if isinstance(row, dict) and (thread := _find(row, _THREADS)):
                yield _Entry(place, row[thread], row[_outcome_in(row, thread, column, place)])
            elif isinstance(row, dict) and not _find(row, _VALUES):  # A mapping from ids to outcomes.
                yield from (_Entry(place, *pair) for pair in row.items())
            else:
                raise ValueError(f'{place}: this has no thread_id. Write {{"thread_id": "a", "outcome": true}}.')


def _in_csv(text: str, path: Path, column: str | None) -> Iterator[_Entry]:
    for delimiter in ",;\t|":
        rows = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
        header = next((row for row in rows if len(row) > 1 and _find(row, _THREADS)), [])  # A title may come first.
        if thread := _find(header, _THREADS):
            break
    else:
        raise ValueError(f'{path} has no column of thread ids. Start it with the line "thread_id,outcome".')
    outcome = _outcome_in(header, thread, column, str(path))
    for row in rows:
        place = f"{path}, line {rows.line_num}"
        cells = dict(zip(header, row, strict=False))
        if any(row[len(header) :]):
            raise ValueError(f"{place} has more cells than the header. Put quotes around one that has {delimiter!r}.")
        if cells.get(thread) and row != header:
            yield _Entry(place, cells[thread], cells.get(outcome), delimiter)


def _outcome_in(names: Iterable[str], thread: str, column: str | None, place: str) -> str:
    others = [name for name in names if name.strip() and name != thread]
    usual = [name for name in others if _find([name], [column] if column else _VALUES)]
    if len(found := usual if usual or column else others) != 1:
        raise ValueError(
            f"{place}: can't tell which column holds the outcome, among {others!r:.200}. "
            "Name one of them with column=, or --column."
        )
    return found[0]


def _find(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """Return the name that spells the first of `wanted`, whatever its case, spaces and punctuation."""
    spelt = {re.sub(r"[\W_]", "", name.lower()): name for name in names}
    return next(filter(None, (spelt.get(re.sub(r"[\W_]", "", name.lower())) for name in wanted)), None)
