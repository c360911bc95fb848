"""`for_subagents`, on real deep agents."""

import pytest
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from langchain.agents.middleware import TodoListMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from langgraph_reminders import Reminders, reminder, reminders_from
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import before_tool, todo_reminder
from langgraph_reminders.predicates import once
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.support import TOOLS, notes

WORKER = {"name": "worker", "description": "Works.", "system_prompt": "Work."}
DECLARED = [
    reminder("welcome", when=once("id")),
    reminders_from(lambda ctx: reminder(f"for {ctx.context_value('tenant')}", name="tenant")),
    before_tool("echo", "hold"),
]


def task(name):
    return call("task", description="job", subagent_type=name)


def run(specs, script, **arguments):
    agent = Agent(DECLARED, script, factory=create_deep_agent, graph={"subagents": specs}, strict=True, **arguments)
    return agent.run({"messages": ["hi"]}, context={"tenant": "acme"}), agent.model.requests


@pytest.mark.parametrize(("is_async", "private"), [(False, True), (True, False)])
def test_each_task_gets_the_rules_with_latches_of_its_own(is_async, private):
    middleware = ReminderMiddleware(DECLARED, private=private)
    specs = middleware.for_subagents(middleware.for_subagents([WORKER]))
    script = [task("worker"), call("echo"), "done", task("general-purpose"), call("echo"), "done", "ok"]
    said, _ = run(specs, script, is_async=is_async, ours={"private": private})
    opening = ["welcome", "for acme"]
    assert said == [opening, opening, ["hold"], [], opening, ["hold"], []]
    assert [len(spec["middleware"]) for spec in specs] == [1, 1]
    assert "middleware" not in WORKER


@pytest.mark.parametrize("mode", [{}, {"mode": "fork"}])
def test_a_subagent_keeps_reminders_of_its_own(mode):
    own = [ReminderMiddleware(reminder("own"))]
    middleware = ReminderMiddleware(DECLARED)
    specs = middleware.for_subagents(middleware.for_subagents([{**WORKER, **mode, "middleware": own}]))
    said, requests = run(specs, [task("worker"), call("echo"), "done", "ok"])
    assert {"own", "for acme"} <= set(notes(requests[1]))
    assert (said[2], len(own), len(specs[0]["middleware"])) == (["hold"], 1, 1)


def test_a_task_belongs_to_the_thread_that_took_a_shared_latch():
    welcome = reminder("welcome", when=once("id", per="user"))
    graph = {"subagents": ReminderMiddleware(welcome).for_subagents([WORKER]), "store": InMemoryStore()}
    agent = Agent(welcome, [task("worker"), "done", "ok"] * 2, factory=create_deep_agent, graph=graph, strict=True)
    assert agent.run({"messages": ["hi"]}, context={"user": "kim"}) == [["welcome"], ["welcome"], []]
    agent.config = {"configurable": {"thread_id": "another"}}
    assert agent.run({"messages": ["hi"]}, context={"user": "kim"}) == [[], [], []]


@pytest.mark.parametrize(("before", "warnings"), [([TodoListMiddleware()], 0), ([], 1)])
def test_only_the_main_agent_is_warned_that_it_has_no_todo_list(before, warnings):
    events = []
    reminders = Reminders(todo_reminder(), on_event=events.append)
    graph = {"subagents": ReminderMiddleware(reminders).for_subagents([WORKER])}
    script = [task("worker"), "done", task("general-purpose"), "done", task("worker"), "done", "ok"]
    assert len(Agent(reminders, script, before=before, factory=create_deep_agent, graph=graph).say()) == 7
    assert [event.kind for event in events] == ["warning"] * warnings


def test_a_fork_inherits_and_is_left_as_it_is():
    fork = {**WORKER, "mode": "fork"}
    specs = ReminderMiddleware(DECLARED).for_subagents([fork], general_purpose=False)
    assert specs == [fork]
    assert run(specs, [task("worker"), call("echo"), "done", "ok"])[0][2] == ["hold"]


def test_the_general_purpose_subagent_keeps_its_prompt_skills_tools_and_approvals(tmp_path):
    (tmp_path / "skills/owls").mkdir(parents=True)
    (tmp_path / "skills/owls/SKILL.md").write_text("---\nname: owls\ndescription: About owls.\n---\n")

    def observed(subagents):
        model = ScriptedModel([task("general-purpose"), call("bash")])
        result = create_deep_agent(
            model,
            TOOLS,
            subagents=subagents,
            skills=["/skills/"],
            backend=FilesystemBackend(tmp_path, virtual_mode=True),
            interrupt_on={"bash": True},
            checkpointer=InMemorySaver(),
        ).invoke({"messages": ["hi"]}, {"configurable": {"thread_id": "t"}})
        return model.requests[1][0].text, result["__interrupt__"][0].value["action_requests"][0]["name"]

    ours = observed(ReminderMiddleware(reminder("x"), system_note=False).for_subagents(skills=["/skills/"]))
    assert ours == observed(None)
    assert "About owls." in ours[0]


@pytest.mark.parametrize(
    ("specs", "cause"),
    [
        ([{**WORKER, "runnable": object()}], "'worker' is already compiled. Put the middleware in"),
        ([{**WORKER, "graph_id": "remote"}], "'worker' runs on a server"),
        (WORKER, "a list of subagent specs"),
        (["worker"], "a dict with a name"),
    ],
)
def test_what_cannot_be_reached_is_refused(specs, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ReminderMiddleware(DECLARED).for_subagents(specs)
