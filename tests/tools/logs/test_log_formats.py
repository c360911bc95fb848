"""Logs whose messages need more than a change of names: blocks, items, sessions, histories and results."""

import gzip
import json
import tracemalloc

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from langgraph_reminders import reminder, replay, replay_many, timeline
from langgraph_reminders._tools.logs.runs import rows_in
from langgraph_reminders.predicates import usage_exceeds
from tests.tools.replay.logs import BUILD, FAILED_BUILD, NOON, lines, notes, read, runs, saved

ASK, ANSWER = {"role": "user", "content": "Build it."}, {"role": "assistant", "content": "It fails."}
CALL = {"role": "assistant", "tool_calls": [{"id": "c1", "name": "bash", "arguments": {"command": "make"}}]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "no compiler"}


def test_bedrock_blocks_are_text_calls_and_results():
    result = {"toolUseId": "c1", "status": "error", "content": [{"text": "no "}, {"json": {"code": 2}}]}
    hosted = [
        {"toolUse": {"toolUseId": "s", "name": "search", "input": {}, "type": "server_tool_use"}},
        {"toolResult": {"toolUseId": "s", "content": []}},
    ]
    request = [
        {"role": "User", "content": [{"text": "Build it.", "seen": 1}, {"image": {"format": "png"}}]},
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "c1", "name": "bash", "input": {"command": "make"}}}],
        },
        {"role": "user", "content": [{"toolResult": result}, {"cachePoint": {"type": "default"}}]},
    ]
    response = {"output": {"message": {"role": "assistant", "content": [*hosted, {"text": "It fails."}]}}}
    assert read({"request": {"messages": request}, "response": response}) == [
        *BUILD[:2],
        'tool error: no {"code": 2}',
        BUILD[3],
    ]


@pytest.mark.parametrize(
    "row",
    [
        {"input": json.dumps([ASK, CALL, RESULT]), "output": json.dumps(ANSWER)},
        {"input": json.dumps({"messages": [ASK, CALL, RESULT]}), "output": "It fails."},
        {"input": "Build it.", "output": json.dumps(json.dumps({"messages": [ASK, CALL, RESULT, ANSWER]}))},
        {"inputs": {"question": "Build it."}, "outputs": {"messages": [ASK, CALL, RESULT, ANSWER]}},
        {"messages": json.dumps([ASK, CALL, RESULT, ANSWER])},
        [{"messages": [ASK, CALL, RESULT, ANSWER]}],
    ],
)
def test_messages_are_found_in_json_strings_and_other_wrappers(row):
    assert read(row) == BUILD


@pytest.mark.parametrize("answer", ['{"role": "admin", "content": "x"}', '{"output": "7"}', "[1, 2]", '"Quoted"', "[x"])
def test_an_answer_in_json_stays_an_answer(answer):
    assert read({"input": "Hi", "output": answer}) == ["human: Hi", f"ai: {answer}"]


@pytest.mark.parametrize("text", [json.dumps([ASK, CALL])[:-9], str([ASK, CALL])])
def test_messages_in_a_broken_string_are_refused(text):
    with pytest.raises(ValueError, match="looks like messages, but is not valid JSON"):
        read({"input": text, "output": "It fails."})


def test_responses_items_make_one_step_and_only_the_agents_tools_are_calls():
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Found."}]}
    items = [
        ASK,
        {"type": "reasoning", "summary": []},
        {"type": "web_search_call", "id": "ws", "action": {"query": "make"}},
        said,
        {"type": "custom_tool_call", "call_id": "a", "name": "sql", "input": "SELECT 1"},
        {"type": "shell_call", "call_id": "b", "action": {"commands": ["ls"]}},
        {"type": "custom_tool_call_output", "call_id": "a", "output": "1"},
        {"type": "shell_call_output", "call_id": "b", "output": [{"stdout": "x"}]},
        {"type": "hologram"},
    ]
    exchange = {"input": items, "output": [{"type": "compaction", "encrypted_content": "x"}, said]}
    assert read(exchange) == [
        "human: Build it.",
        "ai: Found. sql({'__arg1': 'SELECT 1'}) shell({'commands': ['ls']})",
        "tool: 1",
        'tool: [{"stdout": "x"}]',
        "ai: Found.",
    ]
    assert "Skipped in reading: items of the unknown type 'hologram' (1)." in replay([], exchange).notes
    assert "history" not in notes(exchange)


@pytest.mark.parametrize(
    "request_body",
    [
        {"input": "Go on.", "previous_response_id": "resp_1"},
        {"input": "Go on.", "conversation": {"id": "conv_1"}},
        {"input": [{"type": "compaction"}, ASK]},
        {"messages": [RESULT]},
    ],
)
def test_missing_history_is_pointed_out(request_body):
    exchange = {"request": request_body, "response": {"output": [ANSWER]}}
    assert "Earlier history is missing" in notes(exchange)
    assert "Earlier history is missing" in timeline(exchange).to_html()
    assert any(note.startswith("In 2 runs: earlier history") for note in replay_many([], [exchange] * 2).notes)


@pytest.mark.parametrize(
    ("response", "skipped"),
    [
        ({"error": "overloaded"}, "model calls that failed (1)"),
        ({"status": "queued"}, "outputs with no message in them (1)"),
        ({"object": "response.compaction", "output": [ASK, {"type": "compaction"}]}, "compacted copies"),
    ],
)
def test_a_response_that_is_no_answer_is_skipped_with_a_note(response, skipped):
    exchange = {"request": {"input": [ASK, CALL, RESULT]}, "response": response}
    assert read(exchange) == BUILD[:3]
    assert skipped in notes(exchange)


@pytest.mark.parametrize(
    "usage",
    [
        {"usage": {"prompt_tokens": 90, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 50}}},
        {"usage": {"input_tokens": 90, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 50}}},
        {
            "usage": {
                "input_tokens": 30,
                "output_tokens": 10,
                "cache_read_input_tokens": 50,
                "cache_creation_input_tokens": 10,
            }
        },
        {"usage": {"inputTokens": "40", "outputTokens": 10.0, "cacheReadInputTokens": 50, "totalTokens": 100}},
        {"usage_metadata": {"input_tokens": 90, "output_tokens": 10, "input_token_details": {"cache_read": 50}}},
    ],
)
def test_usage_is_read_beside_a_message_or_its_response(usage):
    answer = replay([], {"request": {"messages": [ASK]}, "response": {"choices": [{"message": CALL}], **usage}})
    counts = answer.conversation[-1].usage_metadata
    assert (counts["input_tokens"], counts["total_tokens"], counts["input_token_details"]["cache_read"]) == (
        90,
        100,
        50,
    )
    costly = reminder("x", name="costly", target="steer", when=usage_exceeds(100))
    assert replay(costly, [ASK, CALL | {"usage": next(iter(usage.values()))}, RESULT]).totals["costly"].fired == 1


@pytest.mark.parametrize(
    "exchange",
    [
        {"request": {"messages": [ASK]}, "response": {"created": NOON.timestamp(), "choices": [{"message": ANSWER}]}},
        {"start_time": "2030-01-15T12:00:00", "inputs": {"messages": [ASK]}, "outputs": {"messages": [ASK, ANSWER]}},
        {
            "post": [{"id": "r", "run_type": "llm", "start_time": str(NOON), "inputs": {"messages": [ASK]}}],
            "patch": [{"id": "r", "inputs": None, "outputs": {"choices": [{"message": ANSWER}]}}],
        },
    ],
)
def test_an_exchange_is_replayed_at_its_time(exchange):
    result = replay(reminder("x"), exchange)
    assert (len(result.conversation), [event.at for _, event in result.events]) == (2, [NOON])


def test_a_threads_history_is_one_run(tmp_path):
    builder = StateGraph(MessagesState).add_node("model", lambda state: {"messages": [AIMessage("Yes.")]})
    graph = builder.add_edge(START, "model").compile(checkpointer=InMemorySaver())
    for thread, text in ("a1", "a2", "a3", "b4"):
        graph.invoke({"messages": text}, {"configurable": {"thread_id": thread}})
    first, second = (list(graph.get_state_history({"configurable": {"thread_id": thread}})) for thread in "ab")
    served = [
        {
            "values": {"messages": [m.model_dump() for m in each.values["messages"]]},
            "checkpoint": each.config["configurable"],
        }
        for each in first
    ]

    for history in (first, first[::-1], served, saved(tmp_path, [served])):
        assert read(history) == [line for text in "123" for line in (f"human: {text}", "ai: Yes.")]
        assert [run.id for run in runs(history)] == ["a"]
    assert "older checkpoints of a thread (8)" in notes(served)
    assert [len(run.recording.messages) for run in runs(first + second)] == [6, 2]
    with pytest.raises(ValueError, match="holds 2 conversations"):
        read(first + second)


def said(uuid, parent, role, content, **more):
    message = {"role": role, "content": content, **more.pop("message", {})}
    return {
        "type": role,
        "uuid": uuid,
        "parentUuid": parent,
        "isSidechain": False,
        "sessionId": "s",
        "message": message,
    } | more


def test_a_claude_code_session_has_one_step_a_reply(tmp_path):
    def use(uuid, tokens):
        block = {"type": "tool_use", "id": uuid, "name": "Read", "input": {}}
        return said(uuid, "", "assistant", [block], message={"id": "m", "usage": {"output_tokens": tokens}})

    def result(uuid):
        return said(f"r{uuid}", uuid, "user", [{"type": "tool_result", "tool_use_id": uuid, "content": uuid}])

    session = [
        {"type": "summary", "summary": "A build", "leafUuid": "z"},
        {"type": "queue-operation", "content": "Look."},
        said("u", None, "user", "Look."),
        said("t", "u", "assistant", [{"type": "text", "text": "Reading."}], message={"id": "m"}),
        *(use("a", 1), result("a"), use("b", 9), result("b"), result("b")),
        said("side", None, "user", "A subagent's task", isSidechain=True),
        said("skill", "rb", "user", "A skill's text", isMeta=True),
        said("done", "skill", "assistant", "Done."),
        said("typo", "done", "user", "Delete it."),
        said("fixed", "done", "user", "Keep it."),
    ]
    path = saved(tmp_path, session)
    replayed = replay(reminder("x"), path)

    assert lines(replayed.conversation) == [
        "human: Look.",
        "ai: Reading. Read({}) Read({})",
        "tool: a",
        "tool: b",
        "human: A skill's text",
        "ai: Done.",
        "human: Keep it.",
    ]
    assert [after for after, _ in replayed.events] == [0, 6]
    assert replayed.conversation[1].usage_metadata["total_tokens"] == 9
    assert [(run.id, run.recording.skipped.total()) for run in runs(tmp_path)] == [("s", 5)]
    assert read([line | {"isSidechain": True} for line in session[2:4]]) == ["human: Look.", "ai: Reading."]


def test_tau2_results_give_runs_with_verdicts_and_without_the_users_tools(tmp_path):
    failed = {"role": "tool", "id": "c1", "content": "no compiler", "error": True, "requestor": "assistant"}
    users = [
        {"role": "user", "content": None, "tool_calls": [{"id": "u", "name": "reboot", "requestor": "user"}]},
        failed | {"id": "u", "requestor": "user"},
    ]
    actions = [{"name": "bash", "arguments": {}}, {"name": "reboot", "arguments": {}, "requestor": "user"}]
    results = {
        "info": {"environment_info": {"domain_name": "shop"}},
        "tasks": [{"id": "7", "evaluation_criteria": {"actions": actions}}],
        "simulations": [
            {
                "id": name,
                "task_id": "7",
                "reward_info": {"reward": reward},
                "messages": [*users, ASK, CALL, failed, ANSWER],
            }
            for name, reward in (("won", 1.0), ("lost", 0.5))
        ],
    }
    (path := tmp_path / "results.json").write_text(json.dumps(results, indent=1))
    won, lost = runs(path)

    assert (won.id, won.success, lost.success, won.task) == ("won", True, False, "shop/7")
    assert (won.expected, lines(won.recording.messages)) == ([{"name": "bash", "args": {}}], FAILED_BUILD)


@pytest.mark.parametrize(
    ("log", "found"),
    [
        ({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}, "'contents'"),
        ([{"role": "user", "parts": [{"text": "Hi"}]}], "'parts'"),
        ([{"role": "user", "parts": [{"type": "text", "text": "Hi"}]}], "'parts'"),
        ([ASK, {"role": "assistant", "parts": [{"type": "tool-bash", "toolCallId": "c1"}]}], "'parts'"),
        ([{"from": "human", "value": "Hi"}], "'from'"),
        ([{"type": "event", "payload": {}}], "'event'"),
    ],
)
def test_an_unknown_shape_is_told_what_was_found_what_is_read_and_what_to_do(log, found):
    with pytest.raises(ValueError, match=f"{found}.*What is read: .*pass your own rows"):
        read(log)


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("size", [1, 7, 64])
def test_an_array_reads_the_same_wherever_its_pieces_end(size, indent, tmp_path, monkeypatch):
    monkeypatch.setattr("langgraph_reminders._tools.logs.files._CHUNK", size)
    rows = [{"id": n, "cost": n / 4, "success": False, "messages": ['é😀 "],' * n]} for n in range(1, 9)]
    text = json.dumps(rows, indent=indent)
    (path := tmp_path / "runs.json").write_text(f"{text}\n[ ]\n{text}\n")
    assert [row.value for row in rows_in(path, "messages")] == rows * 2

    path.write_text(broken := text.replace('"id": 6', '"id" 6'))
    with pytest.raises(json.JSONDecodeError) as whole:
        json.loads(broken)
    report = replay_many([], path)
    assert report.runs == 5
    assert f"line {whole.value.lineno}, column {whole.value.colno}: " in report.problems[0]


@pytest.mark.parametrize("odd", [float("inf"), 2**70, "half an emoji: \ude00"])
def test_an_array_may_hold_whatever_json_dump_writes(odd, tmp_path):
    rows = [{"messages": [f"Run {number}"], "cost": odd if number == 12 else 1} for number in range(15)]
    (path := tmp_path / "runs.json").write_text(json.dumps(rows))
    assert [row.value for row in rows_in(path, "messages")] == rows


def test_a_row_after_an_array_is_not_lost(tmp_path):
    rows = [{"id": name, "messages": [ASK]} for name in "abc"]
    assert [run.id for run in runs(saved(tmp_path, [rows[:2], rows[2]]))] == ["a", "b", "c"]


def test_a_large_array_is_never_in_memory_whole(tmp_path):
    (path := tmp_path / "runs.json").write_text(json.dumps([{"messages": ["x" * 10_000]}] * 1000))
    tracemalloc.start()
    count = sum(1 for _ in rows_in(path, "messages"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert count == 1000
    assert peak < path.stat().st_size / 10


@pytest.mark.parametrize(
    ("end", "cause"), [('{"messages": ["Bui', "cut off"), ("[" * 100_000, "too deep")], ids=range(2)
)
def test_an_array_gives_its_rows_up_to_a_fault(end, cause, tmp_path):
    (path := tmp_path / "runs.json").write_text(json.dumps([[ASK]] * 20)[:-1] + ", " + end)
    report = replay_many([], path)
    assert (report.runs, report.skipped) == (20, 1)
    assert cause in report.problems[0]


@pytest.mark.parametrize(
    ("layout", "read_runs", "cause"),
    [
        ("{small}\n{large}\n{small}", 1, "line 2: this is over the limit of 100,000 characters for a line"),
        ("[{small}, {large}]", 1, "has an item over the limit of 100,000 characters"),
        ('{{\n "messages": [\n{lines} "Hi"]}}', 0, "is over the limit of 100,000 bytes"),
    ],
)
def test_what_is_too_large_is_refused(layout, read_runs, cause, tmp_path, monkeypatch):
    for module in ("_support.files", "_tools.logs.files"):
        monkeypatch.setattr(f"langgraph_reminders.{module}.MAX_SIZE", 100_000)
    small, large = (json.dumps({"messages": ["x" * size]}) for size in (1, 1_000_000))
    text = layout.format(small=small, large=large, lines=' "Hi",\n' * 20_000)
    (path := tmp_path / "runs.json.gz").write_bytes(gzip.compress(text.encode()))
    report = replay_many([], path)

    assert (report.runs, report.skipped) == (read_runs, 1)
    assert cause in report.problems[0]


def test_what_was_skipped_is_summed_over_many_runs():
    report = replay_many([], [[ASK, {"type": "hologram"}, {"type": "hologram"}], [ASK], [{"type": "hologram"}, ASK]])
    assert "Skipped in reading: items of the unknown type 'hologram' (3)." in report.notes
