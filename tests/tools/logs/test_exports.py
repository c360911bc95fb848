"""One conversation, as each provider and tracer exports it."""

import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_openai_messages

from langgraph_reminders import reminder, replay, replay_many
from langgraph_reminders.prebuilt import failure_spiral
from langgraph_reminders.predicates import tool_output

MESSAGES = [
    HumanMessage("Build it."),
    AIMessage("", tool_calls=[{"name": "bash", "args": {"command": "make"}, "id": "c1"}]),
    ToolMessage("no compiler", tool_call_id="c1"),
    AIMessage("It fails."),
]
OPENAI, DUMPED = convert_to_openai_messages(MESSAGES), dumpd(MESSAGES)
USE = {"type": "tool_use", "id": "c1", "name": "bash", "input": {"command": "make"}}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "no compiler"}]}
ANTHROPIC = [
    OPENAI[0],
    {"role": "assistant", "content": [USE]},
    {"role": "user", "content": [RESULT]},
    {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "It fails."}]},
]
ITEMS = [
    OPENAI[0],
    {"type": "function_call", "call_id": "c1", "name": "bash", "arguments": '{"command": "make"}'},
    {"type": "function_call_output", "call_id": "c1", "output": "no compiler"},
]
COMPLETION = {"choices": [{"index": 0, "message": OPENAI[3]}, {"index": 1, "message": OPENAI[3]}]}


def with_call(**call):
    return [OPENAI[0], {"role": "assistant", "tool_calls": [{"id": "c1", "name": "bash", **call}]}, *OPENAI[2:]]


EXPORTS = {
    "openai log": {"request": {"messages": OPENAI[:3]}, "response": COMPLETION},
    "openai batch": {"custom_id": "a", "body": {"messages": OPENAI[:3]}, "response": {"body": COMPLETION}},
    "openai responses": {"input": ITEMS, "output": [ANTHROPIC[3]]},
    "openai functions": [
        OPENAI[0],
        {"role": "assistant", "content": None, "function_call": {"name": "bash", "arguments": '{"command": "make"}'}},
        {"role": "function", "name": "bash", "content": "no compiler"},
        OPENAI[3],
    ],
    "flat arguments": with_call(arguments={"command": "make"}),
    "flat arguments as text": with_call(arguments='{"command": "make"}'),
    "flat input": with_call(input={"command": "make"}),
    "anthropic": {"system": "Be brief.", "messages": ANTHROPIC},
    "anthropic batch": {"params": {"messages": ANTHROPIC[:3]}, "response": ANTHROPIC[3]},
    "anthropic log": [{"type": message["role"], "message": message} for message in ANTHROPIC],
    "langsmith graph": {"run_type": "chain", "inputs": {"messages": "Build it."}, "outputs": {"messages": DUMPED}},
    "langsmith model": {
        "run_type": "llm",
        "inputs": {"messages": [DUMPED[:3]]},
        "outputs": {"generations": [[{"text": "It fails.", "type": "ChatGeneration", "message": DUMPED[3]}]]},
    },
    "langsmith wrapped client": {"inputs": {"messages": OPENAI[:3]}, "outputs": COMPLETION},
    "langsmith example": {"inputs": {"input": OPENAI[:3]}, "outputs": {"output": "It fails."}},
    "langsmith unfinished": {"inputs": {"messages": DUMPED}, "outputs": None},
}


def gist(messages):
    return [
        (message.type, message.text, [(call["name"], call["args"]) for call in getattr(message, "tool_calls", ())])
        for message in messages
    ]


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_every_export_is_the_same_conversation(export, tmp_path):
    (path := tmp_path / "runs.jsonl").write_text(f"{json.dumps(export)}\n" * 2)
    ran = reminder("x", name="ran", target="tool-output", when=tool_output("bash"))

    assert gist(replay([], export).conversation) == gist(MESSAGES)
    assert replay_many(ran, path).totals["ran"].fired == 2


def test_anthropics_results_keep_their_failure_and_only_text_beside_them_starts_a_turn():
    uses = {"role": "assistant", "content": [USE, USE | {"id": "c2"}]}
    results = [RESULT, RESULT | {"tool_use_id": "c2", "is_error": True}, {"type": "text", "text": "Stop."}]
    *_, worked, failed, said = replay([], ["Go.", uses, {"role": "user", "content": results}]).conversation
    assert (worked.status, failed.status, said.type, said.text) == ("success", "error", "human", "Stop.")


def test_arguments_under_an_unknown_key_are_refused_and_not_lost():
    with pytest.raises(ValueError, match=r"message 2: the call to 'bash' has no \"arguments\".*'payload'"):
        replay([], with_call(payload={"command": "make"}))


def test_a_transcript_with_no_tool_calls_is_pointed_out():
    notes = [" ".join(replay(failure_spiral(), messages).notes) for messages in (["Hi", ("ai", "Action: ls")], OPENAI)]
    assert ["no tool calls" in text for text in notes] == [True, False]
