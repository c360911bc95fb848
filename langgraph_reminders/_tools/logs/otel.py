"""An OpenTelemetry span, whichever tool exported it and whichever convention names its attributes."""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any

from langgraph_reminders._tools.logs.files import decoded
from langgraph_reminders._tools.logs.spans import Span, kind_of, langfuse_messages, langfuse_usage, thread_in
from langgraph_reminders._tools.logs.times import first_time

# A tracer's own word comes first: to LangSmith, filling in a prompt template is a "chat" operation too.
_KIND = ("langsmith.span.kind", "openinference.span.kind", "gen_ai.operation.name", "langfuse.observation.type")
_HOLDERS = ("agent", "chain", "invoke_agent", "invoke_workflow")
_STATE = ("output.value", "traceloop.entity.output", "langfuse.observation.output", "gen_ai.completion")
_METADATA = (
    "langsmith.metadata.",
    "langfuse.trace.metadata.",
    "langfuse.observation.metadata.",
    "traceloop.association.properties.",
)
_DEFAULT_LIMIT = 128  # Of attributes on a span, in OpenTelemetry's SDKs.


def otel_span(span: Mapping[str, Any]) -> Span:
    """Read a span as OTLP, Jaeger, Phoenix or the SDK's `to_json` writes it."""
    tags = span.get("attributes") or span.get("tags") or {}
    if isinstance(tags, list):
        tags = _mapping(tags)
    ids = span.get("context") or span
    parents = [
        span.get("parentSpanId"),
        span.get("parent_id"),
        *(ref["spanID"] for ref in span.get("references") or ()),
    ]
    seconds = int(span.get("startTimeUnixNano", 0)) / 1e9 or int(span.get("startTime") or 0) / 1e6
    status = _first(span.get("status") or span, "code", "status_code")
    labels = _labels(tags)

    declared = str(_first(tags, *_KIND) or span.get("span_kind")).lower()
    kind = kind_of(declared)
    sent, received, is_whole = _messages(tags, is_model=kind == "model")
    if sent and not kind and declared not in _HOLDERS:
        kind = "model"
    return Span(
        trace=str(_first(ids, "traceId", "traceID", "trace_id")),
        id=str(_first(ids, "spanId", "spanID", "span_id")),
        parent=next(map(str, filter(None, parents)), None),
        start=first_time(seconds, span.get("start_time")),
        kind=kind,
        input=sent if kind == "model" else None,
        output=received if kind == "model" and received else _first(tags, *_STATE),
        usage=_usage(tags),
        thread=_first(tags, "session.id", "gen_ai.conversation.id") or thread_in(labels["metadata"]),
        labels=labels,
        has_failed=status in (2, "ERROR", "STATUS_CODE_ERROR") or tags.get("error") is True,
        call_id=_first(tags, "gen_ai.tool.call.id", "tool.id") or labels["metadata"].get("tool_call_id"),
        is_cut=not is_whole and _has_dropped(span, tags),
    )


def _messages(tags: Mapping[str, Any], *, is_model: bool) -> tuple[Any, Any, bool]:
    """Return what a model was sent, what it answered, and whether both are known to be whole."""
    match decoded(tags.get("input.value")):
        case {"messages": [[{"lc": 1}, *_]]} as sent:  # LangChain's own, with their statuses and metadata.
            received = tags.get("output.value")
        case _ if sent := tags.get("gen_ai.input.messages"):
            received = tags.get("gen_ai.output.messages")
        # LangSmith and Langfuse give the input of every kind of span one name.
        case _ if is_model and (sent := tags.get("gen_ai.prompt")):
            received = tags.get("gen_ai.completion")
        case _ if is_model and (sent := langfuse_messages(tags.get("langfuse.observation.input"))):
            received = tags.get("langfuse.observation.output")
        case _:  # With an attribute for each field, nothing shows that one is missing.
            sent = _listed(tags, "llm.input_messages.") or _listed(tags, "gen_ai.prompt.")
            return sent, _listed(tags, "llm.output_messages.") or _listed(tags, "gen_ai.completion."), False
    return sent, received, received is not None


def _has_dropped(span: Mapping[str, Any], tags: Mapping[str, Any]) -> bool:
    if count := _first({**span, **tags}, "droppedAttributesCount", "otel.dropped_attributes_count"):
        return int(count) > 0
    return "context" in span and len(tags) == _DEFAULT_LIMIT  # `to_json` keeps no count.


def _usage(tags: Mapping[str, Any]) -> Mapping[str, Any]:
    if details := tags.get("langfuse.observation.usage_details"):
        return langfuse_usage(details)
    return {
        f"{side}_tokens": _first(tags, f"llm.token_count.{old}", *(f"gen_ai.usage.{n}_tokens" for n in (side, old)))
        for side, old in (("input", "prompt"), ("output", "completion"))
    }


def _labels(tags: Mapping[str, Any]) -> dict[str, Any]:
    metadata = {
        name.removeprefix(prefix): decoded(value)
        for name, value in tags.items()
        for prefix in _METADATA
        if name.startswith(prefix)
    }
    if isinstance(whole := decoded(tags.get("metadata")), dict):
        metadata |= whole
    labels = {name: decoded(tags[name]) for name in ("success", "task", "expected") if name in tags}
    return {**labels, "metadata": metadata}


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


def _mapping(pairs: list[Any]) -> dict[str, Any]:
    return {pair["key"]: _untyped(pair.get("value")) for pair in pairs}


def _untyped(value: Any) -> Any:
    """Unwrap OTLP's `{"stringValue": ...}` and its like, which may be nested."""
    match value:
        case {"kvlistValue": inner}:
            return _mapping(inner.get("values", []))
        case {"arrayValue": inner}:
            return [_untyped(each) for each in inner.get("values", [])]
        case {"intValue": digits}:
            return int(digits)
        case {"bytesValue": encoded}:
            return b64decode(encoded).decode(errors="replace")
        case dict():
            return next(iter(value.values()), None)
    return value


def _first(source: Mapping[str, Any], *names: str) -> Any:
    return next((source[name] for name in names if source.get(name) is not None), None)
