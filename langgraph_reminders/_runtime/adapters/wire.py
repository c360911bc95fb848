"""Fitting a `StateGraph` for the wrapped model, with no node and no edge of ours."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, ensure_config
from langgraph.channels import BinaryOperatorAggregate, UntrackedValue
from langgraph.graph import StateGraph

from langgraph_reminders._compat.langgraph import add_hidden_channel, is_cached, tools_in
from langgraph_reminders._migration import resume_at_former_nodes
from langgraph_reminders._runtime.adapters.guard import running_guard
from langgraph_reminders._runtime.adapters.model_node import around_model, running_model_node
from langgraph_reminders._runtime.adapters.runner import Runner
from langgraph_reminders._runtime.adapters.tool_node import RunNode, ToolCheck
from langgraph_reminders._runtime.ledger.merge import merge_reminders
from langgraph_reminders._support.steps import Steps, run_async, run_sync

Around = Callable[[Any, RunnableConfig, RunNode, bool], Steps[Any]]


def wire(runner: Runner, builder: StateGraph[Any], models: Sequence[str], tools: Sequence[str]) -> None:
    ledger = BinaryOperatorAggregate(dict, merge_reminders)
    if runner.state_key not in builder.channels:
        add_hidden_channel(builder, runner.state_key, ledger)
    elif builder.channels[runner.state_key] != ledger:
        raise ValueError(
            f"wire(): the state's {runner.state_key!r} key is no ledger. Rename ours, with Reminders(state_key=)."
        )
    # It is never checkpointed, so after a pause for a person every call is checked again.
    add_hidden_channel(builder, runner.passed_key, UntrackedValue(list, guard=False))

    for name in models:
        _surround(builder, name, partial(around_model, runner, name))
    fitted = set(models)
    validate = builder.validate

    def fit_and_validate(*args: Any, **kwargs: Any) -> Any:
        """`compile` begins with this. Nodes may have been added since `wire`, and any of them could run a call."""
        _refuse_cache(builder, models)
        unchecked = builder.nodes.keys() - fitted if runner.setup.can_enforce else set()
        for name in unchecked:
            check = ToolCheck(runner, name, builder.nodes[name].runnable, partial(_way_back, builder, name, models[0]))
            _surround(builder, name, check.around_tools if name in tools else check.around_another)
            fitted.add(name)
        return validate(*args, **kwargs)

    builder.validate = fit_and_validate  # type: ignore[method-assign]
    resume_at_former_nodes(builder, runner.state_key, models, tools)


def _refuse_cache(builder: StateGraph[Any], models: Sequence[str]) -> None:
    for name in models:
        if is_cached(builder, name):
            raise ValueError(
                f"wire(): the node {name!r} has a cache_policy, which would give one thread another's ledger, and "
                "calls that no rule has judged for it. Leave it out for this node."
            )


def _way_back(builder: StateGraph[Any], tools: str, model: str) -> str | None:
    """Return where to go if the tool node is not run. One that has no edges would have routed by `Command`."""
    sources = {source for source, _ in builder.edges}.union(*(joined for joined, _ in builder.waiting_edges))
    return None if tools in sources or builder.branches.get(tools) else model


def _surround(builder: StateGraph[Any], name: str, around: Around) -> None:
    spec = builder.nodes[name]
    builder.nodes[name] = replace(spec, runnable=_Surrounded(spec.runnable, around))  # type: ignore[arg-type]


def _call(method: Callable[..., Any], config: RunnableConfig | None, given: Any) -> Any:
    """Run the user's node. It may hand its config to a thread, which our context variables don't reach."""
    if config and isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
        for listener in filter(None, (running_guard(), running_model_node(config))):
            callbacks.add_handler(listener)
    return method(given, config=config)


class _Surrounded(RunnableLambda[Any, Any]):
    """A user's node with steps of ours around it. LangGraph looks for subgraphs in a `RunnableLambda`'s `deps`."""

    stream = Runnable.stream
    astream = Runnable.astream

    def __init__(self, node: Runnable[Any, Any], around: Around) -> None:
        super().__init__(self.invoke, self.ainvoke, name=node.get_name())
        self.deps = [node]
        self.tools_by_name = tools_in(node)
        self._node = node
        self._around = around

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return run_sync(self._around(input, ensure_config(config), partial(_call, self._node.invoke, config), False))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        node = partial(_call, self._node.ainvoke, config)
        return await run_async(self._around(input, ensure_config(config), node, True))
