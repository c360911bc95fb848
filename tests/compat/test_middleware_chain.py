"""Each fact in `middleware/_chain.py`, and the oldest LangChain that has them."""

import importlib.metadata
import runpy

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentState, ExtendedModelResponse, wrap_model_call
from langgraph.types import Command

from langgraph_reminders import middleware
from langgraph_reminders.middleware._chain import later_middleware, with_update
from langgraph_reminders.testing import ScriptedModel


class State(AgentState):
    ours: str
    theirs: str


def neighbour(name, order):
    def hook(request, handler):
        order.append(name)
        return ExtendedModelResponse(handler(request), Command(update={"theirs": "kept"}) if name == "b" else None)

    return wrap_model_call(hook, name=name)


@pytest.mark.parametrize("later", ["", "b", "bc"])
def test_a_hook_can_stand_between_the_later_ones_and_the_model_and_lose_no_update(later):
    @wrap_model_call(state_schema=State)
    def ours(request, handler):
        others, call_model = later_middleware(handler) or (None, handler)

        def innermost(request):
            order.append("ours")
            return call_model(request)

        return with_update(others(request, innermost) if others else innermost(request), {"ours": "kept"})

    order = []
    listed = [neighbour("a", order), ours, *(neighbour(name, order) for name in later)]
    state = create_agent(ScriptedModel(["ok"]), middleware=listed).invoke({"messages": ["hi"]})
    assert order == ["a", *later, "ours"]
    assert (state["ours"], state.get("theirs")) == ("kept", "kept" if later else None)


def test_a_langchain_that_is_too_old_is_an_error_at_import(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "1.3.14")
    with pytest.raises(ImportError, match=r"LangChain 1\.7\.1 or later, and this is 1\.3\.14"):
        runpy.run_path(middleware.__file__)
