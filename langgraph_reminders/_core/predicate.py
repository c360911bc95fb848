"""Conditions that compose with `&`, `|` and `~`."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from inspect import isawaitable
from typing import Any, Literal, NoReturn, get_args

from langgraph_reminders._core.context import ReminderContext

Answer = bool | Awaitable[bool]
Condition = Callable[[ReminderContext], Answer]
Observer = Callable[[ReminderContext], Awaitable[None] | None]
Need = Literal["model", "context_window", "usage"]


def checked_needs(needs: Iterable[Need]) -> frozenset[Need]:
    given: frozenset[Any] = frozenset([needs] if isinstance(needs, str) else needs)
    if unknown := given.difference(get_args(Need)):
        raise ValueError(f"needs has {', '.join(map(repr, unknown))}; choose from {get_args(Need)}.")
    return given


class Predicate:
    """A condition on a `ReminderContext`.

    Args:
        test: A sync or async `(ctx) -> bool`.
        label: What `repr` and `explain` show. By default, the function's name.
        observe: Keeps `ctx.memory` current, even where `test` is skipped. See `reminder()`.
        needs: What `test` can't work without. See `reminder()`.
    """

    def __init__(
        self,
        test: Condition,
        *,
        label: str | None = None,
        observe: Observer | None = None,
        needs: Iterable[Need] = (),
    ) -> None:
        if not callable(test):
            raise TypeError(f"A predicate is a function of the context, such as `lambda ctx: ...`, not {test!r}.")
        self.test: Condition = test
        self.label: str = label or getattr(test, "__name__", None) or repr(test)
        self.observers: tuple[Observer, ...] = (observe,) if observe else ()
        self.needs: frozenset[Need] = checked_needs(needs)
        if isinstance(test, Predicate):
            self.test = test.test
            self._inherit(test)

    def _inherit(self, *parts: "Predicate") -> None:
        self.observers += tuple(observer for part in parts for observer in part.observers)
        self.needs = self.needs.union(*(part.needs for part in parts))

    def __call__(self, ctx: ReminderContext) -> Answer:
        return self.test(ctx)

    def __repr__(self) -> str:
        return self.label

    def __and__(self, other: Condition) -> "Predicate":
        return AllOf(self, other)

    def __rand__(self, other: Condition) -> "Predicate":
        return AllOf(other, self)

    def __or__(self, other: Condition) -> "Predicate":
        return AnyOf(self, other)

    def __ror__(self, other: Condition) -> "Predicate":
        return AnyOf(other, self)

    def __invert__(self) -> "Predicate":
        return Not(self)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} has no truth value. Combine predicates with `&`, `|` and `~` instead of `and`, `or` "
            "and `not`, or call it with a context."
        )


def as_predicate(condition: Condition) -> Predicate:
    return condition if isinstance(condition, Predicate) else Predicate(condition)


def _operand(part: Predicate) -> str:
    return f"({part!r})" if isinstance(part, _Junction) else repr(part)


class _Junction(Predicate):
    """Evaluates its parts left to right, until one of them gives the `decisive` answer."""

    decisive: bool
    symbol: str

    def __init__(self, *conditions: Condition) -> None:
        given = map(as_predicate, conditions)
        nested = (one.parts if isinstance(one, type(self)) else [one] for one in given)
        self.parts: tuple[Predicate, ...] = tuple(part for parts in nested for part in parts)
        label = f" {self.symbol} ".join(map(_operand, self.parts))
        super().__init__(self._evaluate, label=label or repr(not self.decisive))
        self._inherit(*self.parts)

    def _evaluate(self, ctx: ReminderContext, rest: Iterator[Predicate] | None = None, first: int = 0) -> Answer:
        """`rest` and `first` carry on an evaluation after one of its parts had to be awaited."""
        claims = ctx._claims
        if rest is None:
            rest, first = iter(self.parts), len(claims)
        for part in rest:
            own = len(claims)
            result = part.test(ctx)
            if result is not True and result is not False and isawaitable(result):
                return self._evaluate_later(ctx, result, rest, first, own)
            if bool(result) is self.decisive:
                del claims[first:own]  # The earlier parts had no say, so their `once` ids stay open.
                return self.decisive
        return not self.decisive

    async def _evaluate_later(
        self, ctx: ReminderContext, pending: Awaitable[bool], rest: Iterator[Predicate], first: int, own: int
    ) -> bool:
        if bool(await pending) is self.decisive:
            del ctx._claims[first:own]
            return self.decisive
        result = self._evaluate(ctx, rest, first)
        return result if isinstance(result, bool) else await result


class AllOf(_Junction):
    decisive, symbol = False, "&"


class AnyOf(_Junction):
    decisive, symbol = True, "|"


class Not(Predicate):
    def __init__(self, condition: Condition) -> None:
        self._part = as_predicate(condition)
        super().__init__(self._evaluate, label=f"~{_operand(self._part)}")
        self._inherit(self._part)

    def _evaluate(self, ctx: ReminderContext) -> Answer:
        result = self._part.test(ctx)
        return _negated(result) if isawaitable(result) else not result


async def _negated(pending: Awaitable[bool]) -> bool:
    return not await pending
