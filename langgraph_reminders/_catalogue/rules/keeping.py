"""Bringing the rows of one kind up to date with a batch. When in doubt, forget more."""

import json
from collections.abc import Collection, Iterable, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import ToolMessage

from langgraph_reminders import Rows, ToolOutcome, fingerprint
from langgraph_reminders._catalogue.rules.keys import Mentions, key_of
from langgraph_reminders._catalogue.rules.kind import Kind
from langgraph_reminders._catalogue.rules.results import records_in
from langgraph_reminders._catalogue.rules.rows import (
    COVERAGE,
    Row,
    call_mark,
    coverage_of,
    disagree,
    has_own_key,
    record_rows,
    source_of,
)
from langgraph_reminders._catalogue.rules.wrappers import Unreadable, has_key
from langgraph_reminders._compat import deepagents

_ROOM_FOR_MARKS = 60
"""The bytes that a row's `source` and `listing` add to it."""


class Result(NamedTuple):
    """A call, and the records that it returned. They are `None` unless it is a source's readable success."""

    outcome: ToolOutcome
    records: dict[str, Row] | None


def rows_in(kind: Kind, outcome: ToolOutcome) -> dict[str, Row] | None:
    """Return a row for each record in a source's result, or `None` if it can't be read."""
    is_indirect = kind.is_indirect(outcome.name)
    try:
        found = records_in(outcome, kind, is_indirect=is_indirect)
    except Unreadable:
        return None
    return {key: _row(kind, key, value, is_indirect) for key, value in found.items()}


def _row(kind: Kind, key: str, value: Any, is_indirect: bool) -> Row:
    # A first record can't be looked up again, so it keeps the fields that a later rule may come to read.
    fields = None if kind.keeps_first else kind.fields
    row = Row(value=value)
    if fields is not None and isinstance(value, dict):
        kept = {field: item for field, item in value.items() if field in fields}
        row = Row(value=kept, absent=sorted(fields.difference(value)))
    elif fields == frozenset():
        row = Row(value={}, absent=[])
    if is_indirect:
        row["indirect"] = True
    if kind.key and not has_key(value, kind):
        row["has_no_key"] = True
    if _size(key, row) > kind.max_bytes - _ROOM_FOR_MARKS:
        return Row(too_large=True)
    return row


def _size(key: str, row: Row) -> int:
    return len(json.dumps([key, row], separators=(",", ":"), ensure_ascii=False).encode("utf-8", "replace"))


def newest(kind: Kind, found: Mapping[str, Row]) -> dict[str, Row]:
    """Return the last rows of a result: more than can be kept, so that the table still knows that it lost some."""
    taken: list[str] = []
    size = 0
    for key in reversed(list(found)):
        taken.append(key)
        size += _size(key, found[key])
        if size > 2 * kind.max_bytes:
            break
    return {key: found[key] for key in reversed(taken)}


class Keeper:
    """Applies one batch. Its calls ran at the same time, so none of their results is known to be later than another."""

    def __init__(self, kind: Kind, rows: MutableMapping[str, Any]) -> None:
        self._kind = kind
        self._rows = rows
        self._coverage = coverage_of(rows)

    def keep(self, results: Sequence[Result]) -> None:
        kind = self._kind
        reads = [result for result in results if kind.reads(result.outcome.name)]
        fresh = self._agreed(results)
        for result in reads:
            self._note_read(result, fresh)
        for key, row in fresh.items():
            if self._is_open(key):
                self._rows[key] = row
        self.keep_only_writes(results)  # Last, as any of these may have come after the reads.

    def keep_only_writes(self, results: Sequence[Result]) -> None:
        if not self._kind.keeps_first:
            for result in results:
                self._note_write(result)
        if self._coverage or COVERAGE in self._rows:
            self._rows[COVERAGE] = self._coverage

    def could_be_outdated(self, results: Sequence[Result]) -> bool:
        """Return whether a write may have come after any of these results, if their order isn't known."""
        if self._kind.keeps_first or not self._kind.look_ups:
            return False
        outcomes = [result.outcome for result in results]
        has_a_write = any(self._hides_a_write(one) or self._is_taken_for_a_write(one) for one in outcomes)
        return has_a_write or self._coverage.get("was_written", False)

    def _is_open(self, key: str) -> bool:
        return not self._kind.keeps_first or key not in self._rows or bool(self._rows[key].get("no_record"))

    def _agreed(self, results: Sequence[Result]) -> dict[str, Row]:
        """Return the batch's records. One that two results disagree about is unknown."""
        fresh: dict[str, Row] = {}
        disputed: set[str] = set()
        for outcome, records in results:
            marks = self._marks(outcome) if records else Row()
            for key, row in (records or {}).items():
                if key in fresh and disagree(fresh[key], row):
                    disputed.add(key)
                fresh[key] = row | marks
        # With `keep="first"`, neither was first, so the place stays open.
        return fresh | {key: Row(no_record=self._kind.keeps_first) for key in disputed}

    def _marks(self, outcome: ToolOutcome) -> Row:
        marks = Row(source=source_of(outcome.message))
        if self._kind.reads(outcome.name) and key_of(self._kind.key, outcome.input) is None:
            marks["listing"] = _listing_mark(outcome)
        return marks

    # Look-ups

    def _note_read(self, result: Result, fresh: Collection[str]) -> None:
        outcome = result.outcome
        if not outcome.executed and outcome.state != "output-denied":
            return  # It was cut off, so it is worth another try.
        self._coverage["tried"] = True
        if result.records is not None:
            self._coverage["looked_up"] = True

        asked = key_of(self._kind.key, outcome.input)
        if asked is None:
            self._note_listing(result, fresh)
        elif asked not in fresh and self._kind.is_look_up(outcome.name) and self._is_open(asked):
            self._note_no_record(result, asked)

    def _note_no_record(self, result: Result, key: str) -> None:
        before: Row = self._rows.get(key, Row(no_record=True))
        if not result.outcome.executed:  # Someone denied the call, which says nothing about the record.
            self._rows[key] = before | Row(tried=True)
        elif result.records is not None or self._kind.keeps_first:
            self._rows[key] = Row(tried=True, no_record=True)
        elif result.outcome.succeeded:  # There is a record, and we can't read it.
            self._rows[key] = Row(tried=True)
        else:  # The error may mean that the record is gone, so what we had of it is in doubt.
            self._rows[key] = Row(tried=True, no_record=before.get("no_record", False))

    def _note_listing(self, result: Result, fresh: Collection[str]) -> None:
        outcome = result.outcome
        if not outcome.succeeded:
            return
        self._coverage["listed_by"] = outcome.name
        self._coverage["has_gap"] = result.records is None
        if result.records is None or self._kind.keeps_first:
            return

        # A write may have deleted a record. If the call that listed it lists it no more, nothing is missing.
        mark = _listing_mark(outcome)
        for key, row in list(record_rows(self._rows)):
            if row.get("listing") == mark and "value" not in row and key not in fresh:
                del self._rows[key]
        asks_for_all = all(value is None for value in outcome.input.values())
        if asks_for_all and self._kind.is_look_up(outcome.name) and isinstance(self._rows, Rows):
            self._rows.is_whole = True  # Whatever the table had lost is in this result, if it still exists.

    # Writes

    def _note_write(self, result: Result) -> None:
        kind = self._kind
        outcome = result.outcome
        if self._hides_a_write(outcome):
            self._make_unknown([key for key, _ in record_rows(self._rows)])
            self._note_change(may_have_added="listed_by" in self._coverage or not kind.look_ups)
            return
        # A write that failed, was cancelled or has no result may have done its work all the same.
        may_have_run = outcome.executed or outcome.state == "output-error"
        if not (may_have_run and kind.may_write(outcome.name)):
            return

        mentions = kind.mentions(outcome.input)
        known = {key for key in mentions.named if key in self._rows and not self._rows[key].get("no_record")}
        self._make_unknown(self._touched(result, mentions))

        names_only_known = bool(mentions.named) and known.issuperset(mentions.named)
        has_lost_a_record = bool(kind.is_source(outcome.name)) and not (mentions.named and kind.look_ups)
        could_be_missed = "listed_by" in self._coverage or has_lost_a_record
        may_have_added = could_be_missed and not names_only_known and not result.records
        if self._is_taken_for_a_write(outcome):
            self._note_change(may_have_added=may_have_added)
        elif may_have_added and result.records is None:
            self._coverage["has_gap"] = True

    def _touched(self, result: Result, mentions: Mentions) -> list[str]:
        """Return the records that a write may have changed, other than those which it returned."""
        keys = [key for key in self._rows if key != COVERAGE and key not in (result.records or ())]
        if result.records is None or mentions.named or self._kind.makes_stale(result.outcome.name):
            certain = {key for key, row in record_rows(self._rows) if has_own_key(row)}
            return [key for key in keys if mentions.may_touch(key, certain)]
        if not self._kind.look_ups:  # A receipt doesn't change because a later call has its number for an amount.
            return []
        # It has made records, or listed some. But `merge(source=7, into=8)` returns only one of those that it changes.
        return list(filter(mentions.includes, keys))

    def _is_taken_for_a_write(self, outcome: ToolOutcome) -> bool:
        """A second source is taken for a write when it is given a key, and otherwise for a search."""
        kind = self._kind
        is_given_a_key = key_of(kind.key, outcome.input) is not None
        return kind.writes(outcome.name) or (kind.may_write(outcome.name) and is_given_a_key)

    def _hides_a_write(self, outcome: ToolOutcome) -> bool:
        """Return whether a write may have run inside this call, as in a subagent, where we don't see its arguments."""
        if outcome.delegated is not None:
            return any(map(self._kind.may_write, outcome.delegated))
        has_started = outcome.executed or deepagents.CANCELLED.match(outcome.text)
        return outcome.name == deepagents.SUBAGENT_TOOL and bool(has_started)

    def _note_change(self, *, may_have_added: bool) -> None:
        self._coverage.pop("tried", None)
        self._coverage["was_written"] = True
        if may_have_added:
            self._coverage["has_gap"] = True

    def _make_unknown(self, keys: Iterable[str]) -> None:
        for key in keys:
            row = self._rows[key]
            if row.get("no_record"):  # The write may have made it, so the look-up is worth another try.
                del self._rows[key]
            else:
                self._rows[key] = Row(listing=row["listing"]) if "listing" in row else Row()


def _listing_mark(outcome: ToolOutcome) -> str:
    return fingerprint(outcome.name, outcome.input)[:4]


def forget_results(kind: Kind, rows: Rows, results: Iterable[ToolMessage], *, deleted: bool) -> None:
    """Forget the records whose results were redacted or, if messages were `deleted`, are gone."""
    present = {call_mark(result): result for result in results}
    by_source: dict[str, list[str]] = {}
    for key, row in record_rows(rows):
        if "source" in row:
            by_source.setdefault(row["source"], []).append(key)

    for source, keys in by_source.items():
        if result := present.get(source.partition(":")[0]):
            is_lost = source != source_of(result)
        else:  # Deleting the first result must not make room for another.
            is_lost = deleted and not kind.keeps_first
        for key in keys if is_lost else ():
            rows[key] = Row()


def forget_tries(rows: Rows) -> None:
    """A look-up that gave nothing in an earlier turn is worth another try."""
    for key, row in list(rows.items()):
        if row.get("no_record"):
            del rows[key]
        elif row.pop("tried", False):
            rows[key] = row
