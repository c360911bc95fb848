"""Keeping what tools return, by key. What is not known for certain is unknown."""

import json
from collections.abc import Collection, Iterable, Iterator, MutableMapping, Sequence
from copy import copy
from typing import Annotated, Any, NotRequired, Self, TypedDict

from langgraph_reminders import ReminderContext, ResultTable, ToolOutcome, ToolRequest, fingerprint
from langgraph_reminders._catalogue.rules.results import key_of, records_in
from langgraph_reminders._catalogue.rules.syntax import KEYWORDS
from langgraph_reminders._support.arguments import Must, checked
from langgraph_reminders.predicates._arguments import name_test

BUILT_IN = ("args", "context", "now", "records")


def _listed(given: Any) -> list[Any]:
    items = given if isinstance(given, Collection) and not isinstance(given, str) else [given]
    names = [getattr(item, "name", item) for item in items]
    return sorted(names) if isinstance(given, set | frozenset) else names


def _are_names(given: object) -> bool:
    return all(isinstance(name, str) and name.strip() for name in _listed(given))


_Name = Annotated[
    str,
    Must("a word such as 'order', for expressions to use", str, lambda name: name.isascii() and name.isidentifier()),
    Must("", str, lambda name: name not in (*BUILT_IN, *KEYWORDS), "{name} can't be {value}, which rules use."),
]
_Names = Annotated[str | Collection[str], Must("a name or a list of names", object, _are_names)]
_SomeNames = Annotated[_Names, Must("at least one name", object, _listed)]
_Bytes = Annotated[int, Must("a whole number from 256 to 1,000,000", int, lambda size: 256 <= size <= 1_000_000)]


class Row(TypedDict):
    """A stored record. One without a value stands in for a record that is stale or too large."""

    value: NotRequired[Any]
    absent: NotRequired[list[str]]
    """If only some fields were kept: those that rules read and the record lacked."""
    indirect: NotRequired[bool]
    """Whether it came from another tool than the look-up, which may have said less."""
    too_large: NotRequired[bool]


class Records(ResultTable):
    """The records of one kind. Make it with `records()`, and list it in the `using=` of each reminder that reads it."""

    def __init__(self, name: str, tools: list[str], key: list[str], stale_after: list[str], max_bytes: int) -> None:
        self.kind = self.alias = name
        self.tools, self.key, self.arguments = tools, key, key
        self._is_source, self._is_lookup, self._makes_stale = map(name_test, (tools, tools[0], stale_after))
        self._fields: frozenset[str] | None = None
        # Another declaration, in another file or after a deployment, must not write to this one's rows.
        stored_as = f"records:{name}:{fingerprint(sorted(tools), key, sorted(stale_after), max_bytes)}"
        super().__init__(stored_as, self._update, max_bytes=max_bytes)

    def __repr__(self) -> str:
        return f"<Records {self.alias!r} of {', '.join(self.tools)}>"

    def __call__(self, ctx: ReminderContext) -> Any:
        """Return the record of the call that is being evaluated, or `None` if it is unknown."""
        return self.row(ctx).get("value")

    def all(self, ctx: ReminderContext) -> dict[str, Any]:
        """Return the known records by key, oldest first. `is_complete` says whether any are missing."""
        return {key: row["value"] for key, row in self.rows(ctx).items() if self._serves(row)}

    def is_complete(self, ctx: ReminderContext) -> bool:
        """Return whether every record that the tools have returned is still known."""
        rows = self.rows(ctx)
        return rows.is_whole and all(map(self._serves, rows.values()))

    @checked
    def by(self, argument: _Names, *, alias: _Name | None = None) -> Self:
        """Return these records for a call that has their key in another argument, and under another name if given."""
        other = copy(self)
        other.arguments, other.alias = _listed(argument), alias or self.alias
        if len(other.arguments) != len(self.key):
            raise ValueError(f"by() needs an argument for each field of the key of {self.kind!r}, which is {self.key}.")
        return other

    # What `tool_rule` and the engine use

    def reading(self, fields: Iterable[str] | None) -> Self:
        """Return these records for a rule that reads only `fields` of them."""
        other = copy(self)
        other._fields = None if fields is None else frozenset(fields)
        other.update = other._update
        return other

    def joined(self, other: ResultTable) -> Self:
        theirs = other._fields if isinstance(other, Records) else None
        return self.reading(None if self._fields is None or theirs is None else self._fields | theirs)

    def row(self, ctx: ReminderContext) -> Row:
        call = ctx.tool_request or ctx.tool_outcome
        key = key_of(self.arguments, call.input if call else {})
        row: Row = {} if key is None else self.rows(ctx).get(key, {})
        return row if "value" not in row or self._serves(row) else {}

    def may_change(self, earlier: ToolRequest, call: ToolRequest | None) -> bool:
        """Return whether a call that has yet to run may change the record of `call`, or with `None`, any record."""
        if call is None:
            return bool(self._is_source(earlier.name) or self._makes_stale(earlier.name))
        key, wanted = key_of(self.key, earlier.input), key_of(self.arguments, call.input)
        key = key or key_of(self.arguments, earlier.input)
        if self._makes_stale(earlier.name):
            return key in (None, wanted)
        only_reads = self._is_lookup(earlier.name) and earlier.name != call.name
        return key in (None, wanted) and bool(self._is_source(earlier.name)) and not only_reads

    def _serves(self, row: Row) -> bool:
        """A row that was stored before a rule came to read another field can't answer that rule."""
        if "absent" not in row:
            return "value" in row
        return self._fields is not None and self._fields <= {*row["value"], *row["absent"]}

    def _update(self, rows: MutableMapping[str, Any], batch: Sequence[ToolOutcome]) -> None:
        """The calls of a batch run at the same time, so none of its results is known to be later than another."""
        fresh: dict[str, Row] = {}
        stale: set[str] = set()
        returned = [dict(self._rows_in(outcome)) for outcome in batch]
        for found in returned:
            for key, row in found.items():
                if self.key and key in fresh and _disagree(fresh[key].get("value"), row.get("value")):
                    stale.add(key)
                fresh[key] = row
        for outcome, found in zip(batch, returned, strict=True):
            asked = key_of(self.key, outcome.input)
            if outcome.executed and self._makes_stale(outcome.name):  # One that failed may have done half of its work.
                stale.update({*rows, *fresh}.difference(found) if asked is None else {asked}.difference(found))
            elif found and asked is not None and asked not in found:
                stale.add(asked)
        rows.update(fresh)
        rows.update({key: Row() for key in sorted(stale) if key in rows})

    def _rows_in(self, outcome: ToolOutcome) -> Iterator[tuple[str, Row]]:
        if not (outcome.succeeded and self._is_source(outcome.name)):
            return
        for key, value in records_in(outcome, self.key).items():
            row = Row() if value is None else Row(value=value)
            if self._fields is not None and isinstance(value, dict):
                kept = {field: item for field, item in value.items() if field in self._fields}
                row = Row(value=kept, absent=sorted(self._fields.difference(value)))
            elif self._fields == frozenset() and value is not None:
                row = Row(value={}, absent=[])
            if not self._is_lookup(outcome.name):
                row["indirect"] = True
            is_too_large = len(json.dumps([key, row], separators=(",", ":"))) > self.max_bytes
            yield key, Row(too_large=True) if is_too_large else row


def _disagree(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return any(one[field] != other[field] for field in one.keys() & other.keys())
    return bool(one != other)


@checked
def records(
    name: _Name,
    *,
    tools: _SomeNames,
    key: _SomeNames | None = None,
    stale_after: _Names = (),
    max_bytes: _Bytes = 16_384,
) -> Records:
    """Keep what some tools return, so that a rule can test it, even after a summary.

    Args:
        name: What expressions and placeholders call a record.
        tools: The tools whose successful results are believed. A model that lacks a record is sent to the first.
        key: The field, or fields, that identify a record. A result without it is kept under the call's argument of
            that name. With no key, the latest result is kept.
        stale_after: Tools that change a record without returning it. After one has run, the record that its
            argument names is unknown, or all of them if it has no such argument.
        max_bytes: The most JSON to keep in a thread. Past it, the oldest records become unknown.

    Example:
        >>> records("order", tools=["get_order", "cancel_order"], key="order_id", stale_after="refund")
        <Records 'order' of get_order, cancel_order>
    """
    return Records(name, _listed(tools), [] if key is None else _listed(key), _listed(stale_after), max_bytes)
