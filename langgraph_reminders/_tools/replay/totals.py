"""What each reminder came to over a conversation."""

from collections.abc import Collection
from dataclasses import dataclass, field

from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._tools.replay.text import counted, printable


@dataclass
class Total:
    """One reminder's counts."""

    label: str
    """Its name, else the start of its text."""
    targets: list[Target] = field(default_factory=list)
    fired: int = 0
    tokens: int = 0
    """An estimate of what it added to the thread. Each later request carries these tokens again."""
    dropped: int = 0
    errors: int = 0


def tabulated(totals: Collection[Total]) -> list[list[str]]:
    """Return a header, a row for each reminder, and the sums. Drops and errors get columns only if there are any."""
    columns = [
        "fired",
        "tokens",
        *(key for key in ("dropped", "errors") if any(getattr(total, key) for total in totals)),
    ]
    return [
        ["Reminder", "Target", *map(str.capitalize, columns)],
        *(
            [printable(total.label), ", ".join(total.targets), *(f"{getattr(total, key):,}" for key in columns)]
            for total in totals
        ),
        ["Total", "", *(f"{sum(getattr(total, key) for total in totals):,}" for key in columns)],
    ]


def summary(messages: int, totals: Collection[Total]) -> str:
    fired = sum(total.fired for total in totals)
    tokens = sum(total.tokens for total in totals)
    return f"{counted(messages, 'message')}, {counted(fired, 'reminder')}, about {counted(tokens, 'token')} added"
