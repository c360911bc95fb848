"""The tree of an expression in CEL, and the names that it reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

TYPE_NAMES = ("bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint")
KEYWORDS = ("true", "false", "null", "in", *TYPE_NAMES)
KNOWN = "_known"
"""The variable with the known records of each kind. `records` has a kind only while none of it is missing."""


@dataclass(frozen=True)
class Literal:
    value: object


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Field:
    """`subject.name`."""

    subject: "Node"
    name: str


@dataclass(frozen=True)
class Has:
    field: Field


@dataclass(frozen=True)
class Operation:
    """An operator and its operands. Indexing is `"[]"`, a condition `"?:"`, and the minus sign `"negate"`."""

    symbol: str
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class ListOf:
    items: tuple["Node", ...]


@dataclass(frozen=True)
class MapOf:
    keys: tuple["Node", ...]
    values: tuple["Node", ...]


@dataclass(frozen=True)
class Call:
    """A function. In `a.contains(b)`, the first argument is `a`."""

    name: str
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Macro:
    """`subject.name(variables, condition, body)`. Only a macro that makes a list may have the condition."""

    subject: "Node"
    name: str
    variables: tuple[str, ...]
    condition: "Node | None"
    body: "Node"


Node = Literal | Name | Field | Has | Operation | ListOf | MapOf | Call | Macro


class Use(NamedTuple):
    """A name in an expression, such as `order.items.all(item, ...)`."""

    path: tuple[str, ...]
    """The name and the fields after it: `("order", "items")`."""
    method: str | None = None
    """The macro that walks it, if any."""
    variable: str | None = None
    """The name that this macro gives to each item."""


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Field(child) | Has(child):
            return (child,)
        case Operation(_, parts) | Call(_, parts) | ListOf(parts):
            return parts
        case MapOf(keys, values):
            return (*keys, *values)
        case Macro(subject, _, _, condition, body):
            return (subject, body) if condition is None else (subject, condition, body)
    return ()


def path_of(node: Node) -> tuple[str, ...] | None:
    """Return `("a", "b")` for `a.b`, and `None` for anything but a name and its fields."""
    if isinstance(node, Name):
        return (node.name,)
    if isinstance(node, Field) and (before := path_of(node.subject)):
        return (*before, node.name)
    return None


def uses(node: Node) -> Iterator[Use]:
    """Yield each place where a variable is read."""
    if path := path_of(node):
        yield Use(path)
        return
    rest = children(node)
    if isinstance(node, Macro) and (path := path_of(node.subject)):
        yield Use(path, node.name, node.variables[-1])
        rest = rest[1:]
    for child in rest:
        yield from uses(child)
