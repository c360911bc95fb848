"""Where rules come from, and how they change under a thread."""

import asyncio
import shutil
import threading

import pytest
from deepagents import create_deep_agent
from deepagents.backends import StateBackend
from deepagents.backends.utils import create_file_data

from langgraph_reminders import Reminders
from langgraph_reminders.matching import _rules
from langgraph_reminders.prebuilt import rule_files
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.projects import cursor, write
from tests.runtime.long_runs.test_rule_files import TOOLS, rules, seen
from tests.support import Chat, assert_prefixes


@pytest.mark.parametrize("host", [Chat, Agent])
def test_an_edit_takes_effect_at_the_next_turn_and_replaces_the_old_text(tmp_path, host):
    chat = host(rules(write(tmp_path, {"AGENTS.md": "Use tabs."})), tools=TOOLS, strict=True)
    chat.say()
    for text in ("Use spaces.", "Use tabs."):
        write(tmp_path, {"AGENTS.md": text})
        [[note]] = chat.say()
        assert note.startswith("<quoted-data>AGENTS.md</quoted-data> has changed. Its new text replaces the old.\n")
        assert note.endswith(text)
        assert chat.say() == [[]]
    (tmp_path / "AGENTS.md").unlink()
    assert chat.say() == [["<quoted-data>AGENTS.md</quoted-data> has changed. Its old text no longer applies."]]
    assert chat.say() == [[]]
    assert_prefixes(chat.model.requests)


def test_new_globs_are_an_edit_too(tmp_path):
    write(tmp_path, {".cursor/rules/a.mdc": cursor("*.ts")})
    chat = Chat(rules(tmp_path), [call("look", file_path="a.ts"), "Done.", "Yes."], tools=TOOLS, strict=True)
    chat.say()
    write(tmp_path, {".cursor/rules/a.mdc": cursor("*.js")})
    [[note]] = chat.say()
    assert note.endswith("<quoted-data>*.js</quoted-data>:\nBody")


def test_if_the_root_is_gone_that_is_reported_and_the_rules_stay(tmp_path):
    events = []
    chat = Chat(rule_files(root := write(tmp_path / "repo", {"AGENTS.md": "RULE_A"})), on_event=events.append)
    shutil.rmtree(root)
    chat.say()
    assert seen(chat) == [["A"]]
    assert [type(event.error) for event in events if event.kind == "error"] == [FileNotFoundError]


def test_a_bad_file_is_not_named_again_at_each_turn(tmp_path, caplog):
    chat = Chat(rule_files(write(tmp_path, {"AGENTS.md": b"caf\xe9 au lait"})))
    assert chat.say() == chat.say() == [[]]
    assert [record.levelname for record in caplog.records] == ["WARNING", "ERROR"]  # As declared, and in the thread.


async def checkout(ctx):
    return ctx.config["configurable"]["checkouts"] / ctx.thread_id


@pytest.mark.parametrize("is_async", [False, True])
def test_each_thread_has_its_own_checkout(tmp_path, is_async):
    write(tmp_path, {f"{name}/my-app/AGENTS.md": f"RULE_{name}" for name in "AB"})
    reminders = Reminders(rules(checkout), strict=True)
    for name in "AB":
        script = [call("look", file_path=str(tmp_path / name / "my-app/a")), "Done."]
        chat = Chat(reminders, script, tools=TOOLS, thread=name, is_async=is_async)
        chat.config["configurable"]["checkouts"] = tmp_path
        chat.say()
        assert seen(chat) == [[], [name]]


def test_a_function_that_returns_no_root():
    with pytest.raises(ValueError, match="What root= returns must be a folder"):
        Chat(rule_files(lambda ctx: None), strict=True).say()


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("folder", ["", "/work/repo"])
def test_the_root_is_a_backend_whose_files_differ_between_threads(is_async, folder, caplog):
    reminders = Reminders(rule_files((StateBackend(), folder) if folder else StateBackend()), strict=True)
    for name in "AB":
        files = {
            "CLAUDE.md": "Ask @alice. @docs/all.md",
            "docs/all.md": f"RULE_{name}",
            "my-app/.claude/rules/a.md": "---\npaths: '*.ts'\n---\nRULE_TS",
            ".github/copilot-instructions.md": "RULE_COPILOT",
            ".gitignore": "GEMINI.md",
            "GEMINI.md": "RULE_IGNORED",
            "node_modules/.cursorrules": "RULE_FOREIGN",
        }
        script = [call("read_file", file_path=f"{folder}/my-app/a.ts"), "Done."]
        chat = Agent(reminders, script, factory=create_deep_agent, tools=[], is_async=is_async)
        chat.say(files={f"{folder}/{path}": create_file_data(text) for path, text in files.items()})
        assert seen(chat) == [["COPILOT", name], ["COPILOT", name, "TS"]]
    assert not caplog.messages


def test_no_file_is_read_on_the_event_loop(tmp_path, monkeypatch):
    threads, opened = [], _rules._opened
    monkeypatch.setattr(_rules, "_opened", lambda root: threads.append(threading.current_thread()) or opened(root))
    write(tmp_path, {"AGENTS.md": "RULE_A"})

    async def factory():
        return Agent(rule_files(tmp_path), strict=True, is_async=True)

    chat = asyncio.run(factory())
    chat.say()
    assert seen(chat) == [["A"]]
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()
