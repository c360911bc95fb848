"""One application, as it is written for each release. `write.py` runs it under a release, and the tests under this one.

So it imports nothing of the other tests, and asks for a feature only in the releases that have it.
"""

import json
import re
import sqlite3
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.messages import SystemMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

import langgraph_reminders as library
from langgraph_reminders import Reminders, ReminderState, prebuilt, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.predicates import always, once, tool_failed_streak
from langgraph_reminders.testing import Clock, ScriptedModel

STORED = Path(__file__).parent / "stored"
PROMPT = "You work at a library."
TAGGED = re.compile(r"<system-reminder[^>]*>\n?(.*?)\n?</system-reminder>", re.DOTALL)
TENANT = '[[reminder]]\nname = "branch"\ntext = "Sign as the East branch."\nwhen = \'once("branch")\''


def where(ctx):
    return f"Turn {ctx.turn}, since {ctx.first_request[:9]!r} in {ctx.locale and ctx.locale.time_zone}."


def advice(release):
    """Reminders that only speak, which the nodes can deliver."""
    declared = [
        reminder("Greet the reader.", when=once("greeting")),
        reminder("Mention the opening hours.", name="hours", max_fires=3),
        reminder("Offer a reading list.", name="list", cooldown=2),
        reminder("The catalogue is down.", target="tool-output", when=tool_failed_streak("search", eq=3)),
        reminder(where, name="where", target="tool-output", when=always()),
        prebuilt.pinned("Never name another reader."),
        prebuilt.date_reminder(text="It is {value}. {change}"),
        prebuilt.requires_prior("renew", "look_up", "book", text="Look it up first."),
        prebuilt.inbox_reminder(text="{events}"),
    ]
    if release >= "0.2.0":
        declared.append(
            reminder("This reader is new.", name="new", when=once("new", per=lambda ctx: "kim@example.org"))
        )
    return declared


def rules(release):
    """Reminders that judge what the model writes."""
    withdraw = {"withdraw": True} if release >= "0.3.0" else {}
    declared = [reminder("Give the due date.", name="due", target="finish", when=always(), max_fires=1, **withdraw)]
    if release >= "0.2.0":
        declared.append(prebuilt.before_tool("reserve", "A reservation costs $1.", name="fee"))
        declared.append(library.reminders_from(lambda ctx: library.parse_reminders(TENANT)))
    if release >= "0.3.0":
        loans = library.records("loan", key="book", tools="look_up")
        declared.append(prebuilt.tool_rule("renew", "{loan.book} is overdue.", using=[loans], require="!loan.overdue"))
    return declared


def waivers(release):
    """Rules that leave a call to a person, or never let it run."""
    if release < "0.3.0":
        return advice(release)[:1]
    return [
        prebuilt.tool_rule("waive", "Over $10 needs a librarian.", require="args.dollars <= 10", enforce="ask"),
        prebuilt.tool_rule("waive", "Never over $100.", require="args.dollars <= 100"),
    ]


class App:
    """A graph or an agent, with its checkpointer, its store and a scripted model.

    Attributes:
        ran: The calls that have really run.
    """

    def __init__(self, declared, script, stored=None, **options):
        stored = stored or {"database": [], "store": []}
        self.clock = Clock()
        self.reminders = Reminders(declared, clock=self.clock, strict=True, **options)
        self.model = ScriptedModel(script)
        self.config = {"configurable": {"thread_id": "desk.1"}}
        self.ran = []
        self.tools = _tools(self.ran)
        self.database = sqlite3.connect(":memory:", check_same_thread=False)
        self.database.executescript("\n".join(stored["database"]))
        self.store = InMemoryStore()
        for namespace, key, value in stored["store"]:
            self.store.put(tuple(namespace), key, value)
        self.storage = {"checkpointer": SqliteSaver(self.database), "store": self.store}

    def as_agent(self, prompt=None, *, neighbours=(), has_reminders=True):
        middleware = [*neighbours, ReminderMiddleware(self.reminders)] if has_reminders else []
        self.graph = create_agent(self.model, self.tools, system_prompt=prompt, middleware=middleware, **self.storage)
        return self

    def with_nodes(self, prompt=None, *, approval=False):
        """The nodes, added by hand. Up to 0.3.0, one of them came after the model."""
        builder = self._builder(ReminderState, lambda messages: self._viewed(messages, prompt), approval)
        builder.add_node("remind", self.reminders.pre_model).add_edge(START, "remind").add_edge("remind", "model")
        builder.add_node("remind_again", self.reminders.post_tool).add_edge("tools", "remind_again")
        builder.add_edge("remind_again", "model")
        ends = {"tools": "approval" if approval else "tools", END: END}
        if hasattr(self.reminders, "post_model"):
            builder.add_node("judge", self.reminders.post_model).add_edge("model", "judge")
            builder.add_conditional_edges("judge", self.reminders.route, {**ends, "model": "model"})
        else:
            builder.add_conditional_edges("model", tools_condition, ends)
        self.graph = builder.compile(**self.storage)
        return self

    def wired(self, prompt=None, *, approval=False, nested=False, **compiled):
        """What `wire` does in 0.3.0, or what takes its place since."""
        if hasattr(self.reminders, "wrap"):
            model, opening = self.reminders.wrap(self.model), [SystemMessage(prompt)] if prompt else []
            builder = self._builder(MessagesState, lambda messages: model.invoke([*opening, *messages]), approval)
            builder.add_edge(START, "model").add_edge("tools", "model")
            builder.add_conditional_edges(
                "model", tools_condition, {"tools": "approval" if approval else "tools", END: END}
            )
        else:
            builder = self._builder(ReminderState, lambda messages: self._viewed(messages, prompt), approval)
        self.reminders.wire(builder)
        if nested:
            builder = StateGraph(MessagesState).add_node("desk", builder.compile()).add_edge(START, "desk")
        self.graph = builder.compile(**self.storage, **compiled)
        return self

    def _viewed(self, messages, prompt):
        return self.model.invoke(self.reminders.view(messages, system=prompt))

    def _builder(self, schema, call_model, approval):
        builder = StateGraph(schema).add_node("tools", ToolNode(self.tools))
        builder.add_node("model", lambda state: {"messages": [call_model(state["messages"])]})
        if approval:
            builder.add_node("approval", _approval).add_edge("approval", "tools")
        return builder

    def run(self, inputs, **options):
        return self.graph.invoke(inputs, self.config, **options)

    def say(self, message, **options):
        return self.run({"messages": [message]}, **options)

    @property
    def messages(self):
        return self.graph.get_state(self.config).values["messages"]

    def dump(self, *, whole=False):
        """Return the store and the database. Only `deepagents` needs more than the latest checkpoint of each graph."""
        latest = "SELECT max(checkpoint_id) FROM checkpoints GROUP BY thread_id, checkpoint_ns"
        for table in () if whole else ("writes", "checkpoints"):
            self.database.execute(f"DELETE FROM {table} WHERE checkpoint_id NOT IN ({latest})")
        items = self.store.search((), limit=100)
        return {
            "database": list(self.database.iterdump()),
            "store": [[one.namespace, one.key, one.value] for one in items],
        }


def _approval(state):
    interrupt("The desk's own approval.")


def _tools(ran):
    @tool
    def look_up(book: str) -> str:
        """Look up a loan."""
        return json.dumps({"book": book, "overdue": book == "Emma"})

    @tool
    def search(words: str) -> str:
        """Search the catalogue, which is down."""
        raise ToolException("The catalogue did not answer.")

    @tool
    def renew(book: str) -> str:
        """Renew a loan."""
        ran.append(f"renew {book}")
        return "Renewed."

    @tool
    def reserve(book: str, copies: int = 1) -> str:
        """Reserve a book."""
        ran.append(f"reserve {book}")
        return "Reserved."

    @tool
    def waive(dollars: int) -> str:
        """Waive a fine."""
        ran.append(f"waive {dollars}")
        return "Waived."

    search.handle_tool_error = True
    return [look_up, search, renew, reserve, waive]


def as_sent(messages):
    """Return what a provider would get of the messages."""
    calls = [[[call["name"], call["args"], call["id"]] for call in getattr(one, "tool_calls", ())] for one in messages]
    return [[message.type, message.content, made] for message, made in zip(messages, calls, strict=True)]


def newly_told(request):
    """Return the reminders after a request's last reply."""
    last = max((index for index, message in enumerate(request) if message.type == "ai"), default=-1)
    return [
        text for message in request[last + 1 :] if message.type != "system" for text in TAGGED.findall(message.text)
    ]


def load(release, name):
    return json.loads((STORED / release / f"{name}.json").read_text("utf-8"))


def releases_with(name):
    return sorted(path.parent.name for path in STORED.glob(f"*/{name}.json"))
