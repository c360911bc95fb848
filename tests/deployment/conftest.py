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
