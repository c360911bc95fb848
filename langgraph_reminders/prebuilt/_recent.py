"""A bounded memory of values, which keeps the ledger flat however many files an agent touches."""

from langgraph_reminders import ReminderContext, fingerprint

_MARK = len(fingerprint() + " ")


class Recent:
    """The fingerprints of the last `limit` values, kept in a reminder's memory as one short string."""

    def __init__(self, ctx: ReminderContext, key: str = "recent", limit: int = 200) -> None:
        self._memory, self._key, self._limit = ctx.memory, key, limit
        self._marks = str(self._memory.get(key, ""))

    @property
    def is_full(self) -> bool:
        return self._marks.count(" ") >= self._limit

    def count(self, value: object) -> int:
        return self._marks.count(fingerprint(value) + " ")

    def add(self, value: object) -> None:
        self._store(self._marks + fingerprint(value) + " ")

    def renew(self, value: object) -> bool:
        """Make `value` the newest, with no older copy, and return whether it was there."""
        mark = fingerprint(value) + " "
        was_there = mark in self._marks
        self._store((self._marks.replace(mark, "") if was_there else self._marks) + mark)
        return was_there

    def discard(self, value: object) -> None:
        self._store(self._marks.replace(fingerprint(value) + " ", ""))

    def clear(self) -> None:
        self._store("")

    def _store(self, marks: str) -> None:
        self._memory[self._key] = self._marks = marks[-self._limit * _MARK :]
