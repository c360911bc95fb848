import os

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


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def is_async(request):
    return request.param


@pytest.fixture
def endpoint(monkeypatch):
    """No setting or key of the developer's may send a client anywhere else."""
    from tests.deployment.providers import serving

    for name in list(os.environ):
        if name.startswith(("AWS_", "ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "MISTRAL_", "LANGSMITH_GATEWAY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as endpoint:
        yield endpoint
