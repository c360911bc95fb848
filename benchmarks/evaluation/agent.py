"""The graph under test: the library's nodes around a model and a make-believe shell."""

from collections.abc import Callable, Mapping

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import BaseTool, ToolException, tool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langgraph_reminders import Reminders, ReminderState

THREAD = {"configurable": {"thread_id": "evaluation"}}


def make_shell(outputs: Mapping[str, str]) -> BaseTool:
    """Return a tool that looks commands up and runs nothing. An output that starts "error:" is a failure."""

    @tool
    def shell(command: str) -> str:
        """Run a shell command."""
        if outputs[command].startswith("error:"):
            raise ToolException(outputs[command])
        return outputs[command]

    shell.handle_tool_error = True
    return shell


def shell_step(command: str, number: int) -> AIMessage:
    """Return a scripted call. Its text repeats the command, because some chat templates drop tool calls."""
    call = {"name": "shell", "args": {"command": command}, "id": f"call{number:05}"}
    return AIMessage(f"Running `{command}`.", tool_calls=[call])


def build_agent(
    reminders: Reminders,
    respond: Callable[[list[BaseMessage]], AIMessage],
    shell: BaseTool,
    checkpointer: BaseCheckpointSaver,
) -> CompiledStateGraph:
    """Wire the nodes as the manual does. `respond` takes the stored messages."""
    builder = StateGraph(ReminderState)
    builder.add_node("pre", reminders.pre_model)
    builder.add_node("model", lambda state: {"messages": [respond(state["messages"])]})
    builder.add_node("tools", ToolNode([shell]))
    builder.add_node("post", reminders.post_tool)
    builder.add_edge(START, "pre")
    builder.add_edge("pre", "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "post")
    builder.add_edge("post", "model")
    return builder.compile(checkpointer=checkpointer)
