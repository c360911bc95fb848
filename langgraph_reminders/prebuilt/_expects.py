"""What the prebuilt reminders expect next. A firing's `subject` has a key for each path or call concerned."""

from collections.abc import Callable, Iterable

from langgraph_reminders import Predicate, ReminderContext, ToolOutcome
from langgraph_reminders.prebuilt._results import call_of, key_of


def subject_of(values: Iterable[object]) -> str:
    return " ".join(dict.fromkeys(map(key_of, values)))


def concerns(values: Callable[[ToolOutcome], Iterable[object]]) -> Predicate:
    """Return a predicate that holds when a call of the batch gives one of the subject's values."""

    def test(ctx: ReminderContext) -> bool:
        keys = {key_of(value) for outcome in ctx.batch for value in values(outcome)}
        return not keys.isdisjoint((ctx.subject or "").split())

    return Predicate(test)


NO_REPEAT = ~concerns(lambda outcome: [call_of(outcome)])
