"""Reading CEL's tokens: which fields an expression reads, and the text that is really run.

The library has no public syntax tree, no arithmetic between an int and a float, and no limit on time. So arithmetic
is handed to `_calculate`, and each pass of a macro asks `_goes_on` first.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

MAX_DEPTH = 12
MACROS = ("all", "exists", "exists_one", "existsOne", "map", "filter")
_TYPES = ("bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint")
KEYWORDS = ("true", "false", "null", "in", *_TYPES)
KNOWN = "_known"
"""The variable with the known records of each kind. `records` has a kind only while none of it is missing."""

_TOKEN = re.compile(
    r"""//[^\n]*
    | [bB]?[rR](?:\"{3}.*?\"{3} | '{3}.*?'{3} | "[^"\n]*" | '[^'\n]*')
    | [bB]?(?:\"{3}(?:\\.|[^\\])*?\"{3} | '{3}(?:\\.|[^\\])*?'{3} | "(?:\\.|[^\\"\n])*" | '(?:\\.|[^\\'\n])*')
    | 0x[0-9a-fA-F]+[uU]? | \d*\.?\d+(?:[eE][+-]?\d+)?[uU]?
    | \w+ | [=!<>]= | && | \|\| | \S""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LOOSER_THAN_SUMS = frozenset([",", ":", "?", "||", "&&", "==", "!=", "<", "<=", ">", ">=", "in"])


class Use(NamedTuple):
    """A name in an expression, such as `order.items.all(item, ...)`."""

    path: tuple[str, ...]
    """The name and the fields after it: `("order", "items")`."""
    method: str | None = None
    variable: str | None = None
    """The name that the method binds, if it is a macro."""


def tokens_of(source: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(source) if not token.startswith("//")]
    depth = 0
    for token in tokens:
        depth += (token in _CLOSERS) - (token in _CLOSERS.values())
        if depth > MAX_DEPTH:
            raise ValueError(f"has more than {MAX_DEPTH} levels of brackets. Flatten it, or split the rule.")
    return tokens


def bound_names(tokens: list[str]) -> set[str]:
    return {
        name for macro, bracket, name in zip(tokens, tokens[1:], tokens[2:], strict=False) if _binds(macro, bracket)
    }


def _binds(name: str, following: str) -> bool:
    return name in MACROS and following == "("


def uses(tokens: list[str]) -> Iterator[Use]:
    """Yield each place where a variable is read."""
    padded = ["", "", *tokens, "", ""]
    for at, name in enumerate(tokens, 2):
        is_selected = padded[at - 1] == "." and bool(re.search(r"""[\w)\]}"']\Z""", padded[at - 2]))
        if not name.isidentifier() or is_selected or padded[at + 1] == "(" or _binds(*padded[at - 2 : at]):
            continue
        end = at
        while padded[end + 1] == ".":
            end += 2
        path = tuple(padded[at : end + 1 : 2])
        if padded[end + 1] != "(":
            yield Use(path)
        else:
            yield Use(path[:-1], path[-1], padded[end + 2] if path[-1] in MACROS else None)


def rewritten(tokens: Iterator[str], within: str = "") -> str:
    """Return the text to run, for the tokens up to the bracket that closes the call of `within`."""
    items: list[str] = []
    for token in tokens:
        if token in _CLOSERS.values():
            break
        if token in _CLOSERS:
            token += rewritten(tokens, items[-1] if items and token == "(" else "") + _CLOSERS[token]
        items.append(token)
        match items[-6:]:
            case ["records", ".", kind, ".", "exists" | "all" as macro, body] if items[-7:-6] != ["."]:
                # One known record can settle these. If none does, the answer depends on having them all.
                rest = f"|| size(records.{kind}) < 0" if macro == "exists" else f"&& size(records.{kind}) >= 0"
                items[-6:] = [f"({KNOWN}.{kind}.{macro}{body} {rest})"]
    arguments = [" ".join(_calculated(argument)) for argument, _ in _split(items, {","})]
    if within in MACROS:
        arguments[1:] = [f"_goes_on() ? ({body}) : false" for body in arguments[1:]]
    if within in ("map", "matches"):
        arguments[-1] = f"_paid({arguments[-1]})"
    return ", ".join(arguments)


def _calculated(items: list[str]) -> Iterator[str]:
    for part, separator in _split(items, _LOOSER_THAN_SUMS):
        yield from (_chain(part, ("+", "-"), ("*", "/", "%")), separator)


def _chain(items: list[str], *levels: Collection[str]) -> str:
    """Turn `a + b * c` into `_calculate(a, "+", _calculate(b, "*", c))`."""
    if not levels:
        return " ".join(items)
    steps = [(_chain(part, *levels[1:]), operator) for part, operator in _split(items, levels[0])]
    listed = "".join(f'{operand}, "{operator}", ' if operator else operand for operand, operator in steps)
    return listed if len(steps) == 1 else f"_calculate({listed})"


def _split(items: list[str], separators: Collection[str]) -> Iterator[tuple[list[str], str]]:
    """Yield each run of items with the separator after it. A minus that follows no operand is a sign."""
    part: list[str] = []
    for item in items:
        if item in separators and not (item == "-" and (not part or part[-1] in ("-", "!", "*", "/", "%"))):
            yield part, item
            part = []
        else:
            part.append(item)
    yield part, ""
