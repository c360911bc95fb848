"""Keeping the ledger of an agent that is a node of another graph.

Such an agent starts each turn with only the keys that its parent hands it, and stores its own checkpoints under a new
namespace. So each reply notes that namespace, and the next turn reads the ledger from the last checkpoint there.
"""

from typing import Any

from langchain_core.messages import AIMessage

from langgraph_reminders._compat.deepagents import in_subagent
from langgraph_reminders._compat.langgraph import checkpointer_of, saves_only_at_exit
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.transcript.aside import label_of, labelled
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._support.steps import Steps, settled


def _passing_namespace(run: RunInputs) -> str:
    """Return the graph's namespace if that lasts for only one run of its parent's node."""
    namespace = str(run.config.get("configurable", {}).get("checkpoint_ns", "")).rpartition("|")[0]
    # A subagent's task is meant to start afresh.
    is_task = in_subagent(run.config) or run.config.get("metadata", {}).get("lc_tool_call_id")
    return namespace if ":" in namespace and checkpointer_of(run.config) and not is_task else ""


def with_address(reply: AIMessage, run: RunInputs, scope: str) -> AIMessage:
    namespace = _passing_namespace(run)
    return labelled(reply, scope=scope, ledger_in=namespace) if namespace else reply


def earlier_ledger(run: RunInputs, state_key: str, scope: str) -> Steps[Any]:
    """Return the ledger with which this agent ended its last turn, if it is nested and had one."""
    if not _passing_namespace(run):
        return None
    replies = (reply for _, reply in History(run.messages).replies() if label_of(reply, "scope") == scope)
    namespace = next(filter(None, (label_of(reply, "ledger_in") for reply in replies)), None)
    if not isinstance(namespace, str):
        return None
    saver, address = checkpointer_of(run.config), {"thread_id": run.thread_id, "checkpoint_ns": namespace}
    saved = yield from settled((saver.aget_tuple if run.is_async else saver.get_tuple)({"configurable": address}))
    if saved is None and saves_only_at_exit(run.config):
        raise ValueError(
            'Under durability="exit", an agent that is a node of another graph stores no checkpoint, so its reminders '
            "would forget each turn. Compile it with checkpointer=True, or use another durability."
        )
    # Otherwise the messages came from another thread, or old checkpoints were pruned, and the ledger is rebuilt.
    return saved and saved.checkpoint["channel_values"].get(state_key)
