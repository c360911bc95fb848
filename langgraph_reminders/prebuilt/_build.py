"""What the prebuilt reminders share: common options, and a text that can be replaced."""

import re
from collections.abc import Awaitable, Callable, Mapping
from inspect import isawaitable
from typing import Any

from langgraph_reminders import Predicate, Reminder, ReminderContext, ReminderOptions, fingerprint, reminder
from langgraph_reminders.predicates import always
from langgraph_reminders.predicates._arguments import Test, source

Facts = Mapping[str, object] | None
EVERY_CALL = ("user", "steer")

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Options(ReminderOptions, total=False):
    text: str | Callable[[ReminderContext], str | Awaitable[str | None] | None]
    """Replaces the text. A string may use the same `{placeholders}`."""
    when: Test
    """A further condition."""


def build(
    template: Any,
    find: Callable[[ReminderContext], Facts | Awaitable[Facts]] | None,
    options: Mapping[str, Any],
    *,
    when: Predicate | None = None,
    **defaults: Any,
) -> Reminder:
    """Return a reminder that fills `template` with what `find` finds, and is silent if that is `None`.

    Without `find`, `template` is any text that `reminder()` takes.
    """
    settings: dict[str, Any] = {**defaults, **options}
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"Reminder {defaults['name']!r} takes no argument {', '.join(map(repr, sorted(unknown)))}.")
    if "as_part" not in options and "user" not in str(settings.get("target", "user")):
        settings.pop("as_part", None)
    # Declared as given first, so that `reminder()` checks the user's text and condition.
    given = reminder(**{"text": template, "when": always(), **settings, "observe": None})
    if "when" in settings and given.when is not None:
        when = given.when if when is None else when & given.when
    settings["when"] = always() if when is None else when
    settings["text"] = given.text if find is None else _text(given.text, find)
    return reminder(**settings)


def _text(wording: Any, find: Callable[[ReminderContext], Facts | Awaitable[Facts]]) -> Any:
    def word(ctx: ReminderContext, facts: Facts) -> Any:
        if facts is None:
            return None
        if callable(wording):
            return wording(ctx)
        return _PLACEHOLDER.sub(lambda found: str(facts.get(found[1], found[0])), wording).strip()

    async def later(ctx: ReminderContext, pending: Awaitable[Facts]) -> Any:
        text = word(ctx, await pending)
        return await text if isawaitable(text) else text

    def text(ctx: ReminderContext) -> Any:
        facts = find(ctx)
        return later(ctx, facts) if facts is not None and isawaitable(facts) else word(ctx, facts)

    return text


def named(kind: str, *arguments: object) -> str:
    """Derive a name from arguments, so that a reminder can be declared twice. Long ones are digested."""
    words = [one if isinstance(one, str) else source(one) for one in arguments if one is not None]
    return ":".join(
        [kind, *(word if re.fullmatch(r"[\w./+-]{1,40}", word) else fingerprint(word)[:8] for word in words)]
    )


class Recent:
    """The fingerprints of the last `limit` values, kept in a reminder's memory as one short string."""

    def __init__(self, ctx: ReminderContext, key: str = "recent", limit: int = 200) -> None:
        self._memory, self._key, self._limit = ctx.memory, key, limit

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
        mark = self._mark(value)
        self._memory[self._key] = (self._marks + mark)[-self._limit * len(mark) :]

    def discard(self, value: object) -> None:
        self._memory[self._key] = self._marks.replace(self._mark(value), "")

    def clear(self) -> None:
        self._memory[self._key] = ""
