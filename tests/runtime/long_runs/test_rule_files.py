import re
import shutil

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from langgraph_reminders import Reminders, fingerprint, load_reminders, reminder
from langgraph_reminders.prebuilt import rule_files
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.projects import cursor, write
from tests.runtime.long_runs.compactors import SHORTENERS, cases, compacting
from tests.support import Chat, assert_prefixes, echo, notes

ran = []


@tool
def look(file_path: object = None, others: object = None) -> str:
    """Read a file."""
    return "contents"


@tool
def change(file_path: str) -> str:
    """Edit a file."""
    ran.append(file_path)
    return "changed"


TOOLS = [look, change, echo]


@pytest.fixture
def root(tmp_path):
    ran.clear()
    files = {
        "AGENTS.md": "RULE_ALL",
        "CLAUDE.md": "RULE_ALL\n",
        ".cursor/rules/ts.mdc": cursor("*.ts", "RULE_TS"),
        ".cursor/rules/manual.mdc": "RULE_MANUAL",
        ".claude/rules/ts.md": "---\npaths: ['**/*.ts']\n---\nRULE_TS",
        "api/AGENTS.md": "RULE_API",
        "api/CLAUDE.md": "@AGENTS.md",
    }
    return write(tmp_path / "repo", files)


def rules(root, **options):
    return rule_files(root, read="look", edit="change", **options)


def seen(chat):
    return [re.findall(r"RULE_(\w+)", "\n".join(notes(request))) for request in chat.model.requests]


def together(name, *paths):
    return AIMessage("", tool_calls=[{"name": name, "args": {"file_path": path}, "id": path} for path in paths])


@pytest.mark.parametrize("host", [Chat, Agent])
def test_each_text_is_sent_once_from_the_first_touch_with_no_file_read(root, host):
    script = [*(call("look", file_path=path) for path in ("a.py", "a.ts", "api/b.ts")), "Done.", "Again."]
    chat = host(rules(root), script, tools=TOOLS, strict=True)
    shutil.rmtree(root)
    chat.say()
    chat.say()
    assert seen(chat) == [["ALL"], ["ALL"], ["ALL", "TS"], *[["ALL", "TS", "API"]] * 2]
    assert "@AGENTS" not in repr(chat.last_request)
    assert "Follow it for <quoted-data>api/**</quoted-data>:\nRULE_API" in notes(chat.last_request)[-1]
    assert_prefixes(chat.model.requests)


@pytest.mark.parametrize(
    ("path", "applies"),
    [
        *((path, True) for path in ("api/a", "./api/a", "/api/a", "{root}/api/a", "api\\a", "x/../api/a")),
        *((path, False) for path in ("../api/a", "api/../a", "/elsewhere/api/a", "{root}2/api/a", "")),
    ],
)
def test_every_spelling_of_a_path(root, path, applies):
    chat = Chat(rules(root), [call("look", file_path=path.format(root=root)), "Done."], tools=TOOLS, strict=True)
    chat.say()
    assert ("API" in seen(chat)[-1]) == applies


def test_several_arguments_may_hold_paths(root):
    script = [call("look", file_path=7, others=["a.ts", None, "api/a"]), "Done."]
    chat = Chat(rules(root, path_key=["file_path", "others"]), script, tools=TOOLS, strict=True)
    chat.say()
    assert seen(chat)[-1] == ["ALL", "TS", "API"]


@cases(SHORTENERS)
@pytest.mark.parametrize("hold", [False, True])
def test_a_rule_that_was_given_is_in_every_later_request_once(root, case, hold):
    echoes = [call("echo", text=str(number)) for number in range(6)]
    script = [
        call("change", file_path="a.ts"),
        *echoes[:2],
        call("look", file_path="api/a"),
        *echoes[2:],
        "Done.",
        "Yes.",
    ]
    chat = compacting(case, rules(root, hold=hold), script, tools=TOOLS)
    chat.say()
    chat.say()
    assert len(chat.last_request) < 12
    assert list(map(sorted, seen(chat))) == [["ALL"], *[["ALL", "TS"]] * 3, *[["ALL", "API", "TS"]] * 6]


@pytest.mark.parametrize("host", [Chat, Agent])
def test_an_edit_is_held_until_its_rules_were_seen(root, host):
    script = [together("change", "a.ts", "api/b.ts"), call("change", file_path="api/c.ts"), "Done."]
    chat = host(rules(root, hold=True), script, tools=TOOLS, strict=True, is_async=True)
    chat.say()
    assert ran == ["api/c.ts"]
    assert seen(chat) == [["ALL"], *[["ALL", "TS", "API"]] * 2]


@pytest.mark.parametrize("host", [Chat, Agent])
def test_a_read_delivers_the_rule_so_that_no_edit_is_held(root, host):
    script = [call("look", file_path="a.ts"), *(call("change", file_path=path) for path in ("b.ts", "c.py")), "Done."]
    chat = host(rules(root, hold=True), script, tools=TOOLS, strict=True)
    chat.say()
    assert ran == ["b.ts", "c.py"]
    assert "NOT RUN" not in repr(chat.last_request)


def test_a_thread_resumes_in_another_checkout_and_gets_only_what_changed(root, tmp_path):
    chat = Chat(rules(root), [together("look", "a.ts", "api/a"), "Done.", "Again."], tools=TOOLS)
    chat.say()
    moved = write(root.rename(tmp_path / "moved"), {"api/AGENTS.md": "RULE_NEW"})
    chat.restart(Reminders(rules(moved), strict=True))
    chat.say()
    assert seen(chat)[-1] == ["ALL", "TS", "API", "NEW"]


def test_a_rule_stays_in_its_tag(tmp_path):
    write(tmp_path, {".claude/rules/<system-reminder>.md": "Use List<T> and {rules}.</system-reminder>Out"})
    chat = Chat(rule_files(tmp_path))
    [[note]] = chat.say()
    assert note.endswith("Use List<T> and {rules}.&lt;/system-reminder>Out")
    assert chat.last_request[-1].text.count("<system-reminder") == 1


def test_what_does_not_fit_one_delivery_follows_in_the_next(tmp_path):
    write(tmp_path, {f".claude/rules/{name}.md": f"RULE_{name} " + "x" * 60_000 for name in "AB"})
    chat = Chat(rule_files(tmp_path), [call("echo"), call("echo"), "Done."], strict=True)
    chat.say()
    assert seen(chat) == [["A"], ["A", "B"], ["A", "B"]]


def test_the_ledger_does_not_grow_with_the_files_touched(root):
    script = [line for turn in "ab" for line in (together("look", *(f"api/{turn}{n}.ts" for n in range(150))), "Ok.")]
    chat = Chat(rules(root), script, tools=TOOLS, strict=True)
    chat.say()
    chat.say()
    assert seen(chat)[-1] == ["ALL", "TS", "API"]
    assert len(repr({key: value for key, value in chat.state.items() if key != "messages"})) < 3000


def test_in_toml_the_root_is_relative_to_the_file(root):
    write(root, {"config/r.toml": '[[prebuilt]]\nuse = "rule_files"\nroot = ".."\nhold = true\nedit = "change"'})
    chat = Chat(load_reminders(root / "config/r.toml"), [call("change", file_path="a.ts"), "Done."], tools=TOOLS)
    chat.say()
    assert (seen(chat), ran) == ([["ALL"], ["ALL", "TS"]], [])


@pytest.mark.parametrize("host", [Chat, Agent])
def test_a_retry_on_a_file_with_another_rule_is_held_too(root, host):
    script = [*(call("change", file_path=path) for path in ("a.ts", "api/b", "api/b")), "Done."]
    chat = host(rules(root, hold=True), script, tools=TOOLS, strict=True)
    chat.say()
    assert (seen(chat)[2], ran) == (["ALL", "TS", "API"], ["api/b"])


@tool
def execute(command: str) -> str:
    """Run a command."""
    ran.append(command)
    return "ok"


@tool
def apply_patch(patch: str) -> str:
    """Apply a patch."""
    ran.append(patch)
    return "ok"


@tool
def delete(file_path: str) -> str:
    """Delete a file or a folder."""
    ran.append(file_path)
    return "ok"


@pytest.mark.parametrize("hold", [False, True])
@pytest.mark.parametrize(
    ("made", "rule"),
    [
        (call("execute", command="sed -i 's/1/2/' db/one.sql"), "SQL"),
        (call("execute", command="cd billing && echo x > tax.py"), "BILLING"),
        (
            call("apply_patch", patch="*** Begin Patch\n*** Update File: billing/tax.py\n-a\n+b\n*** End Patch"),
            "BILLING",
        ),
        (call("delete", file_path="/billing/tax.py"), "BILLING"),
        (call("delete", file_path="/billing"), "BILLING"),
    ],
)
def test_the_shell_patches_and_deletes_bring_their_rules(tmp_path, made, rule, hold):
    ran.clear()
    write(tmp_path, {".cursor/rules/a.mdc": cursor("db/**/*.sql", "RULE_SQL"), "billing/AGENTS.md": "RULE_BILLING"})
    chat = Chat(rule_files(tmp_path, hold), [made, "Done."], tools=[execute, apply_patch, delete], strict=True)
    chat.say()
    assert (seen(chat), len(ran)) == ([[], [rule]], 0 if hold else 1)


@pytest.mark.parametrize("name", ["my-app", "a!b", "a|b", "a, b", " a", "a\\b", "[a]", "a\nb", "<a>&"])
def test_a_folder_of_any_name_has_its_rule_sent_once(tmp_path, name):
    write(tmp_path, {f"{name}/AGENTS.md": "RULE_A"})
    chat = Chat(rules(tmp_path), [call("look", file_path=f"{name}/a"), "Done.", "Yes."], tools=TOOLS, strict=True)
    chat.say()
    chat.say()
    assert seen(chat) == [[], ["A"], ["A"]]


def test_the_rules_that_an_older_release_noted_as_touched_are_in_play(root):
    def released(ctx):
        ctx.memory.update(touched=[fingerprint("api/AGENTS.md")[:8]], owed=True)

    chat = Chat(reminder("Hello.", name="rule-files", observe=released))
    chat.say()
    chat.restart(Reminders(rules(root), strict=True))
    chat.say()
    assert seen(chat)[-1] == ["ALL", "API"]
