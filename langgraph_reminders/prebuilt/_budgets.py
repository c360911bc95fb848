"""Token, cost and step budgets.

A countdown makes models give up early, so these are opt-in, speak once for each crossing, and state a fact.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Unpack

from pydantic import Field, PositiveInt

from langgraph_reminders import Reminder, ReminderContext
from langgraph_reminders._support.arguments import ListOf, Number, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, named

_Shares = Annotated[
    ListOf[Annotated[Number, Field(gt=0, le=1)]],
    Field(min_length=1, description="a list of shares above 0 and up to 1"),
]
_Amount = Annotated[Number, Field(gt=0, description="a number above 0")]
_Price = Annotated[Number, Field(ge=0, description="a number from 0")]
_SHARES = (0.5, 0.75, 0.9)
_NEUTRAL = "This is for your information; carry on with the task."


def _crossing(
    template: str,
    measure: Callable[[ReminderContext], float],
    levels: Sequence[float],
    facts: Callable[[float], Facts],
    options: Options,
    **defaults: Any,
) -> Reminder:
    def reached(ctx: ReminderContext) -> float:
        value = measure(ctx)
        return max((level for level in levels if value >= level), default=0)

    def watch(ctx: ReminderContext) -> None:
        if ctx.compacted:  # Only a real drop arms it again: an estimate can wobble around a level.
            ctx.memory["level"] = min(ctx.memory.get("level", 0), reached(ctx))

    def find(ctx: ReminderContext) -> Facts:
        level = reached(ctx)
        if not level or level <= ctx.memory.get("level", 0):
            return None
        ctx.memory["level"] = level
        return facts(level)

    found = finding("a new level has been crossed", find)
    return build(f"{template} {_NEUTRAL}", options, found=found, observe=watch, target=EVERY_CALL, **defaults)


@checked
def token_usage(shares: _Shares = _SHARES, **options: Unpack[Options]) -> Reminder:
    """Say when the context crosses a share of the window. It needs `Reminders(context_window=)` or `model=`."""
    return _crossing(
        "The context has passed {share} of its window.",
        lambda ctx: ctx.context_tokens / (ctx.context_window or 1),
        shares,
        lambda level: {"share": f"{level:.0%}"},
        options,
        name="token-usage",
        needs=["context_window"],
    )


@checked
def context_large(tokens: PositiveInt = 150_000, **options: Unpack[Options]) -> Reminder:
    """Say when the context crosses this many tokens."""
    return _crossing(
        "The context has passed {tokens} tokens, so check early details before you rely on them.",
        lambda ctx: ctx.context_tokens,
        [tokens],
        lambda level: {"tokens": f"{tokens:,}"},
        options,
        name=named("context-large", None if tokens == 150_000 else tokens),
    )


@checked
def budget_reminder(
    *,
    tokens: PositiveInt | None = None,
    steps: PositiveInt | None = None,
    cost: _Amount | None = None,
    input_price: _Amount | None = None,
    output_price: _Amount | None = None,
    cache_read_price: _Price | None = None,
    cache_write_price: _Price | None = None,
    shares: _Shares = _SHARES,
    **options: Unpack[Options],
) -> Reminder:
    """Say when the thread crosses a share of one budget: `tokens`, `steps` or `cost`.

    `cost` needs `input_price` and `output_price`, each for a million tokens. Input that was read from the
    prompt cache, or written to it, costs `input_price` too unless you give its own price.
    """

    def spent(ctx: ReminderContext) -> float:
        usage = ctx.usage
        cached = ctx.usage.get("input_token_details", {})
        total = usage["input_tokens"] * (input_price or 0) + usage["output_tokens"] * (output_price or 0)
        for tokens, price in (
            (cached.get("cache_read"), cache_read_price),
            (cached.get("cache_creation"), cache_write_price),
        ):
            total += 0 if price is None else (tokens or 0) * (price - (input_price or 0))  # They are part of the input.
        return total / 1e6

    budgets: dict[str, tuple[float | None, Callable[[ReminderContext], float]]] = {
        "token": (tokens, lambda ctx: ctx.usage["total_tokens"]),
        "step": (steps, lambda ctx: ctx.total_steps),
        "cost": (cost, spent),
    }
    given = [(kind, limit, used) for kind, (limit, used) in budgets.items() if limit is not None]
    if len(given) != 1:
        raise ValueError("budget_reminder(): give exactly one of tokens=, steps= and cost=.")
    if len({cost is None, input_price is None, output_price is None}) > 1:
        raise ValueError("budget_reminder(): cost=, input_price= and output_price= go together. Give all or none.")
    if cost is None and (cache_read_price, cache_write_price) != (None, None):
        raise ValueError("budget_reminder(): the cache's prices apply only to cost=.")
    [(kind, limit, used)] = given
    return _crossing(
        "This thread has used {share} of its {kind} budget.",
        lambda ctx: used(ctx) / limit,
        shares,
        lambda level: {"share": f"{level:.0%}", "kind": kind},
        options,
        name=named("budget", kind, limit),
    )
