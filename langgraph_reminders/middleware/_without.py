"""Letting another middleware work on the conversation without our reminders."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import wraps
from inspect import iscoroutinefunction
from typing import Annotated, Any, NotRequired, get_type_hints

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langgraph.types import Command
from typing_extensions import TypedDict

from langgraph_reminders._compat.deepagents import with_moved_cutoff
from langgraph_reminders._runtime.transcript.screen import Screen
from langgraph_reminders._runtime.transcript.stream import PRIVATE_PREFIX
from langgraph_reminders._support.arguments import Must, checked

WRAPPED_PREFIX = f"{PRIVATE_PREFIX}hidden_from_"
"""With a middleware's name, an empty state key by which `ReminderMiddleware` tells that it is wrapped."""

_STATE_HOOKS = ("before_agent", "before_model", "after_model", "after_agent")


@checked
def without_reminders(
    other: Annotated[AgentMiddleware[Any, Any], Must("a middleware", AgentMiddleware)],
) -> AgentMiddleware[Any, Any]:
    """Return a middleware that does what `other` does, but sees no reminder and no held call.

    Use it for a summariser, which would write a passing reminder into the summary for good, and for a guard that
    should judge only what the user wrote. What `other` keeps of the conversation keeps its reminders. The wrapper has
    the name of `other`, so in `deepagents` it replaces the built-in middleware of that name. `other` is not changed.

    Example:
        >>> summariser = without_reminders(SummarizationMiddleware(model))  # doctest: +SKIP
    """
    wrappers = dict.fromkeys(_STATE_HOOKS, _state_hook) | {"wrap_model_call": _model_hook, "wrap_tool_call": _tool_hook}
    members: dict[str, Any] = {  # LangChain goes by the hooks that a class overrides, so the class is made to match.
        name: wrap(getattr(other, name))
        for hook, wrap in wrappers.items()
        for name in (hook, f"a{hook}")
        if getattr(type(other), name) is not getattr(AgentMiddleware, name)
    }
    keys = get_type_hints(other.state_schema, include_extras=True)
    keys[WRAPPED_PREFIX + other.name] = NotRequired[Annotated[bool, PrivateStateAttr]]
    members |= {name: getattr(other, name) for name in ("name", "trace_policy", "transformers") if hasattr(other, name)}
    members["state_schema"] = TypedDict("WithoutRemindersState", keys)  # type: ignore[operator]
    members["__getattr__"] = lambda self, name: getattr(other, name)
    return type("WithoutReminders", (AgentMiddleware,), members)()  # type: ignore[no-any-return]


def _around(hook: Callable[..., Any], prepare: Callable[..., tuple[Sequence[Any], Callable[[Any], Any]]]) -> Any:
    """Return a method that calls `hook`, sync or async, with the arguments and the finish that `prepare` gives."""

    def call(self: object, *args: Any, **kwargs: Any) -> Any:
        given, finish = prepare(*args)
        return finish(hook(*given, **kwargs))

    async def acall(self: object, *args: Any, **kwargs: Any) -> Any:
        given, finish = prepare(*args)
        return finish(await hook(*given, **kwargs))

    # LangGraph reads the hook's own signature, to know what to pass, and LangChain its attributes.
    return wraps(getattr(hook, "__func__", hook))(acall if iscoroutinefunction(hook) else call)


def _state_hook(hook: Callable[..., Any]) -> Any:
    def prepare(state: Any, *rest: Any) -> tuple[Sequence[Any], Callable[[Any], Any]]:
        screen = Screen(state["messages"])
        return [_screened(state, screen), *rest], lambda update: _restored(update, screen)

    return _around(hook, prepare)


def _model_hook(hook: Callable[..., Any]) -> Any:
    def prepare(request: ModelRequest[Any], handler: Any) -> tuple[Sequence[Any], Callable[[Any], Any]]:
        screen, stored = Screen(request.messages), Screen(request.state["messages"])
        state = with_moved_cutoff({**request.state, "messages": stored.shown}, screen.shown_index)

        def inner(changed: ModelRequest[Any]) -> Any:
            restored = _fields(changed, messages=screen.restore(changed.messages), state=request.state)
            return handler(request.override(**restored))

        def finish(response: Any) -> Any:
            if not isinstance(response, ExtendedModelResponse):
                return response
            return replace(response, command=_restored(response.command, stored, screen))

        return [ModelRequest(**_fields(request, messages=screen.shown, state=state)), inner], finish

    return _around(hook, prepare)


def _tool_hook(hook: Callable[..., Any]) -> Any:
    def prepare(request: Any, handler: Any) -> tuple[Sequence[Any], Callable[[Any], Any]]:
        screened = request.override(state=_screened(request.state, Screen(request.state["messages"])))
        return [screened, lambda changed: handler(changed.override(state=request.state))], lambda result: result

    return _around(hook, prepare)


def _fields(request: ModelRequest[Any], **changes: Any) -> dict[str, Any]:
    return {field.name: getattr(request, field.name) for field in fields(request)} | changes


def _screened(state: Any, screen: Screen) -> Any:
    return with_moved_cutoff({**state, "messages": screen.shown}, screen.shown_index)


def _restored(update: Any, stored: Screen, sent: Screen | None = None) -> Any:
    if isinstance(update, Command):
        return replace(update, update=_restored(update.update, stored, sent))
    if not isinstance(update, dict):
        return update
    update = with_moved_cutoff(update, (sent or stored).stored_index)
    return {**update, "messages": stored.restore_update(update["messages"])} if "messages" in update else update
