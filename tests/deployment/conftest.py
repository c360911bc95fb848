import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def database(request, tmp_path):
    """An empty place for checkpoints, in the form that `scenario.connect` takes."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    if request.param == "sqlite":
        return str(tmp_path / "threads.sqlite")

    from langgraph.checkpoint.memory import InMemorySaver

    from tests.deployment.scenario import strict_serializer

    return InMemorySaver(serde=strict_serializer())


@pytest.fixture
def endpoint(monkeypatch):
    """No setting or key of the developer's may send a client anywhere else."""
    from tests.deployment.providers import shared_endpoint

    for name in list(os.environ):
        if name.startswith(("AWS_", "ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "MISTRAL_", "LANGSMITH_GATEWAY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return shared_endpoint().reset()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    from tests.deployment.server import serving

    with serving(tmp_path_factory.mktemp("project")) as server:
        yield server


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """Install the packages of `browser/` outside the repository, and return a function that runs Node beside them."""
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("Node and npm are not installed, so no JavaScript is tested.")
    folder = tmp_path_factory.mktemp("node") / "browser"
    shutil.copytree(Path(__file__).parent / "browser", folder)

    def run(*command, input=None):
        done = subprocess.run(command, cwd=folder, input=input, capture_output=True, encoding="utf-8", timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", "--ignore-scripts")
    return lambda *arguments, input=None: run("node", *arguments, input=input)
