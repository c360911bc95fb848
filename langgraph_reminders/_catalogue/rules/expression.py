"""A test in CEL, checked when it is declared and bounded when it runs."""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from decimal import Decimal
from functools import cache, partial
from time import thread_time
from typing import Any

from langgraph_reminders._catalogue.rules.syntax import KEYWORDS, MACROS, bound_names, rewritten, tokens_of, uses
from langgraph_reminders._support.names import unknown

MAX_LENGTH = 2000
MAX_SECONDS = 0.5
MAX_BUILT = 1_000_000

_NATIVE = (
    *("size", "contains", "startsWith", "endsWith", "matches"),
    *("int", "uint", "double", "string", "bytes", "type", "dyn", "timestamp", "duration"),
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
)
_BORROWED = ("min", "max", "lowerAscii", "upperAscii", "trim", "split", "substring")
_EXAMPLES = {
    "duration": 'hours, minutes and seconds, such as "48h" or "1h30m"',
    "timestamp": 'a time with its zone, such as "2024-05-15T15:00:00Z"',
    "matches": "a regular expression in RE2's syntax",
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}


class Expression:
    """A compiled expression over the variables `names`. A mistake in it raises `ValueError`."""

    def __init__(self, source: str, names: Collection[str]) -> None:
        if len(source) > MAX_LENGTH:
            raise ValueError(f"has {len(source):,} characters; the limit is {MAX_LENGTH:,}. Split the rule.")
        tokens = tokens_of(source)
        _check_functions(_compiled(source).functions())
        _check_literals(tokens)
        bound = bound_names(tokens)
        if taken := bound.intersection(names):
            raise ValueError(f"a macro's variable hides {min(taken)!r}. Give it another name.")
        self.source, self.uses = source, list(uses(tokens))
        for use in self.uses:
            if use.path[0] not in (*names, *bound, *KEYWORDS):
                raise ValueError(unknown("name", use.path[0], [*names, "true", "false", "null"]))
        self._program = _compiled(rewritten(iter(tokens)))

    def __call__(self, variables: Mapping[str, Any]) -> bool:
        import cel

        budget = _Budget()
        functions: dict[str, Any] = {name: partial(budget.call, function) for name, function in _added().items()}
        functions |= {"_calculate": budget.calculate, "_goes_on": budget.goes_on, "_paid": budget.paid}
        try:
            result = self._program.execute(cel.Context(dict(variables), functions))
        except KeyError as error:
            raise KeyError(f"{self.source!r:.200} reads the field {error}, which is missing") from None
        finally:
            if budget.is_spent:
                raise TimeoutError(f"{self.source!r:.200} takes too much time or memory. Nest fewer macros.")
        if not isinstance(result, bool):
            raise TypeError(f"{self.source!r:.200} must be true or false, not of the type {type(result).__name__}.")
        return result


class _Budget:
    """What one test may spend. CEL goes on past an error in a macro, so once it is spent each step is made empty."""

    def __init__(self) -> None:
        self.is_spent = False
        self._ends, self._built = thread_time() + MAX_SECONDS, 0

    def goes_on(self) -> bool:
        self.is_spent = self._built > MAX_BUILT or thread_time() > self._ends
        return not self.is_spent

    def paid(self, value: object) -> object:
        self._built += len(repr(value))
        return value if self.goes_on() else ""

    def call(self, function: Callable[..., object], *arguments: object) -> object:
        return self.paid(function(*arguments)) if self.goes_on() else ""

    def calculate(self, result: Any, *steps: Any) -> object:
        for symbol, operand in zip(steps[::2], steps[1::2], strict=True):
            result = self.call(_apply, result, symbol, operand)
        return result


def _apply(left: Any, symbol: str, right: Any) -> Any:
    """Numbers are of one kind, as in JSON, and decimal, as money is: 7 / 2 is 3.5, and 0.1 + 0.2 is 0.3."""
    numbers = [type(value) in (int, float) for value in (left, right)]
    if all(numbers):
        exact = _OPERATORS[symbol](Decimal(repr(left)), Decimal(repr(right)))
        return int(exact) if abs(exact) < 2**63 and exact == int(exact) else float(exact)
    if symbol not in "+-" or any(numbers) or bool in (type(left), type(right)):
        raise TypeError(f"can't work out {type(left).__name__} {symbol} {type(right).__name__}")
    return _OPERATORS[symbol](left, right)


def _sum(items: list[Any]) -> Any:
    total: Any = timedelta() if items and isinstance(items[0], timedelta) else 0
    for item in items:
        total = _apply(total, "+", item)
    return total


@cache
def _added() -> dict[str, Callable[..., Any]]:
    from cel.stdlib import STDLIB_FUNCTIONS

    return {name: STDLIB_FUNCTIONS[name] for name in _BORROWED} | {"sum": _sum}


def _compiled(source: str) -> Any:
    import cel

    try:
        return cel.compile(source)
    except ValueError as error:
        found = re.search(r"<input>:(\d+):(\d+): (.*?)(?: expecting .*)?$", str(error), re.MULTILINE)
        cause = f"{found[3]:.120} (line {found[1]}, column {found[2]})" if found else f"{error!s:.200}"
        raise ValueError(f"is not valid CEL: {cause}. Its operators are ==, !=, &&, ||, ! and `in`.") from None


def _check_functions(called: list[str]) -> None:
    known = [*_NATIVE, *_BORROWED, "sum"]
    for name in filter(str.isidentifier, called):
        if name in MACROS:  # One that is written properly is expanded, and no longer a call.
            raise ValueError(f"{name}() takes a name and an expression, as in items.{name}(item, item.price < 5).")
        if name not in known:
            raise ValueError(unknown("function", name, known))


def _check_literals(tokens: list[str]) -> None:
    budget = _Budget()
    for name, opening, literal, closing in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False):
        if name in _EXAMPLES and opening + closing == "()" and literal[-1] in "\"'":
            if not budget.goes_on():
                raise ValueError("its regular expressions take too long to compile. Use smaller counts.")
            try:
                _compiled(f"{name}({literal})" if name != "matches" else f'"".matches({literal})').execute()
            except RuntimeError:
                raise ValueError(f"{name}({literal:.80}) is not valid. It takes {_EXAMPLES[name]}.") from None
