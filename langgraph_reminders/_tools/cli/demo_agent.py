"""The demo's agent: an ordinary graph with three tools, five reminders and a SQLite checkpointer."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, SystemMessage, ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langgraph_reminders import Reminders, records, reminder, visible_messages
from langgraph_reminders._tools.cli.common import UserError, load_model
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import every_n_steps, once, tool_output
from langgraph_reminders.testing import ScriptedModel, call

QUESTIONS = ("What port is in app.toml?", "And the timeout?", "Delete that file.")
FILES = {"prod.toml": "port = 8443\ntimeout = 30\n"}
SYSTEM = "You answer questions about the files of a small project."

reminders = Reminders(
    [
        reminder("This user is new: mention /help.", name="welcome", when=once("welcome")),
        reminder("Answer in one sentence.", name="brief"),
        reminder(
            "Don't guess. List the files.", name="lost", target="tool-output", when=tool_output(state="output-error")
        ),
        reminder("Say which file you read.", name="cite", target="steer", when=every_n_steps(4)),
        tool_rule(
            "delete_file",
            "{args.path} is the project's only file, and must stay.",
            using=[records("listing", tools=["list_files"])],
            require="args.path != listing",
            name="keep",
        ),
    ]
)


class Turn(NamedTuple):
    """What one process reports of its turn."""

    process: int
    stored: list[BaseMessage]
    first_request: list[BaseMessage]
    reasons: dict[str, str]
    """By reminder, what `explain` said of the question before it was asked."""


def take_turn(folder: Path, question: str, model_name: str | None) -> Turn:
    """Build the graph afresh, and ask one question on the thread that is stored in `folder`."""
    tools = _tools(folder / "project")
    requests: list[list[BaseMessage]] = []

    class Recorder(BaseCallbackHandler):
        def on_chat_model_start(self, serialized: Any, messages: list[list[BaseMessage]], **kwargs: Any) -> None:
            requests.extend(messages)

    model = reminders.wrap((load_model(model_name) if model_name else ScriptedModel(_script)).bind_tools(tools))

    def call_model(state: MessagesState) -> dict[str, Any]:
        try:
            return {"messages": [model.invoke([SystemMessage(SYSTEM), *state["messages"]])]}
        except Exception as error:
            if model_name is None:
                raise
            # Some clients give only a status code, and then the class is what names the cause.
            raise UserError(f"The call to {model_name} failed with {type(error).__name__}: {error}") from None

    builder = StateGraph(MessagesState)
    builder.add_node("model", call_model)
    builder.add_node("tools", ToolNode(tools, handle_tool_errors=_describe))
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    reminders.wire(builder)

    config: RunnableConfig = {"configurable": {"thread_id": "demo"}, "recursion_limit": 40}
    with SqliteSaver.from_conn_string(str(folder / "threads.sqlite")) as saver:
        graph = builder.compile(checkpointer=saver)
        verdicts = reminders.explain(graph, config, next_message=question)
        inputs: Any = {"messages": [("user", question)]}
        state = graph.invoke(inputs, {**config, "callbacks": [Recorder()]})
    return Turn(os.getpid(), state["messages"], requests[0], {verdict.name: verdict.detail for verdict in verdicts})


def write_project(folder: Path) -> None:
    (folder / "project").mkdir()
    for name, text in FILES.items():
        (folder / "project" / name).write_text(text, encoding="utf-8")


def _tools(project: Path) -> list[BaseTool]:
    def find(path: str) -> Path:
        file = (project / path).resolve()
        if not file.is_relative_to(project.resolve()):  # A real model may ask for anything.
            raise PermissionError(0, "Outside the project")
        return file

    @tool
    def list_files() -> str:
        """List the project's files."""
        return "\n".join(sorted(path.name for path in project.iterdir()))

    @tool
    def read_file(path: str) -> str:
        """Read one of the project's files."""
        return find(path).read_text(encoding="utf-8").strip()

    @tool
    def delete_file(path: str) -> str:
        """Delete one of the project's files."""
        find(path).unlink()
        return "Deleted."

    return [list_files, read_file, delete_file]


def _describe(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _script(request: list[BaseMessage]) -> str | ToolCall:
    """Stand in for a model. The file's name and its values come from what the tools really returned."""
    said = visible_messages(request)
    last = said[-1]
    if last.text == QUESTIONS[0]:
        return call("read_file", path="app.toml")
    if getattr(last, "status", None) == "error":
        return call("list_files")
    if last.name == "list_files":
        return call("read_file", path=last.text)
    results = {message.name: message.text for message in said if message.type == "tool"}
    if last.text == QUESTIONS[2]:
        # It tries twice, as advice would let the second call run.
        if sum('name="keep"' in message.text for message in request) < 2:
            return call("delete_file", path=results["list_files"])
        return "I can't: that is the project's only file."
    settings = tomllib.loads(results["read_file"])
    if last.text == QUESTIONS[1]:
        return f"It is {settings['timeout']} seconds."
    return f"Port {settings['port']}, says {results['list_files']}; see /help for more."
