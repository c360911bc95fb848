"""What `view` does inside the model's node, besides mapping the messages."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from langgraph_reminders._compat.langgraph import channels_of, state_in
from langgraph_reminders._runtime.adapters.runner import Runner, current_config
from langgraph_reminders._runtime.engine.boundary import read_history
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.engine.standing import lacking
from langgraph_reminders._runtime.ledger.cursor import resume
from langgraph_reminders._runtime.transcript.ahead import carrying
from langgraph_reminders._runtime.transcript.history import mark_of
from langgraph_reminders._runtime.transcript.stream import MAY_HOLD_KEY, MAY_WITHDRAW_KEY
from langgraph_reminders._runtime.transcript.view import marks_in


def announce(setup: Setup) -> None:
    """Tell streaming clients, through the metadata of this node's model call, what may yet be taken back."""
    if setup.can_hold or setup.roster.withdraws:
        metadata = current_config().get("metadata", {})
        flags = {MAY_HOLD_KEY: setup.can_hold, MAY_WITHDRAW_KEY: setup.roster.withdraws}
        metadata.update({key: True for key, is_set in flags.items() if is_set})


def lacking_from(request: Sequence[BaseMessage], runner: Runner) -> Sequence[BaseMessage]:
    """Return the standing text that the running node has trimmed away, and have the model's message carry it."""
    setup, config = runner.setup, current_config()
    channels = channels_of(config) if request and (setup.has_sources or setup.roster.standing) else {}
    if not {runner.messages_key, runner.state_key} <= channels.keys():
        return []
    state = state_in(channels)
    if not (ledger := runner.open(state.get(runner.state_key))) or not ledger.section.standing:
        return []
    history = read_history(setup, ledger, state, state.get(runner.messages_key, ()))
    if not history or mark_of(history[-1]) != mark_of(request[-1]):
        return []  # This is some other conversation, such as the older part that is being summarised.
    added = lacking(ledger, history, request)
    # What has left the stored history itself is missed by the next boundary too, which stores and counts it.
    is_for_this_request = added and not resume(ledger.section, history).removed
    if is_for_this_request and isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
        callbacks.add_handler(_Carrier(added))
    return added


class _Carrier(BaseCallbackHandler):
    """Listens to the node's model calls, since the node stores the answer and `view` has no say in that."""

    run_inline = True

    def __init__(self, added: Sequence[BaseMessage]) -> None:
        self._added, self._runs = added, set[UUID]()

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        if self._added[0].id in marks_in(messages[0]):
            self._runs.add(run_id)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        for generation in response.generations[0] if run_id in self._runs else ():
            if isinstance(generation, ChatGeneration):
                generation.message = carrying(generation.message, self._added)
