"""What tools returned, kept in the ledger by key, so that it outlasts the messages."""

import json
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from langgraph_reminders._runtime.words.outcome import ToolOutcome
from langgraph_reminders._support.arguments import Must, Words, checked

if TYPE_CHECKING:
    from langgraph_reminders._runtime.words.context import ReminderContext

MAX_TABLE = 1_000_000
PARTIAL = "\t\n"
"""The first line of a stored table that lacks some rows."""

_encode = json.JSONEncoder(separators=(",", ":")).encode
_Size = Annotated[int, Must(f"a whole number from 1 to {MAX_TABLE:,}", int, lambda size: 1 <= size <= MAX_TABLE)]


class Rows(MutableMapping[str, Any]):
    """JSON values by key, with the oldest write first.

    They are stored and searched as text, a line for each, because the whole ledger is checked and copied at every
    boundary, and most boundaries need only a row or two.
    """

    def __init__(self, stored: str = "") -> None:
        self.is_whole = not stored.startswith(PARTIAL)
        """Whether a key that is missing was never written. Otherwise it may have been dropped."""
        self._text = "\n" + stored.removeprefix(PARTIAL)
        self._longest = 0  # Of the lines written here.

    def _line(self, key: str) -> tuple[int, int]:
        start = self._text.find(f"\n{_encode(key)[1:-1]}\t") + 1
        if not start:
            raise KeyError(key)
        return start, self._text.index("\n", start) + 1

    def __getitem__(self, key: str) -> Any:
        start, end = self._line(key)
        return json.loads(self._text[start:end].partition("\t")[2])

    def __setitem__(self, key: str, value: Any) -> None:
        line = f"{_encode(key)[1:-1]}\t{_encode(value)}\n"
        self.pop(key, None)
        self._text += line
        self._longest = max(self._longest, len(line))

    def __delitem__(self, key: str) -> None:
        start, end = self._line(key)
        self._text = self._text[:start] + self._text[end:]

    def __iter__(self) -> Iterator[str]:
        keys = (line.partition("\t")[0] for line in self._text[1:].splitlines())
        return (json.loads(f'"{key}"') for key in keys)

    def __len__(self) -> int:
        return self._text.count("\n") - 1

    def clear(self) -> None:
        self._text = "\n"

    def dump(self, max_bytes: int) -> str:
        """Return the newest rows that fit. One that is too large on its own pushes out no other."""
        text = self._text[1:]
        if self._longest > max_bytes:
            text = "".join(line for line in text.splitlines(keepends=True) if len(line) <= max_bytes)
        if len(text) > max_bytes:
            text = text[text.index("\n", len(text) - max_bytes - 1) + 1 :]
        return text if self.is_whole and len(text) == len(self._text) - 1 else PARTIAL + text


class ResultTable:
    """A keyed, bounded store of what tools returned. Give it to each reminder that reads it, as `using=`.

    It is stored once for all of them, and survives summaries, restarts and forks. A thread that meets it for the first
    time fills it from the history that is left. `records` is the table that most rules need.

    Args:
        name: What it is stored under. Tables of one name are one table.
        update: Called with the rows and each batch of outcomes, in order. It writes JSON values under string keys.
            If it raises, that is reported and the rows are dropped.
        max_bytes: Past this size the rows that were written longest ago are dropped, and `rows.is_whole` is false.
    """

    tolerates_gaps = False
    """Whether the rows are kept, as partial, when a batch was removed from the history before the table saw it."""

    @checked
    def __init__(
        self,
        name: Words,
        update: Annotated[Callable[[Rows, Sequence[ToolOutcome]], None], Must("a function", Callable)],
        *,
        max_bytes: _Size = 8192,
    ) -> None:
        self.name, self.update, self.max_bytes = name, update, max_bytes

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def joined(self, other: "ResultTable") -> "ResultTable":
        """Return the table that serves the readers of this one, and those of another with its name."""
        return self

    def inherit(self, rows: Rows, memory: dict[str, Any]) -> None:
        """Take over what a reminder kept in its memory, when a thread first gets this table. By default, nothing."""

    def rows(self, ctx: "ReminderContext") -> Rows:
        """Return the rows as they stand at this boundary, to read."""
        if (rows := ctx._tables[self.name]) is None:
            raise ValueError(f"No reminder of this set keeps {self!r}. Pass it to this one, as using=[...].")
        return rows


class StoredTables(dict[str, Rows | None]):
    """A section's tables, each parsed when it is first read."""

    def __init__(self, stored: Mapping[str, str]) -> None:
        self._stored = stored

    def __missing__(self, name: str) -> Rows | None:
        self[name] = rows = Rows(self._stored[name]) if name in self._stored else None
        return rows
