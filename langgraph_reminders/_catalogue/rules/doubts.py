"""Why a rule can't be tested on a call, and what the model can do about it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from langgraph_reminders import ReminderContext, ToolRequest
from langgraph_reminders._catalogue.rules.keys import key_of
from langgraph_reminders._catalogue.rules.kind import Kind
from langgraph_reminders._catalogue.rules.rows import Row, coverage_of, has_own_key, record_rows
from langgraph_reminders._catalogue.rules.store import Records
from langgraph_reminders._catalogue.rules.template import shown
from langgraph_reminders._compat.deepagents import SUBAGENT_TOOL
from langgraph_reminders._support.names import tool_name
from langgraph_reminders._support.steps import Skipped
from langgraph_reminders.predicates._arguments import name_test

_MAX_KEYS_NAMED = 5


class Doubt(NamedTuple):
    """Why a rule can't be tested, and the look-up that would help, if one would."""

    text: str
    look_up: str | None = None


class Doubts:
    """The doubts about one call. `rows` has what is known of its own records, by their aliases."""

    def __init__(self, ctx: ReminderContext, call: ToolRequest, rows: Mapping[str, Row]) -> None:
        self._rows = rows
        self._ctx = ctx
        self._call = call

    @cached_property
    def _batch(self) -> list[ToolRequest]:
        reply = self._ctx.last_assistant_message
        calls = reply.tool_calls if reply else []
        return [ToolRequest(name=call["name"], input=call["args"], call_id=call["id"] or "") for call in calls]

    @cached_property
    def _others(self) -> list[ToolRequest]:
        return [other for other in self._batch if other.call_id != self._call.call_id]

    # Records that are unknown

    def unknown_record(self, records: Records, row: Row) -> Doubt:
        """Say what to do about the call's own record."""
        if key_of(records.arguments, self._call.input) is None:
            arguments = " and its ".join(map(tool_name, records.arguments))
            return Doubt(f"The call needs one string or number as its {arguments}.")
        if "problem" in row or row.get("tried"):
            problem = row.get("problem", "gave no such record")
            return Doubt(f"The look-up of {self._in_full(records)} {problem}, so the call can't be checked.")
        if records.fetch is not None:
            raise Skipped(f"is skipped: a dry run fetches nothing, and the log has no current {records.kind} record")
        if row.get("too_large"):
            limit = records.max_bytes
            raise ValueError(f"A record of {records.kind!r} is larger than max_bytes={limit}. Raise that limit.")

        is_stored = key_of(records.arguments, self._call.input) in records.rows(self._ctx)
        if records.declared.keeps_first and is_stored and not row.get("no_record"):
            return Doubt(f"This call can't be checked, as the first {records.kind} record was removed.")
        subject = f"the {records.kind} record" if self._is_key_plain(records) else self._in_full(records)
        return self._look_up(records, subject)

    def incomplete_kind(self, records: Records, kinds: Sequence[Records]) -> Doubt:
        """Say what to do about `records.NAME`. Each look-up is asked for once, until something changes."""
        coverage = coverage_of(records.rows(self._ctx))
        look_ups = records.as_kept(self._ctx).look_ups
        lister = coverage.get("listed_by")
        relied_on = f"the {records.kind} record that this call relies on"
        if lister and not coverage.get("tried"):
            return self._look_up(records, relied_on, [lister])

        unknown = records.unknown(self._ctx)
        untried = [key for key, row in unknown.items() if not (row.get("tried") or row.get("too_large"))]
        if untried and records.key and lister not in look_ups and not records.declared.keeps_first:
            keys = ", ".join(map(shown, untried[:_MAX_KEYS_NAMED]))
            return self._look_up(records, f"the {records.kind} record for {keys}")
        # A kind may list only writes, such as the changes made so far. The rule's other `kinds` can show that.
        others = [other.as_kept(self._ctx) for other in kinds if other.name != records.name]
        is_a_write = any(kind.is_source(tool) and kind.may_write(tool) for kind in others for tool in look_ups)
        if not (coverage.get("tried") or is_a_write):
            return self._look_up(records, relied_on)
        return Doubt(f"This call can't be checked, as the look-ups have not given all of the {records.kind} records.")

    def pending_look_ups(self, listed: Sequence[Records]) -> list[Doubt]:
        """Return a doubt if the batch also looks up a kind that the rule reads as a list."""
        for records in listed:
            if tool := self._reader_in_batch(records):
                return [Doubt(f"First look up the {records.kind} record with {tool_name(tool)}.", tool)]
        return []

    def _look_up(self, records: Records, subject: str, tools: Sequence[str] = ()) -> Doubt:
        tools = tools or records.as_kept(self._ctx).look_ups
        tool = next((tool for tool in tools if tool != self._call.name and self._can_call(tool)), None)
        if tool is None:
            return Doubt(f"This call can't be checked, as {subject} is unknown and no tool looks it up.")
        # If the model has sent a look-up of its own choice, wait for that one, so that it runs.
        return Doubt(f"First look up {subject} with {tool_name(tool)}.", self._reader_in_batch(records) or tool)

    def _reader_in_batch(self, records: Records) -> str | None:
        kind = records.as_kept(self._ctx)
        return next((other.name for other in self._others if kind.reads(other.name)), None)

    def _can_call(self, tool: str) -> bool:
        offered = self._ctx.available_tools
        return not offered or self._ctx.find_tool(tool) is not None or any(map(name_test(tool), offered))

    def _in_full(self, records: Records) -> str:
        keys = " and ".join(shown(self._call.input[argument]) for argument in records.arguments)
        return f"the {records.kind} record for {keys}" if keys else f"the {records.kind} record"

    def _is_key_plain(self, records: Records) -> bool:
        """Return whether the key can go unsaid. A small model copies a quotation instead of acting on it."""
        key = key_of(records.arguments, self._call.input)
        return (
            len(self._call.input) == len(records.arguments)
            and all(key_of(list(other.input), other.input) == key for other in self._batch if other.input)
            and all(known == key for known, _ in record_rows(records.rows(self._ctx)))
        )

    # Calls that would run at the same time

    def races(self, needed: Sequence[Records], listed: Sequence[Records]) -> list[Doubt]:
        """All calls of a batch are tested first, and then run at once. Two refunds could spend one balance."""
        kinds = [records.as_kept(self._ctx) for records in (*needed, *listed)]
        for other in self._others:
            is_look_up = any(kind.is_look_up(other.name) for kind in kinds)
            raced = [records for records in needed if self._may_change_own(records, other, is_look_up)]
            raced += [records for records in listed if self._may_write(records.as_kept(self._ctx), other)]
            if raced:
                name = raced[0].kind
                text = f"Another call of this batch may change the {name} record. Make the calls one at a time."
                # A source that may just as well be a search can go first.
                return [Doubt(text, other.name if raced[0].as_kept(self._ctx).reads(other.name) else None)]
        return []

    def _may_write(self, kind: Kind, other: ToolRequest) -> bool:
        is_a_subagent = other.name == SUBAGENT_TOOL and self._is_of_the_batch
        return not kind.keeps_first and (kind.may_write(other.name) or is_a_subagent)

    def _may_change_own(self, records: Records, other: ToolRequest, is_look_up: bool) -> bool:
        kind = records.as_kept(self._ctx)
        key = key_of(records.arguments, self._call.input)
        assert key is not None
        mentions = kind.mentions(other.input)
        if not self._may_write(kind, other):
            # With `fetch`, nobody has had to list the writes. So any call about the same record may be one.
            could_be_unlisted = records.fetch is not None and not is_look_up and self._is_of_the_batch
            return could_be_unlisted and bool(kind.key) and mentions.names(key)

        certain = {known for known, row in record_rows(records.rows(self._ctx)) if has_own_key(row)}
        if has_own_key(self._rows[records.alias]):
            certain.add(key)
            if kind.is_guarded(other.name):  # If its key is an alias, its own rule finds that out, and stops the batch.
                certain.update(mentions.named)
        return mentions.may_touch(key, certain)

    @property
    def _is_of_the_batch(self) -> bool:
        """A call that another tool makes is not, and that tool is no rival to it."""
        return len(self._others) < len(self._batch)
