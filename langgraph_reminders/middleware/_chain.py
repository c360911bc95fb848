"""The private parts of `create_agent`'s chain of `wrap_model_call` hooks. `tests/compat` pins each."""

from collections.abc import Callable
from typing import Any

from langchain.agents.factory import _ComposedExtendedModelResponse, _normalize_to_model_response
from langchain.agents.middleware.types import ExtendedModelResponse
from langgraph.types import Command


def later_middleware(handler: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]] | None:
    """Split the `handler` of `wrap_model_call` into the middleware that are listed later, and the call of the model.

    `create_agent` keeps both in the handler's closure. The last middleware's handler is the call of the model itself.
    """
    names = getattr(getattr(handler, "__code__", None), "co_freevars", ())
    cells = dict(zip(names, getattr(handler, "__closure__", None) or (), strict=False))
    if not {"inner", "handler", "accumulated_commands"} <= cells.keys():
        return None
    return cells["inner"].cell_contents, cells["handler"].cell_contents


def with_update(response: Any, update: dict[str, Any]) -> Any:
    """Add a state update to whatever a hook returned, beside any updates that it has."""
    if isinstance(response, _ComposedExtendedModelResponse):
        return _ComposedExtendedModelResponse(response.model_response, [*response.commands, Command(update=update)])
    if isinstance(response, ExtendedModelResponse):
        commands = [response.command, Command(update=update)]
        return _ComposedExtendedModelResponse(response.model_response, list(filter(None, commands)))
    return ExtendedModelResponse(_normalize_to_model_response(response), Command(update=update))
