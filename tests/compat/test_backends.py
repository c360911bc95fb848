"""Finding the project's root from inside a running deep agent."""

import asyncio

import pytest

from langgraph_reminders import Reminders, reminder
from langgraph_reminders._compat.backends import Workspace, running_workspace
from langgraph_reminders.testing import ScriptedModel

deepagents = pytest.importorskip("deepagents")
backends = pytest.importorskip("deepagents.backends")
ReminderMiddleware = pytest.importorskip("langgraph_reminders.middleware").ReminderMiddleware


def seen_with(backend, is_async=False):
    seen = set()
    probe = reminder("Never sent.", when=lambda ctx: bool(seen.add(running_workspace())))
    middleware = ReminderMiddleware(Reminders(probe, strict=True))
    agent = deepagents.create_deep_agent(ScriptedModel(["Hello."]), backend=backend, middleware=[middleware])
    if is_async:
        asyncio.run(agent.ainvoke({"messages": "Hi."}))
    else:
        agent.invoke({"messages": "Hi."})
    [workspace] = seen
    return workspace


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("is_virtual", [False, True])
def test_a_backend_on_disk_tells_its_folder(tmp_path, is_virtual, is_async):
    backend = backends.LocalShellBackend(tmp_path, virtual_mode=is_virtual)
    assert seen_with(backend, is_async) == Workspace(str(tmp_path.resolve()), is_virtual)


def test_a_composite_backend_tells_that_of_its_default(tmp_path):
    backend = backends.CompositeBackend(backends.LocalShellBackend(tmp_path), {"/notes/": backends.StateBackend()})
    assert seen_with(backend).root == str(tmp_path.resolve())


def test_files_in_the_state_start_from_a_slash():
    assert seen_with(None) == Workspace("/", is_virtual=True)


def test_there_is_none_outside_a_graph():
    assert running_workspace() is None
