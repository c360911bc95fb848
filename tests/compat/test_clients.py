"""Each fact in `_compat/providers.py` and `_compat/models.py`, against the real clients and a mock."""

import pytest
from langchain.chat_models import init_chat_model

from langgraph_reminders._compat import providers
from langgraph_reminders._compat.models import Model, models_behind, provider_keeps_replies
from tests.deployment.conftest import endpoint as endpoint
from tests.deployment.providers import PROVIDERS, anthropic
from tests.deployment.test_placement import THINKING, azure
from tests.deployment.test_provider_rules import OPEN_CALLS, claude_says, forms
from tests.support import TOOLS


def answer(endpoint, name, **changes):
    endpoint.replies = [PROVIDERS[name].api.reply("ok", []) | changes]
    return PROVIDERS[name].connect(endpoint.url).invoke("hi")


def test_the_stop_reason_of_a_paused_turn(endpoint):
    assert providers.is_paused(answer(endpoint, "anthropic", stop_reason="pause_turn"))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("anthropic", {"stop_reason": "refusal"}),
        ("openai-chat", {"choices": [{"message": {"role": "assistant"}, "finish_reason": "content_filter"}]}),
        ("openai-chat", {"choices": [{"message": {"role": "assistant", "refusal": "No."}, "finish_reason": "stop"}]}),
        (
            "openai-responses",
            {"output": [{"type": "message", "id": "m", "content": [{"type": "refusal", "refusal": "No."}]}]},
        ),
        ("bedrock-converse", {"stopReason": "guardrail_intervened"}),
        ("bedrock-converse", {"stopReason": "content_filtered"}),
        (
            "gemini",
            {"candidates": [{"content": {"role": "model", "parts": [{"text": "."}]}, "finishReason": "SAFETY"}]},
        ),
    ],
)
def test_the_mark_of_a_refusal(endpoint, name, changes):
    assert [providers.is_refusal(answer(endpoint, name, **given)) for given in (changes, {})] == [True, False]


@forms
@pytest.mark.parametrize(
    ("blocks", "is_open"),
    [
        (OPEN_CALLS["server tool"][0], True),
        (OPEN_CALLS["programmatic call"][0][1:], True),
        ([{"type": "mcp_tool_use", "id": "mcp_1", "name": "a", "server_name": "b", "input": {}}], True),
        ([OPEN_CALLS["server tool"][0][0], OPEN_CALLS["server tool"][1]], False),
    ],
    ids=["server tool", "a later call from code", "MCP tool", "finished"],
)
def test_the_blocks_of_an_open_server_call(endpoint, form, blocks, is_open):
    endpoint.replies = [claude_says(*blocks)]
    assert providers.has_open_server_call(anthropic(endpoint.url, **form).bind_tools(TOOLS).invoke("hi")) is is_open


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("anthropic", "claude"),
        ("openai-chat", "gpt"),
        ("gemini", "gemini"),
        ("bedrock-converse", "claude"),
        ("bedrock-invoke", "claude"),
        ("mistral", "support-bot"),
    ],
)
def test_the_field_with_a_models_name(endpoint, name, part):
    assert part in models_behind(PROVIDERS[name].connect(endpoint.url), None)[0].names[0]


def test_the_field_with_the_signatures_of_geminis_calls(endpoint):
    gemini = PROVIDERS["gemini"]
    endpoint.replies = [gemini.api.reply(None, [("", "echo", {}), ("", "bash", {})])]

    reply = gemini.connect(endpoint.url).invoke("hi")

    assert [providers.signs_any(reply, [call["id"]]) for call in reply.tool_calls] == [True, False]


@pytest.mark.parametrize(
    ("name", "field"), [("openai-responses", "use_previous_response_id"), ("gemini", "use_previous_interaction_id")]
)
def test_the_field_that_has_a_provider_keep_the_conversation(endpoint, name, field):
    models = [PROVIDERS[name].connect(endpoint.url, **{field: keeps}) for keeps in (True, False)]

    assert field in type(models[0]).model_fields
    assert [provider_keeps_replies(model.bind_tools(TOOLS)) for model in models] == [True, False]


def test_the_field_with_an_azure_deployment(endpoint):
    assert set(models_behind(azure("prod", model="o3"), None)[0].names) == {"o3", "prod"}


def test_the_field_that_turns_thinking_on(endpoint):
    assert models_behind(anthropic(endpoint.url, **THINKING), None)[0].thinks


def test_the_private_settings_of_a_configurable_model():
    model = init_chat_model("a", model_provider="openai", configurable_fields=["model"], config_prefix="main")
    assert models_behind(model, {"configurable": {"main_model": "b"}}) == [Model("openai", ["b"])]
