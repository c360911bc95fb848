"""Which model a runnable will call. Each client and each wrapper keeps that in a field of its own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig, RunnableSequence, RunnableWithFallbacks, ensure_config
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import merge_configs
from langchain_core.runnables.configurable import DynamicRunnable

_NAMES = ("base_model_id", "base_model", "model", "model_name", "model_id", "deployment_name", "azure_deployment")
_EXTRAS = ("model_kwargs", "additional_model_request_fields", "extra_body")
_SWITCHES = ("thinking", "reasoning", "reasoning_effort")


class Model(NamedTuple):
    client: str
    names: list[str]
    thinks: bool = False
    keeps_one_turn: bool = False
    """Whether OpenAI's `reasoning.context` is set to drop the reasoning of earlier turns."""


def models_behind(model: Any, config: RunnableConfig | None, bound: Mapping[str, Any] = {}) -> list[Model]:
    """Return every model that a call may reach, given the keywords that were `bound` further out."""
    if isinstance(model, str):
        return [Model("", [model])]
    if isinstance(model, RunnableBindingBase):
        return models_behind(model.bound, merge_configs(model.config, config), {**model.kwargs, **bound})
    if isinstance(model, DynamicRunnable):
        return models_behind(*model.prepare(ensure_config(config)), bound)
    if isinstance(model, RunnableWithFallbacks | RunnableSequence):
        parts = model.steps if isinstance(model, RunnableSequence) else model.runnables
        return [found for part in parts for found in models_behind(part, config, bound)]
    client = type(model).__name__
    settings = getattr(model, "__dict__", {})
    if client == "_ConfigurableModel" and "_default_config" in settings:  # Any other attribute would build a client.
        settings = model._default_config | model._model_params(config)
        client = settings.get("model_provider") or ""
    else:
        settings = {key: getattr(model, key, None) for key in (*_NAMES, *_EXTRAS, *_SWITCHES)}
    switches = _switches({**settings, **bound})
    keeps_one_turn = any(isinstance(each, Mapping) and each.get("context") == "current_turn" for each in switches)
    return [Model(client, _names(bound) or _names(settings), any(map(_is_on, switches)), keeps_one_turn)]


def _names(settings: Mapping[str, Any]) -> list[str]:
    return [name for key in _NAMES if isinstance(name := settings.get(key), str) and name]


def _switches(settings: Any) -> list[Any]:
    """Return the settings about reasoning, which a client may pass on among its extras."""
    if not isinstance(settings, Mapping):
        return []
    nested = [switch for extra in _EXTRAS for switch in _switches(settings.get(extra))]
    return [*map(settings.get, _SWITCHES), *nested]


def _is_on(switch: Any) -> bool:
    """Read Anthropic's `thinking`, OpenRouter's `reasoning` or LiteLLM's `reasoning_effort`."""
    values = [switch.get(key) for key in ("type", "enabled", "effort")] if isinstance(switch, Mapping) else [switch]
    return bool(switch) and not any(value in ("disabled", "disable", "none", False) for value in values)


def runnables_in(model: Any) -> list[Any]:
    """Return the parts of a binding, a chain or a model with fallbacks."""
    if isinstance(model, RunnableBindingBase):
        return [model.bound]
    if isinstance(model, RunnableSequence):
        return list(model.steps)
    return list(model.runnables) if isinstance(model, RunnableWithFallbacks) else []


def bound_tools(model: Any) -> list[Any] | None:
    """Return the schemas that `bind_tools` gave a model, if they can be found."""
    while isinstance(model, RunnableBindingBase | RunnableWithFallbacks):
        if isinstance(tools := getattr(model, "kwargs", {}).get("tools"), list):
            return tools
        model = model.runnable if isinstance(model, RunnableWithFallbacks) else model.bound
    return None


def provider_keeps_replies(model: Any) -> bool:
    """Return whether a client sends only what follows the last reply, which its provider has stored as written."""
    while isinstance(model, RunnableBindingBase | RunnableWithFallbacks):
        model = model.runnable if isinstance(model, RunnableWithFallbacks) else model.bound
    settings = getattr(model, "__dict__", {})
    return bool(settings.get("use_previous_response_id") or settings.get("use_previous_interaction_id"))


def window_of(model: Any) -> int | None:
    """Return how many tokens a model takes, if its profile says."""
    while isinstance(model, RunnableBindingBase):
        model = model.bound
    profile = getattr(model, "__dict__", {}).get("profile")  # Any other way could build a configurable model's client.
    return profile.get("max_input_tokens") if isinstance(profile, Mapping) else None
