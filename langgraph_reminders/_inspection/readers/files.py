"""Reading JSON and JSON Lines, however they were saved."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from langgraph_reminders._files import UnreadableFileError, read_text

# Files that were joined with `cat` have a byte-order mark at the start of each part.
_GAP = re.compile(r"[\s\ufeff]*")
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
        except json.JSONDecodeError as error:
            at = first_line + error.lineno - 1
            within = f", in the value that starts on line {line}" if at != line else ""
            raise ValueError(
                f"{name}, line {at}, column {error.colno}: not valid JSON{within}: {_cause(error)}."
            ) from None
        except (RecursionError, ValueError) as error:
            raise ValueError(f"{name}, line {line}: this JSON is too deep or too large to read: {error}") from None
        yield line, value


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
