"""Reading a file as people save it: in any Unicode encoding, with any line ends, and perhaps compressed."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BufferedReader, BytesIO, TextIOWrapper
from pathlib import Path

# Imported on use, because Python can be built without the last two.
COMPRESSIONS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}
MAX_SIZE = 250_000_000
"""The most that is held in memory as one piece. A small archive can unpack to gigabytes."""


class UnreadableFileError(ValueError):
    """A file can't be read as text. The message says why, and leaves the path to the caller."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.cause = cause
        self.line = line


def read_text(path: Path | bytes, limit: int | None = None) -> str:
    """Return the text of a file, or of its bytes, of at most `limit` bytes, with `\\n` for its line ends.

    Raises:
        OSError: The file can't be opened.
        UnreadableFileError: It is too large, or in a legacy encoding, where a guess would garble it.
    """
    limit = limit or MAX_SIZE
    with opened(path) as file:
        data = bytes(file.buffer.read(limit + 1))
    if len(data) > limit:
        raise UnreadableFileError(f"is over the limit of {limit:,} bytes. Split it.")
    try:
        return TextIOWrapper(BytesIO(data), file.encoding).read()
    except UnicodeDecodeError as error:
        raise _undecodable(error, line=error.object.count(b"\n", 0, error.start) + 1) from None


def read_lines(path: Path | bytes) -> Iterator[str]:
    """Yield a file's lines, one in memory at a time."""
    with opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_SIZE + 1), ""), 1):
            if len(line) > MAX_SIZE:
                cause = f"is over the limit of {MAX_SIZE:,} characters for a line. The rest was not read."
                raise UnreadableFileError(cause, number)
            yield line


@contextmanager
def opened(path: Path | bytes) -> Iterator[TextIOWrapper]:
    """Open a file as text. A byte that isn't UTF-8 becomes a surrogate, so that it spoils only its own line."""
    module = import_module(COMPRESSIONS.get(path.suffix.lower() if isinstance(path, Path) else "", "io"))
    with module.open(path, "rb") if isinstance(path, Path) else BufferedReader(BytesIO(path)) as file:
        try:
            yield TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="surrogateescape")
        except UnicodeDecodeError as error:
            raise _undecodable(error) from None
        except (EOFError, zlib.error, getattr(module, "LZMAError", EOFError)) as error:
            raise UnreadableFileError(f"can't be decompressed: {error}.") from None


def _undecodable(error: UnicodeDecodeError, line: int | None = None) -> UnreadableFileError:
    return UnreadableFileError(f"is not valid {error.encoding.upper()}. Save the file as UTF-8.", line)
