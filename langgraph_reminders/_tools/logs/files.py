"""Reading JSON and JSON Lines, however they were saved."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from langgraph_reminders._support.files import CHUNK, UnreadableFileError, read_chunks, read_text

# Files that were joined with `cat` have a byte-order mark at the start of each part.
_GAP = re.compile(r"[\s\ufeff]*")
_EMPTY = re.compile(r"\[\s*\]")
_DECODER = json.JSONDecoder()


def read_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each top-level JSON value of a file, after the number of the line that it starts on."""
    try:
        return values_in(read_text(path), path)
    except UnreadableFileError as error:
        raise ValueError(unreadable(path, error)) from None


def unreadable(path: Path, error: UnreadableFileError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{path} can't be read: {error.strerror or error}."
    return f"{path}, line {error.line}: this {error.cause}" if error.line else f"{path} {error.cause}"


def values_in(text: str, name: object, first_line: int = 1) -> Iterator[tuple[int, Any]]:
    """Yield the values of `text`, which starts on `first_line` of the file `name`."""
    line, start, end = first_line, 0, 0
    while (following := _skip_gap(text, end)) < len(text):
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (RecursionError, ValueError) as error:
            raise ValueError(_problem(error, name, first_line, line)) from None
        yield line, value


def read_items(path: Path) -> Iterator[Any]:
    """Yield the items of the array that a file holds, or of several in a row, with one item in memory at a time."""
    chunks = read_chunks(path)
    text, start, line, column, is_inside = "", 0, 1, 0, False
    while True:
        try:
            items, end, is_inside = _next_item(text, start, is_inside=is_inside)
        except (RecursionError, ValueError) as error:
            # Reading as much again keeps the retries of a long item linear.
            if _may_go_on(error) and (more := "".join(islice(chunks, 1 + (len(text) - start) // CHUNK))):
                line += (breaks := text.count("\n", 0, start))
                column = start - text.rfind("\n", 0, start) - 1 if breaks else column + start
                text, start = text[start:] + more, 0
                continue
            if is_inside or _skip_gap(text, start) < len(text):
                first = line + text.count("\n", 0, _skip_gap(text, start))
                raise ValueError(f"{_problem(error, path, line, first, column)} The rest was not read.") from None
            return
        yield from items
        start = end


def _next_item(text: str, start: int, *, is_inside: bool) -> tuple[list[Any], int, bool]:
    """Return the next item if there is one, where its comma or bracket ends, and whether the array goes on."""
    end = _skip_gap(text, start)
    if not is_inside:
        if not text.startswith("[", end):
            raise json.JSONDecodeError("Expecting an array", text, end)
        if empty := _EMPTY.match(text, end):
            return [], empty.end(), False
        end = _skip_gap(text, end + 1)
    item, end = _DECODER.raw_decode(text, end)
    end = _skip_gap(text, end)
    if not text.startswith((",", "]"), end):
        raise json.JSONDecodeError("Expecting ',' delimiter", text, end)
    return [item], end + 1, text[end] == ","


def _may_go_on(error: Exception) -> bool:
    """Say whether more text could mend it: the fault is in a string that is still open, or in the last token."""
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or len(error.doc) - error.pos <= len("-Infinity")
    )


def _problem(error: Exception, name: object, first_line: int, line: int, indent: int = 0) -> str:
    """Word the fault of the value on `line`, in a text that starts `indent` columns into `first_line`."""
    if not isinstance(error, json.JSONDecodeError):
        return f"{name}, line {line}: this JSON is too deep or too large to read: {error}"
    at, column = first_line + error.lineno - 1, error.colno + (indent if error.lineno == 1 else 0)
    within = f", in the value that starts on line {line}" if at != line else ""
    return f"{name}, line {at}, column {column}: not valid JSON{within}: {_cause(error)}."


def _skip_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not rest or (error.msg.startswith("Unterminated") and "\n" not in rest):
        return "it ends too soon, so it may have been cut off"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments, so remove this one"
    if rest.startswith(("]", "}")) and error.doc[: error.pos].rstrip().endswith(","):
        return "remove the comma before this bracket"
    if rest.startswith("```"):
        return "remove the Markdown fence around it"
    if rest.startswith("'"):
        return "JSON needs double quotes, so write the file with json.dump, not print"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at")
