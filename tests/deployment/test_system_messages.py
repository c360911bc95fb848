"""Threads with system messages of their own: a request that is valid without us is valid with us."""

import json
import random
from functools import partial
from typing import NamedTuple

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langgraph_reminders import SYSTEM_PROMPT_NOTE, Reminders, reminder, synthesize_reminder_message
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.predicates import always
from langgraph_reminders.testing import tool_exchange
from tests.deployment import wire
from tests.deployment.providers import PROVIDERS, anthropic
from tests.deployment.test_providers import assert_prefixes
from tests.support import TAGGED

pytestmark = pytest.mark.filterwarnings("ignore:.*SystemMessage")
CLAUDE = wire.Anthropic()
IN_PLACE = partial(anthropic, model="claude-opus-5")
TARGETS = ("user", "tool-output", "finish")


@tool
def work(instructs: bool, runtime: ToolRuntime) -> Command:
    """Return a result, and perhaps a system message."""
    result = ToolMessage("Done.", tool_call_id=runtime.tool_call_id)
    return Command(update={"messages": [result, *[SystemMessage("From a tool.")] * instructs]})


class Turn(NamedTuple):
    given: str
    """The input, with a letter for each human and system message."""
    steps: list[bool]
    answer: str = "ok"


def converse(endpoint, model, prompt, turns, middleware=(), api=CLAUDE):
    """Return the request bodies of a thread."""
    endpoint.bodies = []
    endpoint.rule = api.objection
    agent = create_agent(model, [work], system_prompt=prompt, middleware=middleware, checkpointer=InMemorySaver())
    for number, turn in enumerate(turns):
        calls = [[(f"call{number}{step}", "work", {"instructs": given})] for step, given in enumerate(turn.steps)]
        answer = api.reply("ok", []) | ({} if turn.answer else {"content": []})
        endpoint.replies = [*(api.reply(None, made) for made in calls), answer, api.reply("Final.", [])]
        given = [HumanMessage("Go.") if kind == "H" else SystemMessage("From the input.") for kind in turn.given]
        agent.invoke({"messages": given}, {"configurable": {"thread_id": "t"}})
    return endpoint.bodies


def ours(placement="auto", targets=TARGETS):
    declared = [reminder(f"At {target}.", target=target, when=always()) for target in targets]
    return [ReminderMiddleware(Reminders(declared, strict=True), placement=placement)]


@pytest.mark.parametrize("placement", ["user", "tool"])
@pytest.mark.parametrize("prompt", ["Be useful.", None])
def test_claudes_system_messages_stay_in_place_and_each_request_is_a_prefix(endpoint, prompt, placement):
    turns = [Turn("HS", [True, False]), Turn("HSS", [True])]

    bodies = converse(endpoint, IN_PLACE(endpoint.url), prompt, turns, ours(placement))

    assert [json.loads(body)["messages"][-1]["role"] for body in bodies[:3]] == ["system", "system", "user"]
    assert [entry["role"] for entry in json.loads(bodies[-1])["messages"]].count("system") == 4
    assert_prefixes(bodies, PROVIDERS["anthropic"])


@pytest.mark.parametrize("connect", [IN_PLACE, anthropic, PROVIDERS["bedrock-invoke"].connect])
def test_what_is_valid_without_us_is_valid_with_us(endpoint, connect):
    rng = random.Random(0)
    model = connect(endpoint.url)
    valid = 0
    while valid < 20:
        prompt = rng.choice(["Be useful.", None])
        turns = [
            Turn(rng.choice(["H", "H", "HS", "SH"]), [rng.random() < 0.4 for _ in range(rng.randrange(3))], answer)
            for answer in rng.choices(["ok", "ok", ""], k=rng.randint(1, 2))
        ]
        try:
            converse(endpoint, model, prompt, turns)
        except ValueError:
            continue
        valid += 1
        placement = rng.choice(["user", "tool"])

        last = converse(endpoint, model, prompt, turns, ours(placement))[-1]

        sent = [text for item in CLAUDE.items(last) for text in TAGGED.findall(item.text) if text.startswith("At ")]
        wanted = [["At user.", *["At tool-output."] * len(turn.steps), "At finish."] for turn in turns]
        assert sent == [text for turn in wanted for text in turn], (prompt, turns, placement)
        assert last.count(SYSTEM_PROMPT_NOTE[-30:]) == 1


def test_a_prompt_in_the_input_stays_the_only_one_as_qwens_template_demands(endpoint):
    provider = PROVIDERS["openai-chat"]

    bodies = converse(endpoint, provider.connect(endpoint.url), None, [Turn("SH", [False])], ours(), provider.api)

    system = [item.text for item in provider.api.items(bodies[-1]) if item.kind == "system"]
    assert system == [f"From the input.\n\n{SYSTEM_PROMPT_NOTE}"]
    assert_prefixes(bodies, provider)


def test_bedrock_converse_keeps_a_system_message_in_place(endpoint):
    model = PROVIDERS["bedrock-converse"].connect(endpoint.url)
    model.profile = {"mid_conversation_system_messages": True}

    bodies = converse(endpoint, model, "Be useful.", [Turn("H", [True])], ours(), wire.Converse())

    roles = [entry["role"] for entry in json.loads(bodies[-1])["messages"]]
    assert roles == ["user", "assistant", "user", "system", "assistant", "user"]


def test_the_view_mends_a_stored_thread_and_leaves_a_prompt_first():
    note = synthesize_reminder_message("Note.")
    view = Reminders([]).view
    stored = ["Go.", *tool_exchange("work", "Done."), SystemMessage("Late."), note, AIMessage("ok")]

    assert [message.type for message in view(stored)] == ["human", "ai", "tool", "human", "system", "ai"]
    assert [message.type for message in view([SystemMessage("Prompt."), note])] == ["system", "human"]
