"""What the engine tells the reader of a stream, so that `visible_stream` knows what to keep back."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig

from langgraph_reminders._compat.langgraph import keep_out_of_message_stream, stream_now
from langgraph_reminders._runtime.transcript.held import is_held, withdraws
from langgraph_reminders._runtime.transcript.record import HIDDEN_PREFIX, SOURCE, read

STREAM_EVENT_KEY = "reminder_event"
MAY_HOLD_KEY = "reminders_may_hold"
"""In a model's stream metadata: its calls may yet be held."""
MAY_WITHDRAW_KEY = "reminders_may_withdraw"
"""In a model's stream metadata: what it says may yet be withdrawn."""
PRIVATE_PREFIX = "_reminders_"
ANSWER_KEY = f"{PRIVATE_PREFIX}answer"
"""In an agent's state: the model's latest message. If that has calls, they have been checked."""


def announce_verdict(config: RunnableConfig, said: Any, added: Sequence[BaseMessage]) -> None:
    """Tell the `messages` stream, which has no ledger and no reminder in it, whether the model's message stands.

    The verdict is an empty synthetic message, which is never stored.
    """
    id, is_hidden = str(read(said, "id")), any(is_held(message) or withdraws(message) for message in added)
    if is_hidden:
        keep_out_of_message_stream(config, id)
    metadata = {"lc_source": SOURCE, "lc_data": {"checked": id, "withdraws": is_hidden}}
    stream_now(HumanMessage("", id=f"{HIDDEN_PREFIX}verdict-{id}", additional_kwargs=metadata))
