"""Reading JSON and JSON Lines, however they were saved."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Files that were joined with `cat` have a byte-order mark at the start of each part.
_GAP = re.compile(r"[\s\ufeff]*")


def read_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each top-level JSON value of a file, after the number of the line that it starts on."""
    text = _decoded(path).replace("\r\n", "\n").replace("\r", "\n")
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (following := _skip_gap(text, end)) < len(text):
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            within = f", in the value that starts on line {line}" if error.lineno != line else ""
            raise ValueError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON{within}: {_cause(error)}."
            ) from None
        except (RecursionError, ValueError) as error:
            raise ValueError(f"{path}, line {line}: this JSON is too deep or too large to read: {error}") from None
        yield line, value


def _skip_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _decoded(path: Path) -> str:
    data = path.read_bytes()
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not {error.encoding} text. Save the file as UTF-8.") from None


def _cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not rest or (error.msg.startswith("Unterminated") and "\n" not in rest):
        return "the file ends too soon, so it may have been cut off"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments, so remove this one"
    if rest.startswith(("]", "}")) and error.doc[: error.pos].rstrip().endswith(","):
        return "remove the comma before this bracket"
    if rest.startswith("```"):
        return "remove the Markdown fence around it"
    if rest.startswith("'"):
        return "JSON needs double quotes, so write the file with json.dump, not print"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at")
