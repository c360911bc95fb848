"""Keeping the ledger of an agent that is a node of another graph.

Such an agent starts each turn with only the keys that its parent hands it, and stores its own checkpoints under a new
namespace. So each reply notes that namespace, and the next turn reads the ledger from the last checkpoint there.
"""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from langgraph_reminders._compat.deepagents import in_subagent, is_summary
from langgraph_reminders._compat.langgraph import checkpoint_in, checkpointer_of, saves_only_at_exit
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.transcript.aside import label_of, labelled
from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.record import as_messages
from langgraph_reminders._support.steps import Steps, settled


def _passing_namespace(config: RunnableConfig) -> str:
    """Return the graph's namespace if that lasts for only one run of its parent's node."""
    namespace = str(config.get("configurable", {}).get("checkpoint_ns", "")).rpartition("|")[0]
    # A subagent's task is meant to start afresh.
    is_task = in_subagent(config) or config.get("metadata", {}).get("lc_tool_call_id")
    return namespace if ":" in namespace and checkpointer_of(config) and not is_task else ""


def with_address(reply: AIMessage, run: RunInputs, scope: str) -> AIMessage:
    namespace = _passing_namespace(run.config)
    return labelled(reply, scope=scope, ledger_in=namespace) if namespace else reply


def earlier_ledger(run: RunInputs, state_key: str, scope: str) -> Steps[Any]:
    """Return the ledger with which this agent ended its last turn, if it is nested and had one."""
    if not _passing_namespace(run.config):
        return None
    namespace = _address_in(run.messages, scope)
    if namespace is None and any(map(is_summary, as_messages(run.messages))):
        namespace = _address_in((yield from _parents_messages(run)), scope)  # The summary has replaced our replies.
    if not isinstance(namespace, str):
        return None
    saved = yield from _saved(run, checkpoint_ns=namespace)
    if saved is None and saves_only_at_exit(run.config):
        raise ValueError(
            'Under durability="exit", an agent that is a node of another graph stores no checkpoint, so its reminders '
            "would forget each turn. Compile it with checkpointer=True, or use another durability."
        )
    if saved is None:  # The messages came from another thread, or old checkpoints were pruned. It is rebuilt.
        return None
    unapplied = [value for _, key, value in saved.pending_writes or () if key == state_key]
    return unapplied[-1] if unapplied else saved.checkpoint["channel_values"].get(state_key)


def keep_on_leaving(config: RunnableConfig, state_key: str, ledger: Any, is_async: bool) -> Steps[None]:
    """Store the ledger of a node that leaves by `Command.PARENT`, as LangGraph stores nothing that it writes."""
    if namespace := _passing_namespace(config):
        saver = checkpointer_of(config)
        place = checkpoint_in(config, namespace)
        put = saver.aput_writes if is_async else saver.put_writes
        yield from settled(put({"configurable": place}, [(state_key, ledger)], str(uuid4())))


def _address_in(messages: Sequence[Any], scope: str) -> Any:
    replies = (reply for _, reply in History(messages).replies() if label_of(reply, "scope") == scope)
    return next(filter(None, (label_of(reply, "ledger_in") for reply in replies)), None)


def _parents_messages(run: RunInputs) -> Steps[list[BaseMessage]]:
    namespace = _passing_namespace(run.config).rpartition("|")[0]
    # The parent's current checkpoint may still be on its way. The one before it has the last turn too.
    saved = yield from _saved(run, **checkpoint_in(run.config, namespace))
    saved = saved or (yield from _saved(run, checkpoint_ns=namespace))
    messages = saved and saved.checkpoint["channel_values"].get("messages")
    return [one for one in messages if isinstance(one, BaseMessage)] if isinstance(messages, list) else []


def _saved(run: RunInputs, **place: Any) -> Steps[Any]:
    saver = checkpointer_of(run.config)
    get = saver.aget_tuple if run.is_async else saver.get_tuple
    return (yield from settled(get({"configurable": {"thread_id": run.thread_id, **place}})))
