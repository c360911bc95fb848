"""Every way in which a request is cut: on either side of our middleware, and in a graph's own nodes."""

from copy import deepcopy

import pytest
from deepagents import create_deep_agent
from deepagents.backends import StoreBackend
from deepagents.middleware.summarization import SummarizationMiddleware as DeepSummariser
from langchain.agents import middleware as lc
from langchain_core.messages import RemoveMessage, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore

from langgraph_reminders.testing import ScriptedModel
from tests.agents import Agent
from tests.support import Chat

CLEARING = lc.ClearToolUsesEdit(trigger=1, keep=1)


def trimmed(messages):
    return trim_messages(messages, max_tokens=5, token_counter=len, start_on=("human", "ai"))


def cleared(messages):
    edited = deepcopy(list(messages))
    CLEARING.apply(edited, count_tokens=count_tokens_approximately)
    return edited


def remove_old(state, runtime=None):
    kept = {message.id for message in trimmed(state["messages"])}
    return {"messages": [RemoveMessage(old.id) for old in state["messages"] if old.id not in kept]}


class Edit(lc.AgentMiddleware):
    """Edits each request, and leaves the state alone."""

    def __init__(self, edit):
        self.edit = edit

    def wrap_model_call(self, request, handler):
        return handler(request.override(messages=self.edit(request.messages)))

    async def awrap_model_call(self, request, handler):
        return await handler(request.override(messages=self.edit(request.messages)))


class Wrapped(Chat):
    """A graph with a wrapped model. Its node may `edit` the request, and a node that is `first` may edit the state."""

    def __init__(self, *arguments, edit=list, first=lambda state: {}, **options):
        self._edit = edit
        self._first = first
        super().__init__(*arguments, **options)

    def restart(self, reminders=None):
        self.reminders = reminders or self.reminders
        model = self.reminders.wrap(self.model)
        compiled = dict(self._arguments)
        builder = StateGraph(compiled.pop("schema", MessagesState))
        builder.add_node("first", self._first)
        builder.add_node("model", lambda state: {"messages": [model.invoke(self._edit(state["messages"]))]})
        builder.add_node("tools", ToolNode(self._tools))
        builder.add_edge(START, "first").add_edge("first", "model").add_edge("tools", "first")
        builder.add_conditional_edges("model", tools_condition)
        self.reminders.wire(builder)
        self.graph = builder.compile(**compiled)


def neighbour(kind, writer=None):
    settings = {"model": writer, "trigger": ("messages", 7), "keep": ("messages", 2)}
    makers = {
        "langchain": lambda: lc.SummarizationMiddleware(**settings),
        "deep": lambda: DeepSummariser(
            backend=StoreBackend(store=InMemoryStore(), namespace=lambda _: ("a",)), **settings
        ),
        "remove": lambda: lc.before_model(remove_old),
        "trim": lambda: Edit(trimmed),
        "clear": lambda: lc.ContextEditingMiddleware(edits=[CLEARING]),
    }
    return makers[kind]()


def compacting(case, reminders, script, *, more=(), **options):
    """Return a thread whose history is cut as `case` says. Its `writer` is the summariser's model."""
    kind, place = case
    writer = ScriptedModel(lambda _: "SUMMARY")
    if place == "wrap":
        ways = {
            "langchain": {"first": lambda state: neighbour(kind, writer).before_model(state, None)},
            "remove": {"first": remove_old},
            "trim": {"edit": trimmed},
            "clear": {"edit": cleared},
            "clear for good": {"first": lambda state: {"messages": cleared(state["messages"])}},
        }
        chat = Wrapped(reminders, script, strict=True, **ways[kind], **options)
    else:
        sides = {"before": list(more), "after": []}
        sides["after" if place == "after" else "before"].append(neighbour(kind, writer))
        factory = {"factory": create_deep_agent} if place == "deep agent" else {}
        chat = Agent(reminders, script, strict=True, **sides, **factory, **options)
    chat.writer = writer
    return chat


def everywhere(kind):
    return [(kind, place) for place in ("before", "after", "wrap")]


SUMMARISERS = [*everywhere("langchain"), ("deep", "before"), ("deep", "after"), ("deep", "deep agent")]
TRIMMERS = everywhere("trim")
DELETERS = everywhere("remove")
CLEARERS = [*everywhere("clear"), ("clear for good", "wrap")]
SHORTENERS = SUMMARISERS + TRIMMERS + DELETERS


def cases(listed):
    return pytest.mark.parametrize("case", listed, ids="-".join)
