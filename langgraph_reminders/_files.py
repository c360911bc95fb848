"""Reading a file as people save it."""

import json
import re
from pathlib import Path


class UnreadableFileError(ValueError):
    """A file can't be read as text. The message says why, and leaves the path to the caller."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.cause, self.line = cause, line


def read_text(path: Path, limit: int | None = None) -> str:
    """Return the text of a Unicode file of at most `limit` bytes, with `\\n` for its line ends.

    Raises:
        OSError: The file can't be opened.
        UnreadableFileError: It is too large, or in a legacy encoding, where a guess would garble it.
    """
    with path.open("rb") as file:
        data = file.read(-1 if limit is None else limit + 1)
    if limit is not None and len(data) > limit:
        raise UnreadableFileError(f"is over the limit of {limit:,} bytes. Split it.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableFileError(f"is not valid {error.encoding.upper()}. Save the file as UTF-8.", line) from None
    return re.sub(r"\r+\n?", lambda end: "\n" * (1 if end[0].endswith("\n") else len(end[0])), text)
