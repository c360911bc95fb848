"""Calling a look-up for a rule. It adds no message, and streams nothing."""

import asyncio
import json
from collections.abc import Callable, Mapping
from datetime import timedelta
from inspect import isawaitable, iscoroutinefunction, signature
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command

from langgraph_reminders import ReminderContext, ToolOutcome, fingerprint
from langgraph_reminders._catalogue.rules.results import Unreadable
from langgraph_reminders._catalogue.rules.rows import Row
from langgraph_reminders._compat.langgraph import with_runtime
from langgraph_reminders._support.plain import plain
from langgraph_reminders._support.steps import Steps, in_thread, setting

Fetch = BaseTool | str | Callable[..., Any]


def name_of(fetch: Any) -> str | None:
    name = fetch if isinstance(fetch, str) else getattr(fetch, "name", None) or getattr(fetch, "__name__", None)
    return name if isinstance(name, str) and name.strip() and name != "<lambda>" else None


def fetched(
    ctx: ReminderContext, fetch: Fetch, key: Mapping[str, Any], read: Callable[[ToolOutcome], Any]
) -> Steps[Row]:
    """Return the record for a key, or why there is none. All the rules that judge one batch share one call."""
    asked = ("fetched", fetch if isinstance(fetch, str) else id(fetch), fingerprint(key))
    if asked not in ctx.scratch:
        ctx.extend_timeout(timedelta(seconds=ctx.timeout or 0))  # So that it is this fetch which times out.
        ctx.scratch[asked] = yield _outcome_or_problem(ctx, fetch, key)
    if isinstance(outcome := ctx.scratch[asked], str):
        return Row(problem=outcome)
    try:
        value = read(outcome)
    except Unreadable:
        return Row(problem="gave something else than a record")
    return Row(problem="found nothing") if value is None else Row(value=value)


async def _outcome_or_problem(ctx: ReminderContext, fetch: Fetch, key: Mapping[str, Any]) -> ToolOutcome | str:
    """The model is never shown an error's own words."""
    try:
        async with asyncio.timeout(ctx.timeout):
            result = await _call(ctx, fetch, key)
    except GraphBubbleUp:
        ctx.report_error(ValueError("A fetch can't interrupt the run, as the model would be called again on resume."))
        return "failed"
    except Exception as error:
        ctx.report_error(error)
        return "timed out" if isinstance(error, TimeoutError) else "failed"
    outcome = ctx.read_result(key, result)
    return outcome if outcome.succeeded else "failed"


async def _call(ctx: ReminderContext, fetch: Fetch, key: Mapping[str, Any]) -> ToolMessage:
    runtime = (ctx.runtime or Runtime()).override(stream_writer=lambda _: None)
    config = with_runtime({**ctx.config, "callbacks": [], "tags": ["nostream", "reminder-helper"]}, runtime)
    with setting(var_child_runnable_config, config):
        if tool := _tool_for(ctx, fetch):
            return await _call_tool(tool, key, config)
        assert callable(fetch)
        value = await _call_function(fetch, key)
    return ToolMessage(value if isinstance(value, str) else json.dumps(plain(value)), tool_call_id="fetch")


def _tool_for(ctx: ReminderContext, fetch: Fetch) -> BaseTool | None:
    if isinstance(fetch, BaseTool):
        return fetch
    tool = ctx.find_tool(name_of(fetch) or "")
    if isinstance(fetch, str) and not isinstance(tool, BaseTool):
        raise ValueError(f"fetch={fetch!r} is no tool of this agent's. In a graph, name one that a ToolNode has.")
    # The agent has made a tool of this very function, which may take the runtime.
    is_same = isinstance(fetch, str) or any(getattr(tool, form, None) is fetch for form in ("func", "coroutine"))
    return tool if is_same else None


async def _call_tool(tool: BaseTool, key: Mapping[str, Any], config: RunnableConfig) -> ToolMessage:
    """A `ToolNode` gives the tool the runtime, the state and the store, as the agent's own would."""
    has_other_names = not key.keys() <= tool.args.keys() and len(tool.args) == len(key)
    arguments = dict(zip(tool.args, key.values(), strict=True)) if has_other_names else dict(key)
    call = {"name": tool.name, "args": arguments, "id": "fetch", "type": "tool_call"}
    output = await ToolNode([tool], handle_tool_errors=False).ainvoke([call], config)
    for update in output if isinstance(output, list) else [output]:
        written: Any = update.update if isinstance(update, Command) else update
        for message in (written or {}).get("messages", ()):
            if isinstance(message, ToolMessage):
                return message
    raise ValueError(f"The tool {tool.name!r} gave no result.")


async def _call_function(function: Callable[..., Any], key: Mapping[str, Any]) -> Any:
    try:
        arguments = signature(function).bind(**key)
    except (TypeError, ValueError):  # Its parameters have other names, as in `lambda id: ...`.
        arguments = None

    def call() -> Any:
        return function(*key.values()) if arguments is None else function(**key)

    value = call() if iscoroutinefunction(function) else await asyncio.wrap_future(in_thread(call))
    return await value if isawaitable(value) else value
