"""One span of a trace, whichever tool exported it and whichever convention names its attributes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._tools.logs.files import decoded
from langgraph_reminders._tools.logs.times import first_time

_SIDES = ("input", "output")
_THREAD = ("session.id", "gen_ai.conversation.id", "traceloop.association.properties.thread_id")


class Span(NamedTuple):
    trace: str
    id: str
    parent: str | None
    start: datetime | None
    kind: str
    """`"model"` or `"tool"`, or anything else for a span that only holds others."""
    input: Any
    output: Any
    usage: Mapping[str, Any]
    thread: str | None
    labels: Mapping[str, Any]
    """What a row would have beside its messages."""
    failed_call: str | None = None


def langfuse_span(observation: Mapping[str, Any]) -> Span:
    """Read an observation, or the trace itself, which is the parent of those that have none."""
    trace, sent = observation.get("traceId"), observation.get("input")
    kind = {"GENERATION": "model", "TOOL": "tool"}.get(str(observation.get("type")), "")
    if kind == "model" and isinstance(sent := decoded(sent), list):  # Langfuse lists the tools among the messages.
        sent = [each for each in sent if read(read(each, "content"), "type") != "function"]
    scores = {each["name"]: each.get("value") for each in observation.get("scores") or () if isinstance(each, dict)}
    counts = observation.get("usageDetails") or {}  # These add up: `input_cache_read` is not part of `input`.
    return Span(
        trace=str(trace or observation["id"]),
        id=str(observation["id"]) if trace else "",
        parent=str(observation.get("parentObservationId") or "") if trace else None,
        start=first_time(observation.get("startTime"), observation.get("timestamp")),
        kind=kind,
        input=sent,
        output=observation.get("output"),
        usage={f"{side}_tokens": sum(int(counts[name]) for name in counts if side in name) for side in _SIDES},
        thread=observation.get("sessionId"),
        labels={**scores, "metadata": decoded(observation.get("metadata"))},
    )


def otel_span(span: Mapping[str, Any]) -> Span:
    """Read a span as OTLP, Jaeger, Phoenix or the SDK's `to_json` writes it."""
    tags = span.get("attributes") or span.get("tags") or {}
    if isinstance(tags, list):
        tags = {tag["key"]: _untyped(tag.get("value")) for tag in tags}
    ids, status = span.get("context") or span, span.get("status") or span
    parents = [
        span.get("parentSpanId"),
        span.get("parent_id"),
        *(ref["spanID"] for ref in span.get("references") or ()),
    ]
    seconds = int(span.get("startTimeUnixNano", 0)) / 1e9 or int(span.get("startTime") or 0) / 1e6
    kinds = {span.get("span_kind"), tags.get("openinference.span.kind"), tags.get("gen_ai.operation.name")}
    is_tool = bool(kinds & {"TOOL", "execute_tool"})
    is_agent = bool(kinds & {"AGENT", "CHAIN", "invoke_agent", "invoke_workflow"})
    sent, received = (None, None) if is_tool or is_agent else _messages(tags)
    has_failed = _first(status, "code", "status_code") in (2, "ERROR", "STATUS_CODE_ERROR") or tags.get("error") is True
    return Span(
        trace=str(_first(ids, "traceId", "traceID", "trace_id")),
        id=str(_first(ids, "spanId", "spanID", "span_id")),
        parent=next(map(str, filter(None, parents)), None),
        start=first_time(seconds, span.get("start_time")),
        kind="tool" if is_tool else "model" if sent or kinds & {"LLM", "chat"} else "",
        input=sent,
        output=received or (None if is_tool else _first(tags, "output.value", "traceloop.entity.output")),
        usage={
            f"{side}_tokens": _first(tags, f"llm.token_count.{old}", *(f"gen_ai.usage.{n}_tokens" for n in (side, old)))
            for side, old in (("input", "prompt"), ("output", "completion"))
        },
        thread=_first(tags, *_THREAD),
        labels={name: decoded(tags[name]) for name in ("success", "task", "expected", "metadata") if name in tags},
        failed_call=str(_first(tags, "gen_ai.tool.call.id", "tool.id")) if has_failed else None,
    )


def _messages(tags: Mapping[str, Any]) -> tuple[Any, Any]:
    """Return what a model was sent and what it answered, from the convention that says most."""
    match decoded(tags.get("input.value")):
        case {"messages": [[{"lc": 1}, *_]]} as dumped:  # LangChain's own, with their statuses and metadata.
            return dumped, tags.get("output.value")
    if "gen_ai.input.messages" in tags:
        return tags["gen_ai.input.messages"], tags.get("gen_ai.output.messages")
    return (
        _listed(tags, "llm.input_messages.") or _listed(tags, "gen_ai.prompt."),
        _listed(tags, "llm.output_messages.") or _listed(tags, "gen_ai.completion."),
    )


def _listed(tags: Mapping[str, Any], prefix: str) -> list[Any]:
    """Rebuild the messages that were flattened into names such as `0.message.tool_calls.0.tool_call.id`."""
    tree: dict[str, Any] = {}
    for name, value in tags.items():
        if name.startswith(prefix) and name[len(prefix) :][:1].isdigit():
            path = name.removeprefix(prefix).split(".")
            *branches, leaf = (part for part in path if part not in ("message", "message_content", "tool_call"))
            node = tree
            for branch in branches:
                node = node.setdefault(branch, {})
            node[leaf] = value
    return [{"content": message.pop("contents", ""), **message} for message in _with_lists(tree)]


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(name.isdigit() for name in node):
        return [_with_lists(node[name]) for name in sorted(node, key=int)]
    return {name: _with_lists(each) for name, each in node.items()}


def _untyped(value: Any) -> Any:
    """Unwrap OTLP's `{"stringValue": ...}`. It writes a whole number as text."""
    if not isinstance(value, dict):
        return value
    return int(value["intValue"]) if "intValue" in value else next(iter(value.values()), None)


def _first(source: Mapping[str, Any], *names: str) -> Any:
    return next((source[name] for name in names if source.get(name) is not None), None)
