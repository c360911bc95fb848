"""Reading how each thread turned out: from a mapping, a spreadsheet's CSV, or JSON."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any

from langgraph_reminders._support.files import UnreadableFileError, read_text
from langgraph_reminders._tools.logs.files import unreadable, values_in

Outcomes = Mapping[Any, Any] | str | PathLike[str]
_Entry = tuple[str, Any, Any]  # A place, a thread id and a value.

_THREADS, _VALUES = ("threadid", "thread", "id"), ("outcome", "success", "resolved", "score", "reward", "value")
_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "success", "pass", "passed"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "failure", "fail", "failed"], 0.0),
    **dict.fromkeys(["", "-", "none", "null", "nan", "na", "n/a", "#n/a", "<na>"]),
}
# A comma before three digits may be a decimal mark or set off thousands, so it is refused.
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+|0,\d+|\d+,(?!\d{3}\b)\d+)(e[-+]?\d\d?)?")


def read_outcomes(source: Outcomes, column: str | None) -> dict[str, float]:
    """Return a number for each thread that has an outcome. Success is 1 and failure is 0."""
    if isinstance(source, str | PathLike):
        entries = _in_file(Path(source).expanduser(), column)
    else:
        entries = (("outcomes", thread, value) for thread, value in source.items())
    outcomes: dict[str, float] = {}
    for place, given, value in entries:
        thread, text = str(given).strip(), str(value).strip().lower()
        if text not in _WORDS and not _NUMBER.fullmatch(text):
            raise ValueError(
                f"{place}: the outcome of thread {thread!r:.60} is {value!r:.60}. "
                "Write true, false, or a plain number such as 1234.5."
            )
        number = _WORDS[text] if text in _WORDS else float(text.replace(",", "."))
        if number is not None and outcomes.setdefault(thread, number) != number:
            raise ValueError(f"{place}: thread {thread!r:.60} has another outcome already. Keep one of them.")
    return outcomes


def _in_file(path: Path, column: str | None) -> Iterator[_Entry]:
    try:
        text = read_text(path)
        yield from (_in_json if text.lstrip().startswith(("{", "[")) else _in_csv)(text, path, column)
    except UnreadableFileError as error:
        raise ValueError(unreadable(path, error)) from None
    except csv.Error as error:
        raise ValueError(f"{path} is not valid CSV: {error}.") from None


def _in_json(text: str, path: Path, column: str | None) -> Iterator[_Entry]:
    for line, value in values_in(text, path):
        place = f"{path}, line {line}"
        for row in value if isinstance(value, list) else [value]:
            if isinstance(row, dict) and (thread := _find(row, _THREADS)):
                yield place, row[thread], row[_outcome_in(row, thread, column, place)]
            elif isinstance(row, dict) and not _find(row, _VALUES):  # A mapping from ids to outcomes.
                yield from ((place, *pair) for pair in row.items())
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
        place, cells = f"{path}, line {rows.line_num}", dict(zip(header, row, strict=False))
        if any(row[len(header) :]):
            raise ValueError(f"{place} has more cells than the header. Put quotes around one that has {delimiter!r}.")
        if cells.get(thread) and row != header:
            yield place, cells[thread], cells.get(outcome)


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
