"""Traces, in each convention for their attributes and each form of export."""

import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages

from langgraph_reminders import replay, replay_many
from tests.tools.replay.logs import BUILD, FAILED_BUILD, NOON, lines, notes, read, runs, saved

CALL = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "make"}'}}
CHAT = [
    {"role": "user", "content": "Build it."},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "no compiler"},
    {"role": "assistant", "content": "It fails."},
    {"role": "user", "content": "Thanks."},
    {"role": "assistant", "content": "Bye."},
]


def gen_ai(sent, answer):
    def parts(message):
        if message["role"] == "tool":
            return [{"type": "tool_call_response", "id": "c1", "response": message["content"]}]
        calls = [{"type": "tool_call", "id": "c1", **call["function"]} for call in message.get("tool_calls", ())]
        return calls or [{"type": "text", "content": message["content"]}]

    sides = {"input": sent, "output": [answer]}
    return {"gen_ai.usage.input_tokens": 90} | {
        f"gen_ai.{side}.messages": json.dumps([{"role": each["role"], "parts": parts(each)} for each in messages])
        for side, messages in sides.items()
    }


def flat(prefix, value):
    if not isinstance(value, dict | list):
        return {prefix: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, each in items for name, leaf in flat(f"{prefix}.{key}", each).items()}


def older_gen_ai(sent, answer):
    return flat("gen_ai", {"prompt": sent, "completion": [answer], "usage": {"prompt_tokens": 90}})


def open_inference(sent, answer):
    def wrapped(messages):
        return [{"message": m | {"tool_calls": [{"tool_call": c} for c in m.get("tool_calls", ())]}} for m in messages]

    return flat(
        "llm", {"input_messages": wrapped(sent), "output_messages": wrapped([answer]), "token_count.prompt": 90}
    )


def open_inference_langchain(sent, answer):
    *dumped, message = dumpd(convert_to_messages([*sent, answer]))
    values = {"input.value": {"messages": [dumped]}, "output.value": {"generations": [[{"message": message}]]}}
    return {name: json.dumps(value) for name, value in values.items()} | {"llm.token_count.prompt": 90}


def span(trace, second, parent, tags, failed=False):
    start = NOON.replace(second=second).isoformat()
    status = {"status_code": "ERROR" if failed else "OK"}
    ids = {"trace_id": trace, "span_id": str(second)}
    return {"context": ids, "parent_id": parent, "start_time": start, "attributes": tags, "status": status}


def first_turn(convention, trace="t1", **root):
    helper = [{"role": "user", "content": "Help."}] * 9
    return [
        span(trace, 1, "0", convention(CHAT[:1], CHAT[1])),
        span(trace, 3, "2", convention(helper, CHAT[5])),
        span(trace, 2, "0", {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": "c1"}, failed=True),
        span(trace, 4, "0", convention(CHAT[:3], CHAT[3])),
        span(trace, 0, None, root),
    ]


def otlp(spans):
    def typed(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    def one(each):
        return {
            "traceId": each["context"]["trace_id"],
            "spanId": (second := each["context"]["span_id"]),
            "parentSpanId": each["parent_id"] or "",
            "startTimeUnixNano": str((int(NOON.timestamp()) + int(second)) * 10**9),
            "attributes": [{"key": name, "value": typed(value)} for name, value in each["attributes"].items()],
            "status": {"code": 2 if each["status"]["status_code"] == "ERROR" else 0},
        }

    return [{"resourceSpans": [{"scopeSpans": [{"spans": [one(each)]}]}]} for each in spans]


def jaeger(spans):
    def one(each):
        tags = each["attributes"] | {"error": each["status"]["status_code"] == "ERROR"}
        return {
            "traceID": each["context"]["trace_id"],
            "spanID": (second := each["context"]["span_id"]),
            "references": [{"spanID": each["parent_id"]}] if each["parent_id"] else [],
            "startTime": (int(NOON.timestamp()) + int(second)) * 10**6,
            "tags": [{"key": name, "value": value} for name, value in tags.items()],
        }

    return [{"data": [{"spans": list(map(one, spans))}]}]


@pytest.mark.parametrize("export", [list, lambda spans: [spans], otlp, jaeger], ids=["sdk", "array", "otlp", "jaeger"])
@pytest.mark.parametrize("convention", [gen_ai, older_gen_ai, open_inference, open_inference_langchain])
def test_model_calls_are_joined_into_one_conversation(convention, export, tmp_path):
    path = saved(tmp_path, export(first_turn(convention)))
    (run,) = runs(path)

    assert read(path) == lines(run.recording.messages) == FAILED_BUILD
    assert [answer.usage_metadata["input_tokens"] for answer in run.recording.messages[1::2]] == [90, 90]
    assert run.recording.times[::2] == [NOON.replace(second=1), NOON.replace(second=4)]
    assert "model calls outside the main conversation (1)" in notes(path)


def test_the_traces_of_a_thread_are_one_run_even_if_its_history_was_trimmed():
    later = [span("t2", 9, None, gen_ai(CHAT[3:5], CHAT[5]) | {"session.id": "a", "success": False})]
    spans = [
        *first_turn(gen_ai, **{"session.id": "a"}),
        *first_turn(gen_ai, "other"),
        *later,
        span("http", 0, None, {}),
    ]
    thread, other = runs(spans)

    assert lines(thread.recording.messages) == [*FAILED_BUILD, "human: Thanks.", "ai: Bye."]
    assert (thread.success, other.success, len(other.recording.messages)) == (False, None, 4)
    assert thread.recording.skipped["traces with no model call"] == 1


def test_a_graphs_states_are_joined_by_id_though_its_calls_look_alike():
    state = [message | {"id": str(number)} for number, message in enumerate(CHAT[:4] * 2)]
    roots = [{"session.id": "a", "output.value": json.dumps({"messages": state[:end]})} for end in (4, 8)]
    assert read([span(f"t{number}", number, None, root) for number, root in enumerate(roots)]) == BUILD * 2


def test_a_state_that_the_tracer_cut_short_gives_way_to_the_model_calls():
    assert read(first_turn(gen_ai, **{"output.value": json.dumps({"messages": CHAT})[:90]})) == FAILED_BUILD


def langfuse(output):
    tool = {"role": "tool", "content": {"type": "function", "function": {"name": "bash"}}}
    call = {"role": "assistant", "content": "", "additional_kwargs": {"tool_calls": [CALL]}}
    observation = {
        "id": "g",
        "traceId": "t",
        "type": "GENERATION",
        "startTime": NOON.isoformat(),
        "input": json.dumps([CHAT[0], call, CHAT[2], tool]),
        "output": json.dumps(CHAT[3]),
        "usageDetails": {"input": 40, "input_cache_read": 50, "output": 10, "total": 100},
    }
    trace = {"id": "t", "output": output, "metadata": '{"task": "build"}', "scores": [{"name": "success", "value": 0}]}
    return {"trace": trace, "observations": [observation]}


def test_a_langfuse_trace_gives_its_state_or_else_its_generations():
    state = json.dumps(json.dumps({"messages": [*CHAT[:2], CHAT[2] | {"status": "error"}, CHAT[3]]}))
    (run,) = runs([langfuse(state)])

    assert (run.id, run.task, run.success, lines(run.recording.messages)) == ("t", "build", False, FAILED_BUILD)
    assert read(langfuse(None)) == read(langfuse(None)["observations"]) == BUILD
    assert replay([], langfuse(None)).conversation[-1].usage_metadata["total_tokens"] == 100


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (span("t", 0, None, {"gen_ai.operation.name": "chat"}), "Does the tracer record their content"),
        (span("t", 0, None, {"gen_ai.input.messages": "user: Hi\nassistant: Hello"}), "not a list of messages"),
        (span("t", 0, None, {"http.method": "GET"}), "no model call"),
        ({"resourceSpans": [7]}, "looks like OTLP spans"),
        ({"resourceSpans": []}, "holds no messages"),
    ],
)
def test_a_trace_with_no_conversation_is_refused(export, cause):
    with pytest.raises(ValueError, match=cause):
        read(export)
    report = replay_many([], [export, CHAT])
    assert (report.runs, report.skipped) == (1, 1)
