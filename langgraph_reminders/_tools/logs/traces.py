"""The conversations in a trace, which repeats the history in each of its model calls."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from langgraph_reminders._tools.logs.exchanges import RESPONSE, exchange_of, side_of, unpacked
from langgraph_reminders._tools.logs.messages import WHAT_IS_READ
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.logs.spans import Span


def runs_in(spans: Iterable[Span], key: str, name: str) -> Iterator[tuple[str, dict[str, Any] | ValueError]]:
    """Yield the place and the row of each run. A trace that continues an earlier one of its thread is part of it."""
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start.timestamp() if span.start else 0):
        traces[span.trace].append(span)
    threads: defaultdict[str, _Thread] = defaultdict(_Thread)
    rows: dict[int, tuple[str, dict[str, Any]]] = {}
    empty = 0
    for trace, members in traces.items():
        place, thread_id = f"{name}, trace {trace:.60}", next((span.thread for span in members if span.thread), None)
        try:
            recording = _conversation(members, threads[str(thread_id or trace)], key, place)
        except ValueError as error:
            yield place, error
            continue
        if recording is None:
            empty += 1
            continue
        recording.thread_id = None if thread_id is None else str(thread_id)
        _, row = rows.setdefault(id(recording), (place, {"id": trace, key: recording}))
        row.update({**min(members, key=lambda span: span.parent is not None).labels, key: recording})
    if empty and rows:
        next(iter(rows.values()))[1][key].skipped["traces with no model call"] += empty
    elif empty:
        yield name, ValueError(f"{name} has spans, but no model call is among them. {WHAT_IS_READ}")
    yield from rows.values()


def _conversation(spans: list[Span], thread: "_Thread", key: str, place: str) -> Recording | None:
    """Return the graph's final state if it was recorded, or else the longest chain of model calls."""
    by_id = {span.id: span for span in spans}
    calls = [(span, _ancestors(span, by_id)) for span in spans if span.kind == "model"]
    own = [span for span, above in calls if all(by_id[each].kind != "tool" for each in above)]
    skipped = len(calls) - len(own)
    around_all = (span for span in spans if not span.kind and all(span.id in above for _, above in calls))
    if state := next(filter(None, (_state(span, key, place) for span in around_all)), None):
        main = thread.add(state, by_id=True)
    elif own:
        chains = [thread.add(_call(span, key, f"{place}, span {span.id:.60}")) for span in own]
        main = max(reversed(chains), key=lambda chain: len(chain.messages))
        skipped += sum(chain is not main for chain in chains)
    else:
        return None
    main.skipped += Counter({"model calls outside the main conversation": skipped})
    failed = {span.failed_call for span in spans}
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


def _call(span: Span, key: str, place: str) -> Recording:
    exchange = {"input": span.input, "output": span.output, "start_time": span.start, "usage": span.usage}
    recording = exchange_of(exchange, key, place)
    # A history that was written out as one text would pass for the user's message.
    if not (recording and recording.messages) or isinstance(unpacked(span.input, key), str):
        raise ValueError(
            f"{place}: this model call's input is {span.input!r:.60}, not a list of messages. "
            f"Does the tracer record their content? {WHAT_IS_READ}"
        )
    return recording


class _Thread:
    """Joins each model call to the conversation whose answer it was sent, even if the history was trimmed between."""

    def __init__(self) -> None:
        self._answers: dict[str, tuple[Recording, int]] = {}

    def add(self, call: Recording, *, by_id: bool = False) -> Recording:
        """Return the conversation that `call` is part of. A state has many new answers, which only ids tell apart."""
        chain, kept, known = call, 0, 0
        for index, message in enumerate(call.messages[:-1]):
            # Where the provider keeps the history, a call is sent only the results that are new.
            is_link = isinstance(message, AIMessage) or (index == 0 and isinstance(message, ToolMessage))
            if is_link and (found := self._answers.get((by_id and message.id) or _mark(message))):
                (chain, kept), known = found, index + isinstance(message, AIMessage)
        if chain is not call:
            chain.messages[kept:], chain.times[kept:] = call.messages[known:], call.times[known:]
            chain.statuses |= call.statuses
            chain.skipped |= call.skipped
        for index, message in enumerate(chain.messages[kept:], kept):
            if isinstance(message, AIMessage):
                self._answers[_mark(message)] = self._answers[message.id or _mark(message)] = (chain, index + 1)
        return chain


def _mark(message: BaseMessage) -> str:
    """Return what identifies an answer when it is sent back. Most tracers keep no message ids."""
    if isinstance(message, AIMessage) and message.tool_calls:
        return str(message.tool_calls[0]["id"])
    return message.tool_call_id if isinstance(message, ToolMessage) else message.text
