"""Reading JSON and JSON Lines, however they were saved."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import ijson

from langgraph_reminders._support.files import MAX_SIZE, UnreadableFileError, opened, read_text

# Files that were joined with `cat` have a byte-order mark at the start of each part.
_GAP = re.compile(r"[\s\ufeff]*")
_OPENING = re.compile(_GAP.pattern + r"""(\{|\[(?=\s*(?:[\[{"'\]]|$)))""")
_DECODER = json.JSONDecoder()
_CHUNK = 2**16
_NESTING = {"start_array": 1, "start_map": 1, "end_array": -1, "end_map": -1}
_MAX_DEPTH = 1000


def opening_of(text: str) -> str | None:
    """Return the `{` or `[` that opens `text` as JSON, even if it is broken further on. "[INFO] started" has none."""
    found = _OPENING.match(text)
    return found[1] if found else None


def decoded(value: Any) -> Any:
    """Return the object, array or text that a string holds as JSON, or else `value`. Langfuse encodes twice."""
    try:
        inner = json.loads(value)
    except (RecursionError, TypeError, ValueError):
        return value
    return decoded(inner) if isinstance(inner, dict | list | str) else value


def unreadable(path: Path, error: UnreadableFileError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{path} can't be read: {error.strerror or error}."
    return f"{path}, line {error.line}: this {error.cause}" if error.line else f"{path} {error.cause}"


def read_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each top-level JSON value of a file, after the number of the line that it starts on."""
    try:
        return values_in(read_text(path), path)
    except UnreadableFileError as error:
        raise ValueError(unreadable(path, error)) from None


def values_in(text: str, name: object, first_line: int = 1) -> Iterator[tuple[int, Any]]:
    """Yield the values of `text`, which starts on `first_line` of the file `name`."""
    line = first_line
    start = end = 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at = first_line + error.lineno - 1
            within = f", in the value that starts on line {line}" if at != line else ""
            place = f"{name}, line {at}, column {error.colno}"
            raise ValueError(f"{place}: not valid JSON{within}: {_cause(error)}.") from None
        except (RecursionError, ValueError) as error:
            raise ValueError(f"{name}, line {line}: this JSON is too deep or too large to read: {error}") from None
        yield line, value


def read_items(path: Path) -> Iterator[Any]:
    """Yield the items of the array that a file holds, or of several in a row, with one item in memory at a time."""
    done = 0
    try:
        for item in _streamed(path):
            yield item
            done += 1
    except (ijson.JSONError, UnicodeError):
        # ijson refuses the NaN and the long integers that json.dump writes, and can't say on which line a fault is.
        try:
            arrays = (value if isinstance(value, list) else [value] for _, value in read_values(path))
            yield from islice(chain.from_iterable(arrays), done, None)
        except ValueError as error:
            raise ValueError(f"{error} The array was read up to item {done + 1:,}, which is not strict JSON.") from None


def _streamed(path: Path) -> Iterator[Any]:
    size = 0  # Of the item that is being read.

    def pieces() -> Iterator[bytes]:
        nonlocal size
        with opened(path) as file:
            # ijson scans an unfinished string again with each piece, so the pieces grow with it.
            while piece := file.read(max(_CHUNK, size)):
                size += len(piece)
                yield piece.encode()
                if size > MAX_SIZE:
                    raise UnreadableFileError(f"has an item over the limit of {MAX_SIZE:,} characters.")

    # `ijson.items` has no limit on depth, and would take gigabytes for 100 kB of brackets.
    depth = 0
    item = ijson.ObjectBuilder()
    for event, value in ijson.basic_parse(ijson.from_iter(pieces()), use_float=True, multiple_values=True):
        is_inside = depth > 0
        depth += _NESTING.get(event, 0)
        if depth > _MAX_DEPTH or not (is_inside or event == "start_array"):
            raise ijson.JSONError("too deep, or no array")
        if is_inside and depth > 0:
            item.event(event, value)
            if depth == 1:
                yield item.value
                item = ijson.ObjectBuilder()
                size = 0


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
