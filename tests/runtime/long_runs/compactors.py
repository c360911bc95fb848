"""Every way in which history is cut, on either side of our middleware."""

import pytest
from deepagents import create_deep_agent
from deepagents.backends import StateBackend
from deepagents.middleware.summarization import SummarizationMiddleware as DeepSummariser
from langchain.agents import middleware as lc
from langchain_core.messages import RemoveMessage, trim_messages

from langgraph_reminders.middleware import without_reminders
from langgraph_reminders.testing import ScriptedModel
from tests.agents import Agent
from tests.support import Chat


def trimmed(messages):
    return trim_messages(messages, max_tokens=5, token_counter=len, start_on=("human", "ai"))


@lc.before_model
def remove_old(state, runtime):
    kept = {message.id for message in trimmed(state["messages"])}
    return {"messages": [RemoveMessage(old.id) for old in state["messages"] if old.id not in kept]}


@lc.wrap_model_call
def trim_request(request, handler):
    return handler(request.override(messages=trimmed(request.messages)))


class TrimmingChat(Chat):
    """A graph whose model node trims what it is given."""

    def restart(self, reminders=None):
        view = self.reminders.view
        self.reminders.view = lambda messages: view(trimmed(messages))
        super().restart()


def neighbour(kind, writer):
    settings = {"model": writer, "trigger": ("messages", 7), "keep": ("messages", 2)}
    if kind == "langchain":
        return lc.SummarizationMiddleware(**settings)
    if kind in ("deep", "deep agent"):
        return DeepSummariser(backend=StateBackend(), **settings)
    return {"remove": remove_old, "trim": trim_request}[kind]


def compacting(case, reminders, script, *, more=(), **options):
    """Return a thread whose history is cut as `case` says. Its `writer` is the summariser's model."""
    kind, side, wrapped = case
    if kind == "graph":
        return TrimmingChat(reminders, script, strict=True, **options)
    other = neighbour(kind, writer := ScriptedModel(lambda _: "SUMMARY"))
    sides = {"before": list(more), "after": []}
    sides[side].append(without_reminders(other) if wrapped else other)
    factory = {"factory": create_deep_agent} if kind == "deep agent" else {}
    agent = Agent(reminders, script, strict=True, **sides, **factory, **options)
    agent.writer = writer
    return agent


SUMMARISERS = [(kind, side) for kind in ("langchain", "deep") for side in ("before", "after")] + [
    ("deep agent", "before")
]
TRIMMERS = [(kind, side) for kind in ("remove", "trim") for side in ("before", "after")] + [("graph", "before")]
WRAPPED = [(*case, True) for case in SUMMARISERS]
ALL = [(*case, False) for case in SUMMARISERS + TRIMMERS] + WRAPPED


def cases(listed):
    return pytest.mark.parametrize("case", listed, ids=lambda case: "-".join(map(str, case)))
