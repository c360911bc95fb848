"""A bounded memory of values, which keeps the ledger flat however many files an agent touches."""

from collections.abc import Iterator

from langgraph_reminders import ReminderContext, fingerprint


class Recent:
    """The fingerprints of the last `limit` values, kept in a reminder's memory as one short string."""

    def __init__(self, ctx: ReminderContext, key: str = "recent", limit: int = 200) -> None:
        self._memory, self._key, self._limit = ctx.memory, key, limit

    def __iter__(self) -> Iterator[str]:
        return iter(self._marks.split())

    @property
    def _marks(self) -> str:
        return str(self._memory.get(self._key, ""))

    @staticmethod
    def _mark(value: object) -> str:
        return f"{fingerprint(value)} "

    @property
    def is_full(self) -> bool:
        return self._marks.count(" ") >= self._limit

    def count(self, value: object) -> int:
        return self._marks.count(self._mark(value))

    def add(self, value: object) -> None:
        self._append(self._marks, self._mark(value))

    def renew(self, value: object) -> bool:
        """Make `value` the newest, with no older copy, and return whether it was there."""
        mark, marks = self._mark(value), self._marks
        self._append(marks.replace(mark, ""), mark)
        return mark in marks

    def discard(self, value: object) -> None:
        self._memory[self._key] = self._marks.replace(self._mark(value), "")

    def clear(self) -> None:
        self._memory[self._key] = ""

    def _append(self, marks: str, mark: str) -> None:
        self._memory[self._key] = (marks + mark)[-self._limit * len(mark) :]
