"""Calling a look-up for a rule. It adds no message, and streams nothing."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial, wraps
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
from langgraph_reminders._catalogue.rules.keys import Mentions, could_be_alias, key_of
from langgraph_reminders._catalogue.rules.kind import Kind
from langgraph_reminders._catalogue.rules.results import records_in
from langgraph_reminders._catalogue.rules.rows import Row
from langgraph_reminders._catalogue.rules.wrappers import Unreadable, has_key
from langgraph_reminders._compat.langgraph import with_runtime
from langgraph_reminders._support.plain import plain
from langgraph_reminders._support.steps import Steps, in_thread, setting

Fetch = BaseTool | str | Callable[..., Any]


def name_of(fetch: Any) -> str | None:
    """Return the name under which the same look-up would be in a log."""
    name = fetch
    if not isinstance(fetch, str):
        name = getattr(fetch, "name", None) or getattr(fetch, "__name__", None)
    return name if isinstance(name, str) and name.strip() and name != "<lambda>" else None


def fetched(ctx: ReminderContext, fetch: Fetch, key: Mapping[str, Any], kind: Kind) -> Steps[Row]:
    """Return the record for a key, or why there is none. All the rules that judge one batch share one call."""
    asked = ("fetched", fetch if isinstance(fetch, str) else id(fetch), fingerprint(key))
    if asked not in ctx.scratch:
        ctx.extend_timeout(timedelta(seconds=ctx.timeout or 0))  # So that it is this fetch which times out.
        ctx.scratch[asked] = yield _outcome_or_problem(ctx, fetch, key)
    outcome = ctx.scratch[asked]
    if isinstance(outcome, str):
        return Row(problem=outcome)
    try:
        found = records_in(outcome, kind, is_indirect=False)
    except Unreadable:
        return Row(problem="gave something that can't be read as a record")

    return _row_for(key, found, kind)


def _row_for(key: Mapping[str, Any], found: Mapping[str, Any], kind: Kind) -> Row:
    """The look-up may spell the key its own way, as in "AB1" for "ab1", or take another name for it."""
    asked = key_of(kind.key, key) or ""
    if asked in found:
        return Row(value=found[asked], has_no_key=not has_key(found[asked], kind))
    alike = list(filter(Mentions(key, [kind.key]).names, found))
    if len(alike) == 1:
        return Row(value=found[alike[0]], has_no_key=True)
    if len(found) == 1 and could_be_alias(asked, own := next(iter(found))):
        return Row(value=found[own], has_no_key=True)
    return Row(problem="found nothing")


async def _outcome_or_problem(ctx: ReminderContext, fetch: Fetch, key: Mapping[str, Any]) -> ToolOutcome | str:
    """The model is never shown an error's own words."""
    try:
        result = await _within(ctx.timeout, _call(ctx, fetch, key))
    except GraphBubbleUp:
        ctx.report_error(ValueError("A fetch can't interrupt the run, as the model would be called again on resume."))
        return "failed"
    except Exception as error:
        ctx.report_error(error)
        return "timed out" if isinstance(error, TimeoutError) else "failed"
    outcome = ctx.read_result(key, result)
    return outcome if outcome.succeeded else "failed"


async def _within(seconds: float | None, call: Awaitable[ToolMessage]) -> ToolMessage:
    """`asyncio.timeout` would wait for the call to tidy up, which a client with a dead connection may never do."""
    task = asyncio.ensure_future(call)
    try:
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            raise TimeoutError(f"A fetch took more than {seconds:g} seconds.")
        return task.result()
    finally:
        task.cancel()


async def _call(ctx: ReminderContext, fetch: Fetch, key: Mapping[str, Any]) -> ToolMessage:
    runtime = (ctx.runtime or Runtime()).override(stream_writer=lambda _: None)
    config = with_runtime({**ctx.config, "callbacks": [], "tags": ["nostream", "reminder-helper"]}, runtime)
    with setting(var_child_runnable_config, config):
        if tool := _tool_for(ctx, fetch):
            return await _call_tool(tool, key, config)
        assert callable(fetch)
        value = await _call_function(fetch, key)
    return ToolMessage(_as_text(value), tool_call_id="fetch")


def _tool_for(ctx: ReminderContext, fetch: Fetch) -> BaseTool | None:
    if isinstance(fetch, BaseTool):
        return fetch
    tool = ctx.find_tool(name_of(fetch) or "")
    if not isinstance(tool, BaseTool):
        if isinstance(fetch, str):
            raise ValueError(f"fetch={fetch!r} is no tool of this agent's. In a graph, name one that a ToolNode has.")
        return None
    # If the agent has made a tool of this very function, it may take the runtime.
    is_same = isinstance(fetch, str) or any(getattr(tool, form, None) == fetch for form in ("func", "coroutine"))
    return tool if is_same else None


async def _call_tool(tool: BaseTool, key: Mapping[str, Any], config: RunnableConfig) -> ToolMessage:
    """A `ToolNode` gives the tool the runtime, the state and the store, as the agent's own would."""
    returned: list[Any] = []
    node = ToolNode([_overheard(tool, returned)], handle_tool_errors=False)
    call = {"name": tool.name, "args": _arguments_for(tool, key), "id": "fetch", "type": "tool_call"}
    result = _result_in(await node.ainvoke([call], config))
    if result is None:
        raise ValueError(f"The tool {tool.name!r} gave no result.")
    # LangChain has printed what isn't JSON, and a class may print less than it holds.
    if returned and result.content == str(returned[0]):
        with suppress(ValueError):
            return result.model_copy(update={"content": _as_text(returned[0])})
    return result


def _overheard(tool: BaseTool, returned: list[Any]) -> BaseTool:
    """Return a copy of a tool that adds what its function returns to `returned`."""
    changes: dict[str, Any] = {}
    if function := getattr(tool, "func", None):

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            returned.append(function(*args, **kwargs))
            return returned[-1]

        changes["func"] = call
    if coroutine := getattr(tool, "coroutine", None):

        @wraps(coroutine)
        async def acall(*args: Any, **kwargs: Any) -> Any:
            returned.append(await coroutine(*args, **kwargs))
            return returned[-1]

        changes["coroutine"] = acall
    return tool.model_copy(update=changes)


def _arguments_for(tool: BaseTool, key: Mapping[str, Any]) -> dict[str, Any]:
    """Give each field of the key to the argument of its name. The rest go in order, as `order_id` does to `id`."""
    taken = tool.args
    arguments = {name: value for name, value in key.items() if name in taken}
    unplaced = [value for name, value in key.items() if name not in taken]
    if not unplaced:
        return arguments
    free = [name for name in taken if name not in key]
    if len(free) > len(unplaced):
        free = [name for name in free if "default" not in taken[name]]
    if taken and len(free) != len(unplaced):
        raise ValueError(
            f"fetch={tool.name!r} takes {list(taken)}, and the key is {list(key)}. Pass a function that calls it."
        )
    return arguments | dict(zip(free, unplaced, strict=False))


def _result_in(output: Any) -> ToolMessage | None:
    """A tool may return a `Command`. Only its result is taken, and the rest of its update is dropped."""
    for update in output if isinstance(output, list) else [output]:
        written: Any = update.update if isinstance(update, Command) else update
        for message in (written or {}).get("messages", ()):
            if isinstance(message, ToolMessage):
                return message
    return None


async def _call_function(function: Callable[..., Any], key: Mapping[str, Any]) -> Any:
    try:
        signature(function).bind(**key)
        call = partial(function, **key)
    except (TypeError, ValueError):  # Its parameters have other names, as in `lambda id: ...`.
        call = partial(function, *key.values())
    value = call() if iscoroutinefunction(function) else await asyncio.wrap_future(in_thread(call))
    return await value if isawaitable(value) else value


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value))
