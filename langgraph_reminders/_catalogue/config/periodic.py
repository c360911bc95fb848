"""The periodic reminder that the settings of several files add up to."""

from dataclasses import replace
from typing import Any

from langgraph_reminders._catalogue.config.schema import Settings
from langgraph_reminders._runtime.words.context import ReminderContext
from langgraph_reminders._runtime.words.predicate import Predicate
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders.prebuilt import LLMReminderGenerator, periodic_reminder

PERIODIC = "periodic"


def combined(earlier: Settings, later: Settings) -> Settings:
    """Lay a file's settings over those before it. The last file to turn the reminder on or off has its way."""
    values = dict(earlier) | later.model_dump(exclude_none=True)
    if later.reminder_mode and later.periodic_reminder is None:
        values["periodic_reminder"] = True
    if later.periodic_reminder and not later.reminder_mode and earlier.reminder_mode == "off":
        values["reminder_mode"] = None
    return Settings.model_construct(**values)


def periodic(settings: Settings) -> Reminder:
    if settings.reminder_model:
        return periodic_reminder(LLMReminderGenerator(settings.reminder_model), mode=settings.reminder_mode or "llm")
    if settings.reminder_mode:
        return periodic_reminder(mode=settings.reminder_mode)

    # Whether there is a model is known only once `Reminders` is built, so each boundary chooses.
    plain = periodic_reminder(mode="first")
    advised = periodic_reminder(mode="llm")

    def chosen(ctx: ReminderContext) -> Any:
        return plain if ctx.model is None else advised

    label = "every_n_steps(15, 5) with a model, else every_n_steps(10, 5), or the run's mode"
    when = Predicate(lambda ctx: chosen(ctx).when(ctx), label=label)
    return replace(plain, text=lambda ctx: chosen(ctx).text(ctx), when=when)
