"""Testing one call against a rule, and saying what is in its way."""

import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from datetime import UTC
from typing import Any, NamedTuple

from langgraph.errors import GraphBubbleUp

from langgraph_reminders import Objection, ReminderContext, ToolRequest
from langgraph_reminders._catalogue.rules.expression import Expression
from langgraph_reminders._catalogue.rules.keys import key_of
from langgraph_reminders._catalogue.rules.rows import Row
from langgraph_reminders._catalogue.rules.store import BUILT_IN, Records
from langgraph_reminders._catalogue.rules.syntax import KNOWN, Use
from langgraph_reminders._catalogue.rules.template import Template, shown
from langgraph_reminders._support.arguments import naming
from langgraph_reminders._support.names import tool_name, unknown
from langgraph_reminders._support.patterns import is_from_data, spending_time
from langgraph_reminders._support.plain import plain
from langgraph_reminders._support.steps import Skipped, Steps, settled
from langgraph_reminders.predicates._arguments import Tools, then


class Doubt(NamedTuple):
    """Why a rule can't be tested, and the look-up that would help, if one would."""

    text: str
    look_up: str | None = None


class Rule:
    """
    Args:
        final: Whether a call that breaks it is to be given up.
        runs_code: Whether a function of the application's may read the records, so that all their fields are needed.
    """

    def __init__(
        self, tool: Tools, text: Any, require: Any, kinds: list[Records], *, final: bool, runs_code: bool
    ) -> None:
        aliases = [kind.alias for kind in kinds]
        if twice := {alias for alias in aliases if aliases.count(alias) > 1}:
            raise ValueError(f"using has two records called {min(twice)!r}. Give one an alias, with by().")
        with naming("text"):
            self._text = text if callable(text) else Template(text, [*BUILT_IN, *aliases])
        with naming("require"):
            self._test = Expression(require, [*BUILT_IN, *aliases]) if isinstance(require, str) else require
        parts = [part for part in (self._text, self._test) if part is not None]
        self.uses = [use for part in parts if isinstance(part, Template | Expression) for use in part.uses]
        _check_roots(self.uses, aliases)
        self._final = final
        self._is_from_data = is_from_data()
        if self._is_from_data and any(use.path[0] == "context" for use in getattr(self._text, "uses", ())):
            raise ValueError("text: {context} is not allowed in text that is data, as a context may hold secrets.")

        runs_code = runs_code or not all(isinstance(part, Template | Expression) for part in parts)
        # A rule that tests nothing only asks that a look-up was made, and its own tool can't undo that.
        guarded = () if require is None else tool
        self.kinds = [
            kind.for_rule(None if runs_code else _fields_read(kind.alias, self.uses), guarded) for kind in kinds
        ]
        self._context = {use.path[1] for use in self.uses if use.path[0] == "context"}
        self._optional = set(re.findall(r"has\(\s*args\.(\w+)\s*\)", require)) if isinstance(require, str) else set()
        listed = {use.path[1] for use in self.uses if use.path[0] == "records"}
        only_listed = listed - {use.path[0] for use in self.uses}
        self._listed = [kind for kind in self.kinds if kind.alias in listed]
        self._needed = [kind for kind in self.kinds if kind.alias not in only_listed]

    def stops(self, ctx: ReminderContext) -> Steps[bool]:
        """Return whether the call must not run, and leave the objection for the engine and the doubts for the text."""
        call = ctx.tool_request
        assert call is not None
        rows: dict[str, Row] = {}
        ctx.facts["rows"] = rows
        try:
            for kind in self._needed:
                rows[kind.alias] = yield from kind.row(ctx)
            with spending_time(ctx.name) if self._is_from_data else nullcontext():
                doubts = [doubt for kind in self._needed if (doubt := _gap(kind, rows[kind.alias], ctx, call))]
                doubts = doubts or list(self._races(ctx, call))[:1]
                if not doubts and (yield from self._passes(ctx)):
                    return False
        except (GraphBubbleUp, Skipped):
            raise
        except Exception as error:
            doubts = [self._explained(ctx, call, error)]
        look_ups = [doubt.look_up for doubt in doubts if doubt.look_up]
        ctx.objection = Objection(
            final=self._final and not doubts, waits_for=look_ups if len(look_ups) == len(doubts) else ()
        )
        ctx.facts["doubt"] = " ".join(doubt.text for doubt in doubts)
        return True

    def text(self, ctx: ReminderContext) -> Any:
        if ctx.facts["doubt"] and self._test is not None:
            return ctx.facts["doubt"]
        own = self._text(self._variables(ctx)) if isinstance(self._text, Template) else self._text(ctx)
        return then(own, lambda said: f"{said or ''} {ctx.facts['doubt']}".strip() or "This call breaks a rule.")

    def _passes(self, ctx: ReminderContext) -> Steps[bool]:
        if isinstance(self._test, Expression):
            return self._test(self._variables(ctx))
        return self._test is None or bool((yield from settled(self._test(ctx))))

    def _races(self, ctx: ReminderContext, call: ToolRequest) -> Iterator[Doubt]:
        """All calls of a batch are tested first, and then run at once. Two refunds could spend one balance."""
        read = [*((kind, call) for kind in self._needed), *((kind, None) for kind in self._listed)]
        for other in _batch(ctx) if self._test is not None else ():
            for kind, about in read if other.call_id != call.call_id else ():
                if kind.may_change(ctx, other, about):
                    yield Doubt(
                        f"Another call of this batch may change the {kind.kind} record. Make the calls one at a time."
                    )

    def _explained(self, ctx: ReminderContext, call: ToolRequest, error: Exception) -> Doubt:
        """A test that failed for want of facts is no error. The model is never shown an error's own words."""
        if not isinstance(error, TimeoutError):
            for kind in self._needed:
                if ctx.facts["rows"].get(kind.alias, {}).get("indirect"):
                    return _look_up(kind, call, _subject(kind, ctx, call))
            for kind in self._listed:
                if not kind.is_complete(ctx):
                    return _look_up(kind, call, f"the {kind.kind} record that this call relies on")
        ctx.report_error(error)
        tested = self._test.uses if isinstance(self._test, Expression) else self.uses
        read = sorted({use.path[1] for use in tested if use.path[0] == "args" and use.path[1:]})
        hint = f" Check that it gives {', '.join(map(tool_name, read))}, each of the right type." if read else ""
        return Doubt(
            f"A rule could not be checked for this call.{hint} If the call is right, it can't be done for now."
        )

    def _variables(self, ctx: ReminderContext) -> dict[str, Any]:
        assert ctx.tool_request is not None
        given = {key: value for key in self._context if (value := ctx.context_value(key, ...)) is not ...}
        known = {kind.alias: list(kind.all(ctx).values()) for kind in self._listed}
        # The tool's schema fills in `None` for an argument that is left out, and `has()` asks whether it was given.
        arguments = {
            name: one for name, one in ctx.tool_request.input.items() if one is not None or name not in self._optional
        }
        return {
            "args": plain(arguments),
            "context": plain(given),
            "now": ctx.now.astimezone(UTC),
            "records": {kind.alias: known[kind.alias] for kind in self._listed if kind.is_complete(ctx)},
            KNOWN: known,
            **{alias: row["value"] for alias, row in ctx.facts["rows"].items() if "value" in row},
        }


def _gap(kind: Records, row: Row, ctx: ReminderContext, call: ToolRequest) -> Doubt | None:
    """Say what to do if the call's record of this kind is unknown."""
    if "value" in row:
        return None
    if key_of(kind.arguments, call.input) is None:
        return Doubt(f"The call needs one string or number as its {' and its '.join(map(tool_name, kind.arguments))}.")
    if problem := row.get("problem") or (row.get("failed") and "gave no such record"):
        return Doubt(
            f"The look-up of {_subject(kind, ctx, call, in_full=True)} {problem}, so the call can't be checked."
        )
    if kind.fetch is not None:
        raise Skipped(f"is skipped: a dry run fetches nothing, and the log has no current {kind.kind} record")
    if row.get("too_large"):
        raise ValueError(f"A record of {kind.kind!r} is larger than max_bytes={kind.max_bytes}. Raise that limit.")
    return _look_up(kind, call, _subject(kind, ctx, call))


def _batch(ctx: ReminderContext) -> list[ToolRequest]:
    calls = ctx.last_assistant_message.tool_calls if ctx.last_assistant_message else []
    return [ToolRequest(name=call["name"], input=call["args"], call_id=call["id"] or "") for call in calls]


def _subject(kind: Records, ctx: ReminderContext, call: ToolRequest, *, in_full: bool = False) -> str:
    """Give the key only where it could be in doubt, as a small model copies a quotation instead of acting on it."""
    key = key_of(kind.arguments, call.input)
    is_plain = (
        not in_full
        and len(call.input) == len(kind.arguments)
        and all(not other.input or key_of(list(other.input), other.input) == key for other in _batch(ctx))
        and all(known == key for known in kind.rows(ctx))
    )
    keys = " and ".join(shown(call.input[argument]) for argument in kind.arguments)
    return f"the {kind.kind} record for {keys}" if keys and not is_plain else f"the {kind.kind} record"


def _look_up(kind: Records, call: ToolRequest, subject: str) -> Doubt:
    tool = next((tool for tool in kind.tools if tool != call.name), None)
    if tool is None:
        return Doubt(f"This call can't be checked, as {subject} is unknown and no tool looks it up.")
    return Doubt(f"First look up {subject} with {tool_name(tool)}.", tool)


def _fields_read(alias: str, uses: Sequence[Use]) -> set[str] | None:
    """Return the fields of a kind that a rule reads, or `None` if it uses a record whole."""
    names = {alias}
    for use in uses:
        if use.path[:2] == ("records", alias):
            if use.variable is None or use.method == "filter":
                return None
            names.add(use.variable)
    paths = [use.path for use in uses if use.path[0] in names]
    return {path[1] for path in paths} if all(path[1:] for path in paths) else None


def _check_roots(uses: Sequence[Use], aliases: Sequence[str]) -> None:
    for root, *fields in (use.path for use in uses):
        if root in ("context", "records") and not fields:
            raise ValueError(f"{root} is read one field at a time. Write {root}.NAME.")
        if root == "records" and fields[0] not in aliases:
            raise ValueError(f"{unknown('records', fields[0], aliases)} A rule reads those in its `using`.")
