"""What the prebuilt reminders share: common options, and a text that can be replaced."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from langgraph_reminders import (
    Predicate,
    Reminder,
    ReminderContext,
    ReminderOptions,
    ToolOutcome,
    fingerprint,
    reminder,
)
from langgraph_reminders._support.arguments import source
from langgraph_reminders._support.names import tool_name as tool_name
from langgraph_reminders.predicates import all_of, always
from langgraph_reminders.predicates._arguments import Test, then

T = TypeVar("T")
Facts = Mapping[str, object] | None
EVERY_CALL = ("user", "steer")

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


class Options(ReminderOptions, total=False):
    text: str | Callable[[ReminderContext], str | Awaitable[str | None] | None]
    """Replaces the text. A string may use the same `{placeholders}`."""
    when: Test
    """A further condition."""


def finding(claim: str, find: Callable[[ReminderContext], Facts | Awaitable[Facts]]) -> Predicate:
    """Return a predicate that holds when `find` returns facts for the text. `explain` shows `claim`.

    A fact named `subject` is also what the reminder's expectation is about.
    """

    def keep(ctx: ReminderContext, facts: Facts) -> bool:
        ctx.facts.update(facts or {})
        if facts and "subject" in facts:
            ctx.subject = str(facts["subject"])
        return facts is not None

    return Predicate(lambda ctx: then(find(ctx), partial(keep, ctx)), label=f"<{claim}>")


def build(
    template: Any,
    options: Mapping[str, Any],
    *,
    when: Predicate | None = None,
    found: Predicate | None = None,
    placeholders: Sequence[str] = (),
    expects: Predicate | None = None,
    **defaults: Any,
) -> Reminder:
    """Declare a prebuilt reminder.

    Args:
        template: The text. With `found`, its `{placeholders}` are filled in.
        options: The user's, which override `defaults`.
        when: A cheap condition. The user's own `when` comes after it.
        found: A `finding`. It is asked last, since it may be slow.
        placeholders: Those that `found` fills in beside the template's own.
        expects: What the model should do next, where a rollout or `on_event` can use the verdict.
        **defaults: Arguments of `reminder()`.
    """
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"Reminder {defaults['name']!r} takes no argument {', '.join(map(repr, sorted(unknown)))}.")
    if options.get("expect") is not None:
        defaults.pop("within", None)  # It was meant for `expects`.
    settings: dict[str, Any] = {"text": template, **defaults, **options}
    if settings["name"] is None:
        settings["name"] = defaults["name"]
    if "as_part" not in options and "user" not in str(settings.get("target", "user")):
        settings.pop("as_part", None)
    settings["using"] = [*defaults.get("using", ()), *options.get("using", ())]
    extra = settings.pop("when", None)
    # Declared as given first, so that `reminder()` checks the user's text and condition.
    given = reminder(**settings, when=always() if extra is None else extra)
    if found is not None:
        settings["text"] = _filled(given, list(dict.fromkeys([*placeholders, *_PLACEHOLDER.findall(template)])))
    made = reminder(**settings, when=all_of(*(part for part in (when, extra, found) if part is not None)))
    return replace(made, default_expect=expects)


def _filled(given: Reminder, known: list[str]) -> Callable[[ReminderContext], Any]:
    wording = given.text
    if known and isinstance(wording, str) and (unknown := set(_PLACEHOLDER.findall(wording)).difference(known)):
        choices = ", ".join(f"{{{name}}}" for name in known)
        raise ValueError(f"Reminder {given.label!r}: text has the placeholder {{{min(unknown)}}}; it knows {choices}.")

    def text(ctx: ReminderContext) -> Any:
        if callable(wording):
            return wording(ctx)
        return _PLACEHOLDER.sub(lambda slot: str(ctx.facts.get(slot[1], slot[0])), wording).strip()

    return text


def named(kind: str, *arguments: object) -> str:
    """Derive a name from arguments, so that a reminder can be declared twice. Long ones are digested."""
    words = [item if isinstance(item, str) else source(item).strip("'") for item in arguments if item is not None]
    return ":".join(
        [kind, *(word if re.fullmatch(r"[\w./+-]{1,40}", word) else fingerprint(word)[:8] for word in words)]
    )


def on_outcome(function: Callable[[ReminderContext, ToolOutcome], T]) -> Callable[[ReminderContext], T | None]:
    """Call `function` only where there is an outcome to look at."""
    return lambda ctx: function(ctx, ctx.tool_outcome) if ctx.tool_outcome else None
