"""What happens inside an agent's model node, where other middleware can still change the request."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage

from langgraph_reminders._compat.langgraph import keep_out_of_message_stream
from langgraph_reminders._engine.events import ReminderEvent
from langgraph_reminders._engine.step import Result, top_up
from langgraph_reminders._graph.node import current_config
from langgraph_reminders._graph.runner import Runner
from langgraph_reminders._messages.view import Placement, Viewer, marks_in, with_folds_of
from langgraph_reminders._steps import Steps, run_sync


class ModelCall:
    """Prepares the request, and collects what is to be stored with the model's message.

    A summariser or a trimmer can cut the request after `before_model` has run. Standing reminders are then asked
    again, and what they say is stored ahead of the model's message, where the model saw it.
    """

    def __init__(
        self, runner: Runner, viewer: Viewer, placement: Placement, request: ModelRequest[Any], is_async: bool
    ) -> None:
        self._runner, self._viewer, self._placement, self._request = runner, viewer, placement, request
        self._run = runner.read(request.state, current_config(), request.runtime, is_async=is_async)
        self._ledger = runner.ledger(self._run)
        self._added: list[BaseMessage] = []
        self._events: list[ReminderEvent] = []
        self._update: dict[str, Any] = {}

    def request(self) -> Steps[ModelRequest[Any]]:
        shown = yield from self._completed(with_folds_of(self._run.messages, self._request.messages), viewed=False)

        def mend(changed: Sequence[BaseMessage]) -> list[BaseMessage]:
            return run_sync(self._completed(with_folds_of(shown, changed), viewed=True))

        return _WatchedRequest.of(self._request.override(messages=shown), mend)  # type: ignore[arg-type]

    def finish(self, response: ModelResponse[Any]) -> Steps[tuple[ModelResponse[Any], dict[str, Any]]]:
        """Return the response with our messages in it, and the state update that goes with them."""
        yield from self._runner.send(self._events, self._run)
        return replace(response, result=[*self._added, *response.result]), self._update

    def _completed(self, messages: Sequence[BaseMessage], *, viewed: bool) -> Steps[list[BaseMessage]]:
        """Return the view of a request, with whatever it would otherwise lack at its end."""
        sent = marks_in(messages)
        missing = [message for message in self._added if message.id not in sent]
        if self._ledger:
            run = replace(self._run, messages=[*self._run.messages, *self._added])
            missing += self._keep((yield from top_up(self._runner.setup, run, self._ledger, [*messages, *missing])))
        return list(messages) if viewed and not missing else self._viewer.view([*messages, *missing], self._placement)

    def _keep(self, result: Result | None) -> list[BaseMessage]:
        if result is None or self._ledger is None:
            return []
        new = [result.synthetic.message] if result.synthetic else []
        for message in new:
            keep_out_of_message_stream(self._run.config, str(message.id))
        self._added += new
        self._events += result.events
        self._update[self._runner.state_key] = self._ledger.dump()
        return new


class _WatchedRequest(ModelRequest[Any]):
    """A request that tells us when middleware further in gives it other messages."""

    _mend: Callable[[Sequence[BaseMessage]], Any] = list

    @classmethod
    def of(cls, request: ModelRequest[Any], mend: Callable[[Sequence[BaseMessage]], Any]) -> "_WatchedRequest":
        watched = cls(**{field.name: getattr(request, field.name) for field in fields(request)})
        outer = request._mend if isinstance(request, cls) else list  # An agent can have several sets of reminders.
        vars(watched)["_mend"] = lambda messages: mend(outer(messages))
        return watched

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        if "messages" in overrides:
            overrides["messages"] = self._mend(overrides["messages"])
        changed = super().override(**overrides)
        vars(changed)["_mend"] = self._mend
        return changed
