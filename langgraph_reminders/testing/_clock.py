"""A clock that a test sets."""

from datetime import UTC, datetime, timedelta


class Clock:
    """A `clock=` that stands still until it is moved.

    Example:
        >>> clock = Clock(datetime(2030, 1, 1, tzinfo=UTC))
        >>> clock.advance(timedelta(days=1))
        >>> clock().day
        2
    """

    def __init__(self, now: datetime = datetime(2030, 1, 15, 9, 30, tzinfo=UTC)) -> None:
        self.set(now)

    def __call__(self) -> datetime:
        return self._now

    def set(self, now: datetime) -> None:
        """Jump to an aware time."""
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise ValueError(f"Clock needs an aware datetime, such as datetime(2030, 1, 1, tzinfo=UTC), not {now!r}.")
        self._now = now.astimezone(UTC)

    def advance(self, by: timedelta) -> None:
        """Let time pass."""
        self._now += by
