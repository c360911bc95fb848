"""The tables of a TOML file, as pydantic models."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, StrictFloat, StrictInt, ValidationError

from langgraph_reminders._catalogue.config.problems import MAX_SHOWN
from langgraph_reminders._catalogue.config.values import duration
from langgraph_reminders._catalogue.config.when import Rules, When, parse_when
from langgraph_reminders._catalogue.rules import Records
from langgraph_reminders._runtime.transcript.errors_in_text import errors_in_text
from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.details import Mode
from langgraph_reminders._runtime.words.reminder import Enforce, Position, StyleName
from langgraph_reminders._support.names import nearest, unknown

TABLES = ("reminder", "prebuilt", "records")
_TYPES = {"bool": "true or false", "int": "a whole number", "float": "a number", "string": "text in quotes"}


def _choice(given: object, choices: Any) -> str:
    if (word := str(given).strip().lower()) not in get_args(choices):
        raise ValueError(unknown("value", given, get_args(choices)))
    return word


def _any_case(choices: Any) -> BeforeValidator:
    return BeforeValidator(lambda given: _choice(given, choices))


def _targets(given: object) -> list[str]:
    return [_choice(target, Target) for target in (given if isinstance(given, list) else [given])]


def _cooldown(given: object) -> int | timedelta:
    if type(given) is int:
        return given
    if isinstance(given, str | dict):
        return duration(given)
    raise ValueError(f'must be a whole number of boundaries, or a duration such as "10m", not {given!r:.80}.')


def _text(given: object) -> object:
    if not isinstance(given, str | dict):
        raise ValueError(f"must be a string or a table, not {given!r:.80}.")
    return given


def _using(given: object, rules: Rules) -> list[Records]:
    """Read `"order"`, `{ name = "order", by = "id" }` or a list of those."""
    used = []
    for item in given if isinstance(given, list) else [given]:
        table: dict[str, Any] = item if isinstance(item, dict) else {"name": item}
        if strays := table.keys() - {"name", "by", "alias"}:
            raise ValueError(unknown("key", min(strays), ["name", "by", "alias"]))
        if (kind := rules.records.get(str(table.get("name")))) is None:
            raise ValueError(f"{unknown('records', table.get('name'), rules.records)} [[records]] declares them.")
        try:
            used.append(kind.by(table.get("by", kind.key), alias=table.get("alias")))
        except TypeError as error:
            raise ValueError(str(error)) from None
    return used


def _model_name(given: object) -> str:
    provider, _, name = given.partition(":") if isinstance(given, str) else ("", "", "")
    if not (provider.strip() and name.strip()):
        raise ValueError(f'must be "provider:name", such as "anthropic:claude-haiku-4-5", not {given!r:.80}.')
    return f"{provider.strip()}:{name.strip()}"


def _error_patterns(given: object) -> bool | list[str]:
    if isinstance(given, bool):
        return given
    patterns: list[Any] = given if isinstance(given, list) else [given]
    # In quotes, "true" would be a pattern that makes an error of most JSON.
    if not all(isinstance(pattern, str) and pattern.lower() not in ("true", "false") for pattern in patterns):
        raise ValueError(f"must be true or false, without quotes, or a list of extra patterns, not {given!r:.80}.")
    try:
        errors_in_text(*patterns)
    except ValueError as error:
        raise ValueError(str(error).removeprefix("errors_in_text(): ")) from None
    return patterns or True


Text = Annotated[Any, PlainValidator(_text)]
_Condition = Annotated[When | None, PlainValidator(lambda source, info: parse_when(source, info.context))]


class Settings(BaseModel):
    """The keys above the first table. `None` leaves a setting as earlier files had it."""

    model_config = ConfigDict(extra="forbid")

    periodic_reminder: bool | None = None
    reminder_mode: Annotated[Mode | None, _any_case(Mode)] = None
    reminder_model: Annotated[str | None, BeforeValidator(_model_name)] = None
    errors_in_text: Annotated[bool | list[str] | None, BeforeValidator(_error_patterns)] = None


class Options(BaseModel):
    """What both kinds of entry take. Only the keys that a file gives are passed on, so defaults stay in one place."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    text: Text = None
    when: _Condition = None
    target: Annotated[list[Target] | None, BeforeValidator(_targets)] = None
    name: str | None = None
    as_part: bool | None = None
    position: Annotated[Position | None, _any_case(Position)] = None
    cooldown: Annotated[int | timedelta | None, PlainValidator(_cooldown)] = None
    max_fires: StrictInt | None = None
    max_fires_per_turn: StrictInt | None = None
    skip_unchanged: bool | None = None
    priority: StrictInt | None = None
    style: Annotated[StyleName | None, _any_case(StyleName)] = None
    rollout: StrictFloat | None = None
    enforce: Annotated[Enforce | None, _any_case(Enforce)] = None
    final: bool | None = None
    withdraw: bool | None = None
    rollout_by: str | None = None
    expect: _Condition = None
    within: StrictInt | None = None
    using: Annotated[list[Records] | None, PlainValidator(lambda given, info: _using(given, info.context))] = None


class Table(Options):
    """An entry: the options, and what is said about the reminder but not passed to it."""

    enabled: bool = True
    description: str | None = None

    def arguments(self) -> dict[str, Any]:
        given = {
            key: value for key, value in self if value is not None and key not in ("use", "enabled", "description")
        }
        return {key: value.predicate if isinstance(value, When) else value for key, value in given.items()}


class ReminderEntry(Table):
    """A `[[reminder]]` table."""

    model_config = ConfigDict(extra="forbid")

    text: Text


class PrebuiltEntry(Table):
    """A `[[prebuilt]]` table. Its other keys are the factory's own arguments."""

    model_config = ConfigDict(extra="allow")

    use: str
    mode: Annotated[Mode | None, _any_case(Mode)] = None


def causes(error: ValidationError, model: type[BaseModel]) -> Iterator[str]:
    """Put pydantic's findings in the words of someone who is editing the file."""
    findings = error.errors()
    strays = [found["loc"][0] for found in findings if found["type"] == "extra_forbidden"]
    for number, finding in enumerate(findings):
        key = str(finding["loc"][0])
        match finding["type"]:
            case "extra_forbidden" if number >= MAX_SHOWN:  # Finding the nearest name is slow.
                yield f"unknown key {key!r:.80}."
            case "extra_forbidden":
                yield _stray(key, model)
            case "missing" if any(nearest(stray, [key]) for stray in strays[:MAX_SHOWN]):
                pass  # It is only misspelt, which is reported.
            case "missing":
                yield f'{key} is missing. Add {key} = "...".'
            case "value_error":
                yield f"{key}: {finding['ctx']['error']}"
            case kind:
                wanted = _TYPES.get(kind.split("_")[0], "something else")
                yield f"{key}: must be {wanted}, not {finding['input']!r:.80}."


def _stray(key: str, model: type[BaseModel]) -> str:
    if model is Settings and key in Table.model_fields:
        return f"{key} belongs to a reminder. Put a [[reminder]] line above it."
    if key == "use":
        return "use belongs to a prebuilt reminder. Put a [[prebuilt]] line above it."
    return unknown("key", key, [*model.model_fields, *(TABLES if model is Settings else ())])
