"""Finding many conversations, one at a time: in a folder, a file or an iterable."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._support.files import COMPRESSIONS, UnreadableFileError, opened, read_lines
from langgraph_reminders._tools.logs.claude_code import is_session_line
from langgraph_reminders._tools.logs.exports import Row, gathered
from langgraph_reminders._tools.logs.files import opening_of, read_items, read_values, unreadable, values_in
from langgraph_reminders._tools.logs.loading import checked, from_row, holds_conversation, load
from langgraph_reminders._tools.logs.recording import Recording, is_message

Source = str | os.PathLike[str] | Iterable[Any]

_SUFFIXES = tuple(kind + packed for kind in (".json", ".jsonl", ".ndjson") for packed in ("", *COMPRESSIONS))
_FIRST_ITEMS = 10  # An array is one of runs if one of these is a run, so a bad first row costs no other.
_FIRST_LINES = 100_000  # The same for lines, with room for a program's other output.
_HEAD = 1000
_VERDICT: TypeAdapter[bool | None] = TypeAdapter(bool | None)  # Also reads 1, 0, "true" and the like.


@dataclass(frozen=True)
class RecordedRun:
    id: str
    """The row's own id, else its place."""
    place: str
    success: bool | None
    recording: Recording
    task: str | None
    """What the row's `task` or `task_id` says. Runs of one task have the same."""
    expected: Any
    """The row's `expected` actions, as they were written, or `None`."""
    row: Any
    """The row as the user gave it. A trace or a file of messages has none, and gets a dict with its messages."""


def run_of(row: Row, key: str) -> RecordedRun:
    """Read a row. A mistake raises `ValueError` with the place and the cause."""
    place = row.place
    value = row.value
    if is_message(value):
        raise ValueError(f"{place}: this is one message, not a conversation. Put a run's messages under {key!r}.")
    try:
        recording = load(value, key) if isinstance(value, Path) else checked(from_row(row, key), place)
    except OSError as error:
        raise ValueError(unreadable(value, error)) from None
    ids = (read(value, "id"), read(value, "custom_id"), recording.thread_id, read(value, "thread_id"), place)
    name = str(next(given for given in ids if given not in (None, "")))
    task = _label(value, "task", "task_id")
    return RecordedRun(
        id=name,
        place=place,
        success=_success(row),
        recording=recording,
        task=None if task is None else str(task),
        expected=_label(value, "expected"),
        row=_as_given(value, recording, key),
    )


def _as_given(value: Any, recording: Recording, key: str) -> Any:
    if isinstance(value, Path):
        return {key: recording.messages}
    return {**value, key: recording.messages} if read(value, key) is recording else value


def _label(value: Any, *names: str) -> Any:
    """Return what a row says of its run, beside the messages or in a tracer's metadata."""
    holders = (value, read(value, "metadata"), read(read(value, "extra"), "metadata"))
    found = (read(holder, name) for name in names for holder in holders)
    return next((each for each in found if each not in (None, "")), None)


def _success(row: Row) -> bool | None:
    given = _label(row.value, "success")
    try:
        return _VERDICT.validate_python(given)
    except ValidationError:
        raise ValueError(f'{row.place}: "success" must be true, false or null, not {given!r:.60}.') from None


def rows_in(source: Source, key: str) -> Iterator[Row]:
    """Return a row for each conversation, and for each thing that should have been one."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        path.stat()  # A source that is missing is the caller's mistake, and no bad row.
        return _rows_at(path, key)
    return gathered(_rows_among(source, key), key, "The rows")


def _rows_among(values: Iterable[Any], key: str) -> Iterator[Row]:
    for number, value in enumerate(values, 1):
        if isinstance(value, str) and (opening_of(value) or not value.strip("\ufeff \t\r\n")):
            yield from _rows_of_line(value, "The rows", number, key)
        elif isinstance(value, str | os.PathLike):
            yield from _rows_at(Path(value).expanduser(), key)
        else:
            yield Row(f"Row {number}", value)


def holds_many(path: Path, key: str = "messages") -> bool:
    return path.is_dir() or (path.is_file() and len(list(islice(_rows_at(path, key), 2))) > 1)


def _rows_at(path: Path, key: str) -> Iterator[Row]:
    try:
        if path.is_dir():
            for name in sorted(os.listdir(path)):
                child = path / name
                is_folder = child.is_dir() and not child.is_symlink()  # A link could lead in a circle.
                if not name.startswith(".") and (is_folder or name.lower().endswith(_SUFFIXES)):
                    yield from _rows_at(child, key)
        else:
            yield from gathered(_rows_of_file(path, key), key, str(path))
    except OSError as error:
        yield Row(str(path), ValueError(unreadable(path, error)))


def _rows_of_file(path: Path, key: str) -> Iterator[Row]:
    try:
        if path.is_file() and _is_array_of_rows(path, key):
            for number, item in enumerate(read_items(path), 1):
                yield Row(f"{path}, row {number}", item)
        elif not path.is_file() or _has_row_lines(path, key):  # A pipe can be read only once.
            for number, line in enumerate(read_lines(path), 1):
                yield from _rows_of_line(line, path, number, key)
        else:
            yield from _rows_of_document(path, key)
    except (OSError, UnreadableFileError) as error:
        yield Row(str(path), ValueError(unreadable(path, error)))
    except ValueError as error:
        yield Row(str(path), error)


def _is_array_of_rows(path: Path, key: str) -> bool:
    with opened(path) as file:
        if opening_of(file.read(_HEAD)) != "[":
            return False
    with suppress(ValueError):  # The other ways to read it word the fault.
        return any(_is_row(item, key) for item in islice(read_items(path), _FIRST_ITEMS))
    return False


def _has_row_lines(path: Path, key: str) -> bool:
    """Say whether a file has a conversation on a line of its own, and so can be read line by line."""
    for line in islice(read_lines(path), _FIRST_LINES):
        if line.rstrip() == "[":
            return False
        if line[0].isspace() or not opening_of(line):  # An indented line is a part of a larger value.
            continue
        with suppress(ValueError):
            values = [value for _, value in values_in(line, path)]
            if any(map(is_session_line, values)):
                return False
            if any(_is_row(value, key) for value in values):
                return True
    return False


def _rows_of_line(line: str, name: object, number: int, key: str) -> Iterator[Row]:
    place = str(name) if number == 1 and str(name).endswith(".json") else f"{name}, line {number}"
    try:
        line.encode()
        for _, value in values_in(line.rstrip(), name, number):
            yield from _rows_of_value(value, place, key)
    except UnicodeEncodeError:
        yield Row(place, ValueError(f"{place}: this is not valid UTF-8. Save the file as UTF-8."))
    except ValueError as error:
        yield Row(place, error)


def _rows_of_document(path: Path, key: str) -> Iterator[Row]:
    values = list(read_values(path))
    if any(is_session_line(value) for _, value in values) or not any(_is_row(value, key) for _, value in values):
        yield Row(str(path), path)
        return
    for line, value in values:
        yield from _rows_of_value(value, f"{path}, line {line}" if len(values) > 1 else str(path), key)


def _rows_of_value(value: Any, place: str, key: str) -> Iterator[Row]:
    if isinstance(value, list) and any(_is_row(item, key) for item in value):
        yield from (Row(f"{place}, row {number}", item) for number, item in enumerate(value, 1))
    else:
        yield Row(place, value)


def _is_row(value: Any, key: str) -> bool:
    # A list that starts with a string is a message: a role and its text.
    return bool(value) and not isinstance(value[0], str) if isinstance(value, list) else holds_conversation(value, key)
