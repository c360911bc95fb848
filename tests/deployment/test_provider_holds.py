"""Holds and questions in each provider's real payloads, with reasoning that the provider wants back unchanged."""

import json
from base64 import b64encode

import pytest
from langchain_core.tools import tool
from langgraph.types import Command

from langgraph_reminders import Reminders, records, reminder
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.predicates import last_assistant_matches
from tests.deployment import wire
from tests.deployment.providers import PROVIDERS, agent_of
from tests.deployment.test_providers import METADATA, assert_prefixes
from tests.support import TAGGED

CONFIG = {"configurable": {"thread_id": "t"}}
SIGNING = ["anthropic", "openai-responses", "gemini", "bedrock-converse", "bedrock-invoke"]
adapters = pytest.mark.parametrize("adapter", ["wrap", "middleware"])
versions = pytest.mark.parametrize("version", ["v0", "v1"])
providers = pytest.mark.parametrize("name", [*SIGNING, "openai-chat", "mistral"])


@tool
def refund(amount: int) -> str:
    """Refund."""
    return "refunded"


@tool
def get_order() -> dict:
    """Look the order up."""
    return {"status": "paid"}


def signature(number):
    return b64encode(f"signature {number:02}".encode()).decode()


def shop(endpoint, name, adapter, declared, lines, **fields):
    """Each of the model's `lines` is a text or a list of calls, and comes after reasoning."""
    api = PROVIDERS[name].api
    replies = [api.reply(line, []) if isinstance(line, str) else api.reply(None, line) for line in lines]
    endpoint.replies = [api.reasoned(reply, signature(number)) for number, reply in enumerate(replies)]
    endpoint.rule = api.objection
    model = PROVIDERS[name].connect(endpoint.url, **fields)
    return agent_of(adapter, Reminders(declared, strict=True), model, [refund, get_order])


def refunding(id, amount):
    return (id, "refund", {"amount": amount})


OBJECTIONS = [
    tool_rule("refund", "Too much.", require="args.amount <= 500"),
    reminder("Promise nothing.", target="finish", when=last_assistant_matches("Guaranteed")),
]
TWO_TURNS = [
    [refunding("callHeld1", 900), ("callHeld2", "get_order", {})],
    [refunding("callReal1", 90)],
    "Guaranteed.",
    "Paid.",
    "Goodbye.",
]


def check_two_turns(endpoint, name, stored):
    provider = PROVIDERS[name]
    last = endpoint.bodies[-1]
    assert len(endpoint.bodies) == len(TWO_TURNS)
    assert_prefixes(endpoint.bodies, provider)
    told = [text for item in provider.api.items(last) if item.kind != "system" for text in TAGGED.findall(item.text)]
    assert [("Too much." in text, "Promise nothing." in text) for text in told] == [(True, False), (False, True)]
    assert [word for word in METADATA if word in last] == []
    if name in SIGNING:
        assert [last.count(signature(number)) for number in range(4)] == [1, 1, 1, 1]
    assert [message.text for message in stored if message.text] == ["Pay.", "refunded", "Paid.", "Bye.", "Goodbye."]
    assert [made["args"] for message in stored for made in getattr(message, "tool_calls", ())] == [{"amount": 90}]


@adapters
@versions
@providers
def test_a_held_call_and_a_withdrawn_answer_are_sent_again_whole(endpoint, name, version, adapter):
    agent = shop(endpoint, name, adapter, OBJECTIONS, TWO_TURNS, output_version=version)

    for text in "Pay.", "Bye.":
        state = agent.invoke({"messages": [text]}, CONFIG)

    check_two_turns(endpoint, name, state["messages"])


@adapters
@versions
@pytest.mark.filterwarnings("ignore:.*v3")
@pytest.mark.parametrize("how", ["messages", "v3"])
def test_they_are_also_after_claude_has_streamed_them(endpoint, how, version, adapter):
    agent = shop(endpoint, "anthropic", adapter, OBJECTIONS, TWO_TURNS, output_version=version)

    for text in "Pay.", "Bye.":
        arguments = {"messages": [text]}, CONFIG
        list(
            agent.stream_events(*arguments, version="v3") if how == "v3" else agent.stream(*arguments, stream_mode=how)
        )

    assert all(json.loads(body)["stream"] for body in endpoint.bodies)
    check_two_turns(endpoint, "anthropic", agent.get_state(CONFIG).values["messages"])


LOOK_FIRST = tool_rule("refund", "Look first.", using=[records("order", tools="get_order")])
TOO_EAGER = [[refunding("callWait1", 90), ("callLook1", "get_order", {})], "Found.", "Goodbye."]


@adapters
@versions
@providers
def test_a_call_that_waits_for_a_look_up_beside_it_leaves_a_valid_request(endpoint, name, version, adapter):
    agent = shop(endpoint, name, adapter, LOOK_FIRST, TOO_EAGER, output_version=version)

    for text in "Pay.", "Bye.":
        state = agent.invoke({"messages": [text]}, CONFIG)

    # Gemini's signature is on the call that waits, so there the whole reply is held.
    ran = [message.name for message in state["messages"] if message.type == "tool"]
    assert ran == ([] if name == "gemini" else ["get_order"])
    assert_prefixes(endpoint.bodies, PROVIDERS[name])
    assert endpoint.bodies[-1].count(signature(0)) == (name in SIGNING)


ASKS = tool_rule("refund", "Ask a manager.", require="args.amount <= 500", enforce="ask")
INSISTS = [[refunding("callHeld1", 900)], [refunding("callAsks1", 900)], "Paid."]


def have_edited(agent):
    assert agent.invoke({"messages": ["Pay."]}, CONFIG)["__interrupt__"]
    edit = {"type": "edit", "edited_action": {"name": "refund", "args": {"amount": 417}}}
    agent.invoke(Command(resume={"decisions": [edit]}), CONFIG)


@adapters
@versions
@providers
def test_the_model_learns_of_an_approvers_edit(endpoint, name, version, adapter):
    have_edited(shop(endpoint, name, adapter, ASKS, INSISTS, output_version=version))

    assert_prefixes(endpoint.bodies, PROVIDERS[name])
    items = PROVIDERS[name].api.items(endpoint.bodies[-1])
    assert any("417" in item.text for item in items if item.kind != "call")


def on_openais_side(endpoint, replies):
    """Return the last request as OpenAI would read it, after the exchanges that its `previous_response_id` names."""
    conversations = {None: []}
    for body, reply in zip(map(json.loads, endpoint.bodies), replies, strict=True):
        request = [*conversations[body.get("previous_response_id")], *body["input"]]
        conversations[reply["id"]] = [*request, *reply["output"]]
    return json.dumps({"input": request})


@adapters
@pytest.mark.parametrize(
    ("declared", "lines", "told"),
    [(OBJECTIONS, TWO_TURNS[:4], "Too much."), (LOOK_FIRST, TOO_EAGER[:2], "get_order"), (ASKS, INSISTS, "417")],
    ids=["hold", "look-up", "edit"],
)
def test_a_conversation_that_openai_stores_stays_valid_and_complete(endpoint, adapter, declared, lines, told):
    """There, the model's own messages are not sent again, so nothing that we change in them arrives."""
    agent = shop(endpoint, "openai-responses", adapter, declared, lines, use_previous_response_id=True)
    replies = list(endpoint.replies)
    endpoint.rule = lambda body: None

    if declared is ASKS:
        have_edited(agent)
    else:
        agent.invoke({"messages": ["Pay."]}, CONFIG)

    request = on_openais_side(endpoint, replies)
    api = wire.Responses()
    assert not api.objection(request)
    assert any(told in item.text for item in api.items(request) if item.kind in ("user", "result"))
