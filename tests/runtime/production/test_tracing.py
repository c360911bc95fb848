"""What LangSmith is sent, as a local stand-in for its endpoint sees it."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from langchain_core.tracers import LangChainTracer
from langsmith import Client, traceable, tracing_context

from langgraph_reminders import reminder
from langgraph_reminders.prebuilt import before_tool
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.support import Chat

DECLARED = [
    reminder("Be brief.", name="brief"),
    reminder("A trial.", name="trial", rollout=0),
    reminder("Never.", name="broken", when=lambda ctx: 1 / 0),
    before_tool("echo", "Check.", name="check"),
]
SCRIPT = [call("echo"), "ok"]


@pytest.fixture
def endpoint():
    """Yield a function that makes a client, and the runs that have arrived, by id."""
    runs = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            batch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            for run in [*batch.get("post", ()), *batch.get("patch", ())]:
                runs.setdefault(run["id"], {}).update({key: value for key, value in run.items() if value is not None})
            self.send_response(202)
            self.end_headers()

    info = {"batch_ingest_config": {"use_multipart_endpoint": False, **LIMITS}}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield lambda **options: Client(api_url=url, api_key="test", info=info, **options), runs
        server.shutdown()


LIMITS = {
    "size_limit": 100,
    "size_limit_bytes": 20_000_000,
    "scale_up_nthreads_limit": 1,
    "scale_up_qsize_trigger": 1000,
    "scale_down_nempty_trigger": 4,
}


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("by_callback", [False, True])
def test_each_event_is_a_run_and_only_the_crashed_one_fails(endpoint, host, is_async, by_callback):
    connect, runs = endpoint
    client, chat = connect(), host(DECLARED, SCRIPT, is_async=is_async)
    if by_callback:
        chat.config["callbacks"] = [LangChainTracer(client=client)]
    with tracing_context(enabled=None if by_callback else True, client=client):
        assert chat.say() == [["Be brief."], ["Check."]]
    client.flush()

    ours = [run for run in runs.values() if "reminder" in run.get("tags", ())]
    assert sorted(run["name"].removeprefix("reminder ") for run in ours) == [
        "abandoned: check",
        "error: broken",
        "fired: brief",
        "held: check",
        "withheld: trial",
    ]
    assert all(run["end_time"] and run["trace_id"] == runs[run["parent_run_id"]]["trace_id"] for run in ours)
    (failed,) = [run for run in runs.values() if run.get("error")]
    assert failed["name"] == "reminder error: broken"
    assert "ZeroDivisionError" in failed["error"]
    assert {run["outputs"].get("text") for run in ours} >= {"Be brief.", "A trial.", "Check."}


def test_a_client_that_hides_contents_hides_the_texts(endpoint):
    connect, runs = endpoint
    with tracing_context(enabled=True, client=(client := connect(hide_inputs=True, hide_outputs=True))):
        Chat(DECLARED, SCRIPT).say()
    client.flush()
    assert "fired: brief" in json.dumps(runs)
    assert "Be brief." not in json.dumps(runs)


@pytest.mark.parametrize("enabled", [None, False, "local"])
def test_nothing_is_sent_when_tracing_is_off(endpoint, enabled):
    connect, runs = endpoint
    with tracing_context(enabled=enabled, client=(client := connect())):
        assert traceable(lambda: Chat(DECLARED, SCRIPT).say())() == [["Be brief."], ["Check."]]
    client.flush()
    assert not [run for run in runs.values() if enabled != "local" or "reminder" in run.get("tags", ())]
