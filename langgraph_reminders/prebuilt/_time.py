"""Time and place. Each is announced when it changes, or when the last announcement has left context."""

from collections.abc import Callable
from datetime import datetime
from operator import attrgetter
from typing import Literal, Unpack

from langgraph_reminders import Reminder, ReminderContext
from langgraph_reminders._support.arguments import checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named
from langgraph_reminders.predicates._arguments import Zone, zone_of

_Hemisphere = Literal["north", "south"]
_Reading = Callable[[ReminderContext], str]
_SEASONS = ("winter", "spring", "summer", "autumn")


def _announcement(name: str, template: str, period_of: _Reading, value_of: _Reading, options: Options) -> Reminder:
    """Say the value in each new period. An empty period means that it isn't known."""

    def find(ctx: ReminderContext) -> Facts:
        if not (period := period_of(ctx)):
            return None
        memory = ctx.memory
        before = memory.get("value")
        # A ledger that was rebuilt from the history has no memory, but it knows what was sent.
        is_same = memory["period"] == period if before else value_of(ctx) in next(ctx.copies(), "")
        if is_same and ctx.in_context:
            return None
        memory.update(value=(value := value_of(ctx)), period=period)
        return {"value": value, "change": f"It has changed from {before}." if before and not is_same else ""}

    found = finding("there is a value that the model doesn't know", find)
    return build(template + " {change}", options, found=found, name=name, target=EVERY_CALL, as_part=True)


def _calendar(
    kind: str,
    template: str,
    period: Callable[[datetime], object],
    describe: Callable[[datetime], object],
    tz: Zone | None,
    options: Options,
) -> Reminder:
    fixed = zone_of(tz)

    def reading(aspect: Callable[[datetime], object]) -> _Reading:
        return lambda ctx: f"{aspect(ctx.now.astimezone(zone := fixed or ctx.time_zone))!s} ({zone!s})"

    name = named(kind, fixed and str(fixed))
    return _announcement(name, template, reading(period), reading(describe), options)


@checked
def date_reminder(tz: Zone | None = None, **options: Unpack[Options]) -> Reminder:
    """Say the date and the weekday, in `tz`, else the user's zone, else UTC."""
    return _calendar("date", "Today is {value}.", datetime.toordinal, "{:%A, %Y-%m-%d}".format, tz, options)


@checked
def time_reminder(tz: Zone | None = None, **options: Unpack[Options]) -> Reminder:
    """Say the 24-hour time, once in each hour."""
    return _calendar(
        "time",
        "The time is {value}.",
        lambda now: (now.toordinal(), now.hour, now.fold),
        "{:%H:%M}".format,
        tz,
        options,
    )


@checked
def month_reminder(tz: Zone | None = None, **options: Unpack[Options]) -> Reminder:
    """Say the month."""
    return _calendar("month", "The month is {value}.", attrgetter("year", "month"), "{:%B %Y}".format, tz, options)


@checked
def year_reminder(tz: Zone | None = None, **options: Unpack[Options]) -> Reminder:
    """Say the year."""
    return _calendar("year", "The year is {value}.", attrgetter("year"), attrgetter("year"), tz, options)


@checked
def season_reminder(tz: Zone | None = None, hemisphere: _Hemisphere = "north", **options: Unpack[Options]) -> Reminder:
    """Say the meteorological season."""
    shift = 2 if hemisphere == "south" else 0
    return _calendar(
        named("season", hemisphere if shift else None),
        "The season is {value}.",
        lambda now: now.month // 3 % 4,
        lambda now: f"{_SEASONS[(now.month // 3 + shift) % 4]} in the {hemisphere}ern hemisphere",
        tz,
        options,
    )


@checked
def temporal_reminder(
    tz: Zone | None = None, hemisphere: _Hemisphere = "north", **options: Unpack[Options]
) -> list[Reminder]:
    """Return the date, time, month, year and season reminders."""
    if "name" in options:
        raise TypeError("temporal_reminder(): five reminders can't share one name. Declare them one by one.")
    return [
        *(make(tz, **options) for make in (date_reminder, time_reminder, month_reminder, year_reminder)),
        season_reminder(tz, hemisphere, **options),
    ]


def locale_reminder(**options: Unpack[Options]) -> Reminder:
    """Say the user's language and time zone, when they are first known and when either changes."""

    def describe(ctx: ReminderContext) -> str:
        known = {"language": ctx.locale.language, "time zone": ctx.locale.time_zone} if ctx.locale else {}
        return ", ".join([f"{what} {value}" for what, value in known.items() if value])

    return _announcement("locale", "The user's locale: {value}.", describe, describe, options)
