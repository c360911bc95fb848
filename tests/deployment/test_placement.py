"""The placement table, on the real clients and wrappers. Only a local mock is called."""

import json
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain.chat_models import init_chat_model
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrock, ChatBedrockConverse
from langchain_core.messages import AIMessage
from langchain_core.runnables import ConfigurableField, RunnableLambda
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.deployment import wire
from tests.deployment.providers import CLAUDE_ON_BEDROCK, bedrock
from tests.deployment.providers import openai as chat
from tests.support import TOOLS, assert_prefixes, transcript

pytestmark = pytest.mark.usefixtures("endpoint")
placement_for = Reminders([]).placement_for
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
PROFILE = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"
STEER = reminder("Steer.", name="steer", target="steer", when=always())


def openai(name):
    return ChatOpenAI(model=name, api_key="dummy")


def azure(deployment, **options):
    return AzureChatOpenAI(
        azure_deployment=deployment, azure_endpoint="http://127.0.0.1", api_key="dummy", api_version="1", **options
    )


@pytest.mark.parametrize(
    ("placement", "names"),
    [
        ("tool", "open-mixtral-8x7b deepseek-r1:8b Qwen/Qwen3-32B ollama:qwen3:8b zai-org/GLM-4.6 glm-4p6 MiniMax-M2"),
        ("tool", "o1 openai:o3-mini o4-mini-2025-04-16 gpt-5 gpt-5-mini-2025-08-07 gpt-5.1-codex"),
        ("tool", "zai-org/GLM-5.2 glm-5p1 gemma4:31b google/gemma-4-31B-it gemma3:27b stepfun/step-3.5-flash"),
        ("tool", "nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16 nvidia.nemotron-nano-3-30b"),
        ("user", "gemma-2b llama-3.1-nemotron-70b step-2"),
        ("user", "gpt-4o gpt-4o-mini gpt-5.6 gpt-5.10 qwen2.5 glm-4-9b gemini-2.5-pro claude-sonnet-4-5 solo1"),
    ],
)
def test_a_family_is_known_by_its_name(placement, names):
    assert {name: placement_for(name) for name in names.split()} == dict.fromkeys(names.split(), placement)


@pytest.mark.parametrize(
    ("placement", "names"),
    [
        ("tool", "3-7-sonnet-latest sonnet-4-20250514 sonnet-4-5 opus-4-1 haiku-4-5"),
        ("user", "opus-4-5 opus-4-5-20251101 sonnet-4-6 opus-5"),
    ],
)
def test_an_older_claude_needs_it_only_while_it_thinks(placement, names):
    for name in names.split():
        model = ChatAnthropic(model=f"claude-{name}", api_key="dummy")
        assert (placement_for(model), placement_for(model.bind(**THINKING))) == ("user", placement), name


@pytest.mark.parametrize(
    ("settings", "placement"),
    [
        ({"extra_body": THINKING}, "tool"),
        ({"extra_body": {"reasoning": {"effort": "high"}}}, "tool"),
        ({"extra_body": {"reasoning": {"max_tokens": 2000, "exclude": False}}}, "tool"),
        ({"extra_body": {"reasoning": {"enabled": True}}}, "tool"),
        ({"extra_body": {"reasoning_effort": "low"}}, "tool"),
        ({"reasoning_effort": "low"}, "tool"),
        ({"extra_body": {"thinking": {"type": "disabled"}}}, "user"),
        ({"extra_body": {"reasoning": {"effort": "none"}}}, "user"),
        ({"extra_body": {"reasoning": {"enabled": False}}}, "user"),
        ({"extra_body": {"top_k": 3}}, "user"),
    ],
)
def test_thinking_is_seen_as_gateways_switch_it_on(endpoint, settings, placement):
    name = "anthropic/claude-sonnet-4.5"
    for model in chat(name, **settings)(endpoint.url), chat(name)(endpoint.url).bind(**settings):
        endpoint.replies = [wire.Chat().reply(None, [("callA0001", "echo", {})]), wire.Chat().reply("ok", [])]
        create_agent(model, TOOLS, middleware=[ReminderMiddleware(STEER)]).invoke({"messages": ["hi"]})
        assert json.loads(endpoint.bodies[-1])["messages"][-1]["role"] == placement
    assert placement_for(SimpleNamespace(invoke=print, model=name, model_kwargs=settings)) == placement


@pytest.mark.parametrize(("context", "placement"), [("current_turn", "tool"), ("all_turns", "user"), ("auto", "user")])
def test_a_newer_gpt_needs_it_when_told_to_keep_one_turns_reasoning(context, placement):
    settings = {"reasoning": {"effort": "low", "context": context}}
    models = [
        ChatOpenAI(model="gpt-5.6-mini", api_key="dummy", **settings),
        openai("gpt-5.6").bind(**settings),
        openai("gpt-5.7").bind(extra_body=settings),
    ]
    assert [placement_for(model) for model in models] == [placement] * 3


THOUGHTS = [
    {"content": "", "additional_kwargs": {"reasoning_content": "Hm."}},
    {"content": "", "additional_kwargs": {"reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]}},
    {"content": [{"type": "reasoning", "reasoning": "Hm."}]},
    {"content": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]},
    {"content": "<think>Hm.</think>"},
]


@pytest.mark.parametrize("thought", THOUGHTS)
@pytest.mark.parametrize(
    ("name", "rows", "last"),
    [
        ("acme-1", {}, "tool"),
        ("claude-sonnet-4-5", {}, "tool"),
        ("acme-1", {"acme": "user"}, "human"),
        *((name, {}, "human") for name in ("claude-opus-5", "gemini-3-pro", "gpt-5.6")),
    ],
)
def test_an_unknown_model_keeps_each_turns_reasoning_and_its_prefix(thought, name, rows, last):
    thinking, plain = (AIMessage(**given, tool_calls=[call("echo")]) for given in (thought, {"content": ""}))
    model = ScriptedModel([thinking, call("echo"), "ok", plain, "ok"], model_name=name)
    agent = Agent(STEER, model, placements=rows)

    assert agent.say() + agent.say() == [[], ["Steer."], ["Steer."], [], ["Steer."]]

    assert [request[-1].type for request in model.requests] == ["human", last, last, "human", "human"]
    assert_prefixes(model.requests)
    stored = agent.state["messages"]
    assert transcript(agent.reminders.view(stored, model=model)[:-1]) == transcript(model.requests[-1][1:])
    for explainer in agent.reminders, ReminderMiddleware(agent.reminders):
        assert explainer.explain({"messages": stored[:3]}, model=model)[0].placement == last.replace("human", "user")


def test_reasoning_in_the_text_survives_on_the_wire(endpoint):
    reply = wire.Chat().reply(None, [("callA0001", "echo", {})])
    reply["choices"][0]["message"]["content"] = "<think>Hm.</think>"
    endpoint.replies = [reply, wire.Chat().reply("ok", [])]

    create_agent(chat("acme-1")(endpoint.url), TOOLS, middleware=[ReminderMiddleware(STEER)]).invoke(
        {"messages": ["a"]}
    )

    *_, thought, result = json.loads(endpoint.bodies[-1])["messages"]
    assert (thought["content"], result["role"], "Steer." in result["content"]) == ("<think>Hm.</think>", "tool", True)


def test_the_model_is_seen_behind_a_profile_or_a_deployment(endpoint):
    models = [
        bedrock(ChatBedrockConverse, PROFILE, provider="qwen", base_model="qwen.qwen3-32b-v1:0")(endpoint.url),
        bedrock(ChatBedrock, PROFILE, provider="mistral", base_model="mistral.mistral-large")(endpoint.url),
        bedrock(ChatBedrockConverse, CLAUDE_ON_BEDROCK, additional_model_request_fields=THINKING)(endpoint.url),
        azure("prod-DeepSeek-R1"),
        azure("prod", model="o3"),
    ]
    assert list(map(placement_for, models)) == ["tool"] * 5
    assert placement_for(azure("prod")) == "user"


def test_the_model_is_seen_through_wrappers():
    qwen = openai("qwen3")
    plain = openai("gpt-4.1")
    wrapped = [
        plain.bind_tools(TOOLS).bind(model="qwen3"),
        qwen.bind_tools(TOOLS).with_retry().with_config(tags=["a"]),
        plain.with_fallbacks([qwen.with_retry()]),
        qwen | (lambda answer: answer),
    ]
    assert list(map(placement_for, wrapped)) == ["tool"] * 4
    assert placement_for(qwen.bind(model="gpt-4.1")) == "user"


@pytest.mark.parametrize(
    "make",
    [
        lambda: init_chat_model("openai:gpt-4.1", configurable_fields=["model"], api_key="dummy").bind_tools(TOOLS),
        lambda: init_chat_model(),
        lambda: openai("gpt-4.1").configurable_fields(model_name=ConfigurableField("model")).with_retry(),
        lambda: openai("gpt-4.1").configurable_alternatives(ConfigurableField("model"), qwen3=openai("qwen3")),
    ],
)
def test_a_configurable_model_is_the_one_of_this_run(make):
    model = make()
    config = {"configurable": {"model": "qwen3"}}
    node = RunnableLambda(lambda _: placement_for(model))
    assert (node.invoke(None), node.invoke(None, config)) == ("user", "tool")
    assert placement_for(model.with_config(config)) == "tool"


def test_an_applications_rows_come_first_and_are_its_own():
    reminders = Reminders([], placements={"ACME": "tool", "qwen3": "user"})
    assert list(map(reminders.placement_for, [azure("acme-7"), "qwen3", "deepseek"])) == ["tool", "user", "tool"]
    assert list(map(placement_for, ["acme-7", "qwen3"])) == ["user", "tool"]


@pytest.mark.parametrize("rows", [{"a": "system"}, {"": "tool"}, {1: "tool"}, ["a"]])
def test_a_bad_row_is_refused(rows):
    with pytest.raises((TypeError, ValueError), match="placements must be a dict from part of a model's name"):
        Reminders([], placements=rows)


def test_the_middleware_goes_by_the_rows_and_by_a_requests_settings():
    reroute = wrap_model_call(lambda request, handler: handler(request.override(model_settings={"model": "qwen3"})))
    for options, last in [
        ({}, "human"),
        ({"placements": {"scripted": "tool"}}, "tool"),
        ({"before": [reroute]}, "tool"),
    ]:
        agent = Agent(STEER, [call("echo"), "ok"], **options)
        assert (agent.say()[-1], agent.last_request[-1].type) == (["Steer."], last)


def test_explain_says_which_placement_and_why():
    rule = reminder("Be brief.", name="brief")
    state = {"messages": ["hi", AIMessage("ok", response_metadata={"model_name": "glm-4.6"}), "more"]}

    [unknown] = Reminders(rule).explain(state)
    [known] = Reminders(rule).explain(state, model=openai("qwen3"))
    [auto], [fixed] = (ReminderMiddleware(rule, placement=given).explain(state) for given in ("auto", "user"))

    assert (str(unknown), unknown.placement, known.detail) == ("brief: fires at user", None, unknown.detail)
    assert str(known).startswith("brief: fires at user; placement 'tool', as qwen3 drops its earlier reasoning")
    assert (auto.placement, auto.placement_reason.split()[0]) == ("tool", "glm-4.6")
    assert (fixed.placement, fixed.placement_reason) == ("user", "the middleware was given it")
    assert ReminderMiddleware(rule).explain({})[0].placement is None
