"""Reading a file as people save it."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BufferedReader, BytesIO, TextIOWrapper
from pathlib import Path

# Imported on use, because Python can be built without the last two.
COMPRESSIONS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}
CHUNK = 2**16


class UnreadableFileError(ValueError):
    """A file can't be read as text. The message says why, and leaves the path to the caller."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.cause, self.line = cause, line


def read_text(path: Path | bytes, limit: int | None = None) -> str:
    """Return the text of a Unicode file, or of its bytes, of at most `limit` bytes, with `\\n` for its line ends.

    Raises:
        OSError: The file can't be opened.
        UnreadableFileError: It is too large, or in a legacy encoding, where a guess would garble it.
    """
    with _opened(path) as (file, encoding):
        data = file.read(-1 if limit is None else limit + 1)
        if limit is not None and len(data) > limit:
            raise UnreadableFileError(f"is over the limit of {limit:,} bytes. Split it.")
        text = data.decode(encoding)
    return re.sub(r"\r+\n?", lambda end: "\n" * (1 if end[0].endswith("\n") else len(end[0])), text)


def read_lines(path: Path | bytes) -> Iterator[str]:
    """Yield a file's lines, one in memory at a time. A byte that isn't UTF-8 spoils only its line, as a surrogate."""
    with _opened(path) as (file, encoding):
        yield from TextIOWrapper(file, encoding, errors="surrogateescape")


def read_chunks(path: Path) -> Iterator[str]:
    """Yield a file's text in pieces of `CHUNK` characters, for a file that may be one huge line."""
    with _opened(path) as (file, encoding):
        text = TextIOWrapper(file, encoding)
        try:
            yield from iter(lambda: text.read(CHUNK), "")
        except UnicodeDecodeError as error:  # Its position is within one piece, so it gives no line.
            raise UnreadableFileError(f"is not valid {error.encoding.upper()}. Save the file as UTF-8.") from None


@contextmanager
def _opened(path: Path | bytes) -> Iterator[tuple[BufferedReader, str]]:
    """Open a file's bytes, decompressed if its suffix says so, with the encoding that they start in."""
    module = import_module(COMPRESSIONS.get(path.suffix.lower() if isinstance(path, Path) else "", "io"))
    with module.open(path, "rb") if isinstance(path, Path) else BufferedReader(BytesIO(path)) as file:
        try:
            yield file, json.detect_encoding(file.peek(4)[:4])
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise UnreadableFileError(f"is not valid {error.encoding.upper()}. Save the file as UTF-8.", line) from None
        except (EOFError, zlib.error, getattr(module, "LZMAError", EOFError)) as error:
            raise UnreadableFileError(f"can't be decompressed: {error}.") from None
