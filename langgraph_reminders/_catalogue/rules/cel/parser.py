"""From the text of an expression to its tree, with one method for each rule of CEL's grammar."""

from collections.abc import Callable
from typing import TypeVar

from langgraph_reminders._catalogue.rules.cel.tokens import Token, number_of, text_of, tokens_of
from langgraph_reminders._catalogue.rules.syntax import (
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

MAX_BRACKETS = 12
MAX_DEPTH = 100
TOO_DEEP = f"has more than {MAX_DEPTH} operations inside one another. Use sum() or `in`, or split the rule."

MACROS = {
    # By the number of arguments, how many of them are variables.
    "all": {2: 1, 3: 2},
    "exists": {2: 1, 3: 2},
    "exists_one": {2: 1, 3: 2},
    "existsOne": {2: 1, 3: 2},
    "filter": {2: 1},
    "map": {2: 1, 3: 1},
    "transformList": {3: 2, 4: 2},
}
_LOOSEST_FIRST = (("||",), ("&&",), ("==", "!=", "<", "<=", ">", ">=", "in"), ("+", "-"), ("*", "/", "%"))
_CONSTANTS: dict[str, object] = {"true": True, "false": False, "null": None}
_Item = TypeVar("_Item")


def parse(source: str) -> Node:
    """Return the tree, or raise `ValueError` with the place of the mistake."""
    tokens = tokens_of(source)
    _check_nesting(tokens)
    parser = _Parser(source, tokens)
    tree = parser.expression()
    parser.expect("")
    return tree


def _check_nesting(tokens: list[Token]) -> None:
    """Brackets and conditions are what the parser recurses on."""
    depth = 0
    for token in tokens:
        if token.text in ("(", "[", "{"):
            depth += 1
        elif token.text in (")", "]", "}"):
            depth -= 1
        if depth > MAX_BRACKETS:
            raise ValueError(f"has more than {MAX_BRACKETS} levels of brackets. Flatten it, or split the rule.")
    if sum(token.text == "?" for token in tokens) > MAX_DEPTH:
        raise ValueError(TOO_DEEP)


class _Parser:
    def __init__(self, source: str, tokens: list[Token]) -> None:
        self._source = source
        self._tokens = tokens
        self._at = 0

    def expression(self) -> Node:
        condition = self._binary(0)
        if not self._take("?"):
            return condition
        if_true = self._binary(0)
        self.expect(":")
        return Operation("?:", (condition, if_true, self.expression()))

    def _binary(self, level: int) -> Node:
        if level == len(_LOOSEST_FIRST):
            return self._unary()
        left = self._binary(level + 1)
        while symbol := self._take(*_LOOSEST_FIRST[level]):
            right = self._binary(level + 1)
            if symbol in ("||", "&&") and isinstance(left, Operation) and left.symbol == symbol:
                left = Operation(symbol, (*left.operands, right))  # A long list of alternatives is one level deep.
            else:
                left = Operation(symbol, (left, right))
        return left

    def _unary(self) -> Node:
        signs = []
        while sign := self._take("!", "-"):
            signs.append(sign)
        if self._next.kind in ("int", "double") and signs[-1:] == ["-"]:
            signs.pop()
            operand = self._literal(lambda token: number_of(token, -1))
        else:
            operand = self._primary()
        operand = self._members(operand)
        for sign in reversed(signs):
            operand = Operation("negate" if sign == "-" else sign, (operand,))
        return operand

    def _members(self, subject: Node) -> Node:
        while symbol := self._take(".", "["):
            if symbol == "[":
                subject = Operation("[]", (subject, self.expression()))
                self.expect("]")
                continue
            name = self._word()
            if self._take("("):
                subject = _call(name, (subject, *self._listed(self.expression, ")")))
            else:
                subject = Field(subject, name)
        return subject

    def _primary(self) -> Node:
        if self._next.kind in ("int", "double"):
            return self._literal(lambda token: number_of(token, 1))
        if self._next.kind == "text":
            return self._literal(text_of)
        if self._take("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self._take("["):
            return ListOf(self._listed(self.expression, "]"))
        if self._take("{"):
            entries = self._listed(self._entry, "}")
            return MapOf(tuple(key for key, _ in entries), tuple(value for _, value in entries))
        name = self._word()
        if self._take("("):
            return _call(name, self._listed(self.expression, ")"))
        if name in _CONSTANTS:
            return Literal(_CONSTANTS[name])
        return Name(name)

    def _entry(self) -> tuple[Node, Node]:
        key = self.expression()
        self.expect(":")
        return key, self.expression()

    def _listed(self, read: Callable[[], _Item], closer: str) -> tuple[_Item, ...]:
        items = []
        while not self._take(closer):
            items.append(read())
            if self._next.text != closer:
                self.expect(",")
        return tuple(items)

    def _literal(self, value_of: Callable[[Token], object]) -> Node:
        try:
            value = value_of(self._next)
        except ValueError as error:
            raise ValueError(f"is not valid CEL {self._place()}: {error}.") from None
        self._at += 1
        return Literal(value)

    def _word(self) -> str:
        token = self._next
        if token.kind != "word":
            raise self._unexpected()
        self._at += 1
        return token.text

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _take(self, *symbols: str) -> str | None:
        text = self._next.text
        if text not in symbols:
            return None
        self._at += 1
        return text

    def expect(self, symbol: str) -> None:
        if self._take(symbol) is None:
            raise self._unexpected()

    def _unexpected(self) -> ValueError:
        found = "it ends too soon" if self._next.kind == "end" else f"{self._next.text!r:.40} is not expected here"
        return ValueError(f"is not valid CEL {self._place()}: {found}. Its operators are ==, !=, &&, ||, ! and `in`.")

    def _place(self) -> str:
        lines = self._source[: self._next.start].split("\n")
        return f"at line {len(lines)}, column {len(lines[-1]) + 1}"


def _call(name: str, arguments: tuple[Node, ...]) -> Node:
    if name in MACROS:
        return _macro(name, arguments)
    if name != "has":
        return Call(name, arguments)
    if len(arguments) != 1 or not isinstance(arguments[0], Field):
        raise ValueError('has() takes a field, as in has(order.coupon). For any other key, write "Due date" in order.')
    return Has(arguments[0])


def _macro(name: str, arguments: tuple[Node, ...]) -> Macro:
    count = MACROS[name].get(len(arguments) - 1, 0)
    variables = tuple(node.name for node in arguments[1 : 1 + count] if isinstance(node, Name))
    if not count or len(set(variables)) != count:
        example = "i, item, item.price" if name == "transformList" else "item, item.price < 5"
        raise ValueError(f"{name}() takes a name and an expression, as in items.{name}({example}).")
    *conditions, body = arguments[1 + count :]
    return Macro(arguments[0], name, variables, conditions[0] if conditions else None, body)
