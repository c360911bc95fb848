"""Timestamps and durations. CEL counts nanoseconds, which `datetime` would round away."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from fractions import Fraction
from zoneinfo import ZoneInfo

SECOND = 10**9
UNITS = {"ns": 1, "us": 1000, "µs": 1000, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1_TO_9999 = range(-62_135_596_800 * SECOND, 253_402_300_800 * SECOND)
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)
_PART = re.compile(rf"(\d{{1,30}}(?:\.\d{{0,30}})?|\.\d{{1,30}})({'|'.join(UNITS)})", re.ASCII)
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_PART.pattern}){{1,20}})", re.ASCII)
_OFFSET = re.compile(r"([+-]?)([01]\d|2[0-3]):([0-5]\d)", re.ASCII)


@dataclass(frozen=True, order=True)
class Duration:
    nanos: int

    def __post_init__(self) -> None:
        if not -(2**63) <= self.nanos < 2**63:
            raise RuntimeError("a duration is longer than 292 years")

    @classmethod
    def parse(cls, text: str) -> "Duration":
        if not _DURATION.fullmatch(text):
            raise RuntimeError('duration() takes hours, minutes and seconds, such as "48h" or "1h30m"')
        nanos = sum(int(Fraction(number) * UNITS[unit]) for number, unit in _PART.findall(text))
        return cls(-nanos if text.startswith("-") else nanos)

    def __str__(self) -> str:
        seconds, nanos = divmod(abs(self.nanos), SECOND)
        return f"{'-' if self.nanos < 0 else ''}{seconds}{_fraction(nanos)}s"


@dataclass(frozen=True, order=True)
class Timestamp:
    nanos: int
    """Since 1970 began in UTC."""

    def __post_init__(self) -> None:
        if self.nanos not in _YEARS_1_TO_9999:
            raise RuntimeError("a timestamp is outside the years 1 to 9999")

    @classmethod
    def of(cls, moment: datetime) -> "Timestamp":
        return cls((moment - _EPOCH) // timedelta(microseconds=1) * 1000)

    @classmethod
    def parse(cls, text: str) -> "Timestamp":
        complaint = RuntimeError('timestamp() takes a time with its zone, such as "2024-05-15T15:00:00Z"')
        if not (found := _TIMESTAMP.fullmatch(text.upper())):
            raise complaint
        to_the_second, fraction, offset = found.groups("")
        try:
            moment = datetime.fromisoformat(to_the_second + offset)
        except ValueError:
            raise complaint from None
        return cls(cls.of(moment).nanos + int(fraction[:9].ljust(9, "0")))

    def within(self, zone: tzinfo) -> datetime:
        return (_EPOCH + timedelta(microseconds=self.nanos // 1000)).astimezone(zone)

    def __str__(self) -> str:
        to_the_second = self.within(UTC).replace(tzinfo=None).isoformat(timespec="seconds")
        return f"{to_the_second}{_fraction(self.nanos % SECOND)}Z"


def _fraction(nanos: int) -> str:
    return f".{nanos:09}".rstrip(".0")


def zone_named(name: str) -> tzinfo:
    if found := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
        return timezone(-offset if found[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise RuntimeError('a time zone is a name such as "Europe/Paris", or an offset such as "-08:00"') from None


# CEL counts months, days of the month and days of the year from 0, and weekdays from Sunday.
TIMESTAMP_PARTS: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}
# These count the whole duration, but for the milliseconds, which are those past the last second.
DURATION_PARTS: dict[str, Callable[[int], int]] = {
    "getHours": lambda nanos: nanos // UNITS["h"],
    "getMinutes": lambda nanos: nanos // UNITS["m"],
    "getSeconds": lambda nanos: nanos // SECOND,
    "getMilliseconds": lambda nanos: nanos % SECOND // UNITS["ms"],
}
