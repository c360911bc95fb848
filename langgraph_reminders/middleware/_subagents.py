"""Adding a middleware to the specs of `deepagents`' subagents."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from langgraph_reminders._support.arguments import WrongTypeError, source


def _several_specs(specs: object) -> object:
    if isinstance(specs, str | Mapping):
        raise ValueError("a list of subagent specs")
    return specs


def skill_sources(skills: object) -> object:
    if not isinstance(skills, list | tuple):
        raise WrongTypeError("a list of skill sources")
    return skills


Specs = Annotated[
    Iterable[Mapping[str, Any]], BeforeValidator(_several_specs), Field(description="a list of subagent specs")
]
_UNREACHABLE = {
    "runnable": "is already compiled. Put the middleware in its own create_agent(middleware=[...]), or its nodes in "
    "its graph",
    "graph_id": "runs on a server. Add the reminders to the graph that is deployed there",
}


def equipped(specs: Specs, equip: Callable[[list[Any], bool], list[Any]]) -> list[Any]:
    """Return copies of the specs. `equip` takes a spec's middleware and whether it is a fork, and adds to them."""
    copies = []
    for spec in specs:
        if not (isinstance(spec, Mapping) and spec.get("name")):
            kind = ValueError if isinstance(spec, Mapping) else TypeError
            raise kind(f"A subagent's spec must be a dict with a name, not {source(spec):.80}.")
        for key, advice in _UNREACHABLE.items():
            if key in spec:
                raise ValueError(
                    f"for_subagents(): {spec['name']!r} {advice}, and list it beside the others: "
                    "subagents=[*middleware.for_subagents(specs), that_one]."
                )
        middleware = equip(list(spec.get("middleware") or ()), spec.get("mode") == "fork")
        copies.append({**spec, "middleware": middleware} if middleware else dict(spec))
    return copies


def with_general_purpose(specs: Specs, skills: Sequence[Any] | None) -> list[Mapping[str, Any]]:
    """Declare the built-in subagent, which can only be replaced. It inherits the model, the tools and the approvals."""
    from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT

    listed = list(specs)
    if any(isinstance(spec, Mapping) and spec.get("name") == GENERAL_PURPOSE_SUBAGENT["name"] for spec in listed):
        return listed
    return [*listed, {**GENERAL_PURPOSE_SUBAGENT, **({"skills": list(skills)} if skills else {})}]
