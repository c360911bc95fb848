"""What the real tracers record, and runs that fail. `samples/README.md` says how the samples were made."""

import json
from pathlib import Path
from uuid import uuid4

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict
from langsmith.schemas import Run

from langgraph_reminders import replay_many
from langgraph_reminders._tools.logs.exchanges import FAILED
from tests.tools.replay.logs import BUILD, FAILED_BUILD, NOON, lines, notes, read, runs

SAMPLES = Path(__file__).parent / "samples"
THREAD = [*FAILED_BUILD, "human: List it.", "ai: bash({'command': 'ls'})", "tool: a.c"]


def sample(name):
    return list(map(json.loads, (SAMPLES / f"{name}.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("tracer", ["langsmith", "langsmith_otel", "langfuse", "traceloop", "openinference"])
def test_a_thread_whose_last_model_call_failed_is_one_run_with_no_last_answer(tracer):
    for source in (SAMPLES / f"{tracer}.jsonl", sample(tracer)[::-1]):
        (run,) = runs(source)
        answers = [message for message in run.recording.messages if message.type == "ai"]

        assert lines(run.recording.messages) == THREAD
        assert (run.recording.thread_id, run.task, run.success) == ("t1", "build", False)
        assert [answer.usage_metadata["total_tokens"] for answer in answers] == [100] * 3
        assert answers[0].response_metadata["langgraph_reminders"] == {"kept": [{"type": "human", "content": "aside"}]}
        assert run.recording.skipped == {FAILED: 1}


def test_root_runs_alone_give_the_thread_up_to_its_crash():
    roots = [run for run in sample("langsmith") if "parent_run_id" not in run]
    for source in (roots, [Run(**run) for run in roots]):
        assert read(source) == THREAD[:5]
        assert "that failed (1)" in notes(source)
    assert read(roots[1]) == ["human: List it."]
    assert "that failed (1)" in notes(roots[1])


def test_structured_messages_keep_the_types_of_their_arguments():
    (run,) = runs(SAMPLES / "structured.jsonl")
    asked, called, *rest = run.recording.messages

    assert lines([asked, *rest]) == [BUILD[0], *BUILD[2:]]
    arguments = {"command": "make", "jobs": 2, "flags": [], "env": {}, "dry": False, "dir": None}
    assert called.tool_calls[0]["args"] == arguments


def test_dropped_attributes_are_named_unless_a_state_makes_up_for_them():
    report = replay_many([], SAMPLES / "dropped.jsonl")
    assert (report.runs, report.skipped) == (1, 1)
    assert "dropped attributes" in report.problems[0]
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in report.problems[0]


def test_a_full_span_that_was_saved_with_no_count_is_taken_as_cut():
    fields = {"role": "user", "content": "Hi"}
    tags = {f"llm.input_messages.{n}.message.{name}": fields[name] for n in range(9, 73) for name in fields}
    with pytest.raises(ValueError, match="dropped attributes"):
        read({"context": {"trace_id": "t", "span_id": "s"}, "attributes": tags})


def run(second, inputs, outputs, thread="a", **fields):
    start = NOON.replace(second=second).isoformat()
    extra = {"metadata": {"session_id": thread}}
    given = {"id": str(uuid4()), "run_type": "chain", "start_time": start, "extra": extra, "session_id": "project"}
    return {**given, "inputs": inputs, "outputs": outputs, **fields}


def test_turns_that_hold_no_state_are_joined_by_their_thread():
    turns = [
        run(3, {"input": "Why?"}, {"output": "No compiler."}),
        run(2, {"input": "Hello."}, {"output": "Hi."}, thread="b"),
        run(1, {"input": "Build it."}, {"output": "It fails."}),
    ]
    assert [lines(each.recording.messages) for each in runs(turns)] == [
        ["human: Build it.", "ai: It fails.", "human: Why?", "ai: No compiler."],
        ["human: Hello.", "ai: Hi."],
    ]


@pytest.mark.parametrize("crashed", [0, 1])
def test_a_later_state_takes_the_place_of_a_turn_that_crashed(crashed):
    state, turns = [], []
    for number in range(3):
        state.append({"type": "human", "content": f"Question {number}", "id": f"h{number}"})
        asked = {"messages": [("user", f"Question {number}")]}
        if number == crashed:
            turns.append(run(number, asked, None, error="TimeoutError()"))
        else:
            state.append({"type": "ai", "content": "Yes.", "id": f"a{number}"})
            turns.append(run(number, asked, {"messages": list(state)}))
    assert read(turns) == read(state)


def model_call(second, outputs, **fields):
    return run(second, {"messages": [[dumpd(HumanMessage("Hi"))]]}, outputs, run_type="llm", trace_id="t", **fields)


def generated(text):
    return {"generations": [[{"message": dumpd(AIMessage(text))}]]}


def test_a_call_that_was_retried_gives_the_answer_of_the_retry():
    calls = [model_call(1, generated("Hel"), error="ReadError()"), model_call(2, generated("Hello."))]
    (only,) = runs(calls)
    assert lines(only.recording.messages) == ["human: Hi", "ai: Hello."]
    assert only.recording.skipped == {FAILED: 1}


def test_a_run_that_crashed_after_its_last_model_call_is_noted():
    root = run(0, {"input": "Hi"}, {}, id="t", error="KeyError()")
    trace = [root, model_call(1, generated("Hello."), parent_run_id="t")]
    assert read(trace) == ["human: Hi", "ai: Hello."]
    assert "that failed (1)" in notes(trace)


@pytest.mark.parametrize(
    "log",
    [
        {"input": "Hi", "output": "429 Too Many Requests", "error": True},
        {"request": {"input": "Hi"}, "response": {"output": [{"role": "assistant", "content": "Hel"}], "error": "500"}},
        {"id": "g", "traceId": "t", "type": "GENERATION", "startTime": str(NOON), "level": "ERROR"}
        | {"input": [{"role": "user", "content": "Hi"}], "output": "Error: overloaded"},
    ],
)
def test_the_output_of_a_failed_call_is_no_answer(log):
    assert read(log) == ["human: Hi"]
    assert "that failed (1)" in notes(log)


def test_an_empty_result_is_no_answer_though_nothing_says_that_it_failed():
    assert read({"input": "Hi", "output": json.dumps({"generations": [[]], "type": "LLMResult"})}) == ["human: Hi"]


@pytest.mark.parametrize("dump", [dumpd, messages_to_dict, lambda messages: [each.model_dump() for each in messages]])
@pytest.mark.parametrize("before", [[], [{"type": "reasoning", "summary": []}]])
def test_a_messages_metadata_is_kept_whole(dump, before):
    nested = {"aside": [{"type": "tool", "content": "NOT RUN", "artifact": None}], "empty": {}}
    answer = AIMessage("Hello.", response_metadata={"langgraph_reminders": nested}, additional_kwargs={"own": nested})
    (only,) = runs([{"messages": ["Hi", *before, *dump([answer])]}])
    kept = only.recording.messages[-1]
    assert (kept.response_metadata, kept.additional_kwargs) == (answer.response_metadata, answer.additional_kwargs)
