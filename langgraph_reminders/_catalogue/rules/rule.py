"""Testing one call against a rule."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC
from typing import Any

from langgraph.errors import GraphBubbleUp

from langgraph_reminders import Objection, ReminderContext, ToolRequest
from langgraph_reminders._catalogue.rules.doubts import Doubt, Doubts
from langgraph_reminders._catalogue.rules.expression import Expression
from langgraph_reminders._catalogue.rules.rows import Row
from langgraph_reminders._catalogue.rules.store import BUILT_IN, Records
from langgraph_reminders._catalogue.rules.syntax import KNOWN, Use
from langgraph_reminders._catalogue.rules.template import Template
from langgraph_reminders._support.arguments import naming
from langgraph_reminders._support.names import tool_name, unknown
from langgraph_reminders._support.patterns import is_from_data, spending_time
from langgraph_reminders._support.plain import plain
from langgraph_reminders._support.steps import Skipped, Steps, settled
from langgraph_reminders.predicates._arguments import Tools, then

_HAS_ARGUMENT = re.compile(r"has\(\s*args\.(\w+)\s*\)")


class Rule:
    """What `tool_rule` declares.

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
        readable = [part for part in parts if isinstance(part, Template | Expression)]
        self.uses = [use for part in readable for use in part.uses]
        _check_roots(self.uses, aliases)
        self._final = final
        self._is_from_data = is_from_data()
        if self._is_from_data and any(use.path[0] == "context" for use in getattr(self._text, "uses", ())):
            raise ValueError("text: {context} is not allowed in text that is data, as a context may hold secrets.")

        needs_all_fields = runs_code or len(readable) < len(parts)
        # A rule that tests nothing only asks that a look-up was made, and its own tool can't undo that.
        guarded = () if require is None else tool
        self.kinds = [
            kind.for_rule(None if needs_all_fields else _fields_read(kind.alias, self.uses), guarded) for kind in kinds
        ]
        self._context_keys = {use.path[1] for use in self.uses if use.path[0] == "context"}
        self._optional_arguments = set(_HAS_ARGUMENT.findall(require)) if isinstance(require, str) else set()

        # A rule needs the call's own record of each kind, unless it reads that kind only as `records.NAME`.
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
        about = Doubts(ctx, call, rows)
        try:
            for kind in self._needed:
                rows[kind.alias] = yield from kind.row(ctx)
            with spending_time(ctx.name) if self._is_from_data else nullcontext():
                doubts = self._doubts_before_testing(about, rows)
                if not doubts and (yield from self._passes(ctx)):
                    return False
            # A look-up of this batch may bring the very record that the rule has missed.
            doubts = doubts or about.pending_look_ups(self._listed)
        except (GraphBubbleUp, Skipped):
            raise
        except Exception as error:
            doubts = [self._explained(ctx, about, error)]

        look_ups = [doubt.look_up for doubt in doubts if doubt.look_up]
        would_look_ups_do = len(look_ups) == len(doubts)
        ctx.objection = Objection(final=self._final and not doubts, waits_for=look_ups if would_look_ups_do else ())
        ctx.facts["doubt"] = " ".join(doubt.text for doubt in doubts)
        return True

    def text(self, ctx: ReminderContext) -> Any:
        """Return the rule's own text if the call breaks it, and otherwise why it could not be tested."""
        doubt = ctx.facts["doubt"]
        if doubt and self._test is not None:
            return doubt
        own = self._text(self._variables(ctx)) if isinstance(self._text, Template) else self._text(ctx)
        return then(own, lambda said: f"{said or ''} {doubt}".strip() or "This call breaks a rule.")

    def _doubts_before_testing(self, about: Doubts, rows: dict[str, Row]) -> list[Doubt]:
        unknown = [kind for kind in self._needed if "value" not in rows[kind.alias]]
        if unknown or self._test is None:
            return [about.unknown_record(kind, rows[kind.alias]) for kind in unknown]
        return about.races(self._needed, self._listed)

    def _passes(self, ctx: ReminderContext) -> Steps[bool]:
        if isinstance(self._test, Expression):
            return self._test(self._variables(ctx))
        return self._test is None or bool((yield from settled(self._test(ctx))))

    def _explained(self, ctx: ReminderContext, about: Doubts, error: Exception) -> Doubt:
        """A test that failed for want of facts is no error. The model is never shown an error's own words."""
        if not isinstance(error, TimeoutError):
            for kind in self._listed:
                if not kind.is_complete(ctx):
                    return about.incomplete_kind(kind, self.kinds)
            for kind in self._needed:
                # We don't know which fields a function reads. If a write or a search gave the record, it may lack one.
                row = ctx.facts["rows"].get(kind.alias, {})
                if row.get("indirect") and kind.declared.fields is None and not kind.declared.keeps_first:
                    return about.unknown_record(kind, row)
        ctx.report_error(error)
        tested = self._test.uses if isinstance(self._test, Expression) else self.uses
        read = sorted({use.path[1] for use in tested if use.path[0] == "args" and use.path[1:]})
        hint = f" Check that it gives {', '.join(map(tool_name, read))}, each of the right type." if read else ""
        return Doubt(
            f"A rule could not be checked for this call.{hint} If the call is right, it can't be done for now."
        )

    def _variables(self, ctx: ReminderContext) -> dict[str, Any]:
        assert ctx.tool_request is not None
        context = {key: value for key in self._context_keys if (value := ctx.context_value(key, ...)) is not ...}
        known = {kind.alias: list(kind.all(ctx).values()) for kind in self._listed}
        return {
            "args": plain(self._arguments(ctx.tool_request)),
            "context": plain(context),
            "now": ctx.now.astimezone(UTC),
            "records": {kind.alias: known[kind.alias] for kind in self._listed if kind.is_complete(ctx)},
            KNOWN: known,
            **{alias: row["value"] for alias, row in ctx.facts["rows"].items() if "value" in row},
        }

    def _arguments(self, call: ToolRequest) -> dict[str, Any]:
        """The tool's schema fills in `None` for an argument that is left out, and `has()` asks whether it was given."""
        left_out = {name for name in self._optional_arguments if call.input.get(name) is None}
        return {name: value for name, value in call.input.items() if name not in left_out}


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
