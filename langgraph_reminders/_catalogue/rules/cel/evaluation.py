"""Working out the value of a tree, within limits of time and memory."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from time import thread_time
from typing import Any, assert_never

from langgraph_reminders._catalogue.rules.cel import functions
from langgraph_reminders._catalogue.rules.cel.times import Timestamp
from langgraph_reminders._catalogue.rules.cel.values import OPERATORS, Type, any_gives, map_of, truth, wrong_types
from langgraph_reminders._catalogue.rules.syntax import (
    KNOWN,
    TYPE_NAMES,
    Call,
    Field,
    Has,
    ListOf,
    Literal,
    Macro,
    MapOf,
    Name,
    Node,
    Operation,
)

MAX_SECONDS = 0.5
MAX_BUILT = 10_000_000
"""About how many bytes of text, lists and maps one test may make."""

_ITEM_BYTES = 16
_Scope = Mapping[str, Any]


class Evaluation:
    """One run of an expression. It raises one of `FAILURES`, or `TimeoutError` once it has spent too much."""

    def __init__(self) -> None:
        self._ends = thread_time() + MAX_SECONDS
        self._built = 0

    def value(self, node: Node, scope: _Scope) -> Any:
        match node:
            case Literal(value):
                return value
            case Name(name):
                return _variable(name, scope)
            case Field(subject, name):
                return _fields(self.value(subject, scope))[name]
            case Has(field):
                return field.name in _fields(self.value(field.subject, scope))
            case Operation():
                return self._operation(node, scope)
            case Call(name, arguments):
                return self._paid(self._applied(functions.call, name, *self._values(arguments, scope)))
            case ListOf(items):
                return self._paid(self._values(items, scope))
            case MapOf(keys, values):
                return self._paid(map_of(self._values(keys, scope), self._values(values, scope)))
            case Macro():
                return self._macro(node, scope)
        assert_never(node)

    def _values(self, nodes: tuple[Node, ...], scope: _Scope) -> list[Any]:
        return [self.value(node, scope) for node in nodes]

    def _operation(self, node: Operation, scope: _Scope) -> Any:
        if node.symbol == "||":
            return any_gives(True, lambda operand: self.value(operand, scope), node.operands)
        if node.symbol == "&&":
            return not any_gives(False, lambda operand: self.value(operand, scope), node.operands)
        if node.symbol == "?:":
            condition, if_true, if_false = node.operands
            return self.value(if_true if truth(self.value(condition, scope)) else if_false, scope)
        result = self._applied(OPERATORS[node.symbol], *self._values(node.operands, scope))
        return self._paid(result) if node.symbol == "+" else result

    def _macro(self, macro: Macro, scope: _Scope) -> Any:
        match macro:
            case Macro(Field(Name("records"), kind), "exists" | "all", [_]) if kind not in scope["records"]:
                # Some records of this kind are unknown. One that is known may settle the answer. If none does, it
                # depends on the others.
                answer = self._walk(macro, scope[KNOWN][kind], scope)
                if answer is not (macro.name == "exists"):
                    raise KeyError(kind)
                return answer
        return self._walk(macro, self.value(macro.subject, scope), scope)

    def _walk(self, macro: Macro, subject: Any, scope: _Scope) -> Any:
        def body(inner: _Scope) -> Any:
            return self.value(macro.body, inner)

        scopes = self._scopes(macro.variables, subject, scope)
        match macro.name:
            case "exists":
                return any_gives(True, body, scopes)
            case "all":
                return not any_gives(False, body, scopes)
            case "exists_one" | "existsOne":
                return sum(truth(body(inner)) for inner in scopes) == 1
            case "filter":
                return [inner[macro.variables[0]] for inner in scopes if truth(body(inner))]
        if (condition := macro.condition) is not None:
            scopes = (inner for inner in scopes if truth(self.value(condition, inner)))
        return [self._paid(body(inner)) for inner in scopes]

    def _scopes(self, variables: tuple[str, ...], subject: Any, scope: _Scope) -> Iterator[_Scope]:
        """One variable gets each item or key. Two get each index and item, or each key and value."""
        if not isinstance(subject, list | dict):
            raise wrong_types("walk", subject)
        if len(variables) == 1:
            rows: Any = zip(subject)
        else:
            rows = subject.items() if isinstance(subject, dict) else enumerate(subject)
        for row in rows:
            self._check_time()
            yield {**scope, **dict(zip(variables, row, strict=True))}

    def _applied(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._check_time()
        try:
            return function(*arguments)
        except (ArithmeticError, UnicodeError) as error:
            raise RuntimeError(f"a value can't be worked out ({type(error).__name__})") from None

    def _paid(self, value: Any) -> Any:
        """Count a value in full, even where it shares its parts, or comparing two such values could take for ever."""
        waiting = [value]
        while waiting and self._built <= MAX_BUILT:
            part = waiting.pop()
            if isinstance(part, str | bytes):
                self._built += len(part)
            elif isinstance(part, list | dict):
                self._built += _ITEM_BYTES * len(part)
                waiting.extend(part.values() if isinstance(part, dict) else part)
        if self._built > MAX_BUILT:
            raise TimeoutError
        return value

    def _check_time(self) -> None:
        if thread_time() > self._ends:
            raise TimeoutError


def _variable(name: str, scope: _Scope) -> Any:
    if name not in scope and name in TYPE_NAMES:
        return Type(name)
    value = scope[name]
    return Timestamp.of(value) if isinstance(value, datetime) else value


def _fields(value: Any) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise wrong_types("read a field of", value)
    return value
