"""One span of a trace, and how the APIs of LangSmith and Langfuse give one."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._tools.logs.files import decoded
from langgraph_reminders._tools.logs.times import first_time

_KINDS = {"llm": "model", "chat": "model", "generation": "model", "tool": "tool", "execute_tool": "tool"}


class Span(NamedTuple):
    trace: str
    id: str
    parent: str | None
    start: datetime | None
    kind: str
    """`"model"` or `"tool"`, or `""` for any other span."""
    input: Any
    """What a model was sent, or what a LangSmith run was given."""
    output: Any
    usage: Mapping[str, Any]
    thread: str | None
    labels: Mapping[str, Any]
    """What a row would have beside its messages."""
    has_failed: bool
    call_id: str | None
    """The call that a tool's span ran."""
    is_cut: bool = False
    """Whether the tracer dropped attributes that may have held its messages."""


def kind_of(name: object) -> str:
    return _KINDS.get(str(name).lower(), "")


def thread_in(metadata: Any) -> str | None:
    return next(filter(None, (read(metadata, name) for name in ("thread_id", "session_id", "conversation_id"))), None)


def langsmith_spans(given: Any) -> Iterator[Span]:
    """Read a run and its children, from an export or from the SDK's client."""
    run = dict(given)
    parent = run.get("parent_run_id")
    yield Span(
        trace=str(run.get("trace_id") or parent or run["id"]),
        id=str(run["id"]),
        parent=str(parent) if parent else None,
        start=first_time(run.get("start_time")),
        kind=kind_of(run["run_type"]),
        input=run.get("inputs"),
        output=run.get("outputs"),
        usage={},
        thread=thread_in(read(run.get("extra"), "metadata")),  # The run's own `session_id` is its project.
        labels={name: value for name, value in run.items() if name != "parent_run_id"},
        has_failed=bool(run.get("error")),
        call_id=read(run.get("extra"), "tool_call_id"),
    )
    for child in run.get("child_runs") or ():
        yield from langsmith_spans(child)


def langfuse_span(observation: Mapping[str, Any]) -> Span:
    """Read an observation, or the trace itself, which is the parent of those that have none."""
    trace = observation.get("traceId")
    kind = kind_of(observation.get("type"))
    metadata = decoded(observation.get("metadata"))
    scores = {each["name"]: each.get("value") for each in observation.get("scores") or () if isinstance(each, dict)}
    return Span(
        trace=str(trace or observation["id"]),
        id=str(observation["id"]) if trace else "",
        parent=str(observation.get("parentObservationId") or "") if trace else None,
        start=first_time(observation.get("startTime"), observation.get("timestamp")),
        kind=kind,
        input=langfuse_messages(observation.get("input")) if kind == "model" else None,
        output=observation.get("output"),
        usage=langfuse_usage(observation.get("usageDetails")),
        thread=observation.get("sessionId") or thread_in(metadata),
        labels={**scores, "metadata": metadata},
        has_failed=observation.get("level") == "ERROR",
        call_id=read(metadata, "tool_call_id"),
    )


def langfuse_messages(sent: Any) -> Any:
    """Leave out the tools, which Langfuse lists among the messages."""
    if not isinstance(sent := decoded(sent), list):
        return sent
    return [each for each in sent if read(read(each, "content"), "type") != "function"]


def langfuse_usage(details: Any) -> dict[str, int]:
    """Add up Langfuse's counts, in which `input_cache_read` is not part of `input`."""
    counts = decoded(details) or {}
    return {f"{side}_tokens": sum(int(counts[name]) for name in counts if side in name) for side in ("input", "output")}
