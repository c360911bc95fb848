"""Scoring holds by the calls that they stop: the wrong ones, and the right ones."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from langchain_core.messages import AIMessage

from langgraph_reminders._runtime.transcript.history import History
from langgraph_reminders._runtime.transcript.outcomes import REFUSED_KEY
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolRequest
from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._support.names import key_text
from langgraph_reminders._tools.logs.messages import name_and_arguments
from langgraph_reminders._tools.logs.runs import RecordedRun
from langgraph_reminders._tools.replay.replay import Replay
from langgraph_reminders._tools.replay.text import counted

CallLabeller = Callable[[ToolRequest, Any], bool | None]

_MOST_UNLISTED = 0.25


@dataclass(frozen=True, kw_only=True)
class CallScore:
    """How many calls of each kind were scored, which no reminder changes, and how many would have been held."""

    wrong: int
    wrong_held: int
    right: int
    right_held: int
    refused: int
    """The calls that failed or were denied in the recording. They did no harm, so they are neither wrong nor right."""
    refused_held: int


class _Kind(NamedTuple):
    tool: str
    verdict: Literal["wrong", "right", "refused"]
    has_result: bool
    run_succeeded: bool
    holders: frozenset[str]


class _Call(NamedTuple):
    request: ToolRequest
    outcome: ToolOutcome | None
    holders: set[str]


def _calls_of(result: Replay) -> Iterator[_Call]:
    """Yield the recording's calls. One that was held and made again in the same step counts once."""
    history = History(result.conversation, classify=result._classify)
    step: dict[tuple[str, int], _Call] = {}
    for index, message in enumerate(result.conversation):
        if not isinstance(message, AIMessage):
            continue
        outcomes = history.batch(index, message).outcomes
        made: Counter[str] = Counter()
        for number, call in enumerate(message.tool_calls):
            request = ToolRequest(name=call["name"], input=call["args"], call_id=call["id"] or "")
            outcome = None
            if outcomes and outcomes[0].message.tool_call_id == request.call_id:  # They come in the calls' order.
                outcome = outcomes.pop(0)
            digest = fingerprint(request.name, request.input)
            made[digest] += 1
            earlier = step.get((digest, made[digest]))
            holders = result._holders.get((index, number), set()) | (earlier.holders if earlier else set())
            step[digest, made[digest]] = _Call(request, outcome, holders)
        if index not in result._attempts:
            yield from step.values()
            step = {}
    yield from step.values()


def _was_refused(outcome: ToolOutcome | None) -> bool:
    """A call that one of our own rules stopped as it started has not been tried."""
    if outcome is None or REFUSED_KEY in outcome.message.additional_kwargs:
        return False
    return outcome.state == "output-denied" or (outcome.state == "output-error" and outcome.executed)


def _actions_in(expected: object) -> list[tuple[str, Any]] | None:
    if not isinstance(expected, list | tuple):
        return None
    try:
        actions = [name_and_arguments({"name": action} if isinstance(action, str) else action) for action in expected]
    except ValueError:
        return None
    return actions if all(isinstance(args, Mapping) for _, args in actions) else None


def _is_among(actions: list[tuple[str, Any]], call: ToolRequest) -> bool:
    """A call is right if an expected action has its name and agrees with its arguments."""
    given = _compared(call.input).items()
    return any(name == call.name and _compared(args).items() <= given for name, args in actions)


def _compared(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """As in a record's key, `7` and `"7"` are the same."""
    return {name: key_text(value) or value for name, value in arguments.items()}


class CallCounts:
    """The labelled calls so far. Its size doesn't grow with their number."""

    def __init__(self, label: CallLabeller | None) -> None:
        self._label = label
        self._kinds: Counter[_Kind] = Counter()
        self._listed: set[str] = set()
        self._runs = 0
        self._unread: str | None = None

    def add(self, run: RecordedRun, result: Replay) -> None:
        actions = _actions_in(run.expected)
        if actions is None and not self._label:
            if run.expected is not None:
                self._unread = self._unread or f"{run.place} has {run.expected!r:.60}"
            return
        self._runs += 1
        self._listed.update(name for name, _ in actions or ())
        for request, outcome, holders in _calls_of(result):
            is_right = self._label(request, run.row) if self._label else _is_among(actions or [], request)
            if not isinstance(is_right, bool | None):
                raise TypeError(f"label_call must return True, False or None, not {is_right!r:.60}.")
            if is_right is not None:
                verdict: Any = "refused" if _was_refused(outcome) else ("right" if is_right else "wrong")
                has_result = outcome is not None
                self._kinds[_Kind(request.name, verdict, has_result, bool(run.success), frozenset(holders))] += 1

    def score(self, names: Collection[str]) -> CallScore | None:
        """Count the calls, and those of them that any of the named reminders held."""
        counts = dict.fromkeys((field.name for field in fields(CallScore)), 0)
        left_out = self._look_ups()
        for kind, count in self._kinds.items():
            if kind.tool not in left_out:
                counts[kind.verdict] += count
                counts[f"{kind.verdict}_held"] += 0 if kind.holders.isdisjoint(names) else count
        return CallScore(**counts) if self._runs else None

    def notes(self, runs: int) -> Iterator[str]:
        left_out = self._look_ups()
        if self._runs and not self._label:
            tools = ", ".join(sorted({kind.tool for kind in self._kinds} - left_out)) or "none"
            yield f'"expected" scores {self._runs:,} of {runs:,} runs, for these tools: {tools}.'
        if held := sorted({kind.tool for kind in self._kinds if kind.holders} & left_out):
            yield (
                f'Calls of {", ".join(held)} were held, but are not scored, as "expected" seems to leave them out. '
                "Pass label_call= to score them."
            )
        if untried := sum(n for kind, n in self._kinds.items() if not kind.has_result and kind.tool not in left_out):
            yield (
                f"{counted(untried, 'scored call')} never ran in the recording, as after a hold, "
                "so whether a tool would have refused is not known."
            )
        if self._unread:
            example = '[{"name": "cancel", "args": {"id": 7}}]'
            yield f'A run is not scored unless its "expected" is a list such as {example}. {self._unread}.'

    def _look_ups(self) -> set[str]:
        """Return the tools that lists of expected actions leave out as harmless. Their calls would all seem wrong.

        The logs alone decide this, so that the scores of two sets of rules can be compared.
        """
        if self._label:
            return set()
        made: Counter[str] = Counter()
        unlisted: Counter[str] = Counter()
        for kind, count in self._kinds.items():
            if kind.run_succeeded and kind.has_result and kind.verdict != "refused":
                made[kind.tool] += count
                unlisted[kind.tool] += count if kind.verdict == "wrong" else 0
        if made:
            return {tool for tool in made if unlisted[tool] > _MOST_UNLISTED * made[tool]}
        # With no successful run to learn from, go by whether a list has ever named the tool.
        return {kind.tool for kind in self._kinds} - self._listed if self._listed else set()
