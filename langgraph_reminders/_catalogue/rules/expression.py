"""A test in CEL, checked when it is declared and bounded when it runs."""

from collections.abc import Collection, Mapping
from typing import Any

from langgraph_reminders._catalogue.rules.cel import functions
from langgraph_reminders._catalogue.rules.cel.evaluation import Evaluation
from langgraph_reminders._catalogue.rules.cel.parser import MACROS, MAX_DEPTH, TOO_DEEP, parse
from langgraph_reminders._catalogue.rules.cel.times import TIMESTAMP_PARTS, Timestamp
from langgraph_reminders._catalogue.rules.cel.values import type_of
from langgraph_reminders._catalogue.rules.syntax import (
    KNOWN,
    TYPE_NAMES,
    Call,
    Literal,
    Macro,
    Name,
    Node,
    children,
    uses,
)
from langgraph_reminders._support.names import unknown

MAX_LENGTH = 2000


class Expression:
    """A compiled expression over the variables `names`. A mistake in it raises `ValueError`."""

    def __init__(self, source: str, names: Collection[str]) -> None:
        if len(source) > MAX_LENGTH:
            raise ValueError(f"has {len(source):,} characters; the limit is {MAX_LENGTH:,}. Split the rule.")
        self.source = source
        self._tree = parse(source)
        _Checker(names).check(self._tree, bound=(), depth=0)
        self.uses = list(uses(self._tree))

    def __call__(self, variables: Mapping[str, Any]) -> bool:
        """Test these variables, each of which is JSON or a `datetime`.

        Raises:
            KeyError: It reads a field that is missing.
            TypeError: A value is of the wrong type, as when text is compared with a number.
            RuntimeError: A value makes no sense, such as the duration "soon".
            TimeoutError: It takes too much time or memory.
        """
        quoted = f"{self.source!r:.200}"
        try:
            result = Evaluation().value(self._tree, variables)
        except KeyError as error:
            field = f"the field {error}" if error.args else "a key in brackets"
            raise KeyError(f"{quoted} reads {field}, which is missing") from None
        except TimeoutError:
            raise TimeoutError(f"{quoted} takes too much time or memory. Nest fewer macros.") from None
        except (TypeError, RuntimeError) as error:
            raise type(error)(f"{quoted} has no answer: {error}.") from None
        if not isinstance(result, bool):
            raise TypeError(f"{quoted} must be true or false, not of the type {type_of(result).name}.")
        return result


class _Checker:
    """Finds the mistakes that need no data to be seen."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._trials = Evaluation()  # One allowance of time for them all.

    def check(self, node: Node, bound: tuple[str, ...], depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        rest = children(node)
        match node:
            case Name(name) if name not in (*self._names, *bound, *TYPE_NAMES):
                raise ValueError(unknown("name", name, [*self._names, *bound, "true", "false", "null"]))
            case Call():
                self._check_call(node)
            case Macro(subject, _, variables):
                if hidden := set(variables).intersection([*self._names, KNOWN]):
                    raise ValueError(f"a macro's variable hides {min(hidden)!r}. Give it another name.")
                self.check(subject, bound, depth + 1)
                bound = (*bound, *variables)
                rest = rest[1:]
        for child in rest:
            self.check(child, bound, depth + 1)

    def _check_call(self, call: Call) -> None:
        name = call.name
        arguments = call.arguments
        if name not in functions.NAMES:
            raise ValueError(unknown("function", name, [*functions.NAMES, *MACROS, "has"]))
        if not functions.takes(name, len(arguments)):
            raise ValueError(f"{name}() has the wrong number of arguments.")

        # A pattern or a time zone can be tried on any text or time.
        if name == "matches":
            arguments = (Literal(""), arguments[1])
        elif name in TIMESTAMP_PARTS and len(arguments) == 2:
            arguments = (Literal(Timestamp(0)), arguments[1])
        values = [argument.value for argument in arguments if isinstance(argument, Literal)]
        if len(values) < len(arguments):
            return
        try:
            self._trials.value(Call(name, arguments), {})
        except (TypeError, RuntimeError) as error:
            raise ValueError(f"{name}({values[-1]!r:.80}) is not valid: {error}.") from None
        except TimeoutError:
            raise ValueError("its regular expressions take too long to compile. Use smaller counts.") from None
