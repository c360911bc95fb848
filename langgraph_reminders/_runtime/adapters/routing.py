"""The way from `post_model` to the tools, which no call may take unchecked."""

from copy import copy
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Send

from langgraph_reminders._compat.langchain import reviewer_decision
from langgraph_reminders._compat.langgraph import Wiring, wiring_of
from langgraph_reminders._runtime.adapters.runner import Runner, current_config
from langgraph_reminders._runtime.engine.holds import clearance_of, is_enforcing
from langgraph_reminders._runtime.engine.wiring import UnwiredError
from langgraph_reminders._runtime.transcript.held import is_held
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.record import is_synthetic_reminder


def route(runner: Runner, post_model: object, state: Any) -> Any:
    history = History(runner.messages(state))
    last = history[-1] if history else None
    is_decided = last is not None and reviewer_decision(last.additional_kwargs) is not None
    batch = history.open_batch() if is_decided or isinstance(last, AIMessage) else None
    if batch is None:
        return "model" if is_synthetic_reminder(last) or is_held(last) or is_decided else "__end__"
    _, said, waiting = batch
    config = current_config()
    ledger = runner.ledger(runner.read(state, config)) if runner.setup.can_enforce else None
    if ledger and is_enforcing(runner.setup, ledger):
        questions = [ledger.section.cleared.get(clearance_of(call)) for call in waiting]
        if None in questions:
            raise UnwiredError
        if any(questions):
            return Send(node_of(post_model, config) or "post_model", state)
    if not is_decided:
        return "tools"
    # A `ToolNode` runs every call of the last assistant message, so it is shown only those without an answer.
    calls = [call for call in said.tool_calls if call["id"] in {request.call_id for request in waiting}]
    messages = [*history.entries[: batch[0]], said.model_copy(update={"tool_calls": calls})]
    shown = copy(state)
    put: Any = dict.__setitem__ if isinstance(shown, dict) else object.__setattr__
    put(shown, runner.messages_key, messages)
    return Send(next(iter(_tool_nodes(runner, wiring_of(config))), "tools"), shown)


def node_of(runnable: object, config: RunnableConfig) -> str | None:
    """Return the name of the running node, if it is just this runnable."""
    name = str(config.get("metadata", {}).get("langgraph_node"))
    return name if name in (graph := wiring_of(config)) and graph[name].runs is runnable else None


def has_bypass(runner: Runner, config: RunnableConfig) -> bool:
    """Return whether the running graph lacks `route`, or can get from this node to its tools without it."""
    graph = wiring_of(config)
    if not any(node.successors or node.routers for node in graph.values()):  # The functional API has no edges.
        return False
    reached, unvisited = set[str](), [str(config.get("metadata", {}).get("langgraph_node"))]
    while unvisited:
        node = graph.get(unvisited.pop(), Wiring(None, [], []))
        ends = (end for router in node.routers if not _is_ours(runner, router) for end in (router.ends or {}).values())
        unvisited += {*node.successors, *ends} - reached
        reached.update(unvisited)
    tools = _tool_nodes(runner, graph)
    return not tools or not reached.isdisjoint(tools)


def _tool_nodes(runner: Runner, graph: dict[str, Wiring]) -> list[str]:
    routers = (router for node in graph.values() for router in node.routers if _is_ours(runner, router))
    return [(router.ends or {}).get("tools", "tools") for router in routers]


def _is_ours(runner: Runner, router: Any) -> bool:
    owner = getattr(getattr(router.path, "func", None), "__self__", None)
    return getattr(owner, "_runner", None) is runner
