"""The last check, where a tool really starts: after every approver's edit, and inside subagents too."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.tracers.context import register_configure_hook
from langgraph.prebuilt.tool_node import ToolInvocationError

from langgraph_reminders._compat.deepagents import EVICTED_FROM, SUBAGENT_TOOL
from langgraph_reminders._compat.langgraph import channels_of, state_in, tools_of
from langgraph_reminders._runtime.adapters.runner import Runner, current_config
from langgraph_reminders._runtime.adapters.writes import map_messages
from langgraph_reminders._runtime.engine.holds import MAX_REFUSALS, call_key
from langgraph_reminders._runtime.engine.last_check import LastCheck
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.outcomes import DELEGATED_KEY, RAN_KEY, read_outcome
from langgraph_reminders._runtime.transcript.record import as_messages
from langgraph_reminders._runtime.transcript.streams import HELPER_TAG
from langgraph_reminders._runtime.words.tables import EXCERPTS_KEY
from langgraph_reminders._runtime.words.tallies import MAX_TOOLS
from langgraph_reminders._support.plain import plain
from langgraph_reminders._support.steps import Steps, run_sync, running_loop, setting, settled

UNNAMED = """\
The node {node!r} was about to run a call that a rule has not allowed.
Run the tools in a node of their own, and name it:

    reminders.wire(builder, tools=...)"""


class Refused(ToolInvocationError):
    """A rule has stopped a tool as it started. This is the one kind of error that a `ToolNode` makes a result of."""

    def __init__(self, message: str) -> None:
        Exception.__init__(self, message)
        self.message = message


class GivenUp(Exception):
    """A subagent keeps making calls that are refused, so its task is ended."""


class Guard(BaseCallbackHandler):
    """Checks the calls of one run of a tool node, and every tool that starts inside them.

    Attributes:
        calls: The calls that the node is to run.
        refused: The result for each call that was stopped, by its id.
    """

    raise_error = True
    ignore_llm = ignore_chat_model = ignore_chain = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self, runner: Runner, run: RunInputs) -> None:
        self._runner = runner
        self._run = run
        self._stored = runner.in_channel(run, runner.state_key)
        self._loop = running_loop() if run.is_async else None
        passed = runner.in_channel(run, runner.passed_key) or ()
        self.check = LastCheck(runner.setup, run, self._ledger(), passed)
        self.refused: dict[str | None, ToolMessage] = {}
        self.calls: Sequence[ToolCall] = ()
        self._started: dict[str | None, ToolCall] = {}
        self._tool_runs: set[UUID] = set()
        self._inside: set[str] = set()
        self._refusals_inside: Counter[str] = Counter()

    def _ledger(self) -> Ledger:
        return self._runner.open(self._stored) or Ledger({}, self._runner.scope)

    def admit(self, calls: Sequence[ToolCall]) -> Steps[list[ToolCall]]:
        """Return the calls that the rules allow. The others are `refused`."""
        for call in calls:
            if reason := (yield from self._reason(self.check, call)):
                self.refused[call["id"]] = self.check.refusal(call, reason)
        self.calls = [call for call in calls if call["id"] not in self.refused]
        return list(self.calls)

    def watch(self, run_tools: Callable[[], Any]) -> Steps[Any]:
        """Run the admitted calls, and note on their results what really became of them."""
        with setting(_GUARD, self):
            output = yield from settled(run_tools())
        return map_messages(output, lambda message: [self._noted(message)])

    def failure(self, call: ToolCall, error: Exception) -> BaseMessage:
        """Return the result of a call whose run we have ended."""
        return self._noted(ToolMessage(str(error), name=call["name"], tool_call_id=call["id"] or "", status="error"))

    def on_tool_start(
        self,
        serialized: dict[str, Any],
        input_str: str,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        **kwargs: Any,
    ) -> None:
        """Under `ainvoke`, LangChain calls this in a worker thread."""
        if HELPER_TAG in (kwargs.get("tags") or ()):
            return
        name = str(serialized.get("name"))
        given = kwargs.get("inputs")
        arguments = dict(given) if isinstance(given, Mapping) else self._sole_argument(name, input_str)
        call = ToolCall(name=name, args=arguments, id=kwargs.get("tool_call_id"))
        is_inside = parent_run_id in self._tool_runs or channels_of(current_config()) is not self._run.channels
        # The tool node may itself be a subgraph.
        is_awaited = call["id"] not in self._started and any(one["id"] == call["id"] for one in self.calls)
        self._tool_runs.add(run_id)
        run_sync(self._check_inside(call) if is_inside and not is_awaited else self._check_own(call), self._loop)

    def _sole_argument(self, name: str, text: str) -> dict[str, Any]:
        return {next(iter(getattr(self._run.tools.get(name), "args", ())), "input"): text}

    def _check_own(self, call: ToolCall) -> Steps[None]:
        if call["id"] is None:  # The node has called the tool with bare arguments.
            waiting = [one for one in self.calls if one["name"] == call["name"] and one["id"] not in self._started]
            same = [one for one in waiting if one["args"] == call["args"]]
            call["id"] = next((one["id"] for one in [*same, *waiting]), None)
        self._started[call["id"]] = call
        if reason := (yield from self._reason(self.check, call)):
            self.refused[call["id"]] = self.check.refusal(call, reason)
            raise Refused(self._runner.setup.wording.held_result)

    def _check_inside(self, call: ToolCall) -> Steps[None]:
        """Judge a subagent's call by what its parent knows, and by what the subagent has done since."""
        if self._runner.setup.can_enforce:
            config = current_config()
            known = {message.id for message in as_messages(self._run.messages)}
            own = as_messages(state_in(channels_of(config)).get("messages") or ())
            # What the parent's model told the subagent is not the user's word.
            since = [one for one in own if isinstance(one, AIMessage | ToolMessage) and one.id not in known]
            run = replace(self._run, messages=[*self._run.messages, *since], offered=list(tools_of(config).values()))
            if reason := (yield from self._reason(LastCheck(self._runner.setup, run, self._ledger()), call)):
                self._refusals_inside[call["name"]] += 1
                if self._refusals_inside[call["name"]] >= MAX_REFUSALS:
                    raise GivenUp(f"The task was ended, as a rule had refused one of its tools {MAX_REFUSALS} times.")
                raise Refused(f"{self._runner.setup.wording.held_result}\n{reason}")
        del self._refusals_inside[call["name"]]
        self._inside.add(call["name"])

    def _reason(self, check: LastCheck, call: ToolCall) -> Steps[str]:
        inner = _GUARD.get()  # A subagent that has these reminders too has put its own questions to the person.
        asked_elsewhere = (
            inner._runner.setup.roster.by_key if inner and inner is not self and check is not self.check else ()
        )
        reason = yield from check.reason_against(call, asked_elsewhere)
        events = check.events
        check.events = []
        yield from self._runner.send(events, self._run)
        return reason

    def _noted(self, result: BaseMessage) -> BaseMessage:
        if not isinstance(result, ToolMessage):
            return result
        if result.tool_call_id in self.refused:
            return self.refused[result.tool_call_id]
        call = next((one for one in self.calls if one["id"] == result.tool_call_id), None)
        notes = self._notes(call, result) if call else {}
        return result.model_copy(update={"additional_kwargs": result.additional_kwargs | notes}) if notes else result

    def _notes(self, call: ToolCall, result: ToolMessage) -> dict[str, Any]:
        notes: dict[str, Any] = {}
        ran = self._started.get(call["id"], call)
        # What a node adds to the arguments, such as a key, is not for the thread to keep.
        arguments = {name: ran["args"].get(name, value) for name, value in call["args"].items()}
        by_person = self.check.approved.get(call_key(call), False)
        if by_person or (ran["name"], arguments) != (call["name"], call["args"]):
            notes[RAN_KEY] = {"name": ran["name"], "args": plain(arguments), "by_person": by_person}
        if (self._inside or call["name"] == SUBAGENT_TOOL) and len(self._inside) <= MAX_TOOLS:
            notes[DELEGATED_KEY] = sorted(self._inside - {SUBAGENT_TOOL})
        if len(result.text) > EVICTED_FROM:
            outcome = read_outcome(ran, result)
            tables = self._runner.setup.roster.tables
            excerpts = {name: excerpt for name, table in tables.items() if (excerpt := table.excerpt(outcome))}
            notes |= {EXCERPTS_KEY: excerpts} if excerpts else {}
        return notes


_GUARD: ContextVar[Guard | None] = ContextVar("langgraph_reminders_guard", default=None)
register_configure_hook(_GUARD, inheritable=True)


def running_guard() -> Guard | None:
    return _GUARD.get()


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """LangChain warns of each exception from a callback, with its text. A refusal is no fault, and quotes arguments."""
    details = record.args if isinstance(record.args, tuple) else ()
    return not (details[:2] == ("Guard", "on_tool_start") and str(details[-1]).startswith(("Refused(", "GivenUp(")))


logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_worth_logging)
