"""The call or the outcome being evaluated. Each is false at other targets than its own."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from langgraph_reminders import Predicate, ReminderContext, ToolOutcome
from langgraph_reminders._support.arguments import Words, not_empty
from langgraph_reminders._support.patterns import PATTERNS, Pattern
from langgraph_reminders.predicates._arguments import Tools, described, exact_names, name_test

State = Literal["output-available", "output-error", "output-denied"]
TextFilter = Annotated[
    str | Pattern | Callable[[str], object],
    Field(description="a substring, a compiled regex or a function of the text"),
]
InputFilter = Annotated[
    Mapping[str, Any] | Callable[[Mapping[str, Any]], object],
    Field(description="a function of the arguments, or a mapping from field to substring or regex"),
]
_Needle = Annotated[str, AfterValidator(not_empty)]

_IMPLIED: dict[str, State] = {"output": "output-available", "error_text": "output-error", "reason": "output-denied"}


def _fits(value: object, wanted: object) -> bool:
    if isinstance(wanted, str):
        return isinstance(value, str) and wanted in value
    if isinstance(wanted, PATTERNS):
        return isinstance(value, str) and wanted.search(value) is not None
    return bool(wanted(value)) if callable(wanted) else value == wanted


def implied_state(function: str, state: State | None, **texts: TextFilter | None) -> State | None:
    given = {_IMPLIED[name]: name for name, text in texts.items() if text is not None}
    states = {*given, *([state] if state else [])}
    if len(states) > 1:
        filters = " and ".join([*given.values(), *([f"state={state!r}"] if state else [])])
        raise ValueError(f"{function}(): {filters} imply different states, so nothing could match. Combine with `|`.")
    return next(iter(states), None)


def content_test(input: InputFilter | None, *texts: TextFilter | None) -> Callable[[ToolOutcome], bool]:
    """Each of `texts` implies another state, so at most one is given."""
    wanted = next((text for text in texts if text is not None), None)
    return lambda outcome: _input_fits(outcome.input, input) and (wanted is None or _fits(outcome.text, wanted))


def _input_fits(arguments: Mapping[str, Any], wanted: InputFilter | None) -> bool:
    if isinstance(wanted, Mapping):
        return all(field in arguments and _fits(arguments[field], value) for field, value in wanted.items())
    return wanted is None or bool(wanted(arguments))


def _check_types(arguments: Mapping[str, Any], wanted: InputFilter | None) -> None:
    """With no schema to convert it, `"true"` is no match for `True`, though the tool may well take it for that."""
    for field, value in wanted.items() if isinstance(wanted, Mapping) else ():
        pair = (arguments.get(field), value)
        if any(isinstance(one, str) for one in pair) and any(isinstance(one, int | float) for one in pair):
            raise TypeError(f"The argument {field!r} is text on one side, and a number or a boolean on the other.")


@described
def tool_requested(name: Tools | None = None, *, input: InputFilter | None = None) -> Predicate:
    """True when the call that the model has asked for matches every given filter. It is for `"tool-call"`.

    If the `input` test raises, as on an argument of another type, that is reported and the call counts as a match.
    """
    named = name_test(name)

    def test(ctx: ReminderContext) -> bool:
        if (call := ctx.tool_request) is None or not named(call.name):
            return False
        try:
            if input is None or _input_fits(call.input, input):
                return True
            _check_types(call.input, input)
            return False
        except Exception as error:  # The arguments are the model's, and the tool may well accept them.
            ctx.report_error(error)
            return True

    return Predicate(test, needs=[f"tool:{tool}" for tool in exact_names(name)])


@described
def tool_output(
    name: Tools | None = None,
    *,
    state: State | None = None,
    input: InputFilter | None = None,
    output: TextFilter | None = None,
    error_text: TextFilter | None = None,
    reason: TextFilter | None = None,
) -> Predicate:
    """True when every given filter matches the outcome.

    `output` implies success, `error_text` an error, and `reason` a denial.
    """
    state = implied_state("tool_output", state, output=output, error_text=error_text, reason=reason)
    named = name_test(name)
    fits = content_test(input, output, error_text, reason)
    return Predicate(
        lambda ctx: (
            (outcome := ctx.tool_outcome) is not None
            and state in (None, outcome.state)
            and bool(named(outcome.name))
            and fits(outcome)
        )
    )


@described
def result_contains(text: _Needle) -> Predicate:
    """True when the outcome's raw result has this text in it, whatever its state. Case matters."""
    return Predicate(
        lambda ctx: (outcome := ctx.tool_outcome) is not None and text in (outcome.text or outcome.message.text)
    )


@described
def input_matches(field: Words, text: _Needle) -> Predicate:
    """True when the outcome's argument `field` is a string with this text in it. Case matters."""
    return tool_output(input={field: text})
