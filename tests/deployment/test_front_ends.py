"""What real front ends draw, with no filter: React's two `useStream` hooks on `langgraph dev`, and AG-UI."""

import asyncio
import json
from itertools import product

import pytest
from ag_ui.core import RunAgentInput
from ag_ui_langgraph import LangGraphAgent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph_sdk import get_sync_client

from langgraph_reminders import Wording
from tests.deployment import shop
from tests.deployment.server import signed_in

ADAPTERS = ["wrap", "middleware"]
HOOKS = ["sdk", "react"]
PART = [("ai", "I can pay a part.", [{"amount": 90}]), ("tool", "refunded", [])]
PROMISE = ("ai", "It is paid, guaranteed.", [])
# The kind of shop and the user's first message, and what must follow it. The words before a held call stay, as the
# model doesn't go on until the front end has drawn them.
ANSWERS = {
    ("holds", "Refund it."): [("ai", "Let me pay it all.", []), *PART, PROMISE],
    ("holds", "Refund it, Claude."): [("ai", "Let me pay it all.", []), *PART, PROMISE],
    ("holds", "Refund it quietly."): [*PART, PROMISE],
    ("holds", "Refund it, or else."): [("ai", Wording().last_answer, [])],
    ("withdraws", "Refund it."): [*PART, ("ai", "It is paid.", [])],
    ("withdraws", "Refund it, Claude."): [*PART, ("ai", "It is paid.", [])],
}
cases = pytest.mark.parametrize(("kind", "asked"), ANSWERS)
adapters = pytest.mark.parametrize("adapter", ADAPTERS)


def expected(kind, asked):
    """The last answer shows that the first turn's reminder survived the client's second request."""
    thanks = [("human", "Thanks.", []), ("ai", "I was told to be brief 2 times.", [])]
    return [("human", asked, []), *ANSWERS[kind, asked], *thanks]


def leaks_in(drawn, kind):
    withdrawn = ["guaranteed", "pay it all"] if kind == "withdraws" else []
    return [text for text in [*shop.HIDDEN, *withdrawn] if text in drawn]


@pytest.fixture(scope="module")
def renders(server, node):
    """Have all the conversations at once, in one Node process."""
    user = signed_in("kim", "acme")
    conversations = {}
    with get_sync_client(url=server.url, **user) as client:
        for hook, adapter, (kind, asked) in product(HOOKS, ADAPTERS, ANSWERS):
            thread = client.threads.create()["thread_id"]
            conversations[hook, adapter, kind, asked] = {
                "hook": hook,
                "graph": f"{adapter}_{kind}",
                "thread": thread,
                "turns": [asked, "Thanks."],
                "receipt": str(server.folder / thread),
            }
    plan = {"url": server.url, "headers": user["headers"], "conversations": list(conversations.values())}
    return dict(zip(conversations, json.loads(node("chat.mjs", input=json.dumps(plan))), strict=True))


@cases
@adapters
@pytest.mark.parametrize("hook", HOOKS)
def test_use_stream_draws_only_what_stands(renders, hook, adapter, kind, asked):
    drawn = renders[hook, adapter, kind, asked]
    final = expected(kind, asked)

    assert [(one["type"], one["text"], one["calls"]) for one in drawn[-1]] == final
    assert leaks_in("".join(one["raw"] for render in drawn for one in render), kind) == []
    for render in drawn:  # No bubble comes and goes.
        assert len(render) <= len(final)
        assert all(text.startswith(one["text"]) for one, (_, text, _) in zip(render, final, strict=False)), render


async def converse(graph, turns, receipt):
    """Send back the last snapshots with each new message, as AG-UI's clients do, and return all the events.

    The user's messages go back as they were typed. If a stored one differed, the adapter would run its turn again.
    """
    events = []
    messages = []
    state = {}
    typed = {}
    for number, text in enumerate(turns):
        new = {"id": f"user-{number}", "role": "user", "content": text}
        typed[new["id"]] = new
        request = RunAgentInput(
            thread_id=receipt.name,
            run_id=f"run-{number}",
            messages=[typed.get(message["id"], message) for message in [*messages, new]],
            state=state,
            tools=[],
            context=[],
            forwarded_props={},
        )
        async for sent in LangGraphAgent(name="shop", graph=graph).run(request):
            events.append(event := json.loads(sent.model_dump_json()))
            messages = event.get("messages", messages)
            state = event.get("snapshot", state)
            if event["type"] == "TEXT_MESSAGE_CONTENT":
                receipt.touch()
    return events


@cases
@adapters
@pytest.mark.filterwarnings("ignore:.*get_config_jsonschema")
def test_ag_ui_draws_only_what_stands_and_refunds_once(adapter, kind, asked, tmp_path, monkeypatch):
    monkeypatch.setenv("RECEIPTS", str(tmp_path))
    monkeypatch.setattr(shop, "REFUNDS", [])
    graph = shop.build(adapter, kind == "withdraws", InMemorySaver())
    final = expected(kind, asked)
    calls = [made for _, _, calls in final for made in calls]

    events = asyncio.run(converse(graph, [asked, "Thanks."], tmp_path / "thread"))

    def each(type, field):
        return [event[field] for event in events if event["type"] == type]

    assert [made["amount"] for made in calls] == shop.REFUNDS
    kept = [one["content"] for one in each("MESSAGES_SNAPSHOT", "messages")[-1] if one["role"] != "reasoning"]
    assert kept == [text for _, text, _ in final]
    written = [text for type, text, _ in final if type == "ai" and text != Wording().last_answer]
    assert "".join(each("TEXT_MESSAGE_CONTENT", "delta")) == "".join(written)
    assert list(map(json.loads, each("TOOL_CALL_ARGS", "delta"))) == calls
    assert each("TOOL_CALL_START", "tool_call_id") == each("TOOL_CALL_RESULT", "tool_call_id")
    of_the_model = [raw for raw in each("RAW", "event") if raw["event"].startswith("on_chat_model")]
    assert leaks_in(json.dumps([of_the_model, each("MESSAGES_SNAPSHOT", "messages")]), kind) == []
