"""Keeping what tools return, by key. A record that may be out of date is unknown."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from typing import Annotated, Any, Literal, Self

from langchain_core.messages import ToolMessage

from langgraph_reminders import Reminder, ReminderContext, ResultTable, Rows, ToolOutcome, ToolRequest, fingerprint
from langgraph_reminders._catalogue.rules.fetch import Fetch, fetched, name_of
from langgraph_reminders._catalogue.rules.keys import Mentions, key_of
from langgraph_reminders._catalogue.rules.results import Unreadable, records_in
from langgraph_reminders._catalogue.rules.rows import NO_RECORDS, Row, disagree, source_of
from langgraph_reminders._catalogue.rules.syntax import KEYWORDS
from langgraph_reminders._support.arguments import Must, checked, one_of
from langgraph_reminders._support.patterns import is_from_data
from langgraph_reminders._support.steps import Steps, run_sync
from langgraph_reminders.predicates._arguments import Tools, exact_names, name_test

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
_Fetch = Annotated[
    Fetch, Must("a tool, its name or a function", object, lambda fetch: callable(fetch) or name_of(fetch))
]
_Keep = Annotated[Literal["latest", "first"], one_of("latest", "first")]


class Records(ResultTable):
    """The records of one kind. Make it with `records()`, and list it in the `using=` of each reminder that reads it."""

    def __init__(
        self,
        name: str,
        tools: list[str],
        key: list[str],
        stale_after: list[str],
        max_bytes: int,
        fetch: Fetch | None,
        keeps_first: bool,
    ) -> None:
        self.kind = self.alias = name
        self.key = self.arguments = key
        self.fetch = fetch
        self.keeps_first = self.tolerates_gaps = keeps_first
        # What the model gets from the same look-up is logged, and a replay goes by that.
        self.tools = list(dict.fromkeys(filter(None, [name_of(fetch), *tools])))
        self._declared = [*tools, *stale_after, *([fetch] if isinstance(fetch, str) else [])]
        self._is_source = name_test(self.tools)
        self._is_lookup = name_test(self.tools[:1] + tools[:1])
        self._makes_stale = name_test(stale_after)
        self._sees_artifacts = not is_from_data()
        self._fields: frozenset[str] | None = None
        self._guarded: list[tuple[Callable[[str], object], list[str]]] | None = None
        # Another declaration, in another file or after a deployment, must not write to this one's rows.
        stored_as = f"records:{name}:{fingerprint(sorted(self.tools), key, sorted(stale_after), max_bytes)}"
        stored_as += ":first" * keeps_first + ":shown" * (not self._sees_artifacts)
        super().__init__(stored_as, self._update, max_bytes=max_bytes)

    def __repr__(self) -> str:
        return f"<Records {self.alias!r} of {', '.join(self.tools) or 'a function'}>"

    def __call__(self, ctx: ReminderContext) -> Any:
        """Return the record of the call that is being evaluated, or `None` if it is unknown."""
        return run_sync(self.row(ctx)).get("value")

    def all(self, ctx: ReminderContext) -> dict[str, Any]:
        """Return the known records by key, oldest first. `is_complete` says whether any are missing."""
        return {key: row["value"] for key, row in self.rows(ctx).items() if self._serves(row)}

    def is_complete(self, ctx: ReminderContext) -> bool:
        """Return whether the kind has been looked up, and every record that the tools have returned is still known."""
        rows = self.rows(ctx)
        # Where only the guarded tool makes these records, there is nothing to look up before its first call.
        needs_look_up = not all(self.shared(ctx)._is_guarded(tool) for tool in self.tools)
        if needs_look_up and all(row.get("no_record") and row.get("failed") for row in rows.values()):
            return False
        return rows.is_whole and all(self._serves(row) or row.get("no_record") for row in rows.values())

    @checked
    def by(self, argument: _Names, *, alias: _Name | None = None) -> Self:
        """Return these records for a call that has their key in another argument, and under another name if given."""
        other = self._copy()
        other.arguments = _listed(argument)
        other.alias = alias or self.alias
        if len(other.arguments) != len(self.key):
            raise ValueError(f"by() needs an argument for each field of the key of {self.kind!r}, which is {self.key}.")
        return other

    # What a rule asks

    def for_rule(self, fields: Iterable[str] | None, guarded: Tools) -> Self:
        """Return these records for a rule that reads only `fields` of them, to test calls of the `guarded` tools."""
        other = self._copy()
        other._fields = None if fields is None else frozenset(fields)
        other._guarded = [(name_test(guarded), self.arguments)]
        return other

    def row(self, ctx: ReminderContext) -> Steps[Row]:
        """Return what is known of the call's record, fetching it if that is possible."""
        call = ctx.tool_request or ctx.tool_outcome
        key = key_of(self.arguments, call.input if call else {})
        if key is None:
            return Row()
        if self.fetch is not None and call and not ctx.dry_run:
            arguments = {field: call.input[argument] for field, argument in zip(self.key, self.arguments, strict=True)}
            return (yield from fetched(ctx, self.fetch, arguments, lambda outcome: self._looked_up(outcome, key)))
        row: Row = self.rows(ctx).get(key, {})
        return row if "value" not in row or self._serves(row) else Row()

    def may_change(self, ctx: ReminderContext, other: ToolRequest, call: ToolRequest | None) -> bool:
        """Return whether another call of the batch may change the record of `call`, or with `None`, any record."""
        shared = self.shared(ctx)
        if self.keeps_first or not (shared._may_write(other.name) or (call is None and self._is_source(other.name))):
            return False
        key = None if call is None else key_of(self.arguments, call.input)
        if key is None:
            return True
        # A guarded call is stopped unless its own record is known, so its key is no alias.
        known = shared._mentions(other.input).named if shared._is_guarded(other.name) else self.rows(ctx)
        return bool(shared._touched(other.input, [key], known))

    def _serves(self, row: Row) -> bool:
        """A row that was stored before a rule came to read another field can't answer that rule."""
        if "absent" not in row:
            return "value" in row
        return self._fields is not None and self._fields <= {*row["value"], *row["absent"]}

    # What the engine asks

    def used_by(self, reminder: Reminder) -> Self:
        if self._guarded is not None or "tool-call" not in reminder.targets:
            return self
        return self.for_rule(None, [need.removeprefix("tool:") for need in reminder.needs if need.startswith("tool:")])

    def joined(self, other: ResultTable) -> Self:
        assert isinstance(other, Records)
        both = self._copy()
        both._fields = None if self._fields is None or other._fields is None else self._fields | other._fields
        both._guarded = [*(self._guarded or ()), *(other._guarded or ())]
        return both

    def tool_names(self) -> Sequence[str]:
        return exact_names(self._declared)

    def excerpt(self, outcome: ToolOutcome) -> Any:
        return self._rows_in(outcome) if self._is_source(outcome.name) else None

    def forget(self, rows: Rows, results: Callable[[], Mapping[str, ToolMessage]], *, deleted: bool) -> None:
        sourced = {key: row["source"] for key, row in rows.items() if "source" in row}
        present = {source_of(id): result for id, result in results().items()} if sourced else {}
        for key, source in sourced.items():
            result = present.get(source.partition(":")[0])
            is_gone = deleted and result is None and not self.keeps_first
            if is_gone or (result is not None and source != source_of(result.tool_call_id, result.text)):
                rows[key] = Row(failed=True) if self.keeps_first else Row()
        for key, row in rows.items():  # A look-up that failed in an earlier turn is worth another try.
            if row.get("failed") and row.get("no_record"):
                del rows[key]
            elif row.get("failed") and not self.keeps_first:
                rows[key] = Row()

    def _copy(self) -> Self:
        other = copy(self)
        other.update = other._update
        return other

    # Keeping the rows

    def _update(self, rows: Rows, batch: Sequence[ToolOutcome]) -> None:
        """The calls of a batch run at the same time, so none of its results is known to be later than another."""
        fresh: dict[str, Row] = {}
        stale: set[str] = set()
        returned = [self._returned(outcome, rows) for outcome in batch]
        for found in returned:
            for key, row in found.items():
                if key in fresh and (self.key or self.keeps_first) and disagree(fresh[key], row):
                    stale.add(key)
                fresh[key] = row

        if self.keeps_first:
            is_open = {key for key in fresh if key not in stale and (key not in rows or rows[key].get("no_record"))}
            rows.update({key: fresh[key] for key in is_open})
            return
        for outcome, found in zip(batch, returned, strict=True):
            stale |= self._made_stale(outcome, {key for key in found if "value" in found[key]}, rows, fresh)
        rows.update(fresh)
        rows.update({key: Row() for key in sorted(stale) if key in rows and "value" in rows[key]})

    def _made_stale(self, outcome: ToolOutcome, returned: set[str], rows: Rows, fresh: Mapping[str, Row]) -> set[str]:
        """Return the records that a call may have changed, other than those which it returned."""
        if any(map(self._may_write, outcome.delegated or ())):
            return {*rows, *fresh}
        # A write that failed, was cancelled or has no result may have done its work all the same.
        may_have_run = outcome.executed or outcome.state == "output-error"
        if not (may_have_run and self._may_write(outcome.name)):
            return set()
        if returned and not self._makes_stale(outcome.name) and not self._mentions(outcome.input).named:
            return set()  # It has made new records, or listed some.
        keys = {*rows, *fresh} - {NO_RECORDS}
        return self._touched(outcome.input, keys, keys) - returned

    def _touched(self, arguments: Mapping[str, Any], keys: Iterable[str], known: Collection[str]) -> set[str]:
        mentions = self._mentions(arguments)
        unknown = [key for key in mentions.named if key not in known]
        return {
            key for key in keys if not mentions.named or mentions.includes(key) or mentions.could_mean(key, unknown)
        }

    def _mentions(self, arguments: Mapping[str, Any]) -> Mentions:
        return Mentions(arguments, [self.key, *(naming for _, naming in self._guarded or ())])

    def _is_guarded(self, tool: str) -> bool:
        return any(test(tool) for test, _ in self._guarded or ())

    def _may_write(self, tool: str) -> bool:
        is_other_source = self._is_source(tool) and not self._is_lookup(tool)
        return bool(self._makes_stale(tool) or is_other_source or self._is_guarded(tool))

    def _returned(self, outcome: ToolOutcome, rows: Rows) -> dict[str, Row]:
        if not (outcome.executed and self._is_source(outcome.name)):
            return {}
        asked = key_of(self.key, outcome.input)
        found = (self.excerpt_of(outcome) or self._rows_in(outcome)) if outcome.succeeded else {}
        if found is None:  # It can't be read, so there may be records that we don't know of.
            rows.is_whole &= asked is not None or self.keeps_first
            return {} if asked is None else {asked: Row(failed=True, no_record=self.keeps_first)}
        source = source_of(outcome.message.tool_call_id, outcome.message.text)
        found = {key: Row(**row, source=source) if "value" in row else row for key, row in found.items()}
        if asked is not None and asked not in found and (outcome.succeeded or not self._may_write(outcome.name)):
            was_known = asked in rows and not rows[asked].get("no_record")
            found[asked] = Row(failed=True, no_record=not was_known)
        return found or ({NO_RECORDS: Row(no_record=True)} if outcome.succeeded else {})

    def _rows_in(self, outcome: ToolOutcome) -> dict[str, Row] | None:
        try:
            found = records_in(outcome, self.key, self.kind, self._fields or (), artifacts=self._sees_artifacts)
        except Unreadable:
            return None
        is_direct = self._is_lookup(outcome.name)
        return {key: self._row(key, value, is_direct) for key, value in found.items() if value is not None}

    def _row(self, key: str, value: Any, is_direct: object) -> Row:
        row = Row(value=value)
        if self._fields is not None and isinstance(value, dict):
            kept = {field: item for field, item in value.items() if field in self._fields}
            row = Row(value=kept, absent=sorted(self._fields.difference(value)))
        elif self._fields == frozenset():
            row = Row(value={}, absent=[])
        if not is_direct:
            row["indirect"] = True
        is_too_large = len(json.dumps([key, row], separators=(",", ":"))) > self.max_bytes - 30
        return Row(too_large=True) if is_too_large else row

    def _looked_up(self, outcome: ToolOutcome, key: str) -> Any:
        found = records_in(outcome, self.key, self.kind, self._fields or ())
        # The look-up may spell the key its own way, as in "AB1" for "ab1".
        mentions = Mentions(outcome.input, [self.key])
        return found[key] if key in found else next((found[own] for own in found if mentions.includes(own)), None)


@checked
def records(
    name: _Name,
    *,
    key: _SomeNames | None = None,
    fetch: _Fetch | None = None,
    tools: _SomeNames | None = None,
    stale_after: _Names = (),
    keep: _Keep = "latest",
    max_bytes: _Bytes = 16_384,
) -> Records:
    """Declare a kind of fact for rules to test. They fetch it when they need it, or go by what tools have returned.

    Args:
        name: What expressions and placeholders call a record.
        key: The field, or fields, that identify a record. A result without it is kept under the call's argument of
            that name. With no key, there is one record.
        fetch: The look-up: a tool, the name of one of the agent's, or a sync or async function of the key's fields.
            A rule calls it with the key from the call that it is testing, so the record is always current.
        tools: The tools whose successful results are kept, for what can't be asked again. A model that lacks a record
            is sent to the first.
        stale_after: Tools that change a record, besides those which a rule guards with it. After either kind has run,
            the records that it may have touched are unknown.
        keep: `"first"` keeps the first good result for good, which is how to say who the customer is.
        max_bytes: The most JSON to keep in a thread. Past it, the oldest records become unknown.

    Example:
        >>> records("order", key="order_id", fetch="get_order")
        <Records 'order' of get_order>
    """
    if fetch is None and tools is None:
        raise ValueError("records(): give fetch=, the look-up that a rule calls, or tools=, whose results are kept.")
    if fetch is not None and is_from_data():
        raise ValueError("records(): fetch is not allowed in text that is data, as it would call the agent's tools.")
    if fetch is not None and keep == "first":
        raise ValueError("records(): keep='first' is for what a tool returned in the thread, so leave out fetch.")
    listed = [[] if names is None else _listed(names) for names in (tools, key, stale_after)]
    return Records(name, listed[0], listed[1], listed[2], max_bytes, fetch, keep == "first")
