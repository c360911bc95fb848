"""The tool outcome being evaluated. These are for the `"tool-output"` target, and false elsewhere."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from langgraph_reminders import Predicate, ReminderContext, ToolOutcome
from langgraph_reminders.predicates._arguments import Must, Tools, Words, described, name_test, one_of

State = Annotated[
    Literal["output-available", "output-error", "output-denied"],
    one_of("output-available", "output-error", "output-denied"),
]
TextFilter = Annotated[
    str | re.Pattern[str] | Callable[[str], object],
    Must("a substring, a compiled regex or a function of the text", (str, re.Pattern, Callable)),
]
InputFilter = Annotated[
    Mapping[str, Any] | Callable[[Mapping[str, Any]], object],
    Must("a function of the arguments, or a mapping from field to substring or regex", (Mapping, Callable)),
]
_OutcomeTest = Callable[[ToolOutcome], object]
_Needle = Annotated[str, Must("a string that isn't empty", str, len)]

_IMPLIED: dict[str, State] = {"output": "output-available", "error_text": "output-error", "reason": "output-denied"}


def _value_test(wanted: object) -> Callable[[object], object]:
    if isinstance(wanted, str):
        return lambda value: isinstance(value, str) and wanted in value
    if isinstance(wanted, re.Pattern):
        return lambda value: isinstance(value, str) and wanted.search(value)
    return wanted if callable(wanted) else lambda value: value == wanted


def implied_state(function: str, state: State | None, **texts: TextFilter | None) -> State | None:
    given = {_IMPLIED[name]: name for name, text in texts.items() if text is not None}
    states = {*given, *([state] if state else [])}
    if len(states) > 1:
        filters = " and ".join([*given.values(), *([f"state={state!r}"] if state else [])])
        raise ValueError(f"{function}(): {filters} imply different states, so nothing could match. Combine with `|`.")
    return next(iter(states), None)


def content_tests(input: InputFilter | None, *texts: TextFilter | None) -> list[_OutcomeTest]:
    """Return a test for each filter that is given."""

    def of_field(field: str, fits: Callable[[object], object]) -> _OutcomeTest:
        return lambda outcome: field in outcome.input and fits(outcome.input[field])

    def of_text(fits: Callable[[object], object]) -> _OutcomeTest:
        return lambda outcome: fits(outcome.text)

    tests: list[_OutcomeTest] = []
    if isinstance(input, Mapping):
        tests += [of_field(field, _value_test(wanted)) for field, wanted in input.items()]
    elif input is not None:
        tests.append(lambda outcome: input(outcome.input))
    return tests + [of_text(_value_test(wanted)) for wanted in texts if wanted is not None]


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
    named, tests = name_test(name), content_tests(input, output, error_text, reason)

    def test(ctx: ReminderContext) -> bool:
        outcome = ctx.tool_outcome
        if outcome is None or (state and state != outcome.state) or not named(outcome.name):
            return False
        for fits in tests:
            if not fits(outcome):
                return False
        return True

    return Predicate(test)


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
