"""Conversations in the forms that people have them in, and broken ones."""

import json
from datetime import UTC, datetime
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
    convert_to_openai_messages,
    messages_to_dict,
)
from openai.types.chat import ChatCompletionMessage

from langgraph_reminders import reminder
from langgraph_reminders._tools.replay import replay, timeline
from langgraph_reminders.predicates import tool_output, usage_exceeds
from tests.support import transcript

USAGE = {"input_tokens": 90, "output_tokens": 10, "total_tokens": 100}
MESSAGES = [
    HumanMessage("Build the café's site."),
    AIMessage("", tool_calls=[{"name": "bash", "args": {"command": "make"}, "id": "c1"}], usage_metadata=USAGE),
    ToolMessage("exit 2", tool_call_id="c1", name="bash", status="error"),
    AIMessage("It fails."),
]
OPENAI = convert_to_openai_messages(MESSAGES)
DUMPED = [message.model_dump() for message in MESSAGES]
LINES = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in OPENAI)
PRETTY = json.dumps(OPENAI, indent=2, ensure_ascii=False)


def read(source):
    return replay([], source).conversation


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / "chat.json"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    return save


@pytest.mark.parametrize(
    "form",
    [
        DUMPED,
        dumpd(MESSAGES),
        messages_to_dict(MESSAGES),
        {"messages": DUMPED},
        {"values": {"messages": DUMPED}, "next": [], "checkpoint": {"thread_id": "t"}},
    ],
    ids=["model_dump", "dumpd", "messages_to_dict", "state", "server"],
)
def test_langchain_forms_keep_failures_and_usage(form, saved):
    watchers = [
        reminder("failed", name="failed", target="tool-output", when=tool_output("bash", state="output-error")),
        reminder("costly", name="costly", target="steer", when=usage_exceeds(100)),
    ]
    for source in (form, saved(json.dumps(form)), str(saved(json.dumps(form)))):
        result = replay(watchers, source)
        assert transcript(result.conversation) == transcript(MESSAGES)
        assert [(after, event.name) for after, event in result.events] == [(2, "failed"), (2, "costly")]


@pytest.mark.parametrize(
    "data",
    [
        PRETTY,
        LINES,
        LINES.rstrip(),
        "\n" + LINES.replace("\n", "\n  \n"),
        LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", "\n\ufeff"),
        LINES.replace('"user"', '"User"'),
        PRETTY.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        PRETTY.encode("utf-16-be"),
        "\n".join(json.dumps(message, indent=2) for message in OPENAI),
        json.dumps({"model": "gpt", "messages": OPENAI}) + "\n",
    ],
    ids=count(),
)
def test_openai_files_read_the_same_however_they_were_saved(data, saved):
    assert transcript(read(saved(data))) == transcript(MESSAGES)


def test_a_file_of_one_message_is_a_conversation(saved):
    assert [message.text for message in read(saved(LINES.splitlines()[0]))] == ["Build the café's site."]


def test_objects_of_any_kind_can_be_mixed():
    mixed = ["a", AIMessageChunk("b"), ("user", "c"), ChatCompletionMessage(role="assistant", content="d")]
    assert [(one.type, one.text) for one in read(iter(mixed))] == [
        ("human", "a"),
        ("ai", "b"),
        ("human", "c"),
        ("ai", "d"),
    ]


def test_other_keys_become_metadata_as_in_a_graph():
    given = {"role": "user", "content": "hi", "locale": {"language": "ja"}}
    assert read([given])[0].additional_kwargs == convert_to_messages([given])[0].additional_kwargs != {}


def test_the_calls_of_one_responses_api_step_are_one_batch():
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Look."}]},
        {"type": "reasoning", "summary": []},
        *({"type": "function_call", "call_id": id, "name": "ls", "arguments": "{}"} for id in "ab"),
        *({"type": "function_call_output", "call_id": id, "output": id, "status": "completed"} for id in "ab"),
    ]
    batch = reminder(lambda ctx: f"{ctx.content} {len(ctx.batch)} {ctx.step}", target="steer", when=lambda ctx: True)
    assert [event.text for _, event in replay(batch, items).events] == ["Look. 2 2"]


def test_arguments_that_a_model_garbled_make_an_invalid_call():
    garbled = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": '{"pa'}}]}
    (message,) = read([garbled])
    assert [(call["name"], call["args"]) for call in message.invalid_tool_calls] == [("ls", '{"pa')]


@pytest.mark.parametrize(
    "fields",
    [
        {"timestamp": "2030-01-15T09:30:00Z"},
        {"timestamp": "2030-01-15 09:30"},
        {"created_at": "2030-01-15T18:30:00+09:00"},
        {"created": 1894699800},
        {"timestamp": 1894699800000},
        {"additional_kwargs": {"timestamp": "1894699800"}},
        {"response_metadata": {"created": "by hand", "created_at": 1894699800.0}},
    ],
)
def test_times_are_read(fields):
    ((_, event),) = replay(reminder("x"), [{"role": "user", "content": "hi", **fields}]).events
    assert event.at == datetime(2030, 1, 15, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ("", "holds no messages"),
        ("[]", "holds no messages"),
        ('"hello"', "holds 'hello', not a list"),
        ('{"turns": []}', r"no list of messages under 'messages'. Its keys are \['turns'\]"),
        ('{"messages": "hi"}', "must be a list of messages"),
        (LINES[:-8], "line 4, column .*cut off"),
        (LINES.replace('"exit 2"', "exit 2"), "line 3, column .*expecting value"),
        (LINES.replace('site."}', 'site.",'), "line 2, column 1: .*starts on line 1"),
        (LINES.encode("cp1252"), "line 1: .*Save the file as UTF-8"),
        (str(OPENAI), "line 1, .*double quotes"),
        ("// notes\n" + PRETTY, "line 1, .*no comments"),
        ("[" * 100_000, "line 1: .*too deep"),
        (LINES + '\n{"role": "robot", "content": ""}', "line 6: unknown role 'robot'"),
        ('[["user", "hi"], {"content": "x"}]', 'message 2: it has no "role"'),
        ('[{"role": "user", "text": "hi"}]', 'message 1: it has no "content"'),
        ('[{"role": "user", "content": {"a": 1}}]', 'message 1: "content" can\'t be'),
        ('[{"role": "tool", "content": "ok"}]', 'message 1: .*"tool_call_id"'),
        ('[{"role": "ai", "tool_calls": [{"id": "c"}]}]', "message 1: a tool call needs a name"),
        ('[{"role": "ai", "tool_calls": [{"name": "ls"}]}]', "message 1: the call to 'ls' needs an \"id\""),
        ('[{"role": "user", "content": [{"type": "tool_result"}]}]', "message 1: Anthropic's"),
        ('[{"role": "user", "content": "", "timestamp": "01/02/2030"}]', "message 1: .*'01/02/2030'.*ISO 8601"),
        ('{"messages": ["a"]}\n{"messages": ["b"]}', "line 1: .*one conversation at a time"),
        (f"```json\n{PRETTY}\n```", "line 1, .*Markdown fence"),
        (json.dumps(DUMPED).replace(": 90", ": null"), 'message 2: "usage_metadata.input_tokens" can'),
        ("[7]", "message 1: expected a message"),
    ],
    ids=count(),
)
def test_a_broken_file_gets_the_place_and_the_cause(data, error, saved):
    with pytest.raises(ValueError, match=rf"chat\.json.*{error}"):
        read(saved(data))


@pytest.mark.parametrize("source", [None, 7, HumanMessage("hi"), b"[]"])
def test_what_is_no_conversation_is_refused(source):
    with pytest.raises(ValueError, match="must be a list of messages"):
        read(source)


KEYS = st.sampled_from(
    [
        "content",
        "id",
        "name",
        "tool_calls",
        "tool_call_id",
        "invalid_tool_calls",
        "function",
        "arguments",
        "args",
        "status",
        "additional_kwargs",
        "response_metadata",
        "usage_metadata",
        "timestamp",
        "type",
        "text",
        "langgraph_reminders",
        "parts",
        "names",
        "target",
        "locale",
    ]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "text", "x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from(["user", "ai", "tool"]), st.dictionaries(KEYS, JUNK, max_size=2))
def test_any_message_is_either_shown_or_refused_by_number(role, fields):
    messages = ["hi", {"role": role, "content": "x", "tool_call_id": "c", **fields}]
    try:
        shown = timeline(replay(reminder("r"), messages)).to_html() + timeline(messages).to_html()
    except ValueError as error:
        shown = str(error)
    assert shown.startswith(("<!doctype", "The conversation, message 2: "))
