"""The real provider clients, pointed at a server on loopback that speaks just enough of each API."""

import json
import threading
from collections.abc import Callable
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrock, ChatBedrockConverse
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_mistralai import ChatMistralAI
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langgraph_reminders.middleware import ReminderMiddleware
from tests.deployment import wire


def agent_of(adapter, reminders, model, tools, checkpointer=None):
    """Return the usual loop with a system prompt, and the model wrapped or the middleware listed."""
    checkpointer = checkpointer or InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    if adapter == "middleware":
        middleware = [ReminderMiddleware(reminders)]
        return create_agent(model, tools, system_prompt="Be useful.", middleware=middleware, checkpointer=checkpointer)
    wrapped = reminders.wrap(model.bind_tools(tools))
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(tools))
    builder.add_node(
        "model", lambda state: {"messages": wrapped.invoke([("system", "Be useful."), *state["messages"]])}
    )
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    reminders.wire(builder)
    return builder.compile(checkpointer=checkpointer)


class Provider(NamedTuple):
    make: Callable
    api: wire.Api
    placement: str = "user"

    def connect(self, url, **fields):
        return _made(self.make, url).model_copy(update=fields)


@cache
def _made(make, url):
    """Some clients take a second to make."""
    return make(url)


def openai(model, **options):
    return lambda url: ChatOpenAI(model=model, base_url=url, api_key="dummy", max_retries=0, **options)


def anthropic(url, model="claude-sonnet-4-5", **options):
    return ChatAnthropic(model=model, base_url=url, api_key="dummy", max_tokens=100, max_retries=0, **options)


def gemini(url):
    return ChatGoogleGenerativeAI(model="gemini-2.5-flash", base_url=url, api_key="dummy", vertexai=False)


def bedrock(kind, model, **options):
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy", "region_name": "us-east-1"}
    return lambda url: kind(model=model, endpoint_url=url, **keys, **options)


def mistral(url):
    # A name that says nothing of Mistral, as a fine-tuned model's may: the class has to give it away.
    return ChatMistralAI(model="ft:support-bot", base_url=url, api_key="dummy", max_retries=1)


CLAUDE_ON_BEDROCK = "anthropic.claude-sonnet-4-5-20250929-v1:0"
PROVIDERS = {
    "anthropic": Provider(anthropic, wire.Anthropic()),
    "openai-chat": Provider(openai("gpt-4.1", use_responses_api=False), wire.Chat()),
    "openai-responses": Provider(openai("gpt-4.1", use_responses_api=True), wire.Responses()),
    "gemini": Provider(gemini, wire.Gemini()),
    "bedrock-converse": Provider(bedrock(ChatBedrockConverse, CLAUDE_ON_BEDROCK), wire.Converse()),
    "bedrock-invoke": Provider(bedrock(ChatBedrock, CLAUDE_ON_BEDROCK), wire.Anthropic()),
    "mistral": Provider(mistral, wire.Mistral(), "tool"),
    "mistral-on-bedrock": Provider(
        bedrock(ChatBedrockConverse, "mistral.mistral-large-2407-v1:0"), wire.Converse(), "tool"
    ),
    "deepseek-on-openai": Provider(openai("deepseek-chat", use_responses_api=False), wire.Chat(), "tool"),
}


class Endpoint(ThreadingHTTPServer):
    """Answers each request with the next of `replies`, and keeps its body in `bodies`.

    If `rule` returns an objection to the body, the answer is a 400 instead. A reply may be a function of the request.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def reset(self):
        self.replies = []
        self.bodies = []
        self.rule = lambda body: None
        return self


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(body := self.rfile.read(int(self.headers["Content-Length"])).decode())
        if objection := self.server.rule(body):
            return self.send(400, "application/json", json.dumps({"error": {"message": objection}}))
        request = json.loads(body)
        reply = self.server.replies.pop(0)
        reply = reply(request) if callable(reply) else reply
        if request.get("stream"):
            events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in wire.streamed(reply))
            return self.send(200, "text/event-stream", "".join(events))
        return self.send(200, "application/json", json.dumps(reply))

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


@cache
def shared_endpoint():
    """One serves all of a process's tests, so that its clients can be kept."""
    endpoint = Endpoint()
    threading.Thread(target=endpoint.serve_forever, daemon=True).start()
    return endpoint
