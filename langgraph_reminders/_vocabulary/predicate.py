"""Conditions that compose with `&`, `|` and `~`."""

from collections.abc import Awaitable, Callable, Iterable
from inspect import isawaitable
from typing import Any, Literal, NoReturn, get_args

from langgraph_reminders._vocabulary.context import ReminderContext
from langgraph_reminders._vocabulary.steps import Steps, start

Condition = Callable[[ReminderContext], bool | Awaitable[bool]]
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

    parts: tuple["Predicate", ...] = ()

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

    def __call__(self, ctx: ReminderContext) -> bool | Awaitable[bool]:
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
        self.parts = tuple(part for one in given for part in (one.parts if type(one) is type(self) else [one]))
        label = f" {self.symbol} ".join(map(_operand, self.parts))
        super().__init__(lambda ctx: start(self._evaluate(ctx)), label=label or repr(not self.decisive))
        self._inherit(*self.parts)

    def _evaluate(self, ctx: ReminderContext) -> Steps[bool]:
        claims = ctx._claims
        first = len(claims)
        for part in self.parts:
            own = len(claims)
            result = part.test(ctx)
            if result is not True and result is not False:
                result = bool((yield result) if isawaitable(result) else result)
            if result is self.decisive:
                del claims[first:own]  # The earlier parts had no say, so their `once` ids stay open.
                return result
        return not self.decisive


class AllOf(_Junction):
    decisive, symbol = False, "&"


class AnyOf(_Junction):
    decisive, symbol = True, "|"


class Not(Predicate):
    def __init__(self, condition: Condition) -> None:
        part = as_predicate(condition)
        super().__init__(lambda ctx: start(self._evaluate(part, ctx)), label=f"~{_operand(part)}")
        self._inherit(part)

    @staticmethod
    def _evaluate(part: Predicate, ctx: ReminderContext) -> Steps[bool]:
        result = part.test(ctx)
        return not ((yield result) if isawaitable(result) else result)
