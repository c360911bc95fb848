"""Exports in which one value is not one run. Each has a function in `_export_of`, which gives its rows or spans."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from itertools import groupby, starmap
from typing import Any, NamedTuple

from langgraph.types import StateSnapshot
from langsmith.schemas import RunBase

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._tools.logs.otel import otel_span
from langgraph_reminders._tools.logs.spans import Span, langfuse_span, langsmith_spans
from langgraph_reminders._tools.logs.traces import runs_in


class Row(NamedTuple):
    place: str
    value: Any
    """What holds one conversation, which may be a file's `Path`; or the `ValueError` that stands in its place."""
    older: int = 0
    """How many earlier checkpoints of its thread it stands for."""


def _tau2(results: Any) -> Iterator[Any]:
    domain = read(read(results.get("info"), "environment_info"), "domain_name")
    actions = {task["id"]: read(task.get("evaluation_criteria"), "actions") for task in results.get("tasks") or ()}
    for run in results["simulations"]:
        reward = read(run.get("reward_info"), "reward")
        wanted = actions.get(run["task_id"])
        own = [action for action in wanted or () if action.get("requestor") != "user"]
        yield {
            **run,
            "task": f"{domain}/{run['task_id']}" if domain else run["task_id"],
            "success": None if reward is None else float(reward) >= 1,
            "expected": None if wanted is None else [{"name": each["name"], "args": each["arguments"]} for each in own],
        }


def _langsmith_batch(batch: Any) -> Iterator[Any]:
    """What the SDK uploads: each run as it started, and then what its end added."""
    ends = {run["id"]: run for run in batch.get("patch") or ()}
    for run in batch["post"]:
        added = {name: value for name, value in ends.get(run["id"], {}).items() if value is not None}
        yield from langsmith_spans(run | added)


def _langfuse(export: Any) -> Iterator[Any]:
    observations = [each for each in export["observations"] if isinstance(each, dict)]  # A listing has only their ids.
    return map(langfuse_span, [export.get("trace", export), *observations])


def _otlp(export: Any) -> Iterator[Any]:
    for resource in export.get("resourceSpans") or export.get("batches") or ():
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans") or ():
            yield from map(otel_span, scope.get("spans", ()))


def _jaeger(export: Any) -> Iterator[Any]:
    return (otel_span(span) for trace in export.get("data", [export]) for span in trace["spans"])


def _export_of(value: Any, key: str) -> tuple[str, Callable[[Any], Iterable[Any]]] | None:
    if isinstance(value, Mapping) and key in value:
        return None
    match value:
        case {"run_type": _, "id": _} | RunBase():
            return "a LangSmith run", langsmith_spans
        case {"simulations": list()}:
            return "tau2's results", _tau2
        case {"post": [{"run_type": _}, *_]}:
            return "a LangSmith batch", _langsmith_batch
        case {"observations": list(), "trace": _} | {"observations": list(), "id": _, "timestamp": _}:
            return "a Langfuse trace", _langfuse
        case {"traceId": _, "startTime": str(), "type": _}:
            return "a Langfuse observation", lambda observation: [langfuse_span(observation)]
        case {"resourceSpans": _} | {"batches": [{"resource": _}, *_]}:
            return "OTLP spans", _otlp
        case {"data": [{"spans": _}, *_]} | {"traceID": _, "spans": _}:
            return "Jaeger's spans", _jaeger
        case {"context": {"span_id": _}} | {"traceId": _, "spanId": _}:
            return "a span", lambda span: [otel_span(span)]
    return None


def is_export(value: Any, key: str) -> bool:
    return _export_of(value, key) is not None or _checkpoint_of(value) is not None


def gathered(rows: Iterable[Row], key: str, name: str) -> Iterator[Row]:
    """Return a row for each run in `rows`, which are from `name`. Loose spans wait in memory until the end."""
    loose: list[Span] = []
    for row in _without_older_checkpoints(rows):
        if not (export := _export_of(row.value, key)):
            yield row
            continue
        kind, contents_of = export
        try:
            contents = list(contents_of(row.value))
        except (ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            yield Row(
                row.place, ValueError(f"{row.place} looks like {kind}, but a field is missing or wrong: {error}.")
            )
            continue
        labels = {label: row.value[label] for label in ("success", "task", "expected") if label in row.value}
        spans = [each._replace(labels={**each.labels, **labels}) for each in contents if isinstance(each, Span)]
        if not contents:
            yield Row(row.place, ValueError(f"{row.place} holds no messages."))
        elif not spans:
            yield from (Row(f"{row.place}, run {number}", each) for number, each in enumerate(contents, 1))
        elif contents_of is _langfuse and not spans[0].thread:  # It is whole, and no later trace can continue it.
            yield from starmap(Row, runs_in(spans, key, row.place))
        else:
            loose += spans
    yield from starmap(Row, runs_in(loose, key, name))


def _without_older_checkpoints(rows: Iterable[Row]) -> Iterator[Row]:
    for thread, group in groupby(rows, lambda row: read(_checkpoint_of(row.value), "thread_id")):
        if thread is None:
            yield from group
        else:
            yield reduce(_newer, group)


def _newer(one: Row, other: Row) -> Row:
    return max(one, other, key=_rank)._replace(older=one.older + other.older + 1)


def _rank(row: Row) -> tuple[bool, str]:
    """Put the graph's own checkpoints above its subgraphs', and new above old. The ids sort by time."""
    ids = _checkpoint_of(row.value)
    return not read(ids, "checkpoint_ns"), str(read(ids, "checkpoint_id"))


def _checkpoint_of(value: Any) -> Any:
    """Return the ids of a snapshot, from a graph or from the server."""
    if not (isinstance(value, StateSnapshot) or (isinstance(value, Mapping) and "values" in value)):
        return None
    ids = read(value, "checkpoint") or read(read(value, "config"), "configurable")
    return ids if read(ids, "checkpoint_id") else None
