"""Rules are sent only where they tell the model something."""

import pytest
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool

from langgraph_reminders import Reminders
from langgraph_reminders.prebuilt import rule_files
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.projects import cursor, write
from tests.runtime.long_runs.compactors import SHORTENERS, cases, compacting
from tests.runtime.long_runs.test_rule_files import TOOLS, root, rules, seen  # noqa: F401
from tests.support import Chat, notes


def deep(folder, script, memory=None, **options):
    backend = FilesystemBackend(folder)
    graph = {"backend": backend, "memory": memory}
    return Agent(rule_files(backend, **options), script, factory=create_deep_agent, graph=graph, tools=[], strict=True)


def test_a_file_in_the_system_prompt_is_sent_only_once_it_has_changed(tmp_path):
    files = {"AGENTS.md": "RULE_A\r\nRULE_B\r\n", ".cursor/rules/a.mdc": "---\nalwaysApply: true\n---\nRULE_C"}
    chat = deep(write(tmp_path, files | {"GEMINI.md": "RULE_B"}), None, memory=[f"/{name}" for name in files])
    chat.say()
    assert ("RULE_A" in chat.last_request[0].text, seen(chat)) == (True, [["B"]])
    write(tmp_path, {"AGENTS.md": "RULE_A"})
    [[note]] = chat.say()
    assert note.startswith("<quoted-data>AGENTS.md</quoted-data> has changed. Its new text replaces the old.")
    assert note.endswith("\nRULE_A")
    assert chat.say() == [[]]


@pytest.mark.parametrize(("limit", "sent"), [(100, []), (1, ["ONE", "TWO"])])
def test_a_file_that_the_agent_has_read_in_full_is_not_sent(tmp_path, limit, sent):
    write(tmp_path, {"api/AGENTS.md": "RULE_ONE\n\n  RULE_TWO\n"})
    script = [
        call("read_file", file_path="/api/AGENTS.md", limit=limit),
        call("write_file", file_path="/api/a", content=""),
    ]
    chat = deep(tmp_path, [*script, "Done."], hold=True)
    chat.say()
    assert (seen(chat)[-1], (tmp_path / "api/a").exists()) == (sent, True)


@cases(SHORTENERS)
def test_after_a_cut_only_the_rules_for_files_in_play_return(root, case):  # noqa: F811
    looks = [call("look", file_path=path) for path in ("api/a", *(f"{n}.ts" for n in range(8)), "api/b")]
    chat = compacting(case, rules(root), [*looks, "Done."], tools=TOOLS)
    chat.say()
    requests = list(map(sorted, seen(chat)))
    assert requests[2:4] == [["ALL", "API", "TS"]] * 2
    assert requests[-2:] == [["ALL", "TS"], ["ALL", "API", "TS"]]


@pytest.mark.parametrize("options", [{}, {"text": "Read this with care. " * 8 + "{rules}"}])
def test_under_a_budget_each_rule_counts_alone(tmp_path, options):
    files = {f".cursor/rules/{n}.mdc": cursor("*.ts", f"RULE_{n} " * 20) for n in "AB"}
    script = [call("look", file_path="a.ts"), call("echo"), "Done."]
    chat = Chat(rules(write(tmp_path, files), **options), script, tools=TOOLS, budget=155)
    chat.say()
    assert [text.count("RULE_A") for text in notes(chat.model.requests[1])] == [20]
    assert set(seen(chat)[1]) == ({"A"} if options else {"A", "B"})
    assert seen(chat)[2] == ["A"] * 20 + ["B"] * 20


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize("budget", [75, 150, 400])
def test_a_rule_that_is_over_the_budget_is_cut_at_a_line_and_says_where_to_read_on(tmp_path, host, budget):
    lines = [f"Convention {number} of this project." for number in range(1, 200)]
    write(tmp_path, {"AGENTS.md": "\n".join(lines)})
    events = []
    chat = host(rules(tmp_path), [call("echo"), "Done."], tools=TOOLS, budget=budget, on_event=events.append)
    [[note], later] = chat.say()
    sent = [line for line in note.splitlines() if line.startswith("Convention")]
    assert sent == lines[: len(sent)]
    assert f"<quoted-data>AGENTS.md</quoted-data>, from line {len(sent) + 1}," in note
    assert later == []
    assert [(event.kind, budget - 10 < event.tokens <= budget) for event in events] == [("fired", True)]


def test_a_budget_with_no_room_for_the_files_name_is_reported(tmp_path):
    events = []
    chat = Chat(rules(write(tmp_path, {"AGENTS.md": "Use tabs."})), budget=5, on_event=events.append)
    assert chat.say() == [[]]
    assert [event.kind for event in events] == ["dropped"]


@pytest.mark.parametrize("host", [Chat, Agent])
@pytest.mark.parametrize("is_new_turn", [False, True])
def test_the_root_rule_outlives_a_replaced_first_message(root, host, is_new_turn):  # noqa: F811
    script = [call("look", file_path="a.ts"), "Done.", "Again."]
    chat = host(Reminders(rules(root), strict=True), script, tools=TOOLS)
    chat.say(HumanMessage("Fix it.", id="first"))
    chat.run({"messages": [HumanMessage("Mend it.", id="first"), *["Go on."] * is_new_turn]})
    assert sorted(seen(chat)[-1]) == ["ALL", "TS"]
    assert len(notes(chat.last_request)) == 2


@tool
def cat(file_path: str) -> str:
    """Read a file."""
    return "1\tRULE_API" if file_path == "api/AGENTS.md" else "contents"


@cases(SHORTENERS)
def test_a_rule_that_the_agent_read_is_sent_just_when_that_read_is_cut(root, case):  # noqa: F811
    paths = ["a", "b", "api/AGENTS.md", *(f"api/{n}" for n in range(6))]
    chat = compacting(
        case, rule_files(root, read="cat"), [*(call("cat", file_path=p) for p in paths), "Done."], tools=[cat]
    )
    chat.say()
    assert [sum(one.text.count("RULE_API") for one in request) for request in chat.model.requests] == [0] * 3 + [1] * 7
    assert "API" in seen(chat)[-1]
