"""Noticing that a graph lacks a state key or a tool that a reminder names."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from langgraph_reminders._compat.deepagents import in_subagent
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.names import nearest


def check(boundary: Boundary) -> None:
    """Refuse a graph in which a reminder would silently do nothing, and warn once in a thread of a doubtful one."""
    run = boundary.run
    roster = boundary.roster
    # Outside a graph, a key that is missing may only be unwritten. A subagent has what its task needs, and no more.
    if not (roster.wants and run.channels) or in_subagent(run.config):
        return
    for reminder, kind, name in roster.wants:
        if kind == "state" and not run.declares(name):
            _refuse(boundary, reminder, _no_key(name))
        if kind == "tool" and run.tools and name not in run.tools:
            _lacks_tool(boundary, reminder, name)


def _lacks_tool(boundary: Boundary, reminder: Reminder, name: str) -> None:
    tools = boundary.run.tools
    named = {wanted for _, kind, wanted in boundary.roster.wants if kind == "tool"}
    can_be_lost = reminder.enforce != "advise" or any(name in table.tool_names() for table in reminder.using)
    if can_be_lost and (near := _near_match(name, tools.keys() - named)):
        _refuse(boundary, reminder, f"names the tool {name!r}, which this agent doesn't have. Did you mean {near!r}?")
    elif boundary.ledger.warn_once(reminder.key):
        known = ", ".join(sorted(tools)[:30])
        text = (
            f"names the tool {name!r}, which this agent doesn't have, unless it is added at run time. It has {known}."
        )
        boundary.report(kind="warning", name=reminder.key, target=boundary.call_target, text=text)


def _near_match(name: str, tools: Collection[str]) -> str | None:
    """An MCP client may put its server's name before each tool's. Other verbs make other tools."""
    prefixed = (tool for tool in sorted(tools) if tool.endswith(name) and not tool[-len(name) - 1].isalnum())
    return next(prefixed, None) or nearest(name, tools, cutoff=0.9)


def _refuse(boundary: Boundary, reminder: Reminder, problem: str) -> None:
    error = ValueError(f"Reminder {reminder.label!r} {problem}")
    if reminder not in boundary.roster.supplied:
        raise error
    # A tenant's mistake must not fail the run, nor let a call by.
    boundary.report(kind="error", name=reminder.key, target=boundary.call_target, error=error)
    if reminder.enforce != "advise":
        boundary.failing_sources.append(replace(reminder, enforce="deny"))


def missing_keys(boundary: Boundary, reminder: Reminder) -> Iterator[str]:
    keys = (name for wanting, kind, name in boundary.roster.wants if wanting is reminder and kind == "state")
    return (_no_key(key) for key in keys if not boundary.run.declares(key))


def _no_key(name: str) -> str:
    return (
        f"can't work, as the graph's state has no {name!r} key. Add this line to the state's schema, which an agent "
        f"takes as state_schema=:\n\n    {name}: NotRequired[Any]"
    )
