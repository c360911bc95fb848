"""What happens inside an agent's model node, where other middleware can still change the request."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage

from langgraph_reminders._compat.deepagents import SUMMARY_KEY, is_summary
from langgraph_reminders._compat.langchain import CALL_LIMIT, judges_answered_calls
from langgraph_reminders._compat.langgraph import keep_out_of_message_stream, stream_now, wiring_of
from langgraph_reminders._runtime.adapters.request import announce
from langgraph_reminders._runtime.adapters.runner import Runner, current_config
from langgraph_reminders._runtime.engine.boundary import read_history
from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._runtime.engine.holds import is_enforcing
from langgraph_reminders._runtime.engine.standing import lacking
from langgraph_reminders._runtime.engine.step import step
from langgraph_reminders._runtime.transcript.ahead import carrying
from langgraph_reminders._runtime.transcript.held import has_calls, is_held, with_call_ids
from langgraph_reminders._runtime.transcript.note import marked, with_note
from langgraph_reminders._runtime.transcript.placement import Placing
from langgraph_reminders._runtime.transcript.record import is_synthetic_reminder
from langgraph_reminders._runtime.transcript.stream import PRIVATE_PREFIX, announce_verdict
from langgraph_reminders._runtime.transcript.view import Viewer, marks_in, with_folds_of
from langgraph_reminders._support.steps import Steps
from langgraph_reminders.middleware._prompt import with_one_prompt

_Mend = Callable[[Sequence[BaseMessage]], Any]
_Updates = dict[str | None, dict[str, Any]]


@dataclass
class _Progress:
    """What the node has to store and to report so far."""

    update: dict[str, Any]
    messages: list[BaseMessage] = field(default_factory=list)
    events: list[ReminderEvent] = field(default_factory=list)


class ModelCall:
    """Prepares the request, and has the reminders check the calls that come back.

    That can't wait for an `after_model` hook, as those of other middleware may come first. A held batch is stored with
    its results like any other, so the agent goes round to the model again. But LangChain's approver and tool-call limit
    would act on those calls all the same, so in an agent that has either, the model is asked again from here.
    """

    def __init__(
        self,
        runner: Runner,
        viewer: Viewer,
        placement: Placing,
        request: ModelRequest[Any],
        *,
        system_note: bool,
        is_async: bool,
    ) -> None:
        self._runner, self._viewer, self._placement, self._request = runner, viewer, placement, request
        self._run = runner.read(request.state, current_config(), request.runtime, is_async=is_async, in_agent=True)
        self._finished: _Updates = vars(request).get("_finished", {})
        self._failed = self._run.config.get("configurable", {}).setdefault(f"_{PRIVATE_PREFIX}failed", {})
        earlier = _Progress(dict(self._finished.get(runner.setup.scope, {})))
        self._progress: _Progress = self._failed.pop(id(runner), earlier)
        self._ledger = runner.ledger(replace(self._run, state=self._state))
        self._has_note = system_note and not (self._ledger and self._ledger.section.adopted)
        self._marks_note = system_note and self._ledger is not None and self._ledger.section.seq <= 1
        self._note_is_alone = self._has_note and request.system_message is None
        if self._has_note:
            self._request = request.override(system_message=with_note(request.system_message))
        self._restored: list[BaseMessage] = []

    @property
    def _state(self) -> Any:
        progress = self._progress
        return {**self._run.state, **progress.update, "messages": [*self._run.messages, *progress.messages]}

    def request(self) -> ModelRequest[Any]:
        announce(self._runner.setup)
        state, self._restored = self._state, []

        def completed(messages: list[BaseMessage], *, again: bool) -> list[BaseMessage]:
            if not (self._ledger and self._ledger.section.standing):
                return messages
            marks = marks_in(messages)
            messages = [*messages, *(message for message in self._restored if message.id not in marks)]
            history = read_history(self._runner.setup, self._ledger, state, state["messages"])
            self._restored += (added := lacking(self._ledger, history, messages, again=again))
            return [*messages, *added]

        def mend(changed: Sequence[BaseMessage]) -> list[BaseMessage]:
            self._follow_summary(shown, changed)
            mended = completed(with_folds_of(shown, changed), again=True)
            return self._viewer.view(mended, self._placement) if len(mended) > len(changed) else mended

        given = [*with_folds_of(self._run.messages, self._request.messages), *self._progress.messages]
        shown = self._viewer.view(completed(given, again=False), self._placement)
        request = self._request.override(messages=shown, state=state)  # type: ignore[arg-type]
        return _WatchedRequest.of(with_one_prompt(request) if self._note_is_alone else request, mend, self._finished)

    def _follow_summary(self, shown: Sequence[BaseMessage], changed: Sequence[BaseMessage]) -> None:
        """A `deepagents` summariser further in counts its cutoff in our view, which may have more messages or fewer."""
        if not (self._ledger and SUMMARY_KEY in self._run.channels and changed and is_summary(changed[0])):
            return
        stored = {message.id: index for index, message in enumerate(self._state["messages"])}
        start = len(shown) - len(changed) + 1
        first = next((stored[message.id] for message in changed[1:] if message.id and message.id in stored), start)
        if not is_summary(shown[0]) and (section := self._ledger.section).cutoff_shift != first - start:
            section.cutoff_shift, section.seq = first - start, section.seq + 1
            self._progress.update[self._runner.state_key] = self._ledger.dump()

    @contextmanager
    def keeping_holds(self) -> Iterator[None]:
        """If the call after a hold fails, middleware further out may try again. That goes on from the hold."""
        try:
            yield
        except Exception:
            self._failed[id(self._runner)] = self._progress
            raise

    def asks_again(self, response: ModelResponse[Any]) -> Steps[bool]:
        """Take the model's response, and return whether it was held and the model is to be asked again from here."""
        progress, setup, self._response = self._progress, self._runner.setup, response
        said = [carrying(first, self._restored) for first in response.result[:1]]
        if self._ledger and setup.can_hold:  # A result must find its call, and an enforced rule tell them apart.
            said = [with_call_ids(first, unique=is_enforcing(setup, self._ledger)) for first in said]
        if self._marks_note and not progress.messages:
            said = [marked(first, had_note=self._has_note) for first in said]
        progress.messages += [*said, *response.result[1:]]
        if not (self._ledger and setup.can_hold and any(map(has_calls, response.result))):
            return False
        state, section = self._state, self._ledger.section
        result = yield from step(
            setup, replace(self._run, state=state, messages=state["messages"]), self._ledger, "after_model"
        )
        if result is None:
            return False
        if self._ledger.section.may_withdraw:
            announce_verdict(self._run.config, said[0], result.added)
        if result.added or result.events or section.cleared or section.passing:  # Otherwise it is not worth storing.
            progress.update[self._runner.state_key] = self._ledger.dump()
        progress.messages += result.added
        progress.events += result.events
        for message in result.added:
            if is_synthetic_reminder(message):
                keep_out_of_message_stream(self._run.config, str(message.id))
            elif is_held(message):
                self._response = replace(response, structured_response=None)
                stream_now(message)
        goes_on = bool(result.added) and result.added[-1].type != "ai"
        return goes_on and judges_answered_calls(self._run.channels) and self._is_within_limits()

    def _is_within_limits(self) -> bool:
        """Have the model-call limit count the call that was held, and say whether another may follow."""
        graph, progress = wiring_of(self._run.config), self._progress
        if f"{CALL_LIMIT}.after_model" not in graph:
            return True
        counted = graph[f"{CALL_LIMIT}.after_model"].runs.func(self._state, self._run.runtime)
        stop = graph[f"{CALL_LIMIT}.before_model"].runs.func(self._state | counted, self._run.runtime)
        progress.messages += stop["messages"] if stop else ()
        progress.update |= {} if stop else counted
        return not stop

    def finish(self) -> Steps[tuple[ModelResponse[Any], dict[str, Any]]]:
        """Return the response with our messages in it, and the state update that goes with them."""
        yield from self._runner.send(self._progress.events, self._run)
        self._finished[self._runner.setup.scope] = dict(self._progress.update)
        return replace(self._response, result=self._progress.messages), self._progress.update


class _WatchedRequest(ModelRequest[Any]):
    """A request that tells us when middleware further in gives it other messages."""

    _mend: _Mend = list
    _finished: _Updates | None = None
    """Each scope's update. LangChain drops those of an inner set of reminders when an outer one asks again."""

    @classmethod
    def of(cls, request: ModelRequest[Any], mend: _Mend, finished: _Updates) -> "_WatchedRequest":
        watched = cls(**{field.name: getattr(request, field.name) for field in fields(request)})
        outer = request._mend if isinstance(request, cls) else list  # An agent can have several sets of reminders.
        vars(watched).update(_mend=lambda messages: mend(outer(messages)), _finished=finished)
        return watched

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        if "messages" in overrides:
            overrides["messages"] = self._mend(overrides["messages"])
        changed = super().override(**overrides)
        vars(changed).update(_mend=self._mend, _finished=self._finished)
        return changed
