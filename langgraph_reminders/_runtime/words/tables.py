"""What tools returned, kept in the ledger by key, so that it outlasts the messages."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, Self

from langchain_core.messages import ToolMessage
from pydantic import Field
from typing_extensions import TypedDict

from langgraph_reminders._runtime.words.outcome import ToolOutcome
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders._support.fingerprint import storable_text
from langgraph_reminders._support.plain import stored_form

if TYPE_CHECKING:
    from langgraph_reminders._runtime.words.context import ReminderContext
    from langgraph_reminders._runtime.words.reminder import Reminder

MAX_TABLE = 1_000_000
EXCERPTS_KEY = "langgraph_reminders_excerpts"
"""On a result that was too large to stay in the history: what each table needs of it, by the table's name."""


class StoredTable(TypedDict):
    rows: dict[Any, Any]
    size: int
    partial: NotRequired[bool]


class Rows(MutableMapping[str, Any]):
    """JSON values by key, with the oldest write first. What is read is a copy, so write it back to change it."""

    def __init__(self, stored: StoredTable | None = None) -> None:
        self._rows: dict[str, Any] = dict(stored["rows"]) if stored else {}
        self._size = stored["size"] if stored else 0
        self._written: dict[str, int] = {}
        self.is_whole = not (stored and stored.get("partial"))
        """Whether a key that is missing was never written. Otherwise it may have been dropped."""

    def __getitem__(self, key: str) -> Any:
        value = self._rows[storable_text(key)]
        return deepcopy(value) if isinstance(value, dict | list) else value

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and storable_text(key) in self._rows

    def __setitem__(self, key: str, value: Any) -> None:
        key = storable_text(key)
        value, size = stored_form(value)
        if key in self._rows:
            del self[key]
        self._rows[key] = value
        self._written[key] = _row_size(key, size)
        self._size += self._written[key]

    def __delitem__(self, key: str) -> None:
        key = storable_text(key)
        value = self._rows.pop(key)
        size = self._written.pop(key, None)
        if size is None:  # It came from the ledger, which keeps only the total.
            size = _row_size(key, stored_form(value)[1])
        self._size -= size

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._rows))

    def __len__(self) -> int:
        return len(self._rows)

    def clear(self) -> None:
        self._rows = {}
        self._written = {}
        self._size = 0

    def dump(self, max_bytes: int) -> StoredTable:
        """Return the newest rows that fit. One that is too large on its own pushes out no other."""
        if self._size > max_bytes:
            self._shrink(max_bytes)
        stored = StoredTable(rows=self._rows, size=self._size)
        if not self.is_whole:
            stored["partial"] = True
        return stored

    def _shrink(self, max_bytes: int) -> None:
        self.is_whole = False
        too_large = [key for key, size in self._written.items() if size > max_bytes]
        for key in [*too_large, *self._rows]:
            if self._size <= max_bytes:
                return
            if key in self._rows:
                del self[key]


def _row_size(key: str, value_size: int) -> int:
    return len(key) + value_size + 2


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
    converts_arguments = False
    """Whether `update` is given each call's arguments as its tool got them, and not as the model wrote them."""

    @checked
    def __init__(
        self,
        name: Words,
        update: Callable[[Rows, Sequence[ToolOutcome]], None],
        *,
        max_bytes: Annotated[int, Field(ge=1, le=MAX_TABLE)] = 8192,
    ) -> None:
        self.name = name
        self.update = update
        self.max_bytes = max_bytes

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def rows(self, ctx: "ReminderContext") -> Rows:
        """Return the rows as they stand at this boundary, to read."""
        if (rows := ctx._rows(self.name)) is None:
            raise ValueError(f"No reminder of this set keeps {self!r}. Pass it to this one, as using=[...].")
        return rows

    def shared(self, ctx: "ReminderContext") -> Self:
        """Return the table that serves all the readers of this one."""
        return ctx._table(self.name) or self  # type: ignore[return-value]

    # What a subclass may tell the engine

    def used_by(self, reminder: "Reminder") -> "ResultTable":
        """Return the table as one of its readers needs it."""
        return self

    def joined(self, other: "ResultTable") -> "ResultTable":
        """Return the table that serves the readers of this one, and those of another with its name."""
        return self

    def update_unordered(self, rows: Rows, batches: Sequence[Sequence[ToolOutcome]]) -> None:
        """Take batches that others have added to the history, such as parallel branches. Their order is unsure."""
        for batch in batches:
            self.update(rows, batch)

    def tool_names(self) -> Sequence[str]:
        """Return the tools that the table names, which the agent should have."""
        return ()

    def excerpt(self, outcome: ToolOutcome) -> Any:
        """Return the JSON that the table needs of a result whose text is about to be moved out of the history."""

    def excerpt_of(self, outcome: ToolOutcome) -> Any:
        """Return what `excerpt` gave for a result, if it was asked."""
        excerpts = outcome.message.additional_kwargs.get(EXCERPTS_KEY)
        return excerpts.get(self.name) if isinstance(excerpts, dict) else None

    def forget(self, rows: Rows, results: Callable[[], Mapping[str, ToolMessage]], *, deleted: bool) -> None:
        """Drop what came from results that were redacted or, if messages were `deleted`, that are gone.

        `results` returns those of the history, by the ids of their calls.
        """
