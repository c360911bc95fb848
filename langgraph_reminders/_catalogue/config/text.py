"""Reading a config file, and saying how to mend its syntax."""

import re
import tomllib
from pathlib import Path
from typing import Any

from langgraph_reminders._catalogue.config.problems import BrokenFileError, Problem
from langgraph_reminders._migration import upgraded_config
from langgraph_reminders._support.files import UnreadableFileError, read_text

MAX_BYTES = 1_000_000

_PLACE = re.compile(r" \(at line (\d+), column \d+\)$")
_HINTS = {
    "[\u2018\u2019\u201c\u201d]": "If the curly quotes enclose a value, make them straight.",
    "[\u00a0\u200b\u3000\ufeff]": "The line has an invisible or non-breaking space: type it again.",
    r"=\s*\".*\\": "Put text that has backslashes in 'single quotes'.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d*[A-Za-z]": "Put text in quotes.",
    r"=\s*\".*\".*\"": "Put text that has double quotes in 'single quotes'.",
}


def read_config(path: Path) -> str:
    try:
        return read_text(path, MAX_BYTES)
    except OSError as error:
        raise BrokenFileError(Problem(path, None, f"can't be read: {error.strerror or error}.")) from error
    except UnreadableFileError as error:
        raise BrokenFileError(Problem(path, f"line {error.line}" if error.line else None, error.cause)) from None


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return upgraded_config(tomllib.loads(text))
    except RecursionError:
        raise BrokenFileError(Problem(path, None, "is nested too deeply.")) from None
    except ValueError as error:
        if (place := _PLACE.search(str(error))) is None:
            raise BrokenFileError(Problem(path, None, f"invalid TOML: {error}.")) from None
        line = text.split("\n")[int(place[1]) - 1]
        hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, line[:500])), "")
        cause = f"invalid TOML in {line.strip(' ')[:80]!r}: {str(error)[: place.start()]}. {hint}"
        raise BrokenFileError(Problem(path, f"line {place[1]}", cause.strip())) from None
