"""A rule about a call, tested against what tools have returned."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from datetime import UTC
from itertools import takewhile
from typing import Annotated, Any, Literal

from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from langgraph_reminders import (
    Predicate,
    Reminder,
    ReminderContext,
    ToolRequest,
    fingerprint,
    reminder,
)
from langgraph_reminders._catalogue.rules.expression import Expression
from langgraph_reminders._catalogue.rules.results import key_of, plain
from langgraph_reminders._catalogue.rules.store import BUILT_IN, Records
from langgraph_reminders._catalogue.rules.syntax import KNOWN, Use
from langgraph_reminders._catalogue.rules.template import Template, shown
from langgraph_reminders._support.arguments import Must, checked, naming, source
from langgraph_reminders._support.names import unknown
from langgraph_reminders._support.patterns import is_from_data, spending_time
from langgraph_reminders._support.steps import Skipped, Steps, settled, start
from langgraph_reminders.prebuilt._build import build, named, tool_name
from langgraph_reminders.predicates import tool_requested
from langgraph_reminders.predicates._arguments import Test, Tools, then

_LOOK_UP = "First look up"
_Using = Annotated[
    Records | Collection[Records],
    Must(
        "a list of what records() returns",
        Records | Collection,
        lambda given: isinstance(given, Records) or all(isinstance(item, Records) for item in given),
    ),
]
_Require = Annotated[str | Test, Must("an expression in CEL, or a function of the context", (str, Callable))]


@checked
def tool_rule(
    tool: Tools,
    text: Any,
    *,
    require: _Require | None = None,
    using: _Using = (),
    enforce: Literal["advise", "deny", "ask"] = "deny",
    **options: Any,
) -> Reminder:
    """Stop each call of `tool` that breaks a rule, or whose records have not been looked up.

    Args:
        tool: The tools that the rule is about.
        text: What the model is told of a call that breaks it. `{args.order_id}`, `{order.status}`, `{context.plan}`
            and `{now}` are filled in, quoted as data. It may also be a function of the context.
        require: What must be true of a call: a function of the context, or an expression in CEL over `args`, each
            record by its name, `records.NAME` for all of a kind, `context` and `now`. Without it, the rule is that the
            records are known.
        using: The records that it reads.
        enforce: As in `reminder()`.
        **options: Those of `reminder()`, and `when=` to apply the rule to only some calls.

    Example:
        >>> tool_rule("refund", "{args.amount} is over the limit of 500.", require="args.amount <= 500").targets
        ('tool-call',)
    """
    kinds = [using] if isinstance(using, Records) else list(using)
    when = options.get("when")
    declared = source([text, require, when, [(kind.alias, kind.arguments) for kind in kinds]])
    name = options.get("name") or named("rule", tool, fingerprint(declared)[:8])
    checked_text = reminder(text, name=name).text
    with naming(f"Reminder {name!r}"):
        if require is None and not kinds:
            raise ValueError("it would never stop a call. Give it require=, using= or both.")
        if "target" in options:
            raise ValueError("a rule is always about a call. Leave out target.")
        runs_code = when is not None and not (isinstance(when, Predicate) and not when._functions)
        rule = _Rule(checked_text, require, kinds, runs_code=runs_code)
        _check_arguments(tool, rule.uses)
    test = " ".join(require.split()) if isinstance(require, str) else source(require)
    label = "<lacks a record>" if require is None else f"<breaks {test}>"
    stops = Predicate(lambda ctx: start(rule.stops(ctx)), label=label)
    if isinstance(require, Predicate):
        stops._inherit(require)
    settings: dict[str, Any] = {"name": name, "target": "tool-call", "enforce": enforce, "using": rule.kinds}
    return build("", {**options, "text": rule.text}, when=tool_requested(tool), found=stops, **settings)


class _Rule:
    def __init__(self, text: Any, require: Any, kinds: list[Records], *, runs_code: bool) -> None:
        aliases = [kind.alias for kind in kinds]
        if twice := {alias for alias in aliases if aliases.count(alias) > 1}:
            raise ValueError(f"using has two records called {min(twice)!r}. Give one an alias, with by().")
        with naming("text"):
            self._text = text if callable(text) else Template(text, [*BUILT_IN, *aliases])
        with naming("require"):
            self._test = Expression(require, [*BUILT_IN, *aliases]) if isinstance(require, str) else require
        parts = [part for part in (self._text, self._test) if part is not None]
        self.uses = [use for part in parts if isinstance(part, Template | Expression) for use in part.uses]
        runs_code = runs_code or not all(isinstance(part, Template | Expression) for part in parts)
        _check_roots(self.uses, aliases)
        self._is_from_data = is_from_data()
        if self._is_from_data and any(use.path[0] == "context" for use in getattr(self._text, "uses", ())):
            raise ValueError("text: {context} is not allowed in text that is data, as a context may hold secrets.")
        self.kinds = [kind.reading(None if runs_code else _fields_read(kind.alias, self.uses)) for kind in kinds]
        self._context = {use.path[1] for use in self.uses if use.path[0] == "context"}
        listed = {use.path[1] for use in self.uses if use.path[0] == "records"}
        self._listed = [kind for kind in self.kinds if kind.alias in listed]
        listed -= {use.path[0] for use in self.uses}
        self._needed = [kind for kind in self.kinds if kind.alias not in listed]

    def stops(self, ctx: ReminderContext) -> Steps[bool]:
        """Return whether the call must not run, and leave the verdict for the framing and the text."""
        call = ctx.tool_request
        assert call is not None
        gaps: list[str] = []
        try:
            with spending_time(ctx.name) if self._is_from_data else nullcontext():
                gaps = [gap for kind in self._needed if (gap := _gap(kind, ctx, call))]
                doubt = " ".join(gaps) or self._race(ctx, call)
                if not doubt and (yield from self._passes(ctx)):
                    return False
        except (GraphBubbleUp, Skipped):
            raise
        except Exception as error:
            doubt = self._explained(ctx, call, error)
        verdict = "unknown" if doubt.startswith(_LOOK_UP) else "unchecked" if doubt else "broken"
        ctx.facts.update(verdict=verdict, doubt=doubt, gaps=gaps or [doubt])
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

    def _race(self, ctx: ReminderContext, call: ToolRequest) -> str:
        """All calls of a batch are tested before any runs, so two refunds could spend one balance."""
        read = [*((kind, call) for kind in self._needed), *((kind, None) for kind in self._listed)]
        for earlier in _earlier_calls(ctx, call) if read and self._test is not None else ():
            if changed := next((kind.kind for kind, subject in read if kind.may_change(earlier, subject)), None):
                return f"An earlier call of this batch may change the {changed} record. Make the calls one at a time."
        return ""

    def _explained(self, ctx: ReminderContext, call: ToolRequest, error: Exception) -> str:
        """A test that failed for want of facts is no error. The model is never shown an error's own words."""
        if not isinstance(error, TimeoutError):
            for kind in self._needed:
                if kind.row(ctx).get("indirect"):
                    return _look_up(kind, call, _subject(kind, ctx, call))
            for kind in self._listed:
                if not kind.is_complete(ctx):
                    return _look_up(kind, call, f"the {kind.kind} record that this call relies on")
        ctx.report_error(error)
        tested = self._test.uses if isinstance(self._test, Expression) else self.uses
        read = sorted({use.path[1] for use in tested if use.path[0] == "args" and use.path[1:]})
        hint = f" Check that it gives {', '.join(map(tool_name, read))}, each of the right type." if read else ""
        return f"A rule could not be checked for this call.{hint} If the call is right, it can't be done for now."

    def _variables(self, ctx: ReminderContext) -> dict[str, Any]:
        assert ctx.tool_request is not None
        given = {key: value for key in self._context if (value := ctx.context_value(key, ...)) is not ...}
        known = {kind.alias: list(kind.all(ctx).values()) for kind in self._listed}
        return {
            "args": plain(ctx.tool_request.input),
            "context": plain(given),
            "now": ctx.now.astimezone(UTC),
            "records": {kind.alias: known[kind.alias] for kind in self._listed if kind.is_complete(ctx)},
            KNOWN: known,
            **{kind.alias: value for kind in self._needed if (value := kind(ctx)) is not None},
        }


def _gap(kind: Records, ctx: ReminderContext, call: ToolRequest) -> str | None:
    """Say what to do if the call's record of this kind is unknown."""
    if key_of(kind.arguments, call.input) is None:
        return f"The call needs one string or number as its {' and its '.join(map(tool_name, kind.arguments))}."
    row = kind.row(ctx)
    if row.get("too_large"):
        raise ValueError(f"A record of {kind.kind!r} is larger than max_bytes={kind.max_bytes}. Raise that limit.")
    return None if "value" in row else _look_up(kind, call, _subject(kind, ctx, call))


def _earlier_calls(ctx: ReminderContext, call: ToolRequest) -> Iterable[ToolRequest]:
    batch = ctx.last_assistant_message.tool_calls if ctx.last_assistant_message else []
    for earlier in takewhile(lambda other: (other["id"] or "") != call.call_id, batch):
        yield ToolRequest(name=earlier["name"], input=earlier["args"], call_id=earlier["id"] or "")


def _subject(kind: Records, ctx: ReminderContext, call: ToolRequest) -> str:
    """Give the key only where it could be in doubt, as a small model copies a quotation instead of acting on it."""
    batch = ctx.last_assistant_message.tool_calls if ctx.last_assistant_message else []
    key = key_of(kind.arguments, call.input)
    is_plain = (
        len(call.input) == len(kind.arguments)
        and all(not other["args"] or key_of(list(other["args"]), other["args"]) == key for other in batch)
        and all(known == key for known in kind.rows(ctx))
    )
    keys = " and ".join(shown(call.input[argument]) for argument in kind.arguments)
    return f"the {kind.kind} record for {keys}" if keys and not is_plain else f"the {kind.kind} record"


def _look_up(kind: Records, call: ToolRequest, subject: str) -> str:
    tool = next((tool for tool in kind.tools if tool != call.name), None)
    how = f" with {tool_name(tool)}" if tool else ""
    return f"{_LOOK_UP} {subject}{how}."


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


def _check_arguments(tool: object, uses: Sequence[Use]) -> None:
    """Only a tool that is given as an object says what its arguments are."""
    tools: Sequence[Any] = tool if isinstance(tool, list | tuple) else [tool]
    if tools and all(isinstance(each, BaseTool) for each in tools):
        taken = {argument for each in tools for argument in each.args}
        for root, *fields in (use.path for use in uses):
            if root == "args" and fields and fields[0] not in taken:
                raise ValueError(unknown("argument", fields[0], taken))
