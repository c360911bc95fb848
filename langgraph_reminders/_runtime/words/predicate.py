"""Conditions that compose with `&`, `|` and `~`."""

from collections.abc import Awaitable, Callable, Iterable
from typing import NoReturn

from langgraph_reminders._runtime.words.context import ReminderContext
from langgraph_reminders._support.arguments import check_choice, source
from langgraph_reminders._support.steps import Steps, is_pending, settled, start

Answer = bool | Awaitable[bool]
Condition = Callable[[ReminderContext], Answer]
Observer = Callable[[ReminderContext], Awaitable[None] | None]
Need = str

_NEEDS = ("model", "context_window", "helper", "state:KEY", "tool:NAME")


def check_function(name: str, value: object) -> None:
    if not callable(value):
        raise TypeError(
            f"{name} must be a function of the context, such as `lambda ctx: ...`, not {source(value):.80}."
        )


def needs_of(given: Iterable[Need]) -> frozenset[Need]:
    needs = frozenset([given] if isinstance(given, str) else given)
    for need in needs:
        kind = "".join(str(need).partition(":")[:2])
        check_choice("need", {"state:": "state:KEY", "tool:": "tool:NAME"}.get(kind, need), _NEEDS)
    return needs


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
        check_function("A predicate", test)
        self.test: Condition = test
        self.label: str = label or getattr(test, "__name__", None) or repr(test)
        self.observers: tuple[Observer, ...] = (observe,) if observe else ()
        self.needs: frozenset[Need] = needs_of(needs)
        self._functions: tuple[object, ...] = () if isinstance(test, Predicate) else (test,)
        if isinstance(test, Predicate):
            self.test = test.test
            self._inherit(test)

    def _inherit(self, *parts: "Predicate") -> None:
        self.observers += tuple(observer for part in parts for observer in part.observers)
        self.needs = self.needs.union(*(part.needs for part in parts))
        self._functions = tuple(function for part in parts for function in part._functions)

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
        nested = (part.parts if isinstance(part, type(self)) else [part] for part in given)
        self.parts: tuple[Predicate, ...] = tuple(part for parts in nested for part in parts)
        label = f" {self.symbol} ".join(map(_operand, self.parts))
        super().__init__(lambda ctx: start(self._evaluate(ctx)), label=label or repr(not self.decisive))
        self._inherit(*self.parts)

    def _evaluate(self, ctx: ReminderContext) -> Steps[bool]:
        draft = ctx._draft
        before = draft.copy()
        latches = list[str]()
        for part in self.parts:
            answer: object = part.test(ctx)
            answer = bool((yield answer) if is_pending(answer) else answer)
            own = draft.latches[len(before.latches) :]
            draft.latches = list(before.latches)
            # Only the parts that decide spend their `once` ids, and a part that is false leaves nothing else behind.
            latches = own if answer is self.decisive else latches + own
            if not answer:
                draft.roll_back(before)
            if answer is self.decisive:
                break
        else:
            answer = not self.decisive
        draft.latches += latches
        return answer


class AllOf(_Junction):
    decisive = False
    symbol = "&"


class AnyOf(_Junction):
    decisive = True
    symbol = "|"


class Not(Predicate):
    def __init__(self, condition: Condition) -> None:
        self._part = as_predicate(condition)
        super().__init__(lambda ctx: start(self._evaluate(ctx)), label=f"~{_operand(self._part)}")
        self._inherit(self._part)

    def _evaluate(self, ctx: ReminderContext) -> Steps[bool]:
        return not (yield from settled(self._part.test(ctx)))
