"""Real clients against a mock that answers 400 to what the provider's documentation forbids."""

import json

import pytest
from langchain.agents import create_agent
from langchain_openai.middleware import OpenAIModerationMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from openai import OpenAI

from langgraph_reminders import SYSTEM_PROMPT_NOTE, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import before_tool, pinned
from langgraph_reminders.predicates import always, once
from tests.agents import Agent
from tests.deployment import wire
from tests.deployment.providers import PROVIDERS, anthropic
from tests.deployment.test_providers import assert_prefixes
from tests.support import TAGGED, TOOLS, notes

CONFIG = {"configurable": {"thread_id": "t"}}
CLAUDE = wire.Anthropic()
ECHO = {"type": "tool_use", "id": "toolu_1", "name": "echo", "input": {"text": "hello"}}
RAN = {"type": "code_execution_result", "stdout": "", "stderr": "", "return_code": 0, "content": []}
OPEN_CALLS = {
    "server tool": (
        [{"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "owls"}}, ECHO],
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
    ),
    "programmatic call": (
        [
            {"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {"code": "echo()"}},
            {**ECHO, "caller": {"type": "code_execution_20250825", "tool_id": "srvtoolu_1"}},
        ],
        {"type": "code_execution_tool_result", "tool_use_id": "srvtoolu_1", "content": RAN},
    ),
}
open_calls = pytest.mark.parametrize(("opening", "closing"), OPEN_CALLS.values(), ids=OPEN_CALLS)
forms = pytest.mark.parametrize(
    "form",
    [{"streaming": streams, "output_version": version} for streams in (False, True) for version in ("v0", "v1")],
    ids=str,
)


def agent_of(model, reminders, **options):
    options.setdefault("checkpointer", InMemorySaver())
    return create_agent(model, TOOLS, middleware=[ReminderMiddleware(reminders)], **options)


def claude_says(*blocks):
    stop_reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    return {**CLAUDE.reply("", []), "content": list(blocks), "stop_reason": stop_reason}


def sent(api, bodies):
    return [[text for item in api.items(body) for text in TAGGED.findall(item.text)] for body in bodies]


@open_calls
def test_the_mock_refuses_text_beside_an_open_call(endpoint, opening, closing):
    endpoint.rule = CLAUDE.objection
    endpoint.replies = [claude_says(*opening)]
    model = anthropic(endpoint.url)
    with pytest.raises(Exception, match="while a server tool call is open"):
        model.invoke(["hi", model.invoke("hi"), {"role": "tool", "content": "ok", "tool_call_id": "toolu_1"}, "Text."])


@forms
@open_calls
def test_a_reminder_waits_for_anthropics_open_call(endpoint, opening, closing, form):
    endpoint.rule = CLAUDE.objection
    endpoint.replies = [claude_says(*opening), claude_says(closing, {**ECHO, "id": "toolu_2"}), CLAUDE.reply("ok", [])]
    waiting = reminder("Waited.", target="tool-output", when=once("id"))

    agent_of(anthropic(endpoint.url, **form), waiting).invoke({"messages": ["hi"]}, CONFIG)

    assert sent(CLAUDE, endpoint.bodies) == [[], [], ["Waited."]]


@forms
@open_calls
def test_a_hold_beside_an_open_call_is_accepted(endpoint, opening, closing, form):
    endpoint.rule = CLAUDE.objection
    endpoint.replies = [claude_says(*opening), claude_says(closing, {"type": "text", "text": "No."})]

    agent_of(anthropic(endpoint.url, **form), before_tool("echo", "Check.")).invoke({"messages": ["hi"]}, CONFIG)

    assert sent(CLAUDE, endpoint.bodies) == [[], ["Check."]]


def script_a_hold(endpoint, api):
    calls = [[("callHeld1", "bash", {"command": "rm"}), ("callHeld2", "echo", {})], [("callReal1", "echo", {})]]
    endpoint.rule = api.objection
    endpoint.replies = [*(api.reply(None, made) for made in calls), api.reply("ok", [])]


@pytest.mark.filterwarnings("ignore:.*v3")
@pytest.mark.parametrize("kind", ["messages", "v3"])
@pytest.mark.parametrize("output_version", ["v0", "v1"])
def test_a_held_call_is_hidden_from_anthropics_stream(endpoint, kind, output_version):
    script_a_hold(endpoint, CLAUDE)
    agent = agent_of(anthropic(endpoint.url, output_version=output_version), before_tool("bash", "Check."))
    arguments = {"messages": ["hi"]}, CONFIG

    if kind == "v3":
        stream = [event for event in agent.stream_events(*arguments, version="v3") if event["method"] == "messages"]
    else:
        stream = agent.stream(*arguments, stream_mode=kind)
    shown = repr(list(stream))

    assert [trace for trace in ("callHeld", '"rm"', "Check.", "NOT RUN", "callReal1") if trace in shown] == [
        "callReal1"
    ]


@pytest.mark.parametrize("adopted", [True, False])
def test_a_threads_system_prompt_never_changes_under_its_thinking(endpoint, adopted):
    def same_system(body):
        return json.loads(body)["system"] != json.loads(endpoint.bodies[0])["system"] and "The prefix has changed."

    thought = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    endpoint.rule = same_system
    endpoint.replies = [claude_says(thought, {"type": "text", "text": "ok"}) for _ in range(3)]
    model = anthropic(endpoint.url)
    options = {"system_prompt": "Be terse.", "checkpointer": InMemorySaver()}
    ours = agent_of(model, pinned("Rule."), **options)

    for agent in create_agent(model, TOOLS, **options) if adopted else ours, ours, ours:
        agent.invoke({"messages": ["hi"]}, CONFIG)

    assert (SYSTEM_PROMPT_NOTE[-30:] in endpoint.bodies[-1], sent(CLAUDE, endpoint.bodies)[-1]) == (
        not adopted,
        ["Rule."],
    )
    assert_prefixes(endpoint.bodies, PROVIDERS["anthropic"])


BLOCKS = "SAFETY PROHIBITED_CONTENT BLOCKLIST SPII MODEL_ARMOR RECITATION IMAGE_SAFETY IMAGE_RECITATION LANGUAGE"


@pytest.mark.parametrize(
    ("reply", "calls"),
    [
        *(({"candidates": [{"finishReason": reason}]}, 1) for reason in BLOCKS.split()),
        ({"promptFeedback": {"blockReason": "JAILBREAK"}}, 1),
        ({**wire.Gemini().reply("ok", []), "promptFeedback": {"safetyRatings": []}}, 2),
        ({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}, 2),
    ],
    ids=str,
)
def test_gemini_is_not_called_again_after_a_block(endpoint, reply, calls):
    endpoint.replies = [reply, wire.Gemini().reply("ok", [])]
    agent = agent_of(PROVIDERS["gemini"].connect(endpoint.url), reminder("Check.", target="finish", when=always()))

    agent.invoke({"messages": ["hi"]}, CONFIG)

    assert len(endpoint.bodies) == calls


CLAUDE_USAGE = {
    "input_tokens": 100,
    "output_tokens": 1,
    "cache_read_input_tokens": 700,
    "cache_creation_input_tokens": 200,
}
BY_LIFETIME = {"cache_creation": {"ephemeral_5m_input_tokens": 150, "ephemeral_1h_input_tokens": 50}}
CHAT_USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 1,
    "total_tokens": 1001,
    "prompt_tokens_details": {"cached_tokens": 700},
}
RESPONSES_USAGE = {
    "input_tokens": 1000,
    "output_tokens": 1,
    "total_tokens": 1001,
    "input_tokens_details": {"cached_tokens": 700},
}
CONVERSE_USAGE = {
    "inputTokens": 100,
    "outputTokens": 1,
    "totalTokens": 1001,
    "cacheReadInputTokens": 700,
    "cacheWriteInputTokens": 200,
}
GEMINI_USAGE = {
    "promptTokenCount": 1000,
    "candidatesTokenCount": 1,
    "totalTokenCount": 1001,
    "cachedContentTokenCount": 700,
}


@pytest.mark.parametrize(
    ("name", "reported", "written"),
    [
        ("anthropic", {"usage": CLAUDE_USAGE}, 200),
        ("anthropic", {"usage": CLAUDE_USAGE | BY_LIFETIME}, 200),
        ("openai-chat", {"usage": CHAT_USAGE}, 0),
        ("openai-chat", {"usage": CHAT_USAGE, "service_tier": "priority"}, 0),
        ("openai-responses", {"usage": RESPONSES_USAGE, "service_tier": "flex"}, 0),
        ("bedrock-converse", {"usage": CONVERSE_USAGE}, 200),
        ("gemini", {"usageMetadata": GEMINI_USAGE}, 0),
    ],
)
def test_the_caches_share_is_read_as_each_client_reports_it(endpoint, name, reported, written):
    provider = PROVIDERS[name]
    seen = []
    endpoint.replies = [provider.api.reply(None, [("callA0001", "echo", {})]) | reported, provider.api.reply("ok", [])]
    watcher = reminder(lambda ctx: seen.append(ctx.usage), target="steer", when=always())

    agent_of(provider.connect(endpoint.url), watcher).invoke({"messages": ["hi"]}, CONFIG)

    [usage] = seen
    details = usage["input_token_details"]
    assert (usage["input_tokens"], details["cache_read"], details.get("cache_creation", 0)) == (1000, 700, written)


@pytest.mark.parametrize("exit_behavior", ["end", "replace"])
@pytest.mark.parametrize("side", ["before", "after"])
def test_no_message_slips_past_openais_moderation(endpoint, side, exit_behavior):
    def judge(request):
        is_flagged = "forbidden" in request["input"]
        return {"results": [{"flagged": is_flagged, "categories": {"hate": is_flagged}, "category_scores": {}}]}

    endpoint.replies = [judge] * 2
    client = OpenAI(base_url=endpoint.url, api_key="dummy", max_retries=0)
    guard = OpenAIModerationMiddleware(client=client, check_output=False, exit_behavior=exit_behavior)
    agent = Agent(pinned("Rule."), **{side: [guard]})

    assert "forbidden" not in repr((agent.say("forbidden"), agent.model.requests))
    assert len(agent.model.requests) == (exit_behavior == "replace")
    agent.say("allowed")

    assert [json.loads(body)["input"].split()[0] for body in endpoint.bodies] == ["forbidden", "allowed"]
    assert notes(agent.last_request) == ["Rule."]
