"""Declaring a kind of record, and reading what is known of it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from langchain_core.messages import ToolMessage
from pydantic import AfterValidator, Field, PlainValidator

from langgraph_reminders import Reminder, ReminderContext, ResultTable, Rows, ToolOutcome, fingerprint
from langgraph_reminders._catalogue.rules.fetch import Fetch, fetched, name_of
from langgraph_reminders._catalogue.rules.keeping import Keeper, Result, forget_results, forget_tries, newest, rows_in
from langgraph_reminders._catalogue.rules.keys import key_of
from langgraph_reminders._catalogue.rules.kind import Guarded, Kind
from langgraph_reminders._catalogue.rules.rows import Row, coverage_of, record_rows
from langgraph_reminders._catalogue.rules.syntax import KEYWORDS
from langgraph_reminders._support.arguments import checked
from langgraph_reminders._support.patterns import is_from_data
from langgraph_reminders._support.steps import Steps, run_sync
from langgraph_reminders.predicates._arguments import Tools, exact_names, name_test

BUILT_IN = ("args", "context", "now", "records")


def _listed(given: Any) -> list[Any]:
    items = given if isinstance(given, Collection) and not isinstance(given, str) else [given]
    names = [getattr(item, "name", item) for item in items]
    return sorted(names, key=str) if isinstance(given, set | frozenset) else names


def _names(given: object) -> object:
    if not all(isinstance(name, str) and name.strip() for name in _listed(given)):
        raise ValueError("a name or a list of names")
    return given


def _at_least_one(given: object) -> object:
    if not _listed(given):
        raise ValueError("at least one name")
    return given


def _free_word(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("a word such as 'order', for expressions to use")
    if name in (*BUILT_IN, *KEYWORDS):
        raise ValueError("a word that rules don't already use")
    return name


def _can_fetch(fetch: object) -> object:
    if not (callable(fetch) or name_of(fetch)):
        raise ValueError("a tool, its name or a function")
    return fetch


_Name = Annotated[str, AfterValidator(_free_word)]
_Names = Annotated[str | Collection[str], PlainValidator(_names)]
_SomeNames = Annotated[_Names, AfterValidator(_at_least_one)]
_Fetch = Annotated[Fetch, PlainValidator(_can_fetch)]


class Records(ResultTable):
    """The records of one kind. Make it with `records()`, and list it in the `using=` of each reminder that reads it."""

    converts_arguments = True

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
        # The model may call the same look-up. That is logged, and a replay goes by it.
        sources = list(dict.fromkeys(filter(None, [name_of(fetch), *tools])))
        self.declared = Kind(
            name=name,
            key=key,
            tools=sources,
            stale_after=stale_after,
            fetched_with=name_of(fetch),
            keeps_first=keeps_first,
            max_bytes=max_bytes,
            sees_artifacts=not is_from_data(),
        )
        self.kind = self.alias = name
        self.key = self.arguments = key
        self.fetch = fetch
        self.tolerates_gaps = keeps_first
        self._named_tools = [*tools, *stale_after]
        if isinstance(fetch, str):
            self._named_tools.append(fetch)

        # Another declaration, in another file or after a deployment, must not write to this one's rows.
        stored_as = f"records:{name}:{fingerprint(sorted(sources), key, sorted(stale_after), max_bytes)}"
        if keeps_first:
            stored_as += ":first"
        if not self.declared.sees_artifacts:
            stored_as += ":shown"
        super().__init__(stored_as, self._update, max_bytes=max_bytes)

    def __repr__(self) -> str:
        return f"<Records {self.alias!r} of {', '.join(self.declared.tools) or 'a function'}>"

    def __call__(self, ctx: ReminderContext) -> Any:
        """Return the record of the call that is being evaluated, or `None` if it is unknown."""
        return run_sync(self.row(ctx)).get("value")

    def all(self, ctx: ReminderContext) -> dict[str, Any]:
        """Return the known records by key, oldest first. `is_complete` says whether any are missing."""
        return {key: row["value"] for key, row in record_rows(self.rows(ctx)) if self._serves(row)}

    def is_complete(self, ctx: ReminderContext) -> bool:
        """Return whether the kind has been looked up, and every record that the tools have returned is still known."""
        rows = self.rows(ctx)
        coverage = coverage_of(rows)
        if not rows.is_whole or coverage.get("has_gap") or self.unknown(ctx):
            return False
        # Receipts have no look-up: before the first write, there are none.
        return coverage.get("looked_up", False) or not self.as_kept(ctx).look_ups or self._has_direct_row(rows)

    @checked
    def by(self, argument: _Names, *, alias: _Name | None = None) -> Self:
        """Return these records for a call that has their key in another argument, and under another name if given."""
        other = self._with(self.declared)
        other.arguments = _listed(argument)
        other.alias = alias or self.alias
        if len(other.arguments) != len(self.key):
            raise ValueError(f"by() needs an argument for each field of the key of {self.kind!r}, which is {self.key}.")
        return other

    # What a rule asks

    def for_rule(self, fields: Iterable[str] | None, guarded: Tools) -> Self:
        """Return these records for a rule that reads only `fields` of them, to test calls of the `guarded` tools."""
        read = None if fields is None else frozenset(fields)
        return self._with(replace(self.declared, fields=read, guarded=[Guarded(name_test(guarded), self.arguments)]))

    def as_kept(self, ctx: ReminderContext) -> Kind:
        """Return the kind with all that its readers add: every field that they read, and every tool that they guard."""
        return self.shared(ctx).declared

    def row(self, ctx: ReminderContext) -> Steps[Row]:
        """Return what is known of the call's record, fetching it if that is possible."""
        call = ctx.tool_request or ctx.tool_outcome
        key = key_of(self.arguments, call.input if call else {})
        if key is None:
            return Row()
        if self.fetch is not None and call and not ctx.dry_run:
            arguments = {field: call.input[argument] for field, argument in zip(self.key, self.arguments, strict=True)}
            return (yield from fetched(ctx, self.fetch, arguments, self.as_kept(ctx)))
        row: Row = self.rows(ctx).get(key, {})
        if "value" in row and not self._serves(row):
            return Row(tried=row.get("tried", False))
        return row

    def unknown(self, ctx: ReminderContext) -> dict[str, Row]:
        """Return the rows of the records that exist, or did, and are no longer known."""
        rows = record_rows(self.rows(ctx))
        return {key: row for key, row in rows if not (self._serves(row) or row.get("no_record"))}

    def _serves(self, row: Row) -> bool:
        """Return whether a row can answer this reader."""
        if "value" not in row:
            return False
        fields = self.declared.fields
        value = row["value"]
        if fields is None:
            return "absent" not in row
        present = set(value) if isinstance(value, dict) else set()
        # A write that returns `{"id": 7, "ok": true}` doesn't show that the order has no `frozen` field.
        if row.get("indirect") and not self.declared.keeps_first:
            return fields <= present
        # A row that was stored before a rule came to read another field can't answer that rule.
        return "absent" not in row or fields <= present.union(row["absent"])

    def _has_direct_row(self, rows: Rows) -> bool:
        """Rows that 0.3 stored have no coverage, and show by themselves that the look-up has answered."""
        return any("value" in row and not row.get("indirect") for _, row in record_rows(rows))

    # What the engine asks

    def used_by(self, reminder: Reminder) -> Self:
        if self.declared.guarded or "tool-call" not in reminder.targets:
            return self
        return self.for_rule(None, [need.removeprefix("tool:") for need in reminder.needs if need.startswith("tool:")])

    def joined(self, other: ResultTable) -> Self:
        assert isinstance(other, Records)
        ours = self.declared
        theirs = other.declared
        fields = None if ours.fields is None or theirs.fields is None else ours.fields | theirs.fields
        return self._with(replace(ours, fields=fields, guarded=[*ours.guarded, *theirs.guarded]))

    def tool_names(self) -> Sequence[str]:
        return exact_names(self._named_tools)

    def excerpt(self, outcome: ToolOutcome) -> Any:
        found = rows_in(self.declared, outcome) if self.declared.is_source(outcome.name) else None
        return found and newest(self.declared, found)

    def forget(self, rows: Rows, results: Callable[[], Mapping[str, ToolMessage]], *, deleted: bool) -> None:
        if rows:
            forget_results(self.declared, rows, results().values(), deleted=deleted)
            forget_tries(rows)

    def update_unordered(self, rows: Rows, batches: Sequence[Sequence[ToolOutcome]]) -> None:
        """A look-up in one branch may be listed after a write in another, though it ran before it."""
        kind = self.declared
        keeper = Keeper(kind, rows)
        unread = [Result(outcome, None) for batch in batches for outcome in batch]
        has_missed_calls = not rows.is_whole and not kind.keeps_first
        if has_missed_calls or keeper.could_be_outdated(unread):
            keeper.keep_only_writes(unread)
        else:
            super().update_unordered(rows, batches)

    def _update(self, rows: Rows, batch: Sequence[ToolOutcome]) -> None:
        Keeper(self.declared, rows).keep([Result(outcome, self._returned(outcome)) for outcome in batch])

    def _returned(self, outcome: ToolOutcome) -> dict[str, Row] | None:
        if not (outcome.succeeded and self.declared.is_source(outcome.name)):
            return None
        return self.excerpt_of(outcome) or rows_in(self.declared, outcome)

    def _with(self, kind: Kind) -> Self:
        other = copy(self)
        other.declared = kind
        other.update = other._update
        return other


@checked
def records(
    name: _Name,
    *,
    key: _SomeNames | None = None,
    fetch: _Fetch | None = None,
    tools: _SomeNames | None = None,
    stale_after: _Names = (),
    keep: Literal["latest", "first"] = "latest",
    max_bytes: Annotated[int, Field(ge=256, le=1_000_000)] = 16_384,
) -> Records:
    """Declare a kind of fact for rules to test. They fetch it when they need it, or go by what tools have returned.

    Args:
        name: What expressions and placeholders call a record.
        key: The field, or fields, that identify a record. A result without it is kept under the call's argument of
            that name. With no key, there is one record.
        fetch: The look-up: a tool, the name of one of the agent's, or a sync or async function of the key's fields.
            A rule calls it with the key from the call that it is testing, so the record is always current.
        tools: The tools whose successful results are kept, for what can't be asked again. A model that lacks a record
            is sent to the first that is not known to write.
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
    return Records(
        name,
        tools=_listed(tools or ()),
        key=_listed(key or ()),
        stale_after=_listed(stale_after),
        max_bytes=max_bytes,
        fetch=fetch,
        keeps_first=keep == "first",
    )
