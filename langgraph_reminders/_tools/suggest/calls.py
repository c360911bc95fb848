"""The calls of a run, each with the records that a rule could have read just before it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._catalogue.rules.keys import key_of
from langgraph_reminders._catalogue.rules.store import Records
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.words.outcome import ToolOutcome
from langgraph_reminders._runtime.words.tables import MAX_TABLE
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.replay.conversation import conversation_of

MAX_FIELDS = 100
MAX_DEPTH = 3
MAX_TEXT = 100

FieldPath = tuple[str | int, ...]
Fields = dict[FieldPath, str]
"""A record's short values, each as JSON, which is how CEL spells it too. A bare value has the empty path."""


class Kind(NamedTuple):
    """What the tool `source` returned, kept under a key of one name, or with none, the latest result."""

    source: str
    key: tuple[str, ...]


class Link(NamedTuple):
    """Which record of a kind a call reads: the one whose key it has as this argument."""

    kind: Kind
    argument: tuple[str, ...]


class Known(NamedTuple):
    owner: str | None
    """The value of its key."""
    fields: Fields


class Call(NamedTuple):
    tool: str
    known: dict[Link, Known]


class _Rows(dict[Any, Any]):
    """Stands in for the engine's `Rows`, which copies and measures each value, as a ledger must."""

    is_whole = True


def calls_in(recording: Recording) -> list[Call]:
    """Read a run with the engine's own batches and records."""
    history = History(conversation_of(recording).stood)
    steps = [(index, said) for index, said in enumerate(history.entries) if isinstance(said, AIMessage)]
    names = {"id", *(name for _, said in steps for call in said.tool_calls for name in filter(is_name, call["args"]))}
    calls: list[Call] = []
    tables: defaultdict[Kind, _Rows] = defaultdict(_Rows)
    for index, said in steps:
        for call in said.tool_calls:
            owners = {
                argument: key_of(argument, call["args"]) for argument in [(), *zip(filter(is_name, call["args"]))]
            }
            known = {
                Link(kind, argument): _known(owner, row)
                for kind, rows in tables.items()
                for argument, owner in owners.items()
                if "value" in (row := rows.get(owner, {}))
                and kind.source != call["name"]
                and len(kind.key) == len(argument)
            }
            calls.append(Call(call["name"], known))
        batch = history.batch(index, said).outcomes
        for kind in _kinds(batch, names):
            _records(kind).update(tables[kind], batch)  # type: ignore[arg-type]
    return calls


def _known(owner: str | None, row: dict[str, Any]) -> Known:
    """Take a record apart when a call first reads it, as most are never read."""
    if "known" not in row:
        row["known"] = Known(owner, dict(islice(_fields(row.get("value"), ()), MAX_FIELDS)))
    return row["known"]  # type: ignore[no-any-return]


def is_name(name: object) -> bool:
    """Say whether a rule can name this. In a tool's name, a star would be a wildcard."""
    return isinstance(name, str) and _is_short(name) and bool(name.strip()) and "*" not in name


def _is_short(text: str) -> bool:
    return len(text) <= MAX_TEXT and text.isprintable()


def _kinds(batch: Sequence[ToolOutcome], names: set[str]) -> set[Kind]:
    """Return each tool with each key that its result could be kept under."""
    kinds: set[Kind] = set()
    for outcome in (each for each in batch if each.succeeded and is_name(each.name)):
        said = f"{outcome.message.content}{outcome.artifact}".replace("'", '"')
        keys = (name for name in names if name in outcome.input or f'"{name}' in said)
        kinds.update(Kind(outcome.name, key) for key in [(), *zip(keys)])
    return kinds


@lru_cache(maxsize=4096)
def _records(kind: Kind) -> Records:
    return Records("record", [kind.source], list(kind.key), [], MAX_TABLE, fetch=None, keeps_first=False)


def _fields(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    match value:
        case dict() if len(path) < MAX_DEPTH:
            for name in filter(is_name, value):
                yield from _fields(value[name], (*path, name))
        case [bool(), bool()] | bool() | int():
            yield path, json.dumps(value)
        case [bool() as flag, result] if not path:  # As in `return True, result`. Other lists have no fixed places.
            yield from _fields(flag, (0,))
            yield from _fields(result, (1,))
        case str() if _is_short(value):
            yield path, json.dumps(value, ensure_ascii=False)
