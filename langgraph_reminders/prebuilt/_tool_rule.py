"""Declaring a rule about a call. `_catalogue/rules` tests it."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal

from langchain_core.tools import BaseTool
from pydantic import AfterValidator, Field

from langgraph_reminders import Predicate, Reminder, fingerprint, reminder
from langgraph_reminders._catalogue.rules.rule import Rule
from langgraph_reminders._catalogue.rules.store import Records
from langgraph_reminders._catalogue.rules.syntax import Use
from langgraph_reminders._support.arguments import checked, naming, source
from langgraph_reminders._support.names import unknown
from langgraph_reminders._support.steps import start
from langgraph_reminders.prebuilt._build import build, named
from langgraph_reminders.predicates import tool_requested
from langgraph_reminders.predicates._arguments import Test, Tools

_SOME_RECORDS = "a list of what records() returns"


def _all_records(given: Records | Collection[Records]) -> Records | Collection[Records]:
    if not (isinstance(given, Records) or all(isinstance(item, Records) for item in given)):
        raise ValueError(_SOME_RECORDS)
    return given


_Using = Annotated[Records | Collection[Records], AfterValidator(_all_records), Field(description=_SOME_RECORDS)]
_Require = Annotated[str | Test, Field(description="an expression in CEL, or a function of the context")]


@checked
def tool_rule(
    tool: Tools,
    text: Any,
    *,
    require: _Require | None = None,
    using: _Using = (),
    enforce: Literal["advise", "deny", "ask"] = "deny",
    final: bool | None = None,
    **options: Any,
) -> Reminder:
    """Stop each call of `tool` that breaks a rule, or whose records are unknown.

    Args:
        tool: The tools that the rule is about.
        text: What the model is told of a call that breaks it. `{args.order_id}`, `{order.status}`, `{context.plan}`
            and `{now}` are filled in, quoted as data. It may also be a function of the context.
        require: What must be true of a call: a function of the context, or an expression in CEL over `args`, each
            record by its name, `records.NAME` for all of a kind, `context` and `now`. Without it, the rule is that the
            records are known.
        using: The records that it reads.
        enforce: As in `reminder()`.
        final: Whether the model is to give up a call that breaks it. Otherwise it is told "not yet", as it should be
            if the rule waits for the user's consent. By default a rule is final, unless `require` has a `judge`.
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
        if final is None:
            final = not (isinstance(require, Predicate) and "helper" in require.needs)
        # A person may yet allow a call that a rule asks about.
        rule = Rule(tool, checked_text, require, kinds, final=final and enforce != "ask", runs_code=runs_code)
        _check_arguments(tool, rule.uses)
    test = " ".join(require.split()) if isinstance(require, str) else source(require)
    label = "<lacks a record>" if require is None else f"<breaks {test}>"
    stops = Predicate(lambda ctx: start(rule.stops(ctx)), label=label)
    if isinstance(require, Predicate):
        stops._inherit(require)
    settings: dict[str, Any] = {"name": name, "target": "tool-call", "enforce": enforce, "using": rule.kinds}
    return build("", {**options, "text": rule.text}, when=tool_requested(tool), found=stops, **settings)


def _check_arguments(tool: object, uses: Sequence[Use]) -> None:
    """Only a tool that is given as an object says what its arguments are."""
    tools: Sequence[Any] = tool if isinstance(tool, list | tuple) else [tool]
    if tools and all(isinstance(each, BaseTool) for each in tools):
        taken = {argument for each in tools for argument in each.args}
        for root, *fields in (use.path for use in uses):
            if root == "args" and fields and fields[0] not in taken:
                raise ValueError(unknown("argument", fields[0], taken))
