"""`langgraph dev` in a copy of `examples/server`, with the graphs of `shop.py` beside the example's."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import jwt

ROOT = Path(__file__).parents[2]
AUTH_SECRET = "a-secret-that-only-these-tests-use"
INBOX_SECRET = "another-secret-that-only-these-tests-use"
SHOPS = ["wrap_holds", "wrap_withdraws", "middleware_holds", "middleware_withdraws"]


class Server(NamedTuple):
    url: str
    folder: Path
    log: Path


def signed_in(user, tenant=None, plan="free"):
    """Return the arguments of an SDK client."""
    token = jwt.encode({"sub": user, "tenant": tenant, "plan": plan}, AUTH_SECRET, "HS256")
    return {"api_key": None, "headers": {"Authorization": f"Bearer {token}"}}


@contextmanager
def serving(project):
    """Run the server on a free port, with none of the developer's keys."""
    folder = project / "examples" / "server"
    shutil.copytree(ROOT / "examples" / "server", folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    config = json.loads((folder / "langgraph.json").read_text())
    config["graphs"] |= {name: f"tests.deployment.shop:{name}" for name in SHOPS}
    (folder / "langgraph.json").write_text(json.dumps(config))

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Server(f"http://127.0.0.1:{port}", folder, project / "server.log")
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--no-browser", "--no-reload", "--n-jobs-per-worker", "32"]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(project),
        "AUTH_SECRET": AUTH_SECRET,
        "INBOX_SECRET": INBOX_SECRET,
        "RECEIPTS": str(folder),
        "PYTHONPATH": str(ROOT),
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGGRAPH_STRICT_MSGPACK": "true",
        "LANGSMITH_TRACING": "false",
    }
    with server.log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 300
        while not _is_up(server.url):
            assert process.poll() is None, server.log.read_text()
            assert time.monotonic() < deadline, server.log.read_text()
            time.sleep(0.2)
        yield server
    finally:
        process.kill()
        process.wait()


def _is_up(url):
    try:
        return httpx.get(f"{url}/ok", trust_env=False).is_success
    except httpx.TransportError:
        return False
