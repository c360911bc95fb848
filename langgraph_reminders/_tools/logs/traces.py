"""The conversations in a trace, which repeats the history in each of its model calls."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from langgraph_reminders._tools.logs.exchanges import FAILED, RESPONSE, exchange_of, side_of, unpacked
from langgraph_reminders._tools.logs.messages import WHAT_IS_READ
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.logs.spans import Span

_CUT = (
    "the tracer dropped attributes at its limit, which is 128 a span by default, so messages may be missing. "
    "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, and record the run again."
)


def runs_in(spans: Iterable[Span], key: str, name: str) -> Iterator[tuple[str, dict[str, Any] | ValueError]]:
    """Yield the place and the row of each run. A trace that continues an earlier one of its thread is part of it."""
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start.timestamp() if span.start else 0):
        traces[span.trace].append(span)
    threads: defaultdict[str, _Thread] = defaultdict(_Thread)
    rows: dict[int, tuple[str, dict[str, Any]]] = {}
    empty = 0
    for trace, members in traces.items():
        place = f"{name}, trace {trace:.60}"
        thread_id = next((str(span.thread) for span in members if span.thread), None)
        try:
            recording = _conversation(members, threads[thread_id or trace], key, place)
        except ValueError as error:
            yield place, error
            continue
        if recording is None:
            empty += 1
            continue
        recording.thread_id = thread_id
        _, row = rows.setdefault(id(recording), (place, {"id": trace}))
        row.update({**_labels(members), key: recording})
    if empty and rows:
        next(iter(rows.values()))[1][key].skipped["traces with no model call"] += empty
    elif empty:
        yield name, ValueError(f"{name} has spans, but no model call is among them. {WHAT_IS_READ}")
    yield from rows.values()


def _outermost(spans: list[Span]) -> Span:
    return min(spans, key=lambda span: span.parent is not None)


def _labels(spans: list[Span]) -> dict[str, Any]:
    """Return what the trace says of its run. The graph's metadata may start further in, as under a web request."""
    root = _outermost(spans)
    metadata = next(filter(None, (span.labels.get("metadata") for span in (root, *spans))), None)
    return {**root.labels, "metadata": metadata} if metadata else dict(root.labels)


def _conversation(spans: list[Span], thread: "_Thread", key: str, place: str) -> Recording | None:
    """Return the graph's final state, or else the longest chain of model calls, or else the root's input and output."""
    by_id = {span.id: span for span in spans}
    calls = [(span, _ancestors(span, by_id)) for span in spans if span.kind == "model"]
    own = [span for span, above in calls if all(by_id[each].kind != "tool" for each in above)]
    outside = len(calls) - len(own)
    around_all = (span for span in spans if not span.kind and all(span.id in above for _, above in calls))
    root = _outermost(spans)
    if state := next(filter(None, (_state(span, key, place) for span in around_all)), None):
        main = thread.add(state, by_id=True)
    elif any(span.is_cut for span in own or spans):
        raise ValueError(f"{place}: {_CUT}")
    elif own:
        chains = [thread.add(_call(span, key, f"{place}, span {span.id:.60}")) for span in own]
        main = max(reversed(chains), key=lambda chain: len(chain.messages))
        outside += sum(chain is not main for chain in chains)
        if root.has_failed and not any(span.has_failed for span in own):
            main.skipped[FAILED] += 1
    elif root.input and not root.kind and (turn := exchange_of(_exchange(root), key, place)):
        main = thread.add_turn(turn)
    else:
        return None
    main.skipped += Counter({"model calls outside the main conversation": outside})
    failed = {str(span.call_id) for span in spans if span.has_failed}
    for message in main.messages:
        if isinstance(message, ToolMessage) and message.tool_call_id in failed:
            message.status = "error"
            main.statuses.add(True)
    return main


def _ancestors(span: Span, by_id: dict[str, Span]) -> set[str]:
    found: set[str] = set()
    while span.parent in by_id and span.parent not in found:
        span = by_id[span.parent]
        found.add(span.id)
    return found


def _state(span: Span, key: str, place: str) -> Recording | None:
    exchange = {"output": span.output, "start_time": span.start}
    try:
        holders = side_of(exchange, key, RESPONSE, "assistant").holders
        state = exchange_of(exchange, key, place) if any(isinstance(h, dict) and key in h for h in holders) else None
    except ValueError:  # Tracers cut long values short. The model calls may still be whole, or else say what is wrong.
        return None
    return state if state and any(isinstance(message, HumanMessage) for message in state.messages) else None


def _exchange(span: Span) -> dict[str, Any]:
    sides = {"input": span.input, "output": span.output}
    return {**sides, "start_time": span.start, "usage": span.usage, "error": span.has_failed}


def _call(span: Span, key: str, place: str) -> Recording:
    recording = exchange_of(_exchange(span), key, place)
    # A history that was written out as one text would pass for the user's message.
    if not (recording and recording.messages) or isinstance(unpacked(span.input, key), str):
        raise ValueError(
            f"{place}: this model call's input is {span.input!r:.60}, not a list of messages. "
            f"Does the tracer record their content? {WHAT_IS_READ}"
        )
    return recording


class _Link(NamedTuple):
    chain: Recording
    kept: int
    """How many of the chain's messages stay."""
    known: int
    """How many of the call's messages are among those."""


class _Thread:
    """Joins each model call to the conversation whose answer it was sent, even if the history was trimmed between."""

    def __init__(self) -> None:
        self._answers: dict[str, tuple[Recording, int]] = {}
        self._latest: Recording | None = None

    def add(self, call: Recording, *, by_id: bool = False) -> Recording:
        """Return the conversation that `call` is part of. A state has many new answers, which only ids tell apart."""
        return self._join(call, self._link(call, by_id=by_id) or self._retry(call) or _Link(call, 0, 0))

    def add_turn(self, turn: Recording) -> Recording:
        """Add a run's input and output. A checkpointer has the history, so these may have nothing to link by."""
        if self._latest is None:
            return self.add(turn)
        appended = _Link(self._latest, len(self._latest.messages), 0)
        return self._join(turn, self._link(turn, by_id=True) or appended)

    def _link(self, call: Recording, *, by_id: bool) -> _Link | None:
        for index, message in reversed(list(enumerate(call.messages[:-1]))):
            # Where the provider keeps the history, a call is sent only the results that are new.
            if not (isinstance(message, AIMessage) or (index == 0 and isinstance(message, ToolMessage))):
                continue
            found = self._answers.get(message.id) if message.id else None
            if not (found := found or self._answers.get(_mark(message))):
                continue
            chain, kept = found
            # Two answers with the same words are different ones if both have ids, and those differ.
            ids = {message.id, *(answer.id for answer in chain.messages[kept - 1 : kept])}
            if not by_id or len(ids - {None}) < 2:
                return _Link(chain, kept, index + isinstance(message, AIMessage))
        return None

    def _retry(self, call: Recording) -> _Link | None:
        """Replace a conversation that failed before its first answer, if `call` was sent its message again."""
        latest = self._latest
        if not (latest and latest.messages) or any(isinstance(message, AIMessage) for message in latest.messages):
            return None
        is_repeated = any(message.text == latest.messages[-1].text for message in call.messages)
        return _Link(latest, 0, 0) if is_repeated else None

    def _join(self, call: Recording, link: _Link) -> Recording:
        chain, kept, known = link
        if chain is not call:
            chain.messages[kept:] = call.messages[known:]
            chain.times[kept:] = call.times[known:]
            chain.statuses |= call.statuses
            # Each call repeats what was skipped in its history, but a failure is its own.
            chain.skipped += Counter({FAILED: call.skipped[FAILED]})
            chain.skipped |= call.skipped
        for index, message in enumerate(chain.messages[kept:], kept):
            if isinstance(message, AIMessage):
                self._answers[_mark(message)] = self._answers[message.id or _mark(message)] = (chain, index + 1)
        self._latest = chain
        return chain


def _mark(message: BaseMessage) -> str:
    """Return what identifies an answer when it is sent back. Most tracers keep no message ids."""
    if isinstance(message, AIMessage) and message.tool_calls:
        return str(message.tool_calls[0]["id"])
    return message.tool_call_id if isinstance(message, ToolMessage) else message.text
