import pytest

from tests.support import Chat


def wrapped_chat(*arguments, graph=None, **options):
    return Chat(*arguments, graph={"wiring": "wrap", **(graph or {})}, **options)


@pytest.fixture(params=[Chat, wrapped_chat], ids=["nodes", "wrap"])
def host(request):
    """Run a test through the nodes, and through the wrapped model."""
    return request.param
