"""Scoring holds by the calls that they stop: the wrong ones, and the right ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._runtime.engine.holds import call_digest
from langgraph_reminders._runtime.transcript.aside import unpacked
from langgraph_reminders._runtime.transcript.record import record_of, strings
from langgraph_reminders._runtime.words.outcome import ToolRequest
from langgraph_reminders._support.names import key_text
from langgraph_reminders._tools.logs.messages import name_and_arguments
from langgraph_reminders._tools.logs.runs import RecordedRun
from langgraph_reminders._tools.replay.replay import Replay

CallLabeller = Callable[[ToolRequest, Mapping[str, Any]], bool | None]


@dataclass(frozen=True, kw_only=True)
class CallScore:
    """How many of the calls that were scored are wrong and right, and how many of each would have been held."""

    wrong: int
    wrong_held: int
    right: int
    right_held: int


class _Kind(NamedTuple):
    tool: str
    is_right: bool
    holders: frozenset[str]


def _by_actions(expected: object) -> CallLabeller | None:
    """Return a labeller for which a call is right if an expected action has its name and agrees with its arguments."""
    if not isinstance(expected, list | tuple):
        return None
    try:
        actions = [name_and_arguments({"name": action} if isinstance(action, str) else action) for action in expected]
    except ValueError:
        return None
    if not all(isinstance(args, Mapping) for _, args in actions):
        return None
    return lambda call, row: any(
        name == call.name and _compared(args).items() <= _compared(call.input).items() for name, args in actions
    )


def _compared(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """As in a record's key, `7` and `"7"` are the same."""
    return {name: key_text(value) or value for name, value in arguments.items()}


class CallCounts:
    """The labelled calls so far. Its size doesn't grow with their number."""

    def __init__(self, label: CallLabeller | None) -> None:
        self._label = label
        self._kinds: Counter[_Kind] = Counter()
        self._runs = 0
        self._unread: str | None = None

    def add(self, run: RecordedRun, result: Replay) -> None:
        if not (label := self._label or _by_actions(run.expected)):
            if run.expected is not None:
                self._unread = self._unread or f"{run.place} has {run.expected!r:.60}"
            return
        self._runs += 1
        row = {**run.fields, "messages": result.conversation}
        fired: defaultdict[int, set[str]] = defaultdict(set)
        for after, event in result.events:
            if event.kind == "fired" and event.target == "tool-call":
                fired[after].add(event.name)
        # One event may stand for several calls of a batch, while the hold's own message names them all.
        records = filter(None, (record_of(message.additional_kwargs) for message in unpacked(result.messages)))
        held = {digest for record in records for digest in strings(record.get("held"))}
        for index, message in enumerate(result.conversation):
            for call in message.tool_calls if isinstance(message, AIMessage) else ():
                request = ToolRequest(name=call["name"], input=call["args"], call_id=call["id"] or "")
                is_right = label(request, row)
                if not isinstance(is_right, bool | None):
                    raise TypeError(f"label_call must return True, False or None, not {is_right!r:.60}.")
                if is_right is not None:
                    holders = frozenset(name for name in fired[index] if call_digest(name, request) in held)
                    self._kinds[_Kind(request.name, is_right, holders)] += 1

    def score(self, names: Collection[str]) -> CallScore | None:
        """Count the calls, and those of them that any of the named reminders held."""
        tools, made, held = self._tools(), Counter[bool](), Counter[bool]()
        for kind, count in self._kinds.items():
            if kind.tool in tools:
                made[kind.is_right] += count
                held[kind.is_right] += 0 if kind.holders.isdisjoint(names) else count
        score = CallScore(wrong=made[False], wrong_held=held[False], right=made[True], right_held=held[True])
        return score if self._runs else None

    def notes(self, runs: int) -> Iterator[str]:
        if self._runs and not self._label:
            tools = ", ".join(sorted(self._tools())) or "none"
            yield f'"expected" scores {self._runs:,} of {runs:,} runs, for the tools that were ever held: {tools}.'
        if self._unread:
            example = '[{"name": "cancel", "args": {"id": 7}}]'
            yield f'A run is not scored unless its "expected" is a list such as {example}. {self._unread}.'

    def _tools(self) -> set[str]:
        # Expected actions leave out harmless look-ups, which would all count as wrong calls that nothing held.
        return {kind.tool for kind in self._kinds if kind.holders or self._label}
