"""Elapsed time and the calendar.

A period has changed if it differs from that of the previous user message or, mid-turn, of the previous
boundary; also when there is none. The zone is `tz`, else the user's, else UTC.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from langgraph_reminders import Predicate, ReminderContext
from langgraph_reminders._support.arguments import Duration
from langgraph_reminders.predicates._arguments import Zone, described, zone_of


@described
def elapsed_exceeds(duration: Duration) -> Predicate:
    """True when `ctx.elapsed` is at least this long."""
    return Predicate(lambda ctx: ctx.elapsed is not None and ctx.elapsed >= duration)


@described
def resumed(idle: Duration = timedelta(hours=1)) -> Predicate:
    """True when the user writes again after the thread has been idle for this long."""

    def test(ctx: ReminderContext) -> bool:
        active = [at for at in (ctx.last_message_at, ctx.last_boundary_at) if at]
        return ctx.boundary == "user" and bool(active) and ctx.now - max(active) >= idle

    return Predicate(test)


def _changed(period: Callable[[datetime], object], tz: Zone | None) -> Predicate:
    fixed = zone_of(tz)

    def test(ctx: ReminderContext) -> bool:
        before = ctx.last_message_at if ctx.boundary == "user" else ctx.last_boundary_at
        zone = fixed or ctx.time_zone
        return before is None or period(before.astimezone(zone)) != period(ctx.now.astimezone(zone))

    return Predicate(test)


@described
def hour_changed(tz: Zone | None = None) -> Predicate:
    """True in a new hour. The hour that daylight saving repeats is a new one."""
    return _changed(lambda at: (at.date(), at.hour, at.utcoffset()), tz)


@described
def day_changed(tz: Zone | None = None) -> Predicate:
    """True on a new day."""
    return _changed(datetime.date, tz)


@described
def week_changed(tz: Zone | None = None) -> Predicate:
    """True in a new ISO week."""
    return _changed(lambda at: at.isocalendar()[:2], tz)


@described
def month_changed(tz: Zone | None = None) -> Predicate:
    """True in a new month."""
    return _changed(lambda at: (at.year, at.month), tz)


@described
def season_changed(tz: Zone | None = None) -> Predicate:
    """True in a new meteorological season. They start in March, June, September and December."""
    return _changed(lambda at: (at.year * 12 + at.month) // 3, tz)


@described
def year_changed(tz: Zone | None = None) -> Predicate:
    """True in a new year."""
    return _changed(lambda at: at.year, tz)
