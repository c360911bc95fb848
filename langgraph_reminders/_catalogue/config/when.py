"""Building a predicate from its source. The text is parsed and its tree is walked; Python never runs it."""

import ast
import re
import warnings
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from langgraph_reminders import predicates
from langgraph_reminders._catalogue.config.values import COMPARISONS, Comparison, call, duration, regex
from langgraph_reminders._catalogue.rules import Records
from langgraph_reminders._runtime.words.context import ReminderContext
from langgraph_reminders._runtime.words.predicate import Answer, Condition, Predicate
from langgraph_reminders._support.names import unknown
from langgraph_reminders._support.patterns import spending_time

MAX_LENGTH = 2000
MAX_DEPTH = 16
MAX_TESTS = 1000

_WINDOWS = {"within_last_n", "every_of_last_n"}
_COMBINERS = {"all_of", "any_of", "not_", "predicate"}
_CONSTANTS = {"true": True, "false": False}
# What `\b` and `\1` turn into outside a raw string. The pattern would compile, and never match.
_MISREAD_ESCAPE = re.compile(r"[\x01-\x08]")


class When(NamedTuple):
    predicate: Predicate
    uses: frozenset[str]
    """The names of the catalogue's predicates in it."""


@dataclass
class Rules:
    """What all the entries of one text may do."""

    tests_left: float = float("inf")
    ends: float = float("inf")
    """The `thread_time()` by which they must have been read."""
    is_trusted: bool = True
    """Otherwise they can't reach the store or a model, and have limited time."""
    records: dict[str, Records] = field(default_factory=dict)
    """What `using` may name: the records of this text, and of the files before it."""


def parse_when(source: object, rules: Rules | None = None) -> When:
    """Return the predicate that `source` spells, or raise `ValueError` with the cause and the fix."""
    if not isinstance(source, str) or not source.strip():
        raise ValueError(f'must be a condition in quotes, such as "first()" or "always()", not {source!r:.80}.')
    if len(source) > MAX_LENGTH:
        raise ValueError(f"has {len(source):,} characters; the limit is {MAX_LENGTH:,}. Split the reminder.")
    builder = _Builder(rules or Rules())
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of "\d", and reads it as it was meant.
            tree = ast.parse(f"({source}\n)", mode="eval")  # The brackets let it span lines.
        return When(builder.condition(tree.body, depth=1, repeats=1), frozenset(builder.uses))
    except SyntaxError as error:
        raise ValueError(
            f"can't read {source.strip()[:80]!r}: {error.msg}. Write calls joined by &, | and ~, "
            'such as first() | content_includes("help").'
        ) from None
    except (RecursionError, MemoryError):  # How the parser refuses deep nesting.
        raise _too_deep() from None
    except TypeError as error:
        raise ValueError(str(error)) from None


class _Builder:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.uses: set[str] = set()
        self._tests = 0

    def condition(self, node: ast.expr, depth: int, repeats: int) -> Predicate:
        """Build a predicate that the windows around it will test `repeats` times."""
        if depth > MAX_DEPTH:
            raise _too_deep()
        match node:
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as operator, right):
                # `a | b | c` nests in the tree, but not for its reader.
                chained = isinstance(left, ast.BinOp) and type(left.op) is type(operator)
                first = self.condition(left, depth if chained else depth + 1, repeats)
                second = self.condition(right, depth + 1, repeats)
                return first & second if isinstance(operator, ast.BitAnd) else first | second
            case ast.UnaryOp(ast.Invert(), operand):
                return ~self.condition(operand, depth + 1, repeats)
            case ast.Call(ast.Name(name)) if name in predicates.__all__:
                return self._predicate(name, node, depth + 1, repeats)
            case ast.Name(name) if name in predicates.__all__:
                raise ValueError(f"{name} must be called: write {name}(...).")
            case ast.Call(ast.Name(name)) | ast.Name(name):
                raise ValueError(unknown("predicate", name, predicates.__all__))
            case ast.BoolOp() | ast.UnaryOp(ast.Not()):
                raise ValueError("write &, | and ~ in place of `and`, `or` and `not`.")
        raise ValueError(f"{_quoted(node)} is not a condition. Only calls of predicates, &, | and ~ are allowed.")

    def _predicate(self, name: str, node: ast.Call, depth: int, repeats: int) -> Predicate:
        if name == "classifies":
            raise ValueError("classifies() takes a Python object. Use content_matches(), or a .py file.")
        self.uses.add(name)
        keywords = _keywords(node)
        if name == "once" and "per" in keywords and not self._rules.is_trusted:
            raise ValueError("once(per=) is not allowed in text, which can't reach the store. Leave out per.")
        if name == "judge" and not self._rules.is_trusted:
            raise ValueError("judge() is not allowed in text, which can't call a model.")
        self._rules.tests_left -= repeats
        if self._rules.tests_left < 0:
            raise ValueError("the text's conditions make too many tests in all. Use fewer, and smaller windows.")
        if name in _WINDOWS:
            size = _value(node.args[0] if node.args else keywords.get("n", ast.Constant(1)), depth)
            repeats *= size if type(size) is int and size > 0 else 1
        elif name not in _COMBINERS or not node.args:
            self._tests += repeats
            if self._tests > MAX_TESTS:
                raise ValueError(
                    f"would make over {MAX_TESTS:,} tests at each boundary, as a window repeats all that is in it. "
                    "Use smaller windows, and don't nest them."
                )

        def argument(place: int | str, given: ast.expr) -> Any:
            if name in _COMBINERS or (name in _WINDOWS and place in (1, "p")):
                return self.condition(given, depth, repeats)
            return _value(given, depth)

        args = [argument(index, given) for index, given in enumerate(node.args)]
        kwargs = {key: argument(key, given) for key, given in keywords.items()}
        made: Predicate = call(getattr(predicates, name), args, kwargs)
        if not self._rules.is_trusted and name not in _WINDOWS | _COMBINERS:
            made.test = partial(_timed, made.label, made.test)
        return made


def _timed(label: str, test: Condition, ctx: ReminderContext) -> Answer:
    with spending_time(label):
        return test(ctx)


def _value(node: ast.expr | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise _too_deep()
    match node:
        case ast.Constant(str(text)) if _MISREAD_ESCAPE.search(text):
            raise ValueError(
                f"{text!r:.80} has a control character. For a regex's \\b or \\1, put an r before the string and "
                "single quotes around the condition: when = 'content_pattern(r\"\\bword\\b\")'."
            )
        case ast.Constant(str() | int() | float() | None as constant):
            return constant
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Name(name):
            raise ValueError(f'{name} is not a value. If it is text, put it in quotes: "{name}".')
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_value(item, depth + 1) for item in items]
        case ast.Dict(keys, items) if all(isinstance(key, ast.Constant) for key in keys):
            return {_value(key, depth + 1): _value(item, depth + 1) for key, item in zip(keys, items, strict=True)}
        case ast.Call(ast.Name(name), [limit], []) if name in COMPARISONS:
            return Comparison(name, _value(limit, depth + 1))
        case ast.Call(ast.Name("timedelta" | "regex" as name), args):
            given = [_value(argument, depth + 1) for argument in args]
            named = {key: _value(argument, depth + 1) for key, argument in _keywords(node).items()}
            if name == "regex":
                return call(regex, given, named)
            if given:
                raise ValueError("timedelta() needs the unit of each amount, as in timedelta(hours=1).")
            return duration(named)
    raise ValueError(
        f"{_quoted(node)} is not a value. An argument is a string, a number, true, false, a list, "
        "a dict, timedelta(...), regex(...), or a comparison: above(500), below, at_least or at_most."
    )


def _keywords(node: ast.Call) -> dict[str, ast.expr]:
    keywords = {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
    if len(keywords) < len(node.keywords):
        raise ValueError(f"{_quoted(node)} must name each of its arguments once, without **.")
    return keywords


def _quoted(node: ast.expr | None) -> str:
    return f"`{ast.unparse(node or ast.Constant(None))[:80]}`"


def _too_deep() -> ValueError:
    return ValueError(f"is nested more than {MAX_DEPTH} levels deep. Flatten it, or split the reminder.")
