"""The backend that `deepagents` loaded its skills from, which neither the state nor the runtime reveals."""

from typing import Any

from langchain_core.runnables import RunnableConfig

CATALOGUE_KEY = "skills_metadata"


def skills_backend(config: RunnableConfig) -> Any:
    """Return the backend of the running graph's `SkillsMiddleware`, or `None` if it has none."""
    try:
        nodes = config["configurable"]["__pregel_call"].keywords["schedule_task"].__self__.nodes
    except (AttributeError, KeyError):
        return None
    for node in nodes.values():
        # A hook's node runs a bound method of its middleware.
        middleware = getattr(getattr(node.bound, "func", None), "__self__", None)
        if any(kind.__name__ == "SkillsMiddleware" for kind in type(middleware).__mro__):
            return getattr(middleware, "_backend", None)
    return None
