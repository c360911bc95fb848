"""Noticing that a graph is built so that a reminder can't work."""

from collections.abc import Iterator

from langgraph_reminders._compat.deepagents import in_subagent
from langgraph_reminders._compat.langgraph import router_names, tool_names
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.words.reminder import Reminder

_UNWIRED = """\
This graph runs its tools before the "tool-call" reminders can hold them. After your model node, add `post_model`,
and use `route` in place of `tools_condition`, as `reminders.wire(builder)` does:

    builder.add_node("post_model", reminders.post_model)
    builder.add_edge("model", "post_model")
    builder.add_conditional_edges("post_model", reminders.route)  # to "tools", "model" or END

With an enforced rule, `route` itself must be the only way to the tools, and a call that was edited must pass
`post_model` again."""


class UnwiredError(ValueError):
    """The graph runs its tools without asking the reminders that are meant to come first."""

    def __init__(self, message: str = _UNWIRED) -> None:
        super().__init__(message)


def check(boundary: Boundary) -> None:
    """Refuse a graph that can't hold before any tool has run, and warn once in a thread of anything else."""
    run, roster, section = boundary.run, boundary.roster, boundary.ledger.section
    graph = run.graph if roster.at["tool-call"] else ""
    if graph and (router_names(run.config) == {"tools_condition"} or (roster.enforces and run.has_bypass())):
        raise UnwiredError
    if graph != section.graph:
        section.graph, section.checked = graph, ""
    section.may_withdraw = roster.withdraws
    # Outside a graph, a key that is missing may only be unwritten. A subagent has what its task needs, and no more.
    wants = roster.wants if run.channels and not in_subagent(run.config) else ()
    found = [
        (item.key, text) for item, need in wants if item.key not in section.warned for text in _unmet(boundary, need)
    ]
    for name, text in [*found, *run.warnings.items()]:
        if boundary.ledger.warn_once(name):
            boundary.report(kind="warning", name=name, target=boundary.call_target, text=text)


def check_past_calls(boundary: Boundary) -> None:
    """Notice any other mistake in the edges, once a call has run unchecked."""
    graph = boundary.ledger.section.graph
    if graph and graph == boundary.run.graph and boundary.news.unchecked:
        if boundary.ledger.section.boundary == "tools":
            raise UnwiredError
        # A new turn has begun. Raising would stop the thread for good, even in a graph that has been mended.
        boundary.report(kind="error", name="wiring", target="tool-call", error=UnwiredError())


def missing_keys(boundary: Boundary, reminder: Reminder) -> Iterator[str]:
    return (text for need in sorted(reminder.needs) for text in _unmet(boundary, need))


def _unmet(boundary: Boundary, need: str) -> Iterator[str]:
    kind, _, name = need.partition(":")
    if kind == "state" and not boundary.run.declares(name):
        yield f"can't work, as the graph's state has no {name!r} key. Add it to the state's schema."
    if kind == "tool" and (tools := tool_names(boundary.run.config)) and name not in tools:
        known = ", ".join(sorted(tools)[:30])
        yield f"names the tool {name!r}, which this agent doesn't have, unless it is added at run time. It has {known}."
